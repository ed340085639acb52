"""Runs a collection's calls in order, and gives each a verdict. Every front end uses this loop."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable, Sequence
from contextlib import nullcontext, suppress
from typing import TYPE_CHECKING, Generic, NamedTuple, TypeVar

from coco_tui.client.call_stderr import run_with_stderr
from coco_tui.client.calls import Call, Outcome, Status
from coco_tui.client.comparison import compare_answers
from coco_tui.client.scripted_answers import ScriptedAnswers
from coco_tui.client.tool_list import list_tools_before
from coco_tui.collections.captures import Captures, check_variables, variables_of
from coco_tui.collections.expectations import Unmet, check, document_of, is_quick
from coco_tui.collections.requests import call_of
from coco_tui.collections.variables import expand, expand_captured
from coco_tui.collections.verdicts import CallResult, Verdict, is_unexpected_error, problem_of, verdict_of
from coco_tui.contract.values import ABSENT
from coco_tui.errors import CocoError
from coco_tui.reports.differences import without_secrets
from coco_tui.secrets.masking import Masker
from coco_tui.store.collections import Collection, SavedCall
from coco_tui.util.json_paths import ParsedTexts
from coco_tui.util.jsonvalue import Json, JsonObject
from coco_tui.util.text import clip, milliseconds

if TYPE_CHECKING:
    from coco_tui.client.connection import Connection

Server = TypeVar("Server", bound=Hashable)
_PROBLEM_LENGTH = 4000
_RETRY_INTERVAL_MS = 500
# Judging a longer reply, or more expectations, would show in the next call's time.
_SHORT_REPLY = 2**12
_FEW_EXPECTATIONS = 8
# Beside a call that has run for this long, explaining the one before it takes no time to speak of.
_SLOW_CALL_SECONDS = 0.5
_TURNS_AWAKE = 8
_QUIET = (Verdict.PASSED, Verdict.RAN)


async def run_collection(
    collection: Collection,
    server_of: Callable[[SavedCall], Server],
    connect: Callable[[Server, SavedCall], Awaitable["Connection"]],
    on_result: Callable[[CallResult], object],
    *,
    compare: bool = True,
    ignore: Sequence[str] = (),
    update: bool = False,
) -> None:
    """Give each call's result to `on_result`. One that goes wrong stops only those that need its captures.

    `server_of` tells the calls' servers apart. `connect` is awaited once for each server, with the first
    call that needs it, and its owner closes the connections. Either may raise a CocoError. With `update`,
    a call whose new result is accepted has the verdict `updated`, and the caller stores it.
    """
    check_variables(collection.calls)
    await _Run(server_of, connect, on_result, compare, ignore, update).run(collection.calls)


def judged_again(result: CallResult, edited: SavedCall, captured: JsonObject, masker: Masker) -> CallResult:
    """Return the verdict on a call that was edited, from the answer that it last got."""
    if not (result.outcome and (answer := result.outcome.answer)):
        return result._replace(saved=edited)
    document, texts = document_of(answer), ParsedTexts()
    unmet = [each for entry in edited.expect if (each := check(entry, document, captured, texts))]
    unmet = [each.masked(masker) for each in unmet]
    unmet += [each for each in result.unmet if each.test in ("capture", "maxMs")]
    comparison = None
    if edited.expected:
        comparison = without_secrets(
            compare_answers(edited.method, edited.expected, answer, edited.ignore), masker
        )
    verdict = verdict_of(edited, result.outcome, comparison, unmet)
    result = result._replace(saved=edited, verdict=verdict, comparison=comparison, unmet=unmet)
    return result._replace(problem="", stderr="") if verdict.is_fine else result


def _failed(saved: SavedCall, error: CocoError) -> CallResult:
    return CallResult(saved, Verdict.FAILED, problem=str(error), hint=error.hint)


def _is_quick_to_judge(saved: SavedCall, outcome: Outcome) -> bool:
    is_small = len(outcome.raw) < _SHORT_REPLY and len(saved.expect) <= _FEW_EXPECTATIONS
    return (
        is_small and outcome.status is Status.OK and not saved.expected and all(map(is_quick, saved.expect))
    )


class _Attempt(NamedTuple):
    """A call that was sent once and has ended, with what it captured."""

    saved: SavedCall
    connection: "Connection"
    # For reports, which end up in CI logs and artifacts.
    masker: Masker
    outcome: Outcome
    stderr: str
    found: JsonObject
    texts: ParsedTexts


class _Run(Generic[Server]):
    """One run of a collection, with its connections and its captured values."""

    def __init__(
        self,
        server_of: Callable[[SavedCall], Server],
        connect: Callable[[Server, SavedCall], Awaitable["Connection"]],
        on_result: Callable[[CallResult], object],
        compare: bool,
        ignore: Sequence[str],
        update: bool,
    ) -> None:
        self._server_of, self._connect, self._on_result = server_of, connect, on_result
        self._compare, self._ignore, self._update = compare, ignore, update
        self._connections: dict[Server, Connection | CocoError] = {}
        self._captures = Captures()
        self._unjudged: _Attempt | None = None
        self._loop = asyncio.get_running_loop()

    async def run(self, calls: Sequence[SavedCall]) -> None:
        """Send each call once the last has ended. A simple one is judged while the server has the next."""
        try:
            for saved in calls:
                # A call with a time limit shares its time with nothing.
                if saved.max_ms:
                    self._report_unjudged()
                try:
                    result = self._skipped(saved) or await self._run_call(saved)
                except CocoError as error:
                    result = _failed(saved, error)
                self._report_unjudged()
                if isinstance(result, _Attempt):
                    self._unjudged = result
                    self._loop.call_soon(self._while_waiting)
                else:
                    self._captures.keep(saved, result.captured, result.cause or saved.name)
                    self._on_result(result)
        finally:
            self._report_unjudged()

    def _while_waiting(self) -> None:
        """Report the last call if it passed. Explaining a failure is slow, so that waits for a reply."""
        if not (attempt := self._unjudged):
            return
        if (result := self._judged_or_failed(attempt)).verdict in _QUIET:
            self._unjudged = None
            self._on_result(result)
            self._stay_awake(_TURNS_AWAKE)
        else:
            self._loop.call_later(_SLOW_CALL_SECONDS, self._report_late, attempt)

    def _report_late(self, attempt: _Attempt) -> None:
        if attempt is self._unjudged:
            self._report_unjudged()

    def _stay_awake(self, turns: int) -> None:
        """Keep the loop turning for a moment, since waking up takes longer than a quick server's answer."""
        if turns and not self._unjudged:
            self._loop.call_soon(self._stay_awake, turns - 1)

    def _report_unjudged(self) -> None:
        if attempt := self._unjudged:
            result, self._unjudged = self._judged_or_failed(attempt), None
            self._on_result(self._explained(result, attempt) if result.outcome else result)

    def _judged_or_failed(self, attempt: _Attempt) -> CallResult:
        try:
            return self._judged(attempt)
        except CocoError as error:
            return _failed(attempt.saved, error)

    def _skipped(self, saved: SavedCall) -> CallResult | None:
        if not (missing := self._captures.first_missing(saved)):
            return None
        name, cause = missing
        problem = f"needs ${{{name}}}, which was not captured because {cause} did not pass"
        return CallResult(saved, Verdict.SKIPPED, problem=problem, cause=cause)

    async def _connection_for(self, saved: SavedCall) -> "Connection":
        if self._captures.values and len(saved.server) > 1:
            # What a server answers never chooses a command or an address.
            settings = expand_captured(saved.server, self._captures.values)
            saved = saved._replace(server=settings | {"source": saved.server["source"]})
        if (server := self._server_of(saved)) not in self._connections:
            try:
                self._connections[server] = await self._connect(server, saved)
            except CocoError as error:
                self._connections[server] = CocoError(f"not sent: {error.message}")
                cause = str(error).removesuffix(f"\n{error.hint}")
                raise CocoError(f"not sent: {cause}", error.hint) from None
        if isinstance(connection := self._connections[server], CocoError):
            raise connection.with_traceback(None)
        return connection

    async def _run_call(self, saved: SavedCall) -> CallResult | _Attempt:
        """Return the result, or only the attempt if judging it is quick and no later call needs that."""
        call = call_of(saved, self._captures.values)
        connection = await self._connection_for(saved)
        # A tool's definition may mark fields as secret.
        await list_tools_before(connection, call.method, always=self._update or bool(saved.capture))
        attempt = await self._attempt(connection, saved, call)
        if not (saved.capture or saved.retry or self._update) and _is_quick_to_judge(saved, attempt.outcome):
            return attempt
        retry = saved.retry if isinstance(saved.retry, dict) else {"count": saved.retry or 0}
        result, attempts = self._judged(attempt), 1
        while not result.verdict.is_fine and attempts <= retry["count"] and connection.is_connected:
            await asyncio.sleep(retry.get("intervalMs", _RETRY_INTERVAL_MS) / 1000)
            attempt = await self._attempt(connection, saved, call)
            result, attempts = self._judged(attempt), attempts + 1
        if self._update and self._is_acceptable(result):
            from coco_tui.collections.editing import accept_result

            connection.masker.strict.learn_tools(
                [connection.session.tool(call.name or "")] if connection.session else []
            )
            accepted = accept_result(saved, attempt.outcome, connection.masker)
            accepted = accepted._replace(expected=self._captures.hide(accepted.expected))
            result = result._replace(saved=accepted, verdict=Verdict.UPDATED)
        return self._explained(result._replace(attempts=attempts), attempt)

    async def _attempt(self, connection: "Connection", saved: SavedCall, call: Call) -> _Attempt:
        captures, texts, masker = self._captures, ParsedTexts(), connection.report_masker(call)
        found: JsonObject = {}

        def capture(outcome: Outcome) -> None:
            if (answer := outcome.answer) and not is_unexpected_error(saved, outcome):
                # This teaches the masker the secrets that only their surroundings give away.
                connection.masker.strict.json(outcome.raw)
                # A path that cannot be followed captures nothing, and is reported as that.
                with suppress(CocoError):
                    for name, member, value in captures.select(saved, document_of(answer), texts):
                        captures.note_secrets(connection.masker, name, member, value)
                        found[name] = value

        answers = saved.answers and ScriptedAnswers(expand(saved.answers, captures.values))
        with connection.live.answering_with(answers) if answers else nullcontext():
            outcome, stderr = await run_with_stderr(connection, call, capture if saved.capture else None)
        return _Attempt(saved, connection, masker, outcome, stderr, found, texts)

    def _judged(self, attempt: _Attempt) -> CallResult:
        """Return the verdict. The result is not yet masked."""
        saved, connection, _, outcome, stderr, found, texts = attempt
        if (answer := outcome.answer) is None:
            return CallResult(saved, Verdict.FAILED, outcome, stderr=stderr)
        captures = self._captures
        document, values = document_of(answer), captures.values | found if found else captures.values
        unmet = [each for entry in saved.expect if (each := check(entry, document, values, texts))]
        if saved.capture and not is_unexpected_error(saved, outcome):
            unmet += captures.unmet(saved, found)
        if saved.max_ms and (took := milliseconds(outcome.elapsed)) > saved.max_ms:
            unmet.append(Unmet("maxMs", "maxMs", saved.max_ms, took))
        comparison = None
        if self._compare and saved.expected:
            comparison = compare_answers(saved.method, saved.expected, answer, [*self._ignore, *saved.ignore])
        verdict = verdict_of(saved, outcome, comparison, unmet)
        stderr, shown = "" if verdict.is_fine else stderr, self._hide(connection, answer)
        return CallResult(saved, verdict, outcome, comparison, "", stderr, unmet, 1, "", shown, found)

    def _hide(self, connection: "Connection", value: Json) -> Json:
        return value if connection.client_context.shows_secrets else self._captures.hide(value)

    def _is_acceptable(self, result: CallResult) -> bool:
        """Accept a changed result, or the first one of a call that checks nothing and depends on nothing."""
        if result.verdict is Verdict.RAN:
            return not any(name in self._captures.values for name in variables_of(result.saved))
        return result.verdict is Verdict.MISMATCH and not result.unmet

    def _explained(self, result: CallResult, attempt: _Attempt) -> CallResult:
        """Add the server's own words to a result that did not simply pass, and mask the evidence."""
        if result.verdict in _QUIET:
            return result
        connection, masker, outcome = attempt.connection, attempt.masker, attempt.outcome
        # The whole reply shows which of its values are secrets, where an excerpt may not.
        masker.json(outcome.raw)

        def hide(value: Json) -> Json:
            return value if value is ABSENT else self._hide(connection, masker.value(value))

        def masked(each: Unmet) -> Unmet:
            each = each.masked(masker)
            return each._replace(expected=hide(each.expected), actual=hide(each.actual))

        if comparison := result.comparison:
            differences = without_secrets(comparison, masker).differences
            hidden = [each._replace(after=hide(each.after)) for each in differences]
            comparison = comparison._replace(differences=hidden)
        problem = clip(masker.text(problem_of(outcome)), _PROBLEM_LENGTH)
        # A failure's own words already lead with it.
        if result.stderr and not outcome.failure:
            from coco_tui.client.crashes import crash_of

            problem += f"\n{crash}" if (crash := crash_of(outcome, masker)) else ""
        return result._replace(
            comparison=comparison,
            problem=problem,
            hint=outcome.failure.hint if outcome.failure else "",
            stderr=masker.text(result.stderr),
            unmet=list(map(masked, result.unmet)),
        )
