"""Vectors for comparing memories with each other, taken from the index wherever it has them."""

from __future__ import annotations

import json
from collections.abc import Collection

import numpy as np

from plainbrain.recall import encoder
from plainbrain.recall.encoder import Vectors
from plainbrain.recall.library import Library


def indexed(library: Library, ids: Collection[str]) -> dict[str, Vectors]:
    """By id, the unit vector of a note's name and description, or of an entry's first passage."""
    shelf, identity = library.shelf, encoder.identity(library.places.settings["model"])
    sql = "SELECT id, substr(passages, 1, length(whole)) FROM memories CROSS JOIN vectors USING (digest) WHERE active"

    def work() -> list[tuple[str, bytes]]:
        return [row for index in shelf.indexes if index.get("model") == identity for row in index.run(sql)]

    found = {}
    for quoted, packed in shelf.attempt(work) or ():
        if (id := json.loads(quoted)) in ids and packed:
            found[id] = encoder.unit(np.frombuffer(packed, np.int8).astype(np.float32))
    return found
