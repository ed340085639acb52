from dataclasses import replace

import pytest

from coco_tui.config.server_spec import ServerSpec
from coco_tui.errors import CocoError
from tests.support.history import bytes_on_disk, record

WITH_SECRETS = [
    ServerSpec(name="a", command=("srv", "--token", "hunter2-1"), env={"API_KEY": "hunter2-2"}),
    ServerSpec(name="a", url="https://me:hunter2-1@example.com/?key=hunter2-2", bearer_token="hunter2-3"),
    ServerSpec(name="a", url="https://example.com", headers={"X-Api-Key": "hunter2-1"}),
    ServerSpec(name="a", url="https://example.com/hunter2-1/mcp", bearer_token="hunter2-1"),
    ServerSpec(name="a", url="https://example.com/hunter2/mcp", headers={"X-Api-Key": "hunter2"}),
    ServerSpec(name="a", url="https://example.com/?x=hunter2%2F%2b", bearer_token="hunter2/+"),
    ServerSpec(name="a", url="https://example.com/hunter2-1", headers={"Cookie": "a=1; id=hunter2-1"}),
]


def stored_secrets(store):
    return store.secrets.file.read_text() if store.secrets.file.exists() else ""


@pytest.mark.parametrize("spec", WITH_SECRETS)
def test_secrets_stay_out_of_the_database_and_go_with_their_server(store, spec):
    saved = store.servers.save(spec)
    store.calls.add(saved.id, record())
    assert store.servers.reveal(saved) == spec
    assert b"hunter2" not in bytes_on_disk(store.database.path)
    assert "hunter2" in stored_secrets(store)
    store.servers.delete(saved)
    assert "hunter2" not in stored_secrets(store)
    assert not store.calls.ids(query="echo")


def test_a_server_is_found_by_an_address_that_repeats_its_token(store):
    saved = store.servers.save(ServerSpec(url="https://example.com/hunter2", bearer_token="hunter2"))
    assert store.servers.find("https://example.com/hunter2") == saved
    assert not store.servers.at_address(ServerSpec(url="https://example.com/other"))


def test_a_name_may_be_given_as_a_source(store, server):
    assert store.servers.find("server:weather") == server


def test_a_short_word_as_password_does_not_hide_its_namesakes(store):
    saved = store.servers.save(ServerSpec(name="shop", command=("db", "shop"), env={"DB_PASSWORD": "shop"}))
    assert (saved.name, saved.masked.command) == ("shop", ("db", "shop"))


def test_a_server_is_found_by_any_spelling(store):
    saved = store.servers.save(ServerSpec(command=("srv", "--port=3000")))
    store.servers.note_reported_name(saved.id, "weather")
    spellings = ["srv '--port=3000'", "srv   --port=3000", "stdio:srv --port=3000", "weather"]
    assert {store.servers.find(each).id for each in spellings} == {saved.id}


def test_two_matches_are_reported_not_guessed_between(store):
    for name in "ab":
        store.servers.save(ServerSpec(name=name, command=("srv",)))
    with pytest.raises(CocoError, match="2 saved servers match: a, b"):
        store.servers.find("srv")


def test_an_edit_keeps_the_history_and_drops_a_removed_secret(store):
    saved = store.servers.save(WITH_SECRETS[2])
    store.calls.add(saved.id, record())
    store.servers.save(replace(WITH_SECRETS[2], name="b", headers={}), saved)
    assert store.calls.get(1).server_name == "b"
    assert "hunter2" not in stored_secrets(store)


def test_a_taken_name_is_refused(store, server):
    with pytest.raises(CocoError, match="already saved"):
        store.servers.save(ServerSpec(name=server.name, command=("other",)))
