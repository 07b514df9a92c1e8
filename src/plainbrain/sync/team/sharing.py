"""`brain share`: marking a note for a team, and approving its text."""

from __future__ import annotations

from plainbrain.changes.plan import Plan
from plainbrain.changes.receipt import Receipt
from plainbrain.core.memory import Memory
from plainbrain.errors import BadInput
from plainbrain.filing import forms, revise
from plainbrain.sync.team.notes import EVERY_TEAM, approval, approvals, published, shared_with, why_not_shareable


def share(plan: Plan, name: str, teams: list[str], stop: bool) -> Receipt:
    """Mark a note for these teams and approve its present text, which the receipt holds. Or take the mark off."""
    memory = revise.find(plan.search, name)
    refusal = _refusal(plan, memory, stop)
    if refusal:
        raise BadInput(f"'{memory.name}' cannot be shared: {refusal}.")
    memory = plan.locate(memory)
    text = published(memory)
    known = plan.context.settings["team_remotes"]
    marked = _marks_after(set(shared_with(memory)), teams, known, stop)
    approved = []
    for team in sorted({*marked, *known}):
        proof = approval(memory, team, text)
        still_marked = team in marked or EVERY_TEAM in marked
        if still_marked and (team in teams or proof in approvals(memory)):
            approved.append(proof)
    fields = {"shared": ", ".join(sorted(marked)) or None, "approved": ", ".join(approved) or None}
    if marked or shared_with(memory) or approvals(memory):
        forms.of_note(memory).set_fields(plan, memory, fields)
    receipt = revise.receipt_for(memory, "updated", "It takes effect at the next `brain sync`.")
    if stop:
        plan.summary = f"Stop sharing {memory.name}"
        return receipt
    plan.summary = f"Share {memory.name} with {', '.join(teams)}"
    return receipt.replace(text=text)


def _refusal(plan: Plan, memory: Memory, stop: bool) -> str:
    if not stop:
        reason = why_not_shareable(memory)
        if reason:
            return reason
        if not memory.active:
            return f"it is {memory.status}"
    store = plan.store_for(memory.path)
    if not memory.traits.is_note or not store or store.kind not in ("brain", "project") or store.checkout:
        return "only your own notes, in the brain or in project memory, can be shared"
    return ""


def _marks_after(marked: set[str], teams: list[str], known: list[str], stop: bool) -> set[str]:
    """The teams that the note's `shared` field names afterwards. Stopping with no team named stops with all."""
    if not stop:
        return marked | set(teams)
    if not teams:
        return set()
    if EVERY_TEAM in marked:
        return set(known) - set(teams)
    return marked - set(teams)
