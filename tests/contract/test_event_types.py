import pytest

from coco_tui.contract.changes import SEVERITIES
from coco_tui.contract.diff import diff
from coco_tui.contract.lint import lint
from coco_tui.contract.snapshot import Snapshot
from coco_tui.reports.gate import Gate
from tests.support.events import EXTENSION, TICK

BASE = TICK | {"inputSchema": {"type": "object"}}


def offering(**changes):
    entry = {key: value for key, value in (BASE | changes).items() if value is not None}
    capabilities = {"extensions": {EXTENSION: {}}}
    return Snapshot(revision="2026-07-28", capabilities=capabilities, lists={"events": [entry]})


@pytest.mark.parametrize(
    ("changes", "severity"),
    [
        ({"delivery": ["webhook", "poll", "push"]}, "cosmetic"),
        ({"delivery": ["poll", "webhook"]}, "breaking"),
        ({"inputSchema": {"type": "object", "required": ["zone"]}}, "breaking"),
        ({"payloadSchema": {"type": "object", "properties": {"n": {"type": "number"}}}}, "breaking"),
        ({"payloadSchema": TICK["payloadSchema"] | {"required": ["n"]}}, "compatible"),
        ({"name": "tock"}, "breaking"),
    ],
)
def test_a_change_is_graded_for_subscribers(changes, severity):
    assert diff(offering(), offering(**changes)).severity == severity


def test_the_rules_for_a_whole_event_type_can_be_accepted():
    changes = diff(offering(), offering(name="tock")).changes
    gate = Gate(SEVERITIES, accept=["event-type-removed", "event-type-added"])
    assert [gate.status(each.severity, each.rule, each.path) for each in changes] == ["accepted", "accepted"]


def test_another_way_of_delivery_is_compatible():
    (change,) = diff(offering(delivery=["poll"]), offering(delivery=["poll", "push"])).changes
    assert (change.severity, change.rule) == ("compatible", "delivery-added")


@pytest.mark.parametrize(
    ("changes", "rules"),
    [
        ({}, []),
        ({"delivery": []}, ["event-delivery-invalid"]),
        ({"delivery": "poll"}, ["event-delivery-invalid"]),
        ({"delivery": ["poll", "stream", {}]}, ["event-delivery-invalid"] * 2),
        ({"payloadSchema": None}, ["event-schema-missing"]),
        ({"payloadSchema": {"type": "array"}}, ["event-root-not-object"]),
        ({"payloadSchema": {"$ref": "#/nowhere"}}, ["ref-dangling"]),
        ({"inputSchema": {"x-mcp-header": "A"}}, ["header-mark-invalid"]),
        ({"inputSchema": {"anyOf": [{"type": "object"}]}}, []),
    ],
)
def test_lint(changes, rules):
    assert [finding.rule for finding in lint(offering(**changes)).findings] == rules
