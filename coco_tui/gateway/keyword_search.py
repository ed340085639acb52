"""Ranks tools by the words of a request: BM25 in an SQLite FTS5 table that lives in memory."""

import re
import sqlite3
from collections import defaultdict
from collections.abc import Mapping

from coco_tui.errors import CocoError
from coco_tui.gateway import vocabulary
from coco_tui.gateway.tool_text import ToolText, spaced

# Level 2, which also handles letters with several marks, came with SQLite 3.27.
_DIACRITICS = 2 if sqlite3.sqlite_version_info >= (3, 27) else 1
_TOKENIZER = f"tokenize = 'porter unicode61 remove_diacritics {_DIACRITICS}'"
_WEIGHTS = ToolText._make("1.5 3 2 0.7 0.7 0.4".split())
_RELATED_WEIGHT = 0.6
_QUESTION_WEIGHT = 0.4
_MOST_WORDS = 48
# Chinese and Japanese put no spaces between words, so each character is a word.
_UNSPACED = re.compile("([\u3040-\u30ff\u3400-\u9fff])")


class KeywordIndex:
    """For one thread at a time."""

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
        self._connection.executemany("INSERT INTO thesaurus VALUES (?)", zip(vocabulary.GROUPS))
        self._indexed: dict[str, tuple[int, ToolText]] = {}
        self._names: dict[int, str] = {}

    def update(self, profiles: Mapping[str, ToolText]) -> None:
        """Hold these tools and no others. Only what differs is written."""
        insert = f"INSERT INTO tools VALUES ({', '.join('?' * len(ToolText._fields))})"
        with self._connection as connection:
            for name, (row, profile) in list(self._indexed.items()):
                if profiles.get(name) != profile:
                    connection.execute("DELETE FROM tools WHERE rowid = ?", [row])
                    del self._indexed[name], self._names[row]
            for name, profile in profiles.items():
                if name not in self._indexed:
                    row = connection.execute(insert, list(map(_separated, profile))).lastrowid or 0
                    self._indexed[name], self._names[row] = (row, profile), name

    def scores(self, request: str) -> dict[str, float]:
        """Of the tools that share a word with the request, or a word that means much the same."""
        scores: dict[int, float] = defaultdict(float)
        words = _words(request)
        for word in _telling(words):
            for row, score in self._best_of(self._readings(word)).items():
                scores[row] += score
        for word in filter(vocabulary.QUESTIONS.__contains__, words):
            hinted = dict.fromkeys(vocabulary.QUESTIONS[word].split(), _QUESTION_WEIGHT)
            for row, score in self._best_of(hinted).items():
                if row in scores:
                    scores[row] += score
        return {self._names[row]: score for row, score in scores.items()}

    def plain_words(self, request: str) -> list[str]:
        """The words that a description would use for those of the request."""
        return [group[0] for word in _telling(_words(request)) for group in self._groups(word)]

    def _groups(self, word: str) -> list[list[str]]:
        rows = self._connection.execute("SELECT words FROM thesaurus(?)", [_quoted(word)])
        return [words.split() for (words,) in rows]

    def _readings(self, word: str) -> dict[str, float]:
        """The word and its relatives, each with its weight."""
        return {each: _RELATED_WEIGHT for group in self._groups(word) for each in group} | {word: 1}

    def _best_of(self, readings: dict[str, float]) -> dict[int, float]:
        """A word counts once for a tool, however many of its relatives the tool mentions."""
        best: dict[int, float] = {}
        query = f"SELECT rowid, -bm25(tools, {', '.join(_WEIGHTS)}) * ? FROM tools(?)"
        for reading, weight in readings.items():
            for row, score in self._connection.execute(query, [weight, _quoted(reading)]):
                if score > best.get(row, 0):
                    best[row] = score
        return best


def _words(request: str) -> list[str]:
    """`readFile` is split as a tool's name is. `GitHub` is a word, as it is in a description."""
    words = spaced(_separated(re.sub(r"\b[A-Z]\w*", lambda name: name[0].lower(), request)))
    return list(dict.fromkeys(words.lower().split()))


def _telling(words: list[str]) -> list[str]:
    return [word for word in words if word not in vocabulary.FILLER][:_MOST_WORDS]


def _separated(text: str) -> str:
    return text if text.isascii() else _UNSPACED.sub(r" \1 ", text)


def _quoted(words: str) -> str:
    """As a string of FTS5's query language, in which nothing is an operator."""
    return '"' + words.replace('"', '""') + '"'
