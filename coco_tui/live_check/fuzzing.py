"""Calls tools with generated arguments, and shrinks each call that fails."""

import asyncio
import re
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from random import Random
from typing import NamedTuple

from coco_tui.client.call_output import STDERR_BYTES
from coco_tui.client.calls import CALL_TOOL, Call, Outcome, Status
from coco_tui.client.content import plain_text
from coco_tui.client.failures import Step
from coco_tui.client.request_snippets import cli_line
from coco_tui.client.tool_validation import describe, output_problems
from coco_tui.errors import CocoError
from coco_tui.live_check.arguments import EXTRA_KEY, Arguments, Case
from coco_tui.live_check.result import RAISED, FailingCall, FuzzCounts, FuzzOptions
from coco_tui.live_check.target import Answer, NotChecked, Target
from coco_tui.protocol.frames import INTERNAL_ERROR
from coco_tui.rules.findings import Fault, Finding, judge
from coco_tui.schema.errors import UnusableSchema
from coco_tui.util.jsonvalue import JsonObject, as_object, as_text
from coco_tui.util.text import clip, plural

CALL_SECONDS = 10.0
# For each tool: the findings of one rule, and the crashes and hangs after which it is left alone.
_MOST_PER_RULE = 3
_MOST_CRASHES, _MOST_HANGS = 3, 2
# The calls that shrinking one failure may take. A crash costs a restart, and a hang the whole wait.
_SHRINKING_CALLS = {"server-died": 8, "server-hung": 2, "tool-hung": 2}
_USUAL_SHRINKING_CALLS = 40
# The SDKs turn an uncaught exception into an ordinary tool error, so only its words give it away.
_EXCEPTION = re.compile(
    r"Traceback \(most recent call last\)|\b(?:Type|Key|Index|Attribute|Reference|ZeroDivision)Error\b"
    r"|Cannot read propert|is not a function|is not iterable|Maximum call stack|object has no attribute"
    r"|'NoneType' object|(?:list|string|tuple) index out of range"
    r"|(?:: |float |integer )(?:division|modulo) by zero$"
    r"|unsupported operand type|codec can't (?:en|de)code|NullPointerException|nil pointer"
    # From version 2, the Python SDK gives no reason for a crash, and always one for a refusal.
    r"|^Error executing tool [^ :]+$"
)
_OUTPUT_RULES = ("output-invalid", "missing-structured-output")
_OUTPUT_REFUSED = re.compile(r"Output validation error|Invalid structured content")


class _Trial(NamedTuple):
    """One call that was made, and what it showed."""

    case: Case
    findings: list[Finding]
    lines: range
    has_succeeded: bool
    is_slow: bool
    stderr: str


def reason_to_leave_out(tool: JsonObject) -> str:
    """Return why a tool is called only if the user names it, or "" if it declares itself safe."""
    hints = as_object(tool.get("annotations"))
    if hints.get("readOnlyHint") is not True:
        return "not declared read-only"
    return "marked open-world" if hints.get("openWorldHint") not in (None, False) else ""


def check_named_tools(target: Target, options: FuzzOptions) -> None:
    listing = target.connection.lists.get("tools")
    if (
        listing
        and not listing.failure
        and (unknown := [name for name in options.tools if not listing.find(name)])
    ):
        raise CocoError(f"the server has no tool {unknown[0]!r}", "See its tools with `tools SOURCE`.")


async def fuzz(
    target: Target, options: FuzzOptions, on_progress: Callable[[str, int, int], None], seconds: float | None
) -> None:
    result, listing = target.result, target.connection.lists.get("tools")
    items = [item for item in listing.items if item.key] if listing else []
    for item in items:
        unsafe = "" if item.key in options.tools else reason_to_leave_out(item.definition)
        if reason := item.problem or unsafe:
            result.left_out[item.key] = reason
    chosen = [item for item in items if item.key not in result.left_out]
    for index, item in enumerate(chosen):
        on_progress(f"the tools: {item.key}", index, len(chosen))
        try:
            await _ToolFuzzer(target, item.key, item.definition, seconds or CALL_SECONDS).run(options.seed)
        except (UnusableSchema, NotChecked) as error:
            result.not_checked[f"the tool {item.key}"] = error.message
    if not chosen:
        result.not_checked["the tools"] = "none is declared safe to call, and none was named"


class _ToolFuzzer:
    """Makes the calls of one tool."""

    def __init__(self, target: Target, name: str, tool: JsonObject, seconds: float) -> None:
        self._target = target
        self._name = name
        self._tool = tool
        self._seconds = seconds
        self._arguments = Arguments(as_object(tool.get("inputSchema")))
        self._reported: set[tuple[str, str]] = set()
        self._by_rule: Counter[str] = Counter()
        self._is_broken = False

    async def run(self, seed: int) -> None:
        # A tool's calls do not depend on which other tools are called.
        cases, omitted = await asyncio.to_thread(self._arguments.cases, Random(f"{seed} {self._name!a}"))
        if not cases:
            raise NotChecked("no arguments were found that its schema accepts")
        await self._call_without_task(cases[0])
        counts = self._target.result.fuzzed[self._name] = FuzzCounts(omitted=omitted + len(cases))
        crashes = hangs = 0
        for case in cases:
            trial = await self._try(case)
            counts.omitted -= 1
            counts.invalid += bool(case.violation)
            counts.valid += not case.violation
            counts.succeeded += trial.has_succeeded and not case.violation
            for finding in trial.findings:
                await self._report(trial, finding)
            crashes += any(each.rule == "server-died" for each in trial.findings)
            hangs += trial.is_slow
            if crashes >= _MOST_CRASHES or hangs >= _MOST_HANGS:
                break
        await self._restart_if_broken()

    async def _call_without_task(self, case: Case) -> None:
        target, support = self._target, as_object(self._tool.get("execution")).get("taskSupport")
        if (
            support == "required"
            and not target.is_modern
            and target.offers("tasks", "requests", "tools", "call")
        ):
            with target.log.set_aside():
                answer = await target.ask(CALL_TOOL, {"name": self._name, "arguments": case.arguments})
            if answer.is_success and answer.result.get("isError") is not True:
                fact = "it requires a task, but a plain call succeeded"
                target.report(Fault("task-invalid", fact, ("tools", self._name)), answer.lines)

    async def _report(self, trial: _Trial, finding: Finding) -> None:
        kind = _kind(finding)
        if kind in self._reported or self._by_rule[finding.rule] >= _MOST_PER_RULE:
            return
        self._reported.add(kind)
        self._by_rule[finding.rule] += 1
        trial, finding = await self._shrunk(trial, finding)
        call = Call(CALL_TOOL, self._name, trial.case.arguments)
        failing = FailingCall(call, not trial.case.violation, cli_line(self._target.connection, call))
        stderr = "" if finding.rule == "invalid-input-accepted" else trial.stderr
        self._target.add(finding._replace(path=("tools", self._name)), trial.lines, failing, stderr)

    async def _shrunk(self, trial: _Trial, finding: Finding) -> tuple[_Trial, Finding]:
        calls, kind = _SHRINKING_CALLS.get(finding.rule, _USUAL_SHRINKING_CALLS), _kind(finding)
        smaller = self._arguments.smaller(trial.case)
        while calls and (case := next(smaller, None)):
            calls -= 1
            try:
                attempt = await self._try(case)
            except CocoError:
                # An HTTP server that has died stays dead, and what killed it must still be reported.
                break
            if same := next((each for each in attempt.findings if _kind(each) == kind), None):
                trial, finding, smaller = attempt, same, self._arguments.smaller(case)
        return trial, finding

    async def _restart_if_broken(self) -> None:
        if self._is_broken:
            await self._target.connect()
            await self._target.connection.load_lists(["tools"])
            self._is_broken = False

    async def _try(self, case: Case) -> _Trial:
        await self._restart_if_broken()
        target, first = self._target, len(self._target.log)
        transport = target.session.channel.transport
        progress: list[object] = []
        written, outcome = transport.stderr_size, None
        with target.log.set_aside():
            with suppress(TimeoutError):
                async with asyncio.timeout(self._seconds):
                    call = Call(CALL_TOOL, self._name, case.arguments, 2 * self._seconds)
                    outcome = await target.connection.run(call, progress.append)
            lines = target.log.since(first)
            breakdown = await target.breakdown("this call")
            # The result's schema is judged below, where a task's result is seen too.
            findings = [
                each
                for each in target.log.findings(target.log.since(first))
                if each.rule not in _OUTPUT_RULES
            ]
        if breakdown and (outcome or breakdown.rule == "server-died"):
            fault: Fault | None = breakdown
        elif outcome is None:
            # A tool that reports its progress is only slow.
            fact = f"the call got no reply, and no progress, in {self._seconds:g} s"
            fault = None if progress else Fault("tool-hung", fact)
        else:
            fault = self._judge(case, outcome, lines)
        if fault and (finding := judge(fault, target.revision, first)):
            findings.insert(0, finding)
        stderr = transport.stderr_since(written, STDERR_BYTES)
        target.may_be_busy |= outcome is None
        self._is_broken = breakdown is not None
        has_succeeded = outcome is not None and outcome.status is Status.OK
        return _Trial(case, findings, lines, has_succeeded, outcome is None, stderr)

    def _judge(self, case: Case, outcome: Outcome, lines: range) -> Fault | None:
        failure = outcome.failure
        answer = Answer.of_failure(failure, lines).judged() if failure else Answer(outcome.reply or {}, lines)
        if failure and failure.step is Step.SETTINGS:
            raise NotChecked(failure.message)
        if failure and failure.step is Step.DISCONNECT:
            return Fault("tool-internal-error", f"the call got {answer}")
        if case.violation:
            if outcome.status is not Status.OK:
                return None
            # The official TypeScript SDK declares that there are no other properties, and drops them.
            is_extra = case.violation.path[-1:] == (EXTRA_KEY,)
            rule = "invalid-input-accepted/extra" if is_extra else "invalid-input-accepted"
            return Fault(rule, f"it accepts arguments that break its schema: {describe(case.violation)}")
        words = _error_words(outcome)
        if _OUTPUT_REFUSED.search(words):
            return Fault("tool-internal-error", f"the server refused its own result: {clip(words, 200)}")
        if answer.code == INTERNAL_ERROR or answer.status >= 500:
            return Fault("tool-internal-error", f"valid arguments got {answer}")
        if _EXCEPTION.search(words):
            return Fault("tool-internal-error", f"{RAISED}: {clip(words, 200)}")
        if outcome.status is Status.OK and (problems := output_problems(self._tool, outcome.result)):
            if "structuredContent" not in answer.result:
                return Fault("missing-structured-output", problems[0])
            if not problems[0].startswith("the output schema cannot be checked"):
                more = f", and {plural(len(problems) - 1, 'more fault')}" if problems[1:] else ""
                return Fault("output-invalid", f"the result breaks the output schema: {problems[0]}{more}")
        return None


def _error_words(outcome: Outcome) -> str:
    if outcome.status is Status.TOOL_ERROR:
        text = plain_text(outcome.result)
    else:
        text = as_text(as_object(as_object(outcome.reply).get("error")).get("message"))
    return " ".join(text[:4000].split())


def _kind(finding: Finding) -> tuple[str, str]:
    """Return what makes two findings of a tool the same fault, although they quote different values."""
    if finding.rule == "stdout-noise":
        return finding.rule, ""
    return finding.rule, re.sub(r"""(?<!\w)(["']).*?(?:\1|$)|-?[0-9.]*[0-9]""", "", finding.fact)
