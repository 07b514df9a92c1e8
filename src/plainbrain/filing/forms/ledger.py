"""An entry of a ledger. A ledger is only added to: `ledger.changes` appends entries and changes their status."""

from __future__ import annotations

from plainbrain.changes.claim import Claim
from plainbrain.changes.plan import Plan
from plainbrain.changes.receipt import Write
from plainbrain.core.memory import Memory
from plainbrain.filing.forms.base import Refused, Span
from plainbrain.filing.forms.entry import EntryForm
from plainbrain.ledger import changes


class Ledger(EntryForm):
    """Only a purge takes an entry out of its file, as it does any other entry."""

    name = "ledger"

    def add(self, plan: Plan, claim: Claim, place: str = "") -> Write:
        return changes.file_claim(plan, claim)

    def _restate(self, plan: Plan, memory: Memory, claim: Claim) -> tuple[str, Memory]:
        """An entry that is said again stays as it is."""
        return "", memory

    def correct(self, plan: Plan, old: Memory, claim: Claim) -> tuple[str, Memory]:
        new = changes.correct(plan, old, claim)
        return plan.text_of(new), new

    def retire(self, plan: Plan, memory: Memory, status: str, **fields: str) -> Memory:
        changes.retire(plan, memory, status, **fields)
        return plan.locate(memory)

    def restore(self, plan: Plan, memory: Memory) -> Memory:
        raise Refused(
            f"{memory.name} is in a ledger. Change its status with `brain project set-status`, or state it again with "
            "`brain remember` if another entry has taken its place."
        )

    def open_text(self, plan: Plan, memory: Memory) -> Span:
        raise Refused(f"A ledger is only added to. Correct {memory.name} instead, which supersedes it.")
