"""Defines the dialogs for what a server asks: a form, a page to visit, or a model's reply."""

import asyncio
from typing import Any, Protocol

from coco_tui.client.content import plain_text
from coco_tui.client.features import DEPRECATED
from coco_tui.client.responder import Refusal
from coco_tui.client.scripted_answers import text_sampling_result
from coco_tui.errors import CocoError
from coco_tui.schema.errors import UnusableSchema
from coco_tui.schema.form import Form
from coco_tui.schema.validation import violations
from coco_tui.tui.dialogs.link import LinkActions
from coco_tui.tui.form.rows import FormRows
from coco_tui.tui.host import Host
from coco_tui.tui.response.payload import payload_branch
from coco_tui.tui.toolkit.dialogs.base import Dialog
from coco_tui.tui.toolkit.dialogs.basic import ViewerDialog
from coco_tui.tui.toolkit.dispatch import IRRELEVANT, action, disabled_reason, footer_label
from coco_tui.tui.toolkit.keys import key_for
from coco_tui.tui.toolkit.lines import Span
from coco_tui.tui.toolkit.rows.editor import Editor
from coco_tui.tui.toolkit.rows.tree_rows import TreeRows
from coco_tui.tui.toolkit.tree.branch import Node
from coco_tui.tui.toolkit.tree.json_branch import embedded_json
from coco_tui.tui.toolkit.tree.text import TextBranch
from coco_tui.tui.toolkit.widgets.pane import Panel
from coco_tui.util.jsonvalue import JsonObject, as_list, as_object, as_text, dumps
from coco_tui.util.text import clip, plural

_SHOWN_MESSAGES = 4
_EARLIER_MESSAGE_LENGTH = 140


class Queue(Protocol):
    """The queue in which a dialog waits, as the dialog sees it."""

    is_postponed: bool

    def __len__(self) -> int: ...


class RequestDialog(Dialog):
    """A dialog whose answer is awaited. Closing it only postpones it, and keeps what was typed."""

    width = 84
    queue: Queue

    def __init__(self, host: Host, server: str) -> None:
        super().__init__(host)
        self.host = host
        self.server = server
        self.answer: asyncio.Future[Any] = asyncio.get_running_loop().create_future()

    @property
    def queue_note(self) -> list[Span]:
        others = len(self.queue) - 1
        return [(f"{others} more waiting", "muted")] if others > 0 else []

    def reply(self, answer: object) -> None:
        if isinstance(answer, CocoError):
            self.answer.set_exception(answer)
        else:
            self.answer.set_result(answer)
        self.close()

    @footer_label("close")
    def label_close(self) -> str:
        return "Later"

    @action("close")
    def action_close(self) -> None:
        self.queue.is_postponed = True
        self.close()


class ServerRequestDialog(RequestDialog):
    """A dialog for a server's request, which can also show the request's JSON."""

    is_modern = False

    def __init__(self, host: Host, server: str, params: JsonObject) -> None:
        super().__init__(host, server)
        self.params = host.masker.value(params)

    @footer_label("schema")
    def label_schema(self) -> str:
        return "Request"

    @action("schema")
    def action_schema(self) -> None:
        self.host.open(ViewerDialog(self.host, "The server's request", payload_branch(self.params)))


class _ElicitationDialog(ServerRequestDialog):
    """A dialog for an elicitation, which the user may decline or cancel."""

    @action("decline")
    def action_decline(self) -> None:
        self.reply({"action": "decline"})

    @action("abort")
    def action_abort(self) -> None:
        self.reply({"action": "cancel"})


class RefusableDialog(ServerRequestDialog):
    """A dialog for a request that has no result for "no", so declining it answers with an error."""

    refusal: str

    @footer_label("decline")
    def label_decline(self) -> str:
        return "Refuse"

    @action("decline", "abort")
    def action_decline(self) -> None:
        self.reply(Refusal(self.refusal))

    @footer_label("abort")
    def label_abort(self) -> str:
        return ""


class FormDialog(_ElicitationDialog):
    """Asks for the values of a form elicitation."""

    def __init__(self, host: Host, server: str, params: JsonObject) -> None:
        super().__init__(host, server, params)
        self._schema = params.get("requestedSchema")
        self._rows = FormRows(host, Form(self._schema))
        self._rows.empty_text = "It asks for no values."
        self._rows.form.fill_defaults()

    @property
    def row_count(self) -> int:  # type: ignore[override]
        return self._rows.count + 2

    def panel(self) -> Panel:
        heading = [(as_text(self.params.get("message")), "text")]
        return Panel(f"{self.server} asks", self._rows, corner=self.queue_note, heading=heading)

    @action("submit")
    def action_submit(self) -> None:
        built = self._rows.form.build()
        try:
            found = [] if built.errors else violations(self._schema, built.value)
        except UnusableSchema:
            found = []
        if found:
            self._rows.show_violations(found)
        else:
            self.action_send_anyway()

    @disabled_reason("send_anyway")
    def disabled_reason_send_anyway(self) -> str:
        return "" if self._rows.errors else IRRELEVANT

    @action("send_anyway")
    def action_send_anyway(self) -> None:
        built = self._rows.form.build()
        self._rows.show_errors(built.errors)
        if not built.errors:
            self.reply({"action": "accept", "content": built.value})


class UrlDialog(_ElicitationDialog, LinkActions):
    """Asks the user to visit the page of a URL elicitation."""

    row_count = 5

    def __init__(self, host: Host, server: str, params: JsonObject) -> None:
        super().__init__(host, server, params)
        self.link = as_text(params.get("url"))
        self._rows = TreeRows(TextBranch(self.link, "key", Node(self.link)))

    def panel(self) -> Panel:
        if disabled_reason := self.disabled_reason_submit():
            advice = f"▲ {disabled_reason}.", "warning"
        else:
            advice = f"The page is on {self.hostname}. Visit it only if you trust it, then accept.", "muted"
        heading = [(as_text(self.params.get("message")), "text"), advice]
        return Panel(
            f"{self.server} asks you to visit a page", self._rows, corner=self.queue_note, heading=heading
        )

    @disabled_reason("submit")
    def disabled_reason_submit(self) -> str:
        return self.disabled_reason_copy_link()

    @action("submit")
    def action_submit(self) -> None:
        self.reply({"action": "accept"})


def _conversation(params: JsonObject) -> list[tuple[str, str]]:
    """Return the system prompt and the newest messages. Only the last, which is the question, is whole."""
    system, messages = as_text(params.get("systemPrompt")), as_list(params.get("messages"))
    texts = [plain_text({"messages": [each]}) for each in messages[-_SHOWN_MESSAGES:]]
    brief = [clip(" ".join(text.split()), _EARLIER_MESSAGE_LENGTH) for text in texts[:-1]]
    shown = [(f"system: {system}", "muted")] if system else []
    if hidden := len(messages) - len(texts):
        shown.append((f"{key_for('schema')} shows {plural(hidden, 'earlier message')}.", "faint"))
    return [*shown, *((text, "muted") for text in brief), *((text, "text") for text in texts[-1:])]


class SamplingDialog(RefusableDialog):
    """Lets the user write the model's reply to a sampling request."""

    row_count = 7
    refusal = "the user refused the sampling request"

    def __init__(self, host: Host, server: str, params: JsonObject) -> None:
        super().__init__(host, server, params)
        self._editor = Editor(placeholder="Type the model's reply, or a whole result as JSON.")
        self._heading = _conversation(self.params)

    def panel(self) -> Panel:
        limit = self.params.get("maxTokens")
        badges: list[Span] = [] if limit is None else [(f"at most {dumps(limit)} tokens", "muted")]
        heading = [*self._heading, *([(f"{DEPRECATED}.", "faint")] if self.is_modern else [])]
        return Panel(
            f"{self.server} asks for a model's reply", self._editor, badges, self.queue_note, heading
        )

    @footer_label("submit")
    def label_submit(self) -> str:
        return "Reply"

    @disabled_reason("submit")
    def disabled_reason_submit(self) -> str:
        return "" if self._editor.buffer.text else "Type the reply first"

    @action("submit")
    def action_submit(self) -> None:
        text = self._editor.buffer.text
        whole = as_object(embedded_json(text))
        self.reply(whole if {"role", "content"} <= whole.keys() else text_sampling_result(text))
