"""What the providers and proxies of companies do differently."""

from urllib.parse import parse_qsl, urlencode

import jwt
import pytest

from coco_tui.client.failures import Failure, Step
from coco_tui.config.oauth_settings import OAuthSettings
from coco_tui.errors import CocoError
from tests.oauth.support import FakeUser, query

TENANT, OTHER = "11111111-2222-3333-4444-555555555555", "99999999-2222-3333-4444-555555555555"


async def test_unlisted_pkce_is_assumed_only_on_request(profile, site):
    del site.provider["code_challenge_methods_supported"]
    with pytest.raises(CocoError, match="--assume-pkce"):
        await profile.login(site.url)
    assert (await profile.login(site.url, OAuthSettings(assume_pkce=True)))["code_challenge_method"] == "S256"
    site.provider["code_challenge_methods_supported"] = ["plain"]
    with pytest.raises(CocoError, match="S256"):
        await profile.login(site.url, OAuthSettings(assume_pkce=True))


@pytest.mark.parametrize(
    ("listed", "template", "redirect", "tid", "refusal"),
    [
        ("common", "{tenantid}/v2.0", "", TENANT, ""),
        ("organizations", "{tenantid}/v2.0", TENANT, TENANT, ""),
        ("common", "{tenantid}/v3.0", "", TENANT, "different issuer"),
        ("common", "{tenantid}/v2.0", "", OTHER, "came from the issuer"),
        ("common", "{tenantid}/v2.0", OTHER, TENANT, "came from the issuer"),
        ("common", "{tenantid}/v2.0", "a/b", TENANT, "came from the issuer"),
        (OTHER, "{tenantid}/v2.0", "", TENANT, "came from the issuer"),
    ],
)
async def test_an_issuer_template_is_checked_against_the_tenant(
    profile, site, listed, template, redirect, tid, refusal
):
    site.resource["authorization_servers"] = [f"{site.origin}/{listed}/v2.0"]
    site.provider["issuer"] = f"{site.origin}/{template}"
    site.routes[f"/{listed}/v2.0/.well-known/openid-configuration"] = lambda _: (200, {}, site.provider)
    identity = jwt.encode({"iss": f"{site.origin}/{TENANT}/v2.0", "tid": tid}, "k" * 32)
    site.routes["/token"] = lambda _: (200, {}, {"access_token": "access-1", "id_token": identity})
    extra = "&" + urlencode({"iss": f"{site.origin}/{redirect}/v2.0"}) if redirect else ""
    account = profile.connection(site.url, person=FakeUser(lambda _, address: address + extra)).account
    if refusal:
        with pytest.raises(CocoError, match=refusal):
            await account.login()
    else:
        await account.login()
    assert await account.access_token() == ("" if refusal else "access-1")


@pytest.mark.parametrize("needs_scope", [True, False])
async def test_a_refresh_has_the_scope_only_where_it_is_needed(profile, site, needs_scope):
    await profile.login(site.url, OAuthSettings(scopes="a b"))
    await profile.alter_tokens(site.url, expires_at=1)
    site.routes["/token"] = lambda request: (
        (200, {}, {"access_token": "access-new"})
        if ("scope=a+b" in request.body) == needs_scope
        else (400, {}, {"error": "invalid_request"})
    )
    assert await profile.connection(site.url, None).account.access_token() == "access-new"


async def test_parameters_are_added_to_every_request(profile, site):
    asked = await profile.login(site.url, OAuthSettings(auth_params={"audience": "https://api/?a=b"}))
    await profile.alter_tokens(site.url, expires_at=1)
    await profile.connection(site.url, None).account.access_token()
    forms = [dict(parse_qsl(each.body)) for each in site.asked("/token")]
    assert [each["audience"] for each in (asked, *forms)] == ["https://api/?a=b"] * 3
    other = OAuthSettings(auth_params={"audience": "other"})
    assert await profile.connection(site.url, other).account.stored_grant() is None


@pytest.mark.parametrize("status", [302, 307, 400])
async def test_an_edge_proxy_may_challenge_without_a_401(profile, site, status):
    site.routes["/edge"] = site.routes.pop("/.well-known/oauth-protected-resource/mcp")
    headers = {"Location": "/page", "WWW-Authenticate": f'Edge resource_metadata="{site.origin}/edge"'}
    site.routes["/mcp"] = lambda ask: (
        site.serve_mcp(ask) if "authorization" in ask.headers else (status, headers, {})
    )
    with pytest.raises(Failure, match="login") as raised:
        await profile.connection(site.url, None).connect()
    assert raised.value.step is Step.AUTHORIZATION
    await profile.login(site.url)
    site.seen.clear()
    async with profile.connected(site.url, None):
        assert all("authorization" in each.headers for each in site.seen)


@pytest.mark.parametrize(
    ("settings", "is_accepted", "is_pushed"),
    [
        ({}, True, False),
        ({"pushed_requests": "always"}, True, True),
        ({"client_id": "ours", "client_secret": "our-secret"}, True, True),
        ({"client_id": "ours"}, False, False),
        ({"client_id": "ours", "pushed_requests": "never"}, True, False),
    ],
)
async def test_a_request_is_pushed_where_that_may_be_needed(profile, site, settings, is_accepted, is_pushed):
    site.provider["pushed_authorization_request_endpoint"] = f"{site.origin}/par"
    site.routes["/par"] = lambda _: (201, {}, {"request_uri": "urn:1"}) if is_accepted else (400, {}, {})
    authorize = site.routes["/authorize"]

    def resolve(request):
        if "request_uri" in query(request.path):
            request.path = f"/authorize?{site.asked('/par')[-1].body}"
        return authorize(request)

    site.routes["/authorize"] = resolve
    assert ("request_uri" in await profile.login(site.url, OAuthSettings(**settings))) == is_pushed
    assert all(
        ("authorization" in each.headers) == ("client_secret" in settings) for each in site.asked("/par")
    )
