"""What the encoder makes of a passage: its mean vector in 8 bits, and the sign bits of each token's vector."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from plainbrain.search.database import listed
from plainbrain.search.encoder import Encoder, Vectors, identity, quantised, unit
from plainbrain.search.turns.index import TurnIndex

BATCH = 128


def packed(vectors: Vectors) -> tuple[bytes, bytes]:
    """The mean and the sign bits of a passage's token vectors."""
    mean = quantised(unit(vectors.mean(axis=0)))
    if len(vectors) > 2:
        vectors = vectors[1:-1]  # without the special tokens
    return mean.tobytes(), np.packbits(vectors > 0, axis=1).tobytes()


def encode_missing(index: TurnIndex, encoder: Encoder, progress: Callable[[int, int], object] | None) -> None:
    """Each batch is committed by itself, so that searches go on meanwhile and a kill loses little."""
    model = identity(encoder.folder)
    index.use_model(model)
    missing = index.unencoded()
    for start in range(0, len(missing), BATCH):
        texts = index.texts_to_encode(missing[start : start + BATCH])
        if texts:
            encoded = [packed(vectors) for _, vectors in encoder.token_vectors(list(texts.values()))]
            index.add_vectors(model, dict(zip(texts, encoded, strict=True)))
        if progress:
            progress(min(start + BATCH, len(missing)), len(missing))


def best_matches(index: TurnIndex, numbers: list[int], query: Vectors) -> Vectors:
    """For each passage and each of the query's unit vectors, the cosine with the nearest token. 0 if not encoded."""
    bits = dict(index.run(f"SELECT p, bits FROM tokens WHERE p IN ({listed(numbers)})"))
    width = query.shape[1]
    bytes_per_token = (width + 7) // 8
    # A bit b stands for the sign 2b - 1.
    doubled = np.ascontiguousarray(2 * query.T)
    offset = query.sum(axis=1)
    best = np.zeros((len(numbers), len(query)), np.float32)
    for row, p in enumerate(numbers):
        if p in bits:
            tokens = np.frombuffer(bits[p], np.uint8).reshape(-1, bytes_per_token)
            signs = np.unpackbits(tokens, axis=1, count=width).astype(np.float32)
            best[row] = (signs @ doubled).max(axis=0) - offset
    best /= width**0.5
    return best
