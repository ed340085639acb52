import time
from dataclasses import replace

import jwt
import pytest

from coco_mock.oauth_extensions import JWT_KEY
from coco_tui.client.oauth.credential_store import CredentialStore
from coco_tui.config.oauth_settings import OAuthSettings
from coco_tui.errors import CocoError
from coco_tui.secrets.masking import Masker
from tests.oauth.support import FakeUser, query
from tests.support.mock import mock_http


@pytest.fixture(scope="module")
def server():
    with mock_http("--oauth", "--oauth-feature", "jwt-grants", "--oauth-feature", "device") as url:
        yield url


@pytest.fixture
def origin(server):
    return server.removesuffix("/mcp")


@pytest.fixture
def company(origin):
    return OAuthSettings("coco-client", "coco-secret", idp_issuer=origin, idp_client_id="coco-public")


def token_file(folder, audience, seconds=600, key=JWT_KEY):
    file = folder / "token.jwt"
    file.write_text(f"\ufeff{jwt.encode({'aud': audience, 'exp': int(time.time()) + seconds}, key)}\r\n")
    return str(file)


def grants(profile):
    return [each["grant_type"].rpartition(":")[2] for each in profile.token_requests()]


async def test_a_workload_needs_no_client_and_reads_its_token_anew(profile, server, origin, tmp_path):
    settings = OAuthSettings(workload_token_file=token_file(tmp_path, origin))
    async with profile.connected(server, settings):
        assert b"eyJ" not in b"".join(profile.log)
    assert [(each["resource"], "client_id" in each) for each in profile.token_requests()] == [(server, False)]
    await profile.alter_tokens(server, access_token="no-longer-known")
    token_file(tmp_path, origin, key="another key of at least thirty-two bytes")
    with pytest.raises(CocoError, match="Signature"):
        await profile.connection(server, settings).connect()
    assert grants(profile) == ["jwt-bearer"] * 2


@pytest.mark.parametrize(
    ("audience", "seconds", "words"),
    [("https://other.example", 600, "is for https://other"), ("", -90, "expired")],
)
async def test_a_workload_token_that_cannot_be_right_is_not_sent(
    profile, server, tmp_path, audience, seconds, words
):
    with pytest.raises(CocoError, match=words):
        await profile.login(
            server, OAuthSettings(workload_token_file=token_file(tmp_path, audience, seconds))
        )
    assert not grants(profile)


async def test_an_id_token_is_exchanged_with_nobody_signing_in(profile, server, company, tmp_path):
    async with profile.connected(server, replace(company, id_token_file=token_file(tmp_path, "coco-public"))):
        assert grants(profile) == ["token-exchange", "jwt-bearer"]
    with pytest.raises(CocoError, match=r"at the identity provider.*Audience"):
        await profile.login(server, replace(company, id_token_file=token_file(tmp_path, "someone")))


@pytest.mark.parametrize("device", [False, True])
async def test_one_sign_in_at_the_identity_provider_keeps_renewing_tokens(profile, server, company, device):
    person = FakeUser()
    async with profile.connected(server, replace(company, device=device), person):
        assert device or query(person.urls[0])["scope"] == "openid offline_access"
    assert b"eyJ" not in b"".join(profile.log)
    grant = await profile.grant(server)
    identity = grant.identity | {"id_token": jwt.encode({"exp": 1}, JWT_KEY)}
    await CredentialStore(profile.store, server, Masker()).put(replace(grant, identity=identity))
    profile.log.clear()
    for _ in range(2):
        await profile.alter_tokens(server, expires_at=1)
        async with profile.connected(server, None):
            pass
    assert grants(profile) == ["refresh_token", *["token-exchange", "jwt-bearer"] * 2]
