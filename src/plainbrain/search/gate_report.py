"""How the prompt hook's gate judged each memory that it considered, for somebody who asks why."""

from __future__ import annotations

from plainbrain.core.record import Record
from plainbrain.search import gate
from plainbrain.search.index_set import IndexSet
from plainbrain.search.ranking import weigh_prompt

# What the gate holds against every memory for a prompt, however well it matches.
HANDICAPS = ("wordiness", "rivals", "crowd")


class Weighed(Record):
    margin: float | None  # against a bar of 0; None if it shares only everyday words, and so got no score
    doubt: float = 0.0  # what `gate.doubts_about` took off that margin
    handicap: str = ""  # the largest of HANDICAPS without which it would have cleared the bar


def report(index_set: IndexSet, prompt: str) -> dict[str, Weighed]:
    """By memory id, the best that each did. One that is missing was not among the best matches by keyword."""
    found: dict[str, Weighed] = {}
    scored: dict[str, float] = {}
    for text, bar in gate.tries(prompt):
        ranking = weigh_prompt(index_set, text)
        evidence = gate.evidence(ranking)
        doubts = gate.doubts_about(ranking)
        for slot, memory in ranking.memories.items():
            found.setdefault(memory.id, Weighed(margin=None))
            if slot not in evidence:
                continue
            margin = gate.margin(evidence[slot]) - bar - doubts[slot]
            if margin > scored.get(memory.id, float("-inf")):
                scored[memory.id] = margin
                handicap = _handicap(evidence[slot], bar + doubts[slot])
                found[memory.id] = Weighed(margin=margin, doubt=doubts[slot], handicap=handicap)
    return found


def _handicap(evidence: dict[str, float], bar: float) -> str:
    without = {name: gate.margin({**evidence, name: 0}) for name in HANDICAPS}
    without["wordiness"] = gate.margin({**evidence, "wordiness": 0, "leeway": 0})
    largest = max(without, key=without.__getitem__)
    if gate.margin(evidence) < bar <= without[largest]:
        return largest
    return ""
