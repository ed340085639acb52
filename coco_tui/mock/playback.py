"""Plays recorded answers to one client: in turn, with their notifications and questions."""

import asyncio
from collections import Counter
from contextlib import suppress
from itertools import islice

from coco_tui.client.calls import CALL_TOOL, GET_PROMPT, Call
from coco_tui.client.responder import CAPABILITY_FOR, Refusal
from coco_tui.mock.generated import placeholder_result
from coco_tui.mock.matching import RecordedCall
from coco_tui.mock.recording import Answer, Event, ListVersion
from coco_tui.protocol import frames, revisions
from coco_tui.protocol.frames import LOG_LEVELS, META_PREFIX
from coco_tui.protocol.primitives import changed_by
from coco_tui.serving import revision_compat
from coco_tui.serving.relay import CallRelay, current_request
from coco_tui.serving.request import ClientRequest, RpcError
from coco_tui.serving.service import Service
from coco_tui.util.jsonvalue import Json, JsonObject, as_list, as_object, as_text
from coco_tui.wire.records import value_of

_LOG, _PROGRESS = "notifications/message", "notifications/progress"
# The TypeScript SDK drops progress that it reads in the same chunk as the reply.
_PAUSE_AFTER_PROGRESS = 0.025


class Playback:
    """One client's place in the recording."""

    def __init__(self, service: Service, relay: CallRelay) -> None:
        self._service, self._relay = service, relay
        self._turns: Counter[RecordedCall[Answer]] = Counter()
        # The furthest line of the capture whose call has been played.
        self._line = -1
        # What `logging/setLevel` asked for. A modern request carries its own.
        self.log_level = LOG_LEVELS[0]

    def current_list(self, versions: list[ListVersion]) -> ListVersion:
        return next((each for each in reversed(versions) if each.since <= self._line), versions[0])

    async def play(self, recorded: RecordedCall[Answer], call: Call, *, needs_reply: bool) -> Json:
        """Play the call's next answer, or its last one again. This runs as the relay's work."""
        answers = recorded.answers
        turn = min(self._turns[recorded], len(answers) - 1)
        self._turns[recorded] += 1
        answer = answers[turn]
        if not answer.kind:
            # A turn without a reply borrows that of the next repeat, or else of the one before.
            others = (islice(answers, turn, None), reversed(answers))
            answer = next((each for repeats in others for each in repeats if each.kind), answer)
        self._line = max(self._line, answer.line)
        for event in answer.before_reply:
            if event.method in CAPABILITY_FOR:
                # The recorded reply follows whatever the client says, and also if it cannot be asked.
                with suppress(Refusal):
                    await self._relay.answer("", event.method, as_object(value_of(event.params)))
            else:
                self._notify(event, current_request())
        request = current_request()
        wants_progress = "progressToken" in as_object(request.params.get("_meta"))
        if wants_progress and any(event.method == _PROGRESS for event in answer.before_reply):
            await asyncio.sleep(_PAUSE_AFTER_PROGRESS)
        if answer.after_reply and (task := asyncio.current_task()):
            # A suspended call has a task of its own, whose reply takes a few more turns of the loop.
            later = asyncio.get_running_loop().call_later
            task.add_done_callback(lambda _: later(0.001, self._notify_afterwards, answer, request))
        if answer.kind == "error":
            raise _recorded_error(value_of(answer.body))
        if answer.kind:
            return _converted(value_of(answer.body), call.method, answer.revision, request.revision)
        if needs_reply:
            problem = f"The capture has this call on line {answer.line + 1}, but no reply to it."
            raise RpcError(frames.INTERNAL_ERROR, problem)
        return placeholder_result(call)

    def _notify_afterwards(self, answer: Answer, request: ClientRequest) -> None:
        for event in answer.after_reply:
            self._notify(event, request, has_replied=True)

    def _notify(self, event: Event, request: ClientRequest, *, has_replied: bool = False) -> None:
        params = revision_compat.without_hop_meta(as_object(value_of(event.params)))
        is_modern = revisions.is_modern(request.revision)
        if event.method == _PROGRESS:
            request.report(params)
        elif event.method != _LOG or self._wants_log(params.get("level"), request):
            notification = frames.notification(event.method, params or None)
            is_change = changed_by(event.method) or event.method == "notifications/resources/updated"
            if has_replied or (is_modern and is_change):
                self._service.announce(notification, request.owner)
            else:
                request.send(notification)

    def _wants_log(self, level: Json, request: ClientRequest) -> bool:
        wanted: Json = self.log_level
        if revisions.is_modern(request.revision):
            wanted = as_object(request.params.get("_meta")).get(f"{META_PREFIX}logLevel")
        return wanted in LOG_LEVELS and level not in LOG_LEVELS[: LOG_LEVELS.index(wanted)]


def _recorded_error(error: Json) -> RpcError:
    members = as_object(error)
    if type(members.get("code")) is int and isinstance(members.get("message"), str):
        others = revision_compat.without(members, "code", "message")
        return RpcError(members["code"], members["message"], **others)
    return RpcError(frames.INTERNAL_ERROR, as_text(members.get("message")) or "a malformed error", data=error)


def _converted(result: Json, method: str, recorded_in: str, revision: str) -> Json:
    """Return a result for a client. In the recorded revision, even a faulty one stays as it was."""
    if not isinstance(result, dict):
        return result
    result = revision_compat.without_hop_meta(result)
    if recorded_in == revision:
        return result
    if method == CALL_TOOL:
        return revision_compat.convert_call_result(result, revision)
    converted: JsonObject = revision_compat.without(result, "resultType")
    for message in map(as_object, as_list(result.get("messages")) if method == GET_PROMPT else ()):
        if "content" in message:
            message["content"] = revision_compat.convert_block(message["content"], revision)
    return converted
