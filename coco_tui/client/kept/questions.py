"""Passes a server's sampling and elicitation requests to the attached client whose call caused them."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from itertools import count

from coco_tui.client.client_tasks import RELATED
from coco_tui.client.kept.messages import Link
from coco_tui.client.responder import DecliningResponder, Refusal
from coco_tui.util.jsonvalue import Json, JsonObject, as_object, as_text

_WAITING = (
    "waiting for another command's call, since this server's questions do not say which call they are for"
)
# A server may go on with a cancelled call, and need not say when it stops.
_CANCELLED_CALL_SECONDS = 60


@dataclass(eq=False)
class Client:
    """An attached command, program or inspector."""

    link: Link
    # The inspector, which follows the log and has a person to answer.
    watches: bool = False
    has_answers: bool = False
    requests: dict[Json, asyncio.Task[None]] = field(default_factory=dict)
    questions: dict[int, asyncio.Future[JsonObject]] = field(default_factory=dict)
    # The ids of the server's tasks that it has started or asked about.
    task_ids: set[str] = field(default_factory=set)

    @property
    def is_scripted(self) -> bool:
        return self.has_answers and not self.watches


# Over HTTP, a request's own stream is read by a task that inherits this from the one that sent it.
current_caller: ContextVar[Client | None] = ContextVar("current_caller", default=None)


class QuestionRouter(DecliningResponder):
    """The responder of a kept session. It never guesses: a question of unknown cause is declined.

    Where no question names its call, set `takes_turns`. The calls of a client with prepared answers then
    run apart from everyone else's, so that its questions have only one possible cause.
    """

    def __init__(self, clients: Collection[Client]) -> None:
        self.takes_turns = False
        self._clients = clients
        # Each holds a client once for each of its calls, in the order of their arrival.
        self._running: list[Client] = []
        self._waiting: list[Client] = []
        self._changed = asyncio.Event()
        self._numbers = count()
        self._last_cancelled = -math.inf

    @asynccontextmanager
    async def running(self, client: Client) -> AsyncIterator[None]:
        """Run a request that may make the server ask."""
        current_caller.set(client)
        if not self._is_turn_of(client):
            await self._wait_for_turn(client)
        self._running.append(client)
        try:
            yield
        except BaseException:
            self._last_cancelled = time.monotonic()
            raise
        finally:
            self._running.remove(client)
            self._changed.set()

    def _is_turn_of(self, client: Client) -> bool:
        # A wait stops all of a client's timeouts, so one with a running call must not wait.
        if not self.takes_turns or client in self._running:
            return True
        ahead = self._waiting[: self._waiting.index(client)] if client in self._waiting else self._waiting
        return not any(client.is_scripted or other.is_scripted for other in (*self._running, *ahead))

    async def _wait_for_turn(self, client: Client) -> None:
        if client not in self._waiting:
            client.link.send("notice", text=_WAITING)
        client.link.send("wait")
        self._waiting.append(client)
        try:
            while not self._is_turn_of(client):
                self._changed.clear()
                await self._changed.wait()
        finally:
            self._waiting.remove(client)
            self._changed.set()
            client.link.send("go")

    def _possible_causes(self, params: JsonObject) -> set[Client]:
        if task_id := as_text(as_object(as_object(params.get("_meta")).get(RELATED)).get("taskId")):
            return {each for each in self._clients if task_id in each.task_ids}
        if caller := current_caller.get():
            return {caller}.intersection(self._clients)
        return set(self._running or [each for each in self._clients if each.watches][:1])

    async def answer(self, server: str, method: str, params: JsonObject) -> JsonObject:
        causes = self._possible_causes(params)
        if len(causes) > 1:
            _warn(causes, f"{method} was declined, since it may have been for another command's call")
        elif causes:
            if self.takes_turns and time.monotonic() < self._last_cancelled + _CANCELLED_CALL_SECONDS:
                _warn(causes, f"this {method} may be for a call that was cancelled a moment ago")
            answer = await self._ask(causes.pop(), method, params)
            if "refusal" in answer:
                raise Refusal(*answer["refusal"])
            if "result" in answer:
                return dict(answer["result"])
        return await super().answer(server, method, params)

    async def _ask(self, client: Client, method: str, params: JsonObject) -> JsonObject:
        """Return the client's answer, which is empty if it has gone."""
        number = next(self._numbers)
        client.questions[number] = asyncio.get_running_loop().create_future()
        client.link.send("question", number=number, method=method, params=params)
        try:
            return await client.questions[number]
        except asyncio.CancelledError:
            client.link.send("withdrawn", number=number)
            raise
        finally:
            del client.questions[number]


def _warn(clients: set[Client], text: str) -> None:
    """Tell those whose answer would differ from a decline."""
    for client in clients:
        if client.has_answers:
            client.link.send("notice", text=text)
