"""The pytest plugin: the fixture `coco`, and a test for each call in a `test_*.coco.json` file.

pytest loads this module in every project that has Coco installed, so it imports nothing else of Coco until
a test needs it.
"""

from collections.abc import Callable, Generator, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from coco_tui.api.server import Server

_STDERR = pytest.StashKey[Callable[[], str]]()


def pytest_addoption(parser: pytest.Parser) -> None:
    about = "The MCP server to test: stdio:COMMAND, a URL or server:NAME."
    parser.getgroup("coco").addoption("--coco-source", metavar="SOURCE", help=about)
    parser.addini("coco_source", about)


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    name = file_path.name
    if not (
        name.endswith(".coco.json") and (name.startswith("test_") or parent.session.isinitpath(file_path))
    ):
        return None
    from coco_tui.pytest_collections import CollectionFile

    return CollectionFile.from_parent(parent, path=file_path)


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node: Any) -> None:
    """Tell an xdist worker whether it is to run every test itself, which it cannot see."""
    node.workerinput["coco_runs_all"] = node.config.getoption("dist") == "each"


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    if _STDERR in item.stash and call.excinfo:
        _escape(call.excinfo.value)
        if not item.config.getoption("fulltrace"):
            _end_at_api(call.excinfo)
    report = yield
    if report.failed and _STDERR in item.stash and (stderr := item.stash[_STDERR]()):
        report.sections.append(("Captured stderr of the MCP server", stderr))
    return report


def _escape(error: BaseException) -> None:
    """Escape the control characters in a CocoError. It may quote a server, and pytest prints it as it is."""
    from coco_tui.client.failures import Failure
    from coco_tui.errors import CocoError
    from coco_tui.util.text import sanitize_document

    if isinstance(error, Failure):
        error.mask(sanitize_document)
    elif isinstance(error, CocoError):
        error.message = sanitize_document(error.message)


def _end_at_api(caught: pytest.ExceptionInfo[BaseException]) -> None:
    """Leave Coco's own frames out of a CocoError's traceback. They hide the test, and show real arguments."""
    from coco_tui.errors import CocoError

    if isinstance(caught.value, CocoError):
        folder, entry = Path(__file__).parent, caught.tb
        while entry.tb_next and not Path(entry.tb_next.tb_frame.f_code.co_filename).is_relative_to(folder):
            entry = entry.tb_next
        entry.tb_next = None


@pytest.fixture(scope="session")
def coco_options() -> dict[str, Any]:
    """The options of `coco_tui.connect` for `coco` and the collection files. Override it to set some."""
    return {}


@pytest.fixture(scope="session")
def _coco_servers() -> Iterator[dict[str, "Server"]]:
    """The open servers, by their options."""
    servers: dict[str, Server] = {}
    yield servers
    for server in servers.values():
        server.close()


@pytest.fixture
def coco(
    request: pytest.FixtureRequest, coco_options: dict[str, Any], _coco_servers: dict[str, "Server"]
) -> "Server":
    """A connected MCP server. Tests share it, and the next test gets a new one if it has stopped."""
    from coco_tui.api.public import connect
    from coco_tui.api.server import is_connected, watch_stderr
    from coco_tui.errors import CocoError
    from coco_tui.pytest_collections import default_source

    source, options = default_source(request.config, coco_options)
    if not source:
        hint = "Give --coco-source, or set coco_source in pytest's configuration."
        pytest.fail(f"The fixture `coco` has no server. {hint}", pytrace=False)
    key = repr(options)
    if key in _coco_servers and not is_connected(_coco_servers[key]):
        _coco_servers.pop(key).close()
    if key not in _coco_servers:
        try:
            _coco_servers[key] = connect(source, **options)
        except CocoError as error:
            _escape(error)
            raise pytest.fail.Exception(str(error), pytrace=False) from None
    request.node.stash[_STDERR] = watch_stderr(_coco_servers[key])
    return _coco_servers[key]
