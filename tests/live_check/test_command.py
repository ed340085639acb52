"""`check SOURCE` as a user runs it."""

import asyncio
import json
import shlex
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from tests.live_check.flawed_server import FlawedServer, tool
from tests.support.mock import mock_command, mock_http
from tests.support.scripted import text_result


async def coco(*arguments):
    command = [sys.executable, "-m", "coco_tui", "--cli", *map(str, arguments)]
    return await asyncio.to_thread(subprocess.run, command, capture_output=True, text=True, timeout=120)


async def test_the_mock_on_the_official_sdk_has_only_notes():
    with mock_http() as url:
        done = await coco("check", url, "--format", "json", "--timeout", 60)
    report = json.loads(done.stdout)
    assert (done.returncode, report["revisions"]) == (0, ["2025-11-25", "2026-07-28"])
    assert {each["level"] for each in report["findings"]} <= {"note", "interop"}


async def test_fuzzing_the_demo_asks_for_no_huge_reply():
    source = f"stdio:{shlex.join(mock_command('--demo'))}"
    done = await coco("check", source, "--fuzz", "--events", "--timeout", 60)
    assert done.returncode == 0
    assert '"name":"stations","arguments":{"n":10000}' in done.stderr
    assert len(done.stderr) < 10**7


async def test_an_error_fails_with_its_frames_unless_it_is_accepted(serve):
    url = FlawedServer(await serve("http"), "serves any origin").server.url
    done = await coco("check", url)
    assert done.returncode == 1
    assert "origin-unchecked [2025-11-25/basic/transports#security-warning]\n    sent: {" in done.stdout
    done = await coco("check", url, "--accept", "origin-unchecked", "--format", "junit")
    assert (done.returncode, ElementTree.fromstring(done.stdout).findall(".//failure")) == (0, [])


async def test_a_failing_call_is_repeated_by_its_command_and_by_its_collection(serve, tmp_path):
    flawed, file = FlawedServer(await serve("http")), tmp_path / "failures.coco.json"
    flawed.server.tools = [tool("count", {"n": {"type": "integer", "minimum": 0}})]
    flawed.run_tool = lambda asked: -32603 if asked.params["arguments"] == {"n": 0} else text_result("1")
    options = "--fuzz", "--seed", 7, "--out", file, "--format", "json", "--strict"
    done = await coco("check", flawed.server.url, *options)
    report = json.loads(done.stdout)
    assert (done.returncode, report["fuzz"]["seed"]) == (1, 7)
    assert [each["call"]["arguments"] for each in report["findings"]] == [
        {"n": 0},
        {"n": -1},
        {"n": 2.5},
    ]
    done = await coco(*shlex.split(report["findings"][0]["command"])[2:])
    assert "-32603" in done.stdout + done.stderr
    assert (await coco("run", file)).returncode == 1
    refusal = text_result("no") | {"isError": True}
    flawed.run_tool = lambda asked: text_result("1") if asked.params["arguments"] == {"n": 0} else refusal
    assert (await coco("run", file)).returncode == 0


async def test_no_report_holds_a_secret(serve):
    flawed, token = FlawedServer(await serve("http")), "s3cr3t-t0ken-0123456789"
    flawed.run_tool = lambda asked: asked.refuse(-32603, f"bad {token}")
    done = await coco("check", flawed.server.url, "--fuzz", "-v", "--header", f"X-Api-Key: {token}")
    assert "tool-internal-error" in done.stdout
    assert token not in done.stdout + done.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["log.jsonl", "--fuzz"], "not a log"),
        (["session:web", "--fuzz"], "no session is named web"),
        (["stdio:true", "--tool", "x"], "need --fuzz"),
    ],
)
async def test_fuzzing_is_never_a_surprise(arguments, message):
    done = await coco("check", *arguments)
    assert (done.returncode, message in done.stderr) == (2, True)


@pytest.mark.parametrize("format_name", ["text", "json", "junit", "markdown"])
async def test_a_repeating_command_keeps_the_variables_that_stand_for_its_secrets(serve, format_name):
    flawed, key = FlawedServer(await serve("http")), "q7Rk2xVb9LmP4wZt8HcN3sYd"
    flawed.server.tools = [tool("enter", {"password": {"const": "open-sesame-42"}})]
    flawed.run_tool = lambda asked: -32603 if asked.params["arguments"] else text_result("1")
    options = "--fuzz", "-H", f"X-Api-Key: {key}", "--format", format_name, "--strict"
    shown = (await coco("check", flawed.server.url, *options)).stdout
    lines = [line for line in shown.splitlines() if "coco-mcp --cli call" in line]
    assert any("${MCP_SECRET_1:?}" in line for line in lines)
    assert all("X-Api-Key: $" in line and "REDACTED" not in line for line in lines)
    assert key not in shown
    assert "open-sesame-42" not in "".join(lines)
