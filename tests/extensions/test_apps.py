"""Apps, through the command line and the Python API."""

import asyncio

import pytest

import coco_tui
from coco_tui.contract.diff import diff
from coco_tui.contract.lint import lint
from coco_tui.contract.snapshot import Snapshot
from tests.capture.commands import COCO, expect
from tests.support.mock import mock_http

URI = "ui://shop/cart"


def with_tool(meta):
    return Snapshot("2025-11-25", lists={"tools": [{"name": "t", "inputSchema": {}, "_meta": meta}]})


def with_resource(**settings):
    return Snapshot("2025-11-25", lists={"resources": [{"name": "r", "uri": URI, "_meta": {"ui": settings}}]})


@pytest.mark.parametrize(
    ("snapshot", "rules"),
    [
        (with_tool({"ui": {"resourceUri": URI}, "ui/resourceUri": URI}), []),
        (with_tool({"ui/resourceUri": URI}), ["app-key-deprecated"]),
        (with_tool({"ui": {"resourceUri": "https://example.com"}}), ["app-uri-invalid"]),
        (with_tool({"ui": {"visibility": ["model", "user"]}}), ["app-malformed"]),
        (with_tool({"ui": {"visibility": [], "csp": {}}}), ["app-setting-ignored", "app-tool-unreachable"]),
        (with_resource(csp={"connectDomains": ["wss://a.example:8", "https://*.example.com"]}), []),
        (with_resource(csp={"connectDomains": ["*", "example.com"]}), ["app-origin-invalid"] * 2),
        (
            with_resource(csp={"connect_domains": []}, prefersBorder=1),
            ["app-malformed", "app-setting-ignored"],
        ),
    ],
)
def test_lint(snapshot, rules):
    assert [each.rule for each in lint(snapshot).findings if each.rule.startswith("app-")] == rules


@pytest.mark.parametrize(
    ("before", "after", "changes"),
    [
        (with_tool({}), with_tool({"ui": {"resourceUri": URI}}), [("compatible", "app-added")]),
        (
            with_tool({"a": 1}),
            with_tool({"ui": {"visibility": ["app"]}}),
            [("breaking", "visibility-narrowed"), ("cosmetic", "metadata-changed")],
        ),
        (
            with_resource(),
            with_resource(csp={"frameDomains": ["https://a.b"]}),
            [("breaking", "app-access-widened")],
        ),
        (with_resource(permissions={"camera": {}}), with_resource(), [("cosmetic", "metadata-changed")]),
    ],
)
def test_diff(before, after, changes):
    assert [(each.severity, each.rule) for each in diff(before, after).changes] == changes


def test_apps_are_advertised_only_on_request_and_then_shown(tmp_path):
    with mock_http() as url:
        assert "show_map" not in expect(0, "tools", url).stdout
        listed = expect(0, "tools", url, "--capabilities", "apps").stdout
        assert "[app] Show a city" in listed
        assert "[app-only] Give the map" in listed
        shown = " ".join(expect(0, "tools", url, "show_map", "--capabilities", "apps").stdout.split())
        assert "Visible to model, app Loads from https://tiles.example.com Permissions geolocation" in shown
        expect(0, "snapshot", url, "--capabilities", "apps", "--out", tmp_path / "a.json")
        with coco_tui.connect(url, capabilities=["apps"], protocol="modern") as server:
            app = server.app("show_map")
    assert (app.html[:15], app.settings["prefersBorder"], app.warnings) == ("<!DOCTYPE html>", True, ())
    with coco_tui.connect([*map(str, COCO), "mock", str(tmp_path / "a.json")]) as server:
        assert server.app("show_map").warnings == ()


async def test_lint_reads_each_app_of_a_live_server_once(serve):
    server = await serve()
    uris = (URI, URI, "ui://gone")
    server.tools = [
        {"name": f"t{n}", "inputSchema": {}, "_meta": {"ui": {"resourceUri": uri}}}
        for n, uri in enumerate(uris)
    ]
    page = {"contents": [{"uri": URI, "mimeType": "text/html", "text": "<p>"}]}
    server.on["resources/read"] = lambda asked: page if asked.params["uri"] == URI else asked.refuse(-32002)
    found = (await asyncio.to_thread(coco_tui.lint, list(server.spec().command))).findings
    assert [(each.rule, each.path[1]) for each in found if each.rule.startswith("app-")] == [
        ("app-content-invalid", URI),
        ("app-content-invalid", URI),
        ("app-resource-missing", "ui://gone"),
    ]
    assert len(server.got("resources/read")) == 2
