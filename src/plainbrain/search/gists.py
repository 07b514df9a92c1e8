"""Vectors for comparing memories with each other, taken from the index wherever it has them."""

from __future__ import annotations

import json
from collections.abc import Collection

import numpy as np

from plainbrain.search import encoder
from plainbrain.search.encoder import Vectors
from plainbrain.search.search import Search


def indexed(search: Search, ids: Collection[str]) -> dict[str, Vectors]:
    """By id, the unit vector of a note's name and description, or of an entry's first passage."""
    index_set, identity = search.index_set, encoder.identity(search.context.settings["model"])
    sql = "SELECT id, substr(passages, 1, length(whole)) FROM memories CROSS JOIN vectors USING (digest) WHERE active"

    def work() -> list[tuple[str, bytes]]:
        return [row for index in index_set.indexes if index.get("model") == identity for row in index.run(sql)]

    found = {}
    for quoted, packed in index_set.attempt(work) or ():
        if (id := json.loads(quoted)) in ids and packed:
            found[id] = encoder.unit(np.frombuffer(packed, np.int8).astype(np.float32))
    return found
