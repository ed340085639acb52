import json
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coco_tui.client.comparison import compare_answers
from coco_tui.collections import file_format
from coco_tui.collections.servers import portable, spec_of
from coco_tui.collections.variables import expand, literal
from coco_tui.config.server_spec import ServerSpec
from coco_tui.errors import CocoError
from coco_tui.reports.model import Item, Report, Section
from coco_tui.reports.render import render
from coco_tui.util.json_paths import parse_loose_path
from coco_tui.util.jsonvalue import format_path

FILE = """{
  "cocoCollection": 1,
  "name": "smoke",
  "server": "stdio:weather",
  "calls": [
    {
      "name": "Tromsø",
      "tool": "add",
      "arguments": {
        "a": 1.10,
        "b": 1180591620717411303424
      },
      "ignore": [
        "$..time"
      ],
      "result": {}
    },
    {
      "name": "about",
      "server": {
        "source": "https://example.com/mcp",
        "bearerToken": "${MCP_TOKEN}"
      },
      "resource": "weather://about"
    }
  ]
}
"""


@pytest.mark.parametrize(
    "saved",
    [
        FILE,
        "\ufeff" + FILE.replace("\n", "\r\n\r\n"),
        "/* ours */" + FILE.replace("424\n", "424, // big\n").replace(": 1,", ": 1.0,"),
    ],
)
def test_a_file_is_written_back_as_it_was(tmp_path, saved):
    (tmp_path / "a.json").write_bytes(saved.encode())
    assert file_format.to_bytes(file_format.read(tmp_path / "a.json")).decode() == FILE


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"cocoCollection": 1', '"cocoCollection": 2', "Upgrade Coco"),
        (": 1,", ': "1",', "must be a number"),
        ('"cocoCollection"', '"mcpServers"', "not a collection"),
        ('"result"', '"reslt"', r"calls\[0\] has the unknown member 'reslt'"),
        ('"tool": "add"', '"tool": 3', "tool must be a string"),
        ('"tool": "add",', "", "exactly one of"),
        ('"about"', '"Tromsø"', "repeats the name"),
        ("stdio:weather", "saved:weather", "not a source"),
        ("$..time", "$.[", "not a path"),
        ('"calls": [', '"calls": [ # all', "line 5"),
    ],
)
def test_a_mistake_in_a_file_is_named(tmp_path, old, new, message):
    (tmp_path / "a.json").write_text(FILE.replace(old, new))
    with pytest.raises(CocoError, match=message):
        file_format.read(tmp_path / "a.json")


@pytest.mark.parametrize(
    "spec",
    [
        ServerSpec(command=("my srv", "--password", "hunter2 'a", "${HOME}"), env={"API_KEY": "hunter2-b"}),
        ServerSpec(
            url="https://a.example/hunter2-d?password=hunter2-c", bearer_token="hunter2-d", protocol="modern"
        ),
    ],
)
def test_a_server_travels_with_variables_for_its_secrets(spec, monkeypatch):
    server = portable(replace(spec, name="mine", default_cwd="/home/me"))
    assert "hunter2" not in json.dumps(server)
    assert "/home/me" not in json.dumps(server)
    with pytest.raises(CocoError, match="needs the environment variable MCP_"):
        spec_of(server)
    monkeypatch.setenv("MCP_PASSWORD", "hunter2-c" if spec.url else "hunter2 'a")
    monkeypatch.setenv("API_KEY", "hunter2-b")
    monkeypatch.setenv("MCP_TOKEN", "hunter2-d")
    assert replace(spec_of(server), default_cwd="") == spec


def test_unnamed_calls_of_one_tool_are_numbered_around_the_given_names(tmp_path):
    calls = [{"tool": "add"}, {"tool": "add"}, {"tool": "sum", "name": "add 2"}, {"tool": "add"}]
    (tmp_path / "a.json").write_text(json.dumps({"cocoCollection": 1, "server": "server:s", "calls": calls}))
    names = [call.name for call in file_format.read(tmp_path / "a.json").calls]
    assert names == ["add", "add 3", "add 2", "add 4"]


def test_a_mask_in_a_servers_settings_is_not_sent():
    with pytest.raises(CocoError, match="in place of a secret"):
        spec_of({"source": "https://a.example", "headers": {"X-Key": "[REDACTED]"}})


@given(st.text("${}A"))
def test_recorded_text_is_never_taken_for_a_variable(text):
    assert expand(literal({"a": [text]})) == {"a": [text]}


def answer(structured, **envelope):
    content = [{"type": "text", "text": json.dumps(structured)}]
    return {"result": {"content": content, "structuredContent": structured, **envelope}}


def paths(before, after, *ignore):
    return [
        format_path(each.path) for each in compare_answers("tools/call", before, after, ignore).differences
    ]


def test_an_eras_envelope_does_not_count_but_data_of_the_same_name_does():
    assert paths(answer({}), answer({}, _meta={"a": 1}, resultType="complete", ttlMs=0, isError=False)) == []
    assert paths(answer({"_meta": 1}), answer({"_meta": 2})) == ["$.structuredContent._meta"]
    assert paths(answer({}), answer({}, isError=True)) == ["$.isError"]


@pytest.mark.parametrize(
    "path", ["$..at", "structuredContent.rows[*].at", '$["structuredContent"].*[0].at', "$.*.rows.*['at']"]
)
def test_an_ignored_path_hides_nothing_else(path):
    before, after = answer({"rows": [{"at": 1, "n": 1}]}), answer({"rows": [{"at": 2, "n": 2}]})
    assert paths(before, after, path) == ["$.structuredContent.rows[0].n"]


def test_a_path_reaches_into_json_text():
    before, after = ({"result": {"content": [{"text": f'{{"at": {at}}}'}]}} for at in (1, 2))
    assert paths(before, after) == ["$.content[0].json.at"]
    assert paths(before, after, "$.content[0].json.at") == []
    assert paths(before, after, "$.content[?@.text].json.at") == []
    assert paths(before, after, "$.content[0].text.at") == []


@pytest.mark.parametrize("path", ["", "$", "$..", "$.a[", '$["\\x"]', "$.a[-]"])
def test_a_malformed_path_is_refused(path):
    with pytest.raises(CocoError, match="not a path"):
        parse_loose_path(path)


@given(st.text(st.sampled_from("\0\x1b\ud800\ufffe\uffff<&\"']>\r\né")))
def test_junit_is_xml_whatever_the_server_says(text):
    items = [Item(text, status="failure", output=text, seconds=1), Item("b", seconds=2)]
    report = Report(dict, title=text, sections=lambda: [Section("Calls", items)])
    root = ElementTree.fromstring(render(report, "junit").encode())
    assert [root.get(name) for name in ("tests", "failures", "errors", "time")] == ["2", "1", "0", "3.000"]
