"""The rules that relate a message to the ones before it."""

import json

import pytest

from coco_tui.capture.checks import LogChecker
from coco_tui.protocol.frames import META_PREFIX
from tests.wire.logs import answer, ask, event, frame, handshake, message, tell

DONE = {"resultType": "complete"}
CACHED = {**DONE, "ttlMs": 0, "cacheScope": "public"}
OFFERS = {"tools": {"listChanged": True}, "prompts": {"listChanged": True}, "resources": {}, "logging": {}}
OFFERS["tasks"] = {"requests": {"tools": {"call": {}}}}
INFO = {"name": "n", "version": "1"}
TIMES = {"createdAt": "2026-12-01T10:00:00Z", "lastUpdatedAt": "2026-12-01T10:00:00Z"}
FORM = {"message": "m", "requestedSchema": {"type": "object", "properties": {}}}
LINK = {"mode": "url", "message": "m", "url": "https://example.com", "elicitationId": "1"}
EMPTY = {"content": []}


def legacy(revision="2025-11-25", offers=OFFERS, **declared):
    agreed = {"protocolVersion": revision}
    return [
        ask(0, "initialize", {**agreed, "capabilities": declared, "clientInfo": INFO}),
        answer(0, {**agreed, "capabilities": offers, "serverInfo": INFO}),
        tell("notifications/initialized"),
    ]


def modern(request_id, method, params=None, declared=None, meta=None, **rest):
    envelope = {
        f"{META_PREFIX}protocolVersion": "2026-07-28",
        f"{META_PREFIX}clientCapabilities": declared or {},
    }
    return ask(request_id, method, {**(params or {}), "_meta": envelope | (meta or {})}, **rest)


def discovery(**rest):
    found = {**CACHED, "supportedVersions": ["2026-07-28"], "capabilities": OFFERS}
    return [modern(0, "server/discover", **rest), answer(0, found, **rest)]


def error(request_id, code, **rest):
    return frame("s2c", message(id=request_id, error={"code": code, "message": "no"}), **rest)


def say(name, params=None, **rest):
    return tell(f"notifications/{name}", params, "s2c", **rest)


def call(request_id=1, token="p", **params):
    return ask(request_id, "tools/call", {"name": "t", "_meta": {"progressToken": token}, **params})


def progress(value, token="p", **rest):
    return say("progress", {"progressToken": token, "progress": value}, **rest)


def question(method, params):
    return [
        ask("a", method, params, "s2c"),
        frame("c2s", message(id="a", error={"code": 1, "message": "no"})),
    ]


def sampling(*contents, **params):
    messages = [{"role": "user", "content": each} for each in contents]
    return question("sampling/createMessage", {"messages": messages, "maxTokens": 1, **params})


def task(status, **members):
    return {"taskId": "t", "status": status, "ttl": None, **TIMES, **members}


def polled(request_id, status, method="tasks/get"):
    return [ask(request_id, method, {"taskId": "t"}), answer(request_id, task(status))]


def subscribed(name, subscription=1, **params):
    return say(name, {"_meta": {f"{META_PREFIX}subscriptionId": subscription}, **params})


def posted(status, kind="", verb="POST", **meta):
    headers = {"request.accept": "application/json, text/event-stream", "response.content-type": kind}
    return event("http", method=verb, url="u", status=str(status), **headers, **meta)


OLD, NEW = legacy(), discovery()
HTTP = {"transport": "http"}
OLD_HTTP = [line for each in handshake(**HTTP)[:1] for line in (each, posted(200, "application/json"))]
OLD_HTTP += handshake(**HTTP)[1:2]
NEW_HTTP = discovery(**HTTP, exchange_id="0")
INITIALIZED = tell("notifications/initialized", **HTTP)
MODERN_CALL = modern(1, "tools/call", {"name": "t"})
LOG = say("message", {"level": "info", "data": 1})
LISTEN = modern(1, "subscriptions/listen", {"notifications": {"toolsListChanged": True}})
ACK = subscribed("subscriptions/acknowledged", notifications={})
ASKS = {
    "resultType": "input_required",
    "inputRequests": {"a": {"method": "elicitation/create", "params": FORM}},
}
NEW_TASK = {"resultType": "task", "taskId": "t", "status": "working", "ttlMs": None, **TIMES}
USE = {"type": "tool_use", "id": "u", "name": "t", "input": {}}
USED = {"type": "tool_result", "toolUseId": "u", "content": []}
NO_ID = frame("s2c", message(error={"code": -32601, "message": "no"}))

CASES = {
    "progress": (OLD, [call(), progress(1), progress(2.5), answer(1, EMPTY), call(2), progress(1)], []),
    "progress stalls": (OLD, [call(), progress(2), progress(2)], [(2, "progress-not-increasing")]),
    "progress of no request": (OLD, [call(), progress(1, "q")], [(1, "progress-token-unknown")]),
    "progress after the reply": (
        OLD,
        [call(), answer(1, EMPTY), progress(1)],
        [(2, "progress-token-unknown")],
    ),
    "progress in a log without its start": ([], [progress(1)], []),
    "progress of an invalid request": (OLD, [call(name=1), progress(1)], [(0, "params-invalid")]),
    "progress of a task": (OLD, [call(task={}), answer(1, {"task": task("working")}), progress(1)], []),
    "progress crosses a cancellation": (
        OLD,
        [call(), tell("notifications/cancelled", {"requestId": 1}), progress(1), call(2)],
        [],
    ),
    "one token twice": (OLD, [call(), call(2), progress(1), progress(1)], [(1, "progress-token-duplicate")]),
    "an id again": (OLD, [ask(1), answer(1), ask(1)], [(2, "id-reused")]),
    "an id again, without sessions": (NEW, [MODERN_CALL, answer(1, DONE | EMPTY), MODERN_CALL], []),
    "cancelling the other side's id": (
        OLD,
        [call(), say("cancelled", {"requestId": 1})],
        [(1, "cancellation-invalid")],
    ),
    "a server cancels a call": (
        NEW,
        [MODERN_CALL, say("cancelled", {"requestId": 1})],
        [(1, "cancellation-invalid")],
    ),
    "a server ends a subscription": (NEW, [LISTEN, ACK, say("cancelled", {"requestId": 1})], []),
    "a notification is answered": (OLD, [ask(1), NO_ID, answer(1)], [(1, "notification-answered")]),
    "noise is answered": (OLD, [event("invalid_json", dir="c2s", text="x"), NO_ID], [(0, "stdin-noise")]),
    "an error lacks its id": (legacy("2025-06-18"), [ask(1), answer(1), NO_ID], [(2, "reply-invalid")]),
    "ping": (OLD, [ask(1), answer(1, {"pong": True})], [(1, "result-invalid")]),
    "a log message": (
        NEW,
        [
            modern(1, "tools/call", {"name": "t"}, meta={f"{META_PREFIX}logLevel": "info"}),
            LOG,
            error(1, 1),
            LOG,
        ],
        [(3, "log-unrequested")],
    ),
    "a subscription": (NEW, [LISTEN, ACK, subscribed("tools/list_changed")], []),
    "no subscription": (NEW, [say("tools/list_changed")], [(0, "notification-unrequested")]),
    "another subscription": (NEW, [subscribed("tools/list_changed")], [(0, "notification-unrequested")]),
    "another kind": (
        NEW,
        [LISTEN, ACK, subscribed("prompts/list_changed")],
        [(2, "notification-unrequested")],
    ),
    "no acknowledgement": (
        NEW,
        [LISTEN, subscribed("tools/list_changed")],
        [(1, "subscription-unacknowledged")],
    ),
    "a retired code": (NEW, [MODERN_CALL, error(1, -32002)], [(1, "error-code-reserved")]),
    "a reserved code": (NEW, [MODERN_CALL, error(1, -32050)], [(1, "error-code-reserved")]),
    "a code without its data": (NEW, [MODERN_CALL, error(1, -32022)], [(1, "reply-invalid")]),
    "an older server refuses discovery": ([], [NEW[0], error(0, -32002)], []),
    "a declared list": (OLD, [ask(1, "tools/list"), error(1, -32601)], [(1, "capability-unserved")]),
    "no templates": (OLD, [ask(1, "resources/templates/list"), error(1, -32601)], []),
    "input for a list": (
        NEW,
        [modern(1, "tools/list"), answer(1, {"resultType": "input_required", "requestState": "s"})],
        [(1, "input-required-invalid")],
    ),
    "undeclared input": (NEW, [MODERN_CALL, answer(1, ASKS)], [(1, "capability-undeclared")]),
    "declared input": (
        NEW,
        [modern(1, "tools/call", {"name": "t"}, {"elicitation": {}}), answer(1, ASKS)],
        [],
    ),
    "an unknown resultType": (
        NEW,
        [MODERN_CALL, answer(1, {"resultType": "x", **EMPTY})],
        [(1, "result-invalid")],
    ),
    "an undeclared task": (NEW, [MODERN_CALL, answer(1, NEW_TASK)], [(1, "capability-undeclared")]),
    "a declared task": (
        NEW,
        [
            modern(1, "tools/call", {"name": "t"}, {"extensions": {f"{META_PREFIX}tasks": {}}}),
            answer(1, NEW_TASK),
        ],
        [],
    ),
    "a task without its result": (
        NEW,
        [modern(1, "tasks/get", {"taskId": "t"}), answer(1, NEW_TASK | DONE | {"status": "completed"})],
        [(1, "task-invalid")],
    ),
    "a task begins done": (OLD, [call(task={}), answer(1, {"task": task("failed")})], [(1, "task-invalid")]),
    "a task from a server without them": (
        legacy(offers={"tools": {}}),
        [call(task={}), answer(1, {"task": task("working")})],
        [(1, "capability-undeclared")],
    ),
    "a task revives": (OLD, [*polled(1, "completed"), *polled(2, "working")], [(3, "task-invalid")]),
    "a poll is overtaken": (
        OLD,
        [polled(1, "working")[0], say("tasks/status", task("completed")), polled(1, "working")[1]],
        [],
    ),
    "a task is not cancelled": (OLD, polled(1, "working", "tasks/cancel"), [(1, "task-invalid")]),
    "a task's result names no task": (OLD, polled(1, "", "tasks/result"), [(1, "task-invalid")]),
    "a task's time": (OLD, [say("tasks/status", task("working", createdAt="today"))], [(0, "task-invalid")]),
    "a form": (legacy(elicitation={}), question("elicitation/create", FORM), []),
    "a link": (legacy(elicitation={"url": {}}), question("elicitation/create", LINK), []),
    "a link to a client of forms": (
        legacy(elicitation={}),
        question("elicitation/create", LINK),
        [(0, "capability-undeclared")],
    ),
    "a form to a client of links": (
        legacy(elicitation={"url": {}}),
        question("elicitation/create", FORM),
        [(0, "capability-undeclared")],
    ),
    "a link to nowhere": (
        legacy(elicitation={"url": {}}),
        question("elicitation/create", LINK | {"url": "sign in"}),
        [(0, "params-invalid")],
    ),
    "undeclared tools": (legacy(sampling={}), sampling(tools=[]), [(0, "capability-undeclared")]),
    "a tool use and its result": (legacy(sampling={"tools": {}}), sampling(USE, [USED], tools=[]), []),
    "a tool use alone": (legacy(sampling={}), sampling(USE), [(0, "sampling-tools-unbalanced")]),
    "a tool result with text": (
        legacy(sampling={}),
        sampling(USE, [USED, {"type": "text", "text": ""}]),
        [(0, "sampling-tools-unbalanced")],
    ),
    "the cache scope": (
        NEW,
        [
            modern(1, "tools/list"),
            answer(1, {**CACHED, "tools": [], "nextCursor": "c"}),
            modern(2, "tools/list", {"cursor": "c"}),
            answer(2, {**CACHED, "tools": [], "cacheScope": "private"}),
        ],
        [(3, "cache-scope-changed")],
    ),
    "keys of _meta": (
        OLD,
        [call(), answer(1, {**EMPTY, "_meta": {"a.b/c-d": 1, "e": 1, "_f": 1, "1a/b": 1}})],
        [(1, "meta-key-invalid")] * 2,
    ),
    "audio, before it existed": (
        legacy("2024-11-05"),
        [call(), answer(1, {"content": [{"type": "audio", "data": "", "mimeType": "a/b"}]})],
        [(1, "result-invalid")],
    ),
    "an unknown revision": ([], [call(), answer(1, {**EMPTY, "structuredContent": [1]})], []),
    "masked members": (OLD, [call(), progress("[REDACTED]")], []),
    "202": (OLD_HTTP, [INITIALIZED, posted(202)], []),
    "200 for a notification": (OLD_HTTP, [INITIALIZED, posted(200)], [(1, "notification-status")]),
    "POSTs that overlap": (
        OLD_HTTP,
        [INITIALIZED, ask(1, **HTTP), posted(202), posted(200, "application/json")],
        [],
    ),
    "POSTs told apart": (
        OLD_HTTP,
        [ask(1, **HTTP, exchange_id="a"), INITIALIZED, posted(200, "text/plain", exchange_id="a")],
        [(2, "reply-content-type")],
    ),
    "a page for GET": (OLD_HTTP, [posted(200, "text/html", "GET")], [(0, "get-status")]),
    "a session id": ([], handshake(**HTTP, session_id="a b"), [(1, "session-id-invalid")]),
    **{
        f"no such method, with {status}": (
            NEW_HTTP,
            [
                modern(1, "tasks/get", {"taskId": "t"}, **HTTP),
                posted(status, "application/json"),
                error(1, -32601, **HTTP),
            ],
            expected,
        )
        for status, expected in ((404, []), (200, [(2, "error-status")]))
    },
}


def checked(lines):
    checker = LogChecker()
    checker.feed(lines)
    return checker


@pytest.mark.parametrize(("start", "lines", "expected"), CASES.values(), ids=CASES)
def test_each_fault_is_found_on_its_line_and_nothing_else_is(start, lines, expected):
    assert [(each.number - len(start), each.rule) for each in checked(start + lines).findings()] == expected


def variants(value):
    """Yield copies of a value, each with one member or item replaced by a value of another kind."""
    if isinstance(value, dict | list):
        for step in value if isinstance(value, dict) else range(len(value)):
            for new in (None, "x", 1.5, [[]], {"a": {}}, *variants(value[step])):
                copy = value.copy()
                copy[step] = new
                yield copy


@pytest.mark.parametrize(("start", "lines", "_"), CASES.values(), ids=CASES)
def test_no_odd_member_stops_the_check(start, lines, _):
    log = start + lines
    frames = checked(log).frames
    for number, record in enumerate(map(json.loads, log)):
        for changed in variants(record.get("frame") if number >= len(start) else None):
            odd = json.dumps({**record, "frame": changed}).encode()
            checker = checked([*log[:number], odd, *log[number + 1 :]])
            checker.finish()
            assert checker.frames == frames


def test_logging_needs_its_capability_in_every_revision():
    [found] = checked([*legacy("2025-03-26", {}), LOG]).findings()
    assert (found.rule, found.level) == ("capability-undeclared", "error")
    assert found.citation == "2025-03-26/server/utilities/logging#capabilities"


def test_a_finding_says_which_side_broke_the_rule():
    checker = checked([*OLD, call(name=1), answer(1, {})])
    assert [(each.side, each.fact) for each in checker.findings()] == [
        ("client", "tools/call: params.name is 1, not a string"),
        ("server", "tools/call: result.content is missing"),
    ]
    assert checker.server_findings() == checker.findings()[1:]
