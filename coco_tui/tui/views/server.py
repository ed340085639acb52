"""Defines the Server view, with the handshake, the contract's pages and the session's controls."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from coco_tui.client.connection import ConnectionEvent
from coco_tui.client.features import Feature
from coco_tui.client.manager import ManagedServer
from coco_tui.config.secret_detection import masked
from coco_tui.protocol import revisions
from coco_tui.tui.commands.sign_in import http_disabled_reason
from coco_tui.tui.host import Host
from coco_tui.tui.response.payload import payload_branch
from coco_tui.tui.toolkit.description import description_branch
from coco_tui.tui.toolkit.keys import key_for
from coco_tui.tui.toolkit.rows.tree_rows import TreeRows
from coco_tui.tui.toolkit.tree.branch import Branch, Node, Section, SectionsBranch
from coco_tui.tui.toolkit.tree.text import KeyValueBranch, ParagraphsBranch
from coco_tui.tui.views.base import Detail, MenuEntry, MenuView, Page
from coco_tui.tui.views.contract_banner import caption, status_note
from coco_tui.tui.views.controls import LogLevelDetail, PingDetail, RootsDetail, roots_disabled_reason
from coco_tui.tui.views.send_raw import SendRawDetail
from coco_tui.util.jsonvalue import as_text

if TYPE_CHECKING:
    from coco_tui.client.oauth.account import SignInStatus

CHANGES, LINT, CHECK, STATS = "Changes", "Lint", "Check", "Stats"
SEND_RAW, PING, PROBE, SETTINGS = "Send raw", "Ping", "Debugger", "Settings"
_TRANSPORTS = {"stdio": "stdio", "http": "streamable HTTP", "sse": "HTTP+SSE (deprecated)"}


class ServerView(MenuView):
    """The menu of the Server tab."""

    def __init__(
        self,
        host: Host,
        server: ManagedServer,
        settings: Callable[[], Detail],
        stats: Callable[[], Detail],
    ) -> None:
        self._host = host
        self._server = server
        self._pages = [
            MenuEntry("Overview", self._overview),
            MenuEntry("Handshake", lambda: self._page("Handshake", _handshake)),
        ]
        self._contract = [
            MenuEntry(CHANGES, self._changes),
            MenuEntry("Timeline", self._timeline),
            MenuEntry(LINT, self._lint),
        ]
        self._contract_status = server.history_recorder.contract_status
        controls = [
            MenuEntry(CHECK, self._check),
            MenuEntry(STATS, stats),
            MenuEntry("Roots", lambda: RootsDetail(host, server), lambda: roots_disabled_reason(server)),
            MenuEntry(
                "Log level",
                lambda: LogLevelDetail(host, server),
                lambda: server.disabled_reason(Feature.LOG_LEVEL),
            ),
            MenuEntry(PING, lambda: PingDetail(host, server), lambda: server.disabled_reason(Feature.PING)),
            MenuEntry(SEND_RAW, lambda: SendRawDetail(host, server)),
            MenuEntry(PROBE, lambda: _probe_detail(host, server), lambda: http_disabled_reason(server)),
            MenuEntry(SETTINGS, settings),
        ]
        super().__init__("Server", [*self._pages, *self._contract, *controls])

    def _page(self, title: str, make: Callable[[ManagedServer], Branch]) -> Detail:
        server = self._server
        if server.is_connected:
            return Page(title, TreeRows(make(server)))
        advice = f"The server is {server.state}. {key_for('reconnect')} connects it."
        return Page(title, f"{server.failure}\n\n{advice}" if server.failure else advice)

    def _overview(self) -> Detail:
        server = self._server
        page = self._page("Overview", _overview)

        async def add_sign_in() -> None:
            sign_in_status = await server.account.sign_in_status()
            if server.is_connected and isinstance(rows := page.upper().rows, TreeRows):
                rows.set_root(_overview(server, sign_in_status))

        if server.is_connected and server.is_signed_in:
            self._host.spawn(add_sign_in())
        return page

    def on_shown(self) -> None:
        self.by_title["Overview"].invalidate()

    def _changes(self) -> Detail:
        from coco_tui.tui.views.changes import ChangesDetail

        contract_status = self._server.history_recorder.contract_status
        if contract_status and contract_status.diff and contract_status.before:
            return ChangesDetail(
                self._host,
                self._server,
                contract_status.diff,
                (contract_status.before, contract_status.after),
                caption(contract_status),
            )
        state = (
            f"{status_note(contract_status)}."
            if contract_status
            else "Each connect is compared with the one before."
        )
        return Page(CHANGES, f"{state}\nThe Timeline compares any two snapshots.")

    def _timeline(self) -> Detail:
        from coco_tui.tui.views.timeline import TimelineDetail

        def show(changes: Detail) -> None:
            self.by_title[CHANGES].detail = changes
            self.show(CHANGES)

        return TimelineDetail(self._host, self._server, show)

    def _lint(self) -> Detail:
        from coco_tui.tui.views.lint import LintDetail

        return LintDetail(self._host, self._server)

    def _check(self) -> Detail:
        from coco_tui.tui.views.check import CheckDetail

        return CheckDetail(self._host, self._server)

    def on_change(self, change: ConnectionEvent, text: str) -> None:
        if change in (ConnectionEvent.STATE, ConnectionEvent.WARNING):
            for page in self._pages:
                page.invalidate()
        if change is ConnectionEvent.WARNING:
            self.by_title[LINT].invalidate()
        if (
            change is ConnectionEvent.CONTRACT
            and self._server.history_recorder.contract_status is not self._contract_status
        ):
            self._contract_status = self._server.history_recorder.contract_status
            for entry in self._contract:
                entry.invalidate()


def _probe_detail(host: Host, server: ManagedServer) -> Detail:
    from coco_tui.tui.views.probe import ProbeDetail

    return ProbeDetail(host, server)


def _overview(server: ManagedServer, sign_in_status: "SignInStatus | None" = None) -> Branch:
    session, mask = server.live, server.masker.value
    handshake_result, transport = session.handshake_result, session.channel.transport
    info, spec = mask(handshake_result.server_info), masked(server.spec)
    no_session = "none in this revision" if handshake_result.is_modern else "none"
    facts = {
        "Name": " · ".join(filter(None, (as_text(info.get("name")), as_text(info.get("title")))))
        or "not given",
        "Version": as_text(info.get("version")) or "not given",
        "Protocol": f"{handshake_result.revision} · {revisions.era(handshake_result.revision)}",
        "Transport": _TRANSPORTS[transport.kind],
        "URL" if spec.url else "Command": spec.address,
        "Session id": transport.session_id or no_session,
        **({"Signed in": str(sign_in_status)} if sign_in_status else {}),
        "Secrets": _secrets(server, sign_in_status),
        **({"Subscribed": "\n".join(sorted(server.subscribed))} if server.subscribed else {}),
        **({"Watching": ", ".join(spec.watch)} if server.is_watching else {}),
    }
    sections = [Section([("Connection", "strong")], KeyValueBranch(facts), Node(facts))]
    if server.observations:
        warnings = ParagraphsBranch([(f"▲ {fact}", "warning") for fact in server.observations.values()])
        sections.append(Section([("Warnings", "strong")], warnings, Node(list(server.observations.values()))))
    capabilities, instructions = mask(handshake_result.capabilities), mask(handshake_result.instructions)
    sections.append(Section([("Capabilities", "strong")], payload_branch(capabilities), Node(capabilities)))
    if instructions:
        node = Node(instructions)
        sections.append(Section([("Instructions", "strong")], description_branch(instructions, node), node))
    return SectionsBranch(sections)


def _secrets(server: ManagedServer, sign_in_status: "SignInStatus | None") -> str:
    places = {sign_in_status.location} if sign_in_status else set()
    if server.saved.has_secrets:
        places.add(server.history_recorder.store.secrets.location(server.saved.secret_key))
    if places:
        return f"in {' and '.join(sorted(places))}"
    return "looking…" if server.is_signed_in else "none stored"


def _handshake(server: ManagedServer) -> Branch:
    handshake_result = server.live.handshake_result
    messages = {
        f"→ {handshake_result.request['method']}": handshake_result.request,
        "← result": handshake_result.reply,
    }
    shown = {title: server.masker.value(message) for title, message in messages.items()}
    return SectionsBranch(
        [Section([(title, "strong")], payload_branch(each), Node(each)) for title, each in shown.items()]
    )
