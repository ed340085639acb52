"""Starts a stdio server before the client is imported, so that the two overlap. It must import little."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import TYPE_CHECKING

from coco_tui.api.context import OperationContext
from coco_tui.client import sources
from coco_tui.config.server_spec import ServerSpec

if TYPE_CHECKING:
    from coco_tui.store.servers import SavedServer


def resolve(context: OperationContext, source: str, *, save: bool) -> "tuple[SavedServer | None, ServerSpec]":
    """Return the saved server that a source means, if any, and its real settings for this run.

    With `save`, an address that is not yet saved is added to the database.
    """
    if (source, save) in context.resolved_early:
        return context.resolved_early.pop((source, save))
    if save or source.startswith(sources.SAVED_SERVER):
        return sources.resolve_saved(context.store, source, context.words, context.settings)
    return None, sources.override(sources.parse_address(source, context.words), context.settings)


@contextmanager
def server_started_early(context: OperationContext, source: str, *, save: bool) -> Iterator[None]:
    """Start the server that the block is about to connect to. Check all of the user's input first."""
    starting = None
    # A file of answers may yet be refused.
    if (source == "stdio" or source.startswith(("stdio:", sources.SAVED_SERVER))) and context.answers is None:
        _, spec = context.resolved_early[source, save] = resolve(context, source, save=save)
        # Placeholders are filled in, and files watched, before a launch.
        if spec.command and not (spec.needs_expanding or spec.watch):
            from coco_tui.client.transports.server_process import Launch, launched_early

            starting = launched_early(Launch.of(spec))
    with starting or nullcontext():
        yield
