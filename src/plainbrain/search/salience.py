"""How much a memory matters whatever the query: its priority, its use and its age."""

from __future__ import annotations

from math import log1p

from plainbrain.core.times import DAY, midnight

HALF_LIFE_DAYS = 90
PRIORITY = {"high": 0.6, "critical": 1.0}


def salience(priority: str, modified: str, use: tuple[int, float] | None, now: float) -> dict[str, float]:
    """Each part from 0 to 1. Being used makes a memory recent again."""
    count, used = use or (0, 0)
    days = max(0, now - max(used, midnight(modified[:10]))) // DAY
    return {
        "priority": PRIORITY.get(priority, 0),
        "use": min(1, log1p(count) / log1p(20)),
        "recency": 0.5 ** (days / HALF_LIFE_DAYS),
    }
