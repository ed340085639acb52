"""Stores the gateway's searches and tool calls, and computes statistics from them."""

import time
from collections.abc import Iterable
from typing import NamedTuple

from coco_tui.store.database import Database

_KEPT_SECONDS = 90 * 24 * 3600
MOST_ROWS = 100_000


class GatewaySearch(NamedTuple):
    """One search for tools. `request` is already masked."""

    id: int
    at: float
    request: str
    found: int


class GatewayCall(NamedTuple):
    """One tool call. `place` is the tool's rank in that search's results, from 1, or None if absent."""

    server_id: int
    at: float
    tool: str
    status: str
    elapsed: float
    is_direct: bool
    search_id: int | None
    place: int | None


class ToolUsage(NamedTuple):
    """The totals of one tool's calls."""

    server_id: int
    tool: str
    calls: int
    successes: int
    direct_calls: int
    mean_elapsed: float
    last_at: float


class SearchMiss(NamedTuple):
    """A repeated search none of whose results was called. `tool` is what was called instead, if any."""

    request: str
    times: int
    found: int
    server_id: int | None
    tool: str | None


_TABLES = {GatewaySearch: "gateway_searches", GatewayCall: "gateway_calls"}


class UsageStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, rows: Iterable[GatewaySearch | GatewayCall]) -> None:
        """Add rows and delete the oldest, since a gateway may run for months."""
        with self._database.transaction() as connection:
            for row in rows:
                connection.execute(
                    f"INSERT INTO {_TABLES[type(row)]} VALUES ({', '.join('?' * len(row))})", row
                )
            for table in _TABLES.values():
                connection.execute(f"DELETE FROM {table} WHERE at < ?", [time.time() - _KEPT_SECONDS])
                connection.execute(
                    f"DELETE FROM {table} WHERE rowid <= (SELECT max(rowid) FROM {table}) - ?", [MOST_ROWS]
                )

    def tools(self) -> list[ToolUsage]:
        """List the totals of each tool, the most called first."""
        rows = self._database.query(
            "SELECT server_id, tool, count(*), sum(status = 'ok'), sum(is_direct), avg(elapsed), max(at) "
            "FROM gateway_calls GROUP BY server_id, tool ORDER BY 3 DESC, 7 DESC"
        )
        return [ToolUsage(*row) for row in rows]

    def search_counts(self) -> tuple[int, int]:
        """Count all searches, and those whose first result was called."""
        [(searches, firsts)] = self._database.query(
            "SELECT count(*), coalesce(sum(id IN (SELECT search_id FROM gateway_calls WHERE place = 1)), 0) "
            "FROM gateway_searches"
        )
        return searches, firsts

    def misses(self) -> list[SearchMiss]:
        """List the searches whose results went unused, the most repeated first."""
        rows = self._database.query(
            "SELECT request, count(*), max(found), server_id, tool FROM gateway_searches LEFT JOIN ("
            "  SELECT search_id, server_id, tool, min(at), count(place) AS hits FROM gateway_calls"
            "  WHERE search_id IS NOT NULL GROUP BY search_id"
            ") ON search_id = id WHERE NOT coalesce(hits, 0) "
            "GROUP BY request, server_id, tool ORDER BY 2 DESC, max(at) DESC"
        )
        return [SearchMiss(*row) for row in rows]
