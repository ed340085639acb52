"""The bearer token that HTTP clients must present."""

import secrets

from coco_tui.errors import CocoError
from coco_tui.secrets.secret_store import LockedKeyringError, NoKeyringError, SecretStore

KEY = "gateway-token"

_MIN_LENGTH = 16


def stored_token(store: SecretStore, *, renew: bool = False) -> tuple[str, bool]:
    """Return the token and whether it was just created. This may block on the keyring."""
    try:
        if not renew and (token := store.get(KEY)):
            return token, False
    except LockedKeyringError as error:
        # A new token would shut out every client that has the stored one.
        raise CocoError(error.message, "Unlock it, or make a new token with `serve --new-token`.") from None
    except NoKeyringError:
        pass
    token = f"coco_{secrets.token_urlsafe(32)}"
    store.put(KEY, token)
    return token, True


def validate_token(token: str) -> str:
    if len(token) < _MIN_LENGTH or not all("!" <= character <= "~" for character in token):
        raise CocoError(
            f"the token must be at least {_MIN_LENGTH} ASCII characters, without spaces",
            "Choose another, or leave out --token-env to use one that Coco makes.",
        )
    return token
