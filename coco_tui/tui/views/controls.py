"""Defines the details that set a live session's roots and log level, or ping it."""

from typing import Any

from coco_tui.client.calls import Call
from coco_tui.client.features import DEPRECATED, Feature
from coco_tui.client.manager import ManagedServer
from coco_tui.protocol.frames import LOG_LEVELS
from coco_tui.tui.form.arguments import Arguments
from coco_tui.tui.host import Host
from coco_tui.tui.toolkit.dispatch import action, disabled_reason, footer_label
from coco_tui.tui.toolkit.keys import key_for
from coco_tui.tui.toolkit.lines import Span
from coco_tui.tui.toolkit.rows.base import EmptyRows
from coco_tui.tui.toolkit.widgets.pane import Panel
from coco_tui.tui.views.base import Detail
from coco_tui.tui.views.runnable import RunnableDetail
from coco_tui.util.jsonvalue import Json, as_list


def roots_disabled_reason(server: ManagedServer) -> str:
    return (
        "" if "roots" in server.spec.capabilities else "Roots are not advertised; switch them on in Settings"
    )


class _LiveSettingDetail(Detail):
    """Edits one of the server's settings that takes effect without a reconnect."""

    title: str
    name: str
    schema: Json
    explanation: str

    def __init__(self, host: Host, server: ManagedServer) -> None:
        self._host = host
        self._applied_edits = 0
        host.settings_forms.add(self)
        self.server = server
        self._arguments = Arguments(host, {"type": "object", "properties": {self.name: self.schema}})
        self._loaded: Any = None

    @property
    def is_unsaved(self) -> bool:
        return self._arguments.edits != self._applied_edits and self.server in self._host.servers

    @property
    def subject(self) -> str:
        return self.server.label

    def convert(self, value: Json) -> Any:
        raise NotImplementedError

    @disabled_reason("run")
    def disabled_reason_run(self) -> str:
        raise NotImplementedError

    def effect(self, value: Any) -> str:
        return "applied and saved"

    def upper(self) -> Panel:
        if (current := getattr(self.server.spec, self.name)) != self._loaded:
            self._loaded = current
            if current:
                self._arguments.load({self.name: list(current) if isinstance(current, tuple) else current})
        badges: list[Span] = [(DEPRECATED, "faint")] if self.server.is_modern else []
        disabled_reason = self.disabled_reason_run()
        heading = (
            (f"▲ {disabled_reason}.", "warning")
            if disabled_reason
            else (f"{self.explanation} {key_for('run')} applies it.", "muted")
        )
        return Panel(self.title, self._arguments.rows, badges, heading=[heading])

    @footer_label("run")
    def label_run(self) -> str:
        return "Apply"

    @action("run")
    def action_run(self) -> None:
        value = self.convert(self._arguments.value().get(self.name))
        edits = self._arguments.edits

        async def apply() -> None:
            await self.server.reveal()
            await self.server.adjust(**{self.name: value})
            await self._host.manager.update(self.server, **{self.name: value})
            self._applied_edits = edits
            self._host.say(f"{self.title}: {self.effect(value)}", "ok")

        self._host.spawn(apply())


class RootsDetail(_LiveSettingDetail):
    """Edits the roots that Coco gives the server."""

    title, name = "Roots", "roots"
    schema = {"type": "array", "items": {"type": "string", "description": "A folder or a URI."}}  # noqa: RUF012
    explanation = "The folders that the server sees when it asks for roots."

    def convert(self, value: Json) -> tuple[str, ...]:
        return tuple(root for root in as_list(value) if isinstance(root, str) and root)

    @disabled_reason("run")
    def disabled_reason_run(self) -> str:
        return roots_disabled_reason(self.server)


class LogLevelDetail(_LiveSettingDetail):
    """Sets the level of the server's log messages."""

    title, name = "Log level", "log_level"
    schema = {"enum": list(LOG_LEVELS)}  # noqa: RUF012
    explanation = "The least severe messages that the server should send to the log."

    def convert(self, value: Json) -> str:
        return value if value in LOG_LEVELS else ""

    def effect(self, value: Any) -> str:
        is_kept = not value and self.server.is_connected and not self.server.is_modern
        return "saved. The server keeps its level until a reconnect" if is_kept else super().effect(value)

    @disabled_reason("run")
    def disabled_reason_run(self) -> str:
        return self.server.disabled_reason(Feature.LOG_LEVEL)


class PingDetail(RunnableDetail):
    """Pings the server."""

    def upper(self) -> Panel:
        disabled_reason = self.server.disabled_reason(Feature.PING)
        return Panel(
            "Ping",
            EmptyRows(
                f"▲ {disabled_reason}."
                if disabled_reason
                else "Checks that the server answers, and how fast."
            ),
        )

    @disabled_reason("run")
    def disabled_reason_run(self) -> str:
        return self.server.disabled_reason(Feature.PING) or super().disabled_reason_run()

    @action("run")
    def action_run(self) -> None:
        self.send(Call("ping"))
