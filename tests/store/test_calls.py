import base64
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coco_tui.server_spec import ServerSpec
from coco_tui.store import words
from coco_tui.store.calls import UnknownCall
from tests.support.history import bytes_on_disk, record

ERROR = b'{"jsonrpc":"2.0","id":1,"error":{"code":-32001,"message":"Quota spent","data":{"plan":"basic"}}}'
IMAGE = {"type": "image", "mimeType": "image/png", "data": base64.b64encode(b"i\xb7\x1d" * 200_000).decode()}


def test_ids_are_newest_first_and_of_one_server(library, server):
    other = library.servers.save(ServerSpec(command=("other",)))
    for owner in (server, other, server):
        library.calls.add(owner.id, record())
    assert list(library.calls.ids()) == [3, 2, 1]
    assert list(library.calls.ids(server.id)) == list(library.calls.ids(server.id, "echo")) == [3, 1]


def test_a_summary_is_light_and_the_call_is_whole(library, server):
    large = record(arguments={"a": "x" * 5000}, text="y" * 5000)
    library.calls.add(server.id, large)
    summary = library.calls.summary(1)
    assert (summary.name, summary.arguments) == ("echo", large.arguments[:200])
    assert library.calls.get(1) == (1, server.id, "weather", large)


@pytest.mark.parametrize(
    ("stored", "query"),
    [
        (record(name="get_forecast"), "FORECA"),
        (record(name="weather://report/Oslo"), "weather://report"),
        (record(arguments={"city": "Tromsø"}), "TROMSØ"),
        (record(arguments={"city": 1}), "city"),
        (record(arguments={"n": 2**70}), str(2**70)),
        (record(text="Die Straße"), "STRASSE"),
        (record(text="cafe\u0301"), "café"),
        (record(text="今日の東京の天気"), "東京"),
        (record(text="rain 🌧 today"), "🌧"),
        (record(text=json.dumps({"city": "Ålesund🌧"})), "ålesund🌧"),
        (record(text="C:\\users\\nobody"), "C:\\users\\nobody"),
        (record(text="100%_sure"), "0%_s"),
        (record(text="why?*not"), "y?*n"),
        (record(text="first\nsecond"), "second first"),
        (record(text="lone \ud800 half"), "half"),
        (record(reply=ERROR), "quota"),
        (record(reply=ERROR), "-32001 basic"),
        (record(reply=b"", failure="timeout: no reply"), "timeout"),
        (record(text="x" * 900_000 + "Nådel" + "x" * 900_000), "nådel"),
        (record(text=json.dumps(["Ærø/a"] * 50_000 + ["Émile/b"]).replace("/", "\\/")), "émile"),
        (record(reply=json.dumps({"result": {"content": [IMAGE, {"text": "after"}]}}).encode()), "after"),
    ],
)
def test_a_word_or_part_of_one_finds_its_call(library, server, stored, query):
    library.calls.add(server.id, stored)
    library.calls.add(server.id, record(name="other"))
    assert list(library.calls.ids(query=query)) == [1]


@pytest.mark.parametrize(
    "query",
    [
        "jsonrpc",
        "result",
        "content",
        "text",
        "type",
        "complete",
        "false",
        "null",
        "987654",
        "abcd",
        "%",
        '"',
        "nsec",
        "f*t",
        "f?rst",
    ],
)
def test_what_a_call_does_not_say_finds_nothing(library, server, query):
    library.calls.add(server.id, record(text="first\nsecond"))
    library.calls.add(server.id, record(reply=json.dumps({"data": IMAGE["data"]}).encode()))
    assert list(library.calls.ids(query=query)) == []


@given(st.text(st.sampled_from('aÉж東🌧 \n"/\\'), max_size=30), st.integers(0, 400), st.booleans())
def test_a_word_is_found_wherever_a_large_reply_is_cut(text, shift, escaped):
    padded = "." * (4 * words._PIECE - shift) + text + "." * 2000
    index = words.index_of("", b"", json.dumps(padded, ensure_ascii=escaped).encode())
    assert all(word in index for word in words.words_of(text))


@pytest.mark.parametrize("way", ["delete", "clear"])
def test_a_deleted_call_leaves_the_files_at_once(library, server, way):
    other = library.servers.save(ServerSpec(command=("other",)))
    library.calls.add(server.id, record(arguments={"a": "confidential"}, text="confidential " * 9000))
    library.calls.add(other.id, record(text="kept"))
    assert b"confidential" in bytes_on_disk(library.database.path)
    getattr(library.calls, way)(1)
    assert b"confidential" not in bytes_on_disk(library.database.path)
    assert list(library.calls.ids()) == list(library.calls.ids(query="kept")) == [2]
    assert library.calls.summary(1) is None
    with pytest.raises(UnknownCall):
        library.calls.get(1)
