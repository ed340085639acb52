"""Patterns are read as ECMA-262 reads them, and take bounded time. The expected answers are Node's."""

import json
import shutil
import subprocess

import pytest

from coco_tui.schema import patterns
from coco_tui.schema.errors import UnusableSchema
from coco_tui.schema.patterns import matches, read
from coco_tui.schema.validation import Validator
from coco_tui.util.patterns import UnusablePattern

# Each with a text that it is found in, and one that it is not.
ECMA = [
    (r"^[0-9a-f]{7}$", "f94a203", "f94a203\n"),
    (r"^\w+$", "Jose", "José"),
    (r"\bAPI\b", "调用API接口", "APIs"),
    (r"a\B", "ab", "aé"),
    (r"^\d$", "3", "\u0663"),
    (r"^\s$", "\ufeff", "\x85"),
    (r"^.$", "😀", "\r"),
    (r"^[^]$", "\n", ""),
    (r"^[]|a", "a", "]"),
    (r"^\u{1F600}\uD83D\uDE00$", "😀😀", "u{1F600}"),
    (r"^(?<q>['x])a\k<q>$", "'a'", "'ax"),
    (r"^(a)?b\1$", "b", "ab"),
    (r"^(?:(a)|b)+\1$", "ab", "aba"),
    (r"^(?:(?<n>a)|(?<n>b))\k<n>$", "bb", "ba"),
    (r"(?<=\1(a|b))c", "aac", "abc"),
    (r"^\cJ\0[\b]$", "\n\0\b", "cJ0b"),
    (r"^[^\W\d]\P{Lu}\p{Script=Han}$", "_é调", "1é调"),
    (r"^(?i:k)k$", "\u212ak", "kK"),
    (r"(?m:^a$)(?s:.)", "b\ra\n", "ba\n"),
    (r"^[a&&b][[]$", "&[", "c["),
]
FOREIGN = [
    (r"^[\w-.]+$", "a-.", "/"),
    (r"^\_\-{a}$", "_-{a}", "_-a"),
    (r"^(?P<n>a)(?P=n)$", "aa", "a"),
    (r"(?i)\Aab\Z", "AB", "AabZ"),
    (r"^\p{Han}\pL$", "调a", "aa"),
]
MALFORMED = ["(", ")", "[", "\\", "a++", "(?>a)", "[[:alpha:]]", "a{,2}", "a{2,1}", "[b-a]", r"\h", r"\1"]
MALFORMED += [r"\k<n>", r"\p{Nothing}", r"\u{110000}", "(?<n>a)(?<n>b)", "(?=a)*"]
SLOW = "^(a|aa)+$"


@pytest.fixture(autouse=True)
def overruns(monkeypatch):
    monkeypatch.setattr(patterns, "_time_budget", patterns._TimeBudget())
    return patterns._time_budget


@pytest.mark.parametrize(("pattern", "found", "missed"), ECMA + FOREIGN)
def test_a_pattern_validates_values_and_keys(pattern, found, missed):
    keys = Validator({"patternProperties": {pattern: {}}, "unevaluatedProperties": False})
    assert [Validator({"pattern": pattern}).accepts(text) for text in (found, missed)] == [True, False]
    assert [keys.accepts({text: 1}) for text in (found, missed)] == [True, False]
    assert bool(read(pattern).tree.foreign) == ((pattern, found, missed) in FOREIGN)


@pytest.mark.parametrize("pattern", MALFORMED)
def test_a_pattern_with_no_certain_meaning_is_not_guessed_at(pattern):
    assert read(pattern).is_malformed
    with pytest.raises(UnusablePattern, match="cannot be compiled"):
        matches(pattern, "a")


def test_node_gives_these_answers():
    script = """
        const answer = ([pattern, ...texts]) => {
            try { const found = new RegExp(pattern, "u"); return texts.map(text => found.test(text)) }
            catch { return null }
        }
        console.log(JSON.stringify(JSON.parse(require("fs").readFileSync(0)).map(answer)))
    """
    if not shutil.which("node"):
        pytest.skip("Node is not installed")
    refused = [*FOREIGN, *([pattern] for pattern in MALFORMED)]
    cases = json.dumps([["(?i:a)"], *ECMA, *refused])
    run = subprocess.run(["node", "-e", script], input=cases, capture_output=True, text=True, check=True)
    modifiers, *answers = json.loads(run.stdout)
    if modifiers is None:
        pytest.skip("this Node is older than ECMAScript 2025")
    assert answers == [[True, False]] * len(ECMA) + [None] * len(refused)


@pytest.mark.parametrize("draft", ["2019-09", "2020-12"])
@pytest.mark.parametrize(
    "schema",
    [
        {"unevaluatedProperties": False, "patternProperties": {SLOW: {}}},
        {"unevaluatedProperties": False, "allOf": [{"$ref": "#/$defs/keys"}]},
        {"additionalProperties": False, "patternProperties": {SLOW: {}}},
        {"propertyNames": {"pattern": SLOW}},
    ],
)
def test_a_slow_pattern_is_given_up_wherever_it_meets_a_key(schema, draft):
    root = {"$schema": f"https://json-schema.org/draft/{draft}/schema", **schema}
    with pytest.raises(UnusableSchema, match="too long"):
        Validator(root | {"$defs": {"keys": {"patternProperties": {SLOW: {}}}}}).accepts({"a" * 80 + "!": 1})


def test_a_pattern_that_only_pythons_own_engine_is_slow_on_gets_its_answer():
    schema = {"patternProperties": {"^([a-z]+_?)+$": {}}, "unevaluatedProperties": False}
    assert not Validator(schema).accepts({"a" * 40 + "!": 1})


def test_many_keys_share_one_limit():
    keys = {"a" * 20 + f"!{number}": 1 for number in range(20_000)}
    with pytest.raises(UnusableSchema, match="too long"):
        Validator({"patternProperties": {SLOW: {}}}).accepts(keys)


def test_many_patterns_share_one_limit_and_leave_others_working(overruns):
    # A match times out by the clock but is charged its CPU time, so a busy machine needs more of them.
    for number in range(200):
        with pytest.raises(UnusablePattern, match="too long"):
            matches(f"{SLOW}|{number}", "a" * 80 + "!")
        if number >= 7 and overruns.left(SLOW) == patterns._MIN_SECONDS:
            break
    assert overruns.left(SLOW) == patterns._MIN_SECONDS
    assert matches("^a+$", "aaa")


def test_patterns_times_keys_count_as_work():
    schema = {"patternProperties": {f"^{number}$": {} for number in range(900)}}
    with pytest.raises(UnusableSchema, match="too much work"):
        Validator(schema).accepts({f"k{number}": 1 for number in range(100)})


@pytest.mark.parametrize("pattern", ["(" * 500 + ")" * 500, "a" * 60_000, "(((a+)+){999}){999}"], ids=len)
def test_a_pattern_that_would_be_slow_to_compile_is_refused(pattern):
    with pytest.raises(UnusablePattern, match="cannot be compiled"):
        matches(pattern, "a")


def test_a_long_literal_gets_its_answer():
    literal = "ab" * 5000
    assert [matches(literal, text) for text in (literal, literal[1:])] == [True, False]
