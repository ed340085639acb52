"""One short connection to a saved server. It reads the lists and times a reply, and calls no tool."""

import asyncio
import os
import re
import time
from dataclasses import dataclass, field, replace

from coco_tui.board.records import Health
from coco_tui.client.calls import Call
from coco_tui.client.connection import ClientContext, Connection
from coco_tui.client.failures import Failure, Step
from coco_tui.client.history_recorder import HistoryRecorder
from coco_tui.config.secret_detection import find_secrets, inherited_secrets, is_secret_name
from coco_tui.config.server_spec import ServerSpec
from coco_tui.contract.snapshot import Snapshot
from coco_tui.store.servers import SavedServer
from coco_tui.store.store import Store

TIMEOUT = 30.0
_ROUND_TRIPS = 3
_ROUND_TRIP_PATIENCE = 5.0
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
    at: float
    health: Health = Health.UP
    auth: str = ""
    transport: str = ""
    connect_seconds: float | None = None
    latency: float | None = None
    snapshot: Snapshot | None = None
    observations: dict[str, str] = field(default_factory=dict)
    cause: str = ""
    problem: str = ""
    hint: str = ""


async def visit(
    store: Store,
    server: SavedServer,
    shared: ClientContext | None,
    inputs: dict[str, str],
    timeout: float | None,
) -> ServerCheck:
    # With nobody to ask, a needed sign-in fails at once.
    client_context = ClientContext(secrets=store.secrets)
    if shared:
        client_context.masker = shared.masker
    client_context.masker.add(inherited_secrets(os.environ))
    connection = Connection(
        server.masked, client_context, history_recorder=HistoryRecorder(store, server, is_unattended=True)
    )
    connection.inputs = dict(inputs)
    found = ServerCheck(time.time())

    # A board should not wait as long as a person would, unless the server was saved with more time.
    saved, usual = server.stored_spec, ServerSpec()
    to_start = timeout or (
        TIMEOUT if saved.startup_timeout == usual.startup_timeout else saved.startup_timeout
    )
    to_reply = timeout or (TIMEOUT if saved.timeout == usual.timeout else saved.timeout)
    # For a server that always answers, but never finishes: endless pages, or endless questions.
    overall = 2 * (to_start + to_reply)

    async def reveal() -> ServerSpec:
        spec = await asyncio.to_thread(store.servers.reveal, server)
        return replace(spec, startup_timeout=to_start, timeout=to_reply)

    try:
        async with asyncio.timeout(overall):
            started = time.perf_counter()
            await connection.connect(reveal)
            found.connect_seconds = time.perf_counter() - started
            await _look(connection, found)
    except TimeoutError:
        _blame(found, Failure(Step.TIMEOUT, f"the check was still running after {overall:g} s"))
    except Failure as failure:
        _blame(found, failure)
    finally:
        await connection.disconnect()
        await connection.stored()
    found.auth = _auth(connection, found.health)
    found.observations = connection.observations
    return found


async def _look(connection: Connection, found: ServerCheck) -> None:
    session = connection.live
    found.transport = session.channel.transport.kind
    await connection.load_lists()
    if session.channel.failure:
        raise session.channel.failure
    found.snapshot = connection.snapshot(session)
    found.latency = await _round_trip(connection)
    if failed := {kind: each.failure for kind, each in session.lists.items() if each.failure}:
        kind, failure = min(failed.items())
        _blame(found, failure)
        if failure.step is Step.TIMEOUT and found.latency is None:
            return
        found.cause = f"its {', '.join(sorted(failed))} cannot be listed"
        found.problem = f"its {kind} cannot be listed: {failure.message}"
        if found.health is Health.DOWN:
            found.health = Health.DEGRADED


async def _round_trip(connection: Connection) -> float | None:
    """The quickest of a few, since other checks share this process. An error is a reply too."""
    if not connection.is_connected:
        return None
    method = "server/discover" if connection.live.handshake_result.is_modern else "ping"
    call = Call(method, timeout=min(_ROUND_TRIP_PATIENCE, connection.spec.timeout / _ROUND_TRIPS))
    times = []
    for _ in range(_ROUND_TRIPS):
        outcome = await connection.run(call)
        if outcome.failure:
            break
        times.append(outcome.elapsed)
    return min(times, default=None)


def _blame(found: ServerCheck, failure: Failure) -> None:
    found.health = Health.LOCKED if failure.step is Step.AUTHORIZATION else Health.DOWN
    status = _STATUS.match(failure.message)
    found.cause = f"it answered HTTP {status[1]}" if status else _CAUSES[failure.step]
    found.problem, found.hint = failure.headline, failure.hint.replace("--startup-timeout", "--timeout")


def _auth(connection: Connection, health: Health) -> str:
    if connection.is_signed_in:
        return "OAuth"
    way = configured_auth(connection.spec)
    return "required" if way == "none" and health is Health.LOCKED else way


def configured_auth(spec: ServerSpec) -> str:
    """How the settings authenticate, in Coco's own words."""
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
