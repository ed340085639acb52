"""Checks a multi-tenant provider, such as Entra, whose metadata gives its issuer as a template."""

import re
from urllib.parse import urlsplit

from coco_tui.client.oauth.claims import claims_of
from coco_tui.client.oauth.failure import OAuthFailure
from coco_tui.util.jsonvalue import as_text

_PLACEHOLDER = "{tenantid}"
_TENANT_ID = re.compile(r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
# Entra's first token format has this issuer, whichever endpoint issued the token.
_VERSION_1_ISSUER = "https://sts.windows.net/{tenantid}/"


def is_template(issuer: str) -> bool:
    return issuer.count(_PLACEHOLDER) == 1 and _PLACEHOLDER in urlsplit(issuer).path.split("/")


def tenant_in(template: str, issuer: str) -> str:
    """Return the path segment that stands for the placeholder, or "" if the rest differs."""
    before, _, after = template.partition(_PLACEHOLDER)
    match = re.fullmatch(rf"{re.escape(before)}([\w.-]+){re.escape(after)}", issuer)
    return match[1] if match else ""


def check_tenant(template: str, listed_issuer: str, redirect_issuer: str, *tokens: str) -> None:
    """Refuse a sign-in unless its redirect and its tokens come from one tenant of the provider."""
    listed = tenant_in(template, listed_issuer)
    # A name such as `common` or `organizations` admits any tenant.
    tenants = {listed} if _TENANT_ID.fullmatch(listed) else set()
    for claims in ({"iss": redirect_issuer}, *map(claims_of, tokens)):
        if issuer := as_text(claims.get("iss")):
            tenant = tenant_in(template, issuer) or tenant_in(_VERSION_1_ISSUER, issuer)
            tenants |= {tenant, as_text(claims.get("tid")) or tenant}
            if not tenant or len(tenants) > 1:
                expected = template.replace(_PLACEHOLDER, min(tenants - {tenant}, default=_PLACEHOLDER))
                raise OAuthFailure(
                    f"the sign-in came from the issuer {issuer}, not from {expected}",
                    "Nothing was stored. Sign in with an account of that tenant, or name yours (--issuer).",
                )
