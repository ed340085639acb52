"""Both halves of masking, through real commands: nothing true changes, and no secret is written."""

import json
import os
import random
import shlex
import string
import subprocess
import sys
from pathlib import Path

import pytest

from coco_tui.client import history
from coco_tui.contract.masks import MASK
from coco_tui.store.call_secrets import delete_call
from coco_tui.store.calls import CallRecord
from coco_tui.store.store import Store
from coco_tui.util import paths
from tests.capture.commands import COCO
from tests.support import secrets_server
from tests.support.secrets_server import ACCESS_TOKEN, ROW, TOOLS, spellings

SERVER = [sys.executable, "-IS", secrets_server.__file__]
SOURCE = "stdio:" + shlex.join(SERVER)
NAMES = ["DB_PASSWORD", "SECRET_KEY", "S3_KEY", "API_TOKEN", "PGPASSWORD", "APP_SECRET"]
WEAK = ["1234", "development", "prometheus", "reports/2026/q3.csv", "shop", "postgres://shop:shop@db/shop"]
PASSWORD, PIN = "hunter2-x9", "open5esame"
LOGIN = ("login", "-a", f"password={PASSWORD}", "-a", f"pin={PIN}")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def coco(*arguments, **environment):
    done = subprocess.run([*COCO, *arguments], capture_output=True, text=True, env=os.environ | environment)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("seed", range(2))
def test_whatever_the_settings_hold_the_truth_stays_and_no_file_holds_a_secret(
    seed, private_home, monkeypatch
):
    chance = random.Random(seed)
    planted = "".join(
        chance.choices(string.ascii_letters + string.digits + "+/?>~", k=chance.randint(24, 40))
    )
    Path("clean.json").write_text(json.dumps({"tools": TOOLS}))
    for name, value in zip(NAMES, chance.sample(WEAK, len(WEAK)), strict=True):
        monkeypatch.setenv(name, value)
    settings = [*zip(NAMES, chance.sample(WEAK, len(WEAK)), strict=True), ("PLANTED_TOKEN", planted)]
    coco("servers", "add", "s", SOURCE, *(f"--env={name}={value}" for name, value in settings))
    monkeypatch.setenv("PLANTED_TOKEN", planted)

    coco("snapshot", "server:s", "--out", "snapshot.json")
    assert json.loads(Path("snapshot.json").read_text())["tools"] == TOOLS
    assert json.loads(coco("diff", "clean.json", "server:s"))["changes"] == []
    live = json.loads(coco("call", "server:s", *LOGIN))["structuredContent"]
    assert (live["row"], live["access_token"], live["said"]) == (ROW, ACCESS_TOKEN, f"{PASSWORD} {PIN}")
    assert all(MASK in each for each in live["echo"])

    Path("history.json").write_text(coco("history"))
    [stored] = json.loads(Path("history.json").read_text())
    kept = stored["result"]["structuredContent"]
    assert (kept["row"], kept["nextPageToken"]) == (ROW, "page-2-of-9")
    assert stored["result"]["content"][0]["text"] == json.dumps(kept, indent=1)
    coco("collections", "add", "c", str(stored["id"]))
    coco("collections", "export", "c", "--out", "c.json")
    [saved] = json.loads(Path("c.json").read_text())["calls"]
    assert saved["arguments"] == {"password": "${PASSWORD}", "pin": "${PIN}"}
    Path("run.json").write_text(coco("run", "c", "--json", PASSWORD=PASSWORD, PIN=PIN))
    assert json.loads(Path("run.json").read_text())["calls"][0]["verdict"] == "passed"
    coco("call", "stdio", *LOGIN, "--", *COCO, "capture", "-o", "capture.jsonl", "--", *SERVER)
    replay = coco("replay", "capture.jsonl", SOURCE, "--compare", "--json", PASSWORD=PASSWORD, PIN=PIN)
    Path("replay.json").write_text(replay)
    keys = f"enter tab tab {PIN} tab {PASSWORD} ctrl+r"
    coco("screenshot", "server:s", "--keys", keys, "--size", "160x90", "--out", "screen.svg")
    assert "access_token" in Path("screen.svg").read_text()

    written = [path for top in (Path(), private_home) for path in top.rglob("*") if path.is_file()]
    assert paths.default_database() in written
    for path in set(written) - {paths.secrets_file()}:
        content = path.read_bytes().lower()
        for secret in (PASSWORD, PIN, ACCESS_TOKEN, *(each[8:-4] for each in spellings(planted))):
            assert secret.lower().encode() not in content, (path, secret)


def test_a_recorded_secret_is_kept_for_a_replay_and_goes_with_its_call_or_server():
    coco("servers", "add", "s", SOURCE)
    coco("call", "server:s", *LOGIN)
    coco("call", "server:s", "login", "-a", "password=1234")
    store = Store()
    recorded = history.call_of(store.calls.get(1).record)
    assert recorded.arguments == {"password": MASK, "pin": MASK}
    assert history.unmasked_call(store, 1, recorded).arguments == {"password": PASSWORD, "pin": PIN}
    delete_call(store, 1)
    store.close()
    assert PASSWORD not in paths.secrets_file().read_text()
    assert json.loads(coco("history", "--show-secrets"))[0]["arguments"] == {"password": "1234"}
    coco("servers", "remove", "s")
    assert not any(json.loads(paths.secrets_file().read_text())["secrets"].values())


def test_no_file_holds_the_secrets_of_a_written_request(private_home):
    secrets = "sesame", "c00k1e", "kX9f2Qm7LpzR4vT8wYb1Nc"
    note = "curl -u ana:{} -H 'Cookie: a=1; sid={}' 'https://x.test/?sig={}'".format(*secrets)
    coco("servers", "add", "s", "stdio", "--", *COCO, "capture", "-o", "capture.jsonl", "--", *SERVER)
    coco("call", "server:s", *LOGIN, "-a", f"note={note}", "--no-validate")
    [stored] = json.loads(coco("history"))
    assert (
        stored["arguments"]["note"] == f"curl -u ana:{MASK} -H 'Cookie: {MASK}' 'https://x.test/?sig={MASK}'"
    )
    assert MASK in Path("capture.jsonl").read_text()
    written = {path for top in (Path(), private_home) for path in top.rglob("*") if path.is_file()}
    for path in written - {paths.secrets_file()}:
        assert not any(each.encode() in path.read_bytes() for each in secrets), path


def test_a_call_that_was_stored_in_clear_is_masked_on_its_way_out():
    coco("servers", "add", "s", SOURCE)
    store = Store()
    reply = json.dumps({"result": {"access_token": ACCESS_TOKEN}}).encode()
    store.calls.add(
        1,
        CallRecord(
            0, "tools/call", "login", "ok", 0, "", f'{{"password":"{PASSWORD}"}}', reply, is_masked=False
        ),
    )
    store.close()
    coco("collections", "add", "c", "1")
    for output in (coco("history"), coco("history", "--text"), coco("collections", "export", "c")):
        assert ("password" in output, PASSWORD in output, ACCESS_TOKEN in output) == (True, False, False)


def test_show_secrets_turns_masking_off_for_the_output_and_a_capture():
    planted, capture = "q7Zk2mWp9XvT4bLr8NcY", ["capture", "--show-secrets", "-o", "c.jsonl", "--", *SERVER]
    assert planted in coco(
        "call", "stdio", *LOGIN, "--show-secrets", "--", *COCO, *capture, PLANTED_TOKEN=planted
    )
    assert all(each in Path("c.jsonl").read_text() for each in (planted, PASSWORD, ACCESS_TOKEN))
