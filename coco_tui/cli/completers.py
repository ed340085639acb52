"""Suggests values for shell completion. Each function is a `shell_complete` callback for click."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, TypeAlias

import click

from coco_tui.errors import CocoError

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

    from coco_tui.store.store import Store

Items: TypeAlias = "list[CompletionItem[str]]"
_Names: TypeAlias = "Callable[[Store], Iterable[str]]"
_LIVE_FORMS = ("stdio:", "http://", "https://")


def _suggesting(
    names: _Names, *, forms: tuple[str, ...] = (), files: bool = False
) -> Callable[[click.Context, click.Parameter, str], Items]:
    def suggest(context: click.Context, _parameter: click.Parameter, typed: str) -> Items:
        from click.shell_completion import CompletionItem

        found = list(forms)
        # A key press neither creates a database nor complains of one.
        with suppress(CocoError):
            found += names(context.obj.existing_store())
        items = [CompletionItem(name) for name in found if name.startswith(typed)]
        if forms and typed.startswith("stdio:"):
            return _files_after("stdio:", typed)
        return [*items, CompletionItem(typed, "file")] if files else items

    return suggest


def _servers(store: "Store", prefix: str = "") -> list[str]:
    return [prefix + server.name for server in store.servers.all()]


def _live(store: "Store") -> list[str]:
    return _servers(store, "server:")


def _live_and_recorded(store: "Store") -> list[str]:
    return [
        *_live(store),
        *_servers(store, "saved:"),
        *(f"@{pin.label}" for pin in store.snapshots.pins()),
    ]


def _collections(store: "Store") -> list[str]:
    return list(store.collections.sizes())


server_name = _suggesting(_servers)
live_source = _suggesting(_live, forms=_LIVE_FORMS)
live_source_or_file = _suggesting(_live, forms=_LIVE_FORMS, files=True)
any_source = _suggesting(_live_and_recorded, forms=_LIVE_FORMS, files=True)
collection = _suggesting(_collections)
collection_or_file = _suggesting(_collections, files=True)


def at_file(_context: click.Context, _parameter: click.Parameter, typed: str) -> Items:
    return _files_after("@", typed) if typed.startswith("@") else []


def _files_after(prefix: str, typed: str) -> Items:
    from click.shell_completion import CompletionItem

    return [CompletionItem(prefix + path) for path in paths_from(typed.removeprefix(prefix))]


def paths_from(start: str) -> list[str]:
    """Return the paths that begin with this text. Each folder ends in a slash."""
    import glob
    import os

    return [
        f"{path}/" if os.path.isdir(path) else path for path in sorted(glob.glob(glob.escape(start) + "*"))
    ]
