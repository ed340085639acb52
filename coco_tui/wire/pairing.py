"""Finds the request that each reply in a log answers."""

from itertools import islice
from typing import TypeAlias

from msgspec import UNSET

from coco_tui.wire.entries import Entry, decode

# Past this many unanswered requests, the oldest half are given up.
MOST_OPEN = 100_000
_LOOK_BACK = 64

_Key: TypeAlias = tuple[str | int, object]


class Pairer:
    """Ids pair per direction and per connection.

    A connection is a session; without one, an HTTP exchange; without that, all since the last `connect`.
    """

    def __init__(self, *, is_brief: bool = False) -> None:
        """Where `is_brief`, each entry's frame is a BriefMessage."""
        self._is_brief = is_brief
        self._from_client: dict[_Key, Entry] = {}
        self._from_server: dict[_Key, Entry] = {}
        # Open requests whose id was used again. The newest gets the first reply.
        self._displaced: dict[tuple[str, _Key], list[Entry]] = {}
        self._displaced_count = 0
        self._connected_at: dict[str, int] = {}
        self._unnamed = -1
        # From the last `read`: replies that found their request, entries with no id, requests given up.
        self.replies: list[Entry] = []
        self.idless: list[Entry] = []
        self.abandoned: list[Entry] = []

    def read(self, lines: list[bytes], first: int) -> list[Entry]:
        """The entries of the next lines, numbered from `first`, each with its `number` and `earlier` set."""
        numbers, entries = decode(lines, first, self._is_brief)
        self.replies, self.idless = replies, idless = list[Entry](), list[Entry]()
        from_client, from_server, unnamed = self._from_client, self._from_server, self._unnamed
        for number, entry in zip(numbers, entries, strict=True):
            entry.number = number
            message = entry.frame
            if message is None or (request_id := message.id) is UNSET:
                idless.append(entry)
                if entry.event == "connect":
                    unnamed = self._connect(entry)
            elif not message.method:
                waiting = from_client if entry.dir == "s2c" else from_server
                key = entry.meta.session_id or unnamed, request_id
                if request := waiting.pop(key, None) or self._search(waiting, entry, request_id):
                    entry.earlier = request
                    replies.append(entry)
            else:
                if entry.dir == "c2s":
                    waiting, key = (
                        from_client,
                        (entry.meta.session_id or entry.meta.exchange_id or unnamed, request_id),
                    )
                else:
                    # The client answers in an exchange of its own.
                    waiting, key = from_server, (entry.meta.session_id or unnamed, request_id)
                if waiting.setdefault(key, entry) is not entry:
                    self._displace(waiting, key, entry)
        self._stay_bounded()
        return entries

    def unanswered(self) -> list[Entry]:
        displaced = (entry for stack in self._displaced.values() for entry in stack)
        return [*self._from_client.values(), *self._from_server.values(), *displaced]

    def _connect(self, entry: Entry) -> int:
        if session := entry.meta.session_id:
            self._connected_at[session] = entry.number
        else:
            self._unnamed = entry.number
        return self._unnamed

    def _displace(self, waiting: dict[_Key, Entry], key: _Key, entry: Entry) -> None:
        previous, waiting[key] = waiting[key], entry
        self._displaced.setdefault((entry.dir, key), []).append(previous)
        self._displaced_count += 1
        if previous.number > self._connected_at.get(entry.meta.session_id, -1):
            # Otherwise a run of repeats would be one chain, never freed.
            entry.earlier = Entry(number=previous.number)

    def _search(self, waiting: dict[_Key, Entry], reply: Entry, request_id: object) -> Entry | None:
        origin, asker = reply.meta, "c2s" if reply.dir == "s2c" else "s2c"
        # The request that opens a session does not carry the session's id yet.
        for connection in (origin.exchange_id, origin.session_id, self._unnamed):
            key = connection, request_id
            if request := waiting.pop(key, None):
                return request
            if stack := self._displaced.get((asker, key)):
                self._displaced_count -= 1
                return stack.pop() if len(stack) > 1 else self._displaced.pop((asker, key))[0]
        if not origin.session_id and not origin.exchange_id and reply.transport != "stdio":
            # mcp-scope names a reply's session only where the server repeats the header.
            for other in islice(reversed(waiting), _LOOK_BACK):
                if other[1] == request_id and waiting[other].meta.session_id:
                    return waiting.pop(other)
        return None

    def _stay_bounded(self) -> None:
        self.abandoned = []
        for waiting in (self._from_client, self._from_server):
            if len(waiting) > MOST_OPEN:
                self.abandoned += map(waiting.pop, list(islice(waiting, len(waiting) - MOST_OPEN // 2)))
        if self._displaced_count > MOST_OPEN:
            self.abandoned += (entry for stack in self._displaced.values() for entry in stack)
            self._displaced, self._displaced_count = {}, 0
        if len(self._connected_at) > MOST_OPEN:
            self._connected_at.clear()
