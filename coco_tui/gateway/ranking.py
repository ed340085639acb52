"""Ranks tools for a request by keyword search, combined with semantic search when a model is ready."""

import heapq
import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from coco_tui.gateway import tool_names, vocabulary
from coco_tui.gateway.keyword_search import KeywordIndex
from coco_tui.gateway.semantic_search import SemanticSearch
from coco_tui.gateway.tool_text import ToolText, encodable, extract_text
from coco_tui.util.jsonvalue import JsonObject

# This is how much the best keyword match adds to a semantic similarity.
_KEYWORD_WEIGHT = 0.2
# Below this, a tool that shares no word with the request has nothing to do with it.
_MIN_SIMILARITY = 0.2
_SUCCESSOR = re.compile(r"\bdeprecated\b.{0,80}?\b(?:use|favou?r of) [`'\"]?([\w.-]*\w)", re.IGNORECASE)


class Ranking(NamedTuple):
    """The names of the matching tools, best first."""

    names: list[str]
    # Why semantic search was not used, or "" if it was.
    disabled_reason: str


class ToolRanker:
    """Combines keyword and semantic scores. Its methods block, and are for one thread at a time."""

    def __init__(self, model: str, warn: Callable[[str], None]) -> None:
        self._keywords = KeywordIndex()
        self.semantic = SemanticSearch(model, warn)
        self._tools: Mapping[str, JsonObject] = {}
        self._tool_texts: dict[str, ToolText] = {}
        self._successors: dict[str, str] = {}

    def update(self, tools: Mapping[str, JsonObject]) -> None:
        """Index the tool definitions, which are keyed by their names in the gateway."""
        self._tool_texts = {
            name: self._tool_texts[name]
            if self._tools.get(name) is tool
            else extract_text(tool_names.split(name)[0], tool)
            for name, tool in tools.items()
        }
        self._tools = tools
        self._successors = {
            name: tool_names.qualify(tool_names.split(name)[0], found[1])
            for name, each in self._tool_texts.items()
            if (found := _SUCCESSOR.search(f"{each.summary} {each.rest}"))
        }
        self.semantic.update(self._tool_texts)
        self._keywords.update(self._tool_texts)

    def rank(self, request: str, limit: int) -> Ranking:
        text = vocabulary.expand_request(encodable(request))
        scores = self._keywords.scores(text)
        best = max(scores.values(), default=1)
        scores = {name: _KEYWORD_WEIGHT * score / best for name, score in scores.items()}
        similarity = self.semantic.scores([text, " ".join([text, *self._keywords.preferred_synonyms(text)])])
        for name, score in (similarity or {}).items():
            if name in scores or score >= _MIN_SIMILARITY:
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
        return Ranking(
            ordered,
            (self.semantic.disabled_reason or "the model was not ready") if similarity is None else "",
        )
