"""The planners of sync that the inbox runs."""

from plainbrain.sync.merging.conflicts import settle_conflict
from plainbrain.sync.team.adopting import adopt_shared

__all__ = ["adopt_shared", "settle_conflict"]
