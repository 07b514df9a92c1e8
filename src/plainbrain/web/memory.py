"""One memory: looking at it, and changing it."""

from __future__ import annotations

import os
from difflib import unified_diff

from starlette.responses import RedirectResponse, Response

from plainbrain.brain import Brain
from plainbrain.errors import BadInput, BrainError, NotFound
from plainbrain.formats.document import Document
from plainbrain.memory import Hit, Memory
from plainbrain.recall.browsing import completed
from plainbrain.recall.related import linked, related
from plainbrain.times import local_day
from plainbrain.upkeep.ageing import Ages, aged, is_permanent
from plainbrain.upkeep.conflict_copies import COPY
from plainbrain.web.rendering import url
from plainbrain.web.visit import Visit
from plainbrain.writing.editing import EDIT_LINES, Changed, Draft

CHANGES_SEARCHED = 2_000
CHANGES_SHOWN = 8
LOOK_ALIKES = 8
# Ours to keep, or shown elsewhere on the page.
UNLISTED = ("plainbrain", "node_type", "originsessionid", "supersedes", "superseded_by", "index_line", "index_heading")


def show(visit: Visit) -> Response:
    brain, memory = visit.memory()
    if visit["link"]:
        if not (target := linked(brain.library, memory, visit["link"])):
            raise NotFound(f"{memory.name} links to '{visit['link']}', but no memory goes by that name.")
        return RedirectResponse(url("memory", id=target.id), 303)
    ages, path = Ages(brain.places, [memory]), os.path.realpath(memory.path)
    uses, last = ages.uses.get(memory.id, (0, 0))
    fields = {name.lower(): value for name, value in memory.fields.items() if value}
    session = fields.get("originsessionid", "")
    return visit.render(
        "memory",
        memory=memory,
        actions=_actions(brain, memory),
        warnings=aged(brain.places, [Hit(**vars(memory))])[0].notes,
        related=related(brain.library, memory),
        history=[c for c in brain.history(CHANGES_SEARCHED, all_repos=True) if path in c.paths][:CHANGES_SHOWN],
        uses=uses,
        last_used=local_day(last),
        tier="permanent" if is_permanent(memory) else ages.tier(memory),
        # A ledger entry's fields are already part of its text.
        fields={name: text for name, text in fields.items() if name not in UNLISTED and memory.form != "ledger"},
        second_version=memory.active and bool(COPY.search(memory.file)),
        session=session,
        archived=bool(session and next(brain.episodes.turns(session, all_repos=True), None)),
    )


def _actions(brain: Brain, memory: Memory) -> list[str]:
    if memory.is_teammates or (memory.form == "ledger" and memory.category in ("charter", "session")):
        return []
    if memory.form == "ledger":
        return ["correct", "archive"] if memory.active else []
    if not memory.active:
        return ["edit", "restore"]
    if memory.is_note:
        return ["edit", "correct", "merge", "archive"]
    # An entry that leaves its file is kept in its repo's memory, which only its checkout can name.
    return ["edit", "correct", "archive"] if _is_here(brain, memory) else ["edit"]


def _is_here(brain: Brain, memory: Memory) -> bool:
    return any(other.id == memory.store for other in brain.places.stores()) and (
        not memory.repo or memory.repo in brain.places.repo_keys
    )


def _open_to(visit: Visit, action: str) -> tuple[Brain, Memory]:
    brain, memory = visit.memory()
    if action not in _actions(brain, memory):
        why = "Start `brain ui` in its repo." if memory.active and not _is_here(brain, memory) else ""
        raise BadInput(f"You cannot {action} this {memory.status} {memory.form} from here. {why}")
    return brain, memory


def edit_form(visit: Visit) -> Response:
    brain, memory = _open_to(visit, "edit")
    return visit.render("edit", draft=brain.draft(memory.id))


def edit(visit: Visit) -> Response:
    mine = Draft(id=visit["id"], path=visit["path"], text=visit["text"], version=visit["version"])
    try:
        receipt = visit.brain_for(mine.id).edit(mine.id, mine.text, mine.version)
    except Changed as error:
        if not (theirs := error.current):
            return visit.failed(error, "edit", draft=mine)
        there, here = (Document(each.text).lines[:EDIT_LINES] for each in (theirs, mine))
        diff = "\n".join(unified_diff(there, here, theirs.path, theirs.path, lineterm=""))
        return visit.failed(error, "edit", draft=theirs.replace(text=mine.text), theirs=theirs.text, diff=diff)
    except BrainError as error:
        return visit.failed(error, "edit", draft=mine)
    return visit.done("Saved.", receipt, "memory", id=receipt.id)


def correct_form(visit: Visit) -> Response:
    return visit.render("correct", memory=_open_to(visit, "correct")[1])


def correct(visit: Visit) -> Response:
    brain, memory = _open_to(visit, "correct")
    try:
        receipt = brain.correct(memory.id, visit["text"], why=visit["why"])
    except BrainError as error:
        return visit.failed(error, "correct", memory=memory)
    shown = memory.id if receipt.action == "proposed" else receipt.id
    return visit.done(f"Corrected. {memory.name} is kept as history.", receipt, "memory", id=shown)


def merge_form(visit: Visit) -> Response:
    brain, memory = _open_to(visit, "merge")
    query = completed(brain.library, visit["q"]).strip() or memory.description[:500]
    hits = brain.recall(query, 3 * LOOK_ALIKES)
    found = [hit for hit in hits if hit.id != memory.id and _may_merge(brain, memory, hit)][:LOOK_ALIKES]
    trial = brain.merge(memory.id, visit["other"], dry_run=True) if visit["other"] else None
    return visit.render("merge", memory=memory, found=found, trial=trial)


def _may_merge(brain: Brain, kept: Memory, other: Memory) -> bool:
    return (
        other.form != "ledger"
        and "archive" in _actions(brain, other)
        and (not kept.repo or other.repo in ("", kept.repo))
    )


def merge(visit: Visit) -> Response:
    brain, memory = _open_to(visit, "merge")
    receipt = brain.merge(memory.id, visit["other"])
    return visit.done(f"{receipt.reason}.", receipt, "memory", id=memory.id)


def archive_form(visit: Visit) -> Response:
    return visit.render("archive", memory=_open_to(visit, "archive")[1])


def archive(visit: Visit) -> Response:
    brain, memory = _open_to(visit, "archive")
    receipt = brain.archive(memory.id, visit["reason"])
    shown = memory.id if receipt.action == "proposed" else receipt.id
    return visit.done("Archived. Agents are no longer given it.", receipt, "memory", id=shown)


def restore(visit: Visit) -> Response:
    brain, memory = visit.memory()
    receipt = brain.upkeep.restore(memory.id)
    shown = memory.id if receipt.action == "proposed" else receipt.id
    return visit.done("Restored.", receipt, "memory", id=shown)
