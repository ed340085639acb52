"""Lint of a live server reports what its own traffic showed."""

import asyncio
import shlex

import coco_tui
from tests.support.scripted import MODERN


async def errors(server, **options):
    source = server.spec().url or f"stdio:{shlex.join(server.spec().command)}"
    found = await asyncio.to_thread(coco_tui.lint, source, **options)
    return [(each.rule, each.fact) for each in found.findings if each.level == "error"]


async def test_the_refused_probe_of_an_older_server_is_no_finding(serve):
    assert await errors(await serve("http"), protocol="auto") == []


async def test_the_results_around_the_entries_are_checked_and_an_entry_is_reported_once(serve):
    server = await serve()
    server.tools[0]["icons"] = [{}]
    server.on["initialize"] = lambda asked: {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}}
    server.on["tools/list"] = lambda asked: {"tools": server.tools, "nextCursor": None}
    assert await errors(server) == [
        ("result-invalid", "initialize: result.serverInfo is missing"),
        ("result-invalid", "tools/list: result.nextCursor is null, not a string"),
        ("entry-malformed", "icons[0].src is missing"),
    ]


async def test_a_modern_server_needs_its_result_type_and_cache_hints(serve):
    assert await errors(await serve(era="modern"), protocol=MODERN) == [
        ("result-invalid", f"{method}: result.{member} is missing")
        for method in ("server/discover", "tools/list")
        for member in ("resultType", "ttlMs", "cacheScope")
    ]


async def test_the_faults_of_the_http_exchange_are_reported(serve):
    server = await serve("http")
    server.session_id = "a b"

    def accept_with_200(http):
        if b"notifications/initialized" in http.body:
            http.respond(200)

    server.intercept = accept_with_200
    assert [rule for rule, _ in await errors(server)] == ["session-id-invalid", "notification-status"]
