"""Sends one frame exactly as the user wrote it, valid or not."""

from coco_tui.client.failures import Failure, Step
from coco_tui.client.replies import Reply
from coco_tui.client.session import Session
from coco_tui.client.timeouts import Timeouts
from coco_tui.protocol import frames
from coco_tui.util.jsonvalue import Json, JsonError, as_object, dumps, loads
from coco_tui.util.text import to_bytes

# A malformed frame may get an error with a null id, or nothing at all.
_MALFORMED_TIMEOUTS = Timeouts(2, 2)


async def send_frame(session: Session, text: str, timeout: float | None = None) -> Reply | None:
    """Return the reply, or None if none is due or none came. A batch's replies are the list `result`."""
    raw = to_bytes(" ".join(text.strip().replace("\r", "").split("\n")))
    try:
        frame, is_json = loads(raw), True
    except JsonError:
        frame, is_json = None, False
    messages = frames.messages_in(frame)
    requests = [message for message in messages if frames.is_request(message)]
    is_malformed = not messages or not all(_is_usable_id(request["id"]) for request in requests)
    headers = session.headers_for(as_object(frame)) if "method" in as_object(frame) else {}
    try:
        replies = await session.channel.send_verbatim(
            raw,
            [{"id": None}] if is_malformed else requests,
            _MALFORMED_TIMEOUTS if is_malformed else session.timeouts(timeout),
            headers,
            is_json,
        )
    except Failure as failure:
        if is_malformed and failure.step is Step.TIMEOUT:
            return None
        raise
    if replies and isinstance(frame, list) and not is_malformed:
        batch = {"result": [reply.message for reply in replies]}
        return Reply(batch, dumps(batch).encode(), max(reply.arrived for reply in replies), replies[0].sent)
    await session.channel.transport.flush()
    return replies[0] if replies else None


def _is_usable_id(request_id: Json) -> bool:
    return isinstance(request_id, int | float | str) and not isinstance(request_id, bool)
