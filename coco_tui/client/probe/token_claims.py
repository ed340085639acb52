"""Compares a token's claims with what the server publishes about itself."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime

from coco_tui.client.oauth.claims import audiences, time_problem
from coco_tui.util.jsonvalue import JsonObject, as_text, dumps

_TIMES = ("exp", "iat", "nbf", "auth_time")


def claim_problems(
    claims: JsonObject, resources: Sequence[str], issuers: Sequence[str]
) -> Iterator[tuple[str, str]]:
    """Yield each fault in the claims, and what to change. The first resource is the published one."""
    if problem := time_problem(claims):
        yield f"it {problem}", "Get a new token, or check the clocks."
    issuer = as_text(claims.get("iss"))
    if issuer and issuers and not _is_among(issuer, issuers):
        yield (
            f"its issuer is {issuer}, but the server names {', '.join(issuers)}",
            "Get the token from a provider that the server trusts.",
        )
    meant_for = audiences(claims)
    if claims and not any(_is_among(each, resources) for each in meant_for):
        found = f"its audience is {', '.join(meant_for)}" if meant_for else "it has no audience"
        yield (
            f"{found}, but the server is {resources[0]}",
            "Have the provider honour `resource`, or name the audience: --resource URI, or for Auth0 "
            "--auth-param audience=URI.",
        )


def _is_among(uri: str, others: Sequence[str]) -> bool:
    return uri.rstrip("/") in (each.rstrip("/") for each in others)


def claim_lines(claims: JsonObject) -> list[str]:
    """Return a line for each claim, with times as dates."""
    lines = []
    for name, value in claims.items():
        line = f"{name}: {value if isinstance(value, str) else dumps(value)}"
        if name in _TIMES:
            with suppress(TypeError, ValueError, OverflowError, OSError):
                line += f" ({datetime.fromtimestamp(value, UTC):%Y-%m-%d %H:%M:%S} UTC)"
        lines.append(line)
    return lines
