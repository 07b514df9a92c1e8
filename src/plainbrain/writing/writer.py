"""Running a planner: plan under the lock, check the author's right, then commit or leave it in the inbox."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Any

from plainbrain.errors import Conflict, NotFound
from plainbrain.places import Places
from plainbrain.recall.library import Library
from plainbrain.repo import is_inside
from plainbrain.usage import Usage
from plainbrain.writing import undo
from plainbrain.writing.authority import Author, is_always_loaded
from plainbrain.writing.commit import commit, locked, remove_empty
from plainbrain.writing.inbox import Inbox, Proposal
from plainbrain.writing.journal import KEEP_IMAGES_DAYS, Journal
from plainbrain.writing.plan import Plan, Request
from plainbrain.writing.receipt import Receipt

# A function of a Plan and JSON arguments. It edits the plan, sets its summary and says what it did.
Planner = Callable[..., Receipt]

ATTEMPTS = 3


class Writer:
    def __init__(self, places: Places, library: Library, author: Author) -> None:
        self.places, self.library, self.author = places, library, author
        self.journal, self.inbox = Journal(places), Inbox(places)

    def _lock(self, dry_run: bool) -> AbstractContextManager[None]:
        return nullcontext() if dry_run else locked(self.journal)

    def run(self, planner: Planner, args: dict[str, Any], *, dry_run: bool = False, vouched: bool = False) -> Receipt:
        """`vouched` means that the user's own words stand behind an agent's change to an always-loaded file."""
        with self._lock(dry_run):
            for _ in range(ATTEMPTS - 1):
                with suppress(Conflict):  # an editor saved between our reading and our writing
                    return self._attempt(planner, args, dry_run, vouched)
            return self._attempt(planner, args, dry_run, vouched)

    def _attempt(self, planner: Planner, args: dict[str, Any], dry_run: bool, vouched: bool) -> Receipt:
        self.library.refresh()
        plan = Plan(self.places, self.library, by=self.author.kind)
        receipt = planner(plan, **args)
        edits = plan.edits()
        receipt = receipt.replace(
            paths=tuple(plan.paths),
            diff="".join(edit.diff() for edit in edits),
            warnings=(*receipt.warnings, *dict.fromkeys(plan.warnings)),
            dry_run=dry_run,
        )
        if self.author.kind != "user" and not vouched and any(is_always_loaded(self.places, p) for p in plan.paths):
            request = Request(planner.__name__, args, plan.summary, plan.evidence)
            if self.inbox.was_rejected(request):
                reason = "The user has rejected this before."
                return Receipt(action="discarded", destination="discard", reason=reason, rotate=receipt.rotate)
            reason = "That file is loaded in every session, so the change waits for the user in `brain inbox`."
            return receipt.replace(action="proposed", reason=reason, paths=(), proposals=self.propose(request, dry_run))
        if edits and not dry_run:
            project = self.places.project_dir()
            author = "routine" if plan.routine else self.author.kind
            receipt.change = commit(self.journal, edits, plan.summary, author, plan.aliases)
            Usage(self.places).renamed(plan.aliases)
            with suppress(OSError):  # the change is made, so it must not be reported as failed
                for record in plan.on_commit:
                    record()
                self.places.record_project(pin=any(is_inside(path, project) for path in plan.paths))
        receipt.proposals = tuple(id for request in plan.proposals for id in self.propose(request, dry_run))
        return receipt

    def propose(self, request: Request, dry_run: bool = False) -> tuple[str, ...]:
        """Leave a request in the inbox and return its id, unless the user has already said no to it."""
        if self.inbox.was_rejected(request):
            return ()
        return (self.inbox.id_for(request) if dry_run else self.inbox.add(request),)

    def accepted(self, proposal: Proposal, change: int | None) -> None:
        """Take a proposal out of the inbox, so that undoing its change brings it back."""
        if change:
            self.journal.keep_proposal(change, proposal, accepted=True)
        self.inbox.settle(proposal, rejected=False)

    def undo(self, id: int | None = None, dry_run: bool = False) -> Receipt:
        with self._lock(dry_run):
            found = self.journal.history(1, all_repos=id is not None, id=id, live=id is None)
            if not found or found[0].state != "done":
                which = "made from here" if id is None else f"numbered {id}"
                raise NotFound(f"There is no change {which} to undo. See `brain history --all-repos`.")
            change = found[0]
            done, new_folders, aliases = self.journal.details(change.id)
            if not done:
                raise NotFound(
                    f"Change {change.id} cannot be undone: it is over {KEEP_IMAGES_DAYS} days old, or its files held "
                    "something that was purged. To undo another, name its number from `brain history`."
                )
            if any(is_always_loaded(self.places, edit.path) for edit in done) and change.author == "user":
                self.author.must_be_user("undo their change to an always-loaded file")
            edits = [edit for edit in map(undo.reverse, done) if edit.before != edit.after]
            receipt = Receipt(action="undone", reason=change.summary, path=change.paths[0], dry_run=dry_run)
            receipt.paths, receipt.diff = change.paths, "".join(edit.diff() for edit in edits)
            if not dry_run:
                back = {new: old for old, new in aliases.items()}
                receipt.change = commit(
                    self.journal, edits, f"Undo: {change.summary}", self.author.kind, back, change.id
                )
                remove_empty(new_folders)
                Usage(self.places).renamed(back)
                proposal, accepted = self.journal.proposal(change.id) or (None, False)
                if proposal and accepted:
                    self.journal.keep_proposal(receipt.change, proposal, accepted=False)
                    receipt.proposals = self.inbox.put_back(proposal)
                elif proposal:  # undoing that undo accepts it again
                    self.accepted(proposal, receipt.change)
            return receipt
