"""A locked keyring is named as the cause, and nothing in it is replaced unasked."""

import keyring
import pytest
from keyring.errors import KeyringLocked

from coco_tui.client.failures import Failure
from coco_tui.config.oauth_settings import OAuthSettings
from coco_tui.errors import CocoError
from coco_tui.secrets.secret_store import SecretStore
from coco_tui.serving.bearer_token import stored_token
from tests.oauth.support import FakeUser


@pytest.fixture
def locked(tmp_path, monkeypatch):
    def refuse():
        raise KeyringLocked

    monkeypatch.setattr(keyring, "get_keyring", refuse)
    return SecretStore(tmp_path / "locked.json")


@pytest.mark.parametrize("oauth", [None, OAuthSettings()])
@pytest.mark.parametrize("person", [None, FakeUser()])
async def test_a_refused_connection_says_to_unlock_it(profile, site, locked, oauth, person):
    profile.store = locked
    with pytest.raises(Failure, match="is locked\nUnlock it"):
        await profile.connection(site.url, oauth, person).connect()
    assert not (person and person.urls)


async def test_a_person_can_still_sign_in(profile, site, locked):
    profile.store = locked
    await profile.login(site.url)
    async with profile.connected(site.url, person=FakeUser()) as connection:
        assert connection.is_signed_in


def test_the_gateway_makes_a_new_token_only_when_asked(locked):
    with pytest.raises(CocoError, match="Unlock it"):
        stored_token(locked)
    token, _ = stored_token(locked, renew=True)
    assert stored_token(locked) == (token, False)
