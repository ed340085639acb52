import asyncio
import socket
from urllib.parse import parse_qsl

import httpx2
import jwt
import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa

from coco_tui.client.calls import CALL_TOOL, Call, Status
from coco_tui.client.failures import Failure, Step
from coco_tui.config.oauth_settings import OAuthSettings
from coco_tui.errors import CocoError
from tests.oauth.support import FakeUser, query
from tests.support.mock import mock_http


@pytest.mark.parametrize("protocol", ["legacy", "modern"])
@pytest.mark.parametrize("has_browser", [False, True])
async def test_a_sign_in_ends_by_paste_or_by_callback(profile, guarded, protocol, has_browser):
    person = FakeUser(has_browser=has_browser)
    async with profile.connected(guarded, person=person, protocol=protocol) as connection:
        assert (await connection.run(Call(CALL_TOOL, "add", {"a": 1, "b": 2}))).status is Status.OK
    assert [query(url)["code_challenge_method"] for url in person.urls] == ["S256"]


async def test_a_server_on_http_and_sse_can_be_signed_in_to(profile):
    with mock_http("--oauth", "--transport", "sse") as url:
        async with profile.connected(url, person=FakeUser(), transport="sse") as connection:
            assert connection.live.handshake_result.server_info["name"] == "weather"
        assert (await profile.login(url))["resource"] == url


async def test_a_wrong_paste_is_explained_and_asked_for_again(profile, guarded):
    person = FakeUser(
        lambda url, _: url,
        lambda *_: "hello",
        lambda _, redirect: redirect.replace("state=", "state=x"),
        lambda _, redirect: f" '{redirect[7:40]}\r\n  {redirect[40:]}' ",
    )
    await profile.connection(guarded, person=person).account.login()
    for problem, words in zip(
        person.problems, ["sign-in address", "no code", "another sign-in"], strict=True
    ):
        assert words in problem


async def test_other_visitors_to_the_callback_do_not_end_the_sign_in(profile, guarded):
    class Browsing(FakeUser):
        async def obtain_redirect(self, page):
            address = httpx2.URL(page.redirect_uri)
            _, self.silent = await asyncio.open_connection(address.host, address.port)
            async with httpx2.AsyncClient(trust_env=False) as browser:
                self.statuses = [
                    (await browser.get(address.join(target))).status_code
                    for target in ("/favicon.ico", "?code=old-code&state=old")
                ]
            return await super().obtain_redirect(page)

    person = Browsing(has_browser=True)
    assert (await profile.connection(guarded, person=person).account.login()).is_renewable
    assert person.statuses == [404, 404]
    person.silent.close()


async def test_the_redirects_host_port_and_path_can_be_pinned(profile, guarded, free_port):
    uri, person = f"http://localhost:{free_port}/my/callback", FakeUser(has_browser=True)
    await profile.connection(guarded, OAuthSettings(redirect_uri=uri), person).account.login()
    assert query(person.urls[0])["redirect_uri"] == uri


async def test_a_redirect_elsewhere_is_pasted_back(profile, guarded):
    uri = "https://app.example/callback"
    assert (await profile.login(guarded, OAuthSettings(redirect_uri=uri)))["redirect_uri"] == uri


async def test_a_busy_port_is_a_clear_error(profile, guarded):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        with pytest.raises(Failure, match=f"port {port}: address already in use\n.*--callback-port"):
            await profile.login(guarded, OAuthSettings(callback_port=port))


async def test_without_oauth_settings_a_401_surfaces_and_nobody_is_asked(profile, site):
    person = FakeUser()
    with pytest.raises(Failure, match="401") as raised:
        await profile.connection(site.url, None, person).connect()
    assert (raised.value.step, person.urls, len(site.seen)) == (Step.AUTHORIZATION, [], 1)


async def test_unattended_a_needed_sign_in_fails_at_once(profile, site):
    with pytest.raises(Failure, match="coco-mcp --cli login"):
        await profile.connection(site.url).connect()
    assert len(site.seen) == 1


@pytest.mark.parametrize("given", [{"bearer_token": "mine"}, {"headers": {"Authorization": "Bearer mine"}}])
async def test_a_given_token_is_sent_and_oauth_never_stands_in_for_it(profile, site, given):
    await profile.login(site.url)
    site.seen.clear()
    with pytest.raises(Failure, match="401"):
        await profile.connection(site.url, person=FakeUser(), **given).connect()
    assert [each.headers["authorization"] for each in site.seen] == ["Bearer mine"]


async def test_clients_that_need_no_registration_work_where_there_is_none(profile):
    with mock_http("--oauth", "--fault", "no-registration") as url:
        with pytest.raises(Failure, match="--client-id"):
            await profile.login(url)
        for client in (OAuthSettings("coco-public"), OAuthSettings("coco-client", "coco-secret")):
            person = FakeUser()
            async with profile.connected(url, client, person):
                assert query(person.urls[0])["client_id"] == client.client_id


async def test_a_metadata_document_is_the_client_id(profile, guarded):
    document = "https://coco.example/client.json"
    assert (await profile.login(guarded, OAuthSettings(client_metadata_url=document)))[
        "client_id"
    ] == document


async def test_a_wrong_iss_stops_the_sign_in_before_the_code_is_redeemed(profile):
    with mock_http("--oauth", "--fault", "wrong-iss") as url, pytest.raises(Failure, match="iss"):
        await profile.login(url)
    assert not profile.token_requests()


@pytest.mark.parametrize(
    ("make_key", "algorithm"),
    [
        (lambda: ec.generate_private_key(ec.SECP384R1()), "ES384"),
        (lambda: rsa.generate_private_key(65537, 2048), "RS256"),
        (ed25519.Ed25519PrivateKey.generate, "EdDSA"),
    ],
)
async def test_a_private_key_signs_the_clients_assertion(profile, site, tmp_path, make_key, algorithm):
    key, file = make_key(), tmp_path / "key.pem"
    pem = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    file.write_bytes(b"\xef\xbb\xbf" + pem.replace(b"\n", b"\r\n"))
    async with profile.connected(
        site.url, OAuthSettings("ci", private_key_file=str(file), client_credentials=True)
    ):
        assertion = dict(parse_qsl(site.asked("/token")[0].body))["client_assertion"]
    assert jwt.decode(assertion, key.public_key(), [algorithm], audience=site.origin)["sub"] == "ci"
    assert assertion.encode() not in b"".join(profile.log)


async def test_a_file_that_holds_no_key_is_named(profile, site, tmp_path):
    (file := tmp_path / "key.pem").write_text("not a key")
    with pytest.raises(CocoError, match=f"{file} holds no private key"):
        await profile.login(site.url, OAuthSettings("ci", private_key_file=str(file)))


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"client_credentials": True}, "need a client id"),
        ({"client_secret": "some-secret"}, "needs its client id"),
        ({"client_metadata_url": "http://coco.example/client.json"}, "metadata URL"),
        ({"redirect_uri": "localhost:80/x"}, "redirect URI is not usable"),
        ({"redirect_uri": "http://localhost:81/x", "callback_port": 82}, "different ports"),
        ({"resource": "https://a.example/b/../c"}, "resource is not usable"),
    ],
)
async def test_settings_that_cannot_work_are_refused_before_anything_is_sent(profile, site, settings, words):
    with pytest.raises(CocoError, match=words):
        await profile.login(site.url, OAuthSettings(**settings))
    assert not site.seen


async def test_no_secret_of_a_sign_in_reaches_the_log(profile, site):
    site.routes["/register"] = lambda _: (201, {}, {"client_id": "app", "client_secret": "hush hush+1"})
    site.provider["token_endpoint_auth_methods_supported"] = ["client_secret_basic"]
    async with profile.connected(site.url, person=FakeUser()) as connection:
        token = await connection.account.access_token()
    redeemed = site.asked("/token")[0]
    form, log = dict(parse_qsl(redeemed.body)), b"".join(profile.log).decode()
    refresh_token = (await profile.grant(site.url)).tokens["refresh_token"]
    basic = redeemed.headers["authorization"].split()[1]
    for secret in (token, refresh_token, form["code"], form["code_verifier"], "hush", basic):
        assert secret not in log
    assert "grant_type=authorization_code" in log
