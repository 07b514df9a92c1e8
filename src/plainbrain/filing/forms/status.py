"""An item of STATUS.md: a dated bullet under a topic, whose heading has the topic's state."""

from __future__ import annotations

import re

from plainbrain.changes.claim import Claim
from plainbrain.changes.plan import Plan
from plainbrain.changes.receipt import Write
from plainbrain.core.context import STATUS_FILES
from plainbrain.core.memory import Memory
from plainbrain.filing.forms.live import LiveForm, linked_text, source_of, state_of, subject_of, why_of
from plainbrain.formats import entries, live

# "3 of 12", or "14 open issues".
COUNT = r"(?<![#\w.:-])\d[\d,]* (?:(?:out )?of \d|(?:[a-z]+ )?(?!was|has|does|needs|fails)[a-z]{3,}s\b)"


class Status(LiveForm):
    name = "status"
    file_names = STATUS_FILES
    template = live.STATUS_TEMPLATE

    def add(self, plan: Plan, claim: Claim, place: str = "") -> Write:
        if not claim.evidence and claim.kind != "decision" and re.search(COUNT, claim.text):
            plan.warnings.append("A count goes stale. Give the command behind it as evidence, so it can be run again.")
        path, repo_key = self._place(plan, claim)
        subject = subject_of(claim.text)
        earlier_keys: tuple[str, ...] = ()
        if repo_key and plan.context.repo:
            subject = f"{plan.context.repo.name}: {subject}"
            earlier_keys = plan.context.repo_keys
        topic = entries.inline(claim.topic or subject)
        text = linked_text(plan, claim.text, claim.scope) + why_of(claim) + source_of(claim)
        document = plan.open(path, self.template)
        written = live.add_status(document, topic, state_of(claim), text, claim.date, repo_key, earlier_keys)
        return Write(destination="status", path=path, text=written)

    def _remove(self, plan: Plan, entry: Memory) -> None:
        live.remove_status(plan.open(entry.path), entry, plan.context.today())

    def _mark_changed(self, plan: Plan, path: str, date: str, what: str) -> None:
        live.mark_updated(plan.open(path), date, what)
