import asyncio
import time

import pytest

from coco_tui.client.calls import CALL_TOOL, Call, Status
from coco_tui.client.failures import Failure, Step
from coco_tui.config.oauth_settings import OAuthSettings
from coco_tui.errors import CocoError
from tests.oauth.support import FakeUser, query
from tests.support.mock import mock_http

PING = Call("ping")
RESET = Call(CALL_TOOL, "reset_station", {})


def grants_asked(profile):
    return [each["grant_type"] for each in profile.token_requests()]


class Quitter(FakeUser):
    async def obtain_redirect(self, *arguments):
        await super().obtain_redirect(*arguments)
        raise CocoError("the sign-in was cancelled")


async def test_a_server_that_never_challenges_never_touches_the_secret_store(profile, site):
    profile.store.get = lambda _key: pytest.fail("the store was read")
    site.is_open = True
    async with profile.connected(site.url, None) as connection:
        assert (await connection.run(PING)).status is Status.OK


async def test_an_expired_token_is_refreshed_after_a_restart_without_discovery(profile, guarded):
    await profile.login(guarded, OAuthSettings("coco-client", "coco-secret"))
    before = await profile.grant(guarded)
    assert before.expires_at > time.time()
    await profile.alter_tokens(guarded, expires_at=1)
    profile.log.clear()
    async with profile.connected(guarded, None):
        assert [each["text"] for each in profile.events("oauth")] == [f"POST {before.issuer}/token"]
        assert (await profile.grant(guarded)).tokens["refresh_token"] != before.tokens["refresh_token"]


async def test_a_401_tries_one_refresh_before_anyone_is_asked(profile, guarded):
    await profile.login(guarded)
    await profile.alter_tokens(guarded, access_token="revoked-token")
    person = FakeUser()
    async with profile.connected(guarded, person=person):
        assert (person.urls, grants_asked(profile)) == ([], ["authorization_code", "refresh_token"])


async def test_a_refresh_without_a_new_refresh_token_keeps_the_old_one(profile, site):
    await profile.login(site.url)
    kept = (await profile.grant(site.url)).tokens["refresh_token"]
    site.routes["/token"] = lambda _: (200, {}, {"access_token": "access-new"})
    await profile.alter_tokens(site.url, expires_at=1)
    assert await profile.connection(site.url).account.access_token() == "access-new"
    assert (await profile.grant(site.url)).tokens["refresh_token"] == kept


async def test_many_cocos_refreshing_at_once_spend_the_refresh_token_once(profile, guarded):
    await profile.login(guarded)
    await profile.alter_tokens(guarded, expires_at=1)
    tokens = await asyncio.gather(*(profile.connection(guarded).account.access_token() for _ in range(20)))
    assert set(tokens) == {(await profile.grant(guarded)).access_token}
    assert grants_asked(profile).count("refresh_token") == 1


async def test_a_cancelled_refresh_still_stores_what_it_got(profile, site):
    await profile.login(site.url)
    await profile.alter_tokens(site.url, expires_at=1)
    loop = asyncio.get_running_loop()

    def rotate(_):
        loop.call_soon_threadsafe(task.cancel)
        return 200, {}, {"access_token": "access-new", "refresh_token": "refresh-new"}

    site.routes["/token"] = rotate
    task = asyncio.create_task(profile.connection(site.url).account.access_token())
    await asyncio.wait([task])
    assert task.cancelled()
    assert (await profile.grant(site.url)).tokens["refresh_token"] == "refresh-new"


async def test_an_outage_of_the_provider_loses_nothing_and_asks_nobody(profile, site):
    await profile.login(site.url)
    await profile.alter_tokens(site.url, access_token="revoked-token")
    site.routes["/token"], person = lambda _: (503, {}, {}), FakeUser()
    with pytest.raises(Failure, match="503"):
        await profile.connection(site.url, person=person).connect()
    assert not person.urls
    assert (await profile.grant(site.url)).is_renewable


@pytest.mark.parametrize("oauth", [None, OAuthSettings()])
async def test_unattended_a_refused_refresh_gives_its_reason_and_names_login(profile, guarded, oauth):
    await profile.login(guarded)
    await profile.alter_tokens(
        guarded, access_token="revoked-token", refresh_token="spent-token", expires_at=1
    )
    with pytest.raises(Failure, match=r"invalid_grant.*\n.*--cli login"):
        await profile.connection(guarded, oauth).connect()


async def test_a_provider_that_refuses_the_resource_on_refresh_needs_no_new_sign_in(profile):
    with mock_http("--oauth", "--fault", "no-resource-on-refresh") as url:
        await profile.login(url)
        await profile.alter_tokens(url, access_token="revoked-token")
        with pytest.raises(Failure, match="--omit-resource refresh"):
            await profile.connection(url, None).connect()
        async with profile.connected(url, OAuthSettings(omit_resource="refresh")):
            assert "resource" not in profile.token_requests()[-1]


@pytest.mark.parametrize("person", [FakeUser, Quitter])
async def test_concurrent_401s_lead_to_one_sign_in(profile, site, person):
    await profile.login(site.url)
    person = person()
    async with profile.connected(site.url, person=person) as connection:
        await connection.account.logout()
        outcomes = await asyncio.gather(*(connection.run(PING) for _ in range(5)))
    assert len(person.urls) == 1
    assert {each.status for each in outcomes} == {Status.FAILED if isinstance(person, Quitter) else Status.OK}


async def test_a_server_that_refuses_every_token_asks_for_one_sign_in(profile, site):
    site.routes["/token"], person = lambda _: (200, {}, {"access_token": "useless-token"}), FakeUser()
    with pytest.raises(Failure, match="401"):
        await profile.connection(site.url, person=person).connect()
    assert len(person.urls) == 1


async def test_a_missing_scope_leads_to_a_sign_in_that_keeps_the_earlier_scopes(profile, guarded):
    person = FakeUser()
    async with profile.connected(guarded, person=person) as connection:
        assert (await connection.run(RESET)).status is Status.OK
    assert set(query(person.urls[1])["scope"].split()) == {"weather:read", "weather:admin", "offline_access"}


async def test_unattended_a_missing_scope_is_named_with_the_login_that_gets_it(profile, guarded):
    await profile.login(guarded)
    async with profile.connected(guarded, None) as connection:
        failure = (await connection.run(RESET)).failure
    assert failure.step is Step.AUTHORIZATION
    assert "--scope 'weather:read offline_access weather:admin'" in failure.hint


@pytest.mark.parametrize(("scope", "sign_ins"), [(lambda _: "admin", 1), (lambda count: f"s{count}", 2)])
async def test_step_up_is_bounded(profile, site, scope, sign_ins):
    await profile.login(site.url)

    def refuse(_):
        return (
            403,
            {"WWW-Authenticate": f'Bearer error="insufficient_scope", scope="{scope(len(site.seen))}"'},
            {},
        )

    site.routes["/mcp"], person = refuse, FakeUser()
    with pytest.raises(Failure, match="403"):
        await profile.connection(site.url, person=person).connect()
    assert len(person.urls) == sign_ins


async def test_client_credentials_renew_and_step_up_with_nobody_there(profile, guarded):
    await profile.login(guarded, OAuthSettings("coco-client", "coco-secret", client_credentials=True))
    await profile.alter_tokens(guarded, expires_at=1)
    async with profile.connected(guarded, None) as connection:
        assert (await connection.run(RESET)).status is Status.OK
    assert grants_asked(profile) == ["client_credentials"] * 3


async def test_tokens_for_other_scopes_are_not_used(profile, guarded):
    await profile.login(guarded)
    assert (
        await profile.connection(guarded, OAuthSettings(scopes="weather:admin")).account.sign_in_status()
        is None
    )


async def test_a_registration_is_reused_until_a_sign_in_with_it_fails_or_logout(profile, site):
    first = (await profile.login(site.url))["client_id"]
    assert (await profile.login(site.url))["client_id"] == first
    with pytest.raises(CocoError, match="cancelled"):
        await profile.connection(site.url, person=Quitter()).account.login()
    assert await profile.connection(site.url).account.access_token()
    second = (await profile.login(site.url))["client_id"]
    await profile.connection(site.url).account.logout()
    assert len({first, second, (await profile.login(site.url))["client_id"]}) == 3


async def test_a_registration_that_the_provider_forgot_is_redone(profile, site):
    forgotten, issue = (await profile.login(site.url))["client_id"], site.routes["/token"]
    await profile.alter_tokens(site.url, access_token="revoked-token")
    refusal = 401, {}, {"error": "invalid_client"}
    site.routes["/token"] = lambda request: (
        refusal if f"={forgotten}&" in f"{request.body}&" else issue(request)
    )
    person = FakeUser()
    async with profile.connected(site.url, person=person):
        assert query(person.urls[0])["client_id"] != forgotten


async def test_logout_revokes_and_forgets(profile, site):
    site.provider["revocation_endpoint"] = f"{site.origin}/revoke"
    site.routes["/revoke"] = lambda _: (200, {}, None)
    await profile.login(site.url)
    account = profile.connection(site.url).account
    assert str(profile.store.file) in (await account.sign_in_status()).location
    assert "also revoked" in await account.logout()
    assert "token=refresh-" in site.asked("/revoke")[0].body
    assert (await account.sign_in_status(), await account.access_token(), await account.logout()) == (
        None,
        "",
        "",
    )


async def test_logout_says_when_the_tokens_stay_valid(profile, site):
    await profile.login(site.url)
    assert "stay valid until they expire" in await profile.connection(site.url).account.logout()


async def test_damaged_credentials_are_named_and_logout_clears_them(profile, site):
    await profile.login(site.url)
    profile.store.file.write_text(profile.store.file.read_text().replace("grants", "oops"))
    with pytest.raises(Failure, match="damaged"):
        await profile.connection(site.url).connect()
    assert await profile.connection(site.url).account.logout()
    assert await profile.connection(site.url).account.sign_in_status() is None
