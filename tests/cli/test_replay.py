"""What `replay` refuses to send, and how it and `diff --frames` compare listings."""

import json
from xml.etree import ElementTree

import pytest

from coco_tui.capture.frames_diff import diff_frames
from coco_tui.capture.masked_values import MaskedValues
from coco_tui.capture.replay_script import read_script
from tests.board.support import coco
from tests.support.scripted import text_result
from tests.wire.logs import answer, ask, save

MASK = "[REDACTED]"
WIPE = {"name": "wipe", "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": False}}


def called(number, name, text="done", **arguments):
    return [
        ask(number, "tools/call", {"name": name, "arguments": arguments}),
        answer(number, text_result(text)),
    ]


async def test_a_destructive_tool_stops_the_whole_replay_unless_it_is_allowed(serve, tmp_path):
    server = await serve("http")
    server.tools.append(WIPE)
    log = save(tmp_path / "log", [*called(1, "work"), *called(2, "wipe")])
    refused = await coco("replay", log, server.url)
    assert (refused.returncode, server.got("tools/call")) == (2, [])
    assert "marks wipe as destructive" in refused.stderr
    allowed = await coco("replay", log, server.url, "--allow-destructive")
    assert (allowed.returncode, len(server.got("tools/call"))) == (0, 2)


async def test_the_recordings_own_hints_count_and_an_unreadable_list_is_no_consent(serve, tmp_path):
    server = await serve("http")
    listed = [ask(0, "tools/list"), answer(0, {"tools": [WIPE]})]
    refused = await coco("replay", save(tmp_path / "a", [*listed, *called(1, "wipe")]), server.url)
    assert (refused.returncode, "--allow-destructive" in refused.stderr, server.requests) == (2, True, [])
    server.on["tools/list"] = lambda asked: asked.refuse(-32603)
    refused = await coco("replay", save(tmp_path / "b", called(1, "wipe")), server.url)
    assert (refused.returncode, "could not be listed" in refused.stderr) == (2, True)
    assert not server.got("tools/call")


async def test_a_masked_value_comes_from_its_variable_or_nothing_is_sent(serve, tmp_path, monkeypatch):
    server = await serve("http")
    server.on["tools/call"] = lambda asked: text_result(f"hello {asked.params['arguments'].get('password')}")
    lines = [*called(1, "work", "hello None"), *called(2, "work", f"hello {MASK}", password=MASK)]
    log = save(tmp_path / "log", lines)
    monkeypatch.delenv("PASSWORD", raising=False)
    refused = await coco("replay", log, server.url)
    assert (refused.returncode, server.requests) == (2, [])
    assert "PASSWORD for line 3, tools/call work" in refused.stderr
    monkeypatch.setenv("PASSWORD", "correct-horse")
    done = await coco("replay", log, server.url, "--compare", "--json")
    assert (done.returncode, server.got("tools/call")[1].params["arguments"]) == (
        0,
        {"password": "correct-horse"},
    )
    assert "correct-horse" not in done.stdout + done.stderr


async def test_the_summary_counts_errors_that_were_not_compared(serve, tmp_path):
    server = await serve("http")
    server.on["tools/call"] = lambda asked: asked.refuse(-32603)
    log = save(tmp_path / "log", [*called(1, "work"), *called(2, "work")])
    plain, compared = (
        await coco("replay", log, server.url),
        await coco("replay", log, server.url, "--compare"),
    )
    assert plain.stdout.endswith(
        "0 failed; 2 requests got an error that was not compared with the recording\n"
    )
    assert compared.stdout.endswith("0 of 2 ok, 2 differ, 0 failed\n")


def test_each_mask_has_a_variable_of_its_own(tmp_path):
    arguments = {"a": {"apiKey": MASK}, "b": [{"api-key": MASK}], "pwd": MASK, "url": f"db://u:{MASK}@h"}
    form = [
        ask(9, "elicitation/create", {"message": "?"}, "s2c"),
        answer(9, {"action": "accept", "content": {"pin": MASK}}, "c2s"),
    ]
    log = save(tmp_path / "log", [*called(1, "t", **arguments), *called(2, "t", pwd=MASK), *form])
    given = {"API_KEY": "1", "API_KEY_2": "2", "PWD_SECRET": "3", "URL_SECRET": "\\4", "PIN": "5"}
    unset = MaskedValues({"PWD": "/home", "PIN": ""})
    unset.fill(read_script(log))
    assert [row.split()[0] for row in unset.refusal().message.splitlines()[1:]] == list(given)
    values, script = MaskedValues(given | {"PWD_SECRET_LINE_3": "6"}), read_script(log)
    values.fill(script)
    assert values.refusal() is None
    assert [step.call.arguments for step in script.steps] == [
        {"a": {"apiKey": "1"}, "b": [{"api-key": "2"}], "pwd": "3", "url": "db://u:\\4@h"},
        {"pwd": "6"},
    ]
    assert script.answers["elicitation/create"][0][1]["result"]["content"] == {"pin": "5"}


@pytest.mark.parametrize("arguments", [{MASK: 1}, {"pin": MASK}])
def test_a_mask_that_no_variable_removes_is_refused(tmp_path, arguments):
    values = MaskedValues({"PIN": MASK})
    values.fill(read_script(save(tmp_path / "log", called(1, "t", **arguments))))
    assert "would still hold" in values.refusal().message


def page(names, start, prefix):
    more = {"nextCursor": f"{prefix}{start + 2}"} if names[start + 2 :] else {}
    return {"tools": [{"name": name, "inputSchema": {}} for name in names[start : start + 2]], **more}


def listing(names, prefix):
    return [
        line
        for start in range(0, len(names), 2)
        for line in (
            ask(start, "tools/list", {"cursor": f"{prefix}{start}"} if start else None),
            answer(start, page(names, start, prefix)),
        )
    ]


async def test_an_added_tool_is_one_difference_however_the_pages_fall(serve, tmp_path):
    old, new = save(tmp_path / "a", listing("bcde", "x")), save(tmp_path / "b", listing("abcde", "y"))
    [entry] = diff_frames(old, new).to_json()["entries"]
    assert [(each["kind"], each["path"]) for each in entry["differences"]] == [("added", "$.result.tools.a")]
    server = await serve("http")
    server.on["tools/list"] = lambda asked: page("abcde", int(asked.params.get("cursor", "y0")[1:]), "y")
    done = await coco("replay", old, server.url, "--compare", "--json")
    [result] = json.loads(done.stdout)["results"]
    assert (done.returncode, result["differences"]) == (1, entry["differences"])


async def test_replay_and_the_frames_diff_agree_on_what_is_the_same(serve, tmp_path):
    respelled = text_result('{"b":"x","a":1}') | {"isError": False, "ttlMs": 5}
    old = save(tmp_path / "a", called(1, "work", f'{{"a": 1, "b": "{MASK}"}}'))
    assert not diff_frames(save(tmp_path / "b", [called(1, "work")[0], answer(1, respelled)]), old).differs
    server = await serve("http")
    server.on["tools/call"] = lambda asked: respelled
    assert (await coco("replay", old, server.url, "--compare")).returncode == 0
    unanswered = await coco("replay", save(tmp_path / "c", [ask(1)]), server.url, "--compare")
    assert (unanswered.returncode, "no reply to compare with" in unanswered.stderr) == (2, True)


@pytest.mark.parametrize("path", ["$.content[0].text", "content", "$.result.content", "$..text"])
async def test_ignore_takes_a_path_as_run_does_or_as_the_report_writes_it(serve, tmp_path, path):
    server, log = await serve("http"), save(tmp_path / "log", called(1, "work", "recorded"))
    assert (await coco("replay", log, server.url, "--compare", "--ignore", path)).returncode == 0


async def test_a_difference_that_is_not_ignored_is_in_junit_and_markdown(serve, tmp_path):
    server, log = await serve("http"), save(tmp_path / "log", called(1, "work", "recorded"))
    words = ["replay", log, server.url, "--compare", "--ignore", "$.other", "--format"]
    junit, markdown = await coco(*words, "junit"), await coco(*words, "markdown")
    message = ElementTree.fromstring(junit.stdout).find(".//failure").get("message")
    assert (junit.returncode, message) == (1, '$.result.content[0].text: "recorded" → "done"')
    assert (markdown.returncode, f"```\n  {message}\n" in markdown.stdout) == (1, True)
