async def test_a_tool_that_only_says_it_writes_is_shown_as_destructive(scripted, open_on):
    scripted.tools[0]["annotations"] = {"readOnlyHint": False}
    ui = await open_on(scripted)
    await ui.see("destructive")
