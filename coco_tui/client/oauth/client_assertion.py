"""Signs the assertions with which a client proves itself by a private key (RFC 7523)."""

import secrets
import time
from collections.abc import Awaitable, Callable
from pathlib import Path

import jwt
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from coco_tui.errors import CocoError
from coco_tui.util import files

_LIFETIME = 300
_CURVES = {"secp256r1": "ES256", "secp384r1": "ES384", "secp521r1": "ES512"}
_HINT = "Give an RSA, P-256, P-384, P-521 or Ed25519 key in PEM form, with no passphrase."


def make_signer(key_file: str, client_id: str) -> Callable[[str], Awaitable[str]]:
    """Return a function that signs a JWT for an audience. The key's type decides the algorithm."""
    try:
        key = load_pem_private_key(files.read_text(Path(key_file).expanduser()).encode(), None)
    except TypeError:
        raise CocoError(f"the key in {key_file} is locked with a passphrase", _HINT) from None
    except (ValueError, UnsupportedAlgorithm):
        raise CocoError(f"{key_file} holds no private key that can be read", _HINT) from None
    if isinstance(key, rsa.RSAPrivateKey):
        algorithm = "RS256"
    elif isinstance(key, ed25519.Ed25519PrivateKey):
        algorithm = "EdDSA"
    elif isinstance(key, ec.EllipticCurvePrivateKey) and key.curve.name in _CURVES:
        algorithm = _CURVES[key.curve.name]
    else:
        raise CocoError(f"{key_file} holds a kind of key that cannot sign assertions", _HINT)

    async def sign(audience: str) -> str:
        now = int(time.time())
        claims = {"iss": client_id, "sub": client_id, "aud": audience, "jti": secrets.token_urlsafe(16)}
        return jwt.encode({**claims, "iat": now, "exp": now + _LIFETIME}, key, algorithm)

    return sign
