"""The functions of the Python API. `docs/python.md` is their manual."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, closing, contextmanager
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar, Unpack

from coco_tui.api import connections, contracts
from coco_tui.api.context import OperationContext
from coco_tui.api.event_loop import Job
from coco_tui.api.keywords import keyword_hints
from coco_tui.api.options import ConnectOptions, FilePath, as_json, read_options
from coco_tui.api.server import AsyncServer, Server
from coco_tui.config.setting_syntax import join_command
from coco_tui.contract.snapshot import Snapshot
from coco_tui.errors import CocoError

if TYPE_CHECKING:
    from coco_tui.contract.diff import Diff
    from coco_tui.contract.lint import LintResult

T = TypeVar("T")
# A source as the command line spells it, or the words of a stdio command.
LiveSource: TypeAlias = str | Sequence[FilePath]
# Also a file's path, or what `Server.snapshot` returned.
Source: TypeAlias = LiveSource | os.PathLike[str] | Mapping[str, Any]


def connect(source: LiveSource, **options: Unpack[ConnectOptions]) -> Server:
    """Connect to a server, and read its lists. Use the result in a `with` block, or close it."""
    return Server(aconnect(source, **options))


@asynccontextmanager
async def aconnect(source: LiveSource, **options: Unpack[ConnectOptions]) -> AsyncIterator[AsyncServer]:
    """Connect to a server on the running event loop, for the length of an `async with` block."""
    with keyword_hints(), closing(ApiContext(options)) as context:
        context.follows_changes = True
        async with connections.connected(context, _live_source(source)) as connection:
            await connection.load_lists()
            yield AsyncServer(connection)


def diff(before: Source, after: Source, **options: Unpack[ConnectOptions]) -> "Diff":
    """Grade the changes between two contracts. Raises a CocoError if a side could not read a list."""
    return _diff(ApiContext(options), before, after)


async def adiff(before: Source, after: Source, **options: Unpack[ConnectOptions]) -> "Diff":
    """Do what `diff` does, without blocking the event loop."""
    return await _in_thread(_diff, ApiContext(options), before, after)


def lint(source: Source, **options: Unpack[ConnectOptions]) -> "LintResult":
    """Check a contract against the specification. Raises a CocoError if a list could not be read."""
    return _lint(ApiContext(options), source)


async def alint(source: Source, **options: Unpack[ConnectOptions]) -> "LintResult":
    """Do what `lint` does, without blocking the event loop."""
    return await _in_thread(_lint, ApiContext(options), source)


class ApiContext(OperationContext):
    """The context of one call of the API. It prints nothing."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        super().__init__()
        self.settings = read_options(options)
        self.database, self.answers = self.settings.pop("db", None), self.settings.pop("answers", None)
        self._job: Job[Any] | None = None
        self._is_cancelled = False

    def run(self, work: Coroutine[Any, Any, T]) -> T:
        self._job = job = Job(work)
        if self._is_cancelled:
            job.cancel()
        return job.result()

    def cancel(self) -> None:
        self._is_cancelled = True
        if self._job:
            self._job.cancel()


def _diff(context: ApiContext, before: Source, after: Source) -> "Diff":
    with _operation(context):
        found, _, has_failed_list = contracts.diff(context, _source(before), _source(after))
    # As with the exit code, a finding outranks a missing list, and a missing list is never a pass.
    if has_failed_list and found.severity != "breaking":
        raise _unread(found.not_compared)
    return found


def _lint(context: ApiContext, source: Source) -> "LintResult":
    with _operation(context):
        found, has_failed_list = contracts.lint(context, _source(source))
    if has_failed_list and not found.violates_must:
        raise _unread(found.not_checked)
    return found


def _unread(reasons: Mapping[str, str]) -> CocoError:
    return CocoError("\n".join(f"the {kind} list could not be read: {why}" for kind, why in reasons.items()))


@contextmanager
def _operation(context: ApiContext) -> Iterator[None]:
    try:
        with keyword_hints():
            yield
    except OSError as error:
        raise CocoError(str(error)) from error
    finally:
        context.close()


async def _in_thread(operation: Callable[..., T], context: ApiContext, *sources: Source) -> T:
    work = asyncio.ensure_future(asyncio.to_thread(operation, context, *sources))
    try:
        return await asyncio.shield(work)
    except asyncio.CancelledError:
        context.cancel()
        await asyncio.gather(work, return_exceptions=True)
        raise


def _live_source(source: LiveSource) -> str:
    if isinstance(source, str):
        return source
    if not isinstance(source, Sequence) or not all(isinstance(word, str | os.PathLike) for word in source):
        raise CocoError(
            "this is not a source", "Give a string such as 'stdio:COMMAND', or a command's words."
        )
    return f"stdio:{join_command(tuple(os.fspath(word) for word in source))}"


def _source(source: Source) -> contracts.Source:
    if isinstance(source, Mapping):
        return Snapshot.from_json(as_json("the snapshot", source))
    # An absolute path cannot be mistaken for another kind of source.
    return os.path.abspath(source) if isinstance(source, os.PathLike) else _live_source(source)
