"""Asks before one key runs a destructive tool again."""

from collections.abc import Callable, Sequence

from coco_tui.client.calls import CALL_TOOL, Call
from coco_tui.client.manager import ManagedServer
from coco_tui.contract.hints import is_destructive
from coco_tui.tui.host import Host
from coco_tui.tui.toolkit.dialogs.basic import Confirmation
from coco_tui.util.jsonvalue import as_object, as_text, dumps
from coco_tui.util.text import clip

_MOST_NAMED = 5
_LONGEST_CALL = 100


def confirm_rerun(
    host: Host,
    calls: Sequence[tuple[ManagedServer, Call]],
    run: Callable[[], object],
    title: str = "Run a destructive tool again?",
) -> None:
    """Call `run`, after a question if any of the calls is to a destructive tool.

    A server that is offline or restarting is connected first, since its tools may have changed.
    """
    servers = dict.fromkeys(server for server, call in calls if call.method == CALL_TOOL)
    unread = [server for server in servers if not _has_current_tools(server)]

    def decide(*, is_late: bool) -> None:
        if not (risky := risks(calls)):
            run()
            return
        more = [f"and {len(risky) - _MOST_NAMED:,} more"] if len(risky) > _MOST_NAMED else []
        question = "\n".join([*risky[:_MOST_NAMED], *more])
        dialog = Confirmation(host, title, question, "Run", run)
        host.open(dialog, is_unasked=is_late)

    async def connect_first() -> None:
        for server in unread:
            await server.ready()
        decide(is_late=True)

    if unread:
        host.spawn(connect_first())
    else:
        decide(is_late=False)


def risks(calls: Sequence[tuple[ManagedServer, Call]]) -> list[str]:
    """Describe each of the calls whose tool is or may be destructive."""
    return [f"{words} on {server.label}" for server, call in calls if (words := _risk(server, call))]


def _has_current_tools(server: ManagedServer) -> bool:
    return server.is_connected and not server.is_starting and "tools" in server.live.lists


def _risk(server: ManagedServer, call: Call) -> str:
    """Describe the call in a few words if its tool is or may be destructive. Otherwise return nothing."""
    params, tools = as_object(call.params), server.lists.get("tools")
    if call.method != CALL_TOOL or tools is None:
        return ""
    name = as_text(params.get("name"))
    if (tool := tools.find(name)) is None:
        return f"{name}, whose hints could not be read," if tools.failure else ""
    arguments = f" {dumps(params['arguments'])}" if params.get("arguments") else ""
    return (
        clip(server.masker.text(name + arguments), _LONGEST_CALL) if is_destructive(tool.definition) else ""
    )
