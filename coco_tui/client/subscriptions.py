"""Keeps a server telling Coco about changes, by each era's own means."""

import asyncio

from coco_tui.client.channel import Patience
from coco_tui.client.failures import Failure, Step
from coco_tui.client.session import Session
from coco_tui.jsonvalue import JsonObject, as_list, as_object

_A_YEAR = 365 * 24 * 3600
_SHORT_LIVES = 3
_HEALTHY_SECONDS = 5
_PAUSE = 0.5


class Subscriptions:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._listener: asyncio.Task[None] | None = None
        self._acknowledged: asyncio.Future[JsonObject] | None = None
        self.uris: set[str] = set()

    async def restore(self) -> None:
        """Ask for everything that is wanted, at the start of a session."""
        if self._session.agreement.is_modern:
            self._listen_anew()
        else:
            for uri in sorted(self.uris):
                await self._session.result("resources/subscribe", {"uri": uri})

    async def set(self, uri: str, subscribed: bool) -> None:
        if not self._session.agreement.is_modern:
            await self._session.result(
                "resources/subscribe" if subscribed else "resources/unsubscribe", {"uri": uri}
            )
        (self.uris.add if subscribed else self.uris.discard)(uri)
        if self._session.agreement.is_modern:
            self._listen_anew()
            if subscribed:
                await self._confirm(uri)

    def on_acknowledged(self, params: JsonObject) -> None:
        if self._acknowledged and not self._acknowledged.done():
            self._acknowledged.set_result(as_object(params.get("notifications")))

    async def _confirm(self, uri: str) -> None:
        assert self._listener is not None
        self._acknowledged = acknowledged = asyncio.get_running_loop().create_future()
        outcomes: list[asyncio.Future[JsonObject] | asyncio.Task[None]] = [acknowledged, self._listener]
        await asyncio.wait(outcomes, timeout=self._session.spec.timeout, return_when=asyncio.FIRST_COMPLETED)
        if not acknowledged.done() or uri not in as_list(acknowledged.result().get("resourceSubscriptions")):
            self.uris.discard(uri)
            raise Failure(Step.REPLY, f"the server did not acknowledge the subscription to {uri}")

    def _listen_anew(self) -> None:
        if self._listener:
            self._listener.cancel()
        offers = self._session.agreement.offers
        wanted: JsonObject = {
            f"{kind}ListChanged": True
            for kind in ("tools", "prompts", "resources")
            if offers(kind, "listChanged")
        }
        if self.uris:
            wanted["resourceSubscriptions"] = sorted(self.uris)
        self._listener = self._session.start(self._listen(wanted)) if wanted else None

    async def _listen(self, wanted: JsonObject) -> None:
        channel, method = self._session.channel, "subscriptions/listen"
        short_lives = 0
        problem = "the server keeps ending it"
        while short_lives < _SHORT_LIVES:
            opened = channel.clock()
            try:
                reply = await self._session.request(
                    method, {"notifications": wanted}, Patience(_A_YEAR, _A_YEAR)
                )
                reply.result_of(method)
            except Failure as failure:
                if failure.step is not Step.DISCONNECT:
                    problem = failure.message
                    break
            short_lives = 0 if channel.clock() - opened > _HEALTHY_SECONDS else short_lives + 1
            await asyncio.sleep(_PAUSE)
        if not channel.failure:
            channel.warn("listen-ended", f"Coco no longer hears of changes through {method}: {problem}")
