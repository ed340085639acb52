import asyncio

import jwt
import pytest

from coco_tui.client import request_snippets
from coco_tui.client.calls import CALL_TOOL, Call
from coco_tui.client.oauth.challenge import as_bearer, dpop_algorithms, offers_only_dpop
from coco_tui.client.oauth.dpop import ALGORITHMS, ProofKey
from coco_tui.client.transports.network import parse_url
from coco_tui.config.oauth_settings import OAuthSettings
from coco_tui.errors import CocoError
from tests.oauth.support import FakeUser, query
from tests.support.mock import mock_http

CI = OAuthSettings("coco-client", "coco-secret", client_credentials=True)


@pytest.fixture(scope="module")
def server():
    with mock_http("--oauth", *(f"--oauth-feature={name}" for name in ("dpop", "par", "device"))) as url:
        yield url


@pytest.mark.parametrize("settings", [OAuthSettings(), OAuthSettings(device=True), CI])
async def test_a_server_that_requires_dpop_gets_it_unasked(profile, server, settings):
    async with profile.connected(server, settings, FakeUser()) as connection:
        for _ in range(6):
            await connection.live.request("tools/list")
        with pytest.raises(CocoError, match="DPoP proof"):
            request_snippets.curl_line(connection, Call(CALL_TOOL, "echo", {}))
    first = await profile.grant(server)
    await profile.alter_tokens(server, access_token="no-longer-known")
    async with profile.connected(server, None) as connection:
        await asyncio.gather(*(connection.live.request("tools/list") for _ in range(3)))
    assert (await profile.grant(server)).proof_key == first.proof_key
    assert first.proof_key["d"].encode() not in b"".join(profile.log)


async def test_a_step_up_reads_its_scopes_from_the_dpop_challenge_and_is_pushed(profile, server):
    person = FakeUser()
    async with profile.connected(server, person=person) as connection:
        await connection.run(Call(CALL_TOOL, "reset_station", {}))
    assert "weather:admin" in (await profile.grant(server)).scopes
    assert [set(query(url)) for url in person.urls] == [{"client_id", "request_uri"}] * 2


async def test_a_bearer_token_is_refused_where_a_bound_one_was_asked_for(profile, guarded):
    with pytest.raises(CocoError, match="issued a Bearer token"):
        await profile.login(guarded, OAuthSettings(dpop=True))
    await profile.login(guarded)
    assert await profile.connection(guarded, OAuthSettings(dpop=True)).account.stored_grant() is None


async def test_the_algorithm_suits_both_sides(profile, site):
    site.challenge = 'DPoP algs="ES256 ES384"'
    site.routes["/token"] = lambda _: (200, {}, {"access_token": "access-1", "token_type": "dpop"})
    site.provider["dpop_signing_alg_values_supported"] = ["ES384", "PS256"]
    await profile.login(site.url)
    assert jwt.get_unverified_header(site.asked("/token")[0].headers["dpop"])["alg"] == "ES384"
    site.provider["dpop_signing_alg_values_supported"] = ["PS256"]
    with pytest.raises(CocoError, match="no DPoP algorithm suits"):
        await profile.login(site.url)


async def test_a_server_that_always_wants_another_nonce_is_given_up_on(profile, site):
    site.routes["/token"] = lambda _: (200, {}, {"access_token": "access-1", "token_type": "DPoP"})
    await profile.login(site.url, OAuthSettings(dpop=True))
    site.routes["/mcp"] = lambda _: (
        401,
        {"WWW-Authenticate": 'DPoP error="use_dpop_nonce"', "DPoP-Nonce": "n"},
        {},
    )
    with pytest.raises(CocoError, match="401"):
        await profile.connection(site.url, None).connect()


@pytest.mark.parametrize("algorithm", ALGORITHMS[:5])
def test_a_stored_key_signs_proofs_that_name_no_query_or_password(algorithm):
    key = ProofKey(ProofKey.generate(algorithm).jwk)
    proof = key.proof("POST", parse_url("https://me:pw@a.example:443/a%20b?key=1#c"))
    public = jwt.get_unverified_header(proof)["jwk"]
    assert "d" not in public
    assert (
        jwt.decode(proof, jwt.PyJWK(public, algorithm).key, [algorithm])["htu"] == "https://a.example/a%20b"
    )


@pytest.mark.parametrize(
    ("header", "is_only_dpop", "algorithms"),
    [
        ('DPoP algs="ES256 PS256"', True, ["ES256", "PS256"]),
        ('Basic realm="a, Bearer b", dpop', True, []),
        ('Bearer scope="a", DPoP algs=ES256', False, ["ES256"]),
        ('Bearer error_description="x, DPoP y", dpop=1', False, []),
    ],
)
def test_schemes_are_told_from_parameters_and_quoted_text(header, is_only_dpop, algorithms):
    assert (offers_only_dpop(header), dpop_algorithms(header)) == (is_only_dpop, algorithms)
    assert not offers_only_dpop(as_bearer(header))
