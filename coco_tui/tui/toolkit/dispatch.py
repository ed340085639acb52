"""Registers the methods that handle actions, and finds the handler nearest to the focus.

A class marks a method with `@action("run")`. It may also mark a `@disabled_reason("run")`, which says why
the action cannot run now, and a `@footer_label("run")`, which renames it. Subclasses inherit these, and may
override each on its own.
"""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any, NamedTuple, TypeVar, cast

from coco_tui.tui.toolkit.keys import ACTIONS, Action, actions_on

# A disabled reason that hides the action, and passes its key on to the next target.
IRRELEVANT = "irrelevant"

_Method = TypeVar("_Method", bound=Callable[..., Any])
# For each class, the name of the method that it registered for a role and an action id.
_registered: dict[type, dict[tuple[str, str], str]] = {}


class _Registration(NamedTuple):
    """Stands in for a decorated method until its class exists, then puts the plain method back."""

    role: str
    action_ids: tuple[str, ...]
    method: Callable[..., Any]

    def __set_name__(self, owner: type, name: str) -> None:
        if owner not in _registered:
            _register_class(owner)


def _register_class(owner: type) -> None:
    own = _registered[owner] = {}
    for name, member in list(vars(owner).items()):
        while isinstance(member, _Registration):
            for action_id in member.action_ids:
                if own.setdefault((member.role, action_id), name) != name:
                    raise TypeError(f"{owner.__name__} has more than one @{member.role}({action_id!r})")
            member = member.method
            setattr(owner, name, member)
    for role, action_id in own:
        if action_id not in _methods_of(owner):
            raise TypeError(f"{owner.__name__} has @{role}({action_id!r}) but no @action({action_id!r})")


def _register(role: str, *action_ids: str) -> Callable[[_Method], _Method]:
    if not action_ids or not ACTIONS.keys() >= set(action_ids):
        raise TypeError(f"@{role} needs ids from the table of actions, not {action_ids}")

    def decorate(method: _Method) -> _Method:
        return cast("_Method", _Registration(role, action_ids, method))

    return decorate


action = partial(_register, "action")
disabled_reason = partial(_register, "disabled_reason")
footer_label = partial(_register, "footer_label")


@cache
def _methods_of(owner: type) -> dict[str, tuple[str, str | None, str | None]]:
    """Map each action that a class handles to the names of its handler, disabled reason and label."""
    names = {key: name for base in owner.__mro__[::-1] for key, name in _registered.get(base, {}).items()}
    return {
        action_id: (name, names.get(("disabled_reason", action_id)), names.get(("footer_label", action_id)))
        for (role, action_id), name in names.items()
        if role == "action"
    }


class BoundAction(NamedTuple):
    """An action together with the handler, disabled reason and label that one target gives it."""

    action: Action
    handler: Callable[[], Any]
    disabled_reason: str
    label: str


def bind(wanted: Action, targets: Sequence[object]) -> BoundAction | None:
    """Bind an action to the first target that handles it."""
    for target in targets:
        owner: type = type(target)
        if names := _methods_of(owner).get(wanted.id):
            handler, guard, relabel = names
            reason = getattr(target, guard)() if guard else ""
            if reason != IRRELEVANT:
                label = getattr(target, relabel)() if relabel else wanted.label
                return BoundAction(wanted, getattr(target, handler), reason, label)
    return None


def bind_key(key: str, targets: Sequence[object]) -> BoundAction | None:
    """Bind a key to the first target that handles one of its actions."""
    for target in targets:
        for candidate in actions_on(key):
            if bound := bind(candidate, [target]):
                return bound
    return None
