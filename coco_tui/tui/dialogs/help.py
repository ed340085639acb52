"""The help, made from the table of actions, and the About box."""

import platform
from importlib.metadata import version
from typing import TYPE_CHECKING

from coco_tui import __version__, revisions
from coco_tui.tui.actions import GROUPS, spell_key
from coco_tui.tui.dialogs.basic import Viewer
from coco_tui.tui.dispatch import bind
from coco_tui.tui.lines import Line, pad
from coco_tui.tui.tree.branch import Lines, Section, Sections
from coco_tui.wire.filter import OPERATORS

if TYPE_CHECKING:
    from coco_tui.tui.app import CocoApp

_KEY_COLUMN = 17


def open_help(app: "CocoApp") -> None:
    targets = app.targets()
    sections = [Section([("Single letters work outside text fields. Dim keys need another focus.", "muted")])]
    for group, actions in sorted(GROUPS.items(), key=lambda each: each[0] == "Dialogs"):
        lines = [
            _row(
                " ".join(map(spell_key, action.keys.split()[:2])) or "(palette)",
                action.title,
                bool(bind(action, targets)),
            )
            for action in actions
        ]
        sections.append(Section([(group, "strong")], Lines(lines)))
    operators = [_row(f"{name}:", meaning, True) for name, meaning in OPERATORS.items()]
    operators.append(_row("anything else", "a regular expression, ignoring case", True))
    sections.append(Section([("The log's filter", "strong")], Lines(operators)))
    app.open(Viewer(app, "Help", Sections(sections), 84))


def _row(keys: str, meaning: str, is_at_hand: bool) -> Line:
    return [
        (pad(keys, _KEY_COLUMN), "accent" if is_at_hand else "faint"),
        (meaning, "text" if is_at_hand else "muted"),
    ]


def open_about(app: "CocoApp") -> None:
    library = app.manager.library
    app.tell(
        "About Coco",
        f"Coco {__version__}: an inspector and debugger for MCP servers. MIT licence.\n\n"
        f"Protocol  {', '.join(revisions.ALL)}\n"
        f"Runs on   Python {platform.python_version()}, Textual {version('textual')}\n"
        f"Database  {library.database.path}",
    )
