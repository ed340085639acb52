"""Implements the gateway's operations: finding tools, calling them and listing a few directly."""

import asyncio
import difflib
from collections.abc import Awaitable, Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from coco_tui.client.calls import CALL_TOOL, Progress, Status
from coco_tui.client.failures import Failure
from coco_tui.client.request_metadata import CLIENT_INFO
from coco_tui.client.responder import ELICITATION
from coco_tui.gateway import tool_names
from coco_tui.gateway.builtin_tools import (
    CALL,
    DEFAULT_RESULTS,
    FIND,
    INSTRUCTIONS,
    MAX_REQUEST_LENGTH,
    MOST_RESULTS,
    builtin_definitions,
)
from coco_tui.gateway.forwarding import client_result, upstream_call
from coco_tui.gateway.ranking import Ranking, ToolRanker
from coco_tui.gateway.tool_filter import ToolFilter
from coco_tui.gateway.upstreams import UpstreamPool
from coco_tui.gateway.usage_recorder import UsageRecorder
from coco_tui.protocol import frames, revisions
from coco_tui.protocol.primitives import TOOLS
from coco_tui.secrets.masking import Masker
from coco_tui.serving import error_compat, revision_compat
from coco_tui.serving.relay import CallRelay
from coco_tui.serving.request import ClientRequest, RpcError
from coco_tui.serving.revision_compat import tool_error
from coco_tui.serving.service import Service, method_not_found, refuse_cursor
from coco_tui.store.store import Store
from coco_tui.util.jsonvalue import Json, JsonObject, dumps
from coco_tui.util.text import clip


class Gateway(Service):
    """Answers `tools/list` and `tools/call` by searching and calling the upstream servers."""

    noun = "gateway"
    instructions = INSTRUCTIONS

    def __init__(
        self,
        store: Store,
        masker: Masker,
        *,
        servers: Collection[str],
        direct: Collection[str],
        tool_filter: ToolFilter,
        model: str,
        say: Callable[[str, str], None],
        warn: Callable[[str], None],
    ) -> None:
        super().__init__(lambda text: warn(masker.text(text)))
        self.server_info = {**CLIENT_INFO, "name": "coco-gateway"}
        self.capabilities = {"tools": {"listChanged": True}}
        self._relays = CallRelay()
        self.upstreams = UpstreamPool(store, masker, self._relays, servers, tool_filter, say, warn)
        self._is_read_only = tool_filter.is_read_only
        self._usage_recorder = UsageRecorder(store, masker, warn)
        self.upstreams.on_tools = self._on_tools
        self._wanted_direct = set(direct)
        self._unseen_direct = set(direct)
        # Both are by the name in `tools/list`.
        self.direct: dict[str, JsonObject] = {}
        self._full_names: dict[str, str] = {}
        self._has_listed = False
        self._tools: dict[str, JsonObject] = {}
        self._ranked_tools: dict[str, JsonObject] = {}
        self.ranker = ToolRanker(model, warn)
        self._ranking_thread = ThreadPoolExecutor(max_workers=1)

    def start(self) -> None:
        self.upstreams.start()

    async def close(self) -> None:
        try:
            self._relays.close()
            await self.upstreams.close()
        finally:
            self._usage_recorder.flush()
            self.ranker.semantic.close()
            self._ranking_thread.shutdown(cancel_futures=True)

    async def answer(self, method: str, request: ClientRequest) -> JsonObject:
        if method == CALL_TOOL:
            return await self._call(request)
        if method != TOOLS.list_method:
            raise method_not_found(method, request, "The gateway serves only tools.")
        refuse_cursor(request)
        listed = {"tools": await self._list_tools(request.revision)}
        return revision_compat.with_cache_hints(listed, request.revision)

    def input_schema(self, kind: str, name: str) -> Json:
        return self.direct.get(name, {}).get("inputSchema") if kind == "tools" else None

    def health(self) -> JsonObject:
        servers = [
            {"name": each.prefix, "state": each.problem or "ready", "tools": len(each.tools)}
            for each in self.upstreams
        ]
        ranking = "words" if self.ranker.semantic.disabled_reason else "meaning and words"
        return {"ranking": ranking, "servers": servers}

    async def _list_tools(self, revision: str) -> list[JsonObject]:
        await self._wait_for_direct_tools()
        self._has_listed = True
        direct = [
            revision_compat.convert_tool(tool | {"name": name}, revision)
            for name, tool in self.direct.items()
        ]
        return [*builtin_definitions(list(self.upstreams.by_prefix), self._is_read_only), *direct]

    async def _call(self, request: ClientRequest) -> JsonObject:
        params = request.params
        name, arguments = params.get("name"), params.get("arguments")
        if not isinstance(name, str) or not isinstance(arguments, dict | None):
            raise RpcError(frames.INVALID_PARAMS, "tools/call needs a name, and its arguments as an object")
        if request.is_retry:
            return await self._relays.resume(request)
        if name == FIND:
            return await self._find(request, arguments or {})
        if name == CALL:
            return await self._call_by_name(request, arguments or {})
        if name not in self.direct:
            await self._wait_for_direct_tools()
        if name not in self.direct:
            raise RpcError(
                frames.INVALID_PARAMS, f"Unknown tool: {clip(name, 200)}. Use {FIND}, then {CALL}."
            )
        return await self._forward(request, self._full_names[name], arguments, is_direct=True)

    async def _wait_for_direct_tools(self) -> None:
        await self.upstreams.wait_for_startup(lambda: not self._unseen_direct)

    def _on_tools(self) -> None:
        self._tools = self.upstreams.tools()
        self._ranking_thread.submit(self._index)
        wanted = self._wanted_direct
        listed = tool_names.listed_names(self._tools, self.upstreams.by_prefix) if wanted else {}
        direct, self._full_names = {}, {}
        for name, listed_name in listed.items():
            tool = self._tools[name]
            if spellings := wanted & {name, listed_name, tool["name"]}:
                direct[listed_name], self._full_names[listed_name] = tool, name
                self._unseen_direct -= spellings
        if self._unseen_direct and all(upstream.has_reported for upstream in self.upstreams):
            caveat = ", or it is left out" if any(each.hidden for each in self.upstreams) else ""
            self.warn(
                f"no server lists {', '.join(sorted(self._unseen_direct))}, given to --expose-direct{caveat}"
            )
            self._unseen_direct.clear()
        has_changed, self.direct = direct != self.direct, direct
        if has_changed and self._has_listed:
            self.announce(frames.notification(TOOLS.list_changed))

    def _index(self) -> None:
        if (tools := self._tools) is not self._ranked_tools:
            self.ranker.update(tools)
            self._ranked_tools = tools

    def _rank(self, text: str, limit: int) -> tuple[Ranking, dict[str, JsonObject]]:
        self._index()
        return self.ranker.rank(text, limit), self._ranked_tools

    async def _find(self, request: ClientRequest, arguments: JsonObject) -> JsonObject:
        text, limit = arguments.get("request"), arguments.get("limit")
        limit = DEFAULT_RESULTS if limit is None else limit
        if not isinstance(text, str) or not text.strip():
            return tool_error("`request` must say in words what the tool should do.")
        if len(text) > MAX_REQUEST_LENGTH:
            return tool_error(f"`request` is longer than {MAX_REQUEST_LENGTH} characters. Name only the job.")
        if isinstance(limit, bool) or limit not in range(1, MOST_RESULTS + 1):
            return tool_error(f"`limit` must be a whole number from 1 to {MOST_RESULTS}.")
        await self.upstreams.wait_for_startup()
        loop = asyncio.get_running_loop()
        ranked, tools = await loop.run_in_executor(self._ranking_thread, self._rank, text, int(limit))
        self._usage_recorder.record_search(request.owner, text, ranked.names)
        notes = [f"{each.prefix}: {each.problem}" for each in self.upstreams if each.problem]
        self.upstreams.retry_failed()
        if ranked.disabled_reason:
            notes.append(f"Ranked by words: {ranked.disabled_reason}.")
        if not ranked.names:
            notes.append("No tool matches. Try other words.")
        found = {
            "tools": [self._describe(name, tools[name]) for name in ranked.names],
            "ranking": "words" if ranked.disabled_reason else "meaning and words",
            **({"notes": notes} if notes else {}),
        }
        return revision_compat.text_result(dumps(found), structuredContent=found)

    def _describe(self, name: str, tool: JsonObject) -> JsonObject:
        prefix, own_name = tool_names.split(name)
        flag = self.upstreams.by_prefix[prefix].changes.flag(own_name)
        # Only the gateway may set `contractChanged`, so a server's own value is dropped.
        described = revision_compat.without(tool, "execution", "contractChanged") | {"name": name}
        return described | {"contractChanged": flag} if flag else described

    async def _call_by_name(self, request: ClientRequest, given: JsonObject) -> JsonObject:
        name, arguments = given.get("name"), given.get("arguments")
        if not isinstance(name, str):
            return tool_error(f"`name` must be the name of a tool from {FIND}.")
        if not isinstance(arguments, dict | None):
            return tool_error("`arguments` must be a JSON object.")
        # Running the tool without them could do harm.
        if stray := given.keys() - {"name", "arguments"}:
            return tool_error(
                f"The tool's own arguments go inside `arguments`: {clip(', '.join(sorted(stray)), 200)}."
            )
        name = self._full_names.get(name, name)
        if tool_names.split(name)[0] not in self.upstreams.by_prefix:
            return self._unknown_tool_error(name)
        return await self._forward(request, name, arguments or {}, is_direct=False)

    async def _forward(
        self, request: ClientRequest, name: str, arguments: Json, *, is_direct: bool
    ) -> JsonObject:
        prefix, tool = tool_names.split(name)
        upstream = self.upstreams.by_prefix[prefix]
        begin = partial(
            self._usage_recorder.begin_call, request.owner, upstream.server.saved.id, name, is_direct
        )
        try:
            await self.upstreams.ensure_connected(upstream)
            if tool not in upstream.tools:
                await asyncio.shield(self.upstreams.reload_tools(upstream))
                await self.upstreams.ensure_connected(upstream)
        except Failure as failure:
            if tool in upstream.tools:
                begin()(Status.FAILED, None)
            return tool_error(f"The server {prefix} cannot be reached, so the tool did not run.\n{failure}")
        if tool not in upstream.tools:
            return self._unknown_tool_error(name)
        call = upstream_call(tool, arguments, request.params, upstream.server.spec)

        async def work(report: Callable[[Progress], None]) -> JsonObject:
            finish, status, elapsed = begin(), Status.CANCELLED, None
            try:
                outcome = await upstream.server.run(call, report)
                status, elapsed = outcome.status, outcome.elapsed
            finally:
                finish(status, elapsed)
            return client_result(outcome, prefix, request.revision)

        def translated(report: Callable[[Progress], None]) -> Awaitable[JsonObject]:
            elicit = partial(self._relays.answer, upstream.server.name, ELICITATION)
            return error_compat.call_with_modern_errors(partial(work, report), elicit)

        is_modern = revisions.is_modern(request.revision)
        return await self._relays.run(request, upstream.server.name, translated if is_modern else work)

    def _unknown_tool_error(self, name: str) -> JsonObject:
        prefix, own_name = tool_names.split(name)
        upstream, name = self.upstreams.by_prefix.get(prefix), clip(name, 200)
        if upstream and upstream.problem:
            return tool_error(f"No tool is known as {name}. {prefix}: {upstream.problem}.")
        if upstream and own_name not in upstream.hidden and upstream.changes.flag(own_name):
            return tool_error(f"The server has removed {name}. Look for another with {FIND}.")
        alike = [each for each, tool in self._tools.items() if tool["name"] in (name, own_name)][:3]
        if upstream and not alike:
            close = difflib.get_close_matches(own_name[:200], upstream.tools, cutoff=0.75)
            alike = [tool_names.qualify(prefix, each) for each in close]
        advice = f"Did you mean {' or '.join(alike)}?" if alike else f"Take a name from {FIND}."
        return tool_error(f"No tool is named {name}. {advice}")
