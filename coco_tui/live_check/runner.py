"""Runs a live check: in each era that the server speaks, it lints, probes and perhaps fuzzes."""

import asyncio
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace

from coco_tui.client.apps import app_faults
from coco_tui.client.connection import Connection
from coco_tui.client.failures import Failure, Step
from coco_tui.collections.servers import portable
from coco_tui.contract.lint import lint
from coco_tui.contract.snapshot import Snapshot
from coco_tui.live_check.fuzzing import check_named_tools, fuzz
from coco_tui.live_check.http_probes import HTTP_PROBES
from coco_tui.live_check.probes import PROBES, Probe
from coco_tui.live_check.result import CheckResult, ProbeRun
from coco_tui.live_check.target import CheckLog, NotChecked, Target
from coco_tui.rules.findings import Fault
from coco_tui.wire.recorder import Sink

# Takes what is being done, and how many of how many steps of this stage are done.
OnProgress = Callable[[str, int, int], None]

PROBE_SECONDS = 5.0
_IN_SESSION = [each for each in (*PROBES, *HTTP_PROBES) if not each.ends_session]
_AFTER_SESSION = [each for each in (*HTTP_PROBES, *PROBES) if each.ends_session]


class LiveCheck:
    """Examines a server on connections of its own. They copy the settings of `prepared`, which stays closed.

    `timeout` replaces the usual waits for a reply. `others` are the contracts of the other saved servers.
    """

    def __init__(
        self,
        prepared: Connection,
        result: CheckResult,
        sink: Sink | None = None,
        on_progress: OnProgress = lambda *_: None,
        timeout: float | None = None,
        others: Mapping[str, Snapshot] | None = None,
    ) -> None:
        self._prepared = prepared
        self._result = result
        self._log = CheckLog(sink)
        self._on_progress = on_progress
        self._timeout = timeout
        self._others = others

    async def run(self) -> None:
        """Fill in the result. Raise a Failure if the server cannot be connected at all."""
        first = self._target()
        try:
            self._on_progress("connecting", 0, 0)
            await first.connect()
            self._result.server_info = first.session.handshake_result.server_info
            self._result.server = portable(first.session.spec)
            await self._examine(first, 0)
        finally:
            await first.disconnect()
        if self._prepared.spec.protocol in ("", "auto") and first.transport != "sse":
            await self._examine_other_era(first)

    def _target(self) -> Target:
        seconds = self._timeout or min(PROBE_SECONDS, self._prepared.spec.timeout)
        return Target(self._prepared, self._log, self._result, seconds)

    async def _examine_other_era(self, known: Target) -> None:
        target, first, era = self._target(), len(self._log), "legacy" if known.is_modern else "modern"
        usual = replace(self._prepared.spec, protocol=era)
        target.connection.spec = replace(usual, startup_timeout=known.first_reply_seconds)
        self._on_progress(f"trying the {era} era", 0, 0)
        try:
            try:
                await target.connect()
            except Failure as failure:
                self._note_refused_era(known, era, failure, self._log.since(first))
                return
            target.connection.spec = usual
            await self._examine(target, first)
        finally:
            await target.disconnect()

    def _note_refused_era(self, known: Target, era: str, failure: Failure, lines: range) -> None:
        if failure.step not in (Step.HANDSHAKE, Step.HTTP):
            self._result.not_checked[f"the {era} era"] = failure.headline
        elif era == "modern" and known.transport == "stdio" and not self._log.has_reply(lines):
            fact = (
                f"a client that first tries server/discover gets no error to fall back on: {failure.message}"
            )
            known.report(Fault("discovery-unanswered", fact), lines)

    async def _examine(self, target: Target, first: int) -> None:
        is_first_era = not self._result.revisions
        self._result.revisions.append(target.revision)
        target.cheap_method = "server/discover" if target.is_modern else ""
        self._on_progress(f"{target.revision}: the lists", 0, 0)
        in_apps: list[Fault] = []
        with suppress(Failure):
            await target.connection.load_lists()
            in_apps = await app_faults(target.connection)
        snapshot = target.session.snapshot()
        for kind, reason in snapshot.errors.items():
            self._result.not_checked[f"the {kind} of {target.revision}"] = reason
        try:
            if is_first_era and self._result.fuzz:
                check_named_tools(target, self._result.fuzz)
            await self._recover(target, "listing", first)
            await self._run_probes(target, _IN_SESSION)
            if is_first_era and self._result.fuzz:
                await fuzz(target, self._result.fuzz, self._on_progress, self._timeout)
            await self._run_probes(target, _AFTER_SESSION)
        except Failure as failure:
            reason = f"the server could not be connected again: {failure.headline}"
            self._result.not_checked[f"the rest of {target.revision}"] = reason
        # Closing stdin is the last probe.
        await target.disconnect()
        await self._lint(target, snapshot, in_apps, first)

    async def _run_probes(self, target: Target, probes: list[Probe]) -> None:
        for index, probe in enumerate(probes):
            if not probe.applies(target):
                continue
            self._on_progress(f"{target.revision}: {probe.name}", index, len(probes))
            first, faults = len(self._log), target.faults
            try:
                await probe.run(target)
            except NotChecked as reason:
                self._result.not_checked[f"{probe.name} in {target.revision}"] = reason.message
                continue
            try:
                if not probe.ends_session:
                    await self._recover(target, probe.name, first)
            finally:
                has_passed = target.faults == faults and not self._log.findings(self._log.since(first))
                self._result.probes.append(ProbeRun(probe.name, target.revision, has_passed))

    async def _recover(self, target: Target, during: str, first: int) -> None:
        """If the server has died or hangs, report that and go on with a new process."""
        with suppress(NotChecked):
            if fault := await target.breakdown(during):
                target.report(fault, self._log.since(first))
                await target.connect()

    async def _lint(self, target: Target, snapshot: Snapshot, in_apps: list[Fault], first: int) -> None:
        traffic = self._log.findings(self._log.since(first))
        reported = {each.finding.rule for each in self._result.findings if target.revision in each.revisions}
        observations = {rule: fact for rule, fact in target.observations.items() if rule not in reported}
        linted = await asyncio.to_thread(lint, snapshot, observations, traffic, in_apps, self._others)
        for finding in linted.findings:
            target.add(finding, range(finding.number, finding.number + 1))
