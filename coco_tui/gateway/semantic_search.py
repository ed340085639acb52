"""Ranks tools by embedding similarity, once a background thread has loaded the model."""

import importlib.util
import threading
import time
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

from coco_tui.gateway.tool_text import ToolText
from coco_tui.util.text import clip

if TYPE_CHECKING:
    from coco_tui.gateway.embedding_cache import EmbeddingCache
    from coco_tui.gateway.embedding_model import EmbeddingModel, Vector

_REQUIRED_MODULES = ("numpy", "onnxruntime", "tokenizers", "huggingface_hub")
# How long a search waits for work on this machine. It never waits for the hub.
_MAX_WAIT_SECONDS = 4.0


class SemanticSearch:
    """Scores tools with an embedding model.

    `disabled_reason` says why it cannot do so now. If it never will, `warn` is called, from any thread.
    """

    def __init__(self, model: str, warn: Callable[[str], None]) -> None:
        self.disabled_reason = "the model is still loading"
        self._name = model
        self._warn = warn
        self._model: EmbeddingModel | None = None
        self._texts: dict[str, str] = {}
        self._vectors: dict[str, Vector] = {}
        self._changed = threading.Condition()
        self._wait_deadline = time.monotonic() + _MAX_WAIT_SECONDS
        self._is_downloading = self._is_closed = False
        # A daemon, since a download cannot be interrupted.
        self._thread = threading.Thread(target=self._work, daemon=True)
        if not model:
            self._disable("the model is turned off")
        elif not all(map(importlib.util.find_spec, _REQUIRED_MODULES)):
            self._disable("ranking by meaning needs the extra: `uv tool install '.[semantic]'` in a clone")
        else:
            self._thread.start()

    @property
    def is_possible(self) -> bool:
        return not self._is_closed

    def update(self, tool_texts: Mapping[str, ToolText]) -> None:
        with self._changed:
            self._texts = {name: f"{p.server} {p.name}: {p.summary}" for name, p in tool_texts.items()}
            if self._model and not self._is_closed and self._missing():
                if not self.disabled_reason:
                    self._wait_deadline = time.monotonic() + _MAX_WAIT_SECONDS
                self.disabled_reason = "the model is still reading the tools"
                self._changed.notify_all()

    def scores(self, texts: list[str]) -> dict[str, float] | None:
        """Return each tool's similarity to the texts, from -1 to 1, or None while disabled."""
        with self._changed:
            self._changed.wait_for(
                lambda: not self.disabled_reason or self._is_downloading or self._is_closed,
                self._wait_deadline - time.monotonic(),
            )
            if self.disabled_reason or not self._model:
                return None
            names, vectors = list(self._texts), [self._vectors[text] for text in self._texts.values()]
        return dict(zip(names, self._model.similarities(vectors, texts), strict=True))

    def close(self) -> None:
        self._disable("the gateway is stopping")
        # A thread that is inside native code when Python exits aborts the process.
        if self._thread.is_alive() and not self._is_downloading:
            self._thread.join()

    def _disable(self, reason: str) -> None:
        with self._changed:
            self.disabled_reason, self._is_closed = reason, True
            self._changed.notify_all()

    def _missing(self) -> set[str]:
        return set(self._texts.values()) - self._vectors.keys()

    def _note_download(self) -> None:
        with self._changed:
            self.disabled_reason, self._is_downloading = f"the model {self._name} is still downloading", True
            self._changed.notify_all()

    def _work(self) -> None:
        try:
            from coco_tui.gateway.embedding_cache import EmbeddingCache
            from coco_tui.gateway.embedding_model import EmbeddingModel, locate_model

            files = locate_model(self._name, self._note_download)
            self._is_downloading = False
            if not self._is_closed:
                model = self._model = EmbeddingModel(*files)
                model.embed("A model that cannot embed this fails now, and not in a search.")
                self._embed_until_closed(EmbeddingCache(model))
        # The hub's client and the runtime raise whatever their bindings raise.
        except Exception as error:
            reason = f"the model {self._name} cannot be loaded: {clip(' '.join(str(error).split()), 200)}"
            if not self._is_closed:
                self._disable(reason)
                self._warn(f"{reason}\nRanking by words. Name another model or a folder with --model.")

    def _embed_until_closed(self, vectors: "EmbeddingCache") -> None:
        while True:
            with self._changed:
                while not self._is_closed and not (missing := self._missing()):
                    self._vectors = {text: self._vectors[text] for text in self._texts.values()}
                    self.disabled_reason = ""
                    self._changed.notify_all()
                    self._changed.wait()
                if self._is_closed:
                    return
                self.disabled_reason = "the model is still reading the tools"
            for text in missing:
                if not self._is_closed:
                    self._vectors[text] = vectors.embed(text)
            # Save even when stopping, so that short sessions add to the cache.
            vectors.save(self._texts)
