"""Reads from the metadata which ways to sign in a provider offers, and what rules out the chosen one."""

from coco_tui.client.oauth.device import DEVICE_GRANT
from coco_tui.client.oauth.enterprise import JWT_BEARER_GRANT
from coco_tui.client.oauth.failure import OAuthFailure
from coco_tui.client.oauth.flow import OAuthFlow
from coco_tui.client.oauth.provider import DPOP_ALGORITHMS, PUSH_ENDPOINT, REQUIRES_PUSH, member, texts

_ID_JAG_PROFILE = "urn:ietf:params:oauth:grant-profile:id-jag"
_SECRET_METHODS = {"client_secret_basic", "client_secret_post"}
_CERTIFICATE_METHODS = {"tls_client_auth", "self_signed_tls_client_auth"}


def offers(flow: OAuthFlow) -> list[str]:
    """Return what the provider has beyond the redirect, each with the option that uses it."""
    provider = flow.discovery.authorization_server
    grants = texts(member(provider, "grant_types_supported"))
    offered = {
        "the device flow (--device)": flow.has_device_flow,
        "client credentials (--client-credentials)": "client_credentials" in grants,
        "JWT grants (--workload-token)": JWT_BEARER_GRANT in grants,
        "enterprise-managed authorization (--idp)": _ID_JAG_PROFILE
        in texts(member(provider, "authorization_grant_profiles_supported")),
        "DPoP (--dpop)": member(provider, DPOP_ALGORITHMS) and not flow.http.proof_key,
        "pushed requests (--par always)": member(provider, PUSH_ENDPOINT)
        and not member(provider, REQUIRES_PUSH),
    }
    return [name for name, is_offered in offered.items() if is_offered]


def plan(flow: OAuthFlow) -> str:
    """Say what Coco would ask for, and how."""
    key = flow.http.proof_key
    is_pushed = _grant_type(flow) == "authorization_code" and member(
        flow.discovery.authorization_server, REQUIRES_PUSH
    )
    words = (
        f"Coco would ask for {' '.join(flow.scopes) or 'its default scopes'}",
        "by the device flow" if flow.uses_device_flow else "",
        "in a pushed request" if is_pushed else "",
        f"with the token bound by DPoP ({key.jwk['alg']})" if key else "",
    )
    return ", ".join(filter(None, words))


def find_obstacle(flow: OAuthFlow, *, has_certificate: bool) -> OAuthFailure | None:
    """Return why a sign-in will fail, if the metadata is true. A real sign-in tries anyway."""
    provider, grant = flow.discovery.authorization_server, _grant_type(flow)
    others = f"It offers {', '.join(offers(flow))}." if offers(flow) else "Have the provider support it."

    def lacks(name: str, needed: str) -> bool:
        listed = texts(member(provider, name))
        return bool(listed) and needed not in listed

    if lacks("grant_types_supported", grant):
        return OAuthFailure(f"the provider does not list the grant {grant}", others)
    if grant == "authorization_code":
        if lacks("response_types_supported", "code"):
            return OAuthFailure("the provider does not list the response type `code`", others)
        if member(provider, "require_signed_request_object") is True:
            return OAuthFailure(
                "the provider requires signed request objects, which Coco does not send", others
            )
        if member(provider, REQUIRES_PUSH) is True and flow.settings.pushed_requests == "never":
            return OAuthFailure("the provider requires pushed requests", "Give --par always.")
    if flow.http.proof_key and not member(provider, DPOP_ALGORITHMS):
        return OAuthFailure(
            "a token bound by DPoP is needed, but the provider does not advertise DPoP",
            f"Turn it on at the provider, and list `{DPOP_ALGORITHMS}`.",
        )
    if (
        places := texts(flow.http.resource_metadata.get("bearer_methods_supported"))
    ) and "header" not in places:
        return OAuthFailure(
            f"the server takes a token only in the {' or '.join(places)}",
            'MCP sends it in a header: accept that, and list "header" in `bearer_methods_supported`.',
        )
    return _client_obstacle(flow, has_certificate)


def _client_obstacle(flow: OAuthFlow, has_certificate: bool) -> OAuthFailure | None:
    settings, listed = (
        flow.settings,
        flow.discovery.authorization_server.token_endpoint_auth_methods_supported,
    )
    # Many providers take a public client without listing `none`, and a registration can bring a secret.
    usable = {"private_key_jwt"} if settings.private_key_file else {"none", *_SECRET_METHODS}
    if not listed or set(listed) & (usable | _CERTIFICATE_METHODS if has_certificate else usable):
        return None
    return OAuthFailure(
        f"the provider authenticates clients only by {', '.join(listed)}",
        "Give a registered client (--client-id) with its secret (--client-secret-env), key (--client-key) "
        "or certificate (--cert).",
    )


def _grant_type(flow: OAuthFlow) -> str:
    return flow.direct_grant or (DEVICE_GRANT if flow.uses_device_flow else "authorization_code")
