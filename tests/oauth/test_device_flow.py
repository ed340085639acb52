import asyncio
import re
import subprocess
from urllib.parse import parse_qsl

import httpx2
import pytest

import coco_tui
from coco_tui.client.authorizer import DeviceFlowChosen
from coco_tui.client.oauth import device
from coco_tui.config.oauth_settings import OAuthSettings
from coco_tui.errors import CocoError
from tests.oauth.support import COCO, FakeUser
from tests.support.mock import mock_http

DEVICE = OAuthSettings(device=True)


@pytest.fixture(scope="module")
def server():
    with mock_http("--oauth", "--oauth-feature", "device") as url:
        yield url


@pytest.fixture
def provider(site):
    site.provider["device_authorization_endpoint"] = f"{site.origin}/device"
    site.codes = {
        "device_code": "d-123456",
        "user_code": "AB",
        "verification_uri": site.origin,
        "interval": 0.01,
    }
    site.routes["/device"] = lambda _: (200, {}, site.codes)
    return site


async def test_a_code_signs_in_and_the_token_renews_itself(profile, server):
    async with profile.connected(server, DEVICE, FakeUser()):
        assert not re.search(rb"(device|access|refresh)-[0-9a-f]{32}", b"".join(profile.log))
    await profile.alter_tokens(server, expires_at=1)
    async with profile.connected(server, None):
        assert profile.token_requests()[-1]["grant_type"] == "refresh_token"


async def test_the_code_is_offered_only_where_the_provider_has_it(profile, server, guarded):
    class Choosy(FakeUser):
        async def obtain_redirect(self, page):
            if page.has_device_flow:
                raise DeviceFlowChosen
            return await super().obtain_redirect(page)

    person = Choosy()
    for url in (server, guarded):
        await profile.connection(url, person=person).account.login()
    assert [httpx2.URL(url).path for url in person.urls] == ["/device", "/authorize"]
    with pytest.raises(CocoError, match="has no device flow"):
        await profile.login(guarded, DEVICE)


async def test_a_provider_without_a_sign_in_page_gets_the_device_flow(profile, provider):
    del provider.provider["authorization_endpoint"]
    await profile.login(provider.url)
    assert dict(parse_qsl(provider.asked("/device")[0].body))["resource"] == provider.url
    assert device.DEVICE_GRANT in provider.asked("/register")[0].body


async def test_polling_slows_down_when_told_to_and_outlasts_an_outage(profile, provider, monkeypatch):
    pauses, sleep = [], asyncio.sleep
    monkeypatch.setattr(asyncio, "sleep", lambda seconds: (seconds and pauses.append(seconds), sleep(0))[1])
    provider.codes["interval"] = 1
    pending, slow = ((400, {}, {"error": code}) for code in ("authorization_pending", "slow_down"))
    replies = [pending, slow, (503, {}, {}), pending, (200, {}, {"access_token": "access-1"})]
    provider.routes["/token"] = lambda _: replies.pop(0)
    await profile.login(provider.url, DEVICE)
    assert pauses == [1, 1, 6, 12, 6]


@pytest.mark.parametrize(
    ("error", "codes", "words"),
    [
        ("access_denied", {}, "approve the request"),
        ("expired_token", {}, "code expired"),
        ("authorization_pending", {"expires_in": 0.1}, "code expired"),
        ("", {"verification_uri": "javascript:x"}, "incomplete"),
        ("", {"user_code": None}, "incomplete"),
    ],
)
async def test_a_sign_in_that_cannot_finish_says_why(profile, provider, error, codes, words):
    provider.codes |= codes
    provider.routes["/token"] = lambda _: (400, {}, {"error": error})
    with pytest.raises(CocoError, match=words):
        await profile.login(provider.url, DEVICE)


async def test_credentials_go_to_no_endpoint_over_plain_http_elsewhere(profile, provider):
    provider.provider["device_authorization_endpoint"] = (
        provider.origin.replace("127.0.0.1", "localhost") + "/device"
    )
    with pytest.raises(CocoError, match="sends no credentials"):
        await profile.login(provider.url, DEVICE)
    assert not provider.asked("/device")


@pytest.mark.parametrize(("flags", "typed"), [(["--device"], ""), ([], "device\n")])
def test_login_shows_the_code_and_waits(server, flags, typed):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    subprocess.run([*COCO, "logout", server], capture_output=True, check=True)
    with subprocess.Popen([*COCO, "login", server, "--wait", "30", *flags], text=True, **pipes) as login:
        login.stdin.write(typed)
        login.stdin.close()
        code = next(line for line in login.stderr if "Enter the code" in line).split()[-1]
        page = next(line for line in login.stdout if line.endswith("/device\n")).strip()
        httpx2.get(page, params={"user_code": code}, trust_env=False)
        said = login.stderr.read()
        assert "Waiting up to 30.0 s for approval" in said
        assert "Signed in" in said
    assert login.returncode == 0


def test_the_python_api_writes_the_code_to_stderr(provider, capsys):
    with coco_tui.connect(provider.url, oauth={"device": True}):
        assert f"open {provider.origin} and enter the code AB" in capsys.readouterr().err
