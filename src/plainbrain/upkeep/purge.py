"""After a purge has taken a memory out of its file: erasing every other trace of it that is ours."""

from __future__ import annotations

import json
import os
import posixpath
from pathlib import Path

from plainbrain import folders
from plainbrain.memory import Memory
from plainbrain.recall.library import Filter, Library
from plainbrain.repo import find_repo
from plainbrain.sessions import log, traces
from plainbrain.sessions.episodes import Episodes
from plainbrain.upkeep.conflict_copies import copies_of
from plainbrain.usage import Usage
from plainbrain.words import one_line
from plainbrain.writing import notes, revise
from plainbrain.writing.commit import locked
from plainbrain.writing.match import DRESSING
from plainbrain.writing.plan import Plan
from plainbrain.writing.receipt import Receipt
from plainbrain.writing.writer import Writer

OPENING = 60  # characters: a summary or an index line holds only the start of a memory
DISTINCTIVE = 16  # characters
# These name memories by id, and losing one costs nothing that lasts.
STATE_WITH_IDS = ("stale/*.json", "decay/*.json", "doubles/*.json")


def tombstones_path(state: str) -> str:
    return os.path.join(state, "tombstones.jsonl")


def _delete_copies(plan: Plan, note: Memory) -> list[Memory]:
    """Delete a note's conflict copies, and return them."""
    copies = []
    for path in copies_of(note.path):
        file = posixpath.join(posixpath.dirname(note.file), os.path.basename(path))
        read = next(iter(plan.memories_in(path)), note)
        copies.append(copy := read.replace(store=note.store, file=file, key="", path=path))
        plan.delete(path)
        notes.relist(plan, copy, None)
    return copies


def purge_memory(writer: Writer, memory: Memory, dry_run: bool) -> Receipt:
    """Erase a memory, its conflict copies and every trace of them."""
    copies: list[Memory] = []

    def purge(plan: Plan) -> Receipt:
        copies[:] = _delete_copies(plan, memory) if memory.form == "note" else []
        return revise.purge(plan, memory.id)

    receipt = writer.run(purge, {}, dry_run=dry_run)
    if dry_run:
        return receipt
    left = [line for each in (memory, *copies) for line in erase_traces(writer, each)]
    return receipt.replace(warnings=tuple(dict.fromkeys([*receipt.warnings, *left])))


def erase_remains(writer: Writer, gone: Memory) -> bool:
    """Erase what is left here of a note whose purge has come through a remote. True if a file changed."""
    copies: list[Memory] = []

    def purge_remains(plan: Plan) -> Receipt:
        plan.summary = "Purge a memory"
        notes.relist(plan, gone, None)
        copies[:] = _delete_copies(plan, gone)
        return Receipt(action="purged")

    changed = bool(writer.run(purge_remains, {}, vouched=True).change)
    with locked(writer.journal):  # the pull that has just ended may have brought its index line
        name = os.path.basename(gone.path)
        writer.journal.erase(lambda text: f"({name})" in text or f"/{name})" in text)
    for copy in copies:
        erase_traces(writer, copy)
    if changed:
        writer.library.close()
        Library.erase()
    return changed


def erase_traces(writer: Writer, memory: Memory) -> list[str]:
    """Returns a line for each place that may still hold it."""
    places = writer.places
    fact = one_line(memory.first_paragraph) or memory.description
    fact = max(DRESSING.split(fact), key=len)
    marks = {
        fact[:OPENING],
        memory.description.removesuffix("...")[:OPENING],
        memory.name if len(memory.name) > 12 else "",
    }
    marks |= set() if memory.key else {os.path.realpath(memory.path), f"({os.path.basename(memory.file)})"}
    marks.discard("")
    marks |= {json.dumps(mark, ensure_ascii=escaped)[1:-1] for mark in marks for escaped in (True, False)}

    def holds(text: str) -> bool:
        text = one_line(text)
        return any(mark in text for mark in marks)

    with locked(writer.journal):
        writer.journal.erase(holds)
        for proposal in writer.inbox.waiting():
            if holds(json.dumps(proposal.as_dict())):
                writer.inbox.settle(proposal, rejected=False)
        # The id is made from the memory's own words, so even that is kept only as a fingerprint.
        tombstone = {"version": 1, "id": folders.fingerprint(memory.id), "time": places.timestamp()}
        folders.append_json(tombstones_path(places.state), tombstone)
    for session in log.recent(places):
        if any(memory.id in entry["ids"] for entry in session.of("shown")):
            os.unlink(session.path)
    Usage(places).erase(memory.id)
    traces.erase(places, holds)
    for pattern in STATE_WITH_IDS:
        for path in Path(places.state).glob(pattern):
            if json.dumps(memory.id)[1:-1] in path.read_text(encoding="utf-8"):
                path.unlink()
    left = []
    if len(fact) >= DISTINCTIVE:
        Episodes(places).purge(all_repos=True, containing=fact.rstrip("."))
    else:
        left.append("It is too short to tell from other talk in the archive. See `brain episodes purge --containing`.")
    writer.library.close()
    Library.erase()
    writer.library.refresh()
    others = {other.path for other in writer.library.memories(Filter(inactive=True)) if fact in one_line(other.body)}
    left += [f"{path} holds the same words." for path in sorted(others)]
    if repo := find_repo(os.path.dirname(memory.path)):
        left.append(f"The git history of {repo.root} may still hold it.")
    return [*left, "Your agent's own transcripts, exports and backups are not ours to erase."]
