"""Finds the request that each reply in a log answers."""

from collections.abc import Sequence
from itertools import islice
from typing import Any, TypeAlias

from msgspec import UNSET

from coco_tui.wire.entries import Entry, decode

# Past this many unanswered requests, the oldest half are given up.
MOST_OPEN = 100_000
_LOOK_BACK = 64

_Key: TypeAlias = tuple[str | int, object]


class ReplyMatcher:
    """Pairs replies with requests by id, for each direction and each connection.

    A connection is a session. Without one it is an HTTP exchange, or else all since the last `connect`.
    """

    def __init__(self, *, is_brief: bool = False) -> None:
        """With `is_brief`, each entry's frame is a BriefMessage, and a repeated id may go unnoticed."""
        self._is_brief = is_brief
        self._from_client: dict[_Key, Entry] = {}
        self._from_server: dict[_Key, Entry] = {}
        # Open requests whose id was used again. The newest gets the first reply.
        self._displaced: dict[tuple[str, _Key], list[Entry]] = {}
        self._displaced_count = 0
        self._connected_at: dict[str, int] = {}
        self._last_sessionless_connect = -1
        # The first replies that found no request, and the `connect` events among them.
        self._unmatched: list[Entry] = []
        # From the last `read`: replies that found their request, entries with no id, requests given up.
        self.replies: list[Entry] = []
        self.without_id: list[Entry] = []
        self.abandoned: list[Entry] = []

    def read(self, lines: list[bytes], first: int) -> list[Entry]:
        """Return the entries of the next lines, numbered from `first`, with replies paired."""
        return self._pair(*decode(lines, first, self._is_brief))

    def take_unmatched(self, later: "ReplyMatcher", first: int) -> None:
        """Pair the replies that another matcher could not, because it began at line `first` of the log."""
        self._pair([first + entry.number for entry in later._unmatched], later._unmatched)

    def _pair(self, numbers: Sequence[int], entries: list[Entry]) -> list[Entry]:
        self.replies, self.without_id = replies, without_id = list[Entry](), list[Entry]()
        # Most replies come before the next request, so the newest request is stored only when it has to be.
        newest: Any = None
        notices_repeats = not self._is_brief
        for number, entry in zip(numbers, entries, strict=True):
            entry.number = number
            message = entry.frame
            if message is None or message.id is UNSET:
                without_id.append(entry)
                if entry.event == "connect":
                    self._add_pending(newest)
                    newest = None
                    self._connect(entry)
            elif message.method:
                if newest is not None:
                    self._add_pending(newest)
                newest = entry
                if notices_repeats:
                    self._add_pending(entry)
                    newest = None
            elif (
                newest is not None
                and newest.frame.id == message.id
                and newest.dir != entry.dir
                and newest.meta == entry.meta
            ):
                entry.paired_request, newest = newest, None
                replies.append(entry)
            else:
                self._add_pending(newest)
                newest = None
                if request := self._pop_request(entry, message.id):
                    entry.paired_request = request
                    replies.append(entry)
                else:
                    self._keep_unmatched(entry)
        self._add_pending(newest)
        self._enforce_limits()
        return entries

    def unanswered(self) -> list[Entry]:
        displaced = (entry for stack in self._displaced.values() for entry in stack)
        return [*self._from_client.values(), *self._from_server.values(), *displaced]

    def _keep_unmatched(self, entry: Entry) -> None:
        if self._is_brief and len(self._unmatched) < MOST_OPEN:
            self._unmatched.append(entry)

    def _connect(self, entry: Entry) -> None:
        self._keep_unmatched(entry)
        if session := entry.meta.session_id:
            self._connected_at[session] = entry.number
        else:
            self._last_sessionless_connect = entry.number

    def _add_pending(self, request: Any) -> None:
        if request is None:
            return
        origin = request.meta
        if request.dir == "c2s":
            waiting, key = (
                self._from_client,
                (origin.session_id or origin.exchange_id or self._last_sessionless_connect, request.frame.id),
            )
        else:
            # The client answers in an exchange of its own.
            waiting, key = (
                self._from_server,
                (origin.session_id or self._last_sessionless_connect, request.frame.id),
            )
        if (previous := waiting.setdefault(key, request)) is not request:
            waiting[key] = request
            self._displaced.setdefault((request.dir, key), []).append(previous)
            self._displaced_count += 1
            if previous.number > self._connected_at.get(origin.session_id, -1):
                # Link to a stub, or repeated ids would form a chain that is never freed.
                request.paired_request = Entry(number=previous.number)

    def _pop_request(self, reply: Entry, request_id: object) -> Entry | None:
        origin = reply.meta
        waiting, asker = (self._from_client, "c2s") if reply.dir == "s2c" else (self._from_server, "s2c")
        if request := waiting.pop(
            (origin.session_id or origin.exchange_id or self._last_sessionless_connect, request_id), None
        ):
            return request
        # The request that opens a session does not carry the session's id yet.
        for connection in (origin.session_id, origin.exchange_id, self._last_sessionless_connect):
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

    def _enforce_limits(self) -> None:
        self.abandoned = []
        for waiting in (self._from_client, self._from_server):
            if len(waiting) > MOST_OPEN:
                self.abandoned += map(waiting.pop, list(islice(waiting, len(waiting) - MOST_OPEN // 2)))
        if self._displaced_count > MOST_OPEN:
            self.abandoned += (entry for stack in self._displaced.values() for entry in stack)
            self._displaced, self._displaced_count = {}, 0
        if len(self._connected_at) > MOST_OPEN:
            self._connected_at.clear()
