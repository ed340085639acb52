"""What the gateway offers: finding tools, calling them, and listing a few directly."""

import asyncio
import difflib
import time
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial

from coco_tui.auth.masking import Masker
from coco_tui.client.calls import CALL_TOOL, Call, Outcome, Progress, Status
from coco_tui.client.connection import Surroundings
from coco_tui.client.failures import Failure, Step, is_error_reply
from coco_tui.contract.changes import SEVERITIES
from coco_tui.gateway import fitting, names
from coco_tui.gateway.definitions import CALL, DEFAULT_RESULTS, FIND, LONGEST_REQUEST, MOST_RESULTS, own_tools
from coco_tui.gateway.ranking import Ranked, Ranker
from coco_tui.gateway.relay import Relays
from coco_tui.gateway.request import Request, RpcError
from coco_tui.gateway.upstreams import Upstream, Upstreams
from coco_tui.jsonvalue import Json, JsonObject, as_object, as_text, dumps
from coco_tui.store.library import Library
from coco_tui.store.usage import Move
from coco_tui.text import clip
from coco_tui.wire import frames

_MOST_CHANGES = 10
# From the gateway, these would tell the client to change its own headers, capabilities or revision.
_HOP_ERRORS = (frames.HEADER_MISMATCH, frames.MISSING_CAPABILITY, frames.UNSUPPORTED_VERSION)


@dataclass(frozen=True)
class _Forwarded(Call):
    # The other members of the client's params, such as `_meta`.
    others: JsonObject = field(default_factory=dict)

    @property
    def params(self) -> Json:
        return super().params | self.others


class Gateway:
    def __init__(
        self,
        library: Library,
        masker: Masker,
        *,
        servers: Collection[str],
        direct: Collection[str],
        model: str,
        say: Callable[[str, str], None],
        warn: Callable[[str], None],
    ) -> None:
        # Each is called when the list of tools has changed.
        self.listeners: set[Callable[[], None]] = set()
        self.warn = warn
        self.masker = masker
        self._relays = Relays()
        self.upstreams = Upstreams(
            library, Surroundings(masker, self._relays, library.secrets), servers, say, warn
        )
        self.upstreams.on_tools = self._on_tools
        self._wanted_direct = set(direct)
        self._unseen_direct = set(direct)
        self.direct: dict[str, JsonObject] = {}
        self._has_listed = False
        self._tools: dict[str, JsonObject] = {}
        self._ranked_tools: dict[str, JsonObject] = {}
        self.ranker = Ranker(model, warn)
        self._ranking_thread = ThreadPoolExecutor(max_workers=1)

    def start(self) -> None:
        self.upstreams.start()

    async def close(self) -> None:
        try:
            self._relays.close()
            await self.upstreams.close()
        finally:
            self.ranker.meaning.close()
            self._ranking_thread.shutdown(cancel_futures=True)

    async def list_tools(self, revision: str) -> list[JsonObject]:
        await self._direct_tools_known()
        self._has_listed = True
        direct = [fitting.tool(tool | {"name": name}, revision) for name, tool in self.direct.items()]
        return [*own_tools(list(self.upstreams.by_prefix)), *direct]

    async def call(self, request: Request) -> JsonObject:
        params = request.params
        name, arguments = params.get("name"), params.get("arguments")
        if not isinstance(name, str) or not isinstance(arguments, dict | None):
            raise RpcError(frames.INVALID_PARAMS, "tools/call needs a name, and its arguments as an object")
        if not request.ask and ("requestState" in params or params.get("inputResponses")):
            return await self._relays.resume(request)
        if name == FIND:
            return await self._find(request, arguments or {})
        if name == CALL:
            return await self._call_by_name(request, arguments or {})
        if name not in self.direct:
            await self._direct_tools_known()
        if name not in self.direct:
            raise RpcError(
                frames.INVALID_PARAMS, f"Unknown tool: {clip(name, 200)}. Use {FIND}, then {CALL}."
            )
        return await self._forward(request, name, arguments, is_direct=True)

    async def _direct_tools_known(self) -> None:
        await self.upstreams.settled(lambda: not self._unseen_direct)

    def _on_tools(self) -> None:
        self._tools = self.upstreams.tools()
        self._ranking_thread.submit(self._index)
        wanted = self._wanted_direct
        direct = {
            name: tool for name, tool in self._tools.items() if name in wanted or tool["name"] in wanted
        }
        self._unseen_direct -= {*direct, *(tool["name"] for tool in direct.values())}
        if self._unseen_direct and all(upstream.has_reported for upstream in self.upstreams):
            self.warn(f"no server lists {', '.join(sorted(self._unseen_direct))}, given to --expose-direct")
            self._unseen_direct.clear()
        has_changed, self.direct = direct != self.direct, direct
        if has_changed and self._has_listed:
            for listener in list(self.listeners):
                listener()

    def _index(self) -> None:
        if (tools := self._tools) is not self._ranked_tools:
            self.ranker.update(tools)
            self._ranked_tools = tools

    def _rank(self, text: str, limit: int) -> tuple[Ranked, dict[str, JsonObject]]:
        self._index()
        return self.ranker.rank(text, limit), self._ranked_tools

    async def _find(self, request: Request, arguments: JsonObject) -> JsonObject:
        text, limit = arguments.get("request"), arguments.get("limit")
        limit = DEFAULT_RESULTS if limit is None else limit
        if not isinstance(text, str) or not text.strip():
            return _problem("`request` must say in words what the tool should do.")
        if len(text) > LONGEST_REQUEST:
            return _problem(f"`request` is longer than {LONGEST_REQUEST} characters. Name only the job.")
        if isinstance(limit, bool) or limit not in range(1, MOST_RESULTS + 1):
            return _problem(f"`limit` must be a whole number from 1 to {MOST_RESULTS}.")
        await self.upstreams.settled()
        loop = asyncio.get_running_loop()
        ranked, tools = await loop.run_in_executor(self._ranking_thread, self._rank, text, int(limit))
        self.upstreams.journal.note_search(request.owner, text, ranked.names)
        notes = [f"{each.prefix}: {each.problem}" for each in self.upstreams if each.problem]
        self.upstreams.retry_the_failed()
        if ranked.obstacle:
            notes.append(f"Ranked by words: {ranked.obstacle}.")
        if not ranked.names:
            notes.append("No tool matches. Try other words.")
        found = {
            "tools": [self._describe(name, tools[name]) for name in ranked.names],
            "ranking": "words" if ranked.obstacle else "meaning and words",
            **({"notes": notes} if notes else {}),
        }
        return fitting.text_result(dumps(found), structuredContent=found)

    def _describe(self, name: str, tool: JsonObject) -> JsonObject:
        prefix, own_name = names.split(name)
        moves = self.upstreams.by_prefix[prefix].recent_moves(own_name)
        # Only the gateway speaks of changes: a server cannot vouch for itself.
        described = fitting.without(tool, "execution", "contractChanged") | {"name": name}
        return described | {"contractChanged": _flag(moves)} if moves else described

    async def _call_by_name(self, request: Request, given: JsonObject) -> JsonObject:
        name, arguments = given.get("name"), given.get("arguments")
        if not isinstance(name, str):
            return _problem(f"`name` must be the name of a tool from {FIND}.")
        if not isinstance(arguments, dict | None):
            return _problem("`arguments` must be a JSON object.")
        # Running the tool without them could do harm.
        if stray := given.keys() - {"name", "arguments"}:
            return _problem(
                f"The tool's own arguments go inside `arguments`: {clip(', '.join(sorted(stray)), 200)}."
            )
        if names.split(name)[0] not in self.upstreams.by_prefix:
            return self._unknown(name)
        return await self._forward(request, name, arguments or {}, is_direct=False)

    async def _forward(self, request: Request, name: str, arguments: Json, *, is_direct: bool) -> JsonObject:
        prefix, tool = names.split(name)
        upstream = self.upstreams.by_prefix[prefix]
        begin = partial(
            self.upstreams.journal.begin_call, request.owner, upstream.server.saved.id, name, is_direct
        )
        try:
            await self.upstreams.reach(upstream)
            if tool not in upstream.tools:
                await asyncio.shield(self.upstreams.reread(upstream))
                await self.upstreams.reach(upstream)
        except Failure as failure:
            if tool in upstream.tools:
                begin()(Status.FAILED)
            return _problem(f"The server {prefix} cannot be reached, so the tool did not run.\n{failure}")
        if tool not in upstream.tools:
            return self._unknown(name)
        call = _Forwarded(CALL_TOOL, tool, arguments, others=_others(request.params, upstream))

        async def work(report: Callable[[Progress], None]) -> JsonObject:
            finish, status = begin(), Status.CANCELLED
            try:
                outcome = await upstream.server.run(call, report)
                status = outcome.status
            finally:
                finish(status)
            return _result_of(outcome, prefix, request.revision)

        return await self._relays.run(request, upstream.server.name, work)

    def _unknown(self, name: str) -> JsonObject:
        prefix, own_name = names.split(name)
        upstream, name = self.upstreams.by_prefix.get(prefix), clip(name, 200)
        if upstream and upstream.problem:
            return _problem(f"No tool is known as {name}. {prefix}: {upstream.problem}.")
        if upstream and upstream.recent_moves(own_name):
            return _problem(f"The server has removed {name}. Look for another with {FIND}.")
        alike = [each for each, tool in self._tools.items() if tool["name"] in (name, own_name)][:3]
        if upstream and not alike:
            close = difflib.get_close_matches(own_name[:200], upstream.tools, cutoff=0.75)
            alike = [names.qualify(prefix, each) for each in close]
        advice = f"Did you mean {' or '.join(alike)}?" if alike else f"Take a name from {FIND}."
        return _problem(f"No tool is named {name}. {advice}")


def _others(params: JsonObject, upstream: Upstream) -> JsonObject:
    others = fitting.without(fitting.without_hop(params), "name", "arguments", "task", "inputResponses")
    # A client cannot override the user's saved settings.
    if meta := fitting.without(as_object(others.pop("_meta", None)), *upstream.server.spec.meta):
        others["_meta"] = meta
    return others


def _result_of(outcome: Outcome, prefix: str, revision: str) -> JsonObject:
    reply = outcome.verbatim
    if reply is None:
        is_unsent = outcome.failure and outcome.failure.step is Step.SETTINGS
        doubt = "The tool did not run." if is_unsent else "The tool may have run, so it was not called again."
        return _problem(f"The call to {prefix} failed. {doubt}\n{outcome.failure}")
    if is_error_reply(reply):
        error = as_object(reply["error"])
        code, message = error.get("code"), error.get("message")
        if type(code) is int and isinstance(message, str) and code not in _HOP_ERRORS:
            raise RpcError(code, message, **fitting.without(error, "code", "message"))
        message = as_text(message) or "a malformed error"
        raise RpcError(
            frames.INTERNAL_ERROR, f"{prefix} answered the gateway with: {message}", data=reply["error"]
        )
    if not isinstance(result := reply["result"], dict):
        return _problem(f"{prefix} gave a result that is not an object: {clip(dumps(outcome.result), 2000)}")
    return fitting.call_result(result, revision)


def _flag(moves: list[Move]) -> JsonObject:
    worst_first = sorted(moves, key=lambda move: (SEVERITIES.index(move.severity), -move.at))
    return {
        "severity": worst_first[0].severity,
        "noticed": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(moves[-1].at)),
        "instructionsChanged": any(move.agent_follows for move in moves),
        "changes": list(dict.fromkeys(move.summary for move in worst_first))[:_MOST_CHANGES],
    }


def _problem(text: str) -> JsonObject:
    """As a tool's error, which the model gets to read."""
    return fitting.text_result(text, isError=True)
