"""One memory: looking at it, and changing it."""

from __future__ import annotations

import os
from collections.abc import Callable
from difflib import unified_diff
from functools import partial
from typing import Any

from starlette.responses import RedirectResponse, Response

from plainbrain.brain import Brain
from plainbrain.changes import audience
from plainbrain.changes.approval import NotAsShown
from plainbrain.changes.plan import Plan
from plainbrain.changes.receipt import Receipt
from plainbrain.core import folders
from plainbrain.core.memory import Hit, Memory
from plainbrain.core.times import local_day
from plainbrain.errors import BadInput, BrainError, NotFound
from plainbrain.filing import passages
from plainbrain.filing.editing import EDIT_LINES, Changed, Draft
from plainbrain.formats.document import Document
from plainbrain.search.browsing import completed
from plainbrain.search.related import linked, related
from plainbrain.upkeep.ageing import Ages, aged, is_permanent
from plainbrain.upkeep.conflict_copies import COPY
from plainbrain.web.rendering import url
from plainbrain.web.visit import Visit

CHANGES_SEARCHED = 2_000
CHANGES_SHOWN = 8
LOOK_ALIKES = 8
WHOLE = "*"  # in place of a passage
# Ours to keep, or shown elsewhere on the page.
UNLISTED = ("plainbrain", "node_type", "originsessionid", "supersedes", "superseded_by", "index_line", "index_heading")


def show(visit: Visit) -> Response:
    brain, memory = visit.memory()
    if visit["link"]:
        if not (target := linked(brain.search, memory, visit["link"])):
            raise NotFound(f"{memory.name} links to '{visit['link']}', but no memory goes by that name.")
        return RedirectResponse(url("memory", id=target.id), 303)
    ages, path = Ages(brain.context, [memory]), os.path.realpath(memory.path)
    uses, last = ages.uses.get(memory.id, (0, 0))
    fields = {name.lower(): value for name, value in memory.fields.items() if value}
    session = fields.get("originsessionid", "")
    return visit.render(
        "memory",
        memory=memory,
        actions=_actions(brain, memory),
        warnings=aged(brain.context, [Hit(**vars(memory))])[0].notes,
        related=related(brain.search, memory),
        history=[c for c in brain.history(CHANGES_SEARCHED, all_repos=True) if path in c.paths][:CHANGES_SHOWN],
        uses=uses,
        last_used=local_day(last),
        tier="permanent" if is_permanent(memory) else ages.tier(memory),
        # A ledger entry's fields are already part of its text.
        fields={name: text for name, text in fields.items() if name not in UNLISTED and memory.form != "ledger"},
        second_version=memory.active and bool(COPY.search(memory.file)),
        session=session,
        conversations=_conversations(brain, memory, session),
    )


def _conversations(brain: Brain, memory: Memory, session: str) -> list[str]:
    """The repos in whose archived conversation of this name the memory may have been saved."""
    if not session:
        return []
    repos = list(dict.fromkeys(turn.repo for turn in brain.episodes.turns(session, all_repos=True)))
    if not memory.repo:
        return repos
    own = brain.context.repo_keys if memory.repo in brain.context.repo_keys else [memory.repo]
    return [repo for repo in repos if repo in own][:1]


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
    return any(other.id == memory.store for other in brain.context.stores()) and (
        not memory.repo or memory.repo in brain.context.repo_keys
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
    mine = Draft(**{name: visit[name] for name in ("id", "path", "text", "version", "heading")})
    try:
        receipt = visit.brain_for(mine.id).edit(mine.id, mine.text, mine.version)
    except Changed as error:
        theirs = error.current
        # The same words under another heading are another entry, which takes over the id of one that is removed.
        if not theirs or (mine.heading and theirs.heading != mine.heading):
            return visit.failed(Changed(None), "edit", draft=mine, gone=True)
        there, here = (Document(each.text).lines[:EDIT_LINES] for each in (theirs, mine))
        diff = "\n".join(unified_diff(there, here, theirs.path, theirs.path, lineterm=""))
        return visit.failed(error, "edit", draft=theirs.replace(text=mine.text), theirs=theirs.text, diff=diff)
    except BrainError as error:
        return visit.failed(error, "edit", draft=mine)
    return visit.done("Saved.", receipt, "memory", id=receipt.id)


def _as_shown(memory: Memory) -> str:
    """A digest of the memory, for a form that shows the memory itself and no diff."""
    return folders.digest("\n".join([memory.id, memory.headline, memory.body]))


def _change_as_shown(visit: Visit, brain: Brain, change: Callable[..., Receipt]) -> Receipt:
    """Make a change to the memory that the form showed, unless it says something else by now."""
    trial = change(dry_run=True)
    if visit["shown"] not in ("", _as_shown(brain.find(visit["id"]))):
        raise NotAsShown("The memory has changed, and is shown here as it stands.")
    with brain.writer.approving(trial.digest):
        return change(dry_run=False)


def _correct_page(brain: Brain, memory: Memory) -> dict[str, Any]:
    return {
        "memory": memory,
        "shown": _as_shown(memory),
        "passages": passages.sentences(memory) if passages.says_more(memory) else [],
        "reach": audience.of_rewording(Plan(brain.context, brain.search), memory),
    }


def correct_form(visit: Visit) -> Response:
    return visit.render("correct", **_correct_page(*_open_to(visit, "correct")))


def correct(visit: Visit) -> Response:
    brain, memory = _open_to(visit, "correct")
    whole = visit["passage"] == WHOLE
    passage = "" if whole else visit["passage"]
    choices: dict[str, Any] = {"why": visit["why"], "passage": passage, "whole": whole, "widen": bool(visit["widen"])}
    try:
        receipt = _change_as_shown(visit, brain, partial(brain.correct, memory.id, visit["text"], **choices))
    except audience.Widens as error:
        refusal = BadInput(f"{error.consequence} Tick the box if you mean that.")
        return visit.failed(refusal, "correct", **_correct_page(brain, memory))
    except BrainError as error:
        return visit.failed(error, "correct", **_correct_page(brain, memory))
    shown = memory.id if receipt.action == "proposed" else receipt.id
    history = "The old passage" if passage else memory.name
    return visit.done(f"Corrected. {history} is kept as history.", receipt, "memory", id=shown)


def _merge_page(visit: Visit, brain: Brain, memory: Memory) -> dict[str, Any]:
    if visit["other"]:
        merge = partial(brain.merge, memory.id, visit["other"], dry_run=True)
        try:
            return {"memory": memory, "trial": merge(), "widens": False}
        except audience.Widens:
            return {"memory": memory, "trial": merge(widen=True), "widens": True}
    query = completed(brain.search, visit["q"]).strip() or memory.description[:500]
    hits = brain.recall(query, 3 * LOOK_ALIKES)
    found = [hit for hit in hits if hit.id != memory.id and _may_merge(brain, memory, hit)][:LOOK_ALIKES]
    return {"memory": memory, "trial": None, "found": found}


def merge_form(visit: Visit) -> Response:
    return visit.render("merge", **_merge_page(visit, *_open_to(visit, "merge")))


def _may_merge(brain: Brain, kept: Memory, other: Memory) -> bool:
    return (
        other.form != "ledger"
        and "archive" in _actions(brain, other)
        and (not kept.repo or other.repo in ("", kept.repo))
    )


def merge(visit: Visit) -> Response:
    brain, memory = _open_to(visit, "merge")
    try:
        with visit.approving(brain):
            receipt = brain.merge(memory.id, visit["other"], widen=bool(visit["widen"]))
    except NotAsShown as error:
        return visit.failed(error, "merge", **_merge_page(visit, brain, memory))
    except audience.Widens:
        refusal = BadInput("Nothing was merged. Tick the box if you mean to widen who sees it.")
        return visit.failed(refusal, "merge", **_merge_page(visit, brain, memory))
    return visit.done(f"{receipt.reason}.", receipt, "memory", id=memory.id)


def archive_form(visit: Visit) -> Response:
    memory = _open_to(visit, "archive")[1]
    return visit.render("archive", memory=memory, shown=_as_shown(memory))


def archive(visit: Visit) -> Response:
    brain, memory = _open_to(visit, "archive")
    try:
        receipt = _change_as_shown(visit, brain, partial(brain.archive, memory.id, visit["reason"]))
    except NotAsShown as error:
        return visit.failed(error, "archive", memory=memory, shown=_as_shown(memory))
    shown = memory.id if receipt.action == "proposed" else receipt.id
    return visit.done("Archived. Agents are no longer given it.", receipt, "memory", id=shown)


def restore(visit: Visit) -> Response:
    brain, memory = visit.memory()
    receipt = brain.upkeep.restore(memory.id)
    shown = memory.id if receipt.action == "proposed" else receipt.id
    return visit.done("Restored.", receipt, "memory", id=shown)
