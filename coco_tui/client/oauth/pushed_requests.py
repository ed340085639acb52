"""Pushes an authorization request to the provider ahead of the sign-in (RFC 9126)."""

from collections.abc import Awaitable, Callable
from urllib.parse import parse_qsl, urlencode

from mcp.client.oauth import PendingAuthorization

from coco_tui.client.oauth.device import seconds_in
from coco_tui.client.oauth.failure import OAuthFailure
from coco_tui.client.oauth.provider import PUSH_ENDPOINT, REQUIRES_PUSH, member
from coco_tui.util.jsonvalue import JsonObject, as_text


async def sign_in_address(
    pending: PendingAuthorization, choice: str, push: Callable[[dict[str, str]], Awaitable[JsonObject]]
) -> tuple[str, float]:
    """Push the request where that may be needed. Return the address, and its lifetime if it has one.

    A pushed request lasts about a minute, which is short for carrying an address to another machine. Only a
    pre-registered client can have been set to need one without Coco being told.
    """
    provider, client = pending.discovery.authorization_server, pending.client
    is_needed = choice == "always" or True in (
        member(provider, REQUIRES_PUSH),
        client.extra.get(REQUIRES_PUSH),
    )
    may_be_needed = is_needed or client.kind == "pre_registered"
    if choice == "never" or not (may_be_needed and as_text(member(provider, PUSH_ENDPOINT))):
        return pending.url, 0
    try:
        reply = await push(dict(parse_qsl(pending.url.rpartition("?")[2])))
        if not (reference := as_text(reply.get("request_uri"))):
            raise OAuthFailure(
                "the reply to the pushed request has no `request_uri`", "Correct the provider."
            )
    except OAuthFailure:
        if is_needed:
            raise
        return pending.url, 0
    page = provider.authorization_endpoint or ""
    query = urlencode({"client_id": client.client_id, "request_uri": reference})
    return f"{page}{'&' if '?' in page else '?'}{query}", seconds_in(reply.get("expires_in"))
