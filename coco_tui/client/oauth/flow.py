"""Runs the OAuth flows that obtain, refresh and revoke tokens, using the SDK's helpers."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from functools import partial
from urllib.parse import urlencode

import httpx2
from mcp.client.oauth import (
    AssertionProvider,
    Challenge,
    Discovery,
    OAuthError,
    RegisteredClient,
    ServerSettings,
    StepContext,
    Tokens,
    issuer_hash,
)

from coco_tui.client.authorizer import DeviceFlowChosen, SignInPage, SignInPrompt
from coco_tui.client.oauth import provider, tenants
from coco_tui.client.oauth.challenge import as_bearer
from coco_tui.client.oauth.client_assertion import make_signer
from coco_tui.client.oauth.client_requests import post_as_client
from coco_tui.client.oauth.credential_store import Grant
from coco_tui.client.oauth.device import DEVICE_GRANT, await_approval
from coco_tui.client.oauth.dpop import ProofKey
from coco_tui.client.oauth.error_messages import as_oauth_failures
from coco_tui.client.oauth.failure import OAuthFailure
from coco_tui.client.oauth.http_client import OAuthHttp
from coco_tui.client.oauth.provider import DEVICE_ENDPOINT, PUSH_ENDPOINT, STEPS
from coco_tui.client.oauth.pushed_requests import sign_in_address
from coco_tui.client.oauth.redirect_receiver import RedirectReceiver, redirect_params
from coco_tui.config.oauth_settings import OAuthSettings
from coco_tui.config.server_spec import ServerSpec
from coco_tui.errors import CocoError
from coco_tui.secrets.masking import Masker
from coco_tui.util.jsonvalue import JsonObject, as_text, dumps
from coco_tui.wire.recorder import Recorder

_OFFLINE = "offline_access"
# The SDK registers no client without a redirect URI, though that of the device flow sends none.
_UNSENT_REDIRECT = "http://127.0.0.1/callback"

# Without a handler, the SDK's warnings would land on the screen, with a server's text in them.
logging.getLogger("mcp").addHandler(logging.NullHandler())


def parse_challenge(header: str, url: str) -> Challenge:
    challenge = Challenge.from_response(
        httpx2.Response(401, headers={b"WWW-Authenticate": as_bearer(header).encode()}), url
    )
    assert challenge is not None
    return challenge


class OAuthFlow:
    """One OAuth flow, which stores nothing.

    To sign in, call `discover`, then `obtain` inside `registered_client`. `refresh` and `revoke` need
    neither.
    """

    discovery: Discovery
    # A workload may have no client.
    client: RegisteredClient | None = None
    # The grant type of a subclass that needs nobody to sign in at the server's own provider.
    direct_grant = ""
    _keeps_id_token = False

    def __init__(self, spec: ServerSpec, settings: OAuthSettings, recorder: Recorder, masker: Masker) -> None:
        settings.check(has_certificate=bool(spec.cert_file))
        masker.add([settings.client_secret])
        if settings.client_credentials:
            self.direct_grant = "client_credentials"
        # Stores a grant that changed halfway through a refresh.
        self.on_progress: Callable[[Grant], Awaitable[None]] = lambda _: asyncio.sleep(0)
        self.http = OAuthHttp(spec, recorder, masker)
        self._has_certificate = bool(spec.cert_file)
        self._issuer_template = ""
        self.settings = settings
        self.scopes: list[str] = []
        self._name = spec.name
        self._timeout = spec.timeout
        self._recorder = recorder
        self._masker = masker
        self._callback = RedirectReceiver()
        self._signer: AssertionProvider | None = None
        if settings.private_key_file:
            self._signer = make_signer(
                settings.private_key_file, settings.client_id or settings.client_metadata_url
            )
        try:
            server_settings = ServerSettings(
                issuer=settings.issuer or None,
                resource=settings.resource or None,
                scopes=settings.scopes.split() or None,
                token_timeout=spec.timeout,
                allow_fixed_redirect_uri=True,
                assume_pkce_support=settings.assume_pkce,
                allow_insecure_http=spec.allow_insecure_token,
            )
        except ValueError:
            raise CocoError("the resource is not usable", "Give a plain URI (--resource).") from None
        self._context = StepContext(
            server_url=spec.url,
            settings=server_settings,
            client_name="Coco",
            client_metadata_url=settings.client_metadata_url or None,
            assertion_provider=self._signer,
            http_client_factory=self.http.make_client,
        )

    @property
    def issuer(self) -> str:
        return self.discovery.authorization_server.issuer

    @property
    def has_device_flow(self) -> bool:
        return bool(self._endpoint(DEVICE_ENDPOINT))

    @property
    def uses_device_flow(self) -> bool:
        has_page = bool(self.discovery.authorization_server.authorization_endpoint)
        return not self.direct_grant and (self.settings.device or (self.has_device_flow and not has_page))

    async def discover(self, challenge: str | None, stored_grant: Grant | None = None) -> None:
        """Find the provider and scopes from a WWW-Authenticate header, keeping the grant's scopes."""
        self.http.challenge = challenge or ""
        self._context = replace(
            self._context,
            challenge=None if challenge is None else parse_challenge(challenge, self._context.server_url),
            tokens=_tokens(stored_grant) if stored_grant and stored_grant.tokens else None,
        )
        async with self._with_timeout("discovery"):
            self.discovery = await provider.discover(self._context, self.http)
            scopes = await STEPS.select_scopes(self._context, self.discovery)
        if tenants.is_template(self.http.published_issuer):
            self._issuer_template = self.http.published_issuer
        if self._has_certificate:
            self.discovery = provider.with_certificate_endpoints(self.discovery)
        server = self.discovery.authorization_server
        may_stay_offline = _OFFLINE in self.settings.scopes.split() or (
            _OFFLINE in server.scopes_supported and not self.direct_grant
        )
        self.scopes = [scope for scope in scopes if scope != _OFFLINE or may_stay_offline]
        self._adopt_client(self.issuer)
        self._choose_proof_key()

    def _choose_proof_key(self) -> None:
        self.http.proof_key = provider.proof_key_for(
            self.settings, self.discovery.authorization_server, self.http
        )

    def check_sign_in(self) -> None:
        """Refuse a provider where nobody can sign in safely, before anything is registered there."""
        if self.uses_device_flow and not self.has_device_flow:
            raise OAuthFailure(
                f"{self.issuer} has no device flow",
                f"Sign in without --device, or have the provider publish `{DEVICE_ENDPOINT}`.",
            )
        if not (self.direct_grant or self.uses_device_flow):
            provider.check_redirect_flow(self.settings, self.discovery.authorization_server)

    @asynccontextmanager
    async def registered_client(self, earlier: Grant | None) -> AsyncIterator[None]:
        """Set `client` and listen for the redirect. `earlier` is a grant from the same issuer."""
        if self.direct_grant:
            self.client = self._configured_client(self.issuer)
            yield
        elif self.uses_device_flow:
            await self._register("", earlier)
            yield
        else:
            # A path for each issuer keeps one provider from passing off another's code (RFC 9700, 4.4.2).
            is_known = self.settings.client_id or self.settings.client_metadata_url
            path = "/callback" if is_known else f"/{issuer_hash(self.issuer)}/callback"
            async with self._callback.listening(self.settings, path, earlier.redirect_uri if earlier else ""):
                await self._register(self._callback.redirect_uri, earlier)
                yield

    async def _register(self, redirect_uri: str, earlier: Grant | None) -> None:
        """Set `client` to one for this redirect, or for the device flow if there is none."""
        self._callback.redirect_uri = redirect_uri
        for_device = {
            "grant_types": [DEVICE_GRANT, "refresh_token"],
            "response_types": [],
            "redirect_uris": [],
        }
        settings = replace(
            self._context.settings,
            redirect_uri=redirect_uri or _UNSENT_REDIRECT,
            registration_params={} if redirect_uri else for_device,
        )
        self._context = replace(self._context, settings=settings, reusable_client=self._reusable(earlier))
        async with self._with_timeout("registration"):
            self.client = await STEPS.get_client(self._context, self.discovery, self.scopes)
        self._masker.add([self.client.client_secret or ""])

    async def obtain(self, sign_in: SignInPrompt | None) -> Grant:
        """Request tokens. `sign_in` may be None only for a direct grant."""
        with as_oauth_failures(self._masker):
            if sign_in is None or self.direct_grant:
                tokens = await self._request_directly(self.discovery, self.scopes)
            elif self.uses_device_flow:
                tokens = await self._request_by_device_code(sign_in)
            else:
                try:
                    tokens = await self._request_by_redirect(sign_in)
                except DeviceFlowChosen:
                    await self._register("", None)
                    tokens = await self._request_by_device_code(sign_in)
        self._check_tenant("", tokens)
        client, key = self.client, self.http.proof_key
        if key and tokens.token_type.lower() != "dpop":
            raise OAuthFailure(
                f"a token bound by DPoP is needed, but the provider issued a {tokens.token_type} token",
                "Turn on DPoP at the provider." + (" Or leave out --dpop." if self.settings.dpop else ""),
            )
        registration = client.model_dump(mode="json") if client and client.kind == "dynamic" else {}
        redirect_uri = self._callback.redirect_uri
        return Grant(
            self.issuer, self.settings, self._keep(tokens), registration, redirect_uri, key.jwk if key else {}
        )

    async def refresh(self, grant: Grant) -> Grant:
        self._adopt_client(grant.issuer)
        self.http.proof_key = ProofKey(grant.proof_key) if grant.proof_key else None
        old = _tokens(grant)
        with as_oauth_failures(self._masker):
            if self.direct_grant:
                discovery = Discovery(
                    authorization_server=old.authorization_server, resource=old.resource or ""
                )
                tokens = await self._request_directly(discovery, list(old.requested_scopes))
            else:
                tokens = await self._redeem_refresh_token(old)
        return replace(grant, settings=self.settings, tokens=self._keep(tokens))

    async def _redeem_refresh_token(self, old: Tokens) -> Tokens:
        omitted = {"resource": None} if self.settings.omit_resource else {}
        request = partial(STEPS.refresh, self._context, old, **self.settings.auth_params, **omitted)
        try:
            return await self._with_nonce(request)
        except OAuthError as error:
            # Entra needs `scope` here and others refuse it, so it is sent only after a refusal.
            scope = " ".join(old.requested_scopes or old.scopes)
            if not scope or error.error_code not in ("invalid_request", "invalid_scope"):
                raise
            with suppress(OAuthError):
                return await self._with_nonce(partial(request, scope=scope))
            raise

    async def revoke(self, grant: Grant) -> None:
        self._adopt_client(grant.issuer)
        with as_oauth_failures(self._masker):
            await STEPS.revoke(self._context, _tokens(grant))

    @asynccontextmanager
    async def _with_timeout(self, what: str) -> AsyncIterator[None]:
        """Apply the server's timeout, which the SDK applies only to token requests."""
        try:
            async with asyncio.timeout(self._timeout):
                with as_oauth_failures(self._masker):
                    yield
        except TimeoutError:
            message = f"OAuth {what} did not finish in {self._timeout:g} s"
            raise OAuthFailure(message, "To wait longer, raise the timeout (--timeout).") from None

    @property
    def _parameters(self) -> dict[str, str | None]:
        """What the settings add to a request, or take out of it."""
        omitted = {"resource": None} if self.settings.omit_resource == "always" else {}
        return {**self.settings.auth_params, **omitted}

    def _endpoint(self, name: str) -> str:
        return as_text(provider.member(self.discovery.authorization_server, name))

    def _configured_client(self, issuer: str) -> RegisteredClient | None:
        if self.settings.client_id or not self.settings.client_metadata_url:
            return self._context.settings.client
        url = self.settings.client_metadata_url
        return RegisteredClient(
            kind="metadata_document", issuer=issuer, client_id=url, assertion_provider=self._signer
        )

    def _adopt_client(self, issuer: str) -> None:
        if self.settings.client_id:
            client = RegisteredClient(
                issuer=issuer,
                client_id=self.settings.client_id,
                client_secret=self.settings.client_secret or None,
                assertion_provider=self._signer,
            )
            self._context = replace(self._context, settings=replace(self._context.settings, client=client))

    def _reusable(self, earlier: Grant | None) -> RegisteredClient | None:
        if not (earlier and earlier.registration and earlier.redirect_uri == self._callback.redirect_uri):
            return None
        client = RegisteredClient.model_validate_json(dumps(earlier.registration))
        # A provider may hold a client to the scopes that it registered with.
        allowed = client.extra.get("scope")
        is_narrow = isinstance(allowed, str) and not set(self.scopes) <= set(allowed.split())
        has_expired = client.client_secret_expires_at and client.client_secret_expires_at <= time.time()
        return None if is_narrow or has_expired else client

    async def _with_nonce(self, request: Callable[[], Awaitable[Tokens]]) -> Tokens:
        """Make a token request, and once more if the provider wants its nonce in the DPoP proof."""
        try:
            return await request()
        except OAuthError as error:
            if not (self.http.proof_key and error.error_code == "use_dpop_nonce"):
                raise
        return await request()

    async def _request_tokens(
        self,
        discovery: Discovery,
        client: RegisteredClient | None,
        scopes: list[str],
        fields: Mapping[str, str | None],
    ) -> Tokens:
        request = partial(STEPS.request_tokens, self._context, discovery, client, scopes)
        return await self._with_nonce(partial(request, **{**self._parameters, **fields}))

    async def _post(self, endpoint: str, form: Mapping[str, str], what: str) -> JsonObject:
        assert self.client
        server, url = self.discovery.authorization_server, self._endpoint(endpoint)
        async with self._with_timeout(what):
            return await post_as_client(self.http.make_client, server, self.client, url, form, f"the {what}")

    async def _grant_fields(self, discovery: Discovery, scopes: list[str]) -> dict[str, str]:
        """Return what proves a direct grant, beyond the client's own credentials."""
        return {}

    async def _request_directly(self, discovery: Discovery, scopes: list[str]) -> Tokens:
        fields = {"grant_type": self.direct_grant, **await self._grant_fields(discovery, scopes)}
        client = self._configured_client(discovery.authorization_server.issuer)
        return await self._request_tokens(discovery, client, scopes, fields)

    async def _request_by_device_code(self, sign_in: SignInPrompt) -> Tokens:
        asked = {"scope": " ".join(self.scopes), "resource": self.discovery.resource, **self._parameters}
        form = {name: value for name, value in asked.items() if value}
        reply = await self._post(DEVICE_ENDPOINT, form, "device authorization")
        fields = {"grant_type": DEVICE_GRANT, "device_code": as_text(reply.get("device_code")), "scope": None}
        redeem = partial(self._request_tokens, self.discovery, self.client, self.scopes, fields)
        return await await_approval(self._name, reply, sign_in, redeem)

    async def _request_by_redirect(self, sign_in: SignInPrompt) -> Tokens:
        assert self.client
        context, key = self._context, self.http.proof_key
        parameters = self._parameters | ({"dpop_jkt": key.thumbprint} if key else {})
        pending = await STEPS.start_authorization(
            context, self.discovery, self.client, self.scopes, **parameters
        )
        self._masker.add([pending.code_verifier])
        push = partial(self._post, PUSH_ENDPOINT, what="pushed request")
        url, lifetime = await sign_in_address(pending, self.settings.pushed_requests, push)
        page = SignInPage(
            self._name, url, pending.redirect_uri, tuple(self.scopes), lifetime, self.has_device_flow
        )
        redirect = await self._callback.redirect(
            pending.state, lambda problem: sign_in.obtain_redirect(page._replace(problem=problem))
        )
        answer = redirect_params(redirect)
        self._masker.add([answer.get("code", "")])
        self._recorder.event("sign-in", text="the browser was redirected", url=url, redirect=redirect)
        if self._issuer_template and "iss" in answer:
            self._check_tenant(answer["iss"])
            # The SDK expects the listed issuer, where the provider has sent the tenant's own.
            redirect = f"{redirect.partition('?')[0]}?{urlencode(answer | {'iss': self.issuer})}"
        finish = partial(STEPS.finish_authorization, context, pending, redirect, **self._parameters)
        tokens = await self._with_nonce(finish)
        self._check_tenant(answer.get("iss", ""), tokens)
        return tokens

    def _check_tenant(self, redirect_issuer: str, tokens: Tokens | None = None) -> None:
        if self._issuer_template:
            issued = (tokens.access_token, as_text(tokens.extra.get("id_token"))) if tokens else ()
            tenants.check_tenant(self._issuer_template, self.issuer, redirect_issuer, *issued)

    def _keep(self, tokens: Tokens) -> JsonObject:
        self._masker.add([tokens.access_token, tokens.refresh_token or ""])
        # An ID token is seldom of use here, and some keyrings take only short values.
        identity = {"id_token": as_text(tokens.extra.get("id_token"))} if self._keeps_id_token else {}
        return tokens.model_dump(mode="json", exclude={"extra"}) | identity


def _tokens(grant: Grant) -> Tokens:
    return Tokens.model_validate_json(dumps(grant.tokens))
