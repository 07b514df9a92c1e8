"""An entry of a daily log, in the brain's `daily` folder."""

from __future__ import annotations

import os
import time

from plainbrain.changes.claim import Claim
from plainbrain.changes.plan import Plan
from plainbrain.changes.receipt import Write
from plainbrain.core.memory import Memory
from plainbrain.filing import rules
from plainbrain.filing.forms.entry import EntryForm
from plainbrain.formats import daily, entries


class Log(EntryForm):
    name = "log"

    def file_for(self, plan: Plan, claim: Claim) -> str:
        return os.path.join(plan.context.brain, "daily", f"{claim.date}.md")

    def add(self, plan: Plan, claim: Claim, place: str = "") -> Write:
        """The claim's `text` is one line, and its `state` is the kind of entry, such as done or failed."""
        context = plan.context
        path = place or self.file_for(plan, claim)
        title = "General"
        repo_key = ""
        if context.repo and claim.scope == "repo":
            title = entries.inline(context.repo.name)
            repo_key = context.repo.key
        clock = ""
        if claim.date == context.today():
            clock = time.strftime("%H:%M", time.localtime(context.clock()))
        document = plan.open(path, daily.template(claim.date))
        text = daily.add(document, clock, claim.state or "done", claim.text, title, repo_key)
        self._check_read_back(plan, path)
        return Write(destination="log", path=path, text=text)

    def _rewrite(self, plan: Plan, old: Memory, claim: Claim) -> str:
        text = rules.reworded(old.body, claim)
        daily.rewrite(plan.open(old.path), old, text)
        return text
