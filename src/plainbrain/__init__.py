"""Memory for coding agents, kept in plain files. Start with `Brain`."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from plainbrain.brain import Brain
    from plainbrain.errors import BrainError
    from plainbrain.memory import Hit, Memory, Problem
    from plainbrain.recall.turns import Turn
    from plainbrain.sessions.cues import Cue
    from plainbrain.writing.receipt import Receipt, Route

__version__ = "0.1.0"
__all__ = ["Brain", "BrainError", "Cue", "Hit", "Memory", "Problem", "Receipt", "Route", "Turn"]

_HOMES = {
    "Brain": "brain",
    "BrainError": "errors",
    "Cue": "sessions.cues",
    "Hit": "memory",
    "Memory": "memory",
    "Problem": "memory",
    "Receipt": "writing.receipt",
    "Route": "writing.receipt",
    "Turn": "recall.turns",
}


def __getattr__(name: str) -> object:
    # On demand, because every hook imports this package and can afford none of these.
    if name not in _HOMES:
        raise AttributeError(f"module 'plainbrain' has no attribute '{name}'")
    return getattr(__import__(f"plainbrain.{_HOMES[name]}", fromlist=[name]), name)
