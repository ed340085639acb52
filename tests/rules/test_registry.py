from pathlib import Path

from coco_tui.protocol import revisions
from coco_tui.rules.registry import RULES

MANUAL = (Path(__file__).parents[2] / "docs" / "rules.md").read_text()


def test_the_manual_lists_every_rule():
    assert [rule for rule in RULES if f"`{rule.partition('/')[0]}`" not in MANUAL] == []


def test_each_rule_names_known_revisions_in_order():
    for name, rule in RULES.items():
        assert list(rule) == [each for each in revisions.ALL if each in rule], name
