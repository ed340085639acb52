from dataclasses import replace

import pytest

from coco_tui.errors import CocoError
from coco_tui.server_spec import ServerSpec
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


def stored_secrets(library):
    return library.secrets.file.read_text() if library.secrets.file.exists() else ""


@pytest.mark.parametrize("spec", WITH_SECRETS)
def test_secrets_stay_out_of_the_database_and_go_with_their_server(library, spec):
    saved = library.servers.save(spec)
    library.calls.add(saved.id, record())
    assert library.servers.reveal(saved) == spec
    assert b"hunter2" not in bytes_on_disk(library.database.path)
    assert "hunter2" in stored_secrets(library)
    library.servers.delete(saved)
    assert "hunter2" not in stored_secrets(library)
    assert not library.calls.ids(query="echo")


def test_a_server_is_found_by_an_address_that_repeats_its_token(library):
    saved = library.servers.save(ServerSpec(url="https://example.com/hunter2", bearer_token="hunter2"))
    assert library.servers.find("https://example.com/hunter2") == saved
    assert not library.servers.at_address(ServerSpec(url="https://example.com/other"))


def test_a_name_may_be_given_as_a_source(library, server):
    assert library.servers.find("server:weather") == server


def test_a_short_word_as_password_does_not_hide_its_namesakes(library):
    saved = library.servers.save(ServerSpec(name="shop", command=("db", "shop"), env={"DB_PASSWORD": "shop"}))
    assert (saved.name, saved.masked.command) == ("shop", ("db", "shop"))


def test_a_server_is_found_by_any_spelling(library):
    saved = library.servers.save(ServerSpec(command=("srv", "--port=3000")))
    library.servers.note_reported_name(saved.id, "weather")
    spellings = ["srv '--port=3000'", "srv   --port=3000", "stdio:srv --port=3000", "weather"]
    assert {library.servers.find(each).id for each in spellings} == {saved.id}


def test_two_matches_are_reported_not_guessed_between(library):
    for name in "ab":
        library.servers.save(ServerSpec(name=name, command=("srv",)))
    with pytest.raises(CocoError, match="2 saved servers match: a, b"):
        library.servers.find("srv")


def test_an_edit_keeps_the_history_and_drops_a_removed_secret(library):
    saved = library.servers.save(WITH_SECRETS[2])
    library.calls.add(saved.id, record())
    library.servers.save(replace(WITH_SECRETS[2], name="b", headers={}), saved)
    assert library.calls.get(1).server_name == "b"
    assert "hunter2" not in stored_secrets(library)


def test_a_taken_name_is_refused(library, server):
    with pytest.raises(CocoError, match="already saved"):
        library.servers.save(ServerSpec(name=server.name, command=("other",)))
