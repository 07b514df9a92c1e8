"""Planning `restore`: finding the inactive memory that is meant, and warning of what took its place."""

from __future__ import annotations

import shlex

from plainbrain.changes.plan import Plan
from plainbrain.changes.receipt import Receipt
from plainbrain.core.memory import Memory
from plainbrain.core.state.usage import Usage
from plainbrain.errors import BadInput
from plainbrain.filing import forms, revise
from plainbrain.filing.forms import archive
from plainbrain.text.phrasing import one_line, shorten


def restore(plan: Plan, name: str) -> Receipt:
    memory = _find_inactive(plan, name.strip())
    if memory.active:
        return revise.receipt_for(memory, "unchanged", f"{memory.name} is already in force.")
    revise.must_be_ours(memory)
    plan.summary = f"Restore {memory.name}"
    if "passage_of" in memory.fields:
        raise BadInput(
            f"{memory.name} was one passage of {memory.fields['passage_of']}, which says something else in its place. "
            "To put it back, use `brain undo`, or `brain correct` with --passage."
        )
    rival = _rival(plan, memory)
    if rival:
        plan.warnings.append(
            f'What took its place is in force too: "{shorten(rival.headline, 200)}". '
            f"If that is wrong, retire it with `brain forget {shlex.quote(rival.id)} --reason WHY`."
        )
    elif memory.status == "merged" and "superseded_by" in memory.fields:
        plan.warnings.append(f"{memory.fields['superseded_by']}, which it was merged into, still holds its text too.")
    restored = forms.to_restore(plan, memory).restore(plan, memory)
    receipt = revise.receipt_for(restored, "restored", f"It was {memory.status}.")
    if rival:
        receipt.rival = rival.id
    return receipt


def _find_inactive(plan: Plan, name: str) -> Memory:
    """Unlike other commands, this one means the inactive memory where an active one has the same name."""
    named = list(plan.search.named(name))
    if not named:  # `brain list` shows an entry by its key, which the archived copy does not have
        for id in Usage(plan.context).successors(name):
            named += plan.search.named(id)
    inactive = [memory for memory in named if not memory.active]
    if len(inactive) == 1:
        return inactive[0]
    return revise.find(plan.search, name)


def _rival(plan: Plan, memory: Memory) -> Memory | None:
    """The memory in force that corrected this one, or corrected that correction."""
    seen = set()
    while memory.id not in seen and memory.status in ("corrected", "superseded"):
        seen.add(memory.id)
        successor = _successor(plan, memory)
        if not successor or successor.active:
            return successor
        memory = successor
    return None


def _successor(plan: Plan, memory: Memory) -> Memory | None:
    name = memory.fields.get("replaced_by") or memory.fields.get("superseded_by")
    if not name:
        return _successor_by_words(plan, memory)
    found = revise.called(plan.search, name)
    # Another store may have a note of the same name.
    found = [other for other in found if other.store == memory.store] or found
    if len(found) != 1:
        return None
    return found[0]


def _successor_by_words(plan: Plan, copy: Memory) -> Memory | None:
    """A copy without `replaced_by` has the words of the correction in its reason."""
    words = copy.fields.get("reason", "").removeprefix(archive.CORRECTED_TO).rstrip(".")
    if not words:
        return None
    for entry in plan.search.memories():
        if f"{entry.store}/{entry.file}" == copy.fields.get("taken_from") and words in one_line(entry.body):
            return entry
    return None
