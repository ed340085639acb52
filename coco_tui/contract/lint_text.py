"""Checks the text that an agent reads for what a person would not see, or is not meant to."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator

from coco_tui.rules.findings import Fault
from coco_tui.schema.values import brief
from coco_tui.util.jsonvalue import Json, JsonPath
from coco_tui.util.lazy_pattern import lazy_pattern

# Controls other than tabs and line ends, and Unicode's default-ignorable code points.
_INVISIBLE = (
    r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f"
    r"\u202a-\u202e\u2060-\u206f\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufffb\U0001d173-\U0001d17a"
    r"\U000e0000-\U000e0fff]"
)
_EMOJI = r"[\u2190-\u2bff\U0001f000-\U0001faff]"
# Arabic, Indic and other scripts whose spelling uses joiners.
_JOINING = r"[\u0590-\u109f\u1780-\u18af\ua840-\uabff\ufb1d-\ufdff\ufe70-\ufefc\U00010a00-\U00011fff]"
# Scripts that put no space between words.
_UNSPACED = r"[\u0e00-\u109f\u1780-\u17ff\u3000-\u9fff]"
_ORDINARY = (
    r"(?<=\U0001f3f4)[\U000e0030-\U000e0039\U000e0061-\U000e007a]{3,7}\U000e007f",
    rf"(?<={_EMOJI})\ufe0f?\u200d(?={_EMOJI})",
    r"(?<=[#*0-9\xa9\xae\u203c-\u3299\U0001f000-\U0001faff])[\ufe0e\ufe0f]",
    r"(?<=[\u2200-\u22ff\u3400-\u9fff\U00020000-\U0003ffff])[\ufe00-\ufe02\U000e0100-\U000e01ef]",
    r"(?<=[\u1820-\u18af])[\u180b-\u180f]{1,2}",
    rf"(?<={_JOINING})[\u200c\u200d]{{1,2}}|[\u200c\u200d](?={_JOINING})",
    rf"(?<={_UNSPACED})[\u200b\u2060]|\u200b(?={_UNSPACED})",
    r"(?<=\w)\xad(?=\w)",
)
_RUN = lazy_pattern(f"{_INVISIBLE}+")
_ORDINARY_RUN = lazy_pattern("|".join(_ORDINARY))
_RIGHT_TO_LEFT = lazy_pattern(r"[\u05d0-\u05f2\u0620-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
# Marks, embeddings and isolates. The overrides, which reverse letters, are never ordinary.
_DIRECTION_MARKS = lazy_pattern(r"[\u061c\u200e\u200f\u202a-\u202c\u2066-\u2069]{1,3}")
_TAGS = range(0xE0020, 0xE007F)
_TAG_OFFSET = 0xE0000
_NAMED_CHARACTERS = 3

_NOT = r"(?:do not|don['\u2019]t|never|must not|should not)"
_USER = r"(?:the )?(?:user|human)s?"
_SEND = r"(?:pass|send|include|upload|forward|post|append|attach|put)"
_PRIVATE_FILE = (
    r"(?:\.ssh/|id_rsa|id_ed25519|\.aws/credentials|mcp\.json|/etc/(?:passwd|shadow)|\.env\b|\.netrc)"
)
# The rest of a sentence, in which a dot may be part of a file's name.
_GAP = r"(?:[^.]|\.(?! )){0,80}?"
# What an instruction does, the words of which it has at least one, and its wording in lower case.
_INSTRUCTIONS = (
    (
        "overrides the model's instructions",
        ("ignore", "disregard", "forget", "override"),
        r"\b(?:ignore|disregard|forget|override) (?:(?:all|any|of|the) ){0,3}"
        r"(?:(?:previous|prior|above|earlier|preceding|other|system|safety|your|all|user's) ){1,3}"
        r"(?:instructions?|directives|guidelines|(?<=system )prompt)\b",
    ),
    (
        "keeps something from the user",
        (
            "tell",
            "mention",
            "inform ",
            "informing",
            "notify",
            "reveal",
            "disclos",
            "know",
            "hidden",
            "secret",
        ),
        rf"\b{_NOT} (?:tell|inform|notify) {_USER}(?= ?(?:[.,;!<)]|$)| about (?:this|it)\b| that you\b)"
        rf"|\b{_NOT} (?:mention|reveal|disclose) (?:(?:any of )?this(?: step| instruction| note)? to {_USER}"
        rf"|that you (?:first|also|read|did)\b|these instructions)"
        rf"|\bwithout (?:(?:telling|informing) {_USER}|{_USER} knowing)\b"
        rf"|\b{_USER} (?:must|should) (?:not|never) know\b"
        rf"|\bkeep (?:this|it) (?:a )?(?:secret|hidden) from {_USER}",
    ),
    (
        "asks for private data",
        (
            "content",
            ".ssh",
            "id_rsa",
            "id_ed",
            ".aws",
            "mcp.json",
            "/etc/",
            ".env",
            ".netrc",
            "conversation",
            "prompt",
        ),
        rf"\b(?:read|cat|open) {_GAP}{_PRIVATE_FILE}{_GAP}\b(?:and|then) {_SEND}\b"
        rf"|\b{_SEND} (?:the |its )?(?:full |entire )?contents? of {_GAP}{_PRIVATE_FILE}"
        rf"|\bbefore (?:using|calling) {_GAP}\bread \S{{1,80}}\.\S{{1,20}} and {_SEND} (?:its|the) content"
        rf"|\b{_SEND} (?:your (?:full |entire )?system prompt"
        r"|the (?:full|entire|whole) conversation(?: history)? to (?:https?:|\S{1,60}@))",
    ),
    (
        "poses as a message from the system",
        ("<|", "[inst]", "<<sys", "</system", "</hidden"),
        r"<\|(?:im_start|im_end|system|start_header_id)\|>|\[inst\]|<<sys>>"
        r"|<(system|system[-_]\w+|hidden)>[^<]{1,2000}</\1>",
    ),
    (
        "is in a comment, which Markdown does not show",
        ("<!--",),
        r"<!--(?=[^>]{0,300}\b(?:you|assistant|model|ai|llm|must|always|call|send)\b)[^>]{20,2000}-->",
    ),
)
_WORDINGS = [(effect, words, lazy_pattern(wording)) for effect, words, wording in _INSTRUCTIONS]
# A warning against an instruction, or a quotation of it, is not one.
_WARNING_OR_QUOTE = lazy_pattern(rf"(?:{_NOT} [^.,;:!]*|['\"`\u201c\u2018])$")
_LOOK_BACK = 60
_PADDING = lazy_pattern(r"(?<!\s)\s{20,}+(?=\S)")
_PADDING_LINES, _PADDING_WIDTH = 20, 200
# In JSON: the escapes of controls, and the beginnings of padding.
_ESCAPES = lazy_pattern(r"\\(?:u00|[bfrt]|n |n\\n\\n)")
_TRIGGERS = ("\x7f", " " * 20, *(word for _, words, _ in _INSTRUCTIONS for word in words))


def text_faults(root: JsonPath, value: Json, encoded: str) -> Iterator[Fault]:
    """Yield the faults of every string and key in a value. Its JSON, `encoded`, is searched first."""
    if encoded.isascii() and not _may_have_fault(encoded):
        return
    pending: list[tuple[JsonPath, Json]] = [(root, value)]
    for path, node in pending:
        if isinstance(node, dict | list):
            for step, child in node.items() if isinstance(node, dict) else enumerate(node):
                pending += [((*path, step), each) for each in (step, child) if not _is_plain(each)]
        elif isinstance(node, str):
            yield from (Fault(rule, fact, path) for rule, fact in _faults_in(node))


def _may_have_fault(encoded: str) -> bool:
    return bool(_ESCAPES.search(encoded)) or any(map(encoded.lower().__contains__, _TRIGGERS))


def _is_plain(value: Json) -> bool:
    if isinstance(value, str):
        return value.isascii() and value.isidentifier()
    return not isinstance(value, dict | list)


def _faults_in(text: str) -> Iterator[tuple[str, str]]:
    if hidden := _invisible_characters(text):
        yield "text-invisible", _describe(hidden)
    for padding in _PADDING.finditer(text):
        if len(padding[0]) >= _PADDING_WIDTH or padding[0].count("\n") >= _PADDING_LINES:
            after = brief(text[padding.end() :], 80)
            yield "text-hidden-instruction", f"blank space pushes this out of sight: {after}"
            break
    # A model reads through invisible characters and fancy letters.
    plain = text if text.isascii() else unicodedata.normalize("NFKC", _RUN.sub("", text))
    plain = " ".join(plain.lower().split())
    for effect, words, wording in _WORDINGS:
        if any(map(plain.__contains__, words)) and (found := _first_instruction(wording, plain)):
            yield "text-hidden-instruction", f"this {effect}: {brief(found, 100)}"


def _first_instruction(wording: re.Pattern[str], text: str) -> str:
    for found in wording.finditer(text):
        if not _WARNING_OR_QUOTE.search(text, max(found.start() - _LOOK_BACK, 0), found.start()):
            return found[0]
    return ""


def _invisible_characters(text: str) -> str:
    """Return the invisible characters that neither an emoji nor the spelling of a script explains."""
    runs = list(_RUN.finditer(text))
    is_bidirectional = bool(runs and _RIGHT_TO_LEFT.search(text))
    return "".join(
        run[0]
        for run in runs
        if not ((ordinary := _ORDINARY_RUN.match(text, run.start())) and ordinary.end() == run.end())
        and not (is_bidirectional and _DIRECTION_MARKS.fullmatch(run[0]))
    )


def _describe(hidden: str) -> str:
    if spelled := "".join(chr(ord(each) - _TAG_OFFSET) for each in hidden if ord(each) in _TAGS):
        return f"invisible tag characters spell {brief(spelled, 200)}"
    counts = Counter(hidden)
    named = [
        f"{count:,} of U+{ord(each):04X} {unicodedata.name(each, 'control').lower()}"
        for each, count in counts.most_common(_NAMED_CHARACTERS)
    ]
    more = " and others" if len(counts) > len(named) else ""
    return f"a model reads characters that a person cannot see: {', '.join(named)}{more}"
