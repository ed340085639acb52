"""`tools`, and the completion of tool and argument names."""

import json
import shlex
import sys
from pathlib import Path

from tests.capture.commands import expect
from tests.support.sessions import kept

STRESS = [sys.executable, str(Path(__file__).parents[1] / "benchmarks" / "stress_server.py")]


def complete(line):
    answer = expect(0, "completion", "fish", f"--line=coco-mcp --cli {line}").stdout
    return [each.partition("\t")[0] for each in answer.splitlines()[1:]]


def test_each_tool_has_one_line(weather):
    listed = json.loads(expect(0, "tools", weather, "--json").stdout)
    lines = expect(0, "tools", weather).stdout.splitlines()
    assert [line.split()[0] for line in lines] == [tool["name"] for tool in listed]
    assert "[destructive]" in next(line for line in lines if line.startswith("reset_station"))
    assert "Did you mean forecast" in expect(2, "tools", weather, "forcast").stderr


def test_the_command_to_copy_passes_the_schema(weather):
    for tool in ("forecast", "plan_trip"):
        *shown, line = expect(0, "tools", weather, tool).stdout.splitlines()
        assert any(each.strip().startswith("city  string") and "required" in each for each in shown)
        expect(0, *shlex.split(line)[2:])


def command_to_copy(*words):
    return expect(0, "tools", *words).stdout.splitlines()[-1]


def test_the_command_to_copy_keeps_the_options_and_has_variables_for_secrets(weather):
    key = "q8Zr4LmX0vTb7NcY2sKd9WfH"
    options = ["-e", "ZONE=north", "-e", f"API_KEY={key}", "--protocol", "legacy"]
    line = command_to_copy("stdio", "add", *options, "--", *STRESS)
    assert line.endswith(f'--protocol legacy -e ZONE=north -e "API_KEY=$API_KEY" -- {shlex.join(STRESS)}')
    expect(0, *shlex.split(line)[2:])
    line = command_to_copy(f"{weather}?api_key={key}", "forecast", "-H", "X-Zone: north")
    assert f'call "{weather}?api_key=$MCP_API_KEY" forecast' in line
    assert line.endswith("-H 'X-Zone: north'")
    assert key in command_to_copy(f"{weather}?api_key={key}", "forecast", "--show-secrets")


def test_the_command_to_copy_keeps_what_overrides_a_saved_server(weather):
    expect(0, "servers", "add", "w", weather, "--max-time", "90", "-H", "X-Saved: yes")
    line = command_to_copy("server:w", "forecast", "--max-time", "600", "-H", "X-Zone: north")
    assert line.startswith("coco-mcp --cli call server:w forecast")
    assert line.endswith("--max-time 600.0 -H 'X-Zone: north'")


def test_names_are_completed_from_a_session_and_from_the_last_snapshot(weather):
    expect(0, "servers", "add", "w", weather)
    assert complete("call server:w fore") == []
    expect(0, "snapshot", "server:w")
    with kept(weather) as session:
        assert complete("call sess") == [session]
        for source in (session, "server:w", weather):
            assert complete(f"call {source} fore") == ["forecast"]
        assert complete(f"call {session} forecast -a city=Oslo -a ") == ["days=", "units="]
        assert complete("call server:w forecast -a units=c") == ["units=celsius"]


def test_a_tools_details_give_nothing_twice(tmp_path):
    def shape(**properties):
        return {"type": "object", "properties": properties}

    moment = shape(zone={"type": "string", "description": "An IANA name"}, hour={"type": "integer"})
    other = shape(zone={"type": "string", "description": "Where it ends"}, hour={"type": "integer"})
    tool = {"name": "convert_time", "title": "Convert Time", "inputSchema": moment}
    tool["outputSchema"] = shape(source=moment, target=moment, end=other)
    (file := tmp_path / "contract.json").write_text(json.dumps({"tools": [tool]}))
    assert expect(0, "tools", file, "convert_time").stdout.splitlines()[:-2] == [
        "convert_time",
        "",
        "Arguments",
        "  zone  string",
        "      An IANA name",
        "  hour  integer",
        "",
        "Result",
        "  source  object",
        "    zone  string",
        "    hour  integer",
        "  target  object",
        "    (the same members as source)",
        "  end  object",
        "    zone  string",
        "        Where it ends",
        "    hour  integer",
    ]
