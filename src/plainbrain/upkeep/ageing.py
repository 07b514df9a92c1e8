from __future__ import annotations

from plainbrain.memory import Hit
from plainbrain.places import Places


def aged(places: Places, hits: list[Hit], hook: bool = False) -> list[Hit]:
    return hits
