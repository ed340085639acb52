import asyncio
from collections import Counter
from dataclasses import replace

import pytest

import coco_tui
from coco_tui.board import changelog, health
from coco_tui.board.changelog import announcement, stored_changes
from coco_tui.board.health import check, check_all
from coco_tui.board.records import Health
from coco_tui.board.rows import COLUMNS, stored_rows
from coco_tui.client.connection import ClientContext, Connection
from coco_tui.client.history_recorder import HistoryRecorder
from coco_tui.config.oauth_settings import OAuthSettings
from coco_tui.config.server_spec import ServerSpec
from tests.board.support import tool
from tests.support.client import cancel
from tests.support.scripted import silence, until


def cells(row):
    return dict(zip(COLUMNS, row.cells(), strict=True))


async def look_elsewhere(store, entry, **settings):
    """As the TUI or another command does."""
    connection = Connection(
        replace(entry.stored_spec, **settings),
        ClientContext(),
        history_recorder=HistoryRecorder(store, entry),
    )
    await connection.connect()
    await connection.load_lists()
    await connection.disconnect()
    await connection.stored()


def contract_status(store, entry):
    """The paths that break, as the board's exit code takes them."""
    found = announcement(store, entry.id)
    if found:
        store.health_checks.announce(entry.id, found.contract)
    return [each.path for each in found.diff.changes if each.severity == "breaking"] if found else []


async def test_a_server_that_was_never_checked_has_a_row_and_is_not_contacted(saved, store):
    server, _ = await saved(bearer_token="a-secret-token")
    (row,) = stored_rows(store)
    assert row.cells() == ("weather", "unchecked", "-", "bearer", "-", "-", "-", "-")
    assert not server.requests


@pytest.mark.parametrize(
    ("transport", "era", "revision", "timed"),
    [
        ("stdio", "legacy", "2025-11-25", "ping"),
        ("sse", "legacy", "2025-11-25", "ping"),
        ("http", "modern", "2026-07-28", "server/discover"),
    ],
)
async def test_a_check_stores_its_row_and_a_snapshot_and_calls_no_tool(
    saved, store, transport, era, revision, timed
):
    server, entry = await saved(transport=transport, era=era)
    row = await check(store, entry)
    assert (row.health, cells(row)["Revision"], row.health_check.transport) == (
        Health.UP,
        revision,
        transport,
    )
    assert row.latency > 0
    assert cells(row)["Lint"].endswith("notes")
    assert stored_rows(store)[0].health_check == row.health_check
    assert store.snapshots.recent(entry.id).lists["tools"] == server.tools
    assert server.got(timed)
    assert not server.got("tools/call")


async def test_a_disabled_server_is_left_alone(saved, store):
    server, entry = await saved(enabled=False)
    (row,) = await check_all(store, [entry])
    assert (row.health, row.is_failing, server.requests) == (Health.DISABLED, False, [])


async def test_a_server_that_goes_down_keeps_what_was_known_of_it(saved, store):
    server, entry = await saved()
    await check(store, entry)
    server.intercept = lambda http: http.respond(503)
    first, second = await check(store, entry), await check(store, entry)
    assert (second.health, second.latency, second.health_check.cause) == (
        Health.DOWN,
        None,
        "it answered HTTP 503",
    )
    assert cells(second)["Revision"] == "2025-11-25"
    assert second.health_check.since == first.health_check.at < second.health_check.at


@pytest.mark.parametrize(
    ("settings", "auth"),
    [
        ({}, "required"),
        ({"oauth": OAuthSettings()}, "OAuth"),
        ({"bearer_token": "an-old-token"}, "bearer"),
        ({"headers": {"X-Api-Key": "an-old-key-1"}}, "header"),
    ],
)
async def test_a_refusal_is_shown_as_locked_and_starts_no_sign_in(saved, store, settings, auth):
    class Eager:
        async def obtain_redirect(self, *_):
            raise AssertionError("a sign-in was started")

    server, entry = await saved(**settings)
    server.intercept = lambda http: http.respond(401, headers={"WWW-Authenticate": "Bearer"})
    row = await check(store, entry, ClientContext(sign_in=Eager()))
    assert (row.health, row.auth, row.is_failing) == (Health.LOCKED, auth, True)
    assert {request.path for request in server.requests} == {"/mcp"}


async def test_a_server_that_stops_answering_after_the_handshake_is_down(saved, store):
    server, entry = await saved()
    server.on["tools/list"] = server.on["ping"] = silence
    assert (await check(store, entry, timeout=0.5)).health is Health.DOWN


async def test_a_server_without_ping_is_up(saved, store):
    server, entry = await saved(timeout=1)
    server.on["ping"] = silence
    row = await check(store, entry)
    assert (row.health, row.latency) == (Health.UP, None)


async def test_endless_pages_end_the_check(saved, store):
    async def page(asked):
        await asyncio.sleep(0.02)
        return {"tools": [], "nextCursor": str(asked.id)}

    server, entry = await saved()
    server.on["tools/list"] = page
    assert (await check(store, entry, timeout=0.25)).is_failing


async def test_hanging_servers_do_not_hold_up_the_others(saved, store, monkeypatch):
    monkeypatch.setattr(health, "SLOW_CHECK_SECONDS", 0.01)
    for name in "abc":
        server, _ = await saved(name)
        server.on["initialize"] = silence
    await saved("well")
    rows = []
    checking = asyncio.create_task(check_all(store, store.servers.all(), rows.append, concurrency=1))
    await until(lambda: rows)
    await cancel(checking)
    assert [(row.label, row.health) for row in rows] == [("well", Health.UP)]
    assert [row.health for row in stored_rows(store)] == [Health.UNCHECKED] * 3 + [Health.UP]


async def test_no_more_than_the_limit_are_checked_at_once(saved, store, monkeypatch):
    monkeypatch.setattr(health, "SLOW_CHECK_SECONDS", 0)
    monkeypatch.setattr(health, "MAX_RUNNING", 2)
    begun, done, busy = [], [], []
    for name in "abcde":
        server, _ = await saved(name)

        def greet(asked, server=server):
            begun.append(server)
            busy.append(len(begun) - len(done))
            return server.initialize(asked)

        server.on["initialize"] = greet
    rows = await check_all(store, store.servers.all(), done.append, concurrency=1)
    assert [row.label for row in rows] == list("abcde")
    assert max(busy) == 2


async def test_a_server_that_is_deleted_during_its_check_leaves_nothing(saved, store):
    server, entry = await saved()
    server.on["ping"] = lambda _: store.servers.delete(entry) and {}
    await check(store, entry)
    assert store.health_checks.reports() == {}


async def test_a_breaking_change_is_news_once_and_stays_the_last_change(saved, store):
    server, entry = await saved()
    await check(store, entry)
    assert contract_status(store, entry) == []
    server.tools = [tool("other")]
    changed = await check(store, entry)
    assert contract_status(store, entry) == [("tools", "work")]
    later = await check(store, entry)
    assert contract_status(store, entry) == []
    assert later.last_change == changed.last_change
    assert cells(later)["Last change"].endswith("1 breaking, 1 compatible")


async def test_a_change_that_the_tui_saw_first_is_still_news_and_dated_from_then(saved, store):
    server, entry = await saved()
    await check(store, entry)
    server.tools = []
    await look_elsewhere(store, entry)
    seen = store.snapshots.records(entry.id)[0].at
    await check(store, entry)
    row = await check(store, entry)
    assert row.last_change.at == seen
    assert contract_status(store, entry) == [("tools", "work")]


async def test_a_break_that_was_undone_between_runs_is_listed_but_is_no_news(saved, store):
    server, entry = await saved()
    await check(store, entry)
    tools, server.tools = server.tools, []
    await look_elsewhere(store, entry)
    server.tools = tools
    await check(store, entry)
    assert [change.severity for change in stored_changes(store, entry.id)] == ["compatible", "breaking"]
    assert contract_status(store, entry) == []


async def test_a_first_check_lists_old_changes_and_only_its_own_finding_is_news(saved, store):
    server, entry = await saved()
    for names in ("abc", "ab"):
        server.tools = list(map(tool, names))
        await look_elsewhere(store, entry)
    server.tools = [tool("a")]
    await check(store, entry)
    assert [change.edits[0].path for change in stored_changes(store, entry.id)] == ["tools.b", "tools.c"]
    assert contract_status(store, entry) == [("tools", "b")]


async def test_lists_that_were_fitted_to_another_client_are_no_change(saved, store):
    server, entry = await saved()
    await check(store, entry)
    tools, server.tools = server.tools, []
    await look_elsewhere(store, entry, capabilities=())
    server.tools = tools
    assert (await check(store, entry)).last_change is None


async def test_a_break_is_found_across_a_change_of_era_and_across_an_outage(saved, store):
    server, entry = await saved()
    await check(store, entry)
    server.intercept = lambda http: http.respond(503)
    await check(store, entry)
    server.intercept, server.era, server.tools = silence, "modern", []
    await check(store, entry)
    assert contract_status(store, entry) == [("tools", "work")]


async def test_a_failing_list_is_no_change_and_hides_none(saved, store):
    server, entry = await saved()
    server.capabilities["prompts"] = {}
    server.on["prompts/list"] = lambda _: {"prompts": [{"name": "greet"}]}
    await check(store, entry)
    del server.on["prompts/list"]
    row = await check(store, entry)
    assert (row.health, row.last_change) == (Health.DEGRADED, None)
    server.tools = []
    await check(store, entry)
    assert contract_status(store, entry) == [("tools", "work")]
    server.on["prompts/list"] = lambda _: {"prompts": []}
    await check(store, entry)
    assert contract_status(store, entry) == [("prompts", "greet")]


async def test_what_is_kept_of_changes_is_bounded(saved, store, monkeypatch):
    monkeypatch.setattr(changelog, "CHANGES_KEPT", 2)
    monkeypatch.setattr(changelog, "EDITS_KEPT", 3)
    server, entry = await saved()
    for names in ("a", "b", "c", "defgh"):
        server.tools = list(map(tool, names))
        await check(store, entry)
    newest, _ = stored_changes(store, entry.id)
    assert ([edit.path for edit in newest.edits], newest.omitted) == (["tools.c", "tools.d", "tools.e"], 3)


async def test_a_server_saved_under_its_address_shows_its_own_name_as_harmless_text(saved, store):
    server, entry = await saved(name="")
    info = {"name": "a\x1b[2J\ud800", "version": "\n"}
    server.on["initialize"] = lambda asked: server.initialize(asked) | {"serverInfo": info}
    await check(store, entry)
    assert cells(stored_rows(store)[0])["Server"] == "a\\u001b[2J\\ud800"


async def test_settings_that_cannot_work_give_a_row_and_no_error(store):
    entry = store.servers.save(ServerSpec(name="gone", command=("/no/such/program",)))
    row = await check(store, entry)
    assert (row.health, row.health_check.cause) == (Health.DOWN, "it could not be started")
    assert "/no/such/program" in row.problem


async def test_rounds_add_no_rows_and_leave_a_change_as_news_for_the_tui(saved, store):
    async def news_on_screen():
        history_recorder = HistoryRecorder(store, entry, tracks_changes=True)
        connection = Connection(entry.stored_spec, ClientContext(), history_recorder=history_recorder)
        await connection.connect()
        await connection.load_lists()
        await connection.disconnect()
        await connection.stored()
        return history_recorder.contract_status.kind

    server, entry = await saved()
    assert await news_on_screen() == "first"
    server.tools = []
    for _ in range(6):
        await check(store, entry)
    assert [each.times for each in store.snapshots.records(entry.id)] == [5, 1, 1]
    assert [await news_on_screen(), await news_on_screen()] == ["changed", "unchanged"]


async def test_the_first_round_finds_what_lint_does_in_apps_and_among_the_servers(saved, store):
    entries = []
    for name in ("one", "two"):
        server, entry = await saved(name)
        server.tools = [tool("search") | {"_meta": {"ui": {"resourceUri": "ui://gone"}}}]
        server.on["initialize"] = lambda asked, name=name: {
            "protocolVersion": "2025-11-25",
            "capabilities": {"tools": {}},
            "serverInfo": {"name": name, "version": "1"},
        }
        entries.append(entry)
    rows = await check_all(store, entries)
    for row, stored in zip(rows, stored_rows(store), strict=True):
        linted = await coco_tui.alint(f"server:{row.server.name}")
        counts = {each.rule: each.count for each in row.declared.findings}
        assert counts == Counter(each.rule for each in linted.findings)
        assert {"tool-shadowed", "app-resource-missing"} <= set(counts)
        assert stored.declared == row.declared
