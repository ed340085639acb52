"""Runs the device flow (RFC 8628): the user enters a code on any machine, while Coco polls."""

import asyncio
import math
from collections.abc import Awaitable, Callable

from mcp.client.oauth import OAuthError, OAuthUnavailableError, Tokens

from coco_tui.client.authorizer import DeviceCode, SignInPrompt
from coco_tui.client.failures import Failure, Step
from coco_tui.client.oauth.failure import OAuthFailure
from coco_tui.config.setting_syntax import is_url
from coco_tui.util.jsonvalue import Json, JsonObject, as_text

DEVICE_GRANT = "urn:ietf:params:oauth:grant-type:device_code"
# The first two are the RFC's.
_DEFAULT_INTERVAL = 5
_SLOW_DOWN_SECONDS = 5
_DEFAULT_LIFETIME = 600
_OUTAGES_IN_A_ROW = 3


async def await_approval(
    server: str, reply: JsonObject, sign_in: SignInPrompt, redeem: Callable[[], Awaitable[Tokens]]
) -> Tokens:
    """Show the code in the provider's `reply`, and call `redeem` until the user has approved it."""
    # Google spells it `verification_url`.
    page = as_text(reply.get("verification_uri") or reply.get("verification_url"))
    if not (is_url(page) and as_text(reply.get("user_code")) and as_text(reply.get("device_code"))):
        raise OAuthFailure(
            "the provider's device authorization reply is incomplete",
            "It needs `device_code`, `user_code` and an http(s) `verification_uri`.",
        )
    complete = as_text(reply.get("verification_uri_complete"))
    lifetime = seconds_in(reply.get("expires_in")) or _DEFAULT_LIFETIME
    code = DeviceCode(server, page, reply["user_code"], complete if is_url(complete) else page, lifetime)
    showing = asyncio.create_task(sign_in.show_device_code(code))
    polling = asyncio.create_task(_poll(redeem, seconds_in(reply.get("interval")) or _DEFAULT_INTERVAL))
    try:
        done, _ = await asyncio.wait(
            [showing, polling], timeout=lifetime, return_when=asyncio.FIRST_COMPLETED
        )
    finally:
        showing.cancel()
        polling.cancel()
        await asyncio.gather(showing, polling, return_exceptions=True)
    if polling in done:
        return polling.result()
    if showing in done:
        showing.result()
    raise _expired_error()


async def _poll(redeem: Callable[[], Awaitable[Tokens]], interval: float) -> Tokens:
    outages = 0
    while True:
        await asyncio.sleep(interval * 2**outages)
        try:
            return await redeem()
        except (OAuthUnavailableError, Failure) as error:
            if isinstance(error, OAuthError) and error.error_code == "slow_down":
                interval += _SLOW_DOWN_SECONDS
                continue
            outages += 1
            if outages > _OUTAGES_IN_A_ROW or (
                isinstance(error, Failure) and error.step is Step.AUTHORIZATION
            ):
                raise
        except OAuthError as error:
            outages = 0
            if error.error_code == "slow_down":
                interval += _SLOW_DOWN_SECONDS
            elif error.error_code == "expired_token":
                raise _expired_error() from None
            elif error.error_code != "authorization_pending":
                raise


def seconds_in(value: Json) -> float:
    """Return a positive number of seconds, which some providers write as text, or else zero."""
    try:
        return seconds if 0 < (seconds := float(value)) < math.inf else 0
    except (TypeError, ValueError, OverflowError):
        return 0


def _expired_error() -> OAuthFailure:
    return OAuthFailure("the code expired before it was approved", "Sign in again for a new one.")
