"""Checks one saved server: it reads the lists and the Apps, times a reply, and calls no tool."""

import asyncio
import os
import re
import time
from dataclasses import dataclass, field, replace

from coco_tui.api.connections import prepare_unattended
from coco_tui.api.context import OperationContext
from coco_tui.board.records import Health
from coco_tui.capture.checks import LogChecker
from coco_tui.client.apps import app_faults
from coco_tui.client.calls import Call
from coco_tui.client.connection import ClientContext, Connection
from coco_tui.client.failures import Failure, Step
from coco_tui.config.secret_detection import find_secrets, inherited_secrets
from coco_tui.config.server_spec import ServerSettings, ServerSpec
from coco_tui.contract.snapshot import Snapshot
from coco_tui.rules.findings import Fault, Finding
from coco_tui.secrets.classification import is_secret_name
from coco_tui.secrets.masking import Masker
from coco_tui.store.servers import SavedServer
from coco_tui.store.store import Store

TIMEOUT = 30.0
_ROUND_TRIPS = 3
_ROUND_TRIP_TIMEOUT = 5.0
_STATUS = re.compile(r"the server answered ([1-5]\d\d)\b")
_CAUSES = {
    Step.SETTINGS: "its settings cannot be used",
    Step.LAUNCH: "it could not be started",
    Step.PROXY: "the proxy failed",
    Step.NAME_LOOKUP: "its name does not resolve",
    Step.TCP: "it cannot be reached",
    Step.TLS: "TLS failed",
    Step.HTTP: "its HTTP answer is not MCP",
    Step.AUTHORIZATION: "it needs credentials",
    Step.HANDSHAKE: "the handshake failed",
    Step.REPLY: "its reply cannot be used",
    Step.TIMEOUT: "it did not answer in time",
    Step.LIMIT: "its reply is past a limit",
    Step.DISCONNECT: "it ended the connection",
}


@dataclass
class ServerCheck:
    """What one connection to a server found, before it is merged with the earlier checks."""

    at: float
    health: Health = Health.UP
    auth: str = ""
    transport: str = ""
    connect_seconds: float | None = None
    latency: float | None = None
    # With its secrets masked, for storing.
    snapshot: Snapshot | None = None
    # As it came, for lint.
    contract: Snapshot | None = None
    in_apps: list[Fault] = field(default_factory=list)
    observations: dict[str, str] = field(default_factory=dict)
    traffic: list[Finding] = field(default_factory=list)
    cause: str = ""
    problem: str = ""
    hint: str = ""


async def check_server(
    store: Store,
    server: SavedServer,
    shared: ClientContext | None,
    inputs: dict[str, str],
    timeout: float | None,
) -> ServerCheck:
    """Connect, read the lists, time a reply and disconnect. A server's failure is in the result."""
    # With nobody to ask, a needed sign-in fails at once.
    context = OperationContext(store, shared.masker if shared else Masker())
    context.masker.add(inherited_secrets(os.environ))
    checker = LogChecker()
    connection = prepare_unattended(context, server, checker.feed_line)
    connection.inputs = dict(inputs)
    result = ServerCheck(time.time())

    # A board should not wait as long as a person would, unless the server was saved with more time.
    saved, defaults = server.stored_spec, ServerSpec()
    to_start = timeout or (
        TIMEOUT if saved.startup_timeout == defaults.startup_timeout else saved.startup_timeout
    )
    to_reply = timeout or (TIMEOUT if saved.timeout == defaults.timeout else saved.timeout)
    # For a server that always answers, but never finishes: endless pages, or endless questions.
    overall = 2 * (to_start + to_reply)

    async def reveal() -> ServerSpec:
        spec = await asyncio.to_thread(store.servers.reveal, server)
        return replace(spec, startup_timeout=to_start, timeout=to_reply)

    try:
        async with asyncio.timeout(overall):
            started = time.perf_counter()
            await connection.connect(reveal)
            result.connect_seconds = time.perf_counter() - started
            await _read_server(connection, result)
    except TimeoutError:
        _record_failure(result, Failure(Step.TIMEOUT, f"the check was still running after {overall:g} s"))
    except Failure as failure:
        _record_failure(result, failure)
    finally:
        await connection.disconnect()
        await connection.stored()
    result.auth = _auth(connection, result.health)
    result.observations, result.traffic = connection.observations, checker.server_findings()
    return result


async def _read_server(connection: Connection, result: ServerCheck) -> None:
    session = connection.live
    result.transport = session.channel.transport.kind
    await connection.load_lists()
    if session.channel.failure:
        raise session.channel.failure
    result.snapshot, result.contract = connection.snapshot(session), connection.contract(session)
    result.latency = await _measure_latency(connection)
    if connection.is_connected:
        result.in_apps = await app_faults(connection)
    if failed := {kind: each.failure for kind, each in session.lists.items() if each.failure}:
        kind, failure = min(failed.items())
        _record_failure(result, failure)
        if failure.step is Step.TIMEOUT and result.latency is None:
            return
        result.cause = f"its {', '.join(sorted(failed))} cannot be listed"
        result.problem = f"its {kind} cannot be listed: {failure.message}"
        if result.health is Health.DOWN:
            result.health = Health.DEGRADED


async def _measure_latency(connection: Connection) -> float | None:
    """Return the quickest of a few replies, since other checks share this process. An error counts."""
    if not connection.is_connected:
        return None
    method = "server/discover" if connection.live.handshake_result.is_modern else "ping"
    call = Call(method, timeout=min(_ROUND_TRIP_TIMEOUT, connection.spec.timeout / _ROUND_TRIPS))
    times = []
    for _ in range(_ROUND_TRIPS):
        outcome = await connection.run(call)
        if outcome.failure:
            break
        times.append(outcome.elapsed)
    return min(times, default=None)


def _record_failure(result: ServerCheck, failure: Failure) -> None:
    result.health = Health.LOCKED if failure.step is Step.AUTHORIZATION else Health.DOWN
    status = _STATUS.match(failure.message)
    result.cause = f"it answered HTTP {status[1]}" if status else _CAUSES[failure.step]
    result.problem, result.hint = failure.headline, failure.hint.replace("--startup-timeout", "--timeout")


def _auth(connection: Connection, health: Health) -> str:
    if connection.is_signed_in:
        return "OAuth"
    configured = configured_auth(connection.spec)
    return "required" if configured == "none" and health is Health.LOCKED else configured


def configured_auth(spec: ServerSettings) -> str:
    """Return a word for how the settings authenticate, which never quotes them."""
    if not spec.url:
        return "environment" if find_secrets(ServerSpec(env=spec.env)) else "none"
    headers = {name.lower(): value.lower() for name, value in spec.headers.items()}
    if spec.bearer_token or headers.get("authorization", "").startswith("bearer "):
        return "bearer"
    if any(map(is_secret_name, headers)):
        return "header"
    if spec.oauth:
        return "OAuth"
    return "URL" if find_secrets(ServerSpec(url=spec.url)) else "none"
