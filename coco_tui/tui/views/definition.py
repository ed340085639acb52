"""Shows a definition for reading: its whole description, its arguments, what it returns, and its JSON."""

from collections.abc import Iterator

from coco_tui.schema.argument_list import Argument, argument_list
from coco_tui.tui.response.payload import payload_branch
from coco_tui.tui.toolkit.description import description_branch, reflowed
from coco_tui.tui.toolkit.lines import Line, pad, paragraph
from coco_tui.tui.toolkit.tree.branch import Branch, Node, Section, SectionsBranch
from coco_tui.tui.toolkit.tree.text import WrappedBranch
from coco_tui.util.jsonvalue import Json, as_object

_ARGUMENTS_AT_A_TIME = 100


def definition_branch(definition: Json, description: str, schema: Json) -> Branch:
    """`schema` is that of the item's form, which for a prompt or a template is made from its definition."""
    sections = []
    if description:
        node = Node(as_object(definition).get("description", description), ("description",))
        sections.append(Section([("Description", "strong")], description_branch(description, node), node))
    for title, key in (
        ("Arguments", "inputSchema"),
        ("Returns", "outputSchema"),
        ("Payload", "payloadSchema"),
    ):
        each = schema if key == "inputSchema" else as_object(definition).get(key)
        if isinstance(each, dict) and (arguments := argument_list(each)):
            node = Node(each, (key,) if key in as_object(definition) else ())
            sections.append(Section([(title, "strong")], _ArgumentsBranch(arguments, node), node))
    json = Section([("JSON", "strong")], payload_branch(definition), Node(definition), is_open=not sections)
    return SectionsBranch([*sections, json])


class _ArgumentsBranch(WrappedBranch):
    """A branch with the names in one column, and each one's type and description in the next."""

    def __init__(self, arguments: list[Argument], node: Node) -> None:
        super().__init__(node)
        self._arguments = arguments

    def make_rows(self) -> Iterator[None]:
        self._lines = []
        lines = self._lines
        names = [
            "  " * each.depth + ("◦ " if each.is_alternative else "") + each.name for each in self._arguments
        ]
        column = min(max(map(len, names)) + 2, self.width * 2 // 5)
        for count, (name, argument) in enumerate(zip(names, self._arguments, strict=True), 1):
            told = [
                *paragraph(argument.summary, self.width - column, "text"),
                *paragraph(reflowed(argument.description), self.width - column, "muted"),
            ]
            first: Line = told.pop(0) if told and len(name) < column else []
            lines.append([(pad(name, column) if first else name, "key"), *first])
            lines += ([(" " * column, "text"), *line] for line in told)
            if count % _ARGUMENTS_AT_A_TIME == 0:
                yield
        yield
