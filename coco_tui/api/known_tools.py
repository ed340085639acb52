"""Finds a source's tools for shell completion, which must never start a server or reach a network."""

from coco_tui.api import contracts
from coco_tui.api.context import OperationContext
from coco_tui.client import sources
from coco_tui.util.jsonvalue import Json, JsonObject

_SESSION_SECONDS = 2


def known_tools(context: OperationContext, source: str) -> list[JsonObject]:
    """Return the named tools of a running session, of a recorded source, or of a server's last snapshot."""
    listed: list[Json] = []
    if sources.is_session(source):
        context.settings = {"timeout": _SESSION_SECONDS}
        listed = contracts.tools(context, source)
    elif source.startswith(sources.SAVED_SERVER):
        listed = contracts.tools(context, sources.SAVED_SNAPSHOT + source.removeprefix(sources.SAVED_SERVER))
    elif sources.is_address(source):
        store = context.existing_store()
        for saved in store.servers.at_address(sources.parse_address(source))[:1]:
            snapshot = store.snapshots.recent(saved.id)
            listed = snapshot.lists.get("tools", []) if snapshot else []
    elif source:
        listed = contracts.tools(context, source)
    listed = context.masker.value(listed, is_contract=True)
    return [each for each in listed if isinstance(each, dict) and isinstance(each.get("name"), str)]
