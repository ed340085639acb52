"""Reads a server's tools before a call that depends on their definitions."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from coco_tui.client.calls import CALL_TOOL
from coco_tui.contract.hints import is_destructive
from coco_tui.errors import CocoError

if TYPE_CHECKING:
    from coco_tui.client.connection import Connection


async def list_tools_before(
    connection: "Connection", method: str, *, always: bool = False, is_verbatim: bool = False
) -> None:
    """List the tools, once in a session, if a request with this method cannot be sent rightly without them.

    A definition says which arguments go into HTTP headers, and whether the tool runs as a task. Set
    `always` where the caller reads the definition itself, and `is_verbatim` for a request that is sent as
    written, which never becomes a task.
    """
    session = connection.live
    is_needed = (
        always or session.mirrors_headers or (session.handshake_result.offers("tasks") and not is_verbatim)
    )
    if method == CALL_TOOL and is_needed and "tools" not in session.lists:
        await connection.load_lists(["tools"])


async def destructive_among(connection: "Connection", names: Iterable[str]) -> list[str]:
    """Return the named tools that the server marks as destructive.

    Raises a CocoError if the server's list cannot be read as far as one of them.
    """
    await list_tools_before(connection, CALL_TOOL, always=True)
    session, names = connection.live, list(names)
    listing = session.lists["tools"]
    if listing.failure and (unknown := [name for name in names if not listing.find(name)]):
        raise CocoError(
            f"the tools could not be listed, so {unknown[0]} may be destructive\n{listing.failure.headline}",
            "To call it anyway, add --allow-destructive.",
        )
    return [name for name in names if is_destructive(session.tool(name))]
