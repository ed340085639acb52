"""Connects to a server for one of its extensions, which only the modern era declares."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

from coco_tui.api.context import OperationContext
from coco_tui.errors import CocoError
from coco_tui.protocol import revisions
from coco_tui.protocol.primitives import Primitive

if TYPE_CHECKING:
    from coco_tui.client.connection import Connection


def undeclared(primitive: Primitive, revision: str, *, is_session: bool) -> CocoError:
    """Return the error for a server that did not declare an extension in this revision."""
    problem = f"the server does not offer {primitive.name}"
    if revision not in revisions.LEGACY:
        return CocoError(problem, f"Its capabilities lack the extension {primitive.capability}.")
    step = (
        "start the session again with `--protocol auto`"
        if is_session
        else "connect with the protocol `modern`"
    )
    return CocoError(
        f"{problem} in {revision}", f"They need {revisions.MODERN[0]}. If it speaks that too, {step}."
    )


def require(connection: "Connection", primitive: Primitive) -> None:
    """Raise a CocoError unless the connected server declares the extension, and serves it in this era."""
    agreed, listing = connection.live.handshake_result, connection.live.lists.get(primitive.name)
    if not primitive.is_declared(agreed.capabilities) or (listing and listing.is_absent):
        raise undeclared(primitive, agreed.revision, is_session=bool(connection.attachment))


@asynccontextmanager
async def connected_for(
    context: OperationContext, source: str, primitive: Primitive
) -> AsyncIterator["Connection"]:
    """Connect for the length of a block, by discovery first, to a server that must have the extension."""
    from coco_tui.api.connections import connected

    context.extension = primitive
    async with connected(context, source) as connection:
        if not connection.live.handshake_result.is_modern:
            await connection.load_lists([primitive.name])
        require(connection, primitive)
        yield connection
