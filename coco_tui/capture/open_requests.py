"""Checks notifications against the requests that they belong to: progress, log messages and subscriptions."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from coco_tui.protocol import revisions
from coco_tui.rules.findings import Fault
from coco_tui.schema.values import brief
from coco_tui.util.jsonvalue import Json, JsonObject, as_object
from coco_tui.wire.entries import Entry
from coco_tui.wire.records import value_of

_MAX_OPEN = 10_000
ACKNOWLEDGED = "notifications/subscriptions/acknowledged"
# By notification, the member of a subscription's filter that asks for it.
SUBSCRIBED = {
    "notifications/tools/list_changed": "toolsListChanged",
    "notifications/prompts/list_changed": "promptsListChanged",
    "notifications/resources/list_changed": "resourcesListChanged",
    "notifications/resources/updated": "resourceSubscriptions",
    "notifications/events/list_changed": "eventsListChanged",
    "notifications/tasks": "taskIds",
}


@dataclass(slots=True, eq=False, repr=False)
class _Progress:
    # The line of the request.
    number: int
    latest: float | None = None
    is_active: bool = True
    # Whether another request uses the token too, so that its notifications cannot be told apart.
    is_shared: bool = False


@dataclass(slots=True, eq=False, repr=False)
class _Subscription:
    filter: JsonObject
    is_acknowledged: bool = False


class OpenRequests:
    """The requests of one connection that notifications may refer to.

    A cancelled request stays, because the other side may not have heard of that yet.
    """

    def __init__(self) -> None:
        # A log may begin in mid-conversation, or hold more open requests than are kept.
        self.has_seen_start = False
        self._has_forgotten = False
        self._progress: dict[tuple[bool, str, Json], _Progress] = {}
        self._by_request: dict[tuple[str, Json], _Progress] = {}
        self._subscriptions: dict[tuple[str, Json], _Subscription] = {}
        self._logging: Counter[str] = Counter()

    @property
    def _knows_all(self) -> bool:
        return self.has_seen_start and not self._has_forgotten

    def open(self, request: Any, meta: Any, revision: str) -> Fault | None:
        """Take a request that has a progress token or a log level, or that opens a subscription."""
        scope = _scope(request)
        if (
            max(len(self._progress), len(self._by_request)) + len(self._subscriptions) + len(self._logging)
            > _MAX_OPEN
        ):
            self._progress, self._by_request, self._subscriptions, self._logging = {}, {}, {}, Counter()
            self._has_forgotten = True
        if revisions.is_modern(revision):
            if meta.logLevel:
                self._logging[scope] += 1
            if request.frame.method == "subscriptions/listen":
                asked = as_object(value_of(request.frame.params)).get("notifications")
                self._subscriptions[scope, request.frame.id] = _Subscription(as_object(asked))
        if meta.progressToken is None:
            return None
        key = request.dir == "c2s", scope, meta.progressToken
        earlier = self._progress.get(key)
        self._progress[key] = progress = _Progress(
            request.number, is_shared=bool(earlier and earlier.is_active)
        )
        self._by_request[request.dir, request.frame.id] = progress
        # Over HTTP, the first request may have been refused and this be its retry.
        if earlier and progress.is_shared and request.transport == "stdio":
            line = earlier.number + 1
            fact = f"the progress token {brief(key[2])} still belongs to the request on line {line}"
            return Fault("progress-token-duplicate", fact)
        return None

    def close(self, request: Any, meta: Any, revision: str, *, is_task: bool) -> None:
        """Take the reply to a request that `open` was given."""
        scope, is_modern = _scope(request), revisions.is_modern(revision)
        if is_modern:
            if meta.logLevel:
                self._logging[scope] -= 1
                if self._logging[scope] <= 0:
                    del self._logging[scope]
            self._subscriptions.pop((scope, request.frame.id), None)
        key = request.dir == "c2s", scope, meta.progressToken
        if progress := self._progress.get(key):
            progress.is_active = False
            self._by_request.pop((request.dir, request.frame.id), None)
            # A task goes on reporting, and a notification on another HTTP stream may arrive after the reply.
            if not (is_task or progress.is_shared or (request.transport == "http" and not is_modern)):
                del self._progress[key]

    def cancel(self, direction: str, request_id: Json) -> None:
        if progress := self._by_request.pop((direction, request_id), None):
            progress.is_active = False

    def progress_fault(self, entry: Entry, params: Any, revision: str) -> Fault | None:
        token, value, scope = params.progressToken, params.progress, _scope(entry)
        progress = self._progress.get((entry.dir != "c2s", scope, token))
        if progress is None:
            may_be_on_other_stream = scope and not revisions.is_modern(revision)
            if token is None or may_be_on_other_stream or not self._knows_all:
                return None
            return Fault("progress-token-unknown", f"no open request has the progress token {brief(token)}")
        latest, progress.latest = progress.latest, value
        if latest is not None and value is not None and value <= latest and not progress.is_shared:
            return Fault(
                "progress-not-increasing", f"the progress goes from {brief(latest)} to {brief(value)}"
            )
        return None

    def log_fault(self, entry: Entry) -> Fault | None:
        if self._knows_all and _scope(entry) not in self._logging:
            return Fault("log-unrequested", "the server sent a log message, but no open request set logLevel")
        return None

    def cancellation_fault(self, entry: Entry, request_id: Json) -> Fault | None:
        """Check a cancellation by a server that may cancel only subscriptions."""
        if self._knows_all and (_scope(entry), request_id) not in self._subscriptions:
            fact = f"the server cancelled {brief(request_id)}, which is no open subscriptions/listen"
            return Fault("cancellation-invalid", fact)
        return None

    def subscription_fault(self, entry: Entry, method: str, params: Any) -> Fault | None:
        """Check an acknowledgement, or a notification that only a subscription may carry."""
        subscription_id = params.meta and params.meta.subscriptionId
        if subscription_id is None:
            return Fault("notification-unrequested", f"{method} has no subscriptionId in its _meta")
        subscription = self._subscriptions.get((_scope(entry), subscription_id))
        if subscription is None:
            fact = f"{method} names the subscription {brief(subscription_id)}, which is not open"
            return Fault("notification-unrequested", fact) if self._knows_all else None
        was_acknowledged, subscription.is_acknowledged = subscription.is_acknowledged, True
        if method == ACKNOWLEDGED:
            return None
        if not subscription.filter.get(SUBSCRIBED[method]):
            return Fault("notification-unrequested", f"the subscription did not ask for {method}")
        if not was_acknowledged:
            return Fault("subscription-unacknowledged", f"{method} comes before the acknowledgement")
        return None


def _scope(entry: Entry) -> str:
    """Return the HTTP exchange where there is no session, since any number of clients may then share ids."""
    return "" if entry.meta.session_id else entry.meta.exchange_id
