import pytest

from coco_tui.client.content import plain_text
from coco_tui.client.failures import Step
from coco_tui.client.tool_validation import output_problems
from coco_tui.util import limits


def tool(name):
    return {"name": name, "inputSchema": {"type": "object"}}


async def listed(serve, connect, cursors):
    """`cursors` gives the cursor that follows each one; each page has one tool, named for its cursor."""
    server = await serve()

    def page(asked):
        cursor = asked.params.get("cursor")
        return {"tools": [tool(f"at {cursor}")], "nextCursor": cursors(cursor)}

    server.on["tools/list"] = page
    return await connect(server.spec())


async def test_a_list_follows_every_cursor_even_an_empty_one(serve, connect):
    connection = await listed(serve, connect, {None: "a", "a": ""}.get)
    assert [item.key for item in connection.lists["tools"].items] == ["at None", "at a", "at "]
    assert not connection.observations


@pytest.mark.parametrize("cursors", [{None: "a", "a": "a"}, {None: "a", "a": "b", "b": "a"}])
async def test_a_repeated_cursor_stops_the_list_with_a_warning(serve, connect, cursors):
    connection = await listed(serve, connect, cursors.get)
    assert len(connection.lists["tools"].items) == len(cursors)
    assert 'repeated the cursor "a"' in connection.observations["stuck-cursor"]


async def test_an_endless_list_stops_at_the_limit_and_keeps_its_pages(serve, connect, monkeypatch):
    monkeypatch.setattr(limits, "LIST_PAGES", 5)
    listing = (await listed(serve, connect, lambda cursor: f"{cursor}+")).lists["tools"]
    assert (listing.failure.step, len(listing.items)) == (Step.LIMIT, 5)


async def test_malformed_tools_are_listed_with_their_reasons_among_the_others(serve, connect):
    server = await serve()
    server.tools = [tool("a"), 7, {}, {"name": "b", "inputSchema": "x"}, tool("a"), tool("c")]
    items = (await connect(server.spec())).lists["tools"].items
    assert [item.raw for item in items] == server.tools
    assert [bool(item.problem) for item in items] == [False, True, True, True, True, False]


async def test_a_failed_list_hides_no_other_and_absent_templates_are_no_failure(serve, connect):
    server = await serve()
    server.capabilities |= {"resources": {}, "prompts": {}}
    server.on["prompts/list"] = lambda asked: {"prompts": None}
    lists = (await connect(server.spec())).lists
    assert {kind for kind, listing in lists.items() if listing.failure} == {"resources", "prompts"}
    assert lists["tools"].find("work")


def test_only_a_successful_result_is_held_to_the_output_schema():
    definition = {"outputSchema": {"properties": {"n": {"type": "integer"}}}}
    assert output_problems(definition, {"structuredContent": {"n": "x"}})[0].startswith("$.n: ")
    assert "no structuredContent" in output_problems(definition, {})[0]
    assert output_problems(definition, {"isError": True}) == []


def test_binary_content_is_told_by_type_and_size():
    image = {"type": "image", "mimeType": "image/png", "data": "AAAAAA=="}
    assert plain_text({"content": [image]}) == "[image · image/png · 4 B]"
