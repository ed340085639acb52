"""The `events` command, which lists a server's event types, follows one, or manages its webhook."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from coco_tui.api import contracts
from coco_tui.cli import completers, options, server_options
from coco_tui.cli.command import command
from coco_tui.cli.inputs import read_tool_arguments
from coco_tui.cli.invocation import FINDING, FINE, Invocation
from coco_tui.cli.reporting import show
from coco_tui.cli.requests import argument_options
from coco_tui.client import events as requests
from coco_tui.client import shell_quoting
from coco_tui.protocol.primitives import EVENTS
from coco_tui.reports.model import Report
from coco_tui.reports.render import to_json
from coco_tui.schema.argument_list import argument_list
from coco_tui.util.jsonvalue import Json, JsonObject, as_object, as_text, dumps
from coco_tui.util.text import clip, plural, sanitize

if TYPE_CHECKING:
    from coco_tui.client.calls import Call
    from coco_tui.client.connection import Connection
    from coco_tui.client.event_feed import EventFeed


@command(
    options.formats("text", "json"),
    server_options.LIVE,
    examples=[
        "events stdio:./server",
        "events stdio:./server incident.created -a severity=P1 --count 5 --json",
        "events server:pager incident.created --subscribe https://example.com/hook --secret-env HOOK_SECRET",
    ],
)
@click.argument("source", shell_complete=completers.any_source)
@click.argument("name", required=False)
@argument_options
@click.option("--no-validate", is_flag=True, help="Send arguments that break the event's schema.")
@click.option("--mode", type=click.Choice(list(requests.MODES)), help="Default: stream, where it is offered.")
@click.option("--cursor", help="Resume from this cursor. Default: from now.")
@click.option("-n", "--count", type=options.WholeNumber(1), metavar="N", help="Stop after this many events.")
@click.option(
    "--duration", callback=options.duration, metavar="TIME", help="Stop after this long, such as 30s."
)
@click.option("--subscribe", metavar="URL", help="Have the server post events to this https address.")
@click.option("--unsubscribe", metavar="URL", help="End the webhook with this address and these arguments.")
@click.option("--secret-env", metavar="VAR", help="Holds the webhook's secret. Default: print a new one.")
@click.option("--ttl", callback=options.duration, metavar="TIME", help="The lifetime to ask for the webhook.")
def events(
    invocation: Invocation,
    source: str,
    name: str | None,
    text: str | None,
    pairs: tuple[str, ...],
    files: tuple[str, ...],
    no_validate: bool,
    mode: str | None,
    cursor: str | None,
    count: int | None,
    duration: float | None,
    subscribe: str | None,
    unsubscribe: str | None,
    secret_env: str | None,
    ttl: float | None,
) -> int:
    """List the event types, or follow one and print a line for each event.

    To list them, SOURCE may also be a snapshot, a capture, saved:NAME or @LABEL.
    """
    webhooks = [requests.check_url(url) for url in (subscribe, unsubscribe) if url is not None]
    if len(webhooks) + bool(mode or count or duration) > 1:
        raise click.UsageError("Give only one of --subscribe, --unsubscribe and the options for following.")
    if (secret_env or ttl) and not subscribe:
        raise click.UsageError("--secret-env and --ttl need --subscribe.")
    if name is None:
        if webhooks or any((text, pairs, files, mode, cursor, count, duration)):
            raise click.UsageError("Give the NAME of an event type. With no options, they are listed.")
        return _list(invocation, source)
    values, texts = read_tool_arguments(text, pairs, files, no_validate)
    secret = requests.check_secret(options.secret_from_environment(secret_env)) if secret_env else ""
    invocation.masker.add([secret] if secret else [])

    async def work() -> int:
        from coco_tui.api.calls import refuse_violations
        from coco_tui.api.events import find_event_type, typed_arguments
        from coco_tui.api.extensions import connected_for
        from coco_tui.client.event_feed import EventFeed

        async with connected_for(invocation, source, EVENTS) as connection:
            event_type = await find_event_type(connection, name)
            arguments = typed_arguments(event_type, values, texts)
            # A webhook can be ended even if the schema has changed since.
            if not (no_validate or unsubscribe):
                refuse_violations(connection, event_type, arguments, invocation.warn, "event")
            if subscribe:
                made = "" if secret else requests.new_secret()
                call = requests.subscribe_call(name, arguments, subscribe, secret or made, cursor, ttl)
                return await _manage_webhook(invocation, connection, call, made)
            if unsubscribe:
                call = requests.unsubscribe_call(name, arguments, unsubscribe)
                return await _manage_webhook(invocation, connection, call)
            feed = EventFeed(connection, name, arguments, invocation.warn, cursor)
            return await _follow(invocation, feed, requests.choose_mode(event_type, mode), count, duration)

    return invocation.run(work())


def _list(invocation: Invocation, source: str) -> int:
    listed = invocation.masked_definitions(contracts.extension_entries(invocation, source, EVENTS))
    if not listed:
        invocation.status("Listed", "no event types")
    show(invocation, Report(lambda: listed, lambda: _overview(listed)))
    return FINE


def _overview(listed: list[Json]) -> Iterator[str]:
    for index, each in enumerate(map(as_object, listed)):
        ways = requests.ways_of(each)
        yield from [""] if index else []
        yield f"{sanitize(as_text(each.get('name'))) or '(no name)'}  [{', '.join(ways) or 'no delivery'}]"
        if about := " ".join(as_text(each.get("description")).split()):
            yield f"  {clip(about, 200)}"
        for title, side in (("takes", "inputSchema"), ("gives", "payloadSchema")):
            members = [member for member in argument_list(each.get(side)) if not member.depth]
            for place, member in enumerate(members):
                yield sanitize(f"  {'' if place else title:5}  {member.name}  {member.summary}")


async def _follow(
    invocation: Invocation, feed: "EventFeed", mode: str, count: int | None, duration: float | None
) -> int:
    import asyncio
    from contextlib import suppress

    taken, feed.wanted = 0, count
    await feed.open(mode)
    invocation.status("Following", f"{feed.name} by {mode}")
    try:
        with suppress(TimeoutError):
            async with asyncio.timeout(duration):
                while taken != count:
                    _print(invocation, await feed.take())
                    taken += 1
                    feed.wanted = count and count - taken
    finally:
        feed.close()
        repeats = f" and {plural(feed.repeats, 'repeat')}" if feed.repeats else ""
        cursor = as_text(feed.cursor)
        resumption = f"; to resume, add {shell_quoting.line([f'--cursor={cursor}'])}" if cursor else ""
        invocation.status("Stopped", f"after {plural(taken, 'event')}{repeats}{resumption}")
    if feed.trouble:
        raise feed.trouble
    if count and taken < count:
        invocation.console.error(f"{taken} of {plural(count, 'event')} came in {duration:g} s")
        return FINDING
    return FINE


def _print(invocation: Invocation, event: JsonObject) -> None:
    console = invocation.console
    if invocation.format == "json":
        console.write_bytes(to_json(event, console.masker, compact=True).encode())
    else:
        event = console.masker.value(event) if console.masker else event
        heads = (as_text(event.get(key)) or dumps(event.get(key)) for key in ("timestamp", "eventId"))
        console.text(sanitize("  ".join([*heads, dumps(event.get("data"))])))


async def _manage_webhook(
    invocation: Invocation, connection: "Connection", call: "Call", made: str = ""
) -> int:
    """Send the request and print its result, with the secret if it was `made` here."""
    from coco_tui.api.events import manage_webhook

    invocation.status("Sending", call.method)
    result = await manage_webhook(connection, call) | ({"secret": made} if made else {})
    if invocation.format == "json":
        invocation.console.json(result)
    else:
        for key, value in result.items():
            invocation.console.text(sanitize(f"{key:13}  {as_text(value) or dumps(value)}"))
    invocation.status("Finished", f"{call.method}; {requests.describe_webhook(call, result)}")
    return FINE
