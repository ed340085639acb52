"""A new row in the table of primitives is all that a new list needs."""

import pytest

from coco_tui.contract.diff import diff
from coco_tui.contract.lint import lint
from coco_tui.contract.snapshot import Snapshot
from coco_tui.protocol.primitives import PRIMITIVES, Primitive, Tab, tabs
from tests.support.scripted import until

RECIPES = Primitive(
    name="recipes",
    noun="recipe",
    list_method="recipes/list",
    use_method="recipes/get",
    key="dish",
    capability="com.example/recipes",
    tab=Tab("Recipes", 9),
    spec_section="https://example.com/recipes#recipe",
    list_changed="notifications/recipes/list_changed",
    is_extension=True,
)


@pytest.fixture
def add_row(monkeypatch):
    return lambda: monkeypatch.setitem(PRIMITIVES, RECIPES.name, RECIPES)


@pytest.fixture
async def server(serve):
    server = await serve()
    server.capabilities["extensions"] = {RECIPES.capability: {}}
    server.recipes = [{"dish": "soup"}, {"dish": "pie"}]
    server.on["recipes/list"] = lambda _: {"recipes": server.recipes}
    return server


async def test_a_new_row_is_listed_snapshotted_diffed_and_linted(server, connect, add_row):
    add_row()
    connection = await connect(server.spec())
    assert [item.key for item in connection.lists["recipes"].items] == ["soup", "pie"]
    assert tabs()[Tab("Recipes", 9)] == [RECIPES]
    before = Snapshot.from_json(connection.snapshot().to_json())
    assert before.lists["recipes"] == server.recipes

    server.recipes = [{"dish": "soup"}, {"dish": "soup"}, {"title": "no dish"}]
    after = (await connect(server.spec())).snapshot()
    assert after.digest() != before.digest()
    worst = diff(before, after).changes[0]
    assert (worst.severity, worst.path, worst.summary) == ("breaking", ("recipes", "pie"), "recipe removed")
    assert [(each.rule, each.url) for each in lint(after).findings if each.path[:1] == ("recipes",)] == [
        ("entry-malformed", RECIPES.spec_section),
        ("entry-duplicate", RECIPES.spec_section),
    ]


async def test_a_new_row_is_read_again_when_the_server_announces_a_change(server, connect, add_row):
    add_row()
    connection = await connect(server.spec(), follows_changes=True)
    server.recipes = []
    server.on["ping"] = lambda asked: asked.notify(RECIPES.list_changed) or {}
    await connection.live.result("ping")
    assert await until(lambda: connection.lists["recipes"].entries == [])


async def test_a_new_row_leaves_the_snapshot_of_a_server_without_it_as_it_was(serve, connect, add_row):
    server = await serve()
    old = (await connect(server.spec())).snapshot().to_json()
    add_row()
    new = (await connect(server.spec())).snapshot()
    assert new.to_json() == Snapshot.from_json(old).to_json() == old
    assert new.missing_lists() == []
    assert "recipes/list" not in [each.method for each in server.seen]


async def test_a_snapshot_from_before_the_row_keeps_its_digest_and_shows_no_change(server, connect, add_row):
    document = (await connect(server.spec())).snapshot().to_json()
    add_row()
    old, new = Snapshot.from_json(document), (await connect(server.spec())).snapshot()
    assert old.to_json() == document
    assert diff(old, new).changes == diff(new, old).changes == []
    assert diff(old, new).not_compared == {
        "recipes": "before: the snapshot is from before Coco read this list; take a new one"
    }
    server.recipes = []
    assert (await connect(server.spec())).snapshot().digest() == document["digest"]
