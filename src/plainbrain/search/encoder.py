"""The ONNX sentence encoder: finding it, fetching it and running it. Never imported by a hook."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from importlib.util import find_spec

import numpy as np
from numpy.typing import NDArray

from plainbrain.core import folders
from plainbrain.core.paths import absolute
from plainbrain.errors import ModelUnavailable
from plainbrain.search.index import VECTOR_SCALE
from plainbrain.search.lexicon import model_folders, model_pointer

Vectors = NDArray[np.float32]

WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
WINDOW = 256


def unit(vectors: Vectors) -> Vectors:
    scaled: Vectors = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)
    return scaled


def quantised(vectors: Vectors) -> NDArray[np.int8]:
    """Vectors of about unit length as every index keeps them: a signed byte for each dimension."""
    rounded: NDArray[np.int8] = np.clip(np.rint(vectors * VECTOR_SCALE), -127, 127).astype(np.int8)
    return rounded


def unpack(data: bytes, width: int) -> Vectors:
    """The bytes of quantised vectors as a row for each. They are still `VECTOR_SCALE` times as long as they were."""
    return np.frombuffer(data, np.int8).reshape(-1, width).astype(np.float32)


def _weights_in(folder: str) -> str | None:
    if not os.path.isfile(os.path.join(folder, "tokenizer.json")):
        return None
    for name in WEIGHTS:
        path = os.path.join(folder, name)
        if os.path.isfile(path):
            return path
    return None


@cache
def _need_runtime() -> None:
    missing = [name for name in ("onnxruntime", "simsimd", "tokenizers") if not find_spec(name)]
    if missing:
        raise ModelUnavailable(
            f"The encoder needs {' and '.join(missing)}. Most systems have builds for Python 3.13: install Plainbrain "
            "with that. There is none for musl, or for macOS before 13."
        )


def locate(model: str) -> str:
    """The model's folder on this machine. Uses no network."""
    _need_runtime()
    for folder in model_folders(model):
        if _weights_in(folder):
            return folder
    if os.path.isdir(absolute(model)):
        raise ModelUnavailable(f"{model} must hold tokenizer.json and one of: {', '.join(WEIGHTS)}.")
    reason = folders.read_json(model_pointer(model)).get("error", "it has not been set up")
    raise ModelUnavailable(f"The encoder {model} is not available: {reason}. Run `brain index` to get it.")


def identity(model: str) -> str:
    """A name that differs between any two models whose vectors cannot be compared."""
    weights = os.path.realpath(_weights_in(locate(model)) or "")
    status = os.stat(weights)
    return folders.fingerprint(f"{os.path.basename(weights)} {status.st_size} {int(status.st_mtime)}")


def fetch(model: str) -> str:
    """The model's folder, after downloading it if this machine lacks it."""
    _need_runtime()
    try:
        return locate(model)
    except ModelUnavailable:
        if os.path.isdir(absolute(model)):
            raise
    try:
        folders.write_json(model_pointer(model), {"folder": _download(model)})
    except Exception as error:  # the hub, its HTTP client and the disk each raise their own kinds
        reason = str(error).strip().partition("\n")[0].rstrip(".")
        folders.write_json(model_pointer(model), {"error": reason})
    return locate(model)


def _download(model: str) -> str:
    """The model's folder in the hub's cache."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import hf_hub_download, list_repo_files, try_to_load_from_cache

    cached = try_to_load_from_cache(model, "tokenizer.json")
    if isinstance(cached, str) and _weights_in(os.path.dirname(cached)):
        return os.path.dirname(cached)
    offered = list_repo_files(model)
    for name in WEIGHTS:
        if name in offered:
            hf_hub_download(model, name)
            return os.path.dirname(hf_hub_download(model, "tokenizer.json"))
    raise ValueError("it has no ONNX weights")


class Encoder:
    def __init__(self, folder: str) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read at import
        try:
            import onnxruntime
            from tokenizers import Tokenizer
        except ImportError as error:  # installed, but a system library that it needs is not
            raise ModelUnavailable(f"The encoder's libraries do not load: {error}") from None

        self.folder = folder
        options = onnxruntime.SessionOptions()
        # Idle threads would otherwise spin, and starve the user's own work while we index behind it.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        try:
            self.tokenizer = Tokenizer.from_file(os.path.join(folder, "tokenizer.json"))
            self._session = onnxruntime.InferenceSession(
                _weights_in(folder), options, providers=["CPUExecutionProvider"]
            )
        except Exception as error:  # both libraries raise bare exceptions
            raise ModelUnavailable(f"The encoder in {folder} does not load: {error}") from None
        self.tokenizer.no_padding()
        self.tokenizer.enable_truncation(WINDOW)
        self._inputs = {entry.name for entry in self._session.get_inputs()}

    @cached_property
    def width(self) -> int:
        return len(self.embed([""])[0])

    def run(self, ids: Sequence[Sequence[int]]) -> Vectors:
        """One vector for each token of these equally long sequences."""
        tokens = np.array(ids, dtype=np.int64)
        feed = {"input_ids": tokens, "attention_mask": np.ones_like(tokens), "token_type_ids": np.zeros_like(tokens)}
        states: Vectors = self._session.run(None, {name: feed[name] for name in self._inputs})[0]
        return states

    def token_vectors(self, texts: Sequence[str]) -> Iterator[tuple[list[int], Vectors]]:
        """Each text's first `WINDOW` token ids and their vectors, the special tokens at either end included."""
        # One text at a time: a quantised model scales by the whole batch, so batching would change the result.
        for text in texts:
            ids = self.tokenizer.encode(text).ids
            yield ids, self.run([ids])[0]

    def embed(self, texts: Sequence[str]) -> Vectors:
        """One unit vector for each text."""
        return unit(np.array([vectors.mean(axis=0) for _, vectors in self.token_vectors(texts)], dtype=np.float32))


@cache
def _encoder_in(folder: str) -> Encoder:
    return Encoder(folder)


def load(model: str) -> Encoder:
    """The encoder, loaded once per process. Raises ModelUnavailable rather than download it."""
    return _encoder_in(locate(model))
