"""Gets tokens with a JWT from a workload's platform, or from a company's identity provider."""

from dataclasses import replace

from mcp.client.oauth import Discovery

from coco_tui.client.authorizer import SignInPrompt
from coco_tui.client.oauth.claims import audiences, claims_of, read_jwt, time_problem
from coco_tui.client.oauth.credential_store import Grant
from coco_tui.client.oauth.error_messages import as_oauth_failures
from coco_tui.client.oauth.failure import OAuthFailure
from coco_tui.client.oauth.flow import OAuthFlow
from coco_tui.config.oauth_settings import OAuthSettings
from coco_tui.config.server_spec import ServerSpec
from coco_tui.secrets.masking import Masker
from coco_tui.util.jsonvalue import JsonObject, as_text
from coco_tui.wire.recorder import Recorder

JWT_BEARER_GRANT = "urn:ietf:params:oauth:grant-type:jwt-bearer"
_ID_JAG = "urn:ietf:params:oauth:token-type:id-jag"


def make_flow(spec: ServerSpec, settings: OAuthSettings, recorder: Recorder, masker: Masker) -> OAuthFlow:
    """Return the flow that the settings ask for."""
    kind = (
        EnterpriseFlow if settings.idp_issuer else WorkloadFlow if settings.workload_token_file else OAuthFlow
    )
    return kind(spec, settings, recorder, masker)


class WorkloadFlow(OAuthFlow):
    """Workload identity: presents the platform's JWT as the grant (RFC 7523)."""

    direct_grant = JWT_BEARER_GRANT

    async def _grant_fields(self, discovery: Discovery, scopes: list[str]) -> dict[str, str]:
        token = read_jwt(self.settings.workload_token_file, "the workload's token")
        self._masker.add([token])
        provider, meant_for = discovery.authorization_server, audiences(claims_of(token))
        names = {provider.issuer.rstrip("/"), provider.token_endpoint.rstrip("/")}
        # The server chooses the provider, which could otherwise collect a token meant for another.
        if not (self.settings.issuer or any(each.rstrip("/") in names for each in meant_for)):
            raise OAuthFailure(
                f"the workload's token is for {', '.join(meant_for) or 'no audience'}, not {provider.issuer}",
                "It was not sent. Get one with that audience, or confirm the provider (--issuer).",
            )
        return {"assertion": token}


class _IdentityProviderFlow(OAuthFlow):
    """The single sign-on at the identity provider, which yields an ID token."""

    _keeps_id_token = True

    async def discover(self, challenge: str | None, stored_grant: Grant | None = None) -> None:
        await super().discover(challenge)
        offered = self.discovery.authorization_server.scopes_supported
        self.scopes = ["openid", *(["offline_access"] if "offline_access" in offered else [])]

    def _choose_proof_key(self) -> None:
        """Bind no tokens here, whatever the MCP server demands of its own."""

    async def exchange(self, id_token: str, target: Discovery, scopes: list[str]) -> str:
        """Trade an ID token for a grant that the server's own provider accepts (RFC 8693)."""
        fields = {
            "grant_type": "urn:ietf:params:oauth:grant-type:token-exchange",
            "requested_token_type": _ID_JAG,
            "subject_token_type": "urn:ietf:params:oauth:token-type:id_token",
            "subject_token": id_token,
            "audience": target.authorization_server.issuer,
            "resource": target.resource or None,
        }
        try:
            with as_oauth_failures(self._masker):
                issued = await self._request_tokens(
                    self.discovery, self._context.settings.client, scopes, fields
                )
        except OAuthFailure as failure:
            raise OAuthFailure(
                f"at the identity provider, {failure.message}",
                "Check --idp-client-id and its secret, and that its policy lets this user reach this server.",
                needs_sign_in=failure.code == "invalid_grant",
            ) from None
        if issued.extra.get("issued_token_type", _ID_JAG) != _ID_JAG:
            raise OAuthFailure(
                f"the identity provider issued {issued.extra['issued_token_type']}, not an ID-JAG",
                "Turn on its support for identity assertion grants, also called Cross App Access.",
            )
        return issued.access_token


class EnterpriseFlow(OAuthFlow):
    """Enterprise-managed authorization: the identity provider vouches for the user with an ID-JAG."""

    direct_grant = JWT_BEARER_GRANT

    def __init__(self, spec: ServerSpec, settings: OAuthSettings, recorder: Recorder, masker: Masker) -> None:
        super().__init__(spec, settings, recorder, masker)
        at_provider = OAuthSettings(
            issuer=settings.idp_issuer,
            client_id=settings.idp_client_id,
            client_secret=settings.idp_client_secret,
            redirect_uri=settings.redirect_uri,
            callback_port=settings.callback_port,
            device=settings.device,
            assume_pkce=settings.assume_pkce,
            pushed_requests=settings.pushed_requests,
            omit_resource="always",
        )
        self._idp = _IdentityProviderFlow(spec, at_provider, recorder, masker)
        self._identity: JsonObject = {}

    async def discover(self, challenge: str | None, stored_grant: Grant | None = None) -> None:
        await super().discover(challenge, stored_grant)
        await self._idp.discover(challenge)
        self._identity = stored_grant.identity if stored_grant else {}

    def check_sign_in(self) -> None:
        if not self.settings.id_token_file:
            self._idp.check_sign_in()

    async def obtain(self, sign_in: SignInPrompt | None) -> Grant:
        if not (self.settings.id_token_file or self._current_id_token):
            async with self._idp.registered_client(None):
                self._identity = (await self._idp.obtain(sign_in)).tokens
            if not self._identity.get("id_token"):
                hint = "Allow its client the `openid` scope."
                raise OAuthFailure("the identity provider gave no ID token", hint)
        return replace(await super().obtain(None), identity=self._identity)

    async def refresh(self, grant: Grant) -> Grant:
        self._identity = grant.identity
        await self._idp.discover(None)
        if not (self.settings.id_token_file or self._current_id_token):
            self._identity = (await self._idp.refresh(self._identity_grant(grant))).tokens
            # The old refresh token may be spent, so the new one is kept even if the exchange fails.
            await self.on_progress(replace(grant, identity=self._identity))
            if not self._current_id_token:
                raise OAuthFailure("the identity provider gave no new ID token", "", needs_sign_in=True)
        return replace(await super().refresh(grant), identity=self._identity)

    async def revoke(self, grant: Grant) -> None:
        await super().revoke(grant)
        if grant.identity:
            await self._idp.revoke(self._identity_grant(grant))

    def _identity_grant(self, grant: Grant) -> Grant:
        return Grant(grant.identity["authorization_server"]["issuer"], self._idp.settings, grant.identity)

    @property
    def _current_id_token(self) -> str:
        token = as_text(self._identity.get("id_token"))
        return "" if time_problem(claims_of(token)) else token

    async def _grant_fields(self, discovery: Discovery, scopes: list[str]) -> dict[str, str]:
        file = self.settings.id_token_file
        id_token = read_jwt(file, "the ID token") if file else self._current_id_token
        self._masker.add([id_token])
        return {"assertion": await self._idp.exchange(id_token, discovery, scopes)}
