"""A lesson in a lessons.md: a mistake, its cause, and the rule that follows from it."""

from __future__ import annotations

import os

from plainbrain.changes.claim import Claim
from plainbrain.changes.plan import Plan
from plainbrain.changes.receipt import Write
from plainbrain.core import folders
from plainbrain.core.context import LESSON_FILES
from plainbrain.core.memory import Memory
from plainbrain.core.paths import home
from plainbrain.core.store import find_file
from plainbrain.filing import rules
from plainbrain.filing.forms.entry import EntryForm
from plainbrain.formats import lessons


class Lesson(EntryForm):
    name = "lesson"

    def file_for(self, plan: Plan, claim: Claim) -> str:
        """The repo's lessons.md for a lesson about the repo, unless that is a fork or the home folder."""
        context = plan.context
        name = LESSON_FILES[0]
        if claim.scope != "repo" or not context.repo:
            folder = context.brain
        elif context.writable_repo and context.repo.root != os.path.realpath(home()):
            return context.repo_file(*LESSON_FILES) or os.path.join(context.repo.root, name)
        else:
            folder = context.project_dir()
        return os.path.join(folder, find_file(folder, name) or name)

    def add(self, plan: Plan, claim: Claim, place: str = "") -> Write:
        """The claim's `text` is the rule, its `evidence` the mistake and its `why` the cause. Each is one line."""
        path = place or self.file_for(plan, claim)
        text = lessons.add(
            plan.open(path, lessons.TEMPLATE),
            date=claim.date,
            category=claim.category or "General",
            mistake=claim.evidence,
            cause=claim.why,
            rule=claim.text,
            session=claim.session and folders.fingerprint(claim.session)[:8],
        )
        self._check_read_back(plan, path)
        return Write(destination="lessons", path=path, text=text)

    def _rewrite(self, plan: Plan, old: Memory, claim: Claim) -> str:
        text = rules.reworded(old.body, claim)
        lessons.rewrite(plan.open(old.path), old, text)
        return text
