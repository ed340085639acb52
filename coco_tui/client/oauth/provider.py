"""Discovers a server's authorization server, and says what it offers."""

from dataclasses import replace

from mcp.client.oauth import AuthorizationServerMetadata, Discovery, OAuthError, OAuthSteps, StepContext

from coco_tui.client.oauth import tenants
from coco_tui.client.oauth.challenge import dpop_algorithms, offers_only_dpop
from coco_tui.client.oauth.client_requests import checked_endpoint
from coco_tui.client.oauth.dpop import ProofKey, choose_algorithm
from coco_tui.client.oauth.failure import OAuthFailure
from coco_tui.client.oauth.http_client import OAuthHttp
from coco_tui.config.oauth_settings import OAuthSettings
from coco_tui.config.setting_syntax import is_url
from coco_tui.util.jsonvalue import Json, as_list, as_object, as_text

STEPS = OAuthSteps()
DEVICE_ENDPOINT = "device_authorization_endpoint"
PUSH_ENDPOINT = "pushed_authorization_request_endpoint"
REQUIRES_PUSH = "require_pushed_authorization_requests"
DPOP_ALGORITHMS = "dpop_signing_alg_values_supported"
_ALIASED = ("token_endpoint", "revocation_endpoint", "registration_endpoint", DEVICE_ENDPOINT, PUSH_ENDPOINT)


def member(provider: AuthorizationServerMetadata, name: str) -> Json:
    """Return a member of the metadata that the SDK has no field for, or None."""
    return (provider.model_extra or {}).get(name)


def texts(value: Json) -> list[str]:
    return [each for each in as_list(value) if isinstance(each, str)]


async def discover(context: StepContext, http: OAuthHttp) -> Discovery:
    """Read the metadata. Its issuer must be the listed one, or a template that the listed one fits."""
    try:
        return await STEPS.discover(context)
    except OAuthError as error:
        if error.reason != "issuer_mismatch" or not tenants.is_template(http.published_issuer):
            raise
        lenient = replace(context.settings, skip_issuer_metadata_validation=True)
        found = await STEPS.discover(replace(context, settings=lenient))
        template = http.published_issuer
        if tenants.is_template(template) and tenants.tenant_in(template, found.authorization_server.issuer):
            return found
        raise


def with_certificate_endpoints(discovery: Discovery) -> Discovery:
    """Use the endpoints that the provider keeps for clients with a certificate (RFC 8705, section 5)."""
    provider = discovery.authorization_server
    aliases = as_object(member(provider, "mtls_endpoint_aliases"))
    changed = {
        name: checked_endpoint(provider, url) for name in _ALIASED if (url := as_text(aliases.get(name)))
    }
    return discovery.model_copy(update={"authorization_server": provider.model_copy(update=changed)})


def proof_key_for(
    settings: OAuthSettings, provider: AuthorizationServerMetadata, http: OAuthHttp
) -> ProofKey | None:
    """Return a new DPoP key if the user or the server asks for bound tokens."""
    is_required = http.resource_metadata.get("dpop_bound_access_tokens_required") is True
    if not (settings.dpop or is_required or offers_only_dpop(http.challenge)):
        return None
    of_server = texts(http.resource_metadata.get(DPOP_ALGORITHMS)) or dpop_algorithms(http.challenge)
    return ProofKey.generate(choose_algorithm(of_server, texts(member(provider, DPOP_ALGORITHMS))))


def check_redirect_flow(settings: OAuthSettings, provider: AuthorizationServerMetadata) -> None:
    """Refuse a provider at which the authorization code flow cannot work, or is not safe."""
    instead = " Or use its device flow (--device)." if member(provider, DEVICE_ENDPOINT) else ""
    if not is_url(provider.authorization_endpoint or ""):
        raise OAuthFailure(
            "the provider's metadata names no http(s) sign-in page",
            f"Publish `authorization_endpoint`, or use --client-credentials.{instead}",
        )
    methods = provider.code_challenge_methods_supported
    if "S256" not in methods and (methods or not settings.assume_pkce):
        assume = "" if methods else " If it takes S256 without listing it, as Entra does, give --assume-pkce."
        raise OAuthFailure(
            "the provider does not advertise PKCE with S256",
            f'Have it list "S256" in `code_challenge_methods_supported`.{assume}{instead}',
        )
    must_push = settings.pushed_requests == "always" or member(provider, REQUIRES_PUSH) is True
    if must_push and not as_text(member(provider, PUSH_ENDPOINT)):
        raise OAuthFailure(
            "the request is to be pushed, but the provider names no endpoint for that",
            f"Have it publish `{PUSH_ENDPOINT}`.{instead}",
        )
