"""Reads the HTML resource of an MCP App."""

from typing import NamedTuple

from coco_tui.client.calls import READ_RESOURCE, Call, Outcome, Status
from coco_tui.client.connection import Connection
from coco_tui.client.content import read_part
from coco_tui.client.failures import Failure
from coco_tui.contract import apps
from coco_tui.contract.lint_apps import app_content_faults
from coco_tui.errors import CocoError
from coco_tui.rules.findings import Fault
from coco_tui.util.jsonvalue import JsonObject
from coco_tui.util.text import format_size


class AppRead(NamedTuple):
    """An App's HTML and its `_meta.ui`. Where the read failed, `html` is None and a fault says why."""

    html: str | None
    settings: JsonObject
    faults: list[Fault]

    def facts(self) -> dict[str, str]:
        if self.html is None:
            return {}
        return {**apps.resource_facts(self.settings), "HTML": format_size(len(self.html.encode()))}


def app_in(connection: Connection, outcome: Outcome) -> AppRead:
    """Return the App that a read gave. The settings of its listed entry apply where the content has none."""
    uri = outcome.call.name or ""
    try:
        if outcome.status is not Status.OK:
            raise CocoError(outcome.problem)
        part = read_part(outcome.result, uri)
        html = part.data().decode(errors="replace")
    except CocoError as error:
        return AppRead(None, {}, [Fault("app-resource-missing", f"the App cannot be read: {error.message}")])
    contents, listing = outcome.result["contents"][part.path[1]], connection.lists.get("resources")
    listed = listing.find(uri) if listing else None
    settings = apps.settings_of(contents) or apps.settings_of(listed.raw if listed else None)
    return AppRead(html, settings, list(app_content_faults(contents, html)))


async def read_app(connection: Connection, uri: str) -> AppRead:
    """Read an App. This is an inspection, so it stays out of the history."""
    if "resources" not in connection.live.lists:
        await connection.load_lists(["resources"])
    call = Call(READ_RESOURCE, uri)
    try:
        reply = await connection.live.request(call.method, call.params)
    except Failure as failure:
        return app_in(connection, Outcome(call, 0, failure=failure))
    return app_in(connection, Outcome(call, reply.elapsed, reply.message))


async def app_faults(connection: Connection) -> list[Fault]:
    """Read each App that a tool names, once, and return the faults by the App's URI."""
    uris = dict.fromkeys(map(apps.resource_uri, connection.live.lists["tools"].entries))
    return [
        fault._replace(path=("resources", uri, *fault.path))
        for uri in uris
        if uri.startswith(apps.SCHEME)
        for fault in (await read_app(connection, uri)).faults
    ]
