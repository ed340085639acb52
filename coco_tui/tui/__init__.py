"""The full-screen front end, built on Textual."""

from coco_tui.tui.actions import GROUPS, NEVER_SHARE_KEYS
from coco_tui.tui.toolkit.keys import declare_actions

# Handlers are checked against the table as their modules are imported, so it is declared before any of them.
declare_actions((action for group in GROUPS.values() for action in group), NEVER_SHARE_KEYS)
