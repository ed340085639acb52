"""What the screen refuses to save."""

from tests.support.scripted import text_result


async def test_the_database_is_never_offered_for_replacing(result_ui):
    ui = await result_ui(text_result("x" * 200_000))
    database = ui.app.manager.store.database.path
    await ui.press("y", "y", "ctrl+u", *str(database), "enter")
    await ui.see("Coco's database")
    assert database.read_bytes().startswith(b"SQLite")


async def test_a_snapshot_that_lacks_a_list_is_not_exported(scripted, open_on):
    scripted.on["tools/list"] = lambda asked: asked.refuse(-32603)
    ui = await open_on(scripted)
    await ui.press("ctrl+p", *"export the snapshot", "enter")
    await ui.see("The snapshot would lack its tools")
