"""Opens the help, which is made from the table of actions, and the About box."""

import platform
from importlib.metadata import version

from coco_tui import __version__
from coco_tui.protocol import revisions
from coco_tui.tui.actions import GROUPS, NOT_IN_PALETTE
from coco_tui.tui.commands.server import ServerCommands
from coco_tui.tui.commands.values import ValueCommands
from coco_tui.tui.host import Host
from coco_tui.tui.toolkit.dialogs.basic import ViewerDialog
from coco_tui.tui.toolkit.dispatch import bind, bind_key
from coco_tui.tui.toolkit.keys import ACTIONS, Action, format_key, keys_of, usable_key
from coco_tui.tui.toolkit.lines import Line, pad
from coco_tui.tui.toolkit.rows.base import Rows
from coco_tui.tui.toolkit.tree.branch import LinesBranch, Section, SectionsBranch
from coco_tui.tui.views.base import Detail
from coco_tui.util import paths
from coco_tui.wire.filter import OPERATORS

_KEY_COLUMN = 17
_WIDTH = 90


def open_help(host: Host, pane_title: str) -> None:
    """Open the help, which starts with the keys of the focused pane."""
    here = [_action_row(action, True) for action in _actions_here(host)]
    sections = [Section([(f"Here, in {pane_title}", "strong")], LinesBranch(here))]
    operators = [_row(f"{name}:", meaning, True) for name, meaning in OPERATORS.items()]
    operators.append(_row("anything else", "a regular expression, ignoring case", True))
    log_filter = Section([("The log's filter", "strong")], LinesBranch(operators))
    targets = host.targets()
    groups = [
        Section(
            [(group, "strong")],
            LinesBranch([_action_row(each, bool(bind(each, targets))) for each in actions]),
        )
        for group, actions in sorted(GROUPS.items(), key=lambda each: each[0] == "Dialogs")
    ]
    note = Section([("Letters work outside text fields. Dim keys below need another focus.", "muted")])
    sections += [log_filter, note, *groups] if host.focused_pane == "log" else [note, *groups, log_filter]
    host.open(ViewerDialog(host, "Help", SectionsBranch(sections), _WIDTH))


def _actions_here(host: Host) -> list[Action]:
    """Return the actions of the focused rows and their detail whose keys work now, the footer's first."""
    targets, found = host.targets(), []
    near = [
        target for target in targets if isinstance(target, Rows | Detail | ServerCommands | ValueCommands)
    ]
    for action in (each for group in GROUPS if group not in NOT_IN_PALETTE for each in GROUPS[group]):
        key = usable_key(action.id, host.rows.is_typing)
        taken = bind_key(key, targets)
        if taken and taken.action is action and bind(action, near):
            found.append(action)
    moves = [ACTIONS[each] for each in ("next", "back", "palette")]
    return [*sorted(found, key=lambda action: not action.label), *moves]


def _action_row(action: Action, is_at_hand: bool) -> Line:
    return _row(" ".join(map(format_key, keys_of(action.id)[:2])) or "(palette)", action.title, is_at_hand)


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
