"""Puts tools in order for a request: by words, and by meaning too where a model is ready."""

import heapq
import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from coco_tui.gateway import names, vocabulary
from coco_tui.gateway.keyword_search import KeywordIndex
from coco_tui.gateway.semantic_search import SemanticSearch
from coco_tui.gateway.tool_text import ToolText, encodable, profile
from coco_tui.util.jsonvalue import JsonObject

# What the best match of words adds to a likeness of meaning.
_WORDS_SHARE = 0.2
# Below this, a tool that shares no word with the request has nothing to do with it.
_LEAST_LIKENESS = 0.2
_SUCCESSOR = re.compile(r"\bdeprecated\b.{0,80}?\b(?:use|favou?r of) [`'\"]?([\w.-]*\w)", re.IGNORECASE)


class Ranked(NamedTuple):
    names: list[str]
    # Why meaning played no part, if it did not.
    disabled_reason: str


class Ranker:
    """Its methods block, and are for one thread at a time."""

    def __init__(self, model: str, warn: Callable[[str], None]) -> None:
        self._words = KeywordIndex()
        self.meaning = SemanticSearch(model, warn)
        self._tools: Mapping[str, JsonObject] = {}
        self._profiles: dict[str, ToolText] = {}
        self._successors: dict[str, str] = {}

    def update(self, tools: Mapping[str, JsonObject]) -> None:
        """`tools` holds each definition under its name in the gateway."""
        self._profiles = {
            name: self._profiles[name]
            if self._tools.get(name) is tool
            else profile(names.split(name)[0], tool)
            for name, tool in tools.items()
        }
        self._tools = tools
        self._successors = {
            name: names.qualify(names.split(name)[0], found[1])
            for name, each in self._profiles.items()
            if (found := _SUCCESSOR.search(f"{each.summary} {each.rest}"))
        }
        self.meaning.update(self._profiles)
        self._words.update(self._profiles)

    def rank(self, request: str, limit: int) -> Ranked:
        text = vocabulary.spelled_out(encodable(request))
        scores = self._words.scores(text)
        best = max(scores.values(), default=1)
        scores = {name: _WORDS_SHARE * score / best for name, score in scores.items()}
        likeness = self.meaning.scores([text, " ".join([text, *self._words.plain_words(text)])])
        for name, score in (likeness or {}).items():
            if name in scores or score >= _LEAST_LIKENESS:
                scores[name] = scores.get(name, 0) + score
        # A deprecated tool says what its successor does in fewer words, and would otherwise come first.
        for name, successor in self._successors.items():
            if name in scores and successor in self._tools:
                scores[successor] = max(scores.get(successor, 0), scores[name] + 1e-6)
        wanted = request.strip()
        for name, tool in self._tools.items():
            if wanted in (name, tool["name"]):
                scores[name] = scores.get(name, 0) + 10
        ordered = heapq.nsmallest(limit, scores, key=lambda name: (-scores[name], name))
        return Ranked(
            ordered, (self.meaning.disabled_reason or "the model was not ready") * (likeness is None)
        )
