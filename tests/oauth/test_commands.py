import os
import pty
import subprocess
import sys

import httpx2
import pytest

from coco_tui.config.oauth_settings import OAuthSettings
from coco_tui.config.server_spec import ServerSpec
from coco_tui.store.store import Store
from tests.oauth.support import COCO, approve, coco, query

PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}


def login(*arguments):
    with subprocess.Popen([*COCO, "login", *arguments], stdin=subprocess.PIPE, **PIPES) as process:
        url = process.stdout.readline().strip()
        _, said = process.communicate(f"\r\nnonsense\r\n{approve(url)}")
    assert process.returncode == 0, said
    assert "holds no code" in said
    return query(url)


def test_after_login_a_call_needs_no_flag_and_no_sdk_until_logout(guarded):
    login(guarded)
    command = [sys.executable, "-X", "importtime", *COCO[1:], "call", guarded, "summary"]
    called = subprocess.run(command, **PIPES)
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in called.stderr.splitlines()}
    assert called.returncode == 0
    assert "httpx2" in imported
    assert not imported & {"mcp", "keyring", "pydantic"}
    assert "Forgot" in coco("logout", guarded).stderr
    refused = coco("call", guarded, "summary", "--oauth")
    assert refused.returncode == 2
    assert "coco-mcp --cli login" in refused.stderr


def test_at_the_end_of_input_login_keeps_waiting_for_the_callback(guarded, free_port):
    command = [*COCO, "login", guarded, "--callback-port", str(free_port)]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, **PIPES) as process:
        page = httpx2.get(process.stdout.readline().strip(), follow_redirects=True)
        assert (page.url.port, process.wait()) == (free_port, 0)


def test_login_has_a_time_limit(site):
    late = coco("login", site.url, "--wait", "0.1")
    assert late.returncode == 2
    assert "not finished in 0.1 s" in late.stderr


def test_on_a_terminal_the_oauth_flag_signs_in_and_stdout_stays_the_result(guarded):
    keyboard, terminal = pty.openpty()
    command = [*COCO, "call", guarded, "summary", "--oauth"]
    with subprocess.Popen(command, stdin=terminal, stderr=terminal, stdout=subprocess.PIPE) as process:
        os.close(terminal)
        with open(keyboard, closefd=False) as screen:
            url = next(line.strip() for line in screen if line.startswith("http"))
        os.write(keyboard, f"{approve(url)}\n".encode())
        assert process.stdout.read().startswith(b"{")
    os.close(keyboard)
    assert process.returncode == 0


def test_login_saves_its_oauth_settings_with_the_server_and_no_secret_in_the_database(
    guarded, tmp_path, monkeypatch
):
    monkeypatch.setenv("SECRET", "coco-secret")
    store = Store(tmp_path / "coco.db")
    store.servers.save(ServerSpec(name="weather", url=guarded))
    source = "server:weather", "--db", str(tmp_path / "coco.db")
    login(*source, "--client-id", "coco-client", "--client-secret-env", "SECRET", "--timeout", "33")
    assert login(*source, "--scope", "weather:read")["client_id"] == "coco-client"
    oauth = OAuthSettings("coco-client", "coco-secret", scopes="weather:read")
    assert store.servers.reveal(store.servers.find("weather")) == ServerSpec(
        name="weather", url=guarded, oauth=oauth
    )
    store.close()
    assert b"coco-secret" not in (tmp_path / "coco.db").read_bytes()


@pytest.mark.parametrize("name", ["login", "logout", "probe"])
def test_a_stdio_source_is_refused_with_a_reason(name):
    refused = coco(name, "stdio:true")
    assert refused.returncode == 2
    assert "only an HTTP server" in refused.stderr


def test_probe_names_its_login_flag_and_says_where_it_keeps_the_credentials(guarded):
    assert "add --login" in coco("probe", guarded).stderr
    with subprocess.Popen([*COCO, "probe", guarded, "--login"], stdin=subprocess.PIPE, **PIPES) as process:
        url = next(line.strip() for line in process.stderr if line.startswith("http"))
        _, said = process.communicate(f"{approve(url)}\n")
    assert process.returncode == 0, said
    assert "Stored the credentials in the file" in said
    assert "add --login" not in said
