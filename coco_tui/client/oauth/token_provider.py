"""Chooses the token for each request of one session, and answers the server's challenges."""

import asyncio
import shlex
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from coco_tui.client.oauth.credential_folder import CredentialFolder
from coco_tui.client.oauth.failure import LOGIN_HINT, OAuthFailure, locked_keyring_error, login_hint
from coco_tui.config.server_spec import ServerSpec
from coco_tui.errors import CocoError

if TYPE_CHECKING:
    import httpx2

    from coco_tui.client.oauth.account import OAuthAccount
    from coco_tui.client.oauth.credential_store import Grant
    from coco_tui.client.oauth.dpop import ProofKey

# Enough for a stored token, a refresh, a sign-in and a step-up in a row.
_ATTEMPTS = 4
_STEP_UPS_IN_A_ROW = 2


class FixedToken:
    """An Authorizer that presents one grant's token, as Bearer or with DPoP proofs, and never renews it."""

    def __init__(self, grant: "Grant | None") -> None:
        self._grant = grant
        self._proof_key: ProofKey | None = None

    @property
    def uses_dpop(self) -> bool:
        return bool(self._grant and self._grant.proof_key)

    @property
    def _current(self) -> str:
        return self._grant.access_token if self._grant else ""

    async def token(self) -> str:
        return self._current

    def credentials(self, token: str, method: str, url: "httpx2.URL") -> dict[str, str]:
        if not (self._grant and self._grant.proof_key):
            return {"Authorization": f"Bearer {token}"}
        if not self._proof_key or self._proof_key.jwk != self._grant.proof_key:
            from coco_tui.client.oauth.dpop import ProofKey

            self._proof_key = ProofKey(self._grant.proof_key)
        return {"Authorization": f"DPoP {token}", "DPoP": self._proof_key.proof(method, url, token)}

    def adopt_nonce(self, response: "httpx2.Response") -> bool:
        if not (self._proof_key and self._proof_key.adopt_nonce(response)):
            return False
        return response.status_code == 401 and "use_dpop_nonce" in response.headers.get(
            "WWW-Authenticate", ""
        )

    async def answer_challenge(self, response: "httpx2.Response", token: str, attempt: int) -> bool:
        return False


class TokenProvider(FixedToken):
    """The OAuth Authorizer. For a server that was never signed in to, it reads nothing until a challenge."""

    def __init__(
        self, spec: ServerSpec, folder: CredentialFolder, open_account: Callable[[], "OAuthAccount"]
    ) -> None:
        super().__init__(None)
        self._folder = folder
        self._open_account = open_account
        self._may_sign_in = spec.oauth is not None
        self._is_unattended = bool(spec.oauth and spec.oauth.is_unattended)
        # The `changed_at` of the credentials that were last read.
        self._read_at = -1 if self._may_sign_in else 0
        self._lock = asyncio.Lock()
        # The last token got by a refresh, got by a sign-in, renewed early, and refused though new.
        self._refreshed: str | None = None
        self._signed_in: str | None = None
        self._renewed_early: str | None = None
        self._rejected: str | None = None
        self._early_refusal: OAuthFailure | None = None
        self._step_ups = 0
        self._failure: CocoError | None = None

    @cached_property
    def _account(self) -> "OAuthAccount":
        return self._open_account()

    def stop_prompting(self) -> None:
        self._account.prompt = None

    @property
    def holds_token(self) -> bool:
        return self._grant is not None

    @property
    def _needs_renewal(self) -> bool:
        grant = self._grant
        return bool(
            grant and grant.expires_soon and grant.is_renewable and self._current != self._renewed_early
        )

    async def token(self) -> str:
        if self._is_stale or self._needs_renewal:
            async with self._lock:
                if self._is_stale:
                    await self._reload()
                if self._grant and self._needs_renewal:
                    await self._renew_early(self._grant)
        return self._current

    @property
    def _is_stale(self) -> bool:
        return self._read_at != self._folder.changed_at

    async def _reload(self) -> None:
        """Follow a login, logout or refresh, which may be another process's."""
        changed_at, grant = self._folder.changed_at, await self._account.stored_grant()
        # A working token outlasts a locked keyring, and someone else's sign-in with other settings.
        if grant or not self._grant or await self._account.is_logged_out():
            self._grant = grant
        self._read_at = changed_at

    async def _renew_early(self, stale: "Grant") -> None:
        try:
            self._grant, self._early_refusal = await self._account.renew(stale), None
        except OAuthFailure as failure:
            # The old token may still work, so the failure is reported only after a 401.
            self._early_refusal = failure if failure.needs_sign_in else None
        self._renewed_early = stale.access_token

    async def answer_challenge(self, response: "httpx2.Response", token: str, attempt: int) -> bool:
        challenge = response.headers.get("WWW-Authenticate", "")
        lacks_scope = "insufficient_scope" in challenge
        if attempt >= _ATTEMPTS or (response.status_code == 403 and not lacks_scope):
            return False
        earlier_failure = self._failure
        async with self._lock:
            if self._current != token:
                return True
            # Requests that waited for the same sign-in share its failure.
            if self._failure and self._failure is not earlier_failure:
                raise self._failure
            try:
                self._grant = await self._account.stored_grant()
                if self._current not in ("", token):
                    return True
                may_ask = self._may_sign_in and not _is_background(response.request)
                if lacks_scope and self._grant:
                    return await self._step_up(self._grant, challenge, attempt, may_ask)
                return await self._replace_token(token, challenge, attempt, may_ask)
            except CocoError as error:
                self._failure = error
                raise

    async def _replace_token(self, token: str, challenge: str, attempt: int, may_ask: bool) -> bool:
        if token == self._rejected or (attempt and token == self._signed_in):
            self._rejected = token
            return False
        grant, refusal = self._grant, self._early_refusal if token == self._renewed_early else None
        if grant and grant.is_renewable and not refusal and not (attempt and token == self._refreshed):
            try:
                self._grant = await self._account.renew(grant)
            except OAuthFailure as failure:
                if not failure.needs_sign_in:
                    raise
                refusal = failure
            else:
                self._refreshed = self._current
                return True
        if refusal and not (may_ask and self._account.is_interactive):
            advice = f" {refusal.hint}" if refusal.code == "invalid_request" else ""
            raise OAuthFailure(f"the sign-in could not be renewed: {refusal.message}", LOGIN_HINT + advice)
        # The keyring may hold a good token, so nobody is asked to sign in until they choose to.
        needs_no_person = may_ask and self._is_unattended
        if not grant and not needs_no_person and self._account.met_locked_keyring:
            raise locked_keyring_error()
        return may_ask and await self._authorize(challenge)

    async def _step_up(self, grant: "Grant", challenge: str, attempt: int, may_ask: bool) -> bool:
        from coco_tui.client.oauth.account import load_sdk

        await load_sdk()
        from coco_tui.client.oauth.flow import parse_challenge

        needed = parse_challenge(challenge, self._account.spec.url).scopes
        asked = grant.tokens["requested_scopes"] or grant.scopes
        self._step_ups = self._step_ups + 1 if attempt else 1
        if set(needed) <= set(asked) or self._step_ups > _STEP_UPS_IN_A_ROW:
            return False
        if not (grant.settings.is_unattended or (may_ask and self._account.is_interactive)):
            scopes = shlex.quote(" ".join(dict.fromkeys([*asked, *needed])))
            raise OAuthFailure(
                f"the server answered 403: this request needs the scopes {' '.join(needed)}",
                f"Sign in again with them. {login_hint(f'--scope {scopes}')}",
            )
        return await self._authorize(challenge)

    async def _authorize(self, challenge: str) -> bool:
        self._grant = await self._account.authorize(challenge, self._grant)
        self._signed_in = self._current
        return True


def _is_background(request: "httpx2.Request") -> bool:
    """Return whether this is the session's standing GET stream, which must never prompt the user."""
    return request.method == "GET" and any(
        name in request.headers for name in ("Mcp-Session-Id", "MCP-Protocol-Version")
    )
