import base64
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coco_tui.config.server_spec import ServerSpec
from coco_tui.store import search_index
from coco_tui.store.calls import UnknownCall
from tests.support.history import bytes_on_disk, record

ERROR = b'{"jsonrpc":"2.0","id":1,"error":{"code":-32001,"message":"Quota spent","data":{"plan":"basic"}}}'
IMAGE = {"type": "image", "mimeType": "image/png", "data": base64.b64encode(b"i\xb7\x1d" * 200_000).decode()}


def test_ids_are_newest_first_and_of_one_server(store, server):
    other = store.servers.save(ServerSpec(command=("other",)))
    for owner in (server, other, server):
        store.calls.add(owner.id, record())
    assert list(store.calls.ids()) == [3, 2, 1]
    assert list(store.calls.ids(server.id)) == list(store.calls.ids(server.id, "echo")) == [3, 1]


def test_each_gives_small_and_large_calls_in_the_order_asked_and_skips_deleted_ones(store, server):
    for number in range(450):
        store.calls.add(server.id, record(text=f"{number} " * (20_000 if number % 100 == 7 else 1)))
    store.calls.delete(300)
    ids = [*range(450, 200, -1), *range(1, 201)]
    assert list(store.calls.each(iter(ids))) == [store.calls.get(each) for each in ids if each != 300]


def test_a_summary_is_light_and_the_call_is_whole(store, server):
    large = record(arguments={"a": "x" * 50_000}, text="y" * 5000)
    store.calls.add(server.id, large)
    summary = store.calls.summary(1)
    assert (summary.name, summary.arguments) == ("echo", large.arguments[: 2**14])
    assert store.calls.get(1) == (1, server.id, "weather", large)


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
def test_a_word_or_part_of_one_finds_its_call(store, server, stored, query):
    store.calls.add(server.id, stored)
    store.calls.add(server.id, record(name="other"))
    assert list(store.calls.ids(query=query)) == [1]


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
def test_what_a_call_does_not_say_finds_nothing(store, server, query):
    store.calls.add(server.id, record(text="first\nsecond"))
    store.calls.add(server.id, record(reply=json.dumps({"data": IMAGE["data"]}).encode()))
    assert list(store.calls.ids(query=query)) == []


@given(st.text(st.sampled_from('aÉж東🌧 \n"/\\'), max_size=30), st.integers(0, 400), st.booleans())
def test_a_word_is_found_wherever_a_large_reply_is_cut(text, shift, escaped):
    padded = "." * (4 * search_index._PIECE - shift) + text + "." * 2000
    index = search_index.index_of("", b"", json.dumps(padded, ensure_ascii=escaped).encode())
    assert all(word in index for word in search_index.words_of(text))


@pytest.mark.parametrize("way", ["delete", "clear"])
def test_a_deleted_call_leaves_the_files_at_once(store, server, way):
    other = store.servers.save(ServerSpec(command=("other",)))
    store.calls.add(server.id, record(arguments={"a": "confidential"}, text="confidential " * 9000))
    store.calls.add(other.id, record(text="kept"))
    assert b"confidential" in bytes_on_disk(store.database.path)
    getattr(store.calls, way)(1)
    assert b"confidential" not in bytes_on_disk(store.database.path)
    assert list(store.calls.ids()) == list(store.calls.ids(query="kept")) == [2]
    assert store.calls.summary(1) is None
    with pytest.raises(UnknownCall):
        store.calls.get(1)
