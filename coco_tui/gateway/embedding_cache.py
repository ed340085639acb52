"""Caches the tools' embeddings on disk between launches. All calls block."""

import hashlib
import io
from collections.abc import Collection
from contextlib import suppress

import numpy

from coco_tui.errors import CocoError
from coco_tui.gateway.embedding_model import EmbeddingModel, Vector
from coco_tui.util import paths
from coco_tui.util.files import write_atomically

# Unused embeddings are kept for servers that are down or that another gateway serves.
_MAX_UNUSED = 10_000


class EmbeddingCache:
    """Maps text to its embedding. If the file cannot be read or written, embeddings are recomputed."""

    def __init__(self, model: EmbeddingModel) -> None:
        self._model = model
        self._path = paths.cache_dir() / f"vectors-{model.digest}.npz"
        # By the hash of their text, the most recently used last.
        self._known: dict[str, Vector] = {}
        self._is_saved = True
        # A damaged archive can raise nearly anything.
        with suppress(Exception), self._path.open("rb") as file, numpy.load(file) as stored:
            self._known = dict(zip(stored["keys"].astype(str).tolist(), stored["vectors"], strict=True))

    def embed(self, text: str) -> Vector:
        key = hashlib.sha256(text.encode()).hexdigest()[:32]
        if (vector := self._known.pop(key, None)) is None:
            vector, self._is_saved = self._model.embed(text), False
        self._known[key] = vector
        return vector

    def save(self, in_use: Collection[str]) -> None:
        if self._is_saved:
            return
        self._known = dict(list(self._known.items())[-len(in_use) - _MAX_UNUSED :])
        self._is_saved, archive = True, io.BytesIO()
        numpy.savez(archive, keys=numpy.array(list(self._known), "S32"), vectors=list(self._known.values()))
        with suppress(OSError, CocoError):
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            write_atomically(self._path, [archive.getvalue()])
