"""Opens the list of fields to which a value in a response can be sent."""

import asyncio
from collections.abc import Iterator
from functools import partial
from itertools import islice

from coco_tui.client.catalog import ListItem
from coco_tui.client.manager import ManagedServer
from coco_tui.contract.hints import is_destructive, is_read_only
from coco_tui.contract.masks import MASK
from coco_tui.errors import CocoError
from coco_tui.schema import field_labels
from coco_tui.schema.arguments import prompt_schema, template_schema
from coco_tui.schema.shapes import Kind, Shape, ShapeBuilder
from coco_tui.schema.value_builder import ABSENT
from coco_tui.tui.form.value_fit import Fit, Name, converted
from coco_tui.tui.host import Host
from coco_tui.tui.toolkit.dialogs.basic import MenuItem, Picker
from coco_tui.tui.toolkit.tree.branch import Node
from coco_tui.util.jsonvalue import Json, JsonPath, as_object, dumps
from coco_tui.util.text import clip

_KINDS = ("tools", "resourceTemplates", "prompts")
_DEEPEST = 3
_MOST_FIELDS = 200
_MOST_MEMBERS = 50
# More entries than these are read in a thread.
_MOST_AT_ONCE = 200


def open_field_picker(host: Host, server: ManagedServer, source: str, node: Node) -> None:
    """Offer every field for the node's value. `source` names the call that gave it."""
    if MASK in dumps(node.value):
        raise CocoError(f"{MASK} stands for a secret, and is never sent", "Reveal the secrets first.")
    listed = [server.lists[kind].items for kind in _KINDS if kind in server.lists]
    items = [item for each in listed for item in each if not item.problem]
    name = next((step for step in reversed(node.path) if isinstance(step, str)), "the value")

    def choices() -> list[MenuItem]:
        ranked = [choice for item in items for choice in _choices(host, server, item, source, node)]
        return [choice for _, choice in sorted(ranked, key=lambda pair: pair[0])]

    def show(found: list[MenuItem], *, is_late: bool = False) -> None:
        if not found:
            raise CocoError("Nothing on this server takes an argument")
        host.open(Picker(host, f"Send {clip(name, 30)} to", found, 70, is_fuzzy=True), is_unasked=is_late)

    async def show_later() -> None:
        show(await asyncio.to_thread(choices), is_late=True)

    if len(items) <= _MOST_AT_ONCE:
        show(choices())
    else:
        host.say("Looking for the fields that fit…")
        host.spawn(show_later())


def _choices(
    host: Host, server: ManagedServer, item: ListItem, source: str, node: Node
) -> Iterator[tuple[tuple[int, ...], MenuItem]]:
    """Yield an entry's fields after their ranks. An object also offers its members, where their names fit."""
    members = islice(as_object(node.value).items(), _MOST_MEMBERS)
    offers = [("", node.value, Name.of(source, node.path))]
    offers += [
        (key, value, Name.of(source, (*node.path, key))) for key, value in members if value is not None
    ]
    caution = _KINDS.index(item.kind), is_destructive(item.definition) - is_read_only(item.definition)
    for path, shape, is_required in islice(_fields(ShapeBuilder(_schema(item)).root, ()), _MOST_FIELDS):
        wanted = Name.of(item.key, path)
        for key, given, name in offers:
            fit = wanted.fit(name)
            if key and fit is Fit.NONE:
                continue
            place, value = _placed(path, shape, given)
            is_misfit = value is ABSENT
            if key and is_misfit:
                continue
            title = f"{item.key}  {'.'.join(map(str, path))}{f'  ← {key}' if key else ''}"
            note = field_labels.hint(shape)
            note = f"wants {note}" if is_misfit else f"{note} ✓" if fit else note
            send = partial(host.open_item, server, item, place, given if is_misfit else value)
            yield (
                (is_misfit, -fit, item.key == source, not is_required, *caution),
                MenuItem(note, title, send),
            )


def _placed(path: JsonPath, shape: Shape, value: Json) -> tuple[JsonPath, Json]:
    """Return where the value goes, and as what. A path that ends in -1 adds it to an array."""
    if (whole := converted(shape, value)) is ABSENT and shape.kind is Kind.ARRAY:
        return (*path, -1), converted(shape.item(0), value)
    return path, whole


def _schema(item: ListItem) -> Json:
    if item.kind == "tools":
        return as_object(item.definition.get("inputSchema"))
    return prompt_schema(item.raw) if item.kind == "prompts" else template_schema(item.key)


def _fields(shape: Shape, path: JsonPath) -> Iterator[tuple[JsonPath, Shape, bool]]:
    objects = [each for each in shape.branches or [shape] if each.kind is Kind.OBJECT]
    members = {name: member for each in objects for name, member in each.properties.items()}
    for name, member in members.items():
        if member.constant is None:
            yield (*path, name), member, name in shape.required
    for name, member in members.items() if len(path) + 1 < _DEEPEST else ():
        yield from _fields(member, (*path, name))
