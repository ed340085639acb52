import asyncio
import time

import pytest

from coco_tui.client.calls import CALL_TOOL, Call, Status
from coco_tui.client.failures import Failure, Step
from coco_tui.config.oauth_settings import OAuthSettings
from coco_tui.errors import CocoError
from tests.oauth.support import Person, query
from tests.support.mock import mock_http

PING = Call("ping")
RESET = Call(CALL_TOOL, "reset_station", {})


def grants_asked(desk):
    return [each["grant_type"] for each in desk.token_requests()]


class Quitter(Person):
    async def obtain_redirect(self, *arguments):
        await super().obtain_redirect(*arguments)
        raise CocoError("the sign-in was cancelled")


async def test_a_server_that_never_challenges_never_touches_the_secret_store(desk, site):
    desk.store.get = lambda _key: pytest.fail("the store was read")
    site.is_open = True
    async with desk.connected(site.url, None) as connection:
        assert (await connection.run(PING)).status is Status.OK


async def test_an_expired_token_is_refreshed_after_a_restart_without_discovery(desk, guarded):
    await desk.login(guarded, OAuthSettings("coco-client", "coco-secret"))
    before = await desk.grant(guarded)
    assert before.expires_at > time.time()
    await desk.alter_tokens(guarded, expires_at=1)
    desk.log.clear()
    async with desk.connected(guarded, None):
        assert [each["text"] for each in desk.events("oauth")] == [f"POST {before.issuer}/token"]
        assert (await desk.grant(guarded)).tokens["refresh_token"] != before.tokens["refresh_token"]


async def test_a_401_tries_one_refresh_before_anyone_is_asked(desk, guarded):
    await desk.login(guarded)
    await desk.alter_tokens(guarded, access_token="revoked-token")
    person = Person()
    async with desk.connected(guarded, person=person):
        assert (person.urls, grants_asked(desk)) == ([], ["authorization_code", "refresh_token"])


async def test_a_refresh_without_a_new_refresh_token_keeps_the_old_one(desk, site):
    await desk.login(site.url)
    kept = (await desk.grant(site.url)).tokens["refresh_token"]
    site.routes["/token"] = lambda _: (200, {}, {"access_token": "access-new"})
    await desk.alter_tokens(site.url, expires_at=1)
    assert await desk.connection(site.url).account.access_token() == "access-new"
    assert (await desk.grant(site.url)).tokens["refresh_token"] == kept


async def test_many_cocos_refreshing_at_once_spend_the_refresh_token_once(desk, guarded):
    await desk.login(guarded)
    await desk.alter_tokens(guarded, expires_at=1)
    tokens = await asyncio.gather(*(desk.connection(guarded).account.access_token() for _ in range(20)))
    assert set(tokens) == {(await desk.grant(guarded)).access_token}
    assert grants_asked(desk).count("refresh_token") == 1


async def test_a_cancelled_refresh_still_stores_what_it_got(desk, site):
    await desk.login(site.url)
    await desk.alter_tokens(site.url, expires_at=1)
    loop = asyncio.get_running_loop()

    def rotate(_):
        loop.call_soon_threadsafe(task.cancel)
        return 200, {}, {"access_token": "access-new", "refresh_token": "refresh-new"}

    site.routes["/token"] = rotate
    task = asyncio.create_task(desk.connection(site.url).account.access_token())
    await asyncio.wait([task])
    assert task.cancelled()
    assert (await desk.grant(site.url)).tokens["refresh_token"] == "refresh-new"


async def test_an_outage_of_the_provider_loses_nothing_and_asks_nobody(desk, site):
    await desk.login(site.url)
    await desk.alter_tokens(site.url, access_token="revoked-token")
    site.routes["/token"], person = lambda _: (503, {}, {}), Person()
    with pytest.raises(Failure, match="503"):
        await desk.connection(site.url, person=person).connect()
    assert not person.urls
    assert (await desk.grant(site.url)).is_renewable


@pytest.mark.parametrize("oauth", [None, OAuthSettings()])
async def test_unattended_a_refused_refresh_gives_its_reason_and_names_login(desk, guarded, oauth):
    await desk.login(guarded)
    await desk.alter_tokens(guarded, access_token="revoked-token", refresh_token="spent-token", expires_at=1)
    with pytest.raises(Failure, match=r"invalid_grant.*\n.*--cli login"):
        await desk.connection(guarded, oauth).connect()


async def test_a_provider_that_refuses_the_resource_on_refresh_needs_no_new_sign_in(desk):
    with mock_http("--oauth", "--fault", "no-resource-on-refresh") as url:
        await desk.login(url)
        await desk.alter_tokens(url, access_token="revoked-token")
        with pytest.raises(Failure, match="--omit-resource refresh"):
            await desk.connection(url, None).connect()
        async with desk.connected(url, OAuthSettings(omit_resource="refresh")):
            assert "resource" not in desk.token_requests()[-1]


@pytest.mark.parametrize("person", [Person, Quitter])
async def test_concurrent_401s_lead_to_one_sign_in(desk, site, person):
    await desk.login(site.url)
    person = person()
    async with desk.connected(site.url, person=person) as connection:
        await connection.account.logout()
        outcomes = await asyncio.gather(*(connection.run(PING) for _ in range(5)))
    assert len(person.urls) == 1
    assert {each.status for each in outcomes} == {Status.FAILED if isinstance(person, Quitter) else Status.OK}


async def test_a_server_that_refuses_every_token_asks_for_one_sign_in(desk, site):
    site.routes["/token"], person = lambda _: (200, {}, {"access_token": "useless-token"}), Person()
    with pytest.raises(Failure, match="401"):
        await desk.connection(site.url, person=person).connect()
    assert len(person.urls) == 1


async def test_a_missing_scope_leads_to_a_sign_in_that_keeps_the_earlier_scopes(desk, guarded):
    person = Person()
    async with desk.connected(guarded, person=person) as connection:
        assert (await connection.run(RESET)).status is Status.OK
    assert set(query(person.urls[1])["scope"].split()) == {"weather:read", "weather:admin", "offline_access"}


async def test_unattended_a_missing_scope_is_named_with_the_login_that_gets_it(desk, guarded):
    await desk.login(guarded)
    async with desk.connected(guarded, None) as connection:
        failure = (await connection.run(RESET)).failure
    assert failure.step is Step.AUTHORIZATION
    assert "--scope 'weather:read offline_access weather:admin'" in failure.hint


@pytest.mark.parametrize(("scope", "sign_ins"), [(lambda _: "admin", 1), (lambda count: f"s{count}", 2)])
async def test_step_up_is_bounded(desk, site, scope, sign_ins):
    await desk.login(site.url)

    def refuse(_):
        return (
            403,
            {"WWW-Authenticate": f'Bearer error="insufficient_scope", scope="{scope(len(site.seen))}"'},
            {},
        )

    site.routes["/mcp"], person = refuse, Person()
    with pytest.raises(Failure, match="403"):
        await desk.connection(site.url, person=person).connect()
    assert len(person.urls) == sign_ins


async def test_client_credentials_renew_and_step_up_with_nobody_there(desk, guarded):
    await desk.login(guarded, OAuthSettings("coco-client", "coco-secret", client_credentials=True))
    await desk.alter_tokens(guarded, expires_at=1)
    async with desk.connected(guarded, None) as connection:
        assert (await connection.run(RESET)).status is Status.OK
    assert grants_asked(desk) == ["client_credentials"] * 3


async def test_tokens_for_other_scopes_are_not_used(desk, guarded):
    await desk.login(guarded)
    assert await desk.connection(guarded, OAuthSettings(scopes="weather:admin")).account.standing() is None


async def test_a_registration_is_reused_until_a_sign_in_with_it_fails_or_logout(desk, site):
    first = (await desk.login(site.url))["client_id"]
    assert (await desk.login(site.url))["client_id"] == first
    with pytest.raises(CocoError, match="cancelled"):
        await desk.connection(site.url, person=Quitter()).account.login()
    assert await desk.connection(site.url).account.access_token()
    second = (await desk.login(site.url))["client_id"]
    await desk.connection(site.url).account.logout()
    assert len({first, second, (await desk.login(site.url))["client_id"]}) == 3


async def test_a_registration_that_the_provider_forgot_is_redone(desk, site):
    forgotten, issue = (await desk.login(site.url))["client_id"], site.routes["/token"]
    await desk.alter_tokens(site.url, access_token="revoked-token")
    refusal = 401, {}, {"error": "invalid_client"}
    site.routes["/token"] = lambda request: (
        refusal if f"={forgotten}&" in f"{request.body}&" else issue(request)
    )
    person = Person()
    async with desk.connected(site.url, person=person):
        assert query(person.urls[0])["client_id"] != forgotten


async def test_logout_revokes_and_forgets(desk, site):
    site.provider["revocation_endpoint"] = f"{site.origin}/revoke"
    site.routes["/revoke"] = lambda _: (200, {}, None)
    await desk.login(site.url)
    account = desk.connection(site.url).account
    assert str(desk.store.file) in (await account.standing()).location
    assert "also revoked" in await account.logout()
    assert "token=refresh-" in site.asked("/revoke")[0].body
    assert (await account.standing(), await account.access_token(), await account.logout()) == (None, "", "")


async def test_damaged_credentials_are_named_and_logout_clears_them(desk, site):
    await desk.login(site.url)
    desk.store.file.write_text(desk.store.file.read_text().replace("grants", "oops"))
    with pytest.raises(Failure, match="damaged"):
        await desk.connection(site.url).connect()
    assert await desk.connection(site.url).account.logout()
    assert await desk.connection(site.url).account.standing() is None
