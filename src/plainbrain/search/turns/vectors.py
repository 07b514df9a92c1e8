"""What the encoder makes of a passage: its mean vector in 8 bits, and the sign bits of each token's vector."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from plainbrain.search.encoder import Encoder, Vectors, identity
from plainbrain.search.index import listed
from plainbrain.search.turns.index import TurnIndex

BATCH = 128


def quantised(vector: Vectors) -> NDArray[np.int8]:
    rounded: NDArray[np.int8] = np.rint(vector * (127 / max(np.abs(vector).max(), 1e-9))).astype(np.int8)
    return rounded


def packed(vectors: Vectors) -> tuple[bytes, bytes]:
    own = vectors[1:-1] if len(vectors) > 2 else vectors  # without the special tokens
    return quantised(vectors.mean(axis=0)).tobytes(), np.packbits(own > 0, axis=1).tobytes()


def encode_missing(index: TurnIndex, encoder: Encoder, progress: Callable[[int, int], object] | None) -> None:
    """Each batch is committed by itself, so that searches go on meanwhile and a kill loses little."""
    index.use_model(model := identity(encoder.folder))
    missing = index.unencoded()
    for start in range(0, len(missing), BATCH):
        if texts := index.texts_to_encode(missing[start : start + BATCH]):
            encoded = [packed(vectors) for _, vectors in encoder.token_vectors(list(texts.values()))]
            index.add_vectors(model, dict(zip(texts, encoded, strict=True)))
        if progress:
            progress(min(start + BATCH, len(missing)), len(missing))


def best_matches(index: TurnIndex, numbers: list[int], query: Vectors) -> Vectors:
    """For each passage and each of the query's unit vectors, the cosine with the nearest token. 0 if not encoded."""
    bits = dict(index.rows(f"SELECT p, bits FROM tokens WHERE p IN ({listed(numbers)})"))
    width = query.shape[1]
    # A bit b stands for the sign 2b - 1.
    doubled, offset = np.ascontiguousarray(2 * query.T), query.sum(axis=1)
    best = np.zeros((len(numbers), len(query)), np.float32)
    for row, p in enumerate(numbers):
        if p in bits:
            tokens = np.frombuffer(bits[p], np.uint8).reshape(-1, -(-width // 8))
            signs = np.unpackbits(tokens, axis=1, count=width).astype(np.float32)
            best[row] = (signs @ doubled).max(axis=0) - offset
    best /= width**0.5
    return best
