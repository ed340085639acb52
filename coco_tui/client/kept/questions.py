"""Passes a server's sampling and elicitation requests to the attached client whose call caused them."""

import asyncio
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from itertools import count

from coco_tui.client.kept.messages import Link
from coco_tui.client.responder import DecliningResponder, Refusal
from coco_tui.util.jsonvalue import Json, JsonObject


@dataclass(eq=False)
class Client:
    """An attached command, program or inspector."""

    link: Link
    # The inspector, which follows the log and has a person to answer.
    watches: bool = False
    has_answers: bool = False
    requests: dict[Json, asyncio.Task[None]] = field(default_factory=dict)
    questions: dict[int, asyncio.Future[JsonObject]] = field(default_factory=dict)


@dataclass(eq=False)
class RunningCall:
    """A request that may make the server ask. `operation` is its method and its tool, prompt or URI."""

    client: Client
    operation: tuple[str, str]
    open_questions: int = 0
    may_have_asked: bool = False


# Over HTTP, a request's own stream is read by a task that inherits this from the one that sent it.
current_call: ContextVar[RunningCall | None] = ContextVar("current_call", default=None)
_MOST_REMEMBERED = 10_000


class QuestionRouter(DecliningResponder):
    """The responder of a kept session.

    Over stdio, a question from before revision 2026-07-28 does not name its call. Of several running
    calls it is taken to be from one that is not known to finish without asking, and then from the newest.
    Clients with prepared answers take turns, so that one never gives its answers to another's call.
    """

    def __init__(self, clients: Collection[Client]) -> None:
        self.takes_turns = False
        self._clients = clients
        self._calls: list[RunningCall] = []
        self._asks: dict[tuple[str, str], bool] = {}
        self._numbers = count()
        self._turn = asyncio.Condition()

    @asynccontextmanager
    async def running(self, call: RunningCall) -> AsyncIterator[None]:
        current_call.set(call)
        takes_turn = self.takes_turns and _is_scripted(call.client)
        if takes_turn and not self._is_turn_of(call.client):
            # The client's timeout does not run meanwhile.
            call.client.link.send("wait")
            try:
                async with self._turn:
                    await self._turn.wait_for(lambda: self._is_turn_of(call.client))
            finally:
                call.client.link.send("go")
        self._calls.append(call)
        try:
            yield
            if not call.may_have_asked and len(self._asks) < _MOST_REMEMBERED:
                self._asks.setdefault(call.operation, False)
        finally:
            self._calls.remove(call)
            if takes_turn:
                async with self._turn:
                    self._turn.notify_all()

    def _is_turn_of(self, client: Client) -> bool:
        return not any(_is_scripted(each.client) and each.client is not client for each in self._calls)

    def _cause(self) -> RunningCall | None:
        known = current_call.get()
        suspects = [known] if known and known in self._calls else self._calls
        for call in suspects:
            call.may_have_asked = True
        if len(suspects) == 1:
            self._asks[suspects[0].operation] = True
        return max(
            reversed(suspects),
            key=lambda call: (
                self._asks.get(call.operation, True) or _is_scripted(call.client),
                not call.open_questions,
            ),
            default=None,
        )

    async def answer(self, server: str, method: str, params: JsonObject) -> JsonObject:
        call = self._cause()
        client = call.client if call else next((each for each in self._clients if each.watches), None)
        if client is None:
            return await super().answer(server, method, params)
        call = call or RunningCall(client, ("", ""))
        number = next(self._numbers)
        client.questions[number] = asyncio.get_running_loop().create_future()
        client.link.send("question", number=number, method=method, params=params)
        call.open_questions += 1
        try:
            answer = await client.questions[number]
        except asyncio.CancelledError:
            client.link.send("withdrawn", number=number)
            raise
        finally:
            call.open_questions -= 1
            del client.questions[number]
        if "refusal" in answer:
            raise Refusal(*answer["refusal"])
        # An answer with neither says that the client has gone.
        return dict(answer["result"]) if "result" in answer else await super().answer(server, method, params)


def _is_scripted(client: Client) -> bool:
    return client.has_answers and not client.watches
