import socket

import pytest

from coco_tui.client.failures import Failure, Step
from coco_tui.config.oauth_settings import OAuthSettings
from tests.oauth.support import FakeUser, query, serve_site

RESOURCE = "/.well-known/oauth-protected-resource"
PROVIDER = "/.well-known/oauth-authorization-server"


def tried(profile):
    return [
        each["url"]
        for each in profile.events("http")
        if "/mcp" not in each["url"] or "well-known" in each["url"]
    ]


async def test_discovery_starts_from_the_challenge_then_tries_the_path_and_the_root(profile, site):
    site.challenge = f'Bearer resource_metadata="{site.origin}/named"'
    site.routes[RESOURCE] = site.routes[f"{RESOURCE}/mcp"]
    site.routes[f"{RESOURCE}/mcp"] = lambda _: (401, {}, {})
    async with profile.connected(site.url, person=FakeUser()):
        assert tried(profile)[:3] == [site.origin + path for path in ("/named", f"{RESOURCE}/mcp", RESOURCE)]


async def test_both_provider_documents_are_tried_with_the_issuers_path_kept(profile, site):
    site.provider["issuer"] = issuer = f"{site.origin}/tenant"
    site.resource["authorization_servers"] = [issuer]
    site.routes["/tenant/.well-known/openid-configuration"] = site.routes.pop(PROVIDER)
    await profile.login(site.url)
    paths = (
        f"{PROVIDER}/tenant",
        "/.well-known/openid-configuration/tenant",
        "/tenant/.well-known/openid-configuration",
    )
    assert tried(profile)[1:4] == [site.origin + path for path in paths]


async def test_the_resource_is_sent_as_published_with_no_slash_added(profile, site):
    site.resource["resource"] = site.origin
    assert (await profile.login(site.url))["resource"] == site.origin
    assert profile.token_requests()[0]["resource"] == site.origin


@pytest.mark.parametrize(
    ("settings", "sent"),
    [
        ({"resource": "api://weather"}, ["api://weather"] * 3),
        ({"resource": "api://weather", "omit_resource": "refresh"}, ["api://weather", "api://weather", None]),
        ({"omit_resource": "always"}, [None] * 3),
    ],
)
async def test_the_resource_can_be_overridden_or_left_out(profile, site, settings, sent):
    asked = await profile.login(site.url, OAuthSettings(**settings))
    await profile.alter_tokens(site.url, expires_at=1)
    await profile.connection(site.url, None).account.access_token()
    assert [each.get("resource") for each in (asked, *profile.token_requests())] == sent


@pytest.mark.parametrize(
    ("own", "challenged", "published", "expected"),
    [
        ("mine", "asked", ["listed"], "mine"),
        ("", "asked", ["listed"], "asked"),
        ("", "", ["listed"], "listed"),
        ("", "", [], None),
    ],
)
async def test_scopes_come_from_the_user_the_challenge_or_the_resource(
    profile, site, own, challenged, published, expected
):
    site.challenge = f'Bearer scope="{challenged}"'
    site.resource["scopes_supported"] = published
    site.provider["scopes_supported"] = ["everything", "else"]
    assert (await profile.login(site.url, OAuthSettings(scopes=own))).get("scope") == expected


@pytest.mark.parametrize(
    ("published", "advertised", "expected"),
    [
        (["read"], ["offline_access"], "read offline_access"),
        (["read"], [], "read"),
        (["read", "offline_access"], [], "read"),
    ],
)
async def test_offline_access_is_requested_only_where_advertised(
    profile, site, published, advertised, expected
):
    site.resource["scopes_supported"], site.provider["scopes_supported"] = published, advertised
    assert (await profile.login(site.url))["scope"] == expected


@pytest.mark.parametrize("page", ["javascript:alert(1)", "file:///sign-in", None])
async def test_only_an_http_sign_in_address_is_shown(profile, site, page):
    site.provider["authorization_endpoint"] = page
    person = FakeUser()
    with pytest.raises(Failure, match="http"):
        await profile.connection(site.url, person=person).connect()
    assert not person.urls
    assert not site.asked("/register")


async def test_a_provider_out_of_reach_is_an_authorization_failure(profile, site):
    with serve_site() as gone:
        site.resource["authorization_servers"] = [gone.origin]
    with pytest.raises(Failure, match="an OAuth request failed at TCP") as raised:
        await profile.connection(site.url, person=FakeUser()).connect()
    assert raised.value.step is Step.AUTHORIZATION


async def test_headers_and_tokens_stay_at_the_servers_origin(profile, site):
    with serve_site() as provider:
        site.resource["authorization_servers"] = [provider.origin]
        async with profile.connected(site.url, person=FakeUser(), headers={"X-Api-Key": "gateway-key"}):
            pass
        with pytest.raises(Failure, match="401"):
            await profile.connection(provider.url, None).connect()
    assert all(each.headers["x-api-key"] == "gateway-key" for each in site.seen)
    assert provider.asked("/token")
    assert not any(each.headers.keys() & {"x-api-key", "authorization"} for each in provider.seen)


async def test_oauth_requests_take_the_servers_proxy(profile, site):
    with serve_site() as proxy:
        proxy.routes = site.routes
        await profile.connection(site.url, person=FakeUser(), proxy=proxy.origin).account.login()
    assert [query(each.path).keys() >= {"state"} for each in site.seen] == [True]
    assert proxy.asked("/token")[0].path == f"{site.origin}/token"


async def test_a_new_issuer_gets_a_registration_of_its_own(profile, site):
    first = await profile.login(site.url)
    with serve_site() as provider:
        provider.routes["/register"] = lambda _: (201, {}, {"client_id": "second"})
        site.resource["authorization_servers"] = [provider.origin]
        second = await profile.login(site.url)
    assert second["client_id"] == "second"
    assert second["redirect_uri"].split("/")[3] != first["redirect_uri"].split("/")[3]
    assert first["client_id"] not in repr(provider.seen)


async def test_a_pre_registered_secret_does_not_follow_the_server_to_a_new_issuer(profile, site):
    client = OAuthSettings(client_id="ours", client_secret="our-secret", client_credentials=True)
    await profile.login(site.url, client)
    with serve_site() as provider:
        site.resource["authorization_servers"] = [provider.origin]
        with pytest.raises(Failure, match=f"belongs to {site.origin}"):
            await profile.login(site.url, client)
        assert not provider.asked("/token")
        await profile.login(site.url, client.overridden_by(OAuthSettings(issuer=provider.origin)))
        assert provider.asked("/token")


async def test_a_silent_provider_is_held_to_the_servers_timeout(profile, site):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        site.resource["authorization_servers"] = [f"http://127.0.0.1:{silent.getsockname()[1]}"]
        with pytest.raises(Failure, match=r"discovery did not finish in 0\.3 s"):
            await profile.connection(site.url, person=FakeUser(), timeout=0.3).account.login()


async def test_no_token_is_fetched_or_sent_over_plain_http_unless_that_is_allowed(profile, site):
    # The site is the proxy too, so this name is never looked up.
    origin = "http://mcp.invalid"
    url, client = f"{origin}/mcp", OAuthSettings("ci", "ci-secret", client_credentials=True)
    site.resource |= {"resource": url, "authorization_servers": [origin]}
    site.provider = {"issuer": origin, "token_endpoint": f"{origin}/token"}
    with pytest.raises(Failure, match="--allow-insecure-token"):
        await profile.connection(url, client, proxy=site.origin).connect()
    assert not site.asked("/token")
    async with profile.connected(url, client, proxy=site.origin, allow_insecure_token=True):
        pass
    site.seen.clear()
    with pytest.raises(Failure, match="unencrypted"):
        await profile.connection(url, None, proxy=site.origin).connect()
    assert not site.seen
