"""Chooses how to receive an event type, and builds the requests for its webhooks."""

import base64
import binascii
import secrets
from urllib.parse import urlsplit

from coco_tui.client.calls import Call
from coco_tui.client.failures import describe_rpc_error
from coco_tui.errors import CocoError
from coco_tui.protocol import events
from coco_tui.util.jsonvalue import Json, JsonObject, as_list, as_object, as_text, dumps
from coco_tui.util.text import clip

# The ways to follow an event type, the preferred one first, with the request of each.
MODES = {"stream": events.STREAM, "poll": events.POLL}

_SECRET_PREFIX = "whsec_"
_SECRET_BYTES = range(24, 65)


def offers(event_type: JsonObject, method: str) -> bool:
    return events.DELIVERY[method] in as_list(event_type.get("delivery"))


def modes_of(event_type: JsonObject) -> list[str]:
    return [mode for mode, method in MODES.items() if offers(event_type, method)]


def ways_of(event_type: JsonObject) -> list[str]:
    """Return every way in which the events can be received, in Coco's words."""
    return [*modes_of(event_type), *(["webhook"] if offers(event_type, events.SUBSCRIBE) else [])]


def choose_mode(event_type: JsonObject, wanted: str | None = None) -> str:
    """Return the wanted mode, which the server may refuse, or else the best one that it offers."""
    if wanted and wanted not in MODES:
        raise CocoError(f"{wanted} is not a way to follow events", f"Choose {' or '.join(MODES)}.")
    if mode := wanted or next(iter(modes_of(event_type)), ""):
        return mode
    hint = "Subscribe a webhook instead." if offers(event_type, events.SUBSCRIBE) else "Lint the server."
    raise CocoError(f"{event_type.get('name')} can be neither streamed nor polled", hint)


def describe_error(error: Json) -> str:
    """Describe an error with its data, where this extension puts the reason."""
    data = as_object(error).get("data")
    return clip(describe_rpc_error(error) + ("" if data is None else f" {dumps(data)}"), 400)


def new_secret() -> str:
    return _SECRET_PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()


def check_secret(secret: str) -> str:
    """Return a Standard Webhooks secret, or raise a CocoError that does not repeat it."""
    encoded = secret.removeprefix(_SECRET_PREFIX)
    try:
        size = len(base64.b64decode(encoded + "=" * (-len(encoded) % 4), validate=True))
    except (binascii.Error, ValueError):
        size = 0
    if encoded == secret or size not in _SECRET_BYTES:
        raise CocoError(
            f"a webhook's secret is {_SECRET_PREFIX} and the base64 of 24 to 64 bytes",
            "Leave it out to have one made.",
        )
    return secret


def check_url(url: str) -> str:
    try:
        parts = urlsplit(url)
        is_https = parts.scheme == "https" and bool(parts.hostname)
    except ValueError:
        is_https = False
    if not is_https:
        raise CocoError("a webhook needs an https address", "Write https://HOST/PATH.")
    return url


def subscribe_call(
    name: str, arguments: Json, url: str, secret: str, cursor: Json = None, ttl: float | None = None
) -> Call:
    """Return the request that subscribes a webhook, or renews it. `ttl` is the lifetime to ask for."""
    delivery = {"mode": "webhook", "url": check_url(url), "secret": check_secret(secret)}
    params = {"name": name, "arguments": arguments, "delivery": delivery, "cursor": cursor}
    return Call(events.SUBSCRIBE, arguments=params | ({"ttlMs": round(ttl * 1000)} if ttl else {}))


def unsubscribe_call(name: str, arguments: Json, url: str) -> Call:
    params = {"name": name, "arguments": arguments, "delivery": {"url": check_url(url)}}
    return Call(events.UNSUBSCRIBE, arguments=params)


def describe_webhook(call: Call, result: JsonObject) -> str:
    """Say what became of a webhook, after its request has succeeded."""
    if call.method == events.UNSUBSCRIBE:
        return "the webhook is unsubscribed"
    if expiry := as_text(result.get("refreshBefore")):
        return f"the webhook lasts until {expiry}; subscribing again with its secret renews it"
    return "the webhook lasts until it is unsubscribed"
