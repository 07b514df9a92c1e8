"""Which memories may no longer be true. What is found here is kept for hooks, which cannot wait for git."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from plainbrain.core import folders
from plainbrain.core.context import Context
from plainbrain.core.memory import Memory
from plainbrain.core.record import Record
from plainbrain.upkeep import ageing
from plainbrain.upkeep.staleness.citations import Citation, citations
from plainbrain.upkeep.staleness.git_history import History, Loss, Unanswered

VERIFY_SECONDS = 60
RECALL_SECONDS = 1.5
HISTORICAL_FORMS = ("log", "doc")  # a log or changelog tells what was so on its day

Findings = dict[str, list[dict[str, Any]]]


class Stale(Record):
    id: str
    name: str
    path: str
    line: int
    kind: str  # file, symbol, script, status or measurement
    message: str
    cited: str = ""
    commit: str = ""


class Verified(Record):
    checked: int
    stale: tuple[Stale, ...]
    complete: bool = True  # False if some citations are still to be looked up in git


def _save(path: str, **values: Any) -> None:
    with suppress(OSError):  # only a cache
        folders.write_json(path, {"version": ageing.VERSION, **values})


def _verdicts(context: Context, history: History, cited: set[Citation], keep: bool) -> dict[Citation, Loss | None]:
    """Each citation is looked up once for each commit that is checked out."""
    if not cited or not history.head:
        return dict.fromkeys(cited)
    path = os.path.splitext(ageing.findings_path(context))[0] + ".checked.json"
    stored = folders.read_json(path)
    current = (stored.get("version"), stored.get("head")) == (ageing.VERSION, history.head)
    known = {Citation(kind, name): loss and Loss(**loss) for kind, name, loss in (stored["cited"] if current else ())}
    before = len(known)
    with suppress(Unanswered):
        for citation, loss in history.losses(sorted(cited - known.keys())):
            known[citation] = loss
    if keep and len(known) > before:
        _save(path, head=history.head, cited=[[*cited, loss and loss.as_dict()] for cited, loss in known.items()])
    return known


def _misleads(memory: Memory, loss: Loss) -> bool:
    """Not if it was written after the loss, or gives the new name too."""
    return memory.created[:10] <= loss.date and not (loss.successor and loss.successor in _words(memory))


def _words(memory: Memory) -> set[str]:
    return {word.strip("`'\"*.,;:()") for word in f"{memory.description} {memory.body}".split()}


def _look_up(context: Context, memories: Sequence[Memory], seconds: float, keep: bool) -> tuple[Findings, bool]:
    """The findings for these memories. Where git gave no answer, the last one stands."""
    if not context.repo:
        return {}, True
    root, last = context.repo.root, ageing.last_findings(context)
    # A global memory that says `src/index.ts` is not speaking of this repo's.
    about = [m for m in memories if m.active and m.repo in context.repo_keys and m.form not in HISTORICAL_FORMS]
    cited = {memory.id: citations(f"{memory.description}\n{memory.body}", root) for memory in about}
    wanted = set().union(*cited.values())
    verdicts, found = _verdicts(context, History(root, seconds), wanted, keep), {}
    for memory in about:
        losses = [loss for each in cited[memory.id] if (loss := verdicts.get(each)) and _misleads(memory, loss)]
        fresh = [{**loss.as_dict(), "message": loss.message} for loss in losses]
        unanswered = {each for each in cited[memory.id] if each not in verdicts}
        fresh += [old for old in last.get(memory.id, ()) if (old["kind"], old["cited"]) in unanswered]
        if fresh := [loss for loss in fresh if ageing.still_lost(root, memory, loss)]:
            found[memory.id] = fresh
    return found, wanted <= verdicts.keys()


def recheck(context: Context, memories: Sequence[Memory]) -> Findings:
    """For the few memories that a search returns."""
    return _look_up(context, memories, RECALL_SECONDS, keep=True)[0]


def verify(context: Context, memories: Sequence[Memory], keep: bool = True) -> Verified:
    """For every memory in reach. With `keep`, hooks go by this from here on."""
    lost, complete = _look_up(context, memories, VERIFY_SECONDS, keep)
    if keep and lost != ageing.last_findings(context):
        _save(ageing.findings_path(context), lost=lost)
    stale = []
    for memory in memories:
        found = [{key: loss[key] for key in ("kind", "message", "cited", "commit")} for loss in lost.get(memory.id, ())]
        if old := ageing.outdated(context, memory):
            found.append({"kind": old[0], "message": old[1]})
        stale += [Stale(id=memory.id, name=memory.name, path=memory.path, line=memory.line, **each) for each in found]
    return Verified(checked=len(memories), stale=tuple(stale), complete=complete)
