import base64
import hashlib

import httpx2
import pytest
from mcp import Client
from mcp.client.oauth import BrowserAuth

from tests.mock.raw_client import connect
from tests.support.mock import mock_http

VERIFIER = "v" * 43
CHALLENGE = base64.urlsafe_b64encode(hashlib.sha256(VERIFIER.encode()).digest()).decode().rstrip("=")
REDIRECT = "http://127.0.0.1:1/callback"
RESOURCE_METADATA = "/.well-known/oauth-protected-resource/mcp"
SERVER_METADATA = "/.well-known/oauth-authorization-server"


class Provider:
    def __init__(self, url):
        self.url, self.origin = url, url.removesuffix("/mcp")

    def get(self, path, **params):
        return httpx2.get(self.origin + path, params=params)

    def authorize(self, client_id="coco-public", **changes):
        params = {"response_type": "code", "client_id": client_id, "redirect_uri": REDIRECT, "state": "s"}
        params |= {"code_challenge": CHALLENGE, "code_challenge_method": "S256", **changes}
        return httpx2.URL(self.get("/authorize", **params).headers["location"]).params

    def token(self, grant_type, client_id="coco-public", **form):
        form |= {"grant_type": grant_type, "client_id": client_id}
        return httpx2.post(f"{self.origin}/token", data=form).json()

    def login(self, client_id="coco-public", verifier=VERIFIER, **changes):
        code = self.authorize(client_id, **changes)["code"]
        return self.token("authorization_code", client_id, code=code, code_verifier=verifier)

    def call(self, tokens, name="alerts"):
        with connect(self.url) as client:
            client.http.headers["Authorization"] = f"Bearer {tokens['access_token']}"
            return client.post("tools/call", name=name)


@pytest.fixture(scope="module")
def provider():
    with mock_http("--oauth") as url:
        yield Provider(url)


def test_the_challenge_leads_to_registration_and_a_token(provider):
    assert provider.origin + RESOURCE_METADATA in provider.get("/mcp").headers["www-authenticate"]
    assert provider.get(RESOURCE_METADATA).json()["resource"] == provider.url
    metadata = provider.get(SERVER_METADATA).json()
    wanted = {"redirect_uris": [REDIRECT], "token_endpoint_auth_method": "none"}
    client_id = httpx2.post(metadata["registration_endpoint"], json=wanted).json()["client_id"]
    assert provider.authorize(client_id)["iss"] == metadata["issuer"]
    assert provider.call(provider.login(client_id)).status_code == 200


async def test_the_sdk_signs_in_and_steps_up(provider):
    scopes = []

    async def note_scope(request):
        if request.url.path == "/authorize":
            scopes.append(request.url.params["scope"])

    async def browse(address):
        async with httpx2.AsyncClient(
            follow_redirects=True, event_hooks={"request": [note_scope]}
        ) as browser:
            await browser.get(address)

    async with Client(provider.url, auth=BrowserAuth("test", open_url=browse)) as client:
        assert not (await client.call_tool("reset_station")).is_error
    assert ["weather:admin" in scope for scope in scopes] == [False, True]


def test_pkce_is_enforced(provider):
    assert provider.authorize(code_challenge="")["error"] == "invalid_request"
    assert provider.login(verifier="wrong")["error"] == "invalid_grant"


def test_a_refresh_token_works_once(provider):
    old = provider.login("https://client.example/metadata.json")["refresh_token"]
    first, second = (
        provider.token("refresh_token", "https://client.example/metadata.json", refresh_token=old)
        for _ in "12"
    )
    assert (provider.call(first).status_code, second["error"]) == (200, "invalid_grant")


def test_client_credentials_need_the_secret(provider):
    assert provider.token("client_credentials", "coco-client")["error"] == "invalid_client"
    form, secret = {"grant_type": "client_credentials"}, ("coco-client", "coco-secret")
    assert (
        provider.call(httpx2.post(f"{provider.origin}/token", data=form, auth=secret).json()).status_code
        == 200
    )


def test_the_admin_tool_needs_a_wider_scope(provider):
    refusal = provider.call(provider.login(), "reset_station")
    assert (refusal.status_code, refusal.json()) == (403, {"error": "insufficient_scope"})
    assert (
        provider.call(provider.login(scope="weather:read weather:admin"), "reset_station").status_code == 200
    )


def test_misconfigurations_show_in_metadata_and_grants():
    names = "bare-challenge wrong-resource openid-only issuer-mismatch no-pkce no-registration wrong-iss"
    names += " no-new-refresh-token no-resource-on-refresh"
    with mock_http("--oauth", "--token-lifetime=0", *(f"--fault={name}" for name in names.split())) as url:
        provider = Provider(url)
        assert "resource_metadata" not in provider.get("/mcp").headers["www-authenticate"]
        assert provider.get(RESOURCE_METADATA).json()["resource"] != url
        assert provider.get(SERVER_METADATA).status_code == 404
        metadata = provider.get("/.well-known/openid-configuration").json()
        assert not {"registration_endpoint", "code_challenge_methods_supported"} & metadata.keys()
        assert provider.origin not in (metadata["issuer"], provider.authorize()["iss"])
        tokens = provider.login()
        assert provider.call(tokens).status_code == 401
        refresh = {"refresh_token": tokens["refresh_token"]}
        assert provider.token("refresh_token", resource=url, **refresh)["error"] == "invalid_request"
        for _ in range(2):
            assert provider.token("refresh_token", **refresh).keys() == tokens.keys() - {"refresh_token"}


def test_resource_metadata_and_the_token_endpoint_can_be_broken():
    with mock_http("--oauth", "--fault=no-resource-metadata", "--fault=token-error") as url:
        assert Provider(url).get(RESOURCE_METADATA).status_code == 404
        assert Provider(url).login()["error"] == "invalid_grant"
