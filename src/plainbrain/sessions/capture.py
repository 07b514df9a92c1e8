"""Saving the cues that hooks hold, and letting a better note on the same fact take their place."""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from plainbrain import faults, folders, locks
from plainbrain.errors import BadInput, Busy
from plainbrain.memory import Memory
from plainbrain.places import Places
from plainbrain.repo import find_repo
from plainbrain.sessions import cue_entries, cue_match, cue_store
from plainbrain.sessions.cue_hooks import already_told, ledger_file, notes_folder
from plainbrain.sessions.cue_store import HeldCue
from plainbrain.sessions.host_context import record_double
from plainbrain.sessions.log import SessionLog
from plainbrain.times import local_day
from plainbrain.words import shorten
from plainbrain.writing import filing, ledger, match, notes, revise
from plainbrain.writing.authority import Author
from plainbrain.writing.claim import Claim, read_claim
from plainbrain.writing.plan import Plan, Request
from plainbrain.writing.receipt import Receipt
from plainbrain.writing.writer import Writer

PATIENCE = 60
# A cue's kind, and the router's.
KINDS = {
    "convention": "rule",
    "decision": "decision",
    "backlog": "idea",
    "question": "question",
    "correction": "correction",
    "remember": "repo-fact",
}


def as_args(cue: HeldCue) -> dict[str, str]:
    """The arguments of `save_cue`."""
    date = local_day(cue.time)
    return {"text": cue.text, "kind": cue.kind, "scope": cue.scope, "date": date, "session": cue.session}


def save_cue(plan: Plan, text: str, kind: str, scope: str, date: str, session: str = "") -> Receipt:
    """Keep the user's words in the ledger, project memory or, if they are about every repo, the overlay or brain."""
    hints = {
        "kind": KINDS[kind],
        "scope": "all" if scope == "global" else "repo",
        "date": date,
        "source": ledger.OWN_WORDS,
    }
    claim = read_claim(plan.places, text, {**hints, "changelog": False}).replace(session=session)
    return keep(
        plan, (cue_entries.as_entry(plan, claim) if claim.text and ledger.takes(plan, claim) else claim).as_dict()
    )


def keep(plan: Plan, claim: dict[str, Any]) -> Receipt:
    """As `remember`, but only to a ledger or a folder of notes: never a rules file, a document or a TODO.md."""
    fact = Claim(**claim)
    if not fact.text:
        raise BadInput("Nothing is left once the private text is taken out.")
    plan.summary = f"Remember: {shorten(fact.text, 100)}"
    for twin in match.twins(plan.library, fact.text):
        if _stands_for(plan, twin, fact) and not _may_restate(plan, twin, fact):
            return revise.receipt_for(twin, "unchanged", f"The same fact is already there, as {twin.name}.")
    if ledger.takes(plan, fact):
        return filing.remember(plan, claim)
    folder = notes_folder(plan.places, "repo" if fact.scope == "repo" else "global")
    if plan.by == "hook" and folder not in (plan.places.brain, plan.places.project_dir()):
        memory = notes.add_claim(plan, folder, fact, "feedback" if fact.kind in ("rule", "correction") else "project")
        return revise.receipt_for(memory, "created", "The repo's memory folder lies inside it.")
    # With `sure`, the router might file a rule in a skill's references.
    fact = fact.replace(destination="brain" if folder == plan.places.brain else "project", sure=False)
    if fact.kind in ("idea", "question") and not fact.description:  # in a list of notes, no heading says what it is
        fact.description = f"{'Deferred' if fact.kind == 'idea' else 'Undecided'}: {shorten(fact.text, 185)}"
    done = filing.remember(plan, fact.as_dict())
    return done.replace(reason="") if done.action == "created" else done  # the user gave no destination


def _stands_for(plan: Plan, twin: Memory, claim: Claim) -> bool:
    """Whether a twin makes saving needless. A log, a session's goal and a memory of narrower scope do not."""
    if twin.form in ("log", "status") or (claim.scope != "repo" and twin.scope == "repo"):
        return False
    if ledger.takes(plan, claim):  # the team does not see a note
        return twin.form == "rule" or (twin.form == "ledger" and ledger.holds(twin, claim))
    return not twin.key.startswith("S-") and (twin.form != "todo" or claim.kind in ("idea", "question"))


def _may_restate(plan: Plan, twin: Memory, claim: Claim) -> bool:
    """Whether the twin gets a dated line for being said again: only a note of ours, from another session."""
    store = plan.store_for(twin.path)
    ours = twin.is_note and "plainbrain" in twin.fields and store and not store.checkout
    return bool(ours) and not (claim.session and claim.session in twin.fields.values())


def give_way(plan: Plan, copy: str, to: str) -> Receipt:
    """Put our copy of a cue out of force, since another memory says it better."""
    old, new = (plan.library.named(id)[0] for id in (copy, to))
    plan.summary = f"Replace {old.name} with {new.name}"
    if old.form == "note":
        fields = {"type": old.type, "status": "merged", "superseded_by": new.name, "source": ledger.OWN_WORDS}
        archive = os.path.join(os.path.dirname(old.path), revise.ARCHIVE)
        notes.add_note(plan, archive, old.name, old.description, old.body, fields, listed=False)
        notes.relist(plan, old, None)
        plan.delete(old.path)
        plan.aliases[old.id] = new.id
    else:
        revise.retire(plan, old, "superseded", superseded_by=new.key or new.name)
    return revise.receipt_for(new, "superseded", f"It replaces {old.name}.")


def record_writes(places: Places, session: str, receipts: Iterable[Receipt], told: bool = False) -> None:
    """For the session's tallies and, unless the user has been `told`, for its "Memory updates" line."""
    for done in receipts:
        if session and done.id and done.saved and not done.dry_run:
            SessionLog(places, session).add("wrote", id=done.id, name=done.name, told=told)


def settle(writer: Writer, dry_run: bool = False) -> None:
    """Save this repo's sure cues, and drop those that have been claimed. Safe to repeat after a kill."""
    places = writer.places
    if dry_run or not cue_store.read(places):
        return
    # A cue is saved with a hook's rights, whoever happens to come by first.
    writer = Writer(places, writer.library, Author("hook"))
    # If the lock stays busy, whoever holds it is doing this very work.
    with suppress(Busy), locks.held(os.path.join(cue_store.folder(places), "lock"), PATIENCE, "Cues are being saved."):
        for step in (_save, _yield_to_claim):
            writer.library.refresh()
            for cue in cue_store.read(places):
                try:
                    step(writer, cue)
                except Exception as error:  # the cue stays for the next try, and holds up no other
                    faults.record("capture", error)


def _save(writer: Writer, cue: HeldCue) -> None:
    places = writer.places
    # It goes to the ledger of the checkout where it was said, while that is there.
    there = find_repo(cue.cwd) if os.path.isdir(cue.cwd) else None
    elsewhere = there and places.repo and there.root != places.repo.root
    if not cue.unsaved or elsewhere:
        return
    alike = cue_match.look_alikes(writer.library, cue)
    older = [memory.id for memory in alike if memory.key or not cue_match.written_since(memory, cue.time)]
    if (folder := notes_folder(places, cue.scope)) not in (places.brain, places.project_dir()):
        folders.private_dir(folder)  # it is a store only once it is there
    done = writer.run(save_cue, as_args(cue))
    log = SessionLog(places, cue.session)
    if done.id:
        log.add("shown", moment="said", agent="", ids=[done.id], tokens=0)
    # The prompt hook tells the user of a note, and the end of the turn of a ledger entry.
    told = not ledger_file(places, cue.kind, cue.scope) or cue.id in already_told(log)
    record_writes(places, cue.session, [done], told)
    writer.library.refresh()
    for new in writer.library.named(done.id)[:1] if done.id else ():
        for old in cue_entries.unsettled_by(writer.library, new) if new.form == "ledger" else ():
            log.add("unsettled", old=old.id, new=new.id)
    if done.id and (
        done.action == "created" or any(m.source == ledger.OWN_WORDS for m in writer.library.named(done.id))
    ):
        cue_store.hold(places, cue.replace(copy=done.id, older=older))
    else:
        cue_store.drop(places, cue)


def _yield_to_claim(writer: Writer, cue: HeldCue) -> None:
    """Drop a cue whose fact somebody else has saved since, and our copy of it too where theirs can replace it."""
    places, library = writer.places, writer.library
    if cue.unsaved or not (found := cue_match.claimers(library, cue)):
        return
    copy = next((memory for memory in library.named(cue.copy) if memory.active), None) if cue.copy else None
    if copy:
        copies = {other.copy for other in cue_store.read(places)}
        better = [memory for memory in found if memory.id not in copies and _replaces(memory, copy)]
        for note in (each for each in found if copy.form == "ledger" and each.is_note):
            _offer_to_withdraw(writer, note, better[0] if better else copy)
        if not better:
            return
        writer.run(give_way, {"copy": copy.id, "to": better[0].id})
        library.refresh()
    cue_store.drop(places, cue)


def _offer_to_withdraw(writer: Writer, note: Memory, entry: Memory) -> None:
    """The entry is the team's, so it stays. The note is not ours to withdraw, so the user is asked."""
    if record_double(writer.places, note, entry):
        args = {"name": note.id, "reason": f"The ledger holds this, as {entry.key}."}
        summary = f"Withdraw the note {note.name}, which repeats {entry.key}"
        evidence = f"{entry.key}: {shorten(entry.description, 200)}"
        writer.propose(Request("forget", args, summary, evidence, key=f"double {note.id} {entry.id}"))


def _replaces(new: Memory, copy: Memory) -> bool:
    """Whether `new` may replace our copy. Not if it would reach fewer people or repos, or expire sooner."""
    if new.source == ledger.OWN_WORDS or new.form == "status" or (copy.scope == "global" and new.scope == "repo"):
        return False
    if copy.form == "ledger":
        return new.path == copy.path
    return copy.source == ledger.OWN_WORDS and "stated again" not in copy.body
