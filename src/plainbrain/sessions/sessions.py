"""Goals, working memory and critical context. With a ledger, each goal is also an entry of its sessions.md."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any

from plainbrain import desks, folders, ledger_folders, locks
from plainbrain.desks import LONGEST, Desk
from plainbrain.errors import BadInput, NotFound
from plainbrain.formats.dates import anchored
from plainbrain.formats.ledger_grammar import ENDINGS
from plainbrain.record import Record
from plainbrain.sessions import (
    capture,
    context,
    cue_inbox,
    cue_store,
    goal_entries,
    liveness,
    observations,
    tallies,
)
from plainbrain.sessions.context import Context, Handover
from plainbrain.sessions.cue_store import HeldCue
from plainbrain.sessions.log import SessionLog
from plainbrain.sessions.tallies import Tallies
from plainbrain.words import one_line
from plainbrain.writing import ledger
from plainbrain.writing.claim import Claim, read_claim
from plainbrain.writing.receipt import Receipt
from plainbrain.writing.writer import Writer

FOLDED_NOTES = 10
MOST_THREADS = 50
PATIENCE = 60


class Session(Record):
    """An open session."""

    id: str  # the ledger's, else a fingerprint of the host's, or `terminal`
    goal: str
    state: str  # live, crashed, or ended and about to be closed
    own: bool  # it is the caller's
    branch: str
    notes: Sequence[str]
    tallies: Tallies


def _id(desk: Desk) -> str:
    """What `status` calls a session, and `--id` takes."""
    return desk.id or (folders.fingerprint(desk.session)[:8] if desk.session else "terminal")


class Sessions:
    """Acts on the caller's session unless another is named. Commands typed at a terminal share one session."""

    def __init__(self, writer: Writer) -> None:
        self._writer, self._places, self._session = writer, writer.places, writer.author.session

    def _locked(self) -> AbstractContextManager[None]:
        busy = "Another process is opening or closing a session. Try again in a moment."
        return locks.held(os.path.join(self._places.state, "goals.lock"), PATIENCE, busy)

    def _checked(self, what: str, text: str) -> Claim:
        """The text scrubbed and on one line, if it is within the limit for `what`."""
        if not text.strip():
            raise BadInput(f"The {what} is empty. Give it in a sentence.")
        claim = read_claim(self._places, text, {})
        if len(text := one_line(claim.text)) > LONGEST[what] or not text:
            raise BadInput(f"The {what} must have 1 to {LONGEST[what]:,} characters, not {len(text):,}.")
        return claim.replace(text=anchored(text, claim.date))

    def _in_ledger(
        self, dry_run: bool, old: str = "", status: str = "", goal: str = "", fields: Mapping[str, Any] | None = None
    ) -> Receipt:
        if not ledger_folders.writable(self._places) or not (old or goal):
            return Receipt(action="created", dry_run=dry_run)
        args = {"old": old, "status": status, "fields": fields or {}, "goal": goal}
        return self._writer.run(goal_entries.change_goal, args, dry_run=dry_run)

    def _tallies(self, desk: Desk) -> Tallies:
        self._writer.library.refresh()
        return tallies.of(self._writer.library, desk)

    # The goal

    def start(self, goal: str, dry_run: bool = False) -> Receipt:
        """The receipt's `name` is the ledger's id for the session, if there is a ledger."""
        with self._locked():
            return self._start(self._checked("goal", goal), dry_run)

    def _start(self, goal: Claim, dry_run: bool) -> Receipt:
        desk = desks.of(self._places, self._session)
        if desk and desk.goal == goal.text:
            return Receipt(action="unchanged", name=desk.id, text=desk.goal, dry_run=dry_run)
        if desk and desk.goal:
            raise BadInput(f"This session already has a goal: {desk.goal}. Pivot to the new one, or close it first.")
        done = self._in_ledger(dry_run, goal=goal.text)
        if not dry_run:
            desks.set_goal(self._places, self._session, goal.text, done.name)
        return done.replace(text=goal.text).with_removals(goal)

    def pivot(self, goal: str, dry_run: bool = False) -> Receipt:
        """Put a new goal in the old one's place. Working memory carries over."""
        new = self._checked("goal", goal)
        capture.settle(self._writer, dry_run)
        with self._locked():
            desk = desks.of(self._places, self._session)
            if not desk or desk.goal in ("", new.text):
                return self._start(new, dry_run)
            done = self._in_ledger(dry_run, desk.id, "superseded", new.text, self._tallies(desk).as_fields())
            if not dry_run:
                self._log_closing(desk, "superseded")
                desks.set_goal(self._places, self._session, new.text, done.name, earlier=[], entries=[])
            return done.replace(action="superseded", text=new.text).with_removals(new)

    def park(self, text: str, dry_run: bool = False) -> Receipt:
        """Defer something off the goal, to the ledger's backlog or else to project memory."""
        claim = read_claim(self._places, text, {"kind": "idea", "scope": "repo"}).replace(session=self._session)
        done = self._writer.run(capture.keep, {"claim": claim.as_dict()}, dry_run=dry_run)
        self.wrote([done])
        return done.with_removals(claim)

    def note(self, text: str, dry_run: bool = False) -> Receipt:
        """Add to working memory, which comes back after compaction and is folded into the summary at the close."""
        if not self._places.settings["working_memory"]:
            raise BadInput("Working memory is off. The user can switch it on: brain config set working_memory true")
        claim = self._checked("note", text)
        if not dry_run:
            desks.add_notes(self._places, self._session, [claim.text])
            settings = self._places.settings
            if self._places.enabled and settings["capture"] != "manual" and settings["promotion"] != "off":
                observations.add(self._places, self._session, claim.text)  # a recurring note may become a rule
        return Receipt(action="created", text=claim.text, dry_run=dry_run).with_removals(claim)

    # Closing and resuming

    def close(
        self,
        status: str = "achieved",
        summary: str = "",
        threads: Iterable[str] = (),
        *,
        id: str = "",
        dry_run: bool = False,
    ) -> Receipt:
        """Write the tallies, and leave what is unfinished in the critical context. `id` names another session."""
        if status not in ENDINGS:
            raise BadInput(f"A session cannot close as '{status}'. Choose one of: {', '.join(ENDINGS)}.")
        told = self._checked("summary", summary) if summary.strip() else Claim(text="")
        if len(threads := [thread for thread in threads if thread.strip()]) > MOST_THREADS:
            raise BadInput(f"A session can leave {MOST_THREADS} open threads, not {len(threads):,}. Park the rest.")
        left = [self._checked("thread", thread) for thread in threads]
        capture.settle(self._writer, dry_run)
        with self._locked():
            if not (desk := self._named(id) if id else desks.of(self._places, self._session)):
                raise NotFound(
                    f"No open session is called '{id}'. See `brain session status`."
                    if id
                    else "This session has no goal or notes to close. `brain session status` lists the others."
                )
            if desk.session != self._session and liveness.of_desk(self._places, desk) == "live":
                self._writer.author.must_be_user("close a session that is still running")
            done = self._close(desk, status, told.text, [thread.text for thread in left], dry_run)
            return done.with_removals(told, *left)

    def _close(self, desk: Desk, status: str, summary: str, threads: list[str], dry_run: bool) -> Receipt:
        notes, counted = list(desk.notes[-FOLDED_NOTES:]), self._tallies(desk)
        threads = threads or ([desk.goal] if status == "paused" and desk.goal else [])
        fields = goal_entries.closing_fields(counted, status, summary, threads, notes)
        done = self._in_ledger(dry_run, desk.id, status, fields=fields)
        if not dry_run:
            left = Handover(goal=desk.goal, status=status, time=self._places.clock(), id=desk.id)
            context.hand_over(self._places, left.replace(summary=summary, threads=threads, notes=notes), desk.branch)
            self._log_closing(desk, status)
            desks.clear(self._places, desk.session)
        return done.replace(action="closed", name=desk.id, text=desk.goal, reason=counted.summary())

    def _log_closing(self, desk: Desk, status: str) -> None:
        for session in filter(None, (*desk.earlier, desk.session)):
            SessionLog(self._places, session).add("closed", goal=desk.goal, status=status)

    def _named(self, id: str) -> Desk | None:
        wanted = id.strip().lower()
        return next((desk for desk in desks.in_repo(self._places) if _id(desk).lower() == wanted), None)

    def resume(self, id: str = "", dry_run: bool = False) -> Receipt:
        """Carry on a crashed session, or else the last one paused on this branch. `id` may name any paused one."""
        places = self._places
        with self._locked():
            if (own := desks.of(places, self._session)) and own.goal:
                raise BadInput(f"This session already has a goal: {own.goal}. Close it first.")
            others = [desk for desk in desks.in_repo(places) if desk.session != self._session]
            left = (desk for desk in others if liveness.of_desk(places, desk) != "live")
            if (desk := self._named(id) if id else next(left, None)) and desk.session != self._session:
                return self._take_over(desk, dry_run)
            kept = context.read(places)
            paused = (each for each in kept.handovers if each.status == "paused")
            last = next((each for each in paused if id.strip().upper() in ("", each.id)), None)
            if not (last := last or goal_entries.paused(self._writer.library, id)):
                raise NotFound("No such session has crashed here or is paused. See `brain session status`.")
            done = self._in_ledger(dry_run, last.id, "paused", last.goal)
            if not dry_run:
                desks.set_goal(places, self._session, last.goal, done.name)
                threads = [f"Open: {thread}" for thread in last.threads if thread != last.goal]
                desks.add_notes(places, self._session, list(filter(None, [*last.notes, last.summary, *threads])))
                context.write(places, kept.replace(handovers=[each for each in kept.handovers if each != last]))
            return done.replace(action="resumed", text=last.goal)

    def _take_over(self, desk: Desk, dry_run: bool) -> Receipt:
        if liveness.of_desk(self._places, desk) == "live" and desk.session:
            self._writer.author.must_be_user("take over a session that is still running")
        if not dry_run:
            earlier = list(filter(None, [*desk.earlier, desk.session]))
            desks.set_goal(self._places, self._session, desk.goal, desk.id, earlier=earlier, entries=desk.entries)
            desks.add_notes(self._places, self._session, desk.notes)
            desks.clear(self._places, desk.session)
        return Receipt(action="resumed", name=desk.id, text=desk.goal, dry_run=dry_run)

    def host_ended(self) -> str:
        """Pause what the session left open. Returns its line for the daily log, or nothing if it was trivial."""
        capture.settle(self._writer)
        with self._locked():
            if liveness.of_log(SessionLog(self._places, self._session)) != "ended":  # it has been resumed since
                return ""
            if desk := desks.of(self._places, self._session):
                self._close(desk, "paused", "", [], dry_run=False)
        log = SessionLog(self._places, self._session)
        entries = tallies.since(log, "logged")
        self._writer.library.refresh()
        closed = [f"{each['goal']} ({each['status']})" for each in entries if each["what"] == "closed" and each["goal"]]
        parts = [*closed, tallies.count(self._writer.library, entries).summary()]
        log.add("logged")
        return "; ".join(filter(None, parts))

    # Looking

    def status(self) -> list[Session]:
        """This repo's open sessions, the caller's first."""
        found = [
            Session(
                id=_id(desk),
                goal=desk.goal,
                state=liveness.of_desk(self._places, desk),
                own=desk.session == self._session,
                branch=desk.branch,
                notes=desk.notes,
                tallies=self._tallies(desk),
            )
            for desk in desks.in_repo(self._places)
        ]
        return sorted(found, key=lambda session: not session.own)

    def context(self) -> Context:
        """The critical context of this repo and branch."""
        return context.read(self._places)

    def set_context(self, text: str, dry_run: bool = False) -> Receipt:
        """Say what every session on this branch should know first. No text clears the whole context."""
        claim = self._checked("context", text) if text.strip() else Claim(text="")
        if not dry_run:
            with self._locked():
                context.write(self._places, self.context().replace(text=claim.text) if claim.text else Context())
        return Receipt(action="updated", text=claim.text, dry_run=dry_run).with_removals(claim)

    # Cues

    def wrote(self, receipts: Iterable[Receipt]) -> None:
        """For front ends: the session has saved these, which count in its tallies."""
        capture.record_writes(self._places, self._session, receipts := list(receipts))
        names = [done.name for done in receipts if done.name and done.saved and not done.dry_run]
        if names and not self._session and desks.of(self._places, ""):
            desks.add_entries(self._places, "", names)

    def cues(self, all_repos: bool = False, dry_run: bool = False) -> list[HeldCue]:
        """What the user said in the last seven days that may last, and that is not in memory."""
        capture.settle(self._writer, dry_run)
        found = cue_store.read(self._places, all_repos)
        found = [cue for cue in found if not cue_store.has_expired(self._places, cue)]
        library = self._writer.library
        library.refresh()
        return [cue for cue in found if not capture.is_in_memory(library, cue)]

    def unsaved(self, dry_run: bool = False) -> list[HeldCue]:
        """The `cues` that were said in this session; at a terminal, all of this repo's."""
        return [cue for cue in self.cues(dry_run=dry_run) if self._session in ("", cue.session)]

    def sweep(self, dry_run: bool = False) -> list[HeldCue]:
        """At the end of a task: update the ledger's running tallies and its index's dates, and return `unsaved`."""
        found = self.unsaved(dry_run)
        self.tally(dry_run)
        return found

    def tally(self, dry_run: bool = False) -> Receipt:
        """The half of `sweep` that writes."""
        if not ledger_folders.writable(self._places):
            return Receipt(action="unchanged", dry_run=dry_run)
        desk = desks.of(self._places, self._session)
        args = {"id": desk.id if desk else "", "tallies": self._tallies(desk).as_fields() if desk else {}}
        return self._writer.run(ledger.sweep, args, dry_run=dry_run)

    def accept_cue(self, id: str, dry_run: bool = False) -> Receipt:
        """Save a cue in the user's words, in the repo where it was said."""
        return cue_inbox.accept(self._writer, id, dry_run)

    def reject_cue(self, id: str, dry_run: bool = False) -> HeldCue:
        return cue_inbox.reject(self._places, id, dry_run)
