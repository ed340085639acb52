"""Loads an ONNX sentence-embedding model from a folder or the Hugging Face hub. All calls block."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeAlias

import numpy
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer, Truncation

from coco_tui.errors import CocoError

Vector: TypeAlias = NDArray[numpy.float32]

_TOKENIZER = "tokenizer.json"
# Quantized weights rank as well, at a quarter of the size and the time.
_WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
_MAX_TOKENS = 128
_ONLY_FATAL = 4


def locate_model(model: str, on_download: Callable[[], None]) -> tuple[Path, Path]:
    """Return the paths of the tokenizer and the weights, downloading them if they are not cached."""
    if (folder := Path(model).expanduser()).is_dir():
        weights = next((folder / name for name in _WEIGHTS if (folder / name).is_file()), None)
        if weights is None or not (folder / _TOKENIZER).is_file():
            raise CocoError(f"the folder needs {_TOKENIZER}, and model.onnx or onnx/model.onnx")
        return folder / _TOKENIZER, weights

    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.errors import EntryNotFoundError
    from huggingface_hub.utils.tqdm import disable_progress_bars

    def cached(name: str) -> Path | None:
        return Path(path) if isinstance(path := try_to_load_from_cache(model, name), str) else None

    tokenizer, weights = cached(_TOKENIZER), next(filter(None, map(cached, _WEIGHTS)), None)
    if tokenizer and weights:
        return tokenizer, weights
    on_download()
    disable_progress_bars()
    tokenizer = Path(hf_hub_download(model, _TOKENIZER))
    for name in _WEIGHTS:
        with suppress(EntryNotFoundError):
            return tokenizer, Path(hf_hub_download(model, name))
    raise CocoError("the hub gave no ONNX weights for it")


def _digest(*files: Path) -> str:
    digest = hashlib.sha256(str(_MAX_TOKENS).encode())
    for path in files:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:16]


class EmbeddingModel:
    def __init__(self, tokenizer: Path, weights: Path) -> None:
        # The digest identifies the model in the embedding cache.
        self.digest = _digest(tokenizer, weights)
        self._tokenizer = Tokenizer.from_file(os.fspath(tokenizer)).compile()
        options = onnxruntime.SessionOptions()
        # More threads would spin on every core and slow the user's servers.
        options.intra_op_num_threads = 1
        options.log_severity_level = _ONLY_FATAL
        self._session = onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])
        self._inputs = [each.name for each in self._session.get_inputs()]

    def embed(self, text: str) -> Vector:
        """Return the mean of the token vectors, normalized to length 1."""
        tokens = self._tokenizer.encode(text, padding=None, truncation=Truncation(_MAX_TOKENS))
        known = {
            "input_ids": tokens.ids,
            "attention_mask": tokens.attention_mask,
            "token_type_ids": tokens.type_ids,
        }
        feed = {name: numpy.array([known[name]], numpy.int64) for name in self._inputs}
        # A model that pools by itself gives one vector.
        vector = numpy.atleast_2d(self._session.run(None, feed)[0][0]).mean(axis=0)
        return numpy.asarray(vector / (numpy.linalg.norm(vector) or 1), numpy.float32)

    def similarities(self, vectors: list[Vector], texts: list[str]) -> list[float]:
        """Return each vector's mean cosine similarity to the texts."""
        wanted = numpy.mean([self.embed(text) for text in texts], axis=0)
        return list((numpy.array(vectors) @ wanted).tolist()) if vectors else []
