"""Opens the help, which is made from the table of actions, and the About box."""

import platform
from importlib.metadata import version

from coco_tui import __version__
from coco_tui.protocol import revisions
from coco_tui.tui.actions import GROUPS
from coco_tui.tui.host import Host
from coco_tui.tui.toolkit.dialogs.basic import ViewerDialog
from coco_tui.tui.toolkit.dispatch import bind
from coco_tui.tui.toolkit.keys import Action, format_key, keys_of
from coco_tui.tui.toolkit.lines import GAP, Line, pad
from coco_tui.tui.toolkit.tree.branch import LinesBranch, Section, SectionsBranch
from coco_tui.util import paths
from coco_tui.wire.filter import OPERATORS

_KEY_COLUMN = 17
_WIDE = 100


def open_help(host: Host) -> None:
    targets = host.targets()
    sections = [Section([("Single letters work outside text fields. Dim keys need another focus.", "muted")])]
    for group, actions in sorted(GROUPS.items(), key=lambda each: each[0] == "Dialogs"):
        lines = [
            _action_row(action, bool(bind(action, targets)), host.size.width >= _WIDE) for action in actions
        ]
        sections.append(Section([(group, "strong")], LinesBranch(lines)))
    operators = [_row(f"{name}:", meaning, True) for name, meaning in OPERATORS.items()]
    operators.append(_row("anything else", "a regular expression, ignoring case", True))
    sections.append(Section([("The log's filter", "strong")], LinesBranch(operators)))
    host.open(ViewerDialog(host, "Help", SectionsBranch(sections), _WIDE))


def _action_row(action: Action, is_at_hand: bool, is_named: bool) -> Line:
    row = _row(" ".join(map(format_key, keys_of(action.id)[:2])) or "(palette)", action.title, is_at_hand)
    return [*row, GAP, (f" {action.id}", "faint")] if is_named else row


def _row(keys: str, meaning: str, is_at_hand: bool) -> Line:
    return [
        (pad(keys, _KEY_COLUMN), "accent" if is_at_hand else "faint"),
        (meaning, "text" if is_at_hand else "muted"),
    ]


def open_about(host: Host) -> None:
    store = host.store
    host.tell(
        "About Coco",
        f"Coco {__version__}: an inspector and debugger for MCP servers. MIT licence.\n\n"
        f"Protocol  {', '.join(revisions.ALL)}\n"
        f"Runs on   Python {platform.python_version()}, Textual {version('textual')}\n"
        f"Database  {store.database.path}\n"
        f"Keys      {paths.config_file()}",
    )
