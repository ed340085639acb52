import json

import pytest

from coco_tui.contract.diff import diff
from coco_tui.contract.snapshot import Snapshot

REAL = """{"tools": [{"name": "shop_stats", "description": "Asks prometheus",
"inputSchema": {"type": "object", "required": ["shop"],
"properties": {"shop": {"enum": ["a", "prometheus"]}, "n": {"type": "number", "maximum": 1234.5}}}}]}"""
# As Coco 0.1 stored it, with `shop`, `prometheus` and `1234` for passwords.
STORED = REAL.replace("shop", "[REDACTED]").replace("prometheus", "[REDACTED]")
STORED = STORED.replace("1234.5", '"[REDACTED].5"')


def contract(text):
    return Snapshot.from_json(json.loads(text))


@pytest.mark.parametrize("sides", [(STORED, REAL), (REAL, STORED), (STORED, STORED)])
def test_a_stored_mask_matches_any_value(sides):
    assert diff(*map(contract, sides)).changes == []


@pytest.mark.parametrize("change", [('"a", ', ""), (', "prometheus"', ""), ('"number"', '"string"')])
def test_a_break_beside_a_mask_is_still_found(change):
    assert diff(contract(STORED), contract(REAL.replace(*change))).severity == "breaking"
