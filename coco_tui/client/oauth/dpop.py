"""Signs the proofs that bind a token to a private key (DPoP, RFC 9449)."""

import hashlib
import json
import secrets
import time
from collections.abc import Sequence
from typing import Any, Self

import httpx2
import jwt
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from jwt.utils import base64url_encode

from coco_tui.client.oauth.failure import OAuthFailure
from coco_tui.util.jsonvalue import JsonObject

# In order of preference.
ALGORITHMS = ("ES256", "ES384", "ES512", "EdDSA", "PS256", "PS384", "PS512", "RS256", "RS384", "RS512")
_CURVES = {"ES256": ec.SECP256R1(), "ES384": ec.SECP384R1(), "ES512": ec.SECP521R1()}
# The members of a public key, sorted as its thumbprint needs them (RFC 7638).
_PUBLIC_MEMBERS = ("crv", "e", "kty", "n", "x", "y")


def choose_algorithm(of_server: Sequence[str], of_provider: Sequence[str]) -> str:
    """Return an algorithm that both sides take. A side that lists none takes any."""
    for algorithm in ALGORITHMS:
        if all(algorithm in listed for listed in (of_server, of_provider) if listed):
            return algorithm
    server, provider = (" ".join(listed) or "any" for listed in (of_server, of_provider))
    raise OAuthFailure(
        f"no DPoP algorithm suits all sides: the server takes {server}, and the provider {provider}",
        f"Have both list one of {', '.join(ALGORITHMS)} in `dpop_signing_alg_values_supported`.",
    )


class ProofKey:
    """A private key, as a JWK, with the latest nonce of the one server that it signs for."""

    def __init__(self, jwk: JsonObject) -> None:
        self.jwk = jwk
        self._key = jwt.PyJWK(jwk).key
        self._public = {name: jwk[name] for name in _PUBLIC_MEMBERS if name in jwk}
        self._nonce = ""

    @classmethod
    def generate(cls, algorithm: str) -> Self:
        key: Any
        if algorithm in _CURVES:
            key = ec.generate_private_key(_CURVES[algorithm])
        elif algorithm == "EdDSA":
            key = ed25519.Ed25519PrivateKey.generate()
        else:
            key = rsa.generate_private_key(65537, 2048)
        return cls(jwt.get_algorithm_by_name(algorithm).to_jwk(key, as_dict=True) | {"alg": algorithm})

    @property
    def thumbprint(self) -> str:
        return _digest(json.dumps(self._public, separators=(",", ":")))

    def proof(self, method: str, url: httpx2.URL, access_token: str = "") -> str:
        """Return a proof for one request. No proof may be sent twice."""
        claims = {
            "jti": secrets.token_urlsafe(16),
            "htm": method,
            "htu": f"{url.scheme}://{url.netloc.decode()}{url.raw_path.decode().partition('?')[0]}",
            "iat": int(time.time()),
            **({"ath": _digest(access_token)} if access_token else {}),
            **({"nonce": self._nonce} if self._nonce else {}),
        }
        return jwt.encode(claims, self._key, self.jwk["alg"], {"typ": "dpop+jwt", "jwk": self._public})

    def adopt_nonce(self, response: httpx2.Response) -> bool:
        """Keep the response's nonce for later proofs, and return whether it had one."""
        nonce = response.headers.get("DPoP-Nonce", "")
        self._nonce = nonce or self._nonce
        return bool(nonce)


def _digest(text: str) -> str:
    return base64url_encode(hashlib.sha256(text.encode()).digest()).decode()
