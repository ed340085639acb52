"""Whatever a parser is given, it returns a result or raises a CocoError."""

import asyncio
import base64
import csv
import io
import re
from contextlib import suppress

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from coco_tui.client.oauth.claims import read_jwt
from coco_tui.client.responder import ELICITATION, SAMPLING
from coco_tui.client.scripted_answers import ScriptedAnswers
from coco_tui.collections import captures, expectations, file_format
from coco_tui.config.importers.yaml_syntax import parse_yaml
from coco_tui.contract.frontmatter import body_of, read_frontmatter
from coco_tui.errors import CocoError
from coco_tui.reports.gate import Gate
from coco_tui.schema import patterns
from coco_tui.schema.file_values import JSON, TEXT, ArgumentFile
from coco_tui.schema.typed_arguments import typed_values
from coco_tui.tui.system.key_config import read_keys
from coco_tui.util import files
from coco_tui.util.csv_rows import looks_like_csv, parse_csv
from coco_tui.util.json_paths import ParsedTexts, parse_loose_path, parse_path, prune
from coco_tui.util.jsonvalue import dumps, loads
from coco_tui.util.tracebacks.finding import find_crash, readable, unboxed
from tests.cli.test_nested_arguments import SCHEMA
from tests.collections.test_file_schema import FULL
from tests.support.strategies import damaged, damaged_json, damaged_text

quick = settings(max_examples=200)
ODD = ["", " ", "\0", "\n", "\ud800", "é", "²", "٣", "\U0001f600", "-1", "0", "1e999", "9" * 20, "9" * 5000]
DOCUMENT = {
    "id": 1,
    "a": [1.5, "#b", None, {"a": 10**400}],
    "content": [{"type": "text", "text": "a,b\n1,2"}],
}


def made_of(words, *others):
    """Texts that are joined from a grammar's own tokens and from odd ones."""
    tokens = st.sampled_from([*words.split(), *others])
    return st.lists(tokens | tokens | st.sampled_from(ODD), max_size=8).map("".join)


def filling(templates, parts):
    """Sound texts in which each % is replaced, so that the parser gets as far as that place."""
    return st.builds(lambda text, part: text.replace("%", part), st.sampled_from(templates), parts)


PATH_PARTS = made_of(r"""$ @ . .. * [ ] ( ) ? , : ' " \ \u d800 a 1 == < && ! length( .a .json .csv""")
PATHS = filling(
    [
        "%",
        "$%",
        "$.a[%]",
        "$.a[::%]",
        "$..[?@<%]",
        "$..[?%]",
        "$['%']",
        '$["%"]',
        "$..[?search(@,'%')]",
        "a.%",
    ],
    PATH_PARTS | st.sampled_from(ODD),
)
YAML = filling(
    ["%", "a: %", "a:\n  - %", 'a: "%"', "%: 1", "a: &x {b: 1}\nc: {%}", "a: |%\n  b"],
    made_of(
        r"""[ ] { } , ' " # | > &x *x ! !!int %YAML \ \U \ud800 FFFFFFFF 0x a""", ": ", "- ", "? ", "<<: "
    )
    | st.sampled_from([*ODD, "0x" + "f" * 5000, r"\UFFFFFFFF"]),
)


@quick
@given(PATHS, st.sampled_from([parse_path, parse_loose_path]))
def test_json_paths(text, parse):
    with suppress(CocoError):
        query = parse(text)
        assert len(query.select(DOCUMENT)) <= 1 or not query.is_singular
        prune(DOCUMENT, [query])


@quick
@given(st.sampled_from(["", "tool-removed:", "a-b: "]), PATHS)
def test_accept_patterns(rule, path):
    with suppress(CocoError):
        gate = Gate(["error"], accept=[rule + path])
        assert gate.accepts("tool-removed", ("a", 1, "a")) == (not gate.unused())


@quick
@given(
    filling(
        ["%", "[%]", "[^%-a]", "a{%}", "a{1,%}", "(?<%>a)", "(a)\\%", r"\p{%}", r"\u{%}", "(?<=%)", "(?%:a)"],
        made_of(r"( ) [ ] { } (?<n> \k<n> \1 \ \c \x \b \W \p{L} Script= ^ $ * + ? | - . a i {2}")
        | st.sampled_from(ODD),
    )
)
def test_ecma_patterns(pattern):
    with suppress(CocoError):
        assert patterns.matches(pattern, "aa é\n") in (True, False)
        assert patterns.read(pattern).tree is not None


@quick
@given(damaged_json(FULL))
def test_collection_files(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "fuzzed.coco.json"
    path.write_bytes(text.encode(errors="backslashreplace"))
    try:
        collection = file_format.read(path)
    except CocoError:
        return
    with suppress(CocoError):
        captures.check_variables(collection.calls)
    for call in file_format.to_json(collection)["calls"]:
        for expectation in call.get("expect", ()):
            with suppress(CocoError):
                expectations.check(expectation, DOCUMENT, {"id": "x"}, ParsedTexts())
    path.write_bytes(file_format.to_bytes(collection))
    assert len(file_format.read(path).calls) == len(collection.calls)


def written(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "fuzzed"
    path.write_bytes(text.encode(errors="backslashreplace"))
    return path


ANSWERS = {"elicitation": [{"action": "accept", "content": {"a": 1}}], "sampling": ["Yes", {"model": "m"}]}


@quick
@given(damaged_json(ANSWERS))
def test_answer_files(tmp_path_factory, text):
    try:
        answers = ScriptedAnswers(files.read_json(written(tmp_path_factory, text)))
    except CocoError:
        return
    form = {"requestedSchema": {"properties": {"b": {"default": 2}}}}
    assert asyncio.run(answers.answer("s", ELICITATION, form))["action"] in ("accept", "decline", "cancel")
    with suppress(CocoError):
        assert isinstance(asyncio.run(answers.answer("s", SAMPLING, {})), dict)


@quick
@given(damaged_json(DOCUMENT), st.binary(max_size=2))
def test_argument_files(tmp_path_factory, text, start):
    file = ArgumentFile(tmp_path_factory.getbasetemp(), start + text.encode(errors="backslashreplace"))
    with suppress(CocoError):
        assert file.value(TEXT).encode() == file.data
        assert loads(dumps(file.value(JSON))) == file.value(JSON)


@quick
@given(damaged_text('[keys]\nrun = ["ctrl+e", "f5"]\nsend_raw = "S"\nclear_log = []\n'))
@example("[keys]\nrun = " + "9" * 5000)
def test_key_configs(tmp_path_factory, text):
    with suppress(CocoError):
        keys = read_keys(written(tmp_path_factory, text))
        assert all(isinstance(key, str) and key for each in keys.values() for key in each)


def jwt_of(claims):
    return f"e30.{base64.urlsafe_b64encode(dumps(claims).encode()).decode().rstrip('=')}.c2ln"


CLAIMS = {"sub": "a", "aud": ["b"], "exp": 4e9, "nbf": 1}


@quick
@given(damaged(CLAIMS).map(jwt_of) | damaged_text(jwt_of(CLAIMS)))
def test_token_files(tmp_path_factory, text):
    with suppress(CocoError):
        token = read_jwt(str(written(tmp_path_factory, text + "\r\n")), "the token")
        assert re.fullmatch(r"[\w=-]*(\.[\w=-]*){2}", token, re.ASCII)


@pytest.mark.parametrize("form", ['"%s"', "TOKEN=%s", "Bearer %s", '{"id_token": "%s", "a": "b"}', "%s\nabc"])
def test_a_token_file_with_more_than_the_token_is_refused(tmp_path_factory, form):
    token = jwt_of(CLAIMS)
    assert read_jwt(str(written(tmp_path_factory, f"\ufeff{token}\r\n")), "the token") == token
    with pytest.raises(CocoError, match="holds more than a JWT"):
        read_jwt(str(written(tmp_path_factory, form % token)), "the token")


@quick
@given(YAML)
def test_yaml_configs(text):
    try:
        value = parse_yaml(text)
    except CocoError:
        return
    assert loads(dumps(value)) == value


@quick
@given(YAML)
@example("a: 12e4567")
@example("a: 0x" + "f" * 5000)
def test_skill_frontmatter(text):
    skill = f"---\n{text}\n---\nBody"
    assert body_of(skill).endswith("Body")
    try:
        fields = read_frontmatter(skill)
    except CocoError:
        return
    assert loads(dumps(fields)).keys() == fields.keys()


@quick
@given(
    filling(
        [
            'Traceback (most recent call last):\n  File "a.py", line %, in f\n    x\nValueError: no',
            'Traceback (most recent call last):\n  File "%", line 1\n%',
            "╭─ Traceback (most recent call last) ─╮\n│ /a.py:% in f │\n│ ❱ % x │\n╰─╯\nValueError: no",
            "/a.js:%\n  x\n  ^\n\nError: no\n    at f (/a.js:%:1)\n\nNode.js v22.0.0",
            "Error: %\n    at %",
        ],
        made_of("│ ╭ ╰ : ( ) | + file:// [ a", "\x1b[", "\r") | st.sampled_from(ODD),
    ).flatmap(damaged_text)
)
def test_tracebacks(text):
    crash = find_crash(text)
    assert crash is None or crash.error
    assert isinstance(readable(text) + unboxed(text), str)


@quick
@given(
    st.dictionaries(
        filling(
            ["%", "issue.%", "issue.labels[%]", "issue.labels[0].rank", "meta.%", 'meta["%"]', "q%"],
            made_of(r"""issue labels . [ ] [0] [] " ' \ * $ a""") | st.sampled_from(ODD),
        ),
        st.sampled_from([*ODD, "null", "[]", "{}", "[1", '{"labels": 1}']),
        max_size=3,
    )
)
def test_nested_arguments(texts):
    with suppress(CocoError):
        assert bool(typed_values(SCHEMA, texts)) <= bool(texts)


@quick
@given(filling(["%", "a,b\n%", "a;a\n%;%\n1;2", "%\n1,2,3"], made_of('a , ; " 1.5', "\t", "\r", "\ufeff")))
def test_csv(text):
    assert looks_like_csv(text) in (True, False)
    rows = parse_csv(text)
    assert rows is None or len(loads(dumps(rows))) == len(rows)


@given(st.lists(st.tuples(*[st.text('a,;"\n\r é', min_size=1).map("x{}".format)] * 2), max_size=3))
def test_written_csv_is_read_back(rows):
    csv.writer(file := io.StringIO()).writerows([("a", "b"), *rows])
    assert parse_csv(file.getvalue()) == [{"a": a, "b": b} for a, b in rows]
