"""Puts the SDK's OAuth errors into words that name Coco's own settings."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from mcp.client.oauth import (
    AuthorizationRequiredError,
    OAuthError,
    OAuthUnavailableError,
    PreRegistrationRequiredError,
)

from coco_tui.client.failures import Failure, Step
from coco_tui.client.oauth.failure import OAuthFailure
from coco_tui.secrets.masking import Masker
from coco_tui.util.text import clip

_SDK_ADVICE = re.compile(r"\. [^.]*ServerSettings.*", re.DOTALL)
_PRE_REGISTER = (
    "Register a client with the provider, then give its id (--client-id) and redirect (--redirect-uri)."
)
_HINTS_BY_REASON = {
    "resource_mismatch": "Make `resource` in the metadata the server's URL, or choose one (--resource).",
    "issuer_mismatch": "Make `issuer` in the metadata the very URL that `authorization_servers` lists.",
    "metadata_not_found": "Publish the metadata at an address tried, or name the issuer (--issuer).",
    "iss_mismatch": "The code was not redeemed. Have the provider send its own issuer as `iss`.",
    "iss_missing": "The code was not redeemed. The provider's metadata promises `iss`: have it sent.",
    "insecure_server_url": "Use https, or allow it in this server's settings (--allow-insecure-token).",
    "unsafe_url": "Correct the metadata, or name an issuer that you trust (--issuer).",
    "invalid_url": "Have the metadata name only http(s) addresses.",
    "invalid_response": "Correct that member of the reply.",
    "redirect_uri_mismatch": "Sign in again, and paste the address unchanged.",
    "registration_refused": f"Try another redirect (--redirect-uri). Or: {_PRE_REGISTER}",
    "client_rejected": "Check the client's id and secret. A registration that Coco made is made again.",
    "access_denied": "Sign in again, and approve the request.",
}
_HINTS_BY_CODE = {
    "invalid_scope": "Name scopes that the provider knows (--scope).",
    "invalid_target": "Choose the resource (--resource), or leave it out (--omit-resource always).",
    "invalid_grant": "Sign in again. If that fails too, see why in the provider's log.",
    "invalid_request": "Some providers refuse `resource`: try --omit-resource refresh, or always.",
}


@contextmanager
def as_oauth_failures(masker: Masker) -> Iterator[None]:
    """Re-raise every error as an OAuthFailure with its secrets masked."""
    try:
        yield
    except OAuthError as error:
        raise _reword(error, masker) from None
    except OAuthFailure:
        raise
    except Failure as failure:
        if failure.step is Step.AUTHORIZATION:
            raise
        # The provider is out of reach, which says nothing about the connection to the MCP server.
        raise OAuthFailure(
            masker.text(f"an OAuth request failed at {failure.headline}"), failure.hint
        ) from None


def no_registration_error() -> OAuthFailure:
    return OAuthFailure("the provider does not let clients register themselves", _PRE_REGISTER)


def _reword(error: OAuthError, masker: Masker) -> OAuthFailure:
    if isinstance(error, PreRegistrationRequiredError):
        return no_registration_error()
    message = _SDK_ADVICE.sub("", str(error))
    if error.description:
        message += f" ({clip(masker.text(error.description), 300)})"
    hint = _HINTS_BY_CODE.get(error.error_code or "") or _HINTS_BY_REASON.get(error.reason)
    if isinstance(error, OAuthUnavailableError):
        hint = "Try again when the provider is back."
    return OAuthFailure(
        masker.text(message[:1].lower() + message[1:]),
        hint or "`coco-mcp --cli probe URL` shows each request and reply.",
        error.error_code or "",
        needs_sign_in=isinstance(error, AuthorizationRequiredError),
    )
