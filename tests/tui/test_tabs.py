"""The tabs follow the table of primitives."""

import asyncio
import html
import re
import sys

import pytest

# The table of actions is built at import, so the row is added in a process of its own.
WITH_RECIPES = """
from coco_tui.protocol.primitives import PRIMITIVES, PROMPTS, Tab
PRIMITIVES["recipes"] = PROMPTS._replace(
    name="recipes", noun="recipe", list_method="recipes/list", use_method="recipes/get",
    capability="com.example/recipes", tab=Tab("Recipes", 7), is_extension=True,
)
from coco_tui.__main__ import main
main()
"""


@pytest.mark.parametrize("is_declared", [True, False])
async def test_an_extension_has_a_tab_and_a_key_only_where_it_is_declared(scripted, tmp_path, is_declared):
    if is_declared:
        scripted.capabilities["extensions"] = {"com.example/recipes": {}}
    scripted.on["recipes/list"] = lambda _: {"recipes": [{"name": "minestrone"}]}
    picture = tmp_path / "screen.svg"
    words = ["--cli", "screenshot", "--keys", "7", "--out", picture, "stdio", "--", *scripted.spec().command]
    process = await asyncio.create_subprocess_exec(sys.executable, "-c", WITH_RECIPES, *words)
    assert await process.wait() == 0
    screen = " ".join(html.unescape(re.sub("<[^>]*>", " ", picture.read_text())).split())
    assert "4 History 5 Server" in screen
    assert ("5 Server 7 Recipes" in screen, "minestrone" in screen) == (is_declared, is_declared)
