"""Plain entries, which have no grammar of their own: the bullets of rules files, documents and index files."""

from __future__ import annotations

from plainbrain.changes import repeats
from plainbrain.changes.claim import Claim
from plainbrain.changes.plan import Plan
from plainbrain.changes.receipt import Write
from plainbrain.core.memory import Memory
from plainbrain.filing import indexes, note_text, passages, rules
from plainbrain.filing.forms.base import Refused
from plainbrain.filing.forms.entry import EntryForm, editable, follow
from plainbrain.formats import entries


class PlainEntry(EntryForm):
    def reword(self, plan: Plan, old: Memory, claim: Claim, passage: str) -> Memory:
        old = editable(plan, old)
        written = passages.replaced(old, plan.text_of(old), passage, entries.inline(claim.text))
        plan.open(old.path).splice(old.line - 1, old.end_line, [written])
        return follow(plan, old)


class Rule(PlainEntry):
    name = "rule"

    def add(self, plan: Plan, claim: Claim, place: str = "") -> Write:
        """Add to the repo's instruction file `place`, or else to the user's rules file that fits best."""
        if plan.by != "user":
            # The user vouched for the rule, not for an agent's account of it, which goes to a note instead.
            claim = claim.replace(why="")
        if not place:
            return rules.add_to_rules_file(plan, claim)
        line = entries.file_bullet(plan.open(place), rules.bullet(claim), "Conventions")
        return Write(destination="instructions", path=place, text=line)

    def _restate(self, plan: Plan, memory: Memory, claim: Claim) -> tuple[str, Memory]:
        if plan.by != "user":  # the file is loaded in every session
            return "", plan.locate(memory)
        return super()._restate(plan, memory, claim)


class Doc(PlainEntry):
    name = "doc"

    def add(self, plan: Plan, claim: Claim, place: str = "") -> Write:
        """Add to the document `place`. If it says the same already, that entry is dated again."""
        if not place:
            raise Refused("Name the document that should take it, with --owner-doc.")
        document = plan.open(place, "")
        twin = self.twin_in(plan, place, claim)
        if twin:
            entries.confirm(document, twin, claim.date)
            text = twin.body
        else:
            text = entries.file_bullet(document, _doc_bullet(claim), "Notes")
        return Write(destination="owner-doc", path=place, text=text)

    def twin_in(self, plan: Plan, path: str, claim: Claim) -> Memory | None:
        """The entry of the document that states the claim, as we would write it or as it was given."""
        document = plan.open(path, "")
        undated = _doc_bullet(claim.replace(why="")).replace(f" ({claim.date})", "")
        return repeats.twin_in_document(document, undated) or repeats.twin_in_document(document, claim.text)


class Fact(PlainEntry):
    name = "fact"

    def add(self, plan: Plan, claim: Claim, place: str = "") -> Write:
        """Add a line, which is the claim's text as it stands, to the index of the folder `place` or of the brain."""
        folder = place or plan.context.brain
        indexes.add_to_index(plan, folder, claim.type or "reference", [claim.text])
        destination = indexes.destination_of_folder(plan, folder)
        return Write(destination=destination, path=indexes.index_path(plan, folder), text=f"- {claim.text}")


def _doc_bullet(claim: Claim) -> str:
    claim = claim.replace(how_to_apply=note_text.advice(claim))
    if claim.kind == "decision":
        claim = claim.replace(text=f"Decided: {claim.text}")
    return rules.bullet(claim)
