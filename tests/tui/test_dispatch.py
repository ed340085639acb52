"""Registering handlers for actions, and finding them again."""

import importlib
import pkgutil

import pytest

from coco_tui import tui
from coco_tui.tui.toolkit import dispatch
from coco_tui.tui.toolkit.dispatch import IRRELEVANT, action, bind, bind_key, disabled_reason, footer_label
from coco_tui.tui.toolkit.keys import ACTIONS, Action, keys_of

# Python 3.11 wraps an error that is raised while a class is being made.
REFUSALS = (TypeError, RuntimeError)


@pytest.fixture(autouse=True)
def own_registrations(monkeypatch):
    """Keeps the classes of these tests from counting as the product's handlers."""
    for module in pkgutil.walk_packages(tui.__path__, f"{tui.__name__}."):
        importlib.import_module(module.name)
    monkeypatch.setattr(dispatch, "_registered", dict(dispatch._registered))


@pytest.fixture
def runner():
    class Runner:
        reason = ""

        @disabled_reason("run")
        def why_not(self):
            return self.reason

        @action("run", "rerun")
        def go(self):
            return "base"

    return Runner


def unhandled_actions():
    return ACTIONS.keys() - {each for owner in dispatch._registered for each in dispatch._methods_of(owner)}


def test_every_action_in_the_table_has_a_handler(monkeypatch):
    assert unhandled_actions() == set()
    monkeypatch.setitem(ACTIONS, "orphan", Action("orphan", "", "Nothing handles this"))
    assert unhandled_actions() == {"orphan"}


@pytest.mark.parametrize("decorator", [action, disabled_reason, footer_label])
def test_a_misspelt_id_is_refused(decorator):
    with pytest.raises(TypeError, match="rnu"):
        decorator("run", "rnu")


@pytest.mark.parametrize("decorator", [disabled_reason, footer_label])
def test_a_guard_or_label_without_a_handler_is_refused(runner, decorator):
    with pytest.raises(REFUSALS) as raised:
        type("Orphan", (runner,), {"method": decorator("save")(lambda self: "")})
    assert "no @action('save')" in str(raised.value.__cause__ or raised.value)


def test_two_handlers_for_one_action_in_a_class_are_refused():
    with pytest.raises(REFUSALS) as raised:
        type("Twice", (), {name: action("run")(lambda self: None) for name in ("one", "two")})
    assert "more than one @action('run')" in str(raised.value.__cause__ or raised.value)


def test_a_subclass_overrides_a_handler_guard_or_label_on_its_own(runner):
    class Overriding(runner):
        reason = "Not now"

        def go(self):
            return f"{super().go()} and more"

    class Relabelled(runner):
        @footer_label("run")
        def name(self):
            return "Send"

    def summary(target):
        bound = bind(ACTIONS["run"], [target])
        return bound.handler(), bound.disabled_reason, bound.label

    assert summary(Overriding()) == ("base and more", "Not now", "Run")
    assert summary(Relabelled()) == ("base", "", "Send")
    assert summary(runner()) == ("base", "", "Run")


def test_a_key_passes_over_targets_for_which_its_action_is_irrelevant(runner):
    near, far = runner(), runner()
    near.reason = IRRELEVANT
    assert bind_key(keys_of("run")[0], [None, near, far]).handler.__self__ is far
    assert bind_key(keys_of("rerun")[0], [None, near, far]).handler.__self__ is near


def test_no_method_that_is_named_as_a_handler_lacks_its_decorator():
    registered = {name for names in dispatch._registered.values() for name in names.values()}
    unregistered = [
        f"{owner.__name__}.{name}"
        for module in pkgutil.walk_packages(tui.__path__, f"{tui.__name__}.")
        for owner in vars(importlib.import_module(module.name)).values()
        if isinstance(owner, type) and owner.__module__ == module.name
        for name, member in vars(owner).items()
        if callable(member) and name.startswith(("action_", "disabled_reason_")) and name not in registered
    ]
    assert unregistered == []
