"""The data types for a call to a server, its progress and its outcome."""

from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import NamedTuple

from coco_tui.client.call_output import CallOutput
from coco_tui.client.failures import Failure, Step, describe_rpc_error, is_error_reply
from coco_tui.contract.masks import MASK
from coco_tui.errors import CocoError
from coco_tui.secrets.masking import Masker
from coco_tui.util.jsonvalue import Json, JsonObject, as_object, dumps, loads

CALL_TOOL = "tools/call"
READ_RESOURCE = "resources/read"
GET_PROMPT = "prompts/get"
OPERATIONS = (CALL_TOOL, READ_RESOURCE, GET_PROMPT)
# Stands for the method of a frame that was sent as written.
RAW_FRAME = "(frame)"


class Call(NamedTuple):
    """One of `OPERATIONS` on the tool, URI or prompt `name`; or, with no name, any method with any params."""

    method: str
    name: str | None = None
    arguments: Json = None
    timeout: float | None = None
    # Ask a 2025-11-25 server to run a tool as a task even where that is optional.
    as_task: bool = False
    # Send `"arguments": null` where there are none, instead of leaving the member out.
    sends_null: bool = False
    # More members of the params, such as the `_meta` of a call that is passed on.
    other_params: JsonObject | None = None

    @property
    def params(self) -> Json:
        if self.name is None:
            return self.arguments
        params: JsonObject = {"uri" if self.method == READ_RESOURCE else "name": self.name}
        if self.method != READ_RESOURCE and (self.arguments is not None or self.sends_null):
            params["arguments"] = self.arguments
        return params | self.other_params if self.other_params else params


def refuse_masked(call: Call) -> None:
    """Raise a CocoError if a recorded call still holds a mask, which must never be sent."""
    if MASK in dumps(call.params):
        raise CocoError(
            f"this call held a secret, which was stored as {MASK}, so it is not sent",
            "Put the value in its place; in a collection, write ${VARIABLE}.",
        )


class Progress(NamedTuple):
    """A progress notification or a task's status, for a running call."""

    message: str = ""
    done: float | None = None
    total: float | None = None
    # The notification's params as they came, unmasked, for passing on. A task's status has none.
    verbatim: JsonObject | None = None

    def __str__(self) -> str:
        count = "/".join(f"{number:.12g}" for number in (self.done, self.total) if number is not None)
        return f"{count} {self.message}".strip()


class Status(StrEnum):
    """The ways in which a call can end."""

    OK = "ok"
    TOOL_ERROR = "tool_error"
    RPC_ERROR = "rpc_error"
    FAILED = "failed"
    CANCELLED = "cancelled"


# Not frozen, which would triple the cost of making one.
@dataclass(slots=True)
class Outcome:
    """How a call ended. `reply` is the server's whole message and `raw` its text. Show only `masked` ones."""

    call: Call
    elapsed: float
    reply: JsonObject | None = None
    raw: bytes = b""
    failure: Failure | None = None
    is_masked: bool = False
    # What else the server said meanwhile. `masked` leaves it as it is.
    output: CallOutput = field(default_factory=dict)
    status: Status = field(init=False)

    def __post_init__(self) -> None:
        if self.failure or self.reply is None:
            self.status = Status.FAILED if self.failure else Status.CANCELLED
        elif is_error_reply(self.reply):
            self.status = Status.RPC_ERROR
        elif isinstance(result := self.reply.get("result"), dict):
            self.status = Status.TOOL_ERROR if result.get("isError") is True else Status.OK
        elif self.reply and self.call.method in OPERATIONS:
            self.failure = Failure(Step.REPLY, f"the result of {self.call.method} is not an object")
            self.status = Status.FAILED
        else:
            self.status = Status.OK

    def masked(self, masker: Masker) -> "Outcome":
        """Return the outcome with its secrets masked, or this same object if it has none."""
        raw = masker.json(self.raw)
        return self if raw is self.raw else replace(self, reply=loads(raw), raw=raw, is_masked=True)

    @property
    def result(self) -> Json:
        return as_object(self.reply).get("result")

    @property
    def answer(self) -> JsonObject | None:
        """`{"result": …}` or `{"error": …}`, or None if the server did not answer."""
        if self.reply is None:
            return None
        member = "error" if self.status is Status.RPC_ERROR else "result"
        return {member: self.reply.get(member)}

    @property
    def problem(self) -> str:
        """What went wrong, in one line; empty where nothing did."""
        if self.failure:
            return self.failure.headline
        if self.status is Status.RPC_ERROR:
            return f"JSON-RPC {describe_rpc_error(as_object(self.reply)['error'])}"
        return {Status.TOOL_ERROR: "the tool reported an error", Status.CANCELLED: "cancelled"}.get(
            self.status, ""
        )
