"""The interface between the protocol's server side and whatever answers its requests."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable

from coco_tui.protocol import frames, revisions
from coco_tui.serving.request import ClientRequest, RpcError, Send
from coco_tui.util.jsonvalue import Json, JsonObject
from coco_tui.util.text import clip


class Service(ABC):
    """Answers the requests of any number of clients. Handshakes, pings and listening are done for it."""

    # What messages call it, as in "the gateway failed".
    noun: str
    server_info: JsonObject
    capabilities: JsonObject
    instructions: str

    def __init__(self, warn: Callable[[str], None]) -> None:
        self.warn = warn
        # Each channel for notifications outside a request, with the client that owns it.
        self.listeners: dict[Send, Hashable] = {}

    @abstractmethod
    async def answer(self, method: str, request: ClientRequest) -> JsonObject:
        """Return the request's result, or raise an RpcError or a DropConnection."""

    @abstractmethod
    def input_schema(self, kind: str, name: str) -> Json:
        """Return a listed entry's input schema, which says what arguments are repeated as HTTP headers."""

    def health(self) -> JsonObject:
        """Return what `/health` tells an authenticated client, beside the status."""
        return {}

    def announce(self, notification: JsonObject, owner: Hashable = None) -> None:
        """Send a notification to every client that is listening, or only to `owner`."""
        for send, listener in list(self.listeners.items()):
            if owner in (None, listener):
                send(notification)


def method_not_found(method: str, request: ClientRequest, reason: str) -> RpcError:
    status = 404 if revisions.is_modern(request.revision) else 200
    return RpcError(frames.METHOD_NOT_FOUND, f"Method not found: {clip(method, 100)}. {reason}", status)


def refuse_cursor(request: ClientRequest) -> None:
    if request.params.get("cursor") is not None:
        raise RpcError(frames.INVALID_PARAMS, "the list has one page, so no cursor is valid")
