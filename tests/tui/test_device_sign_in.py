import httpx2

from tests.support.mock import mock_http


async def test_a_code_can_be_chosen_cancelled_and_approved(launch):
    with mock_http("--oauth", "--oauth-feature", "device") as url:
        ui = await launch(url, connected=False, size=(80, 24))
        await ui.see("A signs in", "response")
        for is_approved in (False, True):
            await ui.press("A")
            await ui.see("gives a short code instead", "dialog")
            await ui.press("ctrl+g")
            await ui.see("Enter this code", "dialog")
            assert "The code lasts 10 min." in ui.text("dialog")
            link = await ui.copied("ctrl+y")
            assert link.rpartition("=")[2] in ui.text("dialog")
            if is_approved:
                async with httpx2.AsyncClient(trust_env=False) as browser:
                    await browser.get(link)
            else:
                await ui.press("ctrl+c")
                await ui.see("cancelled")
        await ui.see("forecast", "list")
        assert not ui.app.dialogs
