"""Reads a JWT's claims in order to explain them. No signature is checked, so they prove nothing."""

import base64
import re
import time
from pathlib import Path

from coco_tui.client.oauth.failure import OAuthFailure
from coco_tui.util import files
from coco_tui.util.jsonvalue import JsonError, JsonObject, as_list, as_object, as_text, loads
from coco_tui.util.text import format_duration

_CLOCK_SKEW = 60


def claims_of(token: str) -> JsonObject:
    """Return a JWT's claims, or an empty object for any other token."""
    try:
        _, payload, _ = token.split(".")
        return as_object(loads(base64.urlsafe_b64decode(payload + "==")))
    except (ValueError, JsonError):
        return {}


def audiences(claims: JsonObject) -> list[str]:
    return [each for each in map(as_text, as_list(claims.get("aud")) or [claims.get("aud")]) if each]


def time_problem(claims: JsonObject) -> str:
    """Say that a token has expired or is not yet valid, or return ""."""
    now, expiry, start = time.time(), claims.get("exp"), claims.get("nbf")
    if isinstance(expiry, int | float) and 0 <= expiry <= now:
        return f"expired {format_duration(now - expiry)} ago"
    if isinstance(start, int | float) and start > now + _CLOCK_SKEW:
        return "is not valid yet"
    return ""


def read_jwt(file: str, what: str) -> str:
    """Return the current JWT in a file. Platforms replace such a file, so it is read for each use."""
    token = files.read_text(Path(file).expanduser()).strip()
    if not (claims := claims_of(token)):
        raise OAuthFailure(f"{file} holds no JWT", f"Put {what} in it, and nothing else.")
    # All of the text is sent, and a saved token response would have other secrets in it.
    if not re.fullmatch(r"[\w-]+=*\.[\w-]+=*\.[\w-]*=*", token, re.ASCII):
        raise OAuthFailure(
            f"{file} holds more than a JWT", f"Put {what} in it on one line, with no name and no quotes."
        )
    if problem := time_problem(claims):
        raise OAuthFailure(f"{what} in {file} {problem}", "Get a new one, or check this machine's clock.")
    return token
