"""The probe's server stages: the MCP handshake and each step of OAuth."""

from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from dataclasses import replace
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from coco_tui.client.authorizer import Authorizer, has_own_token
from coco_tui.client.connection import ClientContext
from coco_tui.client.failures import Failure, HttpFailure, Step
from coco_tui.client.oauth.account import OAuthAccount, load_sdk
from coco_tui.client.oauth.claims import claims_of, time_problem
from coco_tui.client.oauth.failure import OAuthFailure
from coco_tui.client.oauth.tenants import is_template, tenant_in
from coco_tui.client.oauth.token_provider import FixedToken
from coco_tui.client.probe.report import HttpExchange, ProbeStep, Stage, Transcript, Verdict
from coco_tui.client.probe.token_claims import claim_problems
from coco_tui.client.responder import DecliningResponder
from coco_tui.client.session import Session
from coco_tui.config.oauth_settings import OAuthSettings
from coco_tui.config.secret_detection import mask_header, mask_url, masked
from coco_tui.config.server_spec import ServerSpec
from coco_tui.errors import CocoError
from coco_tui.protocol import revisions
from coco_tui.util.jsonvalue import JsonError, JsonObject, as_list, as_object, as_text, dumps, loads
from coco_tui.wire.recorder import Recorder

if TYPE_CHECKING:
    from coco_tui.client.oauth.flow import OAuthFlow

_PROVIDER_DOCUMENTS = ("/.well-known/oauth-authorization-server", "/.well-known/openid-configuration")
_STATIC_TOKEN = "If the server takes a fixed token, test that with --bearer-env VAR --login."


class ServerStages:
    """Tests the MCP endpoint and its authorization. A failed stage raises or returns a failed step."""

    _flow: "OAuthFlow"

    def __init__(
        self,
        spec: ServerSpec,
        client_context: ClientContext,
        recorder: Recorder,
        transcript: Transcript,
        resources: AsyncExitStack,
        login: bool,
    ) -> None:
        self._spec = replace(spec, name=spec.name or masked(spec).address)
        self._anonymous = _without_token(self._spec) if login else _without_credentials(self._spec)
        self._account = OAuthAccount(
            self._spec, client_context.masker, client_context.secrets, client_context.sign_in, recorder
        )
        self._masker = client_context.masker
        self._recorder = recorder
        self._transcript = transcript
        self._resources = resources
        self._login = login
        self._refusal: HttpFailure | None = None
        # Why the OAuth stages do not apply, if they do not.
        self._no_oauth = ""
        self._provider_exchanges: tuple[HttpExchange, ...] = ()
        self._provider_failure: CocoError | None = None

    @property
    def stages(self) -> tuple[Callable[[], Awaitable[ProbeStep]], ...]:
        return (
            self._transport,
            self._challenge,
            self._resource,
            self._provider,
            self._registration,
            self._token,
        )

    async def _transport(self) -> ProbeStep:
        try:
            finding = await self._handshake(self._anonymous)
        except HttpFailure as failure:
            if failure.step is not Step.AUTHORIZATION:
                raise
            self._refusal = failure
            finding = f"it answers HTTP with {failure.status}; the rest shows once there is a token"
        return ProbeStep(Stage.TRANSPORT, Verdict.PASSED, finding)

    async def _handshake(self, spec: ServerSpec, authorizer: Authorizer | None = None) -> str:
        """Connect and ask for tools, since some servers leave only the handshake open."""
        spec = replace(spec, startup_timeout=min(spec.timeout, spec.startup_timeout))
        session = Session(spec, self._recorder, _NullListener(), DecliningResponder(), authorizer=authorizer)
        try:
            await session.open()
            if session.handshake_result.offers("tools"):
                await session.request("tools/list")
        finally:
            await session.close("probed")
        handshake_result = session.handshake_result
        transport = "HTTP+SSE" if session.channel.transport.kind == "sse" else "streamable HTTP"
        name = as_text(handshake_result.server_info.get("name")) or "a nameless server"
        revision = handshake_result.revision
        return f"{name} speaks {transport}, {revision} {revisions.era(revision)}"

    @property
    def _header(self) -> str | None:
        return self._refusal.headers.get("www-authenticate", "") if self._refusal else None

    async def _challenge(self) -> ProbeStep:
        def step(verdict: Verdict, finding: str, advice: str = "") -> ProbeStep:
            return ProbeStep(Stage.CHALLENGE, verdict, finding, advice)

        if self._login and has_own_token(self._spec):
            self._no_oauth = "the given token is tested instead"
        elif not self._refusal and not self._login:
            self._no_oauth = "the server asks for no authorization"
        if not self._refusal:
            return step(Verdict.SKIPPED, "the server answers without a token")
        if (
            self._refusal.status == 403
            and not self._no_oauth
            and not any(word in str(self._header) for word in ("insufficient_scope", "resource_metadata"))
        ):
            advice = f"Answer 401 to a request without a token, or look for a firewall. {_STATIC_TOKEN}"
            if "--cert" in self._refusal.hint:
                advice = self._refusal.hint
            return step(Verdict.FAILED, "the server answered 403, which invites no sign-in", advice)
        advice = 'Send WWW-Authenticate: Bearer resource_metadata="URL"; some clients look nowhere else.'
        if not self._header:
            return step(Verdict.WARNING, "the refusal has no WWW-Authenticate header", advice)
        if "resource_metadata" not in self._header:
            return step(Verdict.WARNING, f"no resource_metadata in: {self._header}", advice)
        if self._refusal.status != 401 and "insufficient_scope" not in self._header:
            finding = f"it comes on a {self._refusal.status}, not a 401: {self._header}"
            return step(
                Verdict.WARNING, finding, "Answer 401. Coco follows this challenge, but few clients do."
            )
        return step(Verdict.PASSED, self._header)

    async def _discover(self, settings: OAuthSettings) -> None:
        await load_sdk()
        from coco_tui.client.oauth.enterprise import make_flow

        self._flow = make_flow(self._anonymous, settings, self._recorder, self._masker)
        try:
            await self._flow.discover(self._header)
        except CocoError as error:
            self._provider_failure = error

    async def _resource(self) -> ProbeStep:
        if self._no_oauth:
            return ProbeStep(Stage.RESOURCE, Verdict.SKIPPED, self._no_oauth)
        await self._discover(
            await self._account.settings() if self._login else self._spec.oauth or OAuthSettings()
        )
        # The SDK reads both documents in one go; the addresses tell which stage a request belongs to.
        exchanges = self._transcript.take()
        self._provider_exchanges = tuple(filter(_asks_provider, exchanges))
        own = tuple(each for each in exchanges if not _asks_provider(each))
        document = self._flow.http.resource_metadata
        if not (self._refusal or document or _document(self._provider_exchanges, "token_endpoint")):
            self._no_oauth = "the server asks for no authorization, and publishes no metadata for it"
            return ProbeStep(Stage.RESOURCE, Verdict.SKIPPED, self._no_oauth, "", own)
        if (failure := self._provider_failure) and not self._provider_exchanges:
            named = f": it names {dumps(document['resource'])}" if "resource" in document else ""
            detail = named if "different resource" in failure.message else ""
            return ProbeStep(Stage.RESOURCE, Verdict.FAILED, failure.message + detail, failure.hint, own)
        if not document:
            finding = "none is published, so the authorization server has to be guessed or given"
            advice = "Serve /.well-known/oauth-protected-resource; revisions from 2025-06-18 on require it."
            return ProbeStep(Stage.RESOURCE, Verdict.WARNING, finding, advice, own)
        finding = f"{document['resource']} is guarded by {', '.join(document['authorization_servers'])}"
        if document.get("dpop_bound_access_tokens_required") is True:
            finding += ", and requires DPoP"
        return ProbeStep(Stage.RESOURCE, Verdict.PASSED, finding, "", own)

    async def _provider(self) -> ProbeStep:
        def step(verdict: Verdict, finding: str, advice: str = "") -> ProbeStep:
            return ProbeStep(Stage.PROVIDER, verdict, finding, advice, self._provider_exchanges)

        if self._no_oauth:
            return step(Verdict.SKIPPED, self._no_oauth)
        try:
            if self._provider_failure:
                raise self._provider_failure
            self._flow.check_sign_in()
        except CocoError as error:
            return step(Verdict.FAILED, error.message, error.hint)
        if not _document(self._provider_exchanges, "token_endpoint"):
            return step(
                Verdict.WARNING if self._login else Verdict.FAILED,
                "none is published, so a sign-in can only guess at /authorize, /token and /register",
                f"Serve {_PROVIDER_DOCUMENTS[0]}. {_STATIC_TOKEN}",
            )
        from coco_tui.client.probe.obstacles import find_obstacle, offers, plan

        if obstacle := find_obstacle(self._flow, has_certificate=bool(self._spec.cert_file)):
            return step(Verdict.WARNING if self._login else Verdict.FAILED, obstacle.message, obstacle.hint)
        others = f"; it offers {', '.join(offered)}" if (offered := offers(self._flow)) else ""
        return step(Verdict.PASSED, f"{self._flow.issuer} is usable; {plan(self._flow)}{others}")

    async def _registration(self) -> ProbeStep:
        if self._no_oauth:
            return ProbeStep(Stage.REGISTRATION, Verdict.SKIPPED, self._no_oauth)
        flow = self._flow
        if self._login:
            self._account.require_interactive(flow.settings)
            await self._resources.enter_async_context(self._account.registered_client(flow))
            kind = {"dynamic": "dynamically registered", "metadata_document": "metadata document"}
            if client := flow.client:
                finding = f"{kind.get(client.kind, 'pre-registered')} client {client.client_id}"
                return ProbeStep(Stage.REGISTRATION, Verdict.PASSED, finding)
        from coco_tui.client.oauth.error_messages import no_registration_error

        server = flow.discovery.authorization_server
        if flow.settings.client_id:
            finding = f"none is needed for the pre-registered client {flow.settings.client_id}"
        elif flow.settings.workload_token_file:
            finding = "none is needed for a workload"
        elif flow.settings.client_metadata_url and server.client_id_metadata_document_supported:
            finding = "none is needed: the provider takes client ID metadata documents"
        elif server.registration_endpoint:
            finding = f"offered at {server.registration_endpoint}, and not tried without a login"
            return ProbeStep(Stage.REGISTRATION, Verdict.SKIPPED, finding)
        else:
            failure = no_registration_error()
            if server.client_id_metadata_document_supported:
                failure.hint += " It also takes a client ID metadata document (--client-metadata-url)."
            raise failure
        return ProbeStep(Stage.REGISTRATION, Verdict.PASSED, finding)

    async def _token(self) -> ProbeStep:
        if self._login and has_own_token(self._spec):
            headers = {name.lower(): value for name, value in self._spec.headers.items()}
            token = headers.get("authorization", self._spec.bearer_token).rpartition(" ")[2]
            return await self._try_token(token, None)
        if self._no_oauth or not self._login:
            return ProbeStep(Stage.TOKEN, Verdict.SKIPPED, self._no_oauth or "not asked for without a login")
        grant = await self._account.obtain(self._flow)
        await self._resources.aclose()
        step = await self._try_token(grant.access_token, FixedToken(grant))
        if step.verdict is Verdict.FAILED:
            return step
        if not grant.tokens.get("refresh_token"):
            return replace(step, finding=f"{step.finding}; no refresh token was given")
        try:
            await self._account.renew(grant)
        except OAuthFailure as failure:
            finding = f"{step.finding}; but on refresh, {failure.message}"
            return replace(step, verdict=Verdict.WARNING, finding=finding, advice=failure.hint)
        return replace(step, finding=f"{step.finding}; refresh works")

    async def _try_token(self, token: str, authorizer: Authorizer | None) -> ProbeStep:
        claims = claims_of(token)
        try:
            finding = f"accepted: {await self._handshake(self._spec, authorizer)}"
        except HttpFailure as failure:
            if failure.step is not Step.AUTHORIZATION:
                raise
            problems = await self._claim_problems(claims) if claims else []
            finding = "; ".join(
                [f"the token was refused: {failure.message}", *(each for each, _ in problems)]
            )
            advice = " ".join(each for _, each in problems) or _refusal_advice(failure, claims, authorizer)
            return ProbeStep(Stage.TOKEN, Verdict.FAILED, finding, advice, claims=claims)
        if problem := time_problem(claims):
            advice = "Have the server check `exp` and `nbf`, or check this machine's clock."
            return ProbeStep(
                Stage.TOKEN, Verdict.WARNING, f"{finding}; yet the token {problem}", advice, claims=claims
            )
        return ProbeStep(Stage.TOKEN, Verdict.PASSED, finding, claims=claims)

    async def _claim_problems(self, claims: JsonObject) -> list[tuple[str, str]]:
        if self._no_oauth:
            # A given token was tried without discovery, which alone tells whom the server trusts.
            await self._discover(self._spec.oauth or OAuthSettings())
        http = self._flow.http
        resources = [
            as_text(http.resource_metadata.get("resource")) or mask_url(self._spec.url),
            self._spec.url,
        ]
        issuers = [as_text(each) for each in as_list(http.resource_metadata.get("authorization_servers"))]
        if is_template(http.published_issuer) and tenant_in(
            http.published_issuer, as_text(claims.get("iss"))
        ):
            issuers = []
        return list(claim_problems(claims, resources, issuers))


def _refusal_advice(failure: HttpFailure, claims: JsonObject, authorizer: Authorizer | None) -> str:
    """Advise on a refused token whose claims, if it has any, show no fault."""
    if "DPoP" in failure.hint or "--cert" in failure.hint:
        return failure.hint
    if "insufficient_scope" in failure.headers.get("www-authenticate", ""):
        return "Get a token with the scopes that the server's challenge names (--scope)."
    if claims:
        return "Its issuer, audience and expiry look right. Check its scopes and its signing key."
    advice = "Check that the server expects this token's issuer, audience (resource) and scopes."
    opaque = " The token is no JWT: Auth0 issues such a one unless it gets --auth-param audience=URI."
    return advice + opaque if authorizer else advice


class _NullListener:
    """A session listener that ignores every event."""

    def on_notification(self, message: JsonObject) -> None: ...

    def on_warning(self, observation: str, fact: str) -> None: ...

    def on_renewed(self) -> None: ...

    def on_lost(self, failure: Failure) -> None: ...


def _without_token(spec: ServerSpec) -> ServerSpec:
    headers = {name: value for name, value in spec.headers.items() if name.lower() != "authorization"}
    return replace(spec, bearer_token="", headers=headers)


def _without_credentials(spec: ServerSpec) -> ServerSpec:
    parts = urlsplit(spec.url)
    query = "&".join(pair for pair in parts.query.split("&") if mask_url(pair) == pair)
    bare = parts._replace(netloc=parts.netloc.rpartition("@")[2], query=query)
    headers = {name: value for name, value in spec.headers.items() if mask_header(name, value) == value}
    shown = masked(spec).meta
    meta = {name: value for name, value in spec.meta.items() if shown[name] == value}
    url = spec.url if bare == parts else bare.geturl()
    return _without_token(replace(spec, url=url, headers=headers, meta=meta))


def _asks_provider(exchange: HttpExchange) -> bool:
    return any(document in exchange.url for document in _PROVIDER_DOCUMENTS)


def _document(exchanges: tuple[HttpExchange, ...], member: str) -> JsonObject:
    """Return the last reply as JSON if it has `member`, or else an empty object."""
    try:
        document = as_object(loads(exchanges[-1].reply_body)) if exchanges else {}
    except JsonError:
        return {}
    return document if member in document else {}
