"""The Skills tab, and Apps among the tools."""

from tests.support.mock import mock_http


async def test_a_skill_is_read_on_request_and_verified(launch):
    with mock_http("--skills", "--fault", "tampered-skill") as url:
        ui = await launch(url, settings={"protocol": "modern"})
        await ui.press("6")
        await ui.see("references/packing.md", "request")
        assert "resources/read" not in ui.text()
        await ui.press("ctrl+r")
        await ui.see("✓ Size, digest and frontmatter match", "response")
        await ui.see("Plan a trip", "response")
        assert "# Plan" not in ui.text("response")
        await ui.press("V")
        await ui.see("✕ references/packing.md", "request")
        await ui.see("✓ templates/plan.md", "request")
        await ui.see("✕ The file's digest is", "response")
        await ui.press("enter", "enter")
        await ui.see("✕ fails verification", "response")
        await ui.see("**Rain:** a parachute", "response")
        await ui.run("daily", "today/oslo.md")
        await ui.command("Open a skill")
        await ui.press(*"skill://station-repair", "enter")
        await ui.see("Bring a silent station back", "request")


async def test_an_apps_tool_is_marked_and_leads_to_its_html(launch, weather_url, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ui = await launch(weather_url, settings={"capabilities": ("apps",)})
    await ui.select("show_map")
    await ui.see("App ui://weather/map.html", "request")
    await ui.press("O")
    await ui.see("https://tiles.example.com", "response")
    await ui.press("w")
    await ui.see(".html", "dialog")
    await ui.press("enter")
    await ui.see("Saved")
    assert [file.read_text()[:15] for file in tmp_path.glob("*.html")] == ["<!DOCTYPE html>"]
