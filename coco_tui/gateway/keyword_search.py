"""Ranks tools by the words of a request: BM25 in an SQLite FTS5 table that lives in memory."""

import re
import sqlite3
from collections import defaultdict
from collections.abc import Mapping

from coco_tui.errors import CocoError
from coco_tui.gateway import vocabulary
from coco_tui.gateway.tool_text import ToolText, split_identifier

# Level 2, which also handles letters with several marks, came with SQLite 3.27.
_DIACRITICS = 2 if sqlite3.sqlite_version_info >= (3, 27) else 1
_TOKENIZER = f"tokenize = 'porter unicode61 remove_diacritics {_DIACRITICS}'"
_WEIGHTS = ToolText._make("1.5 3 2 0.7 0.7 0.4".split())
_SYNONYM_WEIGHT = 0.6
_QUESTION_WEIGHT = 0.4
_MAX_WORDS = 48
# Chinese and Japanese put no spaces between words, so each character is a word.
_UNSPACED = re.compile("([\u3040-\u30ff\u3400-\u9fff])")


class KeywordIndex:
    """A full-text index of tools. Only one thread may use it at a time."""

    def __init__(self) -> None:
        self._connection = sqlite3.connect(":memory:", check_same_thread=False)
        try:
            self._connection.executescript(
                f"CREATE VIRTUAL TABLE tools USING fts5({', '.join(ToolText._fields)}, {_TOKENIZER});"
                f"CREATE VIRTUAL TABLE thesaurus USING fts5(words, {_TOKENIZER});"
            )
        except sqlite3.OperationalError as error:
            hint = "Use a Python whose SQLite has FTS5, as those that uv installs do."
            raise CocoError(f"tools cannot be ranked: {error}", hint) from None
        self._connection.executemany("INSERT INTO thesaurus VALUES (?)", zip(vocabulary.SYNONYM_GROUPS))
        self._indexed: dict[str, tuple[int, ToolText]] = {}
        self._names: dict[int, str] = {}

    def update(self, tool_texts: Mapping[str, ToolText]) -> None:
        """Make the index hold exactly these tools, writing only what changed."""
        insert = f"INSERT INTO tools VALUES ({', '.join('?' * len(ToolText._fields))})"
        with self._connection as connection:
            for name, (row, profile) in list(self._indexed.items()):
                if tool_texts.get(name) != profile:
                    connection.execute("DELETE FROM tools WHERE rowid = ?", [row])
                    del self._indexed[name], self._names[row]
            for name, profile in tool_texts.items():
                if name not in self._indexed:
                    row = connection.execute(insert, list(map(_split_cjk, profile))).lastrowid or 0
                    self._indexed[name], self._names[row] = (row, profile), name

    def scores(self, request: str) -> dict[str, float]:
        """Score the tools that contain a word of the request or a synonym of one."""
        scores: dict[int, float] = defaultdict(float)
        words = _words(request)
        for word in _without_stop_words(words):
            for row, score in self._best_scores(self._weighted_synonyms(word)).items():
                scores[row] += score
        for word in filter(vocabulary.QUESTION_HINTS.__contains__, words):
            hinted = dict.fromkeys(vocabulary.QUESTION_HINTS[word].split(), _QUESTION_WEIGHT)
            for row, score in self._best_scores(hinted).items():
                if row in scores:
                    scores[row] += score
        return {self._names[row]: score for row, score in scores.items()}

    def preferred_synonyms(self, request: str) -> list[str]:
        """Return the synonyms that descriptions most often use for the request's words."""
        return [
            group[0] for word in _without_stop_words(_words(request)) for group in self._synonym_groups(word)
        ]

    def _synonym_groups(self, word: str) -> list[list[str]]:
        rows = self._connection.execute("SELECT words FROM thesaurus(?)", [_quoted(word)])
        return [words.split() for (words,) in rows]

    def _weighted_synonyms(self, word: str) -> dict[str, float]:
        """Return the word and its synonyms, each with its weight."""
        return {each: _SYNONYM_WEIGHT for group in self._synonym_groups(word) for each in group} | {word: 1}

    def _best_scores(self, weights: dict[str, float]) -> dict[int, float]:
        """Return each tool's best score among the words, so that synonyms count only once."""
        best: dict[int, float] = {}
        query = f"SELECT rowid, -bm25(tools, {', '.join(_WEIGHTS)}) * ? FROM tools(?)"
        for word, weight in weights.items():
            for row, score in self._connection.execute(query, [weight, _quoted(word)]):
                if score > best.get(row, 0):
                    best[row] = score
        return best


def _words(request: str) -> list[str]:
    """Split a request into lowercase words. `readFile` becomes two, and `GitHub` stays one."""
    words = split_identifier(_split_cjk(re.sub(r"\b[A-Z]\w*", lambda name: name[0].lower(), request)))
    return list(dict.fromkeys(words.lower().split()))


def _without_stop_words(words: list[str]) -> list[str]:
    return [word for word in words if word not in vocabulary.STOP_WORDS][:_MAX_WORDS]


def _split_cjk(text: str) -> str:
    return text if text.isascii() else _UNSPACED.sub(r" \1 ", text)


def _quoted(words: str) -> str:
    """Quote text for an FTS5 query, so that nothing in it is an operator."""
    return '"' + words.replace('"', '""') + '"'
