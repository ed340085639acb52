"""One key reconnects in the other era."""

from tests.support.mock import mock_http
from tests.support.scripted import until


async def test_the_other_era_is_offered_tried_and_remembered(launch, weather_url):
    ui = await launch(weather_url)
    await ui.press("5")
    await ui.see("Capabilities")
    assert "modern" not in ui.text().lower()
    await ui.press("6")
    await ui.see("Only the modern era has this; M tries it")
    await ui.press("M")
    await ui.see("Connected in 2026-07-28")
    await ui.see("Differs from the other era", "banner")
    await ui.quit()
    again = await launch(weather_url)
    assert again.server.live.handshake_result.is_modern


async def test_a_server_with_one_era_is_reconnected_as_it_was(launch):
    with mock_http("--era", "legacy") as url:
        ui = await launch(url)
        await ui.press("M")
        await ui.see("Back from the modern era")
        await until(lambda: ui.server.is_connected)
        assert ui.server.spec.protocol == ui.server.saved.stored_spec.protocol == ""
        await ui.server.stop()
        await ui.settle()
        assert "Skills" not in ui.text()
