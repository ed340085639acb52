"""Shows the form that adds or edits a server, and why the server is not connected."""

import asyncio
from dataclasses import replace

from coco_tui.client.connection import State
from coco_tui.client.failures import Failure, Step
from coco_tui.client.manager import ManagedServer
from coco_tui.config.secret_references import extract_secrets, has_secret_references, restore_secrets
from coco_tui.config.server_spec import ServerSpec
from coco_tui.config.setting_syntax import is_url
from coco_tui.errors import CocoError
from coco_tui.schema.form import Form
from coco_tui.schema.shapes import Kind
from coco_tui.schema.validation import violations
from coco_tui.tui.copyables import config_copyables
from coco_tui.tui.form.rows import FormRows
from coco_tui.tui.host import Host
from coco_tui.tui.response.results import failure_branch
from coco_tui.tui.toolkit.copyable import Copyable
from coco_tui.tui.toolkit.dispatch import IRRELEVANT, action, disabled_reason, footer_label
from coco_tui.tui.toolkit.keys import key_for
from coco_tui.tui.toolkit.lines import Span
from coco_tui.tui.toolkit.rows.tree_rows import TreeRows
from coco_tui.tui.toolkit.tree.branch import Node
from coco_tui.tui.toolkit.tree.text import TextBranch
from coco_tui.tui.toolkit.widgets.pane import Panel
from coco_tui.tui.views.base import Detail
from coco_tui.tui.views.settings_schema import ADDRESS, HINTS, form_values, settings_schema, spec_from
from coco_tui.util.jsonvalue import JsonObject, as_text
from coco_tui.util.text import as_sentence

_FEW_LINES = 3
_LIVE_SETTINGS = ("roots", "log_level", "meta", "timeout", "max_time", "watch")


class SettingsDetail(Detail):
    """Edits a server's settings. Stored secrets appear as placeholders, which can be moved."""

    def __init__(self, host: Host, server: ManagedServer | None) -> None:
        self._host = host
        self._server = server
        self._rows = FormRows(host, Form({}), HINTS)
        self._rows.on_edit = self._on_edit
        self._is_saving = False
        host.settings_forms.add(self)
        self._failure: tuple[Failure, Panel] | None = None
        self._reset()

    @property
    def is_unsaved(self) -> bool:
        return self._is_edited and self._server in (None, *self._host.servers)

    @property
    def subject(self) -> str:
        return self._server.label if self._server else "a new server"

    def _reset(self) -> None:
        server = self._server
        self._source = server.spec if server else ServerSpec()
        # None until the secret store has been asked.
        self._secrets: list[str] | None
        if isinstance(self._source, ServerSpec):
            self._sealed, self._secrets = extract_secrets(self._source)
        elif server:
            self._sealed, self._secrets = server.saved.stored_spec, None
        is_unnamed = server and server.saved.is_unnamed
        self._show(form_values(replace(self._sealed, name="") if is_unnamed else self._sealed))
        self._is_edited = False
        # What was typed for either transport, so that a slip in the address loses nothing.
        self._values: JsonObject = {}

    def _show(self, values: JsonObject) -> None:
        self._is_http = is_url(as_text(values.get(ADDRESS)).strip())
        schema = settings_schema(self._is_http)
        self._rows.form = form = Form(schema)
        self._rows.errors = {}
        form.load({name: value for name, value in values.items() if name in schema["properties"]})
        for field in list(form.rows()):
            if field.kind is Kind.OBJECT and field.label not in values:
                form.set_expanded(field, False)

    def _on_edit(self) -> None:
        self._is_edited = True
        form = self._rows.form
        if is_url(form.rows()[0].text.strip()) != self._is_http:
            caret = self._rows.editor.caret if self._rows.editor else 0
            self._values = self._values | form.build().value
            self._show(self._values | {ADDRESS: form.rows()[0].text})
            self._rows.cursor = 0
            if self._rows.editor:
                self._rows.editor.caret = caret

    def upper(self) -> Panel:
        server = self._server
        if server is None:
            return Panel("Add a server", self._rows)
        if server.spec is not self._source and not self._is_edited:
            self._reset()
        badges: list[Span] = [("not saved", "warning")] if self._is_edited else []
        is_idle = server.state is State.DISCONNECTED
        heading = [(f"Not connected. {key_for('run')} connects.", "muted")] if is_idle else []
        return Panel("Settings", self._rows, badges, heading=heading)

    def lower(self) -> Panel | None:
        failure = self._server.failure if self._server else None
        if failure is None:
            return None
        if self._failure is None or self._failure[0] is not failure:
            self._failure = failure, self._failure_panel(failure)
        return self._failure[1]

    def _failure_panel(self, failure: Failure) -> Panel:
        badges: list[Span] = [("✕ failed", "error")]
        if crash := failure.crash:
            from coco_tui.tui.response.output import crash_heading

            rows = TreeRows(failure_branch(failure, self._advice(failure)))
            return Panel("Connection", rows, badges, heading=crash_heading(crash))
        if self._is_http or failure.hint or failure.evidence.count("\n") < _FEW_LINES:
            return Panel("Connection", TreeRows(failure_branch(failure, self._advice(failure))), badges)
        # The cause of a crash is at the end of stderr.
        stderr = TreeRows(TextBranch(failure.evidence.expandtabs(), node=Node(str(failure))))
        stderr.follows_end = True
        heading = [(as_sentence(failure.headline), "error"), (self._advice(failure), "accent")]
        return Panel("Connection", stderr, badges, heading=heading)

    def _advice(self, failure: Failure) -> str:
        if self._server and self._server.restarted_by and self._server.is_watching:
            return f"The next change to its files starts it again. {key_for('toggle_log')} shows the log."
        steps = [f"{key_for('run')} connects again", f"{key_for('toggle_log')} shows the log"]
        if self._is_http:
            steps.append(f"{key_for('probe')} debugs the connection")
        if failure.step is Step.AUTHORIZATION:
            steps.insert(0, f"{key_for('authorize')} signs in")
        return f"{', '.join(steps)}."

    def copyables(self) -> list[Copyable]:
        return config_copyables(self._server) if self._server else []

    @footer_label("run")
    def label_run(self) -> str:
        is_connected = self._server and self._server.is_connected
        verb = "reconnect" if is_connected else "connect"
        return f"Save & {verb}" if self._is_edited and self._server else verb.capitalize()

    @action("run")
    def action_run(self) -> None:
        if self._server and not self._is_edited:
            self._host.go_to(self._server, connect=True)
        else:
            self._save(connect=True)

    @disabled_reason("discard")
    def disabled_reason_discard(self) -> str:
        return "" if self._is_edited else IRRELEVANT

    @action("discard")
    def action_discard(self) -> None:
        self._host.confirm("Discard the changes?", "", "Discard them", self._reset)

    @disabled_reason("save")
    def disabled_reason_save(self) -> str:
        return "" if self._is_edited else "Nothing has changed"

    @action("save")
    def action_save(self) -> None:
        self._save(connect=False)

    def _save(self, connect: bool) -> None:
        built = self._rows.form.build()
        self._rows.show_errors(built.errors)
        if not built.errors:
            self._rows.show_violations(violations(settings_schema(self._is_http), built.value))
        if self._rows.errors:
            self._host.focus_pane("request")
            raise CocoError("Correct the marked field first")
        stored_spec = spec_from(built.value, self._sealed)
        if not self._is_saving:
            self._is_saving = True
            self._host.spawn(self._store(stored_spec, connect)).add_done_callback(self._on_stored)

    def _on_stored(self, _job: object) -> None:
        self._is_saving = False

    async def _store(self, stored_spec: ServerSpec, connect: bool) -> None:
        host, server = self._host, self._server
        if self._secrets is None and server and has_secret_references(stored_spec):
            self._secrets = await asyncio.to_thread(host.store.servers.secrets_of, server.saved)
        spec = restore_secrets(stored_spec, self._secrets or [])
        spec.check()
        if server and server.is_connected and not connect:
            await server.adjust(**{name: getattr(spec, name) for name in _LIVE_SETTINGS})
        saved = await host.manager.save(spec, server)
        self._reset()
        if server is None:
            # The next server to be added starts with its address too.
            self._rows.move_to(0)
        if server is None or connect:
            host.go_to(saved, connect=connect)
        if not connect:
            later = (
                ". Roots, log level, _meta and timeouts apply now; the rest on reconnect"
                if saved.is_connected
                else ""
            )
            host.say(f"Saved{later}", "ok")
