"""A collection holds a variable for each secret, and no variable stands for two."""

import json
from contextlib import closing

import pytest

from coco_tui.collections import file_format
from coco_tui.collections.saved_calls import add_recorded, import_collection
from coco_tui.config.server_spec import ServerSpec
from coco_tui.contract.masks import MASK
from coco_tui.secrets.secret_store import SecretStore
from coco_tui.store.call_secrets import add_call
from coco_tui.store.calls import CallRecord
from coco_tui.store.store import Store


@pytest.fixture
def store(tmp_path):
    with closing(Store(tmp_path / "coco.db", SecretStore(tmp_path / "s.json", use_keyring=False))) as store:
        yield store


def add_login(store, server, password):
    record = CallRecord(0, "tools/call", "login", "ok", 0, "", json.dumps({"password": MASK}), b"")
    add_call(store, server.id, record, "login", {"password": password})
    return add_recorded(store, "c", store.calls.ids()[0])


def test_recorded_calls_share_a_variable_only_for_the_same_secret(store):
    server = store.servers.save(ServerSpec(command=("a",)))
    named = [add_login(store, server, each).arguments["password"] for each in ("one", "two", "one", "two")]
    assert named == ["${PASSWORD}", "${PASSWORD_2}"] * 2
    store.calls.clear(server.id)
    assert add_login(store, server, "three").arguments["password"] == "${PASSWORD_3}"


def test_servers_share_no_variable_with_each_other_or_with_an_argument(store):
    a, b = (
        store.servers.save(ServerSpec(url=f"https://{each}.test", bearer_token=each * 9)) for each in "ab"
    )
    tokens = [add_login(store, server, "one").server["bearerToken"] for server in (a, b, a, b)]
    assert tokens == ["${MCP_TOKEN}", "${MCP_TOKEN_2}"] * 2
    local = store.servers.save(ServerSpec(command=("c",), env={"PASSWORD": "other-one"}))
    assert add_login(store, local, "one").server["env"] == {"PASSWORD": "${PASSWORD_2}"}


def test_an_import_stores_no_secret_and_names_the_new_variables(store, tmp_path):
    passwords = ["first-hidden1", "second-hidden2", "first-hidden1", "${PASSWORD}", "x-${SUFFIX}"]
    server = {
        "source": "stdio:run --api-key hidden3xyz",
        "env": {"DB_PASSWORD": "hidden4", "TOKEN": "${MINE}"},
    }
    calls = [{"tool": "login", "arguments": {"password": each}} for each in passwords]
    calls.append({"tool": "t", "server": "server:a", "result": {"access_token": "hidden5"}})
    calls.append(
        {"tool": "t", "server": {"source": "${URL}", "headers": {"Authorization": "Bearer hidden6"}}}
    )
    (path := tmp_path / "c.json").write_text(
        json.dumps({"cocoCollection": 1, "server": server, "calls": calls})
    )

    variables = import_collection(store, file_format.read(path), replace=False)

    saved = store.collections.get("c")
    assert [call.arguments["password"] for call in saved.calls[:5]] == [
        *("${PASSWORD_2}", "${PASSWORD_3}", "${PASSWORD_2}"),
        *passwords[3:],
    ]
    assert saved.calls[0].server["env"] == {"DB_PASSWORD": "${DB_PASSWORD}", "TOKEN": "${MINE}"}
    assert saved.calls[5].server == {"source": "server:a"}
    assert set(variables) == {"MCP_API_KEY", "DB_PASSWORD", "MCP_AUTHORIZATION", "PASSWORD_2", "PASSWORD_3"}
    assert not any(b"hidden" in each.read_bytes() for each in tmp_path.glob("coco.db*"))
    assert file_format.to_json(saved) == file_format.to_json(file_format.read(path))
