"""Suggests values for shell completion. Each function is a `shell_complete` callback for click."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, TypeAlias

import click

from coco_tui.errors import CocoError

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

    from coco_tui.store.store import Store
    from coco_tui.util.jsonvalue import JsonObject

Items: TypeAlias = "list[CompletionItem[str]]"
_Names: TypeAlias = "Callable[[Store], Iterable[str]]"
_URL_FORMS = ("http://", "https://")
_LIVE_FORMS = ("stdio:", *_URL_FORMS)


def _suggesting(
    names: "_Names | None", *, forms: tuple[str, ...] = (), files: bool = False, sessions: str | None = None
) -> Callable[[click.Context, click.Parameter, str], Items]:
    def suggest(context: click.Context, _parameter: click.Parameter, typed: str) -> Items:
        from click.shell_completion import CompletionItem

        found = list(forms)
        # A key press neither creates a database nor complains of one.
        with suppress(CocoError):
            found += names(context.obj.existing_store()) if names else []
        if forms == _LIVE_FORMS or sessions is not None:
            from coco_tui.client.kept.registry import all_sessions

            found += [("session:" if forms else sessions or "") + each.name for each in all_sessions()]
        items = [CompletionItem(name) for name in found if name.startswith(typed)]
        if "stdio:" in forms and typed.startswith("stdio:"):
            return _files_after("stdio:", typed)
        return [*items, CompletionItem(typed, "file")] if files else items

    return suggest


def _servers(store: "Store", prefix: str = "") -> list[str]:
    return [prefix + server.name for server in store.servers.all()]


def _live(store: "Store") -> list[str]:
    return _servers(store, "server:")


def _over_http(store: "Store") -> list[str]:
    return [f"server:{server.name}" for server in store.servers.all() if not server.stored_spec.command]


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
http_source = _suggesting(_over_http, forms=_URL_FORMS)
live_source_or_file = _suggesting(_live, forms=_LIVE_FORMS, files=True)
any_source = _suggesting(_live_and_recorded, forms=_LIVE_FORMS, files=True)
session_name = _suggesting(None, sessions="")
session_or_file = _suggesting(None, files=True, sessions="session:")
collection = _suggesting(_collections)
collection_or_file = _suggesting(_collections, files=True)


def _operand(context: click.Context, name: str, place: int) -> str:
    # While an option lacks its value, click leaves the operands unassigned.
    return context.params.get(name) or "".join(context.args[place : place + 1])


def _known_tools(context: click.Context) -> "list[JsonObject]":
    from coco_tui.api.known_tools import known_tools

    try:
        return known_tools(context.obj, _operand(context, "source", 0))
    except (CocoError, OSError):
        return []


def tool_name(context: click.Context, _parameter: click.Parameter, typed: str) -> Items:
    from click.shell_completion import CompletionItem

    return [
        CompletionItem(tool["name"], help=_as_help(tool.get("description")))
        for tool in _known_tools(context)
        if tool["name"].startswith(typed)
    ]


def tool_argument(context: click.Context, _parameter: click.Parameter, typed: str) -> Items:
    """Suggest `NAME=` for each argument not yet given, and after it the argument's choices."""
    from click.shell_completion import CompletionItem

    from coco_tui.schema.argument_list import argument_list
    from coco_tui.util.jsonvalue import as_text, loads

    name = _operand(context, "tool", 1)
    schema = next((each.get("inputSchema") for each in _known_tools(context) if each["name"] == name), None)
    given = {pair.partition("=")[0] for pair in context.params.get("pairs") or ()}
    items = []
    for argument in argument_list(schema, nested=False):
        if argument.is_alternative or argument.name in given:
            continue
        if not typed.startswith(start := f"{argument.name}="):
            items.append(CompletionItem(start, help=_as_help(argument.description or argument.hint)))
        elif not argument.hint.startswith(("array", "map")):
            choices = ["true", "false"] if argument.hint.startswith("boolean") else argument.choices
            items += [CompletionItem(start + (as_text(loads(each)) or each)) for each in choices]
    return [item for item in items if item.value.startswith(typed)]


def _as_help(text: object) -> str:
    from coco_tui.util.text import clip

    return clip(" ".join(text.split()), 60) if isinstance(text, str) else ""


def at_file(_context: click.Context, _parameter: click.Parameter, typed: str) -> Items:
    return _files_after("@", typed) if typed.startswith("@") else []


def argument_file(context: click.Context, parameter: click.Parameter, typed: str) -> Items:
    name, equals, _ = typed.partition("=")
    return _files_after(name + equals, typed) if equals else tool_argument(context, parameter, typed)


def _files_after(prefix: str, typed: str) -> Items:
    from click.shell_completion import CompletionItem

    from coco_tui.util.files import paths_from

    return [CompletionItem(prefix + path) for path in paths_from(typed.removeprefix(prefix))]
