"""The errors of a connection to a server, each naming the step that failed."""

from collections.abc import Callable, Mapping
from enum import StrEnum
from typing import TYPE_CHECKING, Self

from coco_tui.errors import CocoError
from coco_tui.util.jsonvalue import Json, JsonObject, as_object, as_text, dumps

if TYPE_CHECKING:
    from coco_tui.util.tracebacks.model import Crash


class Step(StrEnum):
    """The stage of connecting or calling at which a failure happened."""

    SETTINGS = "settings"
    LAUNCH = "launch"
    PROXY = "proxy"
    NAME_LOOKUP = "name lookup"
    TCP = "TCP"
    TLS = "TLS"
    HTTP = "HTTP"
    AUTHORIZATION = "authorization"
    HANDSHAKE = "handshake"
    REPLY = "reply"
    TIMEOUT = "timeout"
    LIMIT = "limit"
    DISCONNECT = "disconnect"


class Failure(CocoError):
    """An error at one step. `evidence` is the end of the server's stderr, or its HTTP response."""

    def __init__(self, step: Step, message: str, hint: str = "", evidence: str = "") -> None:
        super().__init__(message, hint)
        self.step = step
        self.evidence = evidence

    @property
    def headline(self) -> str:
        return f"{self.step}: {self.message}"

    @property
    def crash(self) -> "Crash | None":
        """What the traceback in the evidence comes down to, if there is one."""
        if "\n" not in self.evidence:
            return None
        from coco_tui.util.tracebacks.finding import find_crash

        return find_crash(self.evidence)

    def mask(self, hide: Callable[[str], str]) -> Self:
        """Hide the secrets in what the server had a say in, and return this same failure."""
        self.message, self.evidence = hide(self.message), hide(self.evidence)
        return self

    def describe(self, lead: str = "") -> str:
        return "\n".join(filter(None, (self.headline, lead, self.evidence, self.hint)))

    def __str__(self) -> str:
        return self.describe(f"{crash}\n" if (crash := self.crash) else "")


class HttpFailure(Failure):
    """A failure caused by an HTTP response, with its status and headers."""

    def __init__(
        self, step: Step, message: str, hint: str, evidence: str, status: int, headers: Mapping[str, str]
    ) -> None:
        super().__init__(step, message, hint, evidence)
        self.status = status
        self.headers = headers
        # The body's JSON-RPC error, where it names no request.
        self.rpc_error: Json = None


class SessionExpired(Failure):
    """The server no longer knows the session. The request did not run, so it can be sent again."""

    def __init__(self, session_id: str) -> None:
        super().__init__(Step.HTTP, "the server no longer knows this session (404)", "Reconnect.")
        self.session_id = session_id


class RpcFailure(Failure):
    """A JSON-RPC error in reply to a request that Coco needs a result for."""

    def __init__(self, method: str, error: Json) -> None:
        super().__init__(Step.REPLY, f"{method} was refused with {describe_rpc_error(error)}")
        self.rpc_error = error


def is_error_reply(reply: JsonObject) -> bool:
    """Return whether a reply is an error. Some servers write `"error": null` beside every result."""
    return reply.get("error") is not None or ("error" in reply and "result" not in reply)


def rpc_error_of(failure: Failure) -> dict[str, Json]:
    return as_object(failure.rpc_error) if isinstance(failure, HttpFailure | RpcFailure) else {}


def describe_rpc_error(error: Json) -> str:
    if message := as_text(as_object(error).get("message")):
        return f"error {dumps(error.get('code'))}: {message}"
    return f"error {dumps(error)}"
