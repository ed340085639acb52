"""`tools`, and the completion of tool and argument names."""

import json
import shlex

from tests.capture.commands import expect
from tests.support.sessions import kept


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
