import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from coco_tui.client.oauth.credential_store import CredentialStore, Grant
from coco_tui.client.sources import delete_server, override, parse_address, parse_saved_snapshot
from coco_tui.client.transports.network import parse_url
from coco_tui.config.oauth_settings import OAuthSettings
from coco_tui.config.secret_detection import masked
from coco_tui.config.server_spec import ServerSpec
from coco_tui.errors import CocoError
from coco_tui.secrets.masking import Masker
from coco_tui.store.store import Store

URL = "https://example.com/mcp?key=q7Zk2mWp9XvT4bLr"


@pytest.fixture
def store():
    store = Store()
    yield store
    store.close()


def test_a_given_header_replaces_the_saved_one_and_the_saved_token():
    saved = ServerSpec(url=URL, headers={"X-Team": "a", "B": "b"}, bearer_token="old")
    given = {"x-team": "c", "Authorization": "Basic d"}
    assert override(saved, {"headers": given}) == ServerSpec(url=URL, headers={"B": "b"} | given)


async def test_a_sign_in_goes_with_the_last_server_at_its_url(store):
    first = store.servers.save(ServerSpec("first", url=URL))
    last = store.servers.save(ServerSpec("last", url=f"${{ADDRESS:-{URL}}}", placeholders="standard"))
    other = store.servers.save(ServerSpec("other", url=URL + "2"))
    credential_store = CredentialStore(store.secrets, URL, Masker())
    await credential_store.put(Grant("https://issuer", OAuthSettings(), {"access_token": "granted"}))
    assert await delete_server(store, first) == ""
    assert await credential_store.grants()
    assert await delete_server(store, last) == ""
    assert not await credential_store.grants()
    await delete_server(store, other)
    assert "q7Zk" not in store.secrets.file.read_text()


async def test_a_server_whose_secrets_are_out_of_reach_is_deleted_with_a_warning(store):
    saved = store.servers.save(ServerSpec("a", url=URL))
    store.secrets.file.unlink()
    assert "keyring" in await delete_server(store, saved)
    assert not store.servers.all()


_PIECES = [
    *"'\"\\# :/@[]%?~.\n\0\udc80é",
    "stdio",
    "stdio:",
    "http://",
    "HTTPS://",
    "saved:",
    "a",
    "xn--",
    "99999",
    "::1",
]


@given(
    st.lists(st.sampled_from(_PIECES), max_size=8).map("".join), st.sampled_from(["", "stdio:", "http://"])
)
@example(".xn--", "http://")
def test_any_source_is_refused_in_words_or_reads_back_from_its_address(text, start):
    """Nothing is connected or run."""
    parse_saved_snapshot(start + text)
    try:
        spec = override(parse_address(start + text), {})
        if spec.url:
            assert parse_url(spec.url).host
    except CocoError:
        return
    assert masked(spec).address
    assert parse_address(spec.url or f"stdio:{spec.address}") == spec
