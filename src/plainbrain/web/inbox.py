"""The inbox: each proposal as the diff that accepting it would make."""

from __future__ import annotations

from functools import partial
from typing import Any

from starlette.responses import Response

from plainbrain.brain import Brain
from plainbrain.core.paths import tilde
from plainbrain.errors import BrainError
from plainbrain.filing import editing
from plainbrain.web.visit import PAGE_SIZE, Visit

DESTINATIONS = {
    "rules": "Your rules: loaded in every session",
    "instructions": "The repo's CLAUDE.md or AGENTS.md",
    "brain": "The brain: recalled in any repo",
    "project": "Project memory: recalled in this repo",
    "status": "STATUS.md",
    "todo": "TODO.md",
}


def _trial(visit: Visit, brain: Brain, id: str) -> dict[str, Any]:
    try:
        return {"trial": brain.accept(id, dry_run=True, text=visit["text"], destination=visit["destination"])}
    except BrainError as error:
        return {"trial": None, "obstacle": error}


def show(visit: Visit, error: BrainError | None = None) -> Response:
    brain = visit.brain()
    waiting = brain.inbox()
    ids = [proposal.id for proposal in waiting]
    if error and visit["id"] not in ids:
        return visit.failed(error)
    if not waiting:
        return visit.render("inbox", proposal=None)
    at = min(visit.number("at", 1), len(ids)) - 1
    if visit["id"] in ids:
        at = ids.index(visit["id"])
    proposal = waiting[at]
    start = at - at % PAGE_SIZE
    values = {
        "waiting": waiting,
        "listed": range(start, min(start + PAGE_SIZE, len(waiting))),
        "at": at,
        "proposal": proposal,
        "wording": editing.wording(proposal),
        "destinations": DESTINATIONS if editing.can_be_sent(proposal) else {},
        **_trial(visit, brain, proposal.id),
    }
    if error:
        return visit.failed(error, "inbox", **values)
    return visit.render("inbox", **values)


def preview(visit: Visit) -> Response:
    return visit.render("trial", **_trial(visit, visit.brain(), visit["id"]))


def accept(visit: Visit) -> Response:
    brain = visit.brain()
    change = partial(brain.accept, visit["id"], text=visit["text"], destination=visit["destination"])
    try:
        receipt = visit.commit(brain, change)
    except BrainError as error:
        return show(visit, error)
    return visit.done(f"Accepted: {tilde(receipt.path) or receipt.reason}", receipt, "inbox", at=visit["at"])


def reject(visit: Visit) -> Response:
    return visit.done(f"Rejected: {visit.brain().reject(visit['id']).summary}", None, "inbox", at=visit["at"])
