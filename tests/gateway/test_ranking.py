import json
import os
import socket
import struct
import sys
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from coco_tui.cli.serve import DEFAULT_MODEL
from coco_tui.gateway.ranking import ToolRanker
from tests.gateway.ranking_quality import EVERYDAY, HARD, real_tools, share_in_top
from tests.gateway.support import served, tool
from tests.support.scripted import until
from tests.support.shared import shared_path

TOOLS = {
    "disk__removeDirectory": tool("removeDirectory", "Takes it away for good."),
    "disk__read": tool("read", "Reads a file."),
    "mail__send": tool("send", "Sends an email.", inputSchema={"properties": {"cc": {"enum": ["everyone"]}}}),
    "sky__天气": tool("天气", "查询城市的天气预报"),
    "odd__x": tool("x", 7, title=["no"], inputSchema={"properties": {"\ud83d": {"items": 3, "enum": 1}}}),
}


def ranker_of(tools, model=""):
    ranker = ToolRanker(str(model), pytest.fail)
    ranker.update(tools)
    return ranker


@pytest.mark.parametrize(
    ("request_text", "best"),
    [
        ("erasing folders", "disk__removeDirectory"),
        ("what is in notes.txt", "disk__read"),
        ("tell jo@example.com", "mail__send"),
        ("everyone", "mail__send"),
        ("明天天气怎么样", "sky__天气"),
        ("odd__x", "odd__x"),
        ('NOT "email AND (', "mail__send"),
        ("name: email* -send ^", "mail__send"),
    ],
)
def test_words_find_a_tool_however_they_are_spelled(request_text, best):
    assert ranker_of(TOOLS).rank(request_text, 1).names == [best]


@given(st.text(st.sampled_from("\"'*()^:{}+-,\0\ud83d é_") | st.characters()))
@example("NEAR(a b, 2) OR")
def test_no_request_is_read_as_a_query(text):
    assert "mail__send" in ranker_of(TOOLS).rank(f"{text} email", 5).names


def test_a_deprecated_tool_comes_after_its_successor():
    described = {
        "old": "Scans barcodes. DEPRECATED: Use `scan` instead.",
        "lost": "Deprecated: use gone. Barcode",
    }
    tools = TOOLS | {f"up__{name}": tool(name, text) for name, text in described.items()}
    ranked = ranker_of(tools | {"up__scan": tool("scan")}).rank("barcode", 5).names
    assert sorted(ranked) == ["up__lost", "up__old", "up__scan"]
    assert ranked.index("up__scan") + 1 == ranked.index("up__old")


def test_an_update_forgets_what_is_gone():
    ranker = ranker_of(TOOLS)
    ranker.update({"disk__read": tool("read", "Reads a barcode.")})
    assert (ranker.rank("email file", 5).names, ranker.rank("barcode", 5).names) == ([], ["disk__read"])


@pytest.mark.parametrize("parts", [("tuning",), HARD, EVERYDAY])
def test_words_put_the_right_tool_in_the_top_five_for_seven_in_ten(parts):
    assert share_in_top(ranker_of(real_tools(shared_path("cases/contracts"))), 5, *parts) >= 0.7


@pytest.fixture
def extra():
    for module in ("onnxruntime", "tokenizers", "huggingface_hub"):
        pytest.importorskip(module, reason="needs the extra `semantic`")


async def test_meaning_puts_it_there_more_often(extra, pytestconfig):
    from huggingface_hub import hf_hub_download

    tools = real_tools(shared_path("cases/contracts"))
    folder = pytestconfig.cache.mkdir("model")
    try:
        for name in ("tokenizer.json", "onnx/model_quantized.onnx"):
            if not (folder / name).exists():
                hf_hub_download(DEFAULT_MODEL, name, local_dir=folder)
    except Exception as error:
        pytest.skip(f"needs {DEFAULT_MODEL} from the hub: {error}")
    ranker = ranker_of(tools, folder)
    with closing(ranker.semantic):
        await until(lambda: not ranker.semantic.disabled_reason)
        assert share_in_top(ranker, 5, *HARD) >= 0.8
        assert share_in_top(ranker, 5, *EVERYDAY) >= 0.85
        assert ranker.rank("bake sourdough", 5).names == []


def proto(*fields):
    """A protocol buffer, from pairs of a field's number and its value. All are below 128, or as short."""
    message = b""
    for number, value in fields:
        if isinstance(value, int):
            message += bytes([number << 3, value])
        else:
            data = value.encode() if isinstance(value, str) else value
            size = bytes([len(data)] if len(data) < 128 else [len(data) & 127 | 128, len(data) >> 7])
            message += bytes([number << 3 | 2]) + size + data
    return message


@pytest.fixture
def small_model(extra, tmp_path):
    """A real ONNX graph that looks each word up in a table, in which coffee and espresso are alike."""
    vectors = {"?": (0, 0), "coffee": (1, 0), "espresso": (1, 0), "tea": (0, 1), "oolong": (0, 1)}
    table = struct.pack("<10f", *(number for vector in vectors.values() for number in vector))
    graph = proto(
        (1, proto((1, "table"), (1, "input_ids"), (2, "hidden"), (4, "Gather"))),
        (2, "lookup"),
        (5, proto((1, 5), (1, 2), (2, 1), (8, "table"), (9, table))),
        (11, proto((1, "input_ids"), (2, proto((1, proto((1, 7))))))),
        (12, proto((1, "hidden"), (2, proto((1, proto((1, 1))))))),
    )
    (tmp_path / "model.onnx").write_bytes(proto((1, 8), (7, graph), (8, proto((2, 13)))))
    words = {"type": "WordLevel", "vocab": {word: n for n, word in enumerate(vectors)}, "unk_token": "?"}
    (tmp_path / "tokenizer.json").write_text(
        json.dumps({"version": "1.0", "model": words, "pre_tokenizer": {"type": "Whitespace"}})
    )
    return tmp_path


async def test_a_model_from_a_folder_finds_what_shares_no_word(upstream, small_model):
    server = await upstream(tools=[tool("brew", "Makes coffee")])
    async with served(model=small_model) as peer:
        found = await peer.find_until("espresso", lambda found: found["tools"])
        assert (found["ranking"], found["tools"][0]["name"]) == ("meaning and words", "up__brew")
        assert await peer.names("oolong") == []
        server.tools.append(tool("steep", "Makes tea"))
        server.out.say({"jsonrpc": "2.0", "method": "notifications/tools/list_changed"})
        assert (await peer.find_until("oolong", lambda found: found["tools"]))["tools"][0][
            "name"
        ] == "up__steep"
    assert peer.gateway.process.returncode == 0


async def test_a_tool_is_embedded_once_for_a_model_unless_the_cache_is_damaged(small_model, monkeypatch):
    from coco_tui.gateway.embedding_model import EmbeddingModel

    embedded, embed = [], EmbeddingModel.embed
    monkeypatch.setattr(
        EmbeddingModel, "embed", lambda self, text: embedded.append(text) or embed(self, text)
    )

    async def launch(**descriptions):
        embedded.clear()
        ranker = ranker_of({f"up__{n}": tool(n, text) for n, text in descriptions.items()}, small_model)
        with closing(ranker.semantic):
            await until(lambda: not ranker.semantic.disabled_reason)
            return sum(text.startswith("up ") for text in embedded), ranker.rank("espresso", 5).names

    assert await launch(a="coffee", b="tea") == (2, ["up__a"])
    assert await launch(a="tea") == (1, [])
    assert await launch(a="coffee", b="tea") == (0, ["up__a"])
    [cache] = Path(os.environ["XDG_CACHE_HOME"]).glob("coco-tui/*")
    cache.write_bytes(cache.read_bytes()[:100])
    assert await launch(a="coffee") == (1, ["up__a"])
    with (small_model / "tokenizer.json").open("a") as file:
        file.write(" ")
    assert await launch(a="coffee") == (1, ["up__a"])


async def test_a_broken_model_is_explained_and_words_take_over(upstream, small_model):
    await upstream()
    (small_model / "model.onnx").write_text("not a model")
    async with served(model=small_model) as peer:
        await peer.gateway.said("cannot be loaded")
        found = await peer.find("work")
    assert (found["ranking"], len(found["tools"])) == ("words", 1)
    assert "cannot be loaded" in found["notes"][0]


async def test_a_silent_hub_holds_up_neither_searching_nor_stopping(upstream, extra, tmp_path):
    await upstream()
    with socket.create_server(("127.0.0.1", 0)) as hub:
        variables = {"HF_ENDPOINT": f"http://127.0.0.1:{hub.getsockname()[1]}", "HF_HUB_ETAG_TIMEOUT": "900"}
        async with served(model="", HF_HOME=str(tmp_path), HF_HUB_OFFLINE="0", **variables) as peer:
            found = await peer.find_until("work", lambda found: "downloading" in found["notes"][0])
    assert (found["ranking"], len(found["tools"]), peer.gateway.process.returncode) == ("words", 1, 0)


def test_without_the_extra_it_says_so(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    ranked = ranker_of(TOOLS, DEFAULT_MODEL).rank("email", 1)
    assert ranked.names == ["mail__send"]
    assert "install '.[semantic]'" in ranked.disabled_reason
