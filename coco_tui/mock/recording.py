"""What a mock serves: a contract, and the answers that were recorded for each call."""

from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec import Raw

from coco_tui.contract.snapshot import Snapshot
from coco_tui.mock.matching import CallIndex
from coco_tui.util.jsonvalue import Json, JsonObject, dumps


class Event(NamedTuple):
    """A notification from the server, or a question such as an elicitation. `params` is JSON text."""

    method: str
    params: bytes | Raw


@dataclass(slots=True)
class Answer:
    """What the server sent for one call. It stays JSON text until a client asks for it."""

    # The line of the capture on which the call was made.
    line: int = 0
    revision: str = ""
    # "result" or "error", or empty where no reply was recorded.
    kind: str = ""
    body: bytes | Raw = b""
    before_reply: list[Event] = field(default_factory=list)
    after_reply: list[Event] = field(default_factory=list)

    def set_reply(self, reply: JsonObject) -> None:
        self.kind = "error" if "error" in reply else "result"
        self.body = dumps(reply[self.kind]).encode()


class ListVersion(NamedTuple):
    """A list as it was from the call on line `since`."""

    since: int
    revision: str
    entries: list[Json]


@dataclass
class Recording:
    """The content of a file. `kind` is "capture", "collection" or "snapshot", which has no calls."""

    kind: str
    # The server's identity and capabilities. Its lists are in `lists`.
    server: Snapshot = field(default_factory=Snapshot)
    lists: dict[str, list[ListVersion]] = field(default_factory=dict)
    calls: CallIndex[Answer] = field(default_factory=CallIndex)
    # For each subscription, the events that each of its polls and streams gave.
    events: CallIndex[list[JsonObject]] = field(default_factory=CallIndex)
    # What the file should have held, and does not.
    warnings: list[str] = field(default_factory=list)
