"""Loads the word lists in `thesaurus.toml`, and expands requests for keyword search."""

import re
import tomllib
from pathlib import Path

_THESAURUS = tomllib.loads(Path(__file__).with_name("thesaurus.toml").read_text(encoding="utf-8"))
STOP_WORDS: frozenset[str] = frozenset(_THESAURUS["stop_words"].split())
SYNONYM_GROUPS: list[str] = _THESAURUS["synonyms"].splitlines()
QUESTION_HINTS: dict[str, str] = _THESAURUS["questions"]
_ABBREVIATIONS: dict[str, str] = _THESAURUS["abbreviations"]
# A request names a value where a description names its kind.
_KINDS = {
    r"https?://\S+": "url",
    r"[\w.+-]+@[\w-]+\.[\w.]+": "email address",
    r"[\w.-]+\.(?:com|org|net|io|dev)\b": "website",
    r"[\w*/~.-]*\.[A-Za-z][A-Za-z0-9]{1,4}\b": "file",
    r"[~.]*/[\w/.-]+": "directory path",
}
_VALUE = re.compile(r"(?<![\w*/~.+-])(?:" + "|".join(f"({pattern})" for pattern in _KINDS) + ")")


def expand_request(request: str) -> str:
    """Expand abbreviations such as `PR`, and label values such as `notes.txt` with their kind."""
    kinds = list(_KINDS.values())
    request = _VALUE.sub(lambda value: f"{kinds[(value.lastindex or 0) - 1]} {value[0]}", request)
    return re.sub(r"\w+", lambda word: _ABBREVIATIONS.get(word[0].lower(), word[0]), request)
