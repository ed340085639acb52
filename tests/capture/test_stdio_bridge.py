import json
import re
import shlex

import pytest

import coco_tui
from tests.mock_command.support import mock_process, write_json
from tests.oauth.support import COCO, coco
from tests.support.mock import mock_http

CLIENT = ["--client-credentials", "--client-id", "coco-client", "--client-secret-env", "SECRET"]


def bridge(folder):
    command = [
        *COCO,
        "capture",
        "-o",
        str(folder / "log"),
        "--upstream",
        "server:w",
        "--db",
        str(folder / "db"),
    ]
    return f"stdio:{shlex.join(command)}"


@pytest.mark.parametrize(
    ("flags", "protocol"),
    [(["--oauth-feature", "dpop"], "legacy"), ([], "modern"), (["--transport", "sse"], "legacy")],
)
def test_a_stdio_client_is_recorded_with_the_saved_sign_in(tmp_path, monkeypatch, flags, protocol):
    monkeypatch.setenv("SECRET", "coco-secret")
    with mock_http("--oauth", *flags) as url:
        coco("servers", "add", "w", url, *CLIENT, "--db", str(tmp_path / "db"), check=True)
        with coco_tui.connect(bridge(tmp_path), protocol=protocol) as server:
            assert "hello" in server.call("echo", {"message": "hello"}).text
    log = (tmp_path / "log").read_text()
    called = [each["dir"] for each in map(json.loads, log.splitlines()) if "hello" in str(each.get("frame"))]
    assert called == ["c2s", "s2c"]
    assert not re.search("access-[0-9a-f]{32}|coco-secret|eyJ", log)
    assert coco("check", str(tmp_path / "log")).returncode == 0


def test_without_a_sign_in_the_client_is_told_to_log_in(tmp_path):
    with mock_http("--oauth") as url:
        coco("servers", "add", "w", url, "--oauth", "--db", str(tmp_path / "db"), check=True)
        with pytest.raises(coco_tui.CocoError, match="--cli login"), coco_tui.connect(bridge(tmp_path)):
            pass


async def test_a_tool_with_an_invalid_header_mark_is_still_called(tmp_path):
    schema = {"type": "object", "properties": {"n": {"type": "number", "x-mcp-header": "N"}}}
    contract = write_json(tmp_path / "contract.json", {"tools": [{"name": "count", "inputSchema": schema}]})
    async with mock_process(contract, transport="http") as mock:
        coco("servers", "add", "w", mock.url, "--db", str(tmp_path / "db"), check=True)
        async with coco_tui.aconnect(bridge(tmp_path), protocol="modern") as server:
            assert (await server.call("count", {"n": 1})).text == "A mock result of count."
