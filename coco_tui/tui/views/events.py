"""Defines the detail of an event type, which follows its events and manages its webhooks."""

from collections.abc import Callable
from functools import cached_property

from coco_tui.client import events as requests
from coco_tui.client.calls import Call, Outcome, Status
from coco_tui.protocol import events
from coco_tui.schema.values import identity
from coco_tui.tui.toolkit.copyable import Copyable
from coco_tui.tui.toolkit.dialogs.basic import Menu, MenuItem
from coco_tui.tui.toolkit.dispatch import IRRELEVANT, action, disabled_reason, footer_label
from coco_tui.tui.toolkit.keys import key_for
from coco_tui.tui.toolkit.lines import Line, Span
from coco_tui.tui.toolkit.rows.base import EmptyRows
from coco_tui.tui.toolkit.widgets.pane import Panel
from coco_tui.tui.views.base import tabs
from coco_tui.tui.views.event_subscription import Subscription, cursor_key, saved_cursor
from coco_tui.tui.views.items import ItemDetail
from coco_tui.util.jsonvalue import Json, as_object, as_text, dumps
from coco_tui.util.text import as_sentence, clip, plural


class EventDetail(ItemDetail):
    """Shows an event type's arguments as a form, above its events or the reply about a webhook."""

    _subscription: Subscription | None = None
    _chosen_mode = ""
    _shows_reply = False
    # The address and secret of the last webhook, which renewing it needs again.
    _webhook = ("https://", "")

    @cached_property
    def schema(self) -> Json:
        return as_object(self.item.definition.get("inputSchema")) or {"type": "object", "properties": {}}

    @cached_property
    def _notice(self) -> EmptyRows:
        return EmptyRows()

    @property
    def _mode(self) -> str:
        offered = requests.modes_of(self.item.definition)
        return self._chosen_mode if self._chosen_mode in offered else next(iter(offered), "")

    @property
    def _is_following(self) -> bool:
        return bool(self._subscription and self._subscription.task)

    def call(self, values: Json) -> Call:
        params = {"name": self.item.key, "arguments": values, "cursor": self._cursor_for(values)}
        return Call(requests.MODES.get(self._mode, events.POLL), arguments=params)

    def _subscription_with(self, values: Json) -> Subscription | None:
        current = self._subscription
        return current if current and identity(current.feed.arguments) == identity(values) else None

    def _cursor_for(self, values: Json) -> Json:
        if current := self._subscription_with(values):
            return current.feed.cursor
        return saved_cursor(self.host, cursor_key(self.server, self.item.key, values))

    def take_over(self, previous: ItemDetail) -> None:
        super().take_over(previous)
        if isinstance(previous, EventDetail):
            self._subscription, self._chosen_mode = previous._subscription, previous._chosen_mode
            self._shows_reply, self._webhook = previous._shows_reply, previous._webhook

    def badges(self) -> list[Span]:
        return [(" ".join(requests.ways_of(self.item.definition)), "muted")]

    def marks(self) -> Line:
        return [(" ◉", "accent")] if self._is_following else super().marks()

    def lower(self) -> Panel:
        if self._shows_reply:
            return super().lower()
        offered = [mode.title() for mode in requests.modes_of(self.item.definition)]
        corner = tabs(dict.fromkeys(offered, "switch_delivery"), self._mode.title()) if offered[1:] else []
        if (subscription := self._subscription) is None:
            self._notice.empty_text = self._advice()
            return Panel("Events", self._notice, corner=corner)
        table, is_current = subscription.table, self._subscription_with(self.arguments.peek())
        if subscription.task is None:
            table.catch_up()
        heading = [(warning, "warning") for warning in subscription.warnings]
        if failure := subscription.failure:
            restart = f" {key_for('clear_events')} forgets the cursor." if subscription.feed.cursor else ""
            heading.append((f"✕ {as_sentence(failure.message)}.{restart}", "error"))
        facts = [
            f"{table.unshown:,} new" if table.unshown and table.is_held else "",
            f"{table.dropped:,} oldest dropped" if table.dropped else "",
            plural(subscription.feed.repeats, "repeat") if subscription.feed.repeats else "",
        ]
        badges = [subscription.status(), *((f" · {fact}", "muted") for fact in facts if fact)]
        self._notice.empty_text = "Waiting for the first event." if subscription.task else self._advice()
        rows = self._notice if table.is_empty else table.rows()
        return Panel("Events" if is_current else "Events of earlier arguments", rows, badges, corner, heading)

    def _advice(self) -> str:
        if not self._mode:
            return f"It can be neither streamed nor polled. {key_for('webhook')} subscribes a webhook."
        if (cursor := self._cursor_for(self.arguments.peek())) is None:
            return f"{key_for('run')} follows the events from now."
        resumption = f"{key_for('run')} resumes from the cursor {clip(as_text(cursor) or dumps(cursor), 30)}."
        return f"{resumption} Outside the form, {key_for('clear_events')} forgets it."

    def copyables(self) -> list[Copyable]:
        found = super().copyables()
        if (subscription := self._subscription) and (cursor := as_text(subscription.feed.cursor)):
            found.append(Copyable("C", "Cursor", lambda: cursor))
        if secret := self._webhook[1]:
            found.append(Copyable("W", "Webhook secret", lambda: secret))
        return found

    @footer_label("run")
    def label_run(self) -> str:
        values = self.arguments.peek()
        if self._is_following and self._subscription_with(values):
            return "Events" if self._shows_reply else ""
        return "Follow" if self._cursor_for(values) is None else "Resume"

    @disabled_reason("run_with_timeout")
    def disabled_reason_run_with_timeout(self) -> str:
        return "Events are followed until they are stopped"

    def _run(self, *, is_checked: bool = True, timeout: float | None = None, as_task: bool = False) -> None:
        requests.choose_mode(self.item.definition)
        self._with_arguments(self._follow, is_checked)

    def _with_arguments(self, then: Callable[[Json], object], is_checked: bool = True) -> None:
        values = self._values()

        async def check() -> None:
            if (not is_checked or await self._passes(values)) and not self._refuses_mask(values):
                then(values)

        self.host.spawn(check())

    def _subscribe(self, values: Json) -> Subscription:
        """Return the subscription with these arguments, which replaces any other."""
        if self._subscription and not self._subscription_with(values):
            self._subscription.stop()
        subscription = self._subscription_with(values)
        self._subscription = subscription or Subscription(self.host, self.server, self.item.key, values)
        self._shows_reply = False
        return self._subscription

    def _follow(self, values: Json) -> None:
        if not (subscription := self._subscribe(values)).task:
            subscription.start(self._mode)
        if self.host.is_shown(self):
            self.host.focus_pane("response")

    def _restart(self, values: Json, cursor: Json, is_followed: bool) -> None:
        """Begin an empty table at another cursor."""
        earlier = self._subscribe(values)
        earlier.feed.cursor = cursor
        earlier.stop()
        self._subscription = None
        if is_followed:
            self._follow(values)

    @disabled_reason("cancel")
    def disabled_reason_cancel(self) -> str:
        return "" if self._is_following else super().disabled_reason_cancel()

    @footer_label("cancel")
    def label_cancel(self) -> str:
        return "Cancel" if self.response.is_running else "Stop"

    @action("cancel")
    def action_cancel(self) -> None:
        if self._subscription and not self.response.is_running:
            self._subscription.stop()
        self.response.cancel()

    @disabled_reason("switch_delivery")
    def disabled_reason_switch_delivery(self) -> str:
        return "" if requests.modes_of(self.item.definition)[1:] else "It has only one way to be followed"

    @footer_label("switch_delivery")
    def label_switch_delivery(self) -> str:
        return "Poll" if self._mode == "stream" else "Stream"

    @action("switch_delivery")
    def action_switch_delivery(self) -> None:
        self._chosen_mode = "poll" if self._mode == "stream" else "stream"
        if self._subscription and self._is_following:
            self._subscription.start(self._mode)

    @action("clear_events")
    def action_clear_events(self) -> None:
        followed = self._subscription if self._is_following else None
        self._restart(followed.feed.arguments if followed else self._values(), None, bool(followed))

    @disabled_reason("follow_from")
    def disabled_reason_follow_from(self) -> str:
        return self.disabled_reason_run() if self._mode else "It can be neither streamed nor polled"

    @action("follow_from")
    def action_follow_from(self) -> None:
        def ask(values: Json) -> None:
            self.host.ask(
                "Follow from a cursor",
                "The cursor, or nothing to follow from now:",
                lambda cursor: self._restart(values, cursor or None, is_followed=True),
                as_text(self._cursor_for(values)),
            )

        self._with_arguments(ask)

    @disabled_reason("newest_events")
    def disabled_reason_newest_events(self) -> str:
        is_held = self._subscription and not self._shows_reply and self._subscription.table.is_held
        return "" if is_held else IRRELEVANT

    @action("newest_events")
    def action_newest_events(self) -> None:
        if self._subscription:
            self._subscription.table.refresh()

    @disabled_reason("query")
    def disabled_reason_query(self) -> str:
        if self._shows_reply:
            return self.disabled_reason_response_mode()
        has_events = self._subscription and not self._subscription.table.is_empty
        return "" if has_events and self.host.focused_pane == "response" else IRRELEVANT

    @disabled_reason("response_mode")
    def disabled_reason_response_mode(self) -> str:
        return super().disabled_reason_response_mode() if self._shows_reply else IRRELEVANT

    @action("query")
    def action_query(self) -> None:
        (
            self._subscription.table if self._subscription and not self._shows_reply else self.response
        ).edit_query()

    @disabled_reason("webhook")
    def disabled_reason_webhook(self) -> str:
        is_offered = requests.offers(self.item.definition, events.SUBSCRIBE)
        return self.disabled_reason_run() if is_offered else "This event type has no webhooks"

    @action("webhook")
    def action_webhook(self) -> None:
        items = [
            MenuItem("s", "Subscribe, or renew…", lambda: self._with_arguments(self._ask_to_subscribe, True)),
            # A webhook can be ended even if the schema has changed since.
            MenuItem("u", "Unsubscribe…", lambda: self._with_arguments(self._ask_to_unsubscribe, False)),
        ]
        self.host.open(Menu(self.host, "Webhook", items))

    def _ask_to_subscribe(self, values: Json) -> None:
        def send(url: str, secret: str) -> None:
            self._send_about_webhook(requests.subscribe_call(self.item.key, values, url, secret))
            self._webhook = url, secret

        def ask_for_secret(url: str) -> None:
            url = requests.check_url(url.strip())
            known = self._webhook[1] if url == self._webhook[0] else ""
            question = "The secret that signs each delivery. Give the receiver this one, or paste its own:"
            offered = known or requests.new_secret()
            self.host.ask("Subscribe a webhook", question, lambda text: send(url, text.strip()), offered)

        question = "The https address to which the server posts events:"
        self.host.ask("Subscribe a webhook", question, ask_for_secret, self._webhook[0])

    def _ask_to_unsubscribe(self, values: Json) -> None:
        def send(url: str) -> None:
            self._send_about_webhook(requests.unsubscribe_call(self.item.key, values, url.strip()))

        question = "Its address. The form must hold the arguments that it was subscribed with."
        self.host.ask("Unsubscribe a webhook", question, send, self._webhook[0])

    def _send_about_webhook(self, call: Call) -> None:
        self._shows_reply, self.response.is_outdated = True, False
        self.send(call)

    async def examine(self, outcome: Outcome) -> None:
        if outcome.status is Status.OK:
            self.host.say(
                as_sentence(requests.describe_webhook(outcome.call, as_object(outcome.result))), "ok"
            )
