"""Servers in, and everything out."""

import json
import shlex
import subprocess
import sys
import xml.etree.ElementTree as ET

import pytest

from coco_tui.tui.system.save_files import safe_name
from tests.support.mock import mock_command
from tests.support.pty_process import PtyProcess
from tests.support.scripted import text_result

SECRET = "fake-secret-9876"


async def export(ui, command, file):
    await ui.command(command)
    await ui.see("Save to a file")
    await ui.press("ctrl+u", *str(file), "enter")
    await ui.see("Saved /", "footer")
    return file.read_text()


async def test_other_clients_servers_are_offered_and_none_is_started(
    launch, private_home, monkeypatch, tmp_path
):
    monkeypatch.chdir(tmp_path)
    marker = tmp_path / "started"
    servers = {"one": {"command": "touch", "args": [str(marker)]}, "two": {"command": "true"}, "bad": {}}
    (private_home / ".cursor").mkdir()
    (private_home / ".cursor" / "mcp.json").write_text(json.dumps({"mcpServers": servers}))
    ui = await launch()
    await ui.press("down")
    await ui.see("[x] two", "request")
    assert "✕  bad" in ui.text("request")
    await ui.press("enter", "down", "space", "ctrl+r")
    await ui.see("1 server added, 1 unusable", "footer")
    await ui.press("s")
    assert "○ one" in ui.text("servers")
    assert "two" not in ui.text("servers")
    assert not marker.exists()


async def test_a_pasted_config_asks_for_its_placeholders_when_it_connects(launch, serve):
    server = await serve("http")
    entry = {"type": "http", "url": server.url, "headers": {"X-Api-Key": "${input:key}"}}
    inputs = [{"type": "promptString", "id": "key", "description": "Your API key", "password": True}]
    ui = await launch()
    await ui.select("Paste")
    await ui.press("enter")
    await ui.paste(f"// from an editor\n{json.dumps({'servers': {'pasted': entry}, 'inputs': inputs})}")
    await ui.press("ctrl+r")
    await ui.see("[x] pasted")
    await ui.press("ctrl+r")
    await ui.see("○ pasted", "servers")
    await ui.press("enter")
    await ui.see("Your API key", "dialog")
    await ui.type(SECRET)
    assert SECRET not in ui.text()
    await ui.press("enter")
    await ui.see("● pasted", "tabs")
    assert server.requests[0].headers["x-api-key"] == SECRET


async def test_every_export_is_whole_and_holds_no_secret(launch, serve, tmp_path):
    server = await serve("http")
    server.on["tools/call"] = lambda asked: text_result(f"you sent {asked.http.headers['authorization']}")
    server.tools[0]["description"] = f"for {SECRET}"
    ui = await launch(server.url, settings={"bearer_token": SECRET})
    await ui.run("work", "you sent Bearer [REDACTED]")
    exports = {
        name: await export(ui, command, tmp_path / name)
        for name, command in {
            "snapshot": "Export the snapshot",
            "log": "Export the wire log",
            "history": "Export the history",
            "config": "Export all servers",
            "screen": "Save the screen",
        }.items()
    }
    assert not any(SECRET in text for text in [*exports.values(), await ui.copied("s", "y", "y")])
    assert json.loads(exports["snapshot"])["tools"][0]["name"] == "work"
    assert len([json.loads(line) for line in exports["log"].splitlines()]) == ui.server.log.lines
    assert json.loads(exports["history"])["status"] == "ok"
    assert "Bearer <token>" in exports["config"]
    picture = "".join(ET.fromstring(exports["screen"]).itertext())
    assert "REDACTED" in picture
    assert "Save\xa0the\xa0screen" not in picture


async def test_binary_content_is_saved_as_its_bytes_under_a_harmless_name(result_ui, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    resource = {"uri": "x:///..%2F..%2F.bashrc", "mimeType": "application/pdf", "blob": "AAEC"}
    ui = await result_ui({"content": [{"type": "resource", "resource": resource}]})
    await ui.press("w", "enter")
    await ui.see("Saved /", "footer")
    assert (tmp_path / "bashrc.pdf").read_bytes() == b"\0\1\2"


@pytest.mark.parametrize(
    "suggestion", ["../../x", "/etc/passwd", "..", "a\\..\\b", "-rf", "%2e%2e%2f", "\x1b\0", ""]
)
def test_a_suggested_name_is_one_plain_name(suggestion):
    name = safe_name(suggestion)
    assert name[0].isalnum()
    assert not set(name) & set("/\\\0\x1b")


def test_the_editor_changes_the_arguments_and_the_pager_gets_the_value(tmp_path):
    paged = tmp_path / "paged"
    environment = {
        "VISUAL": """sh -c 'echo "{\\"city\\": \\"Lima\\"}" > "$0"'""",
        "PAGER": f"cat > {paged} <",
    }
    with PtyProcess("-m", "coco_tui", "--demo", environment=environment) as coco:
        coco.see("Daily forecast")
        coco.send("\x18")
        coco.see("Lima")
        coco.send("\x12")
        coco.see('city "Lima"')
        coco.send("\x0frv")
        coco.wait_until(lambda: paged.exists() and paged.read_text() == "Lima\n")


def test_a_screenshot_shows_the_real_interface_after_its_keys_and_saves_no_server(tmp_path, private_home):
    out = tmp_path / "shot.svg"
    command = [sys.executable, "-m", "coco_tui", "--cli", "screenshot", f"stdio:{shlex.join(mock_command())}"]
    flags = [
        "--select",
        "add",
        "--keys",
        "enter 20 tab 22 ctrl+r",
        "--size",
        "80x24",
        "--theme",
        "light",
        "-o",
        out,
    ]
    subprocess.run([*command, *flags], check=True, capture_output=True)
    assert "42" in " ".join(ET.parse(out).getroot().itertext()).split()
    assert "#faf9f9" in out.read_text()
    assert not list(private_home.rglob("coco.db"))
    failed = subprocess.run([*command[:-1], "stdio:false", "-o", out], capture_output=True, text=True)
    assert (failed.returncode, "exited with code 1" in failed.stderr) == (2, True)


@pytest.mark.parametrize("flags", [["--select", "add"], ["--view", "skills"]])
def test_a_screenshot_that_finds_nothing_to_open_on_a_failed_server_gives_the_failure(tmp_path, flags):
    command = [sys.executable, "-m", "coco_tui", "--cli", "screenshot", "stdio:no-such-server", *flags]
    done = subprocess.run([*command, "--keys", "enter", "-o", tmp_path / "a.svg"], capture_output=True)
    assert done.returncode == 2
    assert b"command not found: no-such-server" in done.stderr
