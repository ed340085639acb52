"""Finds what gives a secret away in traffic: a sensitive name or a token's shape.

Every frame passes here, so each search starts with a plain look for a literal.
"""

import re
import string
from collections.abc import Iterator

from coco_tui.secrets.classification import TOKEN_SHAPE
from coco_tui.secrets.http_text import SIGNATURE_NAMES
from coco_tui.secrets.known_values import Span
from coco_tui.secrets.literals import LONG_TEXT, as_ascii, contains

# Every sensitive name holds one of these.
_NAME_STEMS = ("pass", "pw", "secret", "token", "key", "credential", "auth", "cookie", "jwt", "bearer")
# A bare `key`, `author` and the protocol's `progressToken` are everywhere, and never sensitive.
_EXCEPT = {"key": '(?<!"key)', "token": "(?<!progresstoken)", "auth": "(?!or(?!i))"}
NAME_PATTERNS = {stem: stem + _EXCEPT.get(stem, "") for stem in _NAME_STEMS}
# In a header of CSV, a name may also end at a semicolon, a tab or the end of the line.
_NAME_END = r"[\w-]{0,20}+(?:\\*+[\"']?\s*+[:=,>;]|(?:\\++\")?\\++[nrt])"
_SECRET_FLAG = rf"--[\w-]{{0,40}}?(?:{'|'.join(_NAME_STEMS)})[\w-]{{0,20}}+ "
URL_LOGIN = r"://[^/?#@:\s]*:([^/\s@]+)@"
_SHAPE_STARTS = (
    *("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-", "xox", "sk-", "sk_", "rk_"),
    *("ntn_", "hf_", "AIza", "AKIA", "eyJ", "whsec_"),
)
_PRIVATE_KEY = r"PRIVATE KEY-----(?:\s|\\+[nr])*+((?:[\w+/=:,\s\\]|-(?!-))++)"
_AFTER_SCHEME = r"earer +([\w.~+/-]{16,}+=*+)(?![\w\"\\]*://)"
_WORD = string.ascii_letters + string.digits + "_-"
_WORDS_AS_RUNS = bytes(ord("w") if chr(byte) in _WORD else ord(" ") for byte in range(256))
_SHORTEST_SHAPE = b"w" * 11


def sensitive_positions(text: str) -> Iterator[int]:
    """Yield the positions where a sensitive name, a curl command, or a URL's secret may stand."""
    # Each character stays one character, which `str.lower` does not promise.
    lowered = as_ascii(text).lower()
    for stem, name in NAME_PATTERNS.items():
        if contains(lowered, stem):
            pattern = re.compile(name + _NAME_END)
            yield from (match.start() for match in pattern.finditer(lowered))
    if "-" in text and contains(lowered, "--"):
        yield from (match.start() for match in re.finditer(_SECRET_FLAG, lowered))
    for literal in ("curl", *(SIGNATURE_NAMES if "=" in text else ())):
        if contains(lowered, literal):
            yield from (match.start() for match in re.finditer(literal, lowered))
    if "@" in text:
        yield from (match.start() for match in re.finditer(URL_LOGIN, text))


def token_spans(text: str) -> Iterator[Span]:
    """Yield the spans of tokens in known formats, private keys, and random words after `Bearer`."""
    is_short, plain = len(text) < LONG_TEXT, as_ascii(text)
    if is_short and _SHORTEST_SHAPE not in plain.encode().translate(_WORDS_AS_RUNS):
        return
    for opening in _SHAPE_STARTS:
        start = text.find(opening) if is_short or contains(plain, opening) else -1
        while start >= 0:
            match = None if _continues_a_word(text, start) else re.compile(TOKEN_SHAPE).match(text, start)
            if match:
                yield match.span()
            start = text.find(opening, match.end() if match else start + 1)
    if contains(plain, "PRIVATE KEY"):
        yield from (match.span(1) for match in re.finditer(_PRIVATE_KEY, text))
    if contains(plain, "earer "):
        yield from (match.span(1) for match in re.finditer(_AFTER_SCHEME, text) if re.search(r"\d", match[1]))


def _continues_a_word(text: str, start: int) -> bool:
    """Return whether a word runs into this position. The end of an escape such as `%20` is no word."""
    return text[start - 1 : start].isalnum() and not re.search(
        r"(?:\\.|%..)\Z", text[max(start - 3, 0) : start]
    )
