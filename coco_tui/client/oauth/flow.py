"""Runs the OAuth flows that obtain, refresh and revoke tokens, using the SDK's helpers."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace

import httpx2
from mcp.client.oauth import (
    AssertionProvider,
    Challenge,
    Discovery,
    OAuthSteps,
    RegisteredClient,
    ServerSettings,
    StepContext,
    Tokens,
    issuer_hash,
)

from coco_tui.client.authorizer import SignInPrompt
from coco_tui.client.oauth.client_assertion import make_signer
from coco_tui.client.oauth.credential_store import Grant
from coco_tui.client.oauth.error_messages import as_oauth_failures
from coco_tui.client.oauth.failure import OAuthFailure
from coco_tui.client.oauth.http_client import oauth_client
from coco_tui.client.oauth.redirect_receiver import RedirectReceiver, redirect_params
from coco_tui.config.oauth_settings import OAuthSettings
from coco_tui.config.server_spec import ServerSpec, is_url
from coco_tui.errors import CocoError
from coco_tui.secrets.masking import Masker
from coco_tui.util.jsonvalue import JsonObject, dumps
from coco_tui.wire.recorder import Recorder

_OFFLINE = "offline_access"
_STEPS = OAuthSteps()

# Without a handler, the SDK's warnings would land on the screen, with a server's text in them.
logging.getLogger("mcp").addHandler(logging.NullHandler())


def parse_challenge(header: str, url: str) -> Challenge:
    challenge = Challenge.from_response(
        httpx2.Response(401, headers={b"WWW-Authenticate": header.encode()}), url
    )
    assert challenge is not None
    return challenge


class OAuthFlow:
    """One OAuth flow, which stores nothing.

    To sign in, call `discover`, then `obtain` inside `registered_client`. `refresh` and `revoke` need
    neither.
    """

    discovery: Discovery
    client: RegisteredClient

    def __init__(self, spec: ServerSpec, settings: OAuthSettings, recorder: Recorder, masker: Masker) -> None:
        settings.check()
        masker.add([settings.client_secret])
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
            http_client_factory=lambda: oauth_client(spec, recorder, masker),
        )

    @property
    def issuer(self) -> str:
        return self.discovery.authorization_server.issuer

    async def discover(self, challenge: str | None, stored_grant: Grant | None = None) -> None:
        """Find the provider and scopes from a WWW-Authenticate header, keeping the grant's scopes."""
        self._context = replace(
            self._context,
            challenge=None if challenge is None else parse_challenge(challenge, self._context.server_url),
            tokens=_tokens(stored_grant) if stored_grant and stored_grant.tokens else None,
        )
        async with self._with_timeout("discovery"):
            self.discovery = await _STEPS.discover(self._context)
            scopes = await _STEPS.select_scopes(self._context, self.discovery)
        may_stay_offline = _OFFLINE in self.settings.scopes.split() or (
            _OFFLINE in self.discovery.authorization_server.scopes_supported
            and not self.settings.client_credentials
        )
        self.scopes = [scope for scope in scopes if scope != _OFFLINE or may_stay_offline]
        self._adopt_client(self.issuer)

    def check_sign_in(self) -> None:
        """Refuse a provider where nobody can sign in safely, before anything is registered there."""
        server = self.discovery.authorization_server
        if self.settings.client_credentials:
            return
        if not is_url(server.authorization_endpoint or ""):
            raise OAuthFailure(
                "the provider's metadata names no http(s) sign-in page",
                "Publish `authorization_endpoint`, or use --client-credentials.",
            )
        if "S256" not in server.code_challenge_methods_supported:
            raise OAuthFailure(
                "the provider does not advertise PKCE with S256",
                'Have it support PKCE, and list "S256" in `code_challenge_methods_supported`.',
            )

    @asynccontextmanager
    async def registered_client(self, earlier: Grant | None) -> AsyncIterator[None]:
        """Set `client` and listen for the redirect. `earlier` is a grant from the same issuer."""
        if self.settings.client_credentials:
            assert self._context.settings.client
            self.client = self._context.settings.client
            yield
            return
        # A path for each issuer keeps one provider from passing off another's code (RFC 9700, 4.4.2).
        is_known = self.settings.client_id or self.settings.client_metadata_url
        path = "/callback" if is_known else f"/{issuer_hash(self.issuer)}/callback"
        async with self._callback.listening(self.settings, path, earlier.redirect_uri if earlier else ""):
            settings = replace(self._context.settings, redirect_uri=self._callback.redirect_uri)
            self._context = replace(self._context, settings=settings, reusable_client=self._reusable(earlier))
            async with self._with_timeout("registration"):
                self.client = await _STEPS.get_client(self._context, self.discovery, self.scopes)
            self._masker.add([self.client.client_secret or ""])
            yield

    async def obtain(self, sign_in: SignInPrompt | None) -> Grant:
        """Request tokens. `sign_in` may be None only for client credentials."""
        with as_oauth_failures(self._masker):
            if sign_in is None or self.settings.client_credentials:
                tokens = await self._request_as_client(self.discovery, self.scopes)
            else:
                tokens = await self._request_as_user(sign_in)
        registration = self.client.model_dump(mode="json") if self.client.kind == "dynamic" else {}
        return Grant(
            self.issuer, self.settings, self._keep(tokens), registration, self._callback.redirect_uri
        )

    async def refresh(self, grant: Grant) -> Grant:
        self._adopt_client(grant.issuer)
        old = _tokens(grant)
        with as_oauth_failures(self._masker):
            if self.settings.client_credentials:
                discovery = Discovery(
                    authorization_server=old.authorization_server, resource=old.resource or ""
                )
                tokens = await self._request_as_client(discovery, list(old.requested_scopes))
            else:
                omitted = {"resource": None} if self.settings.omit_resource else {}
                tokens = await _STEPS.refresh(self._context, old, **omitted)
        return replace(grant, settings=self.settings, tokens=self._keep(tokens))

    async def revoke(self, grant: Grant) -> None:
        self._adopt_client(grant.issuer)
        with as_oauth_failures(self._masker):
            await _STEPS.revoke(self._context, _tokens(grant))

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
    def _omitted(self) -> dict[str, None]:
        return {"resource": None} if self.settings.omit_resource == "always" else {}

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

    async def _request_as_client(self, discovery: Discovery, scopes: list[str]) -> Tokens:
        client = self._context.settings.client
        return await _STEPS.request_tokens(
            self._context, discovery, client, scopes, grant_type="client_credentials", **self._omitted
        )

    async def _request_as_user(self, sign_in: SignInPrompt) -> Tokens:
        context = self._context
        pending = await _STEPS.start_authorization(
            context, self.discovery, self.client, self.scopes, **self._omitted
        )
        self._masker.add([pending.code_verifier])
        redirect = await self._callback.redirect(
            pending.state,
            lambda problem: sign_in.obtain_redirect(self._name, pending.url, pending.redirect_uri, problem),
        )
        self._masker.add([redirect_params(redirect).get("code", "")])
        self._recorder.event("sign-in", text="the browser was redirected", url=pending.url, redirect=redirect)
        return await _STEPS.finish_authorization(context, pending, redirect, **self._omitted)

    def _keep(self, tokens: Tokens) -> JsonObject:
        self._masker.add([tokens.access_token, tokens.refresh_token or ""])
        # An ID token is of no use here, and some keyrings take only short values.
        return tokens.model_dump(mode="json", exclude={"extra"})


def _tokens(grant: Grant) -> Tokens:
    return Tokens.model_validate_json(dumps(grant.tokens))
