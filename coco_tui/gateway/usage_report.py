"""Builds the `stats --gateway` report: tool usage, missed searches and tools worth exposing."""

from coco_tui.gateway import tool_names
from coco_tui.store.gateway_usage import ToolUsage, UsageStore
from coco_tui.store.store import Store
from coco_tui.util.jsonvalue import JsonObject
from coco_tui.util.text import format_utc, milliseconds

# A listed tool costs room in every turn, and saves a search only in the turns that use it.
LEAST_SUCCESSES = 5
LEAST_SHARE = 0.05


def usage_report(store: Store) -> JsonObject:
    usage = UsageStore(store.database)
    tools, misses, (searches, firsts) = usage.tools(), usage.misses(), usage.search_counts()
    prefixes = tool_names.prefixes(store.servers.all())
    successes = sum(tool.successes for tool in tools)

    def name(server_id: int | None, tool: str | None) -> str | None:
        return (
            None
            if server_id is None or tool is None
            else tool_names.qualify(prefixes.get(server_id, ""), tool)
        )

    def is_worth_listing(tool: ToolUsage) -> bool:
        return tool.successes >= max(LEAST_SUCCESSES, LEAST_SHARE * successes, tool.calls / 2)

    return {
        "calls": sum(tool.calls for tool in tools),
        "searches": searches,
        "firstResultCalled": firsts,
        "tools": [
            {
                "name": name(tool.server_id, tool.tool),
                "calls": tool.calls,
                "errors": tool.calls - tool.successes,
                "directCalls": tool.direct_calls,
                "meanMs": milliseconds(tool.mean_elapsed),
                "lastCalled": format_utc(tool.last_at),
            }
            for tool in tools
        ],
        "missed": [
            {
                "request": miss.request,
                "times": miss.times,
                "found": miss.found,
                "calledInstead": name(miss.server_id, miss.tool),
            }
            for miss in misses
        ],
        "exposeDirect": [name(tool.server_id, tool.tool) for tool in tools if is_worth_listing(tool)],
    }
