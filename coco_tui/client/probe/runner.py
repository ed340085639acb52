"""Runs the probe's stages in order, and skips the rest after one fails."""

import asyncio
import importlib
from collections.abc import AsyncGenerator
from contextlib import AsyncExitStack
from dataclasses import replace

from coco_tui.client.connection import ClientContext
from coco_tui.client.probe.report import ProbeStep, Stage, Transcript, Verdict
from coco_tui.config.secret_detection import secrets_in
from coco_tui.config.server_spec import ServerSpec
from coco_tui.errors import CocoError
from coco_tui.wire.recorder import Recorder


async def probe(
    spec: ServerSpec, client_context: ClientContext, *, login: bool = False
) -> AsyncGenerator[ProbeStep]:
    """Yield one step for each Stage, running each only when it is asked for.

    Without `login` it sends no credentials, reads none and registers nothing. With it, the tokens are stored.
    Unusable settings raise a CocoError. Close the generator (`aclosing`) to stop early.
    """
    if not spec.url:
        raise CocoError("only an HTTP server can be probed", "Give an http(s):// URL or server:NAME.")
    spec.check()
    masker = client_context.masker
    masker.add(secrets_in(spec))
    for module in (
        "httpcore2",
        "coco_tui.client.probe.network_stages",
        "coco_tui.client.probe.server_stages",
    ):
        await asyncio.to_thread(importlib.import_module, module)
    from coco_tui.client.probe.network_stages import NetworkStages
    from coco_tui.client.probe.server_stages import ServerStages

    transcript = Transcript()
    async with AsyncExitStack() as resources:
        network = NetworkStages(spec)
        server = ServerStages(
            spec, client_context, Recorder(transcript.append, masker.json), transcript, resources, login
        )
        stages = (network.look_up, network.connect, network.check_tls, *server.stages)
        failed = None
        for stage, work in zip(Stage, stages, strict=True):
            if failed:
                yield ProbeStep(stage, Verdict.SKIPPED, f"not reached, since {failed} failed")
                continue
            try:
                step = await work()
            except CocoError as error:
                step = ProbeStep(stage, Verdict.FAILED, error.message, error.hint)
            if step.verdict is Verdict.FAILED:
                failed = stage
            yield replace(
                step,
                finding=masker.text(step.finding),
                advice=masker.text(step.advice),
                claims=masker.strict.value(step.claims),
                exchanges=step.exchanges + transcript.take(),
            )
