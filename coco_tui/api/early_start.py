"""Starts a stdio server before the client is imported, so that the two overlap. It must import little."""

import os
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING

from coco_tui.api.context import OperationContext
from coco_tui.client.transports.server_process import Launch, launched_early
from coco_tui.config.setting_syntax import stdio_command

if TYPE_CHECKING:
    from coco_tui.config.server_spec import ServerSpec
    from coco_tui.store.servers import SavedServer


def resolve(context: OperationContext, source: str, *, save: bool) -> "tuple[SavedServer | None, ServerSpec]":
    """Return the saved server that a source means, if any, and its real settings for this run.

    With `save`, an address that is not yet saved is added to the database.
    """
    from coco_tui.client import sources

    if (source, save) in context.resolved_early:
        return context.resolved_early.pop((source, save))
    if save or source.startswith(sources.SAVED_SERVER):
        return sources.resolve_saved(context.store, source, context.words, context.settings)
    return None, sources.override(sources.parse_address(source, context.words), context.settings)


def server_started_early(
    context: OperationContext, source: str, *, always_save: bool = False
) -> AbstractContextManager[None]:
    """Start the server that the block is about to connect to. Check all of the user's input first."""
    save = always_save or bool(context.database)
    # A file of answers may yet be refused.
    launch = _launch_of(context, source, save) if context.answers is None else None
    return launched_early(launch) if launch else nullcontext()


def _launch_of(context: OperationContext, source: str, save: bool) -> Launch | None:
    # Importing what settings need takes a quarter of the time until the launch.
    if not (save or context.settings) and (command := stdio_command(source, context.words)):
        return Launch(command, os.getcwd(), dict(os.environ))
    from coco_tui.client.sources import SAVED_SERVER

    if source != "stdio" and not source.startswith(("stdio:", SAVED_SERVER)):
        return None
    _, spec = context.resolved_early[source, save] = resolve(context, source, save=save)
    # Placeholders are filled in, and files watched, before a launch.
    return Launch.of(spec) if spec.command and not (spec.needs_expanding or spec.watch) else None
