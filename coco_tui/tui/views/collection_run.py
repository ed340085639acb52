"""Runs a saved collection on the inspector's own connections, and keeps the results."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

from coco_tui.client.calls import Call
from coco_tui.client.manager import ManagedServer
from coco_tui.collections import report
from coco_tui.collections.runner import judged_again, run_collection
from coco_tui.collections.servers import saved_server_of
from coco_tui.collections.variables import expand_text
from coco_tui.collections.variation import ignore_varying
from coco_tui.collections.verdicts import CallResult
from coco_tui.errors import CocoError
from coco_tui.store.collections import SavedCall
from coco_tui.tui.dialogs.confirm_rerun import confirm_rerun, risks
from coco_tui.tui.host import Host
from coco_tui.util.jsonvalue import JsonObject
from coco_tui.util.text import clip, plural

_LONGEST_NAMES = 60


class CollectionRun:
    """The latest run of one collection. A call that names no saved server goes to `server`."""

    def __init__(self, host: Host, server: ManagedServer, name: str, on_end: Callable[[], object]) -> None:
        self.name = name
        self.results: dict[str, CallResult] = {}
        # Grows whenever the results or the saved calls change.
        self.version = 0
        self._host = host
        self._server = server
        self._on_end = on_end
        self._job: asyncio.Task[None] | None = None
        # The destructive calls that the user agreed to have run on each restart.
        self._allowed: set[str] = set()

    @property
    def is_running(self) -> bool:
        return self._job is not None and not self._job.done()

    def server_for(self, call: SavedCall) -> ManagedServer:
        """Return the call's own server if it is saved here. A file never starts a command unseen."""
        server_id = call.server_id
        if server_id is None and (name := saved_server_of(call.server)):
            server_id = self._host.store.servers.find(name).id
        return next((each for each in self._host.servers if each.saved.id == server_id), self._server)

    def start(self) -> None:
        confirm_rerun(self._host, self._requests(), lambda: self._begin(self._report))

    def start_unattended(self, on_agreed: Callable[[], object] = lambda: None) -> None:
        """Run it from now on without a question, once the user has agreed to its destructive calls."""

        def allow() -> None:
            self._allowed = set(risks(self._requests()))
            on_agreed()
            self._begin(self._report)

        confirm_rerun(self._host, self._requests(), allow, "Run a destructive tool on each restart?")

    async def restart(self) -> None:
        """Begin afresh on a restarted server. Only a destructive call that is new needs a question."""
        self.cancel()
        await self._server.ready()
        if not self._server.is_connected:
            return
        if self._job:
            self.cancel()
            await asyncio.wait([self._job])
        if self._allowed.issuperset(risks(self._requests())):
            self._begin(self._report)
        else:
            self.start_unattended()

    def find_varying(self, then: Callable[[str], object]) -> None:
        """Run it, ignore what differs from its saved results, and give `then` a sentence about that."""

        async def ignore() -> None:
            found, store = ignore_varying(list(self.results.values())), self._host.store
            await store.write(store.collections.update, self.name, found.calls)
            for call in found.calls:
                self.judge_again(call)
            said = (
                f"Ignoring {plural(found.ignored, 'more path')}" if found.ignored else "Nothing else varies"
            )
            names = clip(", ".join(found.doubtful), _LONGEST_NAMES)
            then(f"{said}, but {names} did not pass." if names else f"{said}.")

        confirm_rerun(self._host, self._requests(), lambda: self._begin(ignore))

    def judge_again(self, edited: SavedCall) -> None:
        """Check the last answer against a call that was edited, without sending anything."""
        captured: JsonObject = {}
        for name, result in self.results.items():
            captured |= result.captured
            if name == edited.name:
                self.results[name] = judged_again(result, edited, captured, self._host.masker.strict)
        self.version += 1

    def cancel(self) -> None:
        if self._job:
            self._job.cancel()

    def _requests(self) -> list[tuple[ManagedServer, Call]]:
        """Give the calls with the placeholders still in their arguments, so that no secret is shown."""
        requests = []
        for saved in self._host.store.collections.get(self.name).calls:
            target = saved.target
            with suppress(CocoError):
                target = expand_text(target)
            # A call without a server is not sent, and the run reports that.
            with suppress(CocoError):
                requests.append((self.server_for(saved), Call(saved.method, target, saved.arguments)))
        return requests

    def _begin(self, finish: Callable[[], Awaitable[None]]) -> None:
        async def connect(server: ManagedServer, _: SavedCall) -> ManagedServer:
            await server.ready()
            return server

        def keep(result: CallResult) -> None:
            self.results[result.saved.name] = result
            self.version += 1
            self._host.repaint_soon()

        async def run() -> None:
            await run_collection(collection, self.server_for, connect, keep)
            await finish()
            self._on_end()

        if not self.is_running:
            collection = self._host.store.collections.get(self.name)
            self.results, self.version = {}, self.version + 1
            self._job = self._host.spawn(run())

    async def _report(self) -> None:
        results = list(self.results.values())
        wrong = next((f" · see {each.saved.name}" for each in results if not each.verdict.is_fine), "")
        self._host.say(f"{self.name}: {report.summary(results)}{wrong}", "warning" if wrong else "ok")
