"""The names and error codes of the Events extension."""

POLL = "events/poll"
STREAM = "events/stream"
SUBSCRIBE = "events/subscribe"
UNSUBSCRIBE = "events/unsubscribe"
# The requests whose params name an event type and hold its arguments.
REQUESTS = (POLL, STREAM, SUBSCRIBE, UNSUBSCRIBE)

ACTIVE = "notifications/events/active"
EVENT = "notifications/events/event"
HEARTBEAT = "notifications/events/heartbeat"
ERROR = "notifications/events/error"
TERMINATED = "notifications/events/terminated"
ON_STREAM = (ACTIVE, EVENT, HEARTBEAT, ERROR, TERMINATED)

# By request, the word in an event type's `delivery` that offers it.
DELIVERY = {POLL: "poll", STREAM: "push", SUBSCRIBE: "webhook"}

NOT_FOUND = -32023
UNSUPPORTED = -32026
