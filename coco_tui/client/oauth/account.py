"""Signs in to and out of one server, and keeps its token fresh."""

import asyncio
import importlib
import time
from collections.abc import AsyncIterator, Coroutine
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from coco_tui.client.authorizer import SignInPrompt
from coco_tui.client.oauth.credential_store import CredentialStore, Grant
from coco_tui.client.oauth.failure import LOGIN_HINT, OAuthFailure, locked_keyring_error
from coco_tui.config.oauth_settings import OAuthSettings
from coco_tui.config.secret_detection import secrets_in
from coco_tui.config.server_spec import ServerSpec
from coco_tui.errors import CocoError
from coco_tui.secrets.masking import Masker
from coco_tui.secrets.secret_store import SecretStore
from coco_tui.util import paths
from coco_tui.util.jsonvalue import as_object
from coco_tui.util.text import format_duration
from coco_tui.wire.recorder import Recorder

if TYPE_CHECKING:
    from coco_tui.client.oauth.flow import OAuthFlow

_FINISHING_SECONDS = 5

T = TypeVar("T")


class SignInStatus(NamedTuple):
    """Describes a server's stored sign-in, without the secrets."""

    issuer: str
    scopes: tuple[str, ...]
    # Unix time, or None where the provider named none.
    expires_at: float | None
    is_renewable: bool
    # "the OS keyring", or the file.
    location: str
    uses_dpop: bool = False

    @property
    def lifetime(self) -> str:
        if self.expires_at is None:
            words = "no stated expiry"
        else:
            left = self.expires_at - time.time()
            words = f"expires in {format_duration(left)}" if left > 0 else "expired"
        return f"{words}, {'renews itself' if self.is_renewable else 'cannot be renewed'}"

    def __str__(self) -> str:
        binding = ", bound by DPoP" if self.uses_dpop else ""
        return f"{self.issuer}, scopes: {' '.join(self.scopes) or 'none named'}, {self.lifetime}{binding}"


class OAuthAccount:
    """The user's sign-in for one server. `spec` holds real secrets, and methods raise CocoError."""

    def __init__(
        self,
        spec: ServerSpec,
        masker: Masker,
        secrets: SecretStore | None,
        sign_in: SignInPrompt | None,
        recorder: Recorder,
    ) -> None:
        if not spec.url:
            raise CocoError("only an HTTP server has a sign-in", "Give an http(s):// URL or server:NAME.")
        self.spec = spec
        self._wanted = spec.oauth or OAuthSettings()
        self._masker = masker
        self.prompt = sign_in
        self._recorder = recorder
        store = secrets or SecretStore(paths.secrets_file())
        self._credential_store = CredentialStore(store, spec.url, self._masker)
        self._masker.add(secrets_in(spec))

    @property
    def is_interactive(self) -> bool:
        return self.prompt is not None

    @property
    def met_locked_keyring(self) -> bool:
        """Whether the keyring was locked when credentials were last looked up."""
        return self._credential_store.met_locked_keyring

    async def is_logged_out(self) -> bool:
        return not await self._credential_store.grants() and not self.met_locked_keyring

    async def login(self) -> SignInStatus:
        """Sign in afresh, whether or not `spec.oauth` is set. Stored tokens stay until that succeeds."""
        return await self._status_of(await self.authorize(None, None))

    async def logout(self) -> str:
        """Delete the tokens and the registration. Return what was deleted, or "" if nothing was stored."""
        async with self._credential_store.locked():
            try:
                grants = await self._credential_store.grants()
            except CocoError:
                await self._credential_store.clear()
                return "credentials that could not be read"
            await self._credential_store.clear()
        if not grants:
            is_locked = self.met_locked_keyring
            return "whatever the locked keyring holds, which was not revoked" if is_locked else ""
        grant = grants[0]
        forgotten = f"the credentials from {grant.issuer}"
        providers = (as_object(each.get("authorization_server")) for each in (grant.tokens, grant.identity))
        if not any(provider.get("revocation_endpoint") for provider in providers):
            return f"{forgotten}, which offers no way to revoke them, so they stay valid until they expire"
        try:
            await (await self._flow(grant.settings)).revoke(grant)
        except CocoError as error:
            return f"{forgotten}, which did not revoke them: {error.message}"
        return f"{forgotten}, which also revoked them"

    async def sign_in_status(self) -> SignInStatus | None:
        """Return the stored sign-in's status, or None. This makes no request."""
        grant = await self.stored_grant()
        return await self._status_of(grant) if grant else None

    async def access_token(self) -> str:
        """Return the stored token, renewed if it is about to expire, or "". This never starts a sign-in."""
        grant = await self.stored_grant()
        if not grant and self.met_locked_keyring:
            raise locked_keyring_error()
        if grant and grant.expires_soon and grant.is_renewable:
            grant = await self.renew(grant)
        return grant.access_token if grant else ""

    async def stored_grant(self) -> Grant | None:
        latest = next(iter(await self._credential_store.grants()), None)
        return latest if latest and latest.tokens and latest.matches(self._wanted) else None

    async def renew(self, stale: Grant) -> Grant | None:
        """Refresh a grant. Return None if the credentials were deleted meanwhile."""
        flow = await self._flow(stale.settings.overridden_by(self._wanted))
        return await _shielded(self._renew(flow, stale))

    async def _renew(self, flow: "OAuthFlow", stale: Grant) -> Grant | None:
        async with self._credential_store.locked():
            grant = await self.stored_grant()
            if grant is None or grant.tokens != stale.tokens:
                return grant
            flow.on_progress = self._credential_store.put
            try:
                grant = await flow.refresh(grant)
            except OAuthFailure as failure:
                if failure.needs_sign_in and failure.code in ("invalid_grant", "invalid_client"):
                    registration = grant.registration if failure.code == "invalid_grant" else {}
                    await self._credential_store.put(
                        replace(grant.without_tokens(), registration=registration)
                    )
                raise
            await self._credential_store.put(grant)
            return grant

    async def authorize(self, challenge: str | None, stored_grant: Grant | None) -> Grant:
        settings = await self.settings()
        self.require_interactive(settings)
        flow = await self._flow(settings)
        await flow.discover(challenge, stored_grant)
        flow.check_sign_in()
        async with self.registered_client(flow):
            return await self.obtain(flow)

    async def settings(self) -> OAuthSettings:
        """Return the settings for a new sign-in: the server's own, or else those of its last sign-in."""
        if self._wanted != OAuthSettings() or not (grants := await self._credential_store.grants()):
            return self._wanted
        last = grants[0].settings
        return last if last.is_unattended else replace(last, scopes="")

    def require_interactive(self, settings: OAuthSettings) -> None:
        if not (self.is_interactive or settings.is_unattended):
            raise OAuthFailure(
                "the server needs a sign-in, and nobody is here to give one", LOGIN_HINT, needs_sign_in=True
            )

    @asynccontextmanager
    async def registered_client(self, flow: "OAuthFlow") -> AsyncIterator[None]:
        grants = await self._credential_store.grants()
        client_id = flow.settings.client_id
        owners = [each.issuer for each in grants if client_id and each.settings.client_id == client_id]
        if owners and flow.issuer not in owners and not flow.settings.issuer:
            raise OAuthFailure(
                f"the client {client_id} belongs to {owners[0]}, but the server now names {flow.issuer}",
                "Give a client of the new provider, or confirm the change (--issuer).",
            )
        earlier = next((each for each in grants if each.issuer == flow.issuer), None)
        async with flow.registered_client(earlier):
            if earlier and earlier.registration:
                await _shielded(self._forget_registration(flow.issuer))
            yield

    async def _forget_registration(self, issuer: str) -> None:
        """Drop the stored registration until a sign-in succeeds with it.

        A provider that no longer knows the client says so only in the browser.
        """
        async with self._credential_store.locked():
            latest = next(iter(await self._credential_store.grants()), None)
            if latest and latest.issuer == issuer:
                await self._credential_store.put(replace(latest, registration={}))

    async def obtain(self, flow: "OAuthFlow") -> Grant:
        grant = await flow.obtain(self.prompt)
        await _shielded(self._save(grant))
        return grant

    async def _save(self, grant: Grant) -> None:
        async with self._credential_store.locked():
            await self._credential_store.put(grant)

    async def _status_of(self, grant: Grant) -> SignInStatus:
        place = await self._credential_store.location()
        return SignInStatus(
            grant.issuer,
            tuple(grant.scopes),
            grant.expires_at,
            grant.is_renewable,
            place,
            bool(grant.proof_key),
        )

    async def _flow(self, settings: OAuthSettings) -> "OAuthFlow":
        await load_sdk()
        from coco_tui.client.oauth.enterprise import make_flow

        return make_flow(self.spec, settings, self._recorder, self._masker)


async def load_sdk() -> None:
    """Import the SDK in a thread, so that the screen stays responsive."""
    for module in ("httpcore2", "coco_tui.client.oauth.enterprise"):
        await asyncio.to_thread(importlib.import_module, module)


async def _shielded(work: Coroutine[Any, Any, T]) -> T:
    """Let the work outlive a cancellation briefly, since an issued token that is not stored is lost."""
    task = asyncio.create_task(work)
    try:
        return await asyncio.shield(task)
    except asyncio.CancelledError:
        task.add_done_callback(lambda _: task.cancelled() or task.exception())
        await asyncio.wait([task], timeout=_FINISHING_SECONDS)
        raise
