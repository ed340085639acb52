"""Explains why a protocol feature cannot be used in a session."""

from enum import Enum, auto

from coco_tui.client.handshake import HandshakeResult


class Feature(Enum):
    """A protocol feature that depends on the server's revision or capabilities."""

    PING = auto()
    LOG_LEVEL = auto()
    SUBSCRIBE = auto()
    COMPLETE = auto()
    TASK_ON_REQUEST = auto()


DEPRECATED = "Deprecated in 2026-07-28"


def disabled_reason(feature: Feature, handshake_result: HandshakeResult) -> str:
    """Return the reason in words for the user, or "" if the feature can be used."""
    match feature:
        case Feature.PING if handshake_result.is_modern:
            return f"{handshake_result.revision} has no ping"
        case Feature.LOG_LEVEL if not handshake_result.offers("logging"):
            return "The server doesn't offer logging"
        case Feature.SUBSCRIBE if not handshake_result.offers("resources", "subscribe"):
            return "The server doesn't offer resource subscriptions"
        # The first revision has completion, but no capability for it.
        case Feature.COMPLETE if (
            not handshake_result.offers("completions") and handshake_result.revision > "2024-11-05"
        ):
            return "The server doesn't offer completions"
        case Feature.TASK_ON_REQUEST if handshake_result.is_modern:
            return f"In {handshake_result.revision} the server decides what runs as a task"
        case Feature.TASK_ON_REQUEST if not handshake_result.offers("tasks", "requests", "tools", "call"):
            return "The server doesn't offer tasks"
    return ""
