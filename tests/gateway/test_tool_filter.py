"""A tool that `--allow`, `--deny` or `--read-only` leaves out can be neither found nor called."""

import pytest

from coco_tui.gateway.tool_filter import ToolFilter
from tests.gateway.support import served, text_of, tool

READS = {"annotations": {"readOnlyHint": True}}


@pytest.mark.parametrize(
    ("allow", "deny", "server", "name", "is_offered"),
    [
        (["read*"], [], "files", "read_file", True),
        (["read*"], [], "readme", "delete", False),
        (["git__*"], [], "git", "log", True),
        (["git__*"], [], "other", "git__log", False),
        (["git__*"], ["reset"], "git", "reset", False),
        ([], ["git__reset"], "other", "reset", True),
        ([], ["a__b"], "git", "a__b", False),
        ([], ["git__repo-reset"], "git", "repo.reset", False),
    ],
)
def test_a_pattern_names_a_tool_with_or_without_its_server(allow, deny, server, name, is_offered):
    assert ToolFilter(allow, deny, is_read_only=False).admits(server, name, {}) == is_offered


@pytest.mark.parametrize(
    "hints", [None, {}, {"readOnlyHint": "true"}, {"readOnlyHint": True, "destructiveHint": True}]
)
def test_read_only_needs_a_clear_declaration(hints):
    assert not ToolFilter([], [], is_read_only=True).admits("s", "t", {"annotations": hints})


@pytest.mark.parametrize("flags", [["--allow", "*_read"], ["--deny", "up__note_wipe"], ["--read-only"]])
async def test_no_route_reaches_a_tool_that_is_left_out(upstream, flags):
    server = await upstream(tools=[tool("note_read", **READS), tool("note_wipe")])
    exposed = ["--expose-direct", "note_wipe", "--expose-direct", "note_read"]
    async with served(*flags, *exposed, "--deny", "typo") as peer:
        assert await peer.names("wipe or read a note") == ["up__note_read"]
        listed = await peer.listed()
        assert list(listed) == ["find_tools", "call_tool", "up__note_read"]
        assert listed["call_tool"]["annotations"]["readOnlyHint"] == (flags == ["--read-only"])
        for name in ("up__note_wipe", "note_wipe"):
            assert text_of(await peer.call(name)).startswith("No tool is named")
            assert "error" in await peer.ask("tools/call", name=name)
        assert "up__note_wipe" not in text_of(await peer.call("up__note_wip"))
        assert not server.got("tools/call")
        await peer.gateway.said("no server lists typo, given to --deny")


async def test_a_tool_that_stops_being_read_only_is_left_out(upstream):
    server = await upstream(tools=[tool("note", **READS)])
    async with served("--read-only") as peer:
        assert await peer.names("note") == ["up__note"]
        server.tools = [tool("note")]
        server.out.say({"jsonrpc": "2.0", "method": "notifications/tools/list_changed"})
        await peer.find_until("note", lambda found: not found["tools"])
        assert text_of(await peer.call("up__note")).startswith("No tool is named")
        assert not server.got("tools/call")


def test_a_tool_that_only_an_app_may_call_is_not_offered_to_an_agent():
    admits = ToolFilter(["*"], [], is_read_only=False).admits
    tools = [{"_meta": {"ui": {"visibility": each}}} for each in (["app"], ["app", "model"])]
    assert [admits("shop", "cart", tool) for tool in tools] == [False, True]
