"""Memory for coding agents, kept in plain files. Start with `Brain`."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from plainbrain.brain import Brain
    from plainbrain.capture.cues import Cue
    from plainbrain.changes.receipt import Receipt, Route
    from plainbrain.core.memory import Hit, Memory, Problem
    from plainbrain.core.version import __version__ as __version__
    from plainbrain.errors import BrainError
    from plainbrain.search.turns.turn import Turn

__all__ = ["Brain", "BrainError", "Cue", "Hit", "Memory", "Problem", "Receipt", "Route", "Turn"]

_HOMES = {
    "__version__": "core.version",
    "Brain": "brain",
    "BrainError": "errors",
    "Cue": "capture.cues",
    "Hit": "core.memory",
    "Memory": "core.memory",
    "Problem": "core.memory",
    "Receipt": "changes.receipt",
    "Route": "changes.receipt",
    "Turn": "search.turns.turn",
}


def __getattr__(name: str) -> object:
    # On demand, because every hook imports this package and can afford none of these.
    if name not in _HOMES:
        raise AttributeError(f"module 'plainbrain' has no attribute '{name}'")
    return getattr(__import__(f"plainbrain.{_HOMES[name]}", fromlist=[name]), name)
