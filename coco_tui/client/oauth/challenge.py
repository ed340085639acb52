"""Reads the WWW-Authenticate header with which a server asks for a token."""

from typing import TYPE_CHECKING

from coco_tui.util.lazy_pattern import lazy_pattern

if TYPE_CHECKING:
    import httpx2

# A quoted string is matched only to be skipped. A scheme is a list member's first word, with no `=` after it.
_SCHEME = lazy_pattern(r'"(?:[^"\\]|\\.)*"|(?:\A|(?<=,))\s*+([\w-]++)(?!\s*=)')
_ALGORITHMS = lazy_pattern(r'(?i)\balgs\s*=\s*(?:"([^"]*)"|([\w-]+))')


def is_challenge(response: "httpx2.Response") -> bool:
    """Return whether a response asks for credentials. An edge proxy may ask on a redirect to its own page."""
    status = response.status_code
    return status in (401, 403) or (
        300 <= status < 500 and "resource_metadata" in response.headers.get("WWW-Authenticate", "")
    )


def offers_only_dpop(header: str) -> bool:
    schemes = {scheme.lower() for scheme in _SCHEME.findall(header)}
    return "dpop" in schemes and "bearer" not in schemes


def dpop_algorithms(header: str) -> list[str]:
    return (match[1] or match[2] or "").split() if (match := _ALGORITHMS.search(header)) else []


def as_bearer(header: str) -> str:
    """Rename the DPoP scheme, since the SDK reads `scope` and `error` only from a Bearer challenge."""
    return _SCHEME.sub(lambda match: " Bearer" if (match[1] or "").lower() == "dpop" else match[0], header)
