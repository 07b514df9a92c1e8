"""Planners for what sync leaves to the user: settling a conflict, adopting a teammate's note, sharing one's own."""

from __future__ import annotations

import os
import re
from collections.abc import Callable

from plainbrain.changes.inbox import Proposal
from plainbrain.changes.plan import Plan
from plainbrain.changes.receipt import Receipt
from plainbrain.core import folders
from plainbrain.core.memory import Memory
from plainbrain.core.scrub import private
from plainbrain.errors import BadInput, NotFound, Unreadable
from plainbrain.filing import notes, records, revise
from plainbrain.formats import frontmatter, note
from plainbrain.formats.document import Document
from plainbrain.search import sources
from plainbrain.sync import keys, private_text
from plainbrain.sync.file_merge import RECORDED
from plainbrain.sync.line_merge import line_ids
from plainbrain.sync.local_files import LocalFiles
from plainbrain.sync.pulling import is_open_conflict
from plainbrain.sync.team_notes import approval, approvals, published, shared_with, why_not_shareable
from plainbrain.text.phrasing import one_line

GONE = "That has changed since it was proposed. The next `brain sync` clears it from the inbox."


def _hash_of(stored: str) -> Callable[[str], str]:
    """The function that made a proposal's hash. The first release stored a checksum, which is shorter."""
    if len(stored) == len(folders.fingerprint("")):
        return folders.fingerprint
    return folders.digest


def _is_text(seen: str, text: str) -> bool:
    return _hash_of(seen)(text) == seen


def _numbers_of(ids: list[str], text: str) -> list[int]:
    """The numbers of the lines that have these ids. None is named by a checksum that fits two different lines."""
    if not ids:
        return []
    stored, strong = line_ids(text, _hash_of(ids[0])), line_ids(text)
    numbers = []
    for id in ids:
        fitting = [number for number, each in enumerate(stored) if each == id]
        if len({strong[number] for number in fitting}) == 1:
            numbers += fitting
    return sorted(numbers)


def _lines_within_spans(lines: list[str]) -> set[int]:
    """The numbers of the lines that begin inside a private span."""
    text = "\n".join(lines)
    numbers: set[int] = set()
    for start, end in private.spans(text):
        numbers.update(range(text.count("\n", 0, start) + 1, text.count("\n", 0, end) + 1))
    return numbers


def _drop_lines(path: str, document: Document, ids: list[str]) -> None:
    """A line with private text stays, since it cannot be the other machine's wording alone."""
    in_private = _lines_within_spans(document.lines)
    for number in reversed(_numbers_of(ids, document.text)):
        line = document.lines[number]
        if number not in in_private and private_text.hidden(path, line) == line:
            document.remove(number, number + 1)


def _passages(lines: list[str]) -> list[str]:
    """What a note says: its description, each paragraph, list item and block of code, and its status."""
    header, fenced = frontmatter.parse(lines), False
    found = [header.text("description"), ""]
    in_private = _lines_within_spans(lines)
    for number, line in enumerate(lines[header.end :], header.end):
        if number in in_private:  # a span stays in one passage, so that no part of it is copied without its tag
            found[-1] += f"{line}\n"
            continue
        if not fenced and (not line.strip() or re.match(r"([-*+]|\d{1,9}[.)]) ", line)):
            found.append("")
        fenced ^= line.lstrip().startswith(("```", "~~~"))
        found[-1] += f"{line}\n"
    if (status := header.text("status")) not in ("", "active"):
        found.append(f"status: {status} {header.text('reason')}")
    return [part.rstrip().lstrip("\n") for part in found if part.strip()]


def _adds(passage: str, known: set[str]) -> bool:
    return one_line(passage) not in known and not RECORDED.fullmatch(passage)


def settle_conflict(plan: Plan, path: str, copy: str = "", lines: list[str] | None = None) -> Receipt:
    """Add to a note what only its conflict's copy says; or, in a file of many entries, drop these lines."""
    if not plan.exists(path) or (copy and not plan.exists(copy)):
        raise NotFound(GONE)
    document = plan.open(path)
    plan.summary = f"Settle the conflict in {os.path.basename(path)}"
    _drop_lines(path, document, lines or [])
    if copy:
        other = plan.open(copy)
        for file, version in ((path, document), (copy, other)):
            if len(version.lines) in _lines_within_spans([*version.lines, ""]):
                raise BadInput(f"A <private> span in {file} is never closed. Close it, then accept this again.")
        known = set(map(one_line, _passages(document.lines)))
        if new := [part for part in dict.fromkeys(_passages(other.lines)) if _adds(part, known)]:
            document.append_block([f"**From the other version ({plan.context.today()}):**", "", "\n\n".join(new)])
            note.touch(document, plan.context.timestamp())
        frontmatter.update(other, {"status": "merged", "superseded_by": os.path.basename(path)[: -len(".md")]})
    return Receipt(action="updated", path=path, reason=plan.summary)


def adopt_shared(plan: Plan, path: str, seen: str) -> Receipt:
    """Make a teammate's note one's own. `seen` is its digest, so that no later wording is adopted unread."""
    if not plan.exists(path):
        raise NotFound(GONE)
    text = plan.open(path).text
    if not _is_text(seen, text):
        raise NotFound(GONE)
    (copy,) = keys.memories("brain/copy.md", text)
    repo = os.path.basename(os.path.dirname(os.path.dirname(path)))
    folder = LocalFiles(plan.context).home("brain" if repo == "global" else f"projects/{repo}")
    body = "\n".join(line[2:] for line in copy.body.splitlines() if line.startswith(">"))
    metadata = {"type": "feedback", "source": "team", "author": copy.fields["author"]}
    name, description = copy.name.rpartition("-by-")[0], copy.description.partition(" (teammate) says: ")[2]
    new = notes.add_note(plan, folder, name, description, body, metadata)
    frontmatter.update(plan.open(path), {"status": "merged", "superseded_by": new.name})
    plan.summary = f"Adopt {new.name} from {copy.fields['author']}"
    return revise.receipt_for(new, "created", plan.summary)


def is_outdated(proposal: Proposal) -> bool:
    """Whether one of these proposals has been overtaken, as when another machine settled the conflict."""
    if proposal.action not in ("settle_conflict", "adopt_shared"):
        return False
    args = proposal.args
    try:
        text = sources.read_text(args["path"])
        if "copy" in args:
            return not is_open_conflict(sources.read_text(args["copy"]))
    except Unreadable:
        return True
    if "seen" in args:
        return not _is_text(args["seen"], text)
    return not _numbers_of(args["lines"], text)


def _check_shareable(plan: Plan, memory: Memory, stop: bool) -> None:
    store = plan.store_for(memory.path)
    refusal = ""
    if not stop:
        refusal = why_not_shareable(memory)
    if not refusal and not stop and not memory.active:
        refusal = f"it is {memory.status}"
    if not refusal and (not memory.is_note or not store or store.kind not in ("brain", "project") or store.checkout):
        refusal = "only your own notes, in the brain or in project memory, can be shared"
    if refusal:
        raise BadInput(f"'{memory.name}' cannot be shared: {refusal}.")


def share(plan: Plan, name: str, teams: list[str], stop: bool) -> Receipt:
    """Mark a note for these teams and approve its present text, which the receipt holds. Or take the mark off."""
    memory = revise.find(plan.search, name)
    _check_shareable(plan, memory, stop)
    memory = plan.locate(memory)
    text = published(memory)
    marked = set(shared_with(memory))
    if not stop:
        marked.update(teams)
    elif not teams:
        marked = set()
    elif "true" in marked:
        marked = set(plan.context.settings["team_remotes"]) - set(teams)
    else:
        marked -= set(teams)
    approved = []
    for team in sorted({*marked, *plan.context.settings["team_remotes"]}):
        proof = approval(memory, team, text)
        still_marked = team in marked or "true" in marked
        if still_marked and (team in teams or proof in approvals(memory)):
            approved.append(proof)
    fields = {"shared": ", ".join(sorted(marked)) or None, "approved": ", ".join(approved) or None}
    if memory.form == "record":
        records.update(plan, memory, fields)
    elif marked or shared_with(memory):
        frontmatter.update(plan.open(memory.path), fields)
    receipt = revise.receipt_for(memory, "updated", "It takes effect at the next `brain sync`.")
    if stop:
        plan.summary = f"Stop sharing {memory.name}"
        return receipt
    plan.summary = f"Share {memory.name} with {', '.join(teams)}"
    return receipt.replace(text=text)
