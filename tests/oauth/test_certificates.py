import ssl

import pytest
import trustme
from cryptography.hazmat.primitives import serialization

from coco_tui.client.failures import Failure
from coco_tui.config.oauth_settings import OAuthSettings
from tests.oauth.support import serve_site


@pytest.fixture
def secure(tmp_path, monkeypatch):
    """A site that demands a client certificate, in a folder with the files that a client may give."""
    monkeypatch.chdir(tmp_path)
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.configure_trust(context)
    context.verify_mode = ssl.CERT_REQUIRED
    authority.cert_pem.write_to_path("ca.pem")
    client = authority.issue_cert("client")
    client.cert_chain_pems[0].write_to_path("cert.pem")
    client.private_key_pem.write_to_path("key.pem")
    client.private_key_and_cert_chain_pem.write_to_path("both.pem")
    trustme.CA().issue_cert("client").private_key_and_cert_chain_pem.write_to_path("stranger.pem")
    key = serialization.load_pem_private_key(client.private_key_pem.bytes(), None)
    locked = serialization.BestAvailableEncryption(b"word")
    (tmp_path / "locked.pem").write_bytes(
        key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, locked)
    )
    with serve_site(context) as site:
        yield site


@pytest.mark.parametrize(
    "files", [{"cert_file": "both.pem"}, {"cert_file": "cert.pem", "key_file": "key.pem"}]
)
async def test_a_certificate_reaches_the_server_and_proves_the_client(profile, secure, files):
    secure.provider["mtls_endpoint_aliases"] = {"token_endpoint": f"{secure.origin}/mtls"}
    secure.routes["/mtls"] = secure.routes.pop("/token")
    client = OAuthSettings(client_id="ci", client_credentials=True)
    async with profile.connected(secure.url, client, ca_file="ca.pem", **files):
        assert "client_id=ci" in secure.asked("/mtls")[0].body


@pytest.mark.parametrize(
    ("cert", "key", "words"),
    [
        ("", "", r"[0-9] needs a client certificate[\s\S]*--cert"),
        ("stranger.pem", "", r"refused the client certificate[\s\S]*--cert"),
        ("cert.pem", "", "holds no PEM key"),
        ("cert.pem", "stranger.pem", "is not its key"),
        ("cert.pem", "locked.pem", "has a passphrase"),
        ("cert.pem", "gone.pem", "gone.pem cannot be read"),
    ],
)
async def test_a_missing_or_unusable_certificate_is_named(profile, secure, cert, key, words):
    with pytest.raises(Failure, match=words):
        await profile.connection(secure.url, None, ca_file="ca.pem", cert_file=cert, key_file=key).connect()
