"""Defines the weather server's request handlers, for every transport."""

from functools import partial
from typing import Any

import mcp_types as types
from mcp.server.context import CallNext, HandlerResult
from mcp.server.lowlevel import Server
from mcp.server.subscriptions import ListenHandler
from mcp.shared.exceptions import MCPError

from coco_mock import apps, events, prompts, resources, skills, tasks
from coco_mock.faults import apply_faults
from coco_mock.input_requests import InputRequiredError, ask_by_request, ask_by_rounds, missing_capability
from coco_mock.options import Options
from coco_mock.state import Context, Json, State, is_modern
from coco_mock.tools.base import Tool
from coco_mock.tools.demo import demo_tools
from coco_mock.tools.runtime import pollen
from coco_mock.tools.versions import tools_of

INSTRUCTIONS = (
    "Forecasts, alerts and station data for any city. Start with `forecast`; `chart` and `report` show the "
    "same days as a picture and as Markdown. The weather is invented and the same on every run."
)
LEGACY_RESOURCE_NOT_FOUND = -32002


class WeatherServer:
    """The mock MCP server: it registers a handler for each method on the SDK's server."""

    def __init__(self, options: Options) -> None:
        self._page_size = options.page_size
        self._state = State()
        tools = tools_of(options.schema)
        self._contract = demo_tools(tools) if options.demo else tools
        self.server: Server[Any] = Server(
            "weather",
            version={"v1": "1.4", "v2": "2.0"}[options.schema],
            instructions=INSTRUCTIONS,
            get_tool_input_schema=lambda name: (
                tool.input_schema if (tool := self._tools().get(name)) else None
            ),
            on_subscriptions_listen=ListenHandler(self._state.bus),
        )
        self._tasks = tasks.TaskManager(self.server)
        self._extensions: dict[str, Json] = {tasks.EXTENSION: {}}
        self._skills = skills.Skills(self.server, options) if options.skills else None
        if self._skills:
            self._extensions[skills.EXTENSION] = skills.SETTINGS
        if options.events:
            events.EventSource(self.server, options, options.events)
            self._extensions[events.EXTENSION] = {}
        self.server.middleware = [
            partial(apply_faults, options.faults),
            self._add_legacy_tasks,
            self._track_handshake,
        ]
        serve = self.server.add_request_handler
        serve("server/discover", types.RequestParams, self._discover)
        serve("tools/list", types.PaginatedRequestParams, self._list_tools)
        serve("tools/call", types.CallToolRequestParams, self._call_tool)
        serve("resources/list", types.PaginatedRequestParams, self._list_resources)
        serve("resources/templates/list", types.PaginatedRequestParams, self._list_templates)
        serve("resources/read", types.ReadResourceRequestParams, self._read_resource)
        serve("resources/subscribe", types.SubscribeRequestParams, self._subscribe)
        serve("resources/unsubscribe", types.UnsubscribeRequestParams, self._unsubscribe)
        serve("prompts/list", types.PaginatedRequestParams, self._list_prompts)
        serve("prompts/get", types.GetPromptRequestParams, self._get_prompt)
        serve("completion/complete", types.CompleteRequestParams, self._complete)
        serve("logging/setLevel", types.SetLevelRequestParams, self._set_level)
        self.server.add_notification_handler(
            "notifications/roots/list_changed", types.NotificationParams, self._count_root_change
        )

    def _tools(self) -> dict[str, Tool]:
        return self._contract | {pollen.name: pollen} if self._state.pollen_season else self._contract

    def _tool(self, name: str) -> Tool:
        if (tool := (self._tools() | apps.TOOLS).get(name)) is None:
            raise MCPError(types.INVALID_PARAMS, f"Unknown tool: {name}")
        return tool

    async def _track_handshake(self, ctx: Context, call_next: CallNext) -> HandlerResult:
        """Promise list changes in the handshake, and remember whom to send them to."""
        result = await call_next(ctx)
        if ctx.method == "initialize" and isinstance(result, dict):
            for kind in ("tools", "resources", "prompts"):
                result["capabilities"][kind]["listChanged"] = True
        elif ctx.method == "notifications/initialized" and not is_modern(ctx):
            self._state.peer(ctx)
        return result

    async def _add_legacy_tasks(self, ctx: Context, call_next: CallNext) -> HandlerResult:
        """Run 2025-11-25 tasks as middleware, since the SDK would check a handler's task as a tool result."""
        params = ctx.params or {}
        if ctx.method == "tools/call" and ctx.protocol_version == tasks.LEGACY_REVISION and "task" in params:
            tool = self._tool(params.get("name", ""))
            if tool.task_support == "forbidden":
                raise MCPError(types.METHOD_NOT_FOUND, f"{tool.name} cannot run as a task")
            return self._tasks.start(ctx, partial(tool.run, ctx, self._state))
        result = await call_next(ctx)
        if isinstance(result, dict) and result.get("protocolVersion") == tasks.LEGACY_REVISION:
            result["capabilities"]["tasks"] = tasks.LEGACY_CAPABILITY
        return result

    async def _discover(self, ctx: Context, _params: types.RequestParams) -> types.DiscoverResult:
        capabilities = self.server.get_capabilities(
            extensions=self._extensions, protocol_version=ctx.protocol_version
        )
        return types.DiscoverResult(
            supported_versions=[ctx.protocol_version], capabilities=capabilities, instructions=INSTRUCTIONS
        )

    def _page(self, key: str, items: list[Json], cursor: str | None) -> Json:
        size = self._page_size or len(items)
        starts = {f"from-{start}": start for start in range(size, len(items), size)}
        if cursor is not None and cursor not in starts:
            raise MCPError(types.INVALID_PARAMS, f"Invalid cursor: {cursor}")
        start = 0 if cursor is None else starts[cursor]
        following = f"from-{start + size}"
        return {key: items[start : start + size], "nextCursor": following if following in starts else None}

    async def _list_tools(self, ctx: Context, params: types.PaginatedRequestParams) -> HandlerResult:
        tools = self._tools() | apps.TOOLS if apps.is_declared(ctx) else self._tools()
        definitions = [tool.definition for tool in tools.values()]
        return types.ListToolsResult(**self._page("tools", definitions, params.cursor))

    async def _list_resources(self, _ctx: Context, params: types.PaginatedRequestParams) -> HandlerResult:
        return types.ListResourcesResult(
            **self._page("resources", resources.listed(self._state), params.cursor)
        )

    async def _list_templates(self, _ctx: Context, params: types.PaginatedRequestParams) -> HandlerResult:
        definitions = [template.definition("uriTemplate") for template in resources.TEMPLATES]
        return types.ListResourceTemplatesResult(
            **self._page("resourceTemplates", definitions, params.cursor)
        )

    async def _list_prompts(self, _ctx: Context, params: types.PaginatedRequestParams) -> HandlerResult:
        return types.ListPromptsResult(**self._page("prompts", prompts.listed(self._state), params.cursor))

    async def _call_tool(self, ctx: Context, params: types.CallToolRequestParams) -> HandlerResult:
        tool = self._tool(params.name)
        work = partial(tool.run, ctx, self._state)
        if not is_modern(ctx):
            if tool.task_support == "required":
                raise MCPError(types.METHOD_NOT_FOUND, f"{tool.name} runs only as a task")
            return await work(ask_by_request(ctx))
        if tool.task_support != "forbidden" and tasks.declares_extension(ctx):
            return self._tasks.start(ctx, work)
        if tool.task_support == "required":
            raise missing_capability(tasks.NEEDS_EXTENSION)
        try:
            return {"resultType": "complete", **await work(ask_by_rounds(ctx))}
        except InputRequiredError as round_end:
            return round_end.result

    async def _read_resource(self, ctx: Context, params: types.ReadResourceRequestParams) -> HandlerResult:
        contents = self._skills.contents(params.uri) if self._skills else None
        contents = apps.MAP if params.uri == apps.MAP_URI else contents
        try:
            contents = contents or resources.read(params.uri, self._state)
        except ValueError as error:
            code = types.INVALID_PARAMS if is_modern(ctx) else LEGACY_RESOURCE_NOT_FOUND
            raise MCPError(code, str(error), {"uri": params.uri}) from None
        return types.ReadResourceResult.model_validate({"contents": [contents]})

    async def _subscribe(self, ctx: Context, params: types.SubscribeRequestParams) -> None:
        self._state.peer(ctx).subscriptions.add(params.uri)

    async def _unsubscribe(self, ctx: Context, params: types.UnsubscribeRequestParams) -> None:
        self._state.peer(ctx).subscriptions.discard(params.uri)

    async def _get_prompt(self, _ctx: Context, params: types.GetPromptRequestParams) -> HandlerResult:
        return types.GetPromptResult(**prompts.get(params.name, params.arguments or {}, self._state))

    async def _complete(self, _ctx: Context, params: types.CompleteRequestParams) -> HandlerResult:
        return types.CompleteResult(**prompts.complete(params.argument.name, params.argument.value))

    async def _set_level(self, ctx: Context, params: types.SetLevelRequestParams) -> None:
        self._state.peer(ctx).log_level = params.level

    async def _count_root_change(self, _ctx: Context, _params: types.NotificationParams) -> None:
        self._state.counts["rootChanges"] += 1
