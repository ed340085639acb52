import pytest

from coco_tui.wire import pairing
from coco_tui.wire.pairing import ReplyMatcher
from tests.wire.logs import answer, ask, event, frame, message

HTTP = {"transport": "http"}
CASES = {
    "each direction has its own ids": (
        [ask(1), ask(1, direction="s2c"), answer(1), answer(1, direction="c2s")],
        {2: 0, 3: 1},
    ),
    "a string is not a number": ([ask(1), ask("1"), answer(1), answer("1")], {2: 0, 3: 1}),
    "true is not one": ([ask(1), answer(True)], {}),
    "big ids keep every digit": ([ask(2**70), ask(2**70 + 1), answer(2**70)], {2: 0}),
    "two captures in one file": (
        [ask(1, session_id="a"), ask(1, session_id="b"), answer(1, session_id="a")],
        {2: 0},
    ),
    "a restart forgets open requests": ([ask(1), event("connect"), answer(1), ask(1), answer(1)], {4: 3}),
    "another capture's start does not": ([ask(1), event("connect", session_id="b"), answer(1)], {2: 0}),
    "a session opens in an exchange": (
        [ask(0, exchange_id="x", **HTTP), answer(0, exchange_id="x", session_id="s", **HTTP)],
        {1: 0},
    ),
    "a session opens in a live log": ([ask(0, **HTTP), answer(0, session_id="s", **HTTP)], {1: 0}),
    "clients without sessions": (
        [ask(1, exchange_id="x"), ask(1, exchange_id="y"), answer(1, exchange_id="x")],
        {2: 0},
    ),
    "a client answers in a new exchange": (
        [ask(1, direction="s2c", exchange_id="x"), answer(1, direction="c2s", exchange_id="y")],
        {1: 0},
    ),
    "a reply that does not repeat the session": ([ask(1, session_id="s", **HTTP), answer(1, **HTTP)], {1: 0}),
    "a repeated id": ([ask(1), ask(1), answer(1), answer(1), answer(1)], {2: 1, 3: 0}),
    "a batch": (
        [frame("c2s", [message(id=n, method="ping") for n in (1, 2)]), answer(2), answer(1)],
        {1: 0, 2: 0},
    ),
    "odd lines keep their numbers": ([b"", b"{oops", ask(1, "\ud83d"), b"\xff", b" \r", answer(1)], {5: 2}),
}


@pytest.mark.parametrize("is_brief", [False, True])
@pytest.mark.parametrize("step", [1, 100])
@pytest.mark.parametrize("case", CASES)
def test_ids_pair_per_connection_and_direction(case, step, is_brief):
    lines, expected = CASES[case]
    pairer, found = ReplyMatcher(is_brief=is_brief), {}
    for first in range(0, len(lines), step):
        pairer.read(lines[first : first + step], first)
        found |= {reply.number: reply.paired_request.number for reply in pairer.replies}
    assert found == expected


@pytest.mark.parametrize("ids", [range(25), [7] * 25])
def test_unanswered_requests_are_given_up_but_not_lost(monkeypatch, ids):
    monkeypatch.setattr(pairing, "MOST_OPEN", 10)
    pairer = ReplyMatcher()
    pairer.read([ask(n) for n in ids], 0)
    assert len(pairer.unanswered()) <= 10
    assert sorted(entry.number for entry in pairer.abandoned + pairer.unanswered()) == list(range(25))
