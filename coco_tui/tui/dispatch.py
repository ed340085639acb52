"""Finds who handles an action, among the objects near the focus."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from coco_tui.tui.actions import Action
from coco_tui.tui.keys import actions_on

# What an obstacle gives where the action should not even be shown.
IRRELEVANT = "irrelevant"


class BoundAction(NamedTuple):
    action: Action
    handler: Callable[[], Any]
    disabled_reason: str
    label: str


def bind(action: Action, targets: Sequence[object]) -> BoundAction | None:
    """The action as the nearest target has it."""
    for target in targets:
        if handler := getattr(target, f"action_{action.id}", None):
            disabled_reason = getattr(target, f"disabled_reason_{action.id}", str)()
            if disabled_reason != IRRELEVANT:
                relabel = getattr(target, f"label_{action.id}", None)
                return BoundAction(action, handler, disabled_reason, relabel() if relabel else action.label)
    return None


def bind_key(key: str, targets: Sequence[object]) -> BoundAction | None:
    for target in targets:
        for action in actions_on(key):
            if bound := bind(action, [target]):
                return bound
    return None
