import asyncio
from contextlib import ExitStack

import pytest

from coco_tui.config.launch_options import LaunchOptions
from coco_tui.protocol.primitives import PRIMITIVES
from coco_tui.tui.app import CocoApp
from coco_tui.tui.start import capture_in, open_store, prepare
from coco_tui.tui.toolkit.keys import remap
from tests.support.mock import mock_http
from tests.support.scripted import until
from tests.support.ui import Ui


@pytest.fixture(autouse=True)
def usual_keys():
    """The keys are global, so one test's own must not outlast it."""
    yield
    remap({})


@pytest.fixture
async def launch(serve):
    """Starts Coco as its command line would. `await ui.quit()` ends it early."""
    running = []

    async def live(request, size, ready):
        with ExitStack() as cleanup:
            manager, server = prepare(open_store(request, cleanup), request)
            app, done = CocoApp(manager, server, capture_in(request)), asyncio.Event()
            try:
                async with app.run_test(size=size) as pilot:
                    ready.set_result((Ui(app, pilot), done))
                    await done.wait()
            finally:
                await manager.close()
        assert not app.faults, app.faults[0]

    async def start(source="", words=(), size=(120, 40), settings=None, connected=True, demo=False):
        ready = asyncio.get_running_loop().create_future()
        task = asyncio.create_task(
            live(LaunchOptions(source, tuple(words), settings, demo=demo), size, ready)
        )
        await asyncio.wait([ready, task], return_when=asyncio.FIRST_COMPLETED)
        ui, done = ready.result() if ready.done() else task.result()

        async def quit_coco():
            done.set()
            await task

        ui.quit = quit_coco
        running.append(ui)
        if connected and ui.app.navigator.server_workspace and (source or demo):
            await until(lambda: ui.server.is_connected and len(ui.server.live.lists) == len(PRIMITIVES))
            await ui.server.stored()
        await ui.settle()
        return ui

    yield start
    for ui in running:
        await ui.quit()


@pytest.fixture
async def scripted(serve):
    return await serve()


@pytest.fixture
def open_on(launch):
    async def start(server, **options):
        spec = server.spec()
        return await (launch(spec.url, **options) if spec.url else launch("stdio", spec.command, **options))

    return start


@pytest.fixture
def tool_ui(scripted, open_on):
    """Coco with the focus in the form of a tool that has these properties."""

    async def start(required=(), size=(120, 40), **properties):
        schema = {"type": "object", "properties": properties, "required": list(required)}
        scripted.tools = [{"name": name, "inputSchema": schema} for name in ("work", "twin")]
        ui = await open_on(scripted, size=size)
        await ui.press("enter")
        return ui

    return start


@pytest.fixture
def result_ui(scripted, open_on):
    """Coco with the focus on a response that holds this result."""

    async def start(result, size=(120, 40)):
        scripted.on["tools/call"] = lambda asked: result
        ui = await open_on(scripted, size=size)
        await ui.press("ctrl+r", "ctrl+o")
        await until(lambda: any(tab in ui.text("response") for tab in ("Table", "Tree")))
        await ui.settle()
        return ui

    return start


@pytest.fixture(scope="session")
def weather_url():
    with mock_http() as url:
        yield url


@pytest.fixture(params=["legacy", "modern"])
async def weather(request, launch, weather_url):
    return await launch(weather_url, settings={"protocol": request.param})
