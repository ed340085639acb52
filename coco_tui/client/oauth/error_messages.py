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
}
_HINTS_BY_CODE = {
    "access_denied": "Sign in again, and approve the request. If you did, the provider's policy refuses it.",
    "invalid_dpop_proof": "Check this machine's clock. If the client must use DPoP, give --dpop.",
    "unauthorized_client": "Allow this client this way to sign in at the provider, and check its secret.",
    "unsupported_grant_type": "The provider lacks this way to sign in. `probe` lists those that it has.",
    "invalid_scope": "Name scopes that the provider knows (--scope).",
    "invalid_target": "Choose the resource (--resource), or leave it out (--omit-resource always).",
    "invalid_grant": "Sign in again. If that fails too, see why in the provider's log.",
    "invalid_request": "Some providers refuse `resource`: try --omit-resource refresh, or always.",
}
# These are matched in the provider's description, and say more than its code does.
_HINTS_BY_WORDS = {
    "dpop": "The provider wants tokens bound to a key: give --dpop. If you did, check this machine's clock.",
    "pushed authorization": "The provider wants the request pushed to it: give --par always.",
    "no audience": "Name the API that the token is for: --auth-param audience=URI.",
    "grant-type:device_code": "Allow this client the device grant, or sign in without --device.",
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
    description = (error.description or "").lower()
    hint = (
        next((hint for words, hint in _HINTS_BY_WORDS.items() if words in description), "")
        or _HINTS_BY_CODE.get(error.error_code or "")
        or _HINTS_BY_REASON.get(error.reason)
    )
    if isinstance(error, OAuthUnavailableError):
        hint = "Try again when the provider is back."
    return OAuthFailure(
        masker.text(message[:1].lower() + message[1:]),
        hint or "`coco-mcp --cli probe URL` shows each request and reply.",
        error.error_code or "",
        needs_sign_in=isinstance(error, AuthorizationRequiredError),
    )
