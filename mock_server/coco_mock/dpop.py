"""Checks DPoP proofs (RFC 9449)."""

import base64
import hashlib
import json
import secrets

import jwt
from starlette.requests import Request

from coco_mock.oauth import OAuthError

ALGORITHMS = ["ES256", "PS256"]
_PROOFS_PER_NONCE = 4


def _digest(text: str) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(text.encode()).digest()).decode().rstrip("=")


class ProofChecker:
    """Takes each proof once, and demands one of its last two nonces. The nonce changes as it is used."""

    def __init__(self) -> None:
        self._seen: set[str] = set()
        self._nonces = [secrets.token_urlsafe(8)]

    @property
    def headers(self) -> dict[str, str]:
        return {"DPoP-Nonce": self._nonces[-1]}

    def thumbprint(self, request: Request, access_token: str = "") -> str:
        """Return the thumbprint of the key that signed the request's proof, or raise."""
        proof = request.headers.get("dpop", "")
        try:
            header = jwt.get_unverified_header(proof)
            key = jwt.PyJWK(header["jwk"], header["alg"]).key
            claims = jwt.decode(proof, key, ALGORITHMS, options={"require": ["jti", "iat"]}, leeway=60)
        except (jwt.PyJWTError, KeyError):
            raise OAuthError("invalid_dpop_proof", "The DPoP proof is missing or not valid.") from None
        expected = (
            request.method,
            str(request.url.replace(query="")),
            _digest(access_token) if access_token else None,
        )
        is_right = (
            tuple(map(claims.get, ("htm", "htu", "ath"))) == expected and header.get("typ") == "dpop+jwt"
        )
        if not is_right or "d" in header["jwk"] or claims["jti"] in self._seen:
            raise OAuthError("invalid_dpop_proof", "The DPoP proof is not for this request.")
        if claims.get("nonce") not in self._nonces[-2:]:
            raise OAuthError("use_dpop_nonce", "Put the nonce in the proof.")
        self._seen.add(claims["jti"])
        if len(self._seen) % _PROOFS_PER_NONCE == 0:
            self._nonces.append(secrets.token_urlsafe(8))
        names = ("crv", "kty", "x", "y") if header["jwk"]["kty"] == "EC" else ("e", "kty", "n")
        return _digest(json.dumps({name: header["jwk"][name] for name in names}, separators=(",", ":")))
