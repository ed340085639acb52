import asyncio
import shutil
import threading

import pytest

from coco_tui.client import file_watcher
from coco_tui.client.calls import CALL_TOOL, Call
from coco_tui.client.connection import ClientContext, ConnectionEvent, State
from coco_tui.client.manager import ServerManager
from coco_tui.store.store import Store
from tests.support.scripted import text_result, until


class Project:
    """A watched server, and the file behind each of its restarts."""

    def __init__(self, folder, scripted):
        self.folder, self.scripted = folder, scripted
        self.code = folder / "server.py"
        self.code.write_text("0")
        self.restarts, self.warnings = [], []
        client_context = ClientContext(follows_changes=True, on_change=self._on_change)
        self.manager = ServerManager(Store(folder / "coco.data"), client_context)

    def _on_change(self, server, change, text):
        if change is ConnectionEvent.STATE and server.state is State.CONNECTING and server.restarted_by:
            self.restarts.append(server.restarted_by)
        elif change is ConnectionEvent.WARNING:
            self.warnings.append(text)

    async def start(self, *paths, shell=""):
        watched = tuple(map(str, paths or [self.folder]))
        self.server = await self.manager.save(self.scripted.spec(shell, cwd=str(self.folder), watch=watched))
        await self.server.start()

    async def restarted(self, times):
        await until(lambda: len(self.restarts) >= times and self.server.state is not State.CONNECTING)

    async def settled(self):
        """The restarts so far. That none follows can only be seen by letting a few bursts' time pass."""
        while True:
            count = len(self.restarts)
            await self.restarted(count)
            await asyncio.sleep(0.45)
            if len(self.restarts) == count:
                return self.restarts


@pytest.fixture
async def project(serve, tmp_path, monkeypatch):
    monkeypatch.setattr(file_watcher, "_QUIET", 0.15)
    (tmp_path / "project").mkdir()
    project = Project(tmp_path.resolve() / "project", await serve())
    yield project
    await project.manager.close()
    project.manager.store.close()


async def test_a_burst_is_one_restart_that_names_a_file_reports_the_change_and_calls_nothing(project):
    await project.start()
    project.scripted.tools = []
    (project.folder / "package").mkdir()
    for number in range(30):
        (project.folder / "package" / f"{number}.txt").write_text("x")
        project.code.write_text(str(number))
    await until(
        lambda: (
            project.server.history_recorder.contract_status
            and project.server.history_recorder.contract_status.kind == "changed"
        )
    )
    assert (await project.settled(), project.scripted.got("tools/call")) == ([str(project.code)], [])


async def test_a_single_file_is_followed_through_saves_by_rename_and_its_neighbours_are_not(project):
    await project.start(project.code)
    for times in (1, 2, 3, 4):
        (project.folder / "other.py").write_text(str(times))
        (project.folder / "other.py").replace(project.code)
        await project.restarted(times)
    (project.folder / "other.py").write_text("x")
    assert await project.settled() == [str(project.code)] * 4


async def test_a_server_that_failed_to_start_is_still_watched(project):
    await project.start(shell="grep -q fixed server.py && exec SERVE")
    assert (project.server.state, project.server.is_watching) == (State.FAILED, True)
    project.code.write_text("fixed")
    await until(lambda: project.server.is_connected)


async def test_a_disconnect_ends_the_watch_and_its_thread(project):
    await project.start()
    project.code.write_text("1")
    await project.server.stop()
    await until(lambda: all(thread.name != "watch" for thread in threading.enumerate()))
    assert (await project.settled(), project.server.is_watching) == ([], False)


async def test_a_folder_that_vanishes_restarts_the_server_when_it_is_back(project):
    built = project.folder / "out" / "dist"
    built.mkdir(parents=True)
    (built / "a.js").write_text("0")
    await project.start(built)
    shutil.rmtree(built.parent)
    assert await project.settled() == []
    built.mkdir(parents=True)
    (built / "a.js").write_text("1")
    await project.restarted(1)
    assert len(await project.settled()) == 1
    (built / "a.js").write_text("2")
    await project.restarted(2)


async def test_logs_caches_databases_scratch_files_and_writes_during_a_call_restart_nothing(project):
    def remember(asked):
        (project.folder / "notes.json").write_text("{}")
        return text_result("kept")

    project.scripted.on["tools/call"] = remember
    writes = "mkdir -p __pycache__ logs; touch __pycache__/a.pyc logs/a a.log a.db a.db-wal 4913; rm 4913"
    await project.start(shell=f"{writes}; exec SERVE")
    await project.server.run(Call(CALL_TOOL, "work"))
    assert await project.settled() == []


@pytest.mark.parametrize("name", ["state.json", "run-$$.json", "generated.py"])
async def test_a_file_that_each_start_writes_is_learnt_and_edits_still_count(project, name):
    await project.start(shell=f"echo $$ > {name}; sleep 0.05; exec SERVE")
    await until(lambda: project.warnings)
    count = len(await project.settled())
    project.code.write_text("1")
    await project.restarted(count + 1)
    assert (await project.settled())[count:] == [str(project.code)]


async def test_changing_the_setting_takes_effect_without_a_reconnect(project):
    await project.start()
    await project.server.adjust(watch=())
    project.code.write_text("1")
    assert (await project.settled(), project.server.is_watching) == ([], False)


async def test_a_watch_that_the_system_refuses_is_reported_and_the_server_still_starts(project, monkeypatch):
    def refuse(*folders, **options):
        raise OSError("OS file watch limit reached")

    monkeypatch.setattr("watchfiles.watch", refuse)
    await project.start()
    assert (project.server.is_connected, project.server.is_watching) == (True, False)
    assert "watch limit" in project.warnings[0]
