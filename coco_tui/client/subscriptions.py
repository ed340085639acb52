"""Subscribes to list and resource changes, in the way that each protocol era requires."""

import asyncio

from coco_tui.client.failures import Failure, Step
from coco_tui.client.session import Session
from coco_tui.client.timeouts import Timeouts
from coco_tui.protocol.frames import META_PREFIX
from coco_tui.protocol.primitives import PRIMITIVES
from coco_tui.util.jsonvalue import JsonObject, as_list, as_object

_A_YEAR = 365 * 24 * 3600
_MAX_QUICK_ENDS = 3
_HEALTHY_SECONDS = 5
_PAUSE = 0.5
# Long enough that no change slips in before the lists are read, yet no burden if the server stays silent.
_HEAD_START = 0.25


class Subscriptions:
    """The change notifications that one session has asked for."""

    def __init__(self, session: Session, uris: set[str]) -> None:
        self._session = session
        self._listener: asyncio.Task[None] | None = None
        self._acknowledged: asyncio.Future[JsonObject] | None = None
        self._listen_id = 0
        self._problem = ""
        self._changing = asyncio.Lock()
        self.uris = uris

    async def restore(self) -> None:
        """Ask for everything that is wanted, at the start of a session."""
        session = self._session
        if not session.handshake_result.offers("resources", "subscribe"):
            self.uris.clear()
        if session.handshake_result.is_modern:
            await self._restart_listener(_HEAD_START)
            return
        for uri in sorted(self.uris):
            try:
                await session.result("resources/subscribe", {"uri": uri})
            except Failure as failure:
                if session.channel.failure:
                    raise
                self.uris.discard(uri)
                session.channel.warn("subscription-lost", f"no longer subscribed to {uri}: {failure.message}")

    async def set(self, uri: str, subscribed: bool) -> None:
        session = self._session
        async with self._changing:
            if not session.handshake_result.is_modern:
                method = "resources/subscribe" if subscribed else "resources/unsubscribe"
                await session.result(method, {"uri": uri})
            (self.uris.add if subscribed else self.uris.discard)(uri)
            if not session.handshake_result.is_modern:
                return
            granted = await self._restart_listener(session.spec.timeout if subscribed else _HEAD_START)
            if subscribed and uri not in as_list(granted.get("resourceSubscriptions")):
                message = f"the server did not acknowledge the subscription to {uri}"
                failure = session.channel.failure or Failure(Step.REPLY, message, evidence=self._problem)
                self.uris.discard(uri)
                if not granted and not session.channel.failure:
                    await self._restart_listener(_HEAD_START)
                raise failure

    def on_acknowledged(self, params: JsonObject) -> None:
        listen_id = as_object(params.get("_meta")).get(f"{META_PREFIX}subscriptionId", self._listen_id)
        # The acknowledgement of a replaced listener may still be on its way.
        if str(listen_id) == str(self._listen_id) and self._acknowledged and not self._acknowledged.done():
            self._acknowledged.set_result(as_object(params.get("notifications")))

    async def _restart_listener(self, seconds: float) -> JsonObject:
        """Replace the listener, and give what the server acknowledges within `seconds`."""
        self._listen_id, self._problem = 0, ""
        capabilities = self._session.handshake_result.capabilities
        wanted: JsonObject = {
            each.listen_switch: True for each in PRIMITIVES.values() if each.announces_changes(capabilities)
        }
        if self.uris:
            wanted["resourceSubscriptions"] = sorted(self.uris)
        self._acknowledged = acknowledged = asyncio.get_running_loop().create_future()
        previous = self._listener
        self._listener = listener = self._session.start(self._listen(wanted)) if wanted else None
        try:
            if listener:
                ends: list[asyncio.Future[JsonObject] | asyncio.Task[None]] = [acknowledged, listener]
                await asyncio.wait(ends, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
        finally:
            # Only now, so that no change falls between the two.
            if previous:
                previous.cancel()
        return acknowledged.result() if acknowledged.done() else {}

    async def _listen(self, wanted: JsonObject) -> None:
        session, channel, method = self._session, self._session.channel, "subscriptions/listen"
        quick_ends = 0
        while quick_ends < _MAX_QUICK_ENDS:
            opened, self._listen_id = channel.clock(), channel.next_id()
            message = session.compose(method, {"notifications": wanted}, self._listen_id)
            try:
                reply = await channel.request(
                    message, Timeouts(_A_YEAR, _A_YEAR), session.headers_for(message)
                )
                reply.result_of(method)
            except Failure as failure:
                if failure.step is not Step.DISCONNECT:
                    self._problem = failure.message
                    break
            quick_ends = 0 if channel.clock() - opened > _HEALTHY_SECONDS else quick_ends + 1
            await asyncio.sleep(_PAUSE)
        if not channel.failure:
            problem = self._problem or "the server keeps ending it"
            channel.warn("listen-ended", f"Coco no longer hears of changes through {method}: {problem}")
