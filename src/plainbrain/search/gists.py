"""Vectors for comparing memories with each other, taken from the index wherever it has them."""

from __future__ import annotations

import json
from collections.abc import Collection

from plainbrain.search import encoder
from plainbrain.search.encoder import Vectors
from plainbrain.search.search import Search


def indexed(search: Search, ids: Collection[str]) -> dict[str, Vectors]:
    """By id, the unit vector of a note's name and description, or of an entry's first passage."""
    identity = encoder.identity(search.context.settings["model"])
    sql = "SELECT id, substr(passages, 1, length(whole)) FROM memories CROSS JOIN vectors USING (digest) WHERE active"

    def work() -> dict[str, Vectors]:
        found = {}
        for index in search.index_set.indexes:
            if index.get("model") != identity:
                continue
            for quoted_id, packed in index.run(sql):
                id = json.loads(quoted_id)
                if id in ids and packed:
                    found[id] = encoder.unit(encoder.unpack(packed, len(packed))[0])
        return found

    return search.index_set.attempt(work) or {}
