from __future__ import annotations

from plainbrain.places import Places
from plainbrain.sessions.events import Event, Reply


def check(places: Places, event: Event) -> Reply | None:
    return None
