"""A connection to one server: its state, its lists and its recorded calls."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Coroutine
from dataclasses import dataclass, field, replace
from enum import Enum, StrEnum, auto
from typing import TYPE_CHECKING, Any, Protocol

from coco_tui.client.authorizer import SignInPrompt, has_own_token
from coco_tui.client.call_output import ANSWERS, LOG, PROGRESS, OutputCollector, log_line
from coco_tui.client.call_runner import CallRunner
from coco_tui.client.calls import OPERATIONS, RAW_FRAME, Call, Outcome, Progress
from coco_tui.client.catalog import Listing
from coco_tui.client.channel import Channel
from coco_tui.client.failures import Failure, Step
from coco_tui.client.features import Feature, disabled_reason
from coco_tui.client.list_reloader import ListReloader
from coco_tui.client.raw_frames import send_frame
from coco_tui.client.replies import Reply
from coco_tui.client.responder import DecliningResponder, Responder, client_capabilities
from coco_tui.client.running_calls import RunningCalls
from coco_tui.client.session import Session
from coco_tui.client.subscriptions import Subscriptions
from coco_tui.config.secret_detection import masked, secrets_in, weak_values_in
from coco_tui.config.server_spec import MaskedSpec, ServerSpec
from coco_tui.errors import CocoError
from coco_tui.protocol.primitives import PRIMITIVES, changed_by
from coco_tui.secrets.masking import Masker
from coco_tui.util.jsonvalue import Json, JsonObject, as_list, as_object, as_text, dumps
from coco_tui.wire.recorder import Recorder, Sink

if TYPE_CHECKING:
    from coco_tui.client.history_recorder import HistoryRecorder
    from coco_tui.client.oauth.account import OAuthAccount
    from coco_tui.client.oauth.token_provider import TokenProvider
    from coco_tui.contract.snapshot import Snapshot
    from coco_tui.secrets.secret_store import SecretStore


# Searching a longer frame for telling names would delay its result, so that waits until the log is exported.
LONG_FRAME = 2**18


class State(StrEnum):
    """Whether a connection is connected, connecting, disconnected or failed."""

    DISCONNECTED = "disconnected"
    CONNECTING = "connecting"
    CONNECTED = "connected"
    FAILED = "failed"


class ConnectionEvent(Enum):
    """The kinds of change that a connection reports to its front end."""

    STATE = auto()
    LISTS = auto()
    # The lists were compared with the last stored ones.
    CONTRACT = auto()
    # These come with a text: the warning, the reason, the message, or the resource's URI.
    WARNING = auto()
    NOT_STORED = auto()
    LOG_MESSAGE = auto()
    RESOURCE = auto()


@dataclass(frozen=True, eq=False, repr=False)
class ClientContext:
    """The settings and services that all connections of one process share."""

    masker: Masker = field(default_factory=Masker)
    responder: Responder = field(default_factory=DecliningResponder)
    # Where OAuth credentials are kept; unset, the user's own store.
    secrets: "SecretStore | None" = None
    # Unset, a needed sign-in fails at once.
    sign_in: SignInPrompt | None = None
    on_change: Callable[["Connection", ConnectionEvent, str], None] = lambda _connection, _change, _text: None
    on_notification: Callable[[JsonObject], None] | None = None
    # Whether to keep the lists current, which a single command has no use for.
    follows_changes: bool = False
    records_calls: bool = True
    # Whether the log and reports are left unmasked. What is stored never is.
    shows_secrets: bool = False
    # Whether stdio servers get little time to exit, because this process gets little itself.
    exits_quickly: bool = False


class KeptSession(Protocol):
    """A connection that another process keeps."""

    source: str

    def session(self, connection: "Connection", spec: ServerSpec) -> Session:
        """Return a session that attaches to it when opened."""

    def for_own_connection(self, spec: ServerSpec, masker: Masker) -> ServerSpec:
        """Return settings that reach its server without it."""

    def refuse(self, what: str) -> CocoError:
        """Return the error for a setting that it cannot change."""


class Connection:
    """Connects to a server, reads its lists and runs calls. It outlives each of its sessions."""

    def __init__(
        self,
        spec: ServerSpec | MaskedSpec,
        client_context: ClientContext,
        sink: Sink | None = None,
        history_recorder: "HistoryRecorder | None" = None,
    ) -> None:
        # A saved server's settings are masked until its secrets have been read.
        self.spec = spec
        # What the user typed for placeholders that nothing else resolves. Never stored.
        self.inputs: dict[str, str] = {}
        self.history_recorder = history_recorder
        self.masker = client_context.masker
        self.recorder = Recorder(sink, bytes if client_context.shows_secrets else self._mask_frame)
        self.state = State.DISCONNECTED
        self.failure: Failure | None = None
        # The lists outlive the session that read them.
        self.lists: dict[str, Listing] = {}
        # What the server did wrong in this session, each by its name.
        self.observations: dict[str, str] = {}
        self.session: Session | None = None
        self.subscriptions: Subscriptions | None = None
        # The URIs to hear about, in this session and the next.
        self.subscribed: set[str] = set()
        self.client_context = client_context
        # The kept session to attach to, instead of starting or reaching the server.
        self.attachment: KeptSession | None = None
        self.calls = RunningCalls(self.masker, self._open_channel, self._record)
        self.calls.waits_for_stderr = client_context.records_calls
        self._tokens: TokenProvider | None = None
        self._reloader = ListReloader(self.load_lists, lambda: self.is_connected)
        self._closing: asyncio.Task[None] | None = None
        self._writes: set[asyncio.Future[None]] = set()

    @property
    def name(self) -> str:
        return self.spec.name or masked(self.spec).address

    def _mask_frame(self, raw: bytes) -> bytes:
        is_result = len(raw) > LONG_FRAME and b'"inputSchema"' not in raw[:LONG_FRAME]
        return (self.masker if is_result else self.masker.strict).json(raw)

    def report_masker(self, call: Call) -> Masker:
        """Return the masker for a report on this call, which knows the secrets that the call sent."""
        if self.client_context.shows_secrets:
            return Masker()
        redactor = self.masker.strict
        if self.session and (tool := self.session.tool(call.name or "")):
            redactor.learn_tools([tool])
        redactor.call(call.name or "", call.arguments)
        return redactor

    def effective_spec(self) -> ServerSpec:
        """Return the settings as they are used, with an imported server's placeholders filled in."""
        if isinstance(self.spec, MaskedSpec):
            raise CocoError(f"the secrets of {self.name} have not been read", "Connect it first.")
        spec = replace(self.spec, name=self.name)
        if spec.needs_expanding:
            from coco_tui.client.placeholders import expand

            spec = expand(spec, self.inputs, self.masker)
        self.masker.add(secrets_in(spec), weak_values_in(spec))
        return spec

    @property
    def is_connected(self) -> bool:
        return self.state is State.CONNECTED and self.session is not None

    @property
    def is_calling(self) -> bool:
        return self.calls.outputs.is_collecting

    @property
    def live(self) -> Session:
        if self.session is None or self.state is not State.CONNECTED:
            raise self.failure or Failure(
                Step.DISCONNECT, f"{self.name} is not connected", "Connect it first."
            )
        return self.session

    @property
    def account(self) -> "OAuthAccount":
        """The OAuth account of an HTTP server."""
        return self._account_for(self.effective_spec())

    def _account_for(self, spec: ServerSpec) -> "OAuthAccount":
        from coco_tui.client.oauth.account import OAuthAccount

        context = self.client_context
        return OAuthAccount(spec, self.masker, context.secrets, context.sign_in, self.recorder)

    @property
    def is_signed_in(self) -> bool:
        """Whether an OAuth token is in use, as a stored one is even where the settings do not ask for it."""
        return self._tokens is not None and self._tokens.holds_token

    @property
    def uses_dpop(self) -> bool:
        return self._tokens is not None and self._tokens.uses_dpop

    def stop_prompting(self) -> None:
        """From now on, have a needed sign-in fail at once, since nobody is left to ask."""
        if self._tokens:
            self._tokens.stop_prompting()

    def make_token_provider(self) -> "TokenProvider | None":
        if not self.spec.url or has_own_token(self.spec):
            return None
        from coco_tui.client.oauth.credential_folder import CredentialFolder
        from coco_tui.client.oauth.token_provider import TokenProvider

        spec = self.effective_spec()
        folder = CredentialFolder(self.client_context.secrets, spec.url)
        return TokenProvider(spec, folder, lambda: self._account_for(spec))

    async def connect(
        self,
        prepare: Callable[[], Awaitable[ServerSpec]] | None = None,
        meanwhile: Callable[[], object] | None = None,
    ) -> None:
        """Start a new session, with the settings that `prepare` gives. The lists are not read yet."""
        await self.disconnect()
        self.observations = {}
        self._set_state(State.CONNECTING)
        session = None
        try:
            if prepare:
                self.spec = await prepare()
            spec = self.effective_spec()
            spec.check()
            self.session = session = self._make_session(spec)
            session.on_answer = self._note_answer
            await session.open(meanwhile)
            self.subscriptions = Subscriptions(session, self.subscribed)
            await self._restore(session)
            if session.channel.failure:
                raise session.channel.failure
        except CocoError as error:
            failure = (
                error if isinstance(error, Failure) else Failure(Step.SETTINGS, error.message, error.hint)
            )
            if session is None or session is self.session:
                self.on_lost(failure)
            await self._closed()
            raise failure.mask(self.masker.text) from None
        except asyncio.CancelledError:
            await self.disconnect()
            raise
        self._set_state(State.CONNECTED)

    def _make_session(self, spec: ServerSpec) -> Session:
        if self.attachment:
            return self.attachment.session(self, spec)
        self._tokens, context = self.make_token_provider(), self.client_context
        return Session(spec, self.recorder, self, context.responder, self._tokens, context.exits_quickly)

    async def disconnect(self) -> None:
        """Close the session, and wait until the server's processes are gone."""
        self._begin_closing("disconnected")
        if self.state is not State.DISCONNECTED:
            self._set_state(State.DISCONNECTED)
        await self._closed()

    def _begin_closing(self, reason: str) -> None:
        session, self.session, self.subscriptions = self.session, None, None
        if session:
            self._closing = asyncio.create_task(session.close(reason))

    async def _closed(self) -> None:
        if self._closing:
            await asyncio.shield(self._closing)

    def _set_state(self, state: State, failure: Failure | None = None) -> None:
        self.state, self.failure = state, failure
        self.announce(ConnectionEvent.STATE)

    def announce(self, change: ConnectionEvent, text: str = "") -> None:
        self.client_context.on_change(self, change, self.masker.text(text))

    async def _restore(self, session: Session) -> None:
        try:
            if self.spec.log_level and not disabled_reason(Feature.LOG_LEVEL, session.handshake_result):
                await self._send_log_level(session)
            if self.client_context.follows_changes and self.subscriptions:
                await self.subscriptions.restore()
        except Failure as failure:
            session.channel.warn("setting-refused", failure.message)

    async def load_lists(self, kinds: Collection[str] = PRIMITIVES) -> None:
        """Read lists side by side. A failed one keeps its reason, and hides no other."""
        session = self.live

        async def load(kind: str) -> None:
            listing = await session.read_list(kind)
            if session is self.session:
                self.lists[kind] = listing
                if listing.failure:
                    listing.failure.mask(self.masker.text)
                self.announce(ConnectionEvent.LISTS)

        await asyncio.gather(*map(load, kinds))
        if self.history_recorder and session is self.session and session.lists.keys() == PRIMITIVES.keys():
            client = ",".join(client_capabilities(self.spec.capabilities, session.handshake_result.revision))
            # A server may list other tools for a client that has Apps.
            client += ",apps" if "apps" in self.spec.capabilities else ""
            write = self.history_recorder.record_snapshot(lambda: self.snapshot(session), client)
            self._track_write(write)
            write.add_done_callback(lambda _: self.announce(ConnectionEvent.CONTRACT))

    def contract(self, session: Session | None = None) -> "Snapshot":
        """Return what the server has declared in this session, unmasked."""
        return (session or self.live).snapshot()

    def snapshot(self, session: Session | None = None) -> "Snapshot":
        """Return the contract with its secrets masked, for storing or exporting."""
        return self.masker.contract(self.contract(session))

    def run(
        self,
        call: Call,
        on_progress: Callable[[Progress], None] = lambda _: None,
        before_recording: Callable[[Outcome], None] | None = None,
    ) -> Coroutine[Any, Any, Outcome]:
        """Run a call. `before_recording` sees the reply in time to tell the masker of its secrets.

        A Failure is returned in the outcome, not raised. Cancel the task to cancel the call.
        """

        def exchange(collector: OutputCollector) -> Awaitable[Reply]:
            def report(progress: Progress) -> None:
                collector.add(PROGRESS, str(progress))
                on_progress(progress._replace(message=self.masker.text(progress.message)))

            return CallRunner(self.live, call, report).run()

        return self.calls.run(call, exchange, before_recording)

    async def send_frame(self, text: str, timeout: float | None = None) -> Outcome:
        """Send text as one frame. Where no reply is due, the outcome's reply is an empty object."""
        return await self.calls.run(
            Call(RAW_FRAME, arguments=text), lambda _: send_frame(self.live, text, timeout)
        )

    async def send_notification(self, method: str, params: Json) -> Outcome:
        return await self.send_frame(dumps(self.live.compose(method, params, None)))

    def _note_answer(self, method: str, params: JsonObject, result: JsonObject) -> None:
        from coco_tui.client.given_answers import answer_line

        self.calls.outputs.add(ANSWERS, answer_line(method, params, result, self.masker))

    def _open_channel(self) -> Channel | None:
        return self.session.channel if self.session and self.state is State.CONNECTED else None

    def _record(self, outcome: Outcome) -> None:
        is_operation = outcome.call.name is not None and outcome.call.method in OPERATIONS
        if self.history_recorder and is_operation and self.client_context.records_calls:
            tool = self.session.tool(outcome.call.name or "") if self.session else {}
            self._track_write(self.history_recorder.record_call(outcome, self.masker, tool))

    def _track_write(self, write: asyncio.Future[None]) -> None:
        """Track a database write, and report its failure as an event instead of raising it."""

        def finish(_: object) -> None:
            self._writes.discard(write)
            if not write.cancelled() and (error := write.exception()):
                self.announce(ConnectionEvent.NOT_STORED, str(error))

        self._writes.add(write)
        write.add_done_callback(finish)

    async def stored(self) -> None:
        """Wait until what has been recorded is in the database."""
        if self._writes:
            await asyncio.wait(self._writes)

    def disabled_reason(self, feature: Feature) -> str:
        return (
            disabled_reason(feature, self.live.handshake_result)
            if self.is_connected
            else "Connect to use this"
        )

    async def complete(
        self, reference: JsonObject, name: str, text: str, others: dict[str, str]
    ) -> list[str]:
        """Return the server's suggestions for one argument of a prompt or template."""
        session = self.live
        params: JsonObject = {"ref": reference, "argument": {"name": name, "value": text}}
        if others and session.handshake_result.revision >= "2025-06-18":
            params["context"] = {"arguments": others}
        completion = as_object((await session.result("completion/complete", params)).get("completion"))
        return [value for value in as_list(completion.get("values")) if isinstance(value, str)]

    async def adjust(self, **settings: object) -> None:
        """Change settings that need no reconnect: roots, log level, `_meta` and timeouts."""
        if self.attachment and settings.get("roots", self.spec.roots) != self.spec.roots:
            raise self.attachment.refuse("a change of roots")
        before, self.spec = self.spec, replace(self.spec, **settings)  # type: ignore[arg-type]
        if not self.is_connected:
            return
        session = self.live
        session.spec = self.effective_spec()
        if (
            self.spec.roots != before.roots
            and "roots" in self.spec.capabilities
            and not session.handshake_result.is_modern
        ):
            session.notify("notifications/roots/list_changed")
        if self.spec.log_level not in ("", before.log_level):
            await self._send_log_level(session)

    async def _send_log_level(self, session: Session) -> None:
        # In the modern era it travels with each request.
        if not session.handshake_result.is_modern:
            await session.result("logging/setLevel", {"level": self.spec.log_level})

    def on_notification(self, message: JsonObject) -> None:
        if self.client_context.on_notification:
            self.client_context.on_notification(message)
        method = as_text(message["method"])
        if method == "notifications/message":
            if self.calls.outputs.is_collecting:
                self.calls.outputs.add(LOG, log_line(as_object(message.get("params"))))
            # These come in floods, and a long-running front end already shows them in its log.
            if self.spec.log_level and not self.client_context.follows_changes:
                params = as_object(message.get("params"))
                data = params.get("data")
                self.announce(
                    ConnectionEvent.LOG_MESSAGE, f"{params.get('level')}: {as_text(data) or dumps(data)}"
                )
        elif changed := changed_by(method):
            self._reload_soon(changed)
        elif method == "notifications/resources/updated":
            self.announce(ConnectionEvent.RESOURCE, as_text(as_object(message.get("params")).get("uri")))
        elif method == "notifications/subscriptions/acknowledged" and self.subscriptions:
            self.subscriptions.on_acknowledged(as_object(message.get("params")))

    def _reload_soon(self, kinds: Collection[str]) -> None:
        if self.client_context.follows_changes and self.session:
            self._reloader.mark(kinds, self.session)

    def on_warning(self, observation: str, fact: str) -> None:
        if observation not in self.observations:
            self.observations[observation] = self.masker.text(fact)
            self.announce(ConnectionEvent.WARNING, fact)

    def on_renewed(self) -> None:
        session = self.session
        if session and self.state is State.CONNECTED:
            session.start(self._restore(session))
            self._reload_soon(PRIMITIVES)
            self.announce(ConnectionEvent.STATE)

    def on_lost(self, failure: Failure) -> None:
        self._begin_closing(failure.mask(self.masker.text).headline)
        self._set_state(State.FAILED, failure)
