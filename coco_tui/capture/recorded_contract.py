"""Extracts a server's contract, and its behaviour that lint checks, from a capture."""

from dataclasses import replace
from pathlib import Path

from coco_tui.capture.checks import LogChecker
from coco_tui.capture.exchanges import Exchange, exchanges
from coco_tui.contract.snapshot import Snapshot
from coco_tui.errors import CocoError
from coco_tui.protocol.frames import HANDSHAKE_METHODS, META_PREFIX
from coco_tui.protocol.primitives import PRIMITIVES, listed_by
from coco_tui.rules.findings import Finding
from coco_tui.util.jsonvalue import Json, as_list, as_object, as_text
from coco_tui.wire.logfile import LogFile

# By list, the reason that a snapshot gives where the client never asked. Snapshot files hold these words.
NOT_REQUESTED = {name: f"the capture holds no {kind.list_method}" for name, kind in PRIMITIVES.items()}


def snapshot_in(path: Path) -> Snapshot:
    """Return the last complete copy of each list, from the last server that listed anything."""
    handshakes: dict[str, Snapshot] = {}
    pages: dict[tuple[str, str], tuple[Json, list[Json]]] = {}
    taken, failures = Snapshot(), {}
    for exchange in exchanges(LogFile(path)):
        if exchange.answer is None:
            continue
        if exchange.method in HANDSHAKE_METHODS and exchange.result:
            handshakes[exchange.session] = handshake_snapshot(exchange)
            taken = taken if taken.lists else handshakes[exchange.session]
        elif primitive := listed_by(exchange.method):
            kind = primitive.name
            result, cursor = exchange.result, as_object(exchange.params).get("cursor")
            awaited, entries = pages.pop((exchange.session, kind), (None, []))
            if not isinstance(result.get(kind), list):
                failures[kind] = f"{exchange.method} failed in the capture"
            elif cursor in (None, "", awaited):
                entries = entries if cursor else []
                entries += as_list(result[kind])
                if result.get("nextCursor"):
                    pages[exchange.session, kind] = result["nextCursor"], entries
                    failures[kind] = f"the capture does not hold every page of {exchange.method}"
                else:
                    server = handshakes.get(exchange.session) or handshake_snapshot(exchange)
                    kept = taken.lists if server.server_info == taken.server_info else {}
                    taken = replace(server, lists={**kept, kind: entries})
            else:
                failures[kind] = f"the capture does not hold every page of {exchange.method}"
    if not taken.lists and not failures:
        raise CocoError(
            f"{path} holds no list of tools, resources or prompts", "Capture a session from its start."
        )
    return _with_missing_lists(taken, failures)


def _with_missing_lists(taken: Snapshot, failures: dict[str, str]) -> Snapshot:
    """Mark each list that was not read as unknown, or as empty if the server lacks the capability."""
    lists, errors = {}, {}
    for name, primitive in PRIMITIVES.items():
        if name in taken.lists:
            lists[name] = taken.lists[name]
        elif not primitive.applies_to(taken.capabilities):
            continue
        elif taken.capabilities is not None and not primitive.is_declared(taken.capabilities):
            lists[name] = []
        else:
            errors[name] = failures.get(name, NOT_REQUESTED[name])
    return replace(taken, lists=lists, errors=errors)


def handshake_snapshot(exchange: Exchange) -> Snapshot:
    result, asked = exchange.result, as_object(as_object(exchange.params).get("_meta"))
    capabilities = result.get("capabilities")
    return Snapshot(
        revision=as_text(result.get("protocolVersion") or asked.get(f"{META_PREFIX}protocolVersion")),
        server_info=as_object(
            result.get("serverInfo") or as_object(result.get("_meta")).get(f"{META_PREFIX}serverInfo")
        ),
        capabilities=capabilities if isinstance(capabilities, dict) else None,
        instructions=as_text(result.get("instructions")),
    )


def traffic_findings_in(path: Path) -> list[Finding]:
    """Return what the server did wrong in a capture. Each fact begins with the line that first shows it."""
    checker = LogChecker()
    for lines, _ in LogFile(path):
        checker.feed(lines)
    first: dict[tuple[str, str], Finding] = {}
    for each in checker.server_findings():
        first.setdefault((each.rule, each.fact), each._replace(fact=f"line {each.number + 1}: {each.fact}"))
    return list(first.values())
