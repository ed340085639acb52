"""What `check` says of requests that HTTP turned away."""

import pytest

from tests.capture.commands import coco, proxy, report
from tests.capture.test_checks import checked
from tests.support.mock import mock_http
from tests.wire.logs import answer, ask, event, handshake, refuse, save


def http(exchange, status, method="POST", url="http://s/mcp"):
    return event("http", method=method, url=url, status=str(status), exchange_id=exchange)


def posted(number, method, status, reply=None):
    origin = {"transport": "http", "exchange_id": f"x{number}"}
    lines = [ask(number, method, **origin), http(f"x{number}", status)]
    return [*lines, reply(number, **origin)] if reply else lines


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (posted(1, "ping", 401), [(0, "http-refused")]),
        (posted(1, "ping", 403, refuse), [(0, "http-refused")]),
        (posted(1, "ping", 400, refuse), []),
        (posted(1, "ping", 401) + posted(2, "ping", 200, answer), [(0, "http-retried")]),
        (posted(1, "ping", 503) + posted(2, "ping", 200, answer), [(0, "http-refused")]),
        (posted(1, "tools/list", 429) + posted(2, "ping", 200, answer), [(0, "http-refused")]),
        ([http("a", 401, "GET")], [(0, "http-refused")]),
        (
            [
                http("a", 405, "GET"),
                http("b", 404, "GET", "http://s/.well-known/x"),
                http("c", 404, "DELETE"),
            ],
            [],
        ),
        ([ask(1, transport="http"), http("", 401)], [(0, "http-refused")]),
        ([ask(1, transport="http"), event("http", method="POST", error="TCP: no")], [(0, "http-refused")]),
        ([handshake(transport="sse")[0], http("", 401), *handshake(transport="sse")], [(0, "http-retried")]),
    ],
)
def test_a_refusal_is_an_error_unless_the_client_got_past_it(lines, expected):
    assert [(each.number, each.rule) for each in checked(lines).findings()] == expected


def test_check_names_the_401_of_a_real_server(tmp_path):
    with mock_http("--bearer", "right") as upstream, proxy(upstream, tmp_path / "log") as url:
        assert coco("call", url, "add").returncode == 2
    found = report("check", tmp_path / "log")
    assert not found["ok"]
    assert {each["msg"].partition(" ")[2] for each in found["issues"]} == {
        "was refused with HTTP 401 Unauthorized"
    }


def test_a_capture_without_messages_is_not_ok(tmp_path):
    done = coco("check", save(tmp_path / "log", [event("connect")]))
    assert (done.returncode, b"no message to check" in done.stderr) == (2, True)
