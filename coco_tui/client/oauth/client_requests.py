"""Sends the client's requests that the SDK lacks: pushed authorization and device authorization."""

import ipaddress
from collections.abc import Callable, Mapping
from contextlib import suppress
from urllib.parse import quote

import httpx2
from mcp.client.oauth import AuthorizationServerMetadata, OAuthError, RegisteredClient

from coco_tui.client.oauth.failure import OAuthFailure
from coco_tui.client.transports.http_endpoint import read_body
from coco_tui.client.transports.network import is_loopback, network_failure, same_origin
from coco_tui.util.jsonvalue import JsonError, JsonObject, as_object, as_text, loads

_ASSERTION_TYPE = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"
_Credentials = tuple[dict[str, str], tuple[str, str] | None]


def checked_endpoint(provider: AuthorizationServerMetadata, url: str) -> str:
    """Refuse an address that would take credentials off https, or into the user's own network."""
    with suppress(httpx2.InvalidURL, UnicodeError):
        parsed = httpx2.URL(url)
        # The SDK has already checked the token endpoint.
        known = httpx2.URL(provider.token_endpoint)
        is_secure = parsed.scheme == "https" and (parsed.host == known.host or not _is_local(parsed.host))
        if not parsed.userinfo and (is_secure or same_origin(parsed, known)):
            return url
    raise OAuthFailure(
        f"the provider's metadata names the endpoint {url}, where Coco sends no credentials",
        "Have it name an https address that is public or on the host of its token endpoint.",
    )


def _is_local(host: str) -> bool:
    try:
        return not ipaddress.ip_address(host).is_global
    except ValueError:
        last_label = host.rstrip(".").rpartition(".")[2]
        # The resolver also reads `127.1` and `0x7f000001` as addresses.
        return is_loopback(last_label) or not last_label[:1].isalpha()


async def post_as_client(
    make_http: Callable[[], httpx2.AsyncClient],
    provider: AuthorizationServerMetadata,
    client: RegisteredClient,
    url: str,
    form: Mapping[str, str],
    what: str,
) -> JsonObject:
    """Post a form with the credentials that the token endpoint takes. A refusal raises an OAuthError."""
    checked_endpoint(provider, url)
    refusals = []
    for fields, basic in await _credentials(provider, client):
        data = {**form, "client_id": client.client_id, **fields}
        async with (
            make_http() as http,
            http.stream(
                "POST", url, data=data, auth=basic, headers={"Accept": "application/json"}
            ) as response,
        ):
            try:
                reply = as_object(loads(await read_body(response)))
            except JsonError:
                reply = {}
            except httpx2.RequestError as error:
                raise network_failure(error, response.url) from None
        code = as_text(reply.get("error"))[:48]
        if response.is_success and not code:
            return reply
        refusals.append(
            OAuthError(
                f"{what} failed with HTTP {response.status_code}" + (f": {code!r}" if code else ""),
                reason="client_rejected" if code == "invalid_client" else "other",
                error_code=code,
                description=as_text(reply.get("error_description")),
            )
        )
        if code != "invalid_client":
            break
    raise refusals[-1]


async def _credentials(provider: AuthorizationServerMetadata, client: RegisteredClient) -> list[_Credentials]:
    """Return the ways to authenticate, as form fields and Basic credentials, in the order to try them."""
    if client.assertion_provider:
        assertion = await client.assertion_provider(provider.issuer)
        return [({"client_assertion_type": _ASSERTION_TYPE, "client_assertion": assertion}, None)]
    if not client.client_secret or client.token_endpoint_auth_method == "none":
        return [({}, None)]
    in_form: _Credentials = ({"client_secret": client.client_secret}, None)
    basic: _Credentials = ({}, (quote(client.client_id, safe=""), quote(client.client_secret, safe="")))
    return [in_form, basic] if client.token_endpoint_auth_method == "client_secret_post" else [basic, in_form]
