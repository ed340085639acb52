"""`call`, `read`, `prompt` and `send`, as real processes against the mock server."""

import json
import re

import pytest

from tests.capture.commands import coco, expect
from tests.support.mock import mock_http

both_eras = pytest.mark.parametrize("era", ["legacy", "modern"])


def verbs(done):
    return [line.split()[0] for line in done.stderr.splitlines()]


def sent(done, method="tools/call"):
    """The text of the frames with this method, from `--events`."""
    return re.findall(rf'Sent (.*"method":"{method}".*)', done.stderr)


def structured(done):
    return json.loads(done.stdout)["structuredContent"]


@both_eras
def test_a_result_goes_to_stdout_and_status_to_stderr(weather, era):
    done = expect(0, "call", weather, "add", "--args", '{"a": 2, "b": 3}', "--protocol", era)
    result = json.loads(done.stdout)
    assert (result["content"][0]["text"], result["_elapsedMs"] > 0) == ("5", True)
    assert verbs(done) == ["Connecting", "Connected", "Calling", "Finished"]
    assert f" {era.title()})" in done.stderr


def test_compact_is_one_line_and_options_may_stand_before_the_command(weather):
    assert expect(0, "--compact", "call", weather, "summary").stdout.count("\n") == 1


@pytest.mark.parametrize(
    ("words", "member", "message"),
    [(["fail"], "isError", "the tool reported an error"), (["rpc_error"], "error", "JSON-RPC error -32603")],
)
def test_a_tool_error_and_an_rpc_error_are_printed_told_apart_and_exit_2(weather, words, member, message):
    done = expect(2, "call", weather, *words)
    assert json.loads(done.stdout)[member]
    assert f"error: {message}" in done.stderr


def test_the_schema_types_each_pair_and_pairs_win_over_args(weather):
    pairs = ["-a", "city=00420", "-a", "days=2"]
    done = expect(0, "call", weather, "forecast", "--args", '{"days": 9}', *pairs, "--events")
    assert json.loads(sent(done)[0])["params"]["arguments"] == {"days": 2, "city": "00420"}


def test_a_pair_outside_the_schema_is_json_or_else_text(weather):
    pairs = ["-a", "message=true", "-a", "flag=true", "-a", "list=[1]", "-a", "word=a=b", "-a", "none="]
    expected = {"message": "true", "flag": True, "list": [1], "word": "a=b", "none": ""}
    assert structured(expect(0, "call", weather, "echo", *pairs)) == expected


def test_numbers_go_out_as_they_were_typed(weather):
    words = ["--args", '{"big": 123456789012345678901234567890, "f": 1.10}', "-a", "two=2.0", "--events"]
    done = expect(0, "call", weather, "echo", *words)
    assert '{"big":123456789012345678901234567890,"f":1.10,"two":2.0}' in sent(done)[0]
    assert structured(done)["big"] == 123456789012345678901234567890


def test_args_come_from_a_file_or_stdin_as_people_save_them(weather, tmp_path):
    text = '\ufeff{"a": 2,\r\n "b": 3}\r\n\r\n'
    (tmp_path / "a.json").write_text(text, newline="")
    assert expect(0, "call", weather, "add", "--args", f"@{tmp_path}/a.json", "--text").stdout == "5"
    assert expect(0, "call", weather, "add", "--args", "-", "--text", input=text).stdout == "5"


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--args", '{"a": NaN}'], "NaN is not JSON"),
        (["--args", "[1]"], "must be a JSON object"),
        (["--args", "@absent.json"], "cannot read absent.json"),
        (["--args", "@/dev/null"], "/dev/null is empty"),
        (["-a", "a"], "-a NAME=VALUE"),
        (["--timeout", "nan"], "above zero"),
        (["--timeout", "soon"], "a duration such as 250ms"),
        (["--max-time", "0ms"], "above zero"),
        (["--bearer-env", "NOT_SET_ANYWHERE"], "is not set"),
        (["--", "word"], "need the source `stdio`"),
    ],
)
def test_bad_input_is_refused_before_anything_starts(words, cause):
    done = expect(2, "call", "stdio:true", "add", *words)
    assert cause in done.stderr
    assert "Connecting" not in done.stderr


@pytest.mark.parametrize(("pair", "cause"), [("days=11", "$.days: "), ("days=3.", "days (integer")])
def test_arguments_that_break_the_schema_are_not_sent(weather, pair, cause):
    done = expect(2, "call", weather, "forecast", "-a", "city=Oslo", "-a", pair, "--events")
    assert (cause in done.stderr, "--no-validate" in done.stderr, sent(done)) == (True, True, [])


def test_no_validate_sends_them_anyway(weather):
    done = expect(2, "call", weather, "forecast", "--args", '{"days": "x"}', "--no-validate")
    assert json.loads(done.stdout)["isError"] is True


def test_args_may_hold_comments_and_trailing_commas(weather):
    done = expect(0, "call", weather, "echo", "--args", "-", input='// why\n{"a": "x//y", /* b */}')
    assert structured(done) == {"a": "x//y"}


def test_null_arguments_are_sent_as_null(weather):
    done = coco("call", weather, "echo", "--args", "null", "--no-validate", "--events", input="", text=True)
    params = json.loads(sent(done)[0])["params"]
    assert (list(params.pop("_meta")), params) == (["progressToken"], {"name": "echo", "arguments": None})


def test_a_result_that_breaks_its_schema_is_printed_with_a_warning(weather):
    done = expect(0, "call", weather, "bad_output")
    assert structured(done)
    assert "warning: the result breaks the output schema" in done.stderr


def test_an_unlisted_tool_is_still_called_and_a_similar_one_named(weather):
    done = expect(2, "call", weather, "forcast")
    assert ("did you mean forecast" in done.stderr, json.loads(done.stdout)["error"]["code"]) == (
        True,
        -32602,
    )


@both_eras
def test_progress_restarts_the_timeout(weather, era):
    words = ["progress", "-a", "steps=10", "-a", "delay=0.25", "--timeout", "2", "--startup-timeout", "60"]
    assert "Progress 10/10" in expect(0, "call", weather, *words, "--protocol", era).stderr


def test_silence_times_out_and_the_call_is_cancelled(weather):
    done = expect(2, "call", weather, "wait", "--timeout", "1", "--startup-timeout", "60", "--events")
    assert "no reply to tools/call in 1 s" in done.stderr
    assert sent(done, "notifications/cancelled")


def test_max_time_holds_though_progress_comes_and_the_timeout_is_longer(weather):
    done = expect(2, "call", weather, "progress", "-a", "steps=100", "-a", "delay=0.1", "--max-time", "1")
    assert "error: timeout" in done.stderr


@both_eras
def test_unattended_it_declines_forms_refuses_sampling_and_offers_no_roots(weather, era):
    assert structured(expect(0, "call", weather, "ask_form", "--protocol", era))["action"] == "decline"
    assert "sampling" in expect(2, "call", weather, "ask_model", "--protocol", era).stderr
    assert "roots" in expect(2, "call", weather, "ask_roots", "--protocol", era).stderr


@both_eras
def test_answers_and_roots_script_what_the_server_asks(weather, era, tmp_path):
    forms = [{"action": "accept", "content": {"answer": word}} for word in ("one", "two")]
    (tmp_path / "answers").write_text(json.dumps({"elicitation": forms, "sampling": "sunny"}))
    words = ["--protocol", era, "--answers", "answers", "--root", "."]
    rounds, model, roots = (
        structured(expect(0, "call", weather, tool, *words, cwd=tmp_path))
        for tool in ("ask_rounds", "ask_model", "ask_roots")
    )
    assert (rounds["answers"], model["content"]["text"]) == (forms, "sunny")
    assert [root["uri"] for root in roots["roots"]] == [tmp_path.as_uri()]


def test_headers_take_both_spellings_and_an_echoed_token_is_masked(weather, monkeypatch):
    monkeypatch.setenv("PASS", "q7Zk2mWp9XvT4bLr")
    done = expect(
        0, "call", weather, "headers", "-H", "X-A: 1", "-H", "X-B=2", "--bearer-env", "PASS", "--events"
    )
    headers = structured(done)
    assert (headers["x-a"], headers["x-b"], headers["authorization"][:6]) == ("1", "2", "Bearer")
    assert "q7Zk2mWp9XvT4bLr" not in done.stdout + done.stderr


@both_eras
def test_read_and_prompt_print_their_results(weather, era):
    read = json.loads(expect(0, "read", weather, "weather://report/Oslo", "--protocol", era).stdout)
    assert ("Oslo" in read["contents"][0]["text"], "_elapsedMs" in read) == (True, True)
    words = ["packing_list", "--args", '{"days": 2}', "-a", "city=Oslo", "--events", "--text"]
    done = expect(0, "prompt", weather, *words, "--protocol", era)
    assert json.loads(sent(done, "prompts/get")[0])["params"]["arguments"] == {"days": "2", "city": "Oslo"}
    assert done.stdout.startswith("user: ")


def test_send_takes_a_method_a_notification_or_a_frame(weather):
    assert "prompts" in json.loads(expect(0, "send", weather, "prompts/list", "--params", "{}").stdout)
    assert json.loads(expect(2, "send", weather, "no/such").stdout)["error"]["code"] < 0
    assert expect(0, "send", weather, "notifications/roots/list_changed").stdout == ""
    frame = '{"jsonrpc": "2.0",  "id": "x", "method": "ping"}'
    done = expect(0, "send", weather, "--frame", frame, "--events")
    assert (json.loads(done.stdout)["id"], f"Sent {frame}" in done.stderr) == ("x", True)
    assert "either a METHOD" in expect(2, "send", weather, "ping", "--frame", frame).stderr


def test_colour_is_for_terminals_unless_it_is_asked_for():
    assert b"\x1b" not in coco("call", "nonsense", "add").stderr
    assert coco("call", "nonsense", "add", "--color", "always").stderr.startswith(b"\x1b[1;31merror:")


def test_the_body_of_an_http_error_is_logged_as_that():
    with mock_http("--fault", "html-call") as url:
        done = expect(2, "call", url, "summary", "--events")
    assert re.search(r"Event HTTP POST 502.*\n +Event HTTP error body +<", done.stderr)
    assert "noise" not in done.stderr


def test_a_page_in_place_of_a_reply_is_not_called_noise():
    with mock_http("--fault", "html-reply") as url:
        done = expect(2, "call", url, "summary", "--events")
    assert "Event not JSON-RPC" in done.stderr
