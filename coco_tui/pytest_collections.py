"""Turns a collection file into pytest tests, which report on one run of its calls."""

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

import pytest

from coco_tui.api.collections import run_calls
from coco_tui.api.event_loop import Job
from coco_tui.api.keywords import keyword_hints, with_keywords
from coco_tui.api.public import ApiContext
from coco_tui.collections import file_format, report
from coco_tui.collections.variables import literal
from coco_tui.collections.verdicts import CallResult, Verdict
from coco_tui.errors import CocoError
from coco_tui.store.collections import Collection
from coco_tui.util import files, posix
from coco_tui.util.jsonvalue import dumps
from coco_tui.util.text import sanitize


class _Finding(NamedTuple):
    """What a test needs of a call's result. It is masked, since workers pass it on through a file."""

    name: str
    verdict: str
    details: str
    cause: str


def default_source(config: pytest.Config, options: Mapping[str, Any]) -> tuple[str, Any]:
    """Return the source that pytest was given, and its options. One in a file runs in that file's folder."""
    folder: Path | None
    if source := config.getoption("coco_source"):
        folder = config.invocation_params.dir
    else:
        source, folder = config.getini("coco_source"), config.inipath.parent if config.inipath else None
    return source, {"cwd": folder, **options} if source.startswith("stdio:") else options


class CollectionFile(pytest.Module):
    """A collection file. It is a module to pytest, so that fixtures of every scope apply to its tests."""

    obj = None

    def collect(self) -> Iterator["CallTest"]:
        try:
            self._collection = file_format.read(self.path)
        except CocoError as error:
            raise self.CollectError(str(error)) from None
        if not self._collection.calls:
            raise self.CollectError(f"{self.path} has no calls")
        self._findings: list[_Finding] = []
        self._selected: set[int] = set()
        for index, call in enumerate(self._collection.calls):
            # Two colons separate the parts of a test's id.
            test = CallTest.from_parent(
                self, name=sanitize(call.name).replace("::", ":_:"), callobj=_test_call
            )
            test.index = index
            yield test

    def check(self, index: int, options: Mapping[str, Any]) -> None:
        """Pass, fail or skip the test of one call."""
        if index >= len(self._findings):
            tests = (each for each in self.session.items if isinstance(each, CallTest))
            self._selected = {index, *(test.index for test in tests if test.path == self.path)}
            self._findings = self._run_once(max(self._selected) + 1, options)
        finding = self._findings[index]
        if Verdict(finding.verdict).is_fine:
            return
        # No test reports on these calls, yet they may be the reason.
        unseen = [
            each
            for number, each in enumerate(self._findings[:index])
            if number not in self._selected and each.verdict in (Verdict.MISMATCH, Verdict.FAILED)
        ]
        if finding.verdict == Verdict.SKIPPED and all(each.name != finding.cause for each in unseen):
            pytest.skip(finding.details)
        notes = [f"Before it, {sanitize(each.name)} did not pass:\n{each.details}" for each in unseen[:5]]
        pytest.fail("\n\n".join([finding.details, *notes]), pytrace=False)

    def _run_once(self, count: int, options: Mapping[str, Any]) -> list[_Finding]:
        """Run the calls, unless another xdist worker has. They share state, so they cannot be split up."""
        worker = getattr(self.config, "workerinput", {})
        if not worker or worker.get("coco_runs_all") or not self.config.option.basetemp:
            return self._run(count, options)
        # xdist gives each local worker a folder inside the one that the whole run has.
        key = hashlib.sha256(dumps([worker["testrunuid"], str(self.path)]).encode()).hexdigest()[:24]
        folder = Path(self.config.option.basetemp).parent / f"coco-{key}"
        folder.mkdir(exist_ok=True)
        with posix.locked(folder):
            if not (shared := folder / "findings.json").exists():
                files.write_atomically(shared, [dumps(self._run(count, options)).encode()])
            return [_Finding(*each) for each in files.read_json(shared)]

    def _run(self, count: int, options: Mapping[str, Any]) -> list[_Finding]:
        """Run the first calls, since each may rely on any before it, and then stop the servers."""
        calls, override = self._collection.calls[:count], self.config.getoption("coco_source")
        source, own_options = default_source(self.config, options)
        if override or (source and not all(call.server for call in self._collection.calls)):
            options = own_options
            calls = [call._replace(server=call.server or {"source": literal(source)}) for call in calls]
        try:
            with keyword_hints(), closing(ApiContext(options)) as context:
                return Job(_findings(context, self._collection._replace(calls=calls), override)).result()
        except CocoError as error:
            return [_Finding(call.name, Verdict.FAILED, str(error), "") for call in calls]


class CallTest(pytest.Function):
    """The test of one call."""

    index: int

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"{self.path.name}: {self.name}"


def _test_call(request: pytest.FixtureRequest, coco_options: Mapping[str, Any]) -> None:
    request.node.parent.check(request.node.index, coco_options)


async def _findings(context: ApiContext, collection: Collection, source: str | None) -> list[_Finding]:
    mask = context.masker.strict.text
    results: list[CallResult] = []
    await run_calls(context, collection, source, results.append)
    return [
        _Finding(each.saved.name, each.verdict.value, mask(_details(each)), each.cause) for each in results
    ]


def _details(result: CallResult) -> str:
    # Only the hint is reworded, since the rest may quote a server.
    problem = result.problem.replace(result.hint, with_keywords(result.hint))
    return report.details(result._replace(problem=problem))
