"""Stores one server's OAuth credentials in the secret store, separately for each issuer."""

import asyncio
import threading
import time
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import Future
from contextlib import asynccontextmanager
from dataclasses import asdict, dataclass, field, replace

from coco_tui.client.oauth.credential_folder import CredentialFolder
from coco_tui.config.oauth_settings import OAuthSettings
from coco_tui.errors import CocoError
from coco_tui.secrets.masking import Masker
from coco_tui.secrets.secret_store import LockedKeyringError, NoKeyringError, SecretStore
from coco_tui.util import posix
from coco_tui.util.jsonvalue import Json, JsonError, JsonObject, as_object, as_text, dumps, loads

# Version 2 added members, for which a document of version 1 gets the defaults.
FORMAT_VERSION = 2
_EXPIRY_MARGIN = 30
_LOCK_TIMEOUT = 90
_SECRET_MEMBERS = frozenset(
    "access_token assertion client_assertion client_secret code_verifier device_code id_token "
    "idp_client_secret refresh_token registration_access_token subject_token".split()
)


@dataclass(frozen=True)
class Grant:
    """The credentials from one issuer. `tokens` and `registration` are the SDK's models as JSON."""

    issuer: str
    settings: OAuthSettings
    tokens: JsonObject = field(default_factory=dict, repr=False)
    registration: JsonObject = field(default_factory=dict, repr=False)
    redirect_uri: str = ""
    # The private JWK to which the tokens are bound by DPoP, if they are.
    proof_key: JsonObject = field(default_factory=dict, repr=False)
    # The tokens from a company's identity provider, with which these are renewed.
    identity: JsonObject = field(default_factory=dict, repr=False)

    @property
    def access_token(self) -> str:
        return as_text(self.tokens.get("access_token"))

    @property
    def scopes(self) -> list[str]:
        return list(self.tokens.get("scopes", ()))

    @property
    def expires_at(self) -> float | None:
        return self.tokens.get("expires_at")

    @property
    def expires_soon(self) -> bool:
        if self.expires_at is None:
            return False
        margin: float = min(_EXPIRY_MARGIN, (self.expires_at - self.tokens["issued_at"]) / 2)
        return time.time() >= self.expires_at - margin

    @property
    def is_renewable(self) -> bool:
        return bool(self.tokens.get("refresh_token") or self.identity) or self.settings.is_unattended

    def without_tokens(self) -> "Grant":
        return replace(self, tokens={}, proof_key={}, identity={})

    def matches(self, wanted: OAuthSettings) -> bool:
        """Return whether its tokens are the ones that these settings ask for."""
        names = (
            "client_id client_metadata_url client_credentials issuer resource auth_params "
            "workload_token_file idp_issuer idp_client_id id_token_file"
        ).split()
        scopes = set(wanted.scopes.split())
        return (
            scopes in (set(), set(self.settings.scopes.split()), set(self.scopes))
            and (bool(self.proof_key) or not wanted.dpop)
            and all(getattr(wanted, name) in ("", False, {}, getattr(self.settings, name)) for name in names)
        )


class CredentialStore:
    """Reads and writes a server's grants, and registers every secret in them with the masker."""

    def __init__(self, store: SecretStore, url: str, masker: Masker) -> None:
        self._store = store
        self._masker = masker
        self.met_locked_keyring = False
        self._folder = CredentialFolder(store, url)
        self._key = self._folder.key

    async def grants(self) -> list[Grant]:
        """Return one grant for each issuer, the latest first."""
        self.met_locked_keyring = False
        try:
            text = await asyncio.to_thread(self._store.get, self._key)
        except NoKeyringError as error:
            self.met_locked_keyring = isinstance(error, LockedKeyringError)
            return []
        if text is None:
            return []
        try:
            document = loads(text)
            if document["version"] in (1, FORMAT_VERSION):
                self._masker.add(secrets_within(document))
                return [
                    Grant(**{**each, "settings": OAuthSettings(**each["settings"])})
                    for each in document["grants"]
                ]
        except (JsonError, KeyError, TypeError):
            pass
        raise CocoError(
            "this server's stored credentials are damaged, or from a newer Coco",
            "Forget them with `coco-mcp --cli logout`, and sign in again.",
        )

    async def put(self, grant: Grant) -> None:
        """Save a grant, while holding `locked`.

        Earlier issuers keep their registrations and lose their tokens.
        """
        others = [each.without_tokens() for each in await self.grants() if each.issuer != grant.issuer]
        document = {"version": FORMAT_VERSION, "grants": [asdict(each) for each in (grant, *others)]}
        self._masker.add(secrets_within(document))
        await asyncio.to_thread(self._store.put, self._key, dumps(document))
        self._folder.note_change()

    async def clear(self) -> None:
        await asyncio.to_thread(self._store.delete, self._key)
        self._folder.note_change()

    async def location(self) -> str:
        return await asyncio.to_thread(self._store.location, self._key)

    @asynccontextmanager
    async def locked(self) -> AsyncIterator[None]:
        """Exclude every other Coco from this server's credentials: a refresh token may work only once."""
        folder = self._folder.path
        acquired: Future[None] = Future()
        acquired.set_running_or_notify_cancel()
        released = threading.Event()

        def hold() -> None:
            try:
                self._store.file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                folder.mkdir(parents=True, exist_ok=True)
                with posix.locked(folder):
                    acquired.set_result(None)
                    released.wait()
            except OSError as error:
                hint = "Check the folder's permissions."
                acquired.set_exception(CocoError(f"cannot lock {folder}: {error.strerror}", hint))

        # A thread of its own: waiters in the shared pool would starve the holder, and delay an exit.
        threading.Thread(target=hold, daemon=True).start()
        try:
            try:
                await asyncio.wait_for(asyncio.wrap_future(acquired), _LOCK_TIMEOUT)
            except TimeoutError:
                raise CocoError(
                    "another Coco is holding this server's credentials", "Resume or end it, and try again."
                ) from None
            yield
        finally:
            released.set()


def secrets_within(value: Json) -> Iterator[str]:
    """Yield the tokens and client secrets at any depth of an OAuth document."""
    for name, member in enumerate(value) if isinstance(value, list) else as_object(value).items():
        if isinstance(member, str) and name in _SECRET_MEMBERS:
            yield member
        else:
            yield from secrets_within(member)
