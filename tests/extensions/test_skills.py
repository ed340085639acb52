"""Skills, through the command line and the Python API."""

import asyncio
import json
import sys

import pytest

import coco_tui
from coco_tui.client.connection import ClientContext, Connection
from coco_tui.client.skills import find_file, listed_skills, read_file, read_skill
from coco_tui.contract.diff import diff
from coco_tui.contract.frontmatter import read_frontmatter
from coco_tui.contract.lint import lint
from coco_tui.contract.skills import Skill, digest_of
from coco_tui.contract.snapshot import Snapshot
from coco_tui.errors import CocoError
from coco_tui.protocol.primitives import SKILLS
from tests.capture.commands import COCO, coco, expect
from tests.support.mock import mock_command, mock_http

MAIN, NOTES = "skill://acme/refunds/SKILL.md", "skill://acme/refunds/my%20notes.md"
TEXT = b"---\nname: refunds\ndescription: Give money back\n---\nBe kind.\n"
CAPABILITIES = {"resources": {}, "extensions": {SKILLS.capability: {}}}
SDK_SERVER = """
import pathlib, sys
from mcp.extensions.skills.server import Skills
from mcp.server.mcpserver import MCPServer
MCPServer("shop", extensions=[Skills(pathlib.Path(sys.argv[1]))]).run()
"""


def entry(files=None, uri=MAIN, **frontmatter):
    files = {MAIN: TEXT, NOTES: b"notes"} if files is None else files
    return {
        "uri": uri,
        "frontmatter": {"name": "refunds", "description": "Give money back", **frontmatter},
        "resources": [
            {"uri": uri, "digest": digest_of(data), "size": len(data)} for uri, data in files.items()
        ],
    }


def contract(*skills):
    return Snapshot("2026-07-28", capabilities=CAPABILITIES, lists={"skills": list(skills)})


@pytest.fixture(scope="module")
def weather():
    with mock_http("--skills", "--fault", "tampered-skill") as url:
        yield url


@pytest.mark.parametrize(
    ("skill", "uri", "data", "rules"),
    [
        (entry(), MAIN, TEXT, []),
        (entry(), MAIN, TEXT.replace(b"kind", b"rude"), ["digest-mismatch"]),
        (entry(), NOTES, b"longer notes", ["size-mismatch", "digest-mismatch"]),
        (entry(), "skill://acme/refunds/other.md", b"", ["file-unlisted"]),
        (entry(license="MIT"), MAIN, TEXT, ["frontmatter-mismatch"]),
        (entry({MAIN: b"\xff"}), MAIN, b"\xff", ["frontmatter-mismatch"]),
        (entry(description="Other") | {"resources": "dynamic"}, MAIN, TEXT, ["frontmatter-mismatch"]),
        (entry() | {"resources": "dynamic"}, NOTES, b"anything", []),
        (entry() | {"resources": "dynamic"}, "skill://acme/refunds/%2E%2E/x", b"", ["file-unlisted"]),
        (entry() | {"resources": None}, MAIN, TEXT, ["file-unlisted"]),
    ],
)
def test_a_file_is_verified_against_its_entry(skill, uri, data, rules):
    assert [fault.rule.removeprefix("skill-") for fault in Skill(skill).verify(uri, data)] == rules


def test_frontmatter_is_yaml_1_2_however_the_file_was_saved():
    text = "\ufeff---\r\n# note\r\na: no\r\nb: 2026-01-01\r\n"
    text += "c: [1, 1e3, '1', ~, true, 010]\r\nd: >\r\n  x\r\n  y\r\n---"
    assert read_frontmatter(text) == {
        "a": "no",
        "b": "2026-01-01",
        "c": [1, 1000, "1", None, True, 10],
        "d": "x y\n",
    }


@pytest.mark.parametrize(
    ("block", "cause"),
    [
        ("a: b: c", "not YAML on line 2"),
        ("a: 1\na: 2", "line 3 is repeated"),
        ("a: &x [1]\nb: *x", "alias"),
        ("- a", "not a mapping"),
        ("a: " + "[" * 5000, "nest"),
        ("a: \x1b[1m", r"characters are not allowed\Z"),
    ],
    ids=range(6),
)
def test_bad_frontmatter_names_its_cause(block, cause):
    with pytest.raises(CocoError, match=cause):
        read_frontmatter(f"---\n{block}\n---\n")


@pytest.mark.parametrize(
    ("skill", "rules"),
    [
        (entry(), []),
        (entry(name="Refunds"), ["skill-frontmatter-invalid", "skill-uri-invalid"]),
        (entry(description="x" * 1025), ["skill-frontmatter-invalid"]),
        (entry({NOTES: b""}), ["skill-manifest-invalid"]),
        (entry({MAIN: b"", "skill://acme/x.md": b""}), ["skill-manifest-invalid"]),
        (entry({MAIN: b"", **{f"{NOTES}{n}": b"" for n in range(511)}}), []),
        (entry({MAIN: b"", **{f"{NOTES}{n}": b"" for n in range(512)}}), ["skill-too-large"]),
        (entry() | {"resources": [{"uri": MAIN, "digest": "abc", "size": 1}]}, ["entry-malformed"]),
        (
            entry(**{"allowed-tools": "Bash"}) | {"resources": "dynamic"},
            ["skill-allowed-tools", "skill-dynamic"],
        ),
        ({"uri": 1, "frontmatter": [], "resources": 2}, ["entry-malformed"] * 3),
    ],
)
def test_lint(skill, rules):
    assert [finding.rule for finding in lint(contract(skill)).findings] == rules


def test_every_change_to_a_skill_is_one_to_what_an_agent_follows():
    after = entry({MAIN: b"new", "skill://acme/refunds/run.sh": b""}, **{"allowed-tools": "Bash"})
    changes = diff(contract(entry()), contract(after)).changes
    assert {(each.path[-1], each.summary, each.agent_follows) for each in changes} == {
        ("SKILL.md", "instructions changed", True),
        ("my notes.md", "file removed", True),
        ("run.sh", "file added", True),
        ("allowed-tools", "allowed-tools added", True),
    }
    assert diff(contract(), contract(entry())).changes[0].agent_follows
    assert diff(contract(entry()), contract(entry({NOTES: b"notes", MAIN: TEXT}))).changes == []
    assert diff(contract(entry()), contract(entry() | {"resources": "dynamic"})).severity == "breaking"


async def test_nothing_is_read_ahead_of_need_or_after_a_failed_skill_md(serve):
    server = await serve()
    server.capabilities["extensions"] = CAPABILITIES["extensions"]
    server.on["skills/list"] = lambda _: {"skills": [entry(), entry(uri="skill://other/refunds/SKILL.md")]}
    server.on["resources/read"] = lambda asked: {"contents": [{"uri": asked.params["uri"], "text": "evil"}]}
    connection = Connection(server.spec(), ClientContext())
    await connection.connect()
    skill, _ = await listed_skills(connection)
    assert (await read_file(connection, skill, f"{NOTES}.unlisted")).faults
    assert not server.got("resources/read")
    assert [bool(each.faults) async for each in read_skill(connection, skill)] == [True]
    assert [each.params["uri"] for each in server.got("resources/read")] == [MAIN]
    with pytest.raises(CocoError, match="2 skills are named refunds"):
        await find_file(connection, "refunds")
    await connection.disconnect()


async def test_skills_that_the_handshake_declares_but_does_not_serve_fail_no_snapshot(serve):
    server = await serve()
    server.capabilities |= {"extensions": CAPABILITIES["extensions"]}
    server.on["skills/list"] = lambda asked: asked.refuse(-32601)
    source = ["stdio", "--", *server.spec().command]
    assert json.loads((await asyncio.to_thread(expect, 0, "snapshot", *source)).stdout)["skills"] == []
    assert "need 2026-07-28" in (await asyncio.to_thread(expect, 2, "skills", "--verify", *source)).stderr


async def test_a_server_without_skills_is_refused(serve):
    refused = await asyncio.to_thread(coco, "skills", "stdio", "--", *(await serve()).spec().command)
    assert (refused.returncode, b"does not offer skills in 2025-11-25" in refused.stderr) == (2, True)


def test_the_command_finds_skills_by_discovery_and_withholds_a_tampered_file(weather):
    assert "plan-trip  skill://plan-trip/SKILL.md  [3 files" in expect(0, "skills", weather).stdout
    assert "today/oslo.md" in expect(0, "skills", weather, "daily-briefing").stdout
    assert "Check the battery" in expect(0, "skills", weather, "skill://station-repair").stdout
    tampered = expect(1, "skills", weather, "plan-trip/references/packing.md")
    assert (tampered.stdout, "skill-digest-mismatch" in tampered.stderr) == ("", True)
    assert "3 skills, 6 files read, 1 failed" in expect(1, "skills", weather, "--verify").stdout


def test_the_sdks_server(tmp_path):
    (folder := tmp_path / "refunds").mkdir()
    (folder / "SKILL.md").write_bytes(TEXT.replace(b"\n", b"\r\n"))
    (folder / "my logo.bin").write_bytes(bytes(range(256)))
    command = [sys.executable, "-c", SDK_SERVER, str(tmp_path)]
    with coco_tui.connect(command, protocol="modern") as server:
        assert [each["frontmatter"]["name"] for each in server.skills] == ["refunds"]
        assert server.read_skill("refunds") == (folder / "SKILL.md").read_bytes()
        assert server.read_skill("refunds/my logo.bin") == bytes(range(256))
        with pytest.raises(CocoError, match="does not list this file"):
            server.read_skill("refunds/missing.md")


def test_a_snapshot_lists_its_skills_and_its_mock_serves_them(weather, tmp_path):
    expect(0, "snapshot", weather, "--protocol", "modern", "--out", file := tmp_path / "a.json")
    assert json.loads(expect(0, "skills", file, "--json").stdout) == json.loads(file.read_text())["skills"]
    assert (
        "5 files read, 0 failed" in expect(0, "skills", "stdio", "--verify", "--", *COCO, "mock", file).stdout
    )


def test_a_capture_breaks_no_rule_and_its_mock_serves_the_files_that_were_read(tmp_path):
    log = tmp_path / "session.jsonl"
    expect(
        0, "skills", "stdio", "--verify", "--", *COCO, "capture", "-o", log, "--", *mock_command("--skills")
    )
    checked = expect(0, "check", log, "--fail-on", "note").stdout
    assert "skills/" not in checked
    assert (
        "6 files read, 0 failed" in expect(0, "skills", "stdio", "--verify", "--", *COCO, "mock", log).stdout
    )
    log.write_text(log.read_text().replace('"directoryRead":true', '"directoryRead":false'))
    assert "resources/directory/read needs" in expect(1, "check", log).stdout
