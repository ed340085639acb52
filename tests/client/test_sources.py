import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from coco_tui.auth.detection import masked
from coco_tui.auth.masking import Masker
from coco_tui.client.network import parse_url
from coco_tui.client.oauth.vault import Grant, Vault
from coco_tui.client.sources import delete_server, override, parse_address, parse_saved_snapshot
from coco_tui.errors import CocoError
from coco_tui.oauth_settings import OAuthSettings
from coco_tui.server_spec import ServerSpec
from coco_tui.store.library import Library

URL = "https://example.com/mcp?key=q7Zk2mWp9XvT4bLr"


@pytest.fixture
def library():
    library = Library()
    yield library
    library.close()


def test_a_given_header_replaces_the_saved_one_and_the_saved_token():
    saved = ServerSpec(url=URL, headers={"X-Team": "a", "B": "b"}, bearer_token="old")
    given = {"x-team": "c", "Authorization": "Basic d"}
    assert override(saved, {"headers": given}) == ServerSpec(url=URL, headers={"B": "b"} | given)


async def test_a_sign_in_goes_with_the_last_server_at_its_url(library):
    first = library.servers.save(ServerSpec("first", url=URL))
    last = library.servers.save(ServerSpec("last", url=f"${{ADDRESS:-{URL}}}", placeholders="standard"))
    other = library.servers.save(ServerSpec("other", url=URL + "2"))
    vault = Vault(library.secrets, URL, Masker())
    await vault.put(Grant("https://issuer", OAuthSettings(), {"access_token": "granted"}))
    assert await delete_server(library, first) == ""
    assert await vault.grants()
    assert await delete_server(library, last) == ""
    assert not await vault.grants()
    await delete_server(library, other)
    assert "q7Zk" not in library.secrets.file.read_text()


async def test_a_server_whose_secrets_are_out_of_reach_is_deleted_with_a_warning(library):
    saved = library.servers.save(ServerSpec("a", url=URL))
    library.secrets.file.unlink()
    assert "keyring" in await delete_server(library, saved)
    assert not library.servers.all()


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
