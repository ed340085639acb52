"""Replays a capture on a live source, after checking that this is safe."""

import os
from collections.abc import AsyncGenerator, Sequence
from dataclasses import replace
from pathlib import Path

from coco_tui.api.connections import prepare
from coco_tui.api.context import OperationContext
from coco_tui.capture.masked_values import MaskedValues
from coco_tui.capture.replay import RecordedAnswers, ReplayedCall, replay
from coco_tui.capture.replay_script import ReplayScript, read_script
from coco_tui.client.connection import Connection
from coco_tui.client.failures import Failure, Step
from coco_tui.client.handshake import HandshakeResult
from coco_tui.client.sources import is_session
from coco_tui.client.tool_list import destructive_among
from coco_tui.config.secret_detection import masked
from coco_tui.contract.masks import MASK
from coco_tui.errors import CocoError
from coco_tui.protocol import revisions
from coco_tui.util.json_paths import parse_loose_path
from coco_tui.util.jsonvalue import dumps
from coco_tui.util.text import plural


class Replay:
    """The requests of one capture, with its masked values filled in from the environment."""

    def __init__(
        self,
        context: OperationContext,
        path: Path,
        method: str = "",
        *,
        compare: bool,
        allow_destructive: bool,
        ignore: Sequence[str] = (),
    ) -> None:
        for ignored in ignore:
            parse_loose_path(ignored)
        self._ignore = ignore
        self._context, self._compares, self._allows_destructive = context, compare, allow_destructive
        self.script = read_script(path, method)
        if not self.script.steps:
            raise CocoError(
                f"{path} holds no {method or 'client'} request to replay",
                "The handshake is not replayed. `stats` lists the methods.",
            )
        self.secrets = MaskedValues(os.environ)
        self.secrets.fill(self.script)

    def refusals(self) -> list[CocoError]:
        """Return each reason not to replay that shows before a server is started."""
        script, found = self.script, []
        destructive = [name for name in script.tools if name in script.destructive]
        if destructive and not self._allows_destructive:
            found.append(_destructive_refusal(destructive))
        if "roots" not in self._context.settings and MASK in dumps(getattr(script.roots, "words", None)):
            problem = f"a recorded root holds {MASK}, which is never sent"
            found.append(CocoError(problem, "Give the roots with --root."))
        if self._compares and not any(step.reply for step in script.steps):
            found.append(
                CocoError("the capture holds no reply to compare with", "Replay it without --compare.")
            )
        return [*found, *filter(None, [self.secrets.refusal()])]

    async def run(self, source: str, delay: float = 0) -> AsyncGenerator[ReplayedCall, None]:
        """Connect as the recorded client did, and yield what came of each request."""
        context, script = self._context, self.script
        if refusals := self.refusals():
            raise refusals[0]
        recorded = {"capabilities": script.capabilities, "roots": script.roots or None}
        if "roots" in context.settings:
            del recorded["capabilities"]
        if is_session(source):
            # A session's handshake is over.
            recorded = {}
        context.settings = {
            name: value for name, value in recorded.items() if value is not None
        } | context.settings
        connection = prepare(
            context, source, record=False, responder=RecordedAnswers(script, context.responder())
        )
        # The capture held these as secrets, however weak they look.
        connection.masker.add(self.secrets.used.values())
        try:
            await _connect(context, connection, script.revision)
            is_guarded = script.tools and not self._allows_destructive
            if is_guarded and (tools := await destructive_among(connection, script.tools)):
                raise _destructive_refusal(tools)
            if self._compares:
                _warn_of_other_terms(context, script, connection.live.handshake_result)
            calls = replay(script, connection, compares=self._compares, delay=delay, ignore=self._ignore)
            async for replayed in calls:
                yield replayed
        finally:
            await connection.disconnect()
        if self._compares and (unanswered := sum(not step.reply for step in script.steps)):
            context.warn(f"{plural(unanswered, 'request')} had no recorded reply to compare with")


def _destructive_refusal(tools: list[str]) -> CocoError:
    them = "it" if len(tools) == 1 else "them"
    return CocoError(
        f"the server marks {', '.join(tools)} as destructive, so nothing is replayed",
        f"To call {them} anyway, add --allow-destructive.",
    )


async def _connect(context: OperationContext, connection: Connection, revision: str) -> None:
    """Connect in the recording's revision where the server has it, since results differ between revisions."""
    spec = connection.spec
    context.status(
        "Connecting", connection.attachment.source if connection.attachment else masked(spec).address
    )
    if (
        revision not in ("", revisions.LEGACY[-1])
        and "protocol" not in context.settings
        and not connection.attachment
    ):
        connection.spec = replace(spec, protocol=revision)
        try:
            await connection.connect()
            return
        except Failure as failure:
            if failure.step in (Step.TIMEOUT, Step.SETTINGS):
                raise
            connection.spec = spec
    await connection.connect()


def _warn_of_other_terms(
    context: OperationContext, script: ReplayScript, handshake_result: HandshakeResult
) -> None:
    """Warn of another revision or other capabilities, which alone can change a server's answers."""
    declared = handshake_result.request["params"].get("capabilities")
    if script.revision not in ("", handshake_result.revision):
        context.warn(
            f"the recording speaks {script.revision}, and this connection {handshake_result.revision}"
        )
    elif script.declared not in (None, declared):
        context.warn(f"the recorded client declared {dumps(script.declared)}, and Coco {dumps(declared)}")
