"""A client's request, and the exceptions that end one without a result."""

from collections.abc import Awaitable, Callable, Hashable
from dataclasses import dataclass
from typing import TypeAlias

from coco_tui.protocol import frames
from coco_tui.util.jsonvalue import Json, JsonObject, as_object

Send: TypeAlias = Callable[[JsonObject], None]


class RpcError(Exception):
    """An exception that becomes the request's JSON-RPC error. `status` is its modern HTTP status."""

    def __init__(self, code: int, message: str, status: int = 200, /, **members: Json) -> None:
        super().__init__(message)
        self.error: JsonObject = {"code": code, "message": message, **members}
        self.status = status


class DropConnection(Exception):
    """Ends the request's connection without a reply, as a crash would."""


@dataclass(slots=True)
class ClientRequest:
    """A client's request, with the means to send that client notifications and requests."""

    id: Json
    params: JsonObject
    revision: str
    capabilities: JsonObject
    # Identifies the client, as far as the transport allows.
    owner: Hashable
    # Sends the client a message ahead of the reply.
    send: Send
    # Sends the client a request, and gives its result or raises a Refusal. The modern era has no such thing.
    ask: Callable[[Send, str, JsonObject], Awaitable[JsonObject]] | None

    @property
    def is_retry(self) -> bool:
        """Whether a modern client is continuing a call that ended in `input_required`."""
        return not self.ask and bool("requestState" in self.params or self.params.get("inputResponses"))

    def report(self, progress: JsonObject) -> None:
        token = as_object(self.params.get("_meta")).get("progressToken")
        if is_valid_id(token):
            self.send(frames.notification("notifications/progress", {**progress, "progressToken": token}))


def is_valid_id(value: Json) -> bool:
    return isinstance(value, str | int) and not isinstance(value, bool)
