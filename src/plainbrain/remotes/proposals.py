"""Planners for what sync leaves to the user: settling a conflict, adopting a teammate's note, sharing one's own."""

from __future__ import annotations

import os
import re

from plainbrain import folders, sources
from plainbrain.errors import BadInput, NotFound, Unreadable
from plainbrain.formats import frontmatter, note
from plainbrain.remotes import keys
from plainbrain.remotes.file_merge import RECORDED
from plainbrain.remotes.line_merge import line_ids
from plainbrain.remotes.local_files import LocalFiles
from plainbrain.remotes.pulling import is_open_conflict
from plainbrain.remotes.team_notes import shared_with, why_not_shareable
from plainbrain.words import one_line
from plainbrain.writing import notes, records, revise
from plainbrain.writing.inbox import Proposal
from plainbrain.writing.plan import Plan
from plainbrain.writing.receipt import Receipt

GONE = "That has changed since it was proposed. The next `brain sync` clears it from the inbox."


def _passages(lines: list[str]) -> list[str]:
    """What a note says: its description, each paragraph, list item and block of code, and its status."""
    header, fenced = frontmatter.parse(lines), False
    found = [header.text("description"), ""]
    for line in lines[header.end :]:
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
    for number, id in reversed(list(enumerate(line_ids(document.text)))):
        if id in (lines or ()):
            document.remove(number, number + 1)
    if copy:
        other = plan.open(copy)
        known = set(map(one_line, _passages(document.lines)))
        if new := [part for part in dict.fromkeys(_passages(other.lines)) if _adds(part, known)]:
            document.append_block([f"**From the other version ({plan.places.today()}):**", "", "\n\n".join(new)])
            note.touch(document, plan.places.timestamp())
        frontmatter.update(other, {"status": "merged", "superseded_by": os.path.basename(path)[: -len(".md")]})
    return Receipt(action="updated", path=path, reason=plan.summary)


def adopt_shared(plan: Plan, path: str, seen: str) -> Receipt:
    """Make a teammate's note one's own. `seen` is its fingerprint, so that no later wording is adopted unread."""
    if not plan.exists(path) or folders.fingerprint(text := plan.open(path).text) != seen:
        raise NotFound(GONE)
    (copy,) = keys.memories("brain/copy.md", text)
    repo = os.path.basename(os.path.dirname(os.path.dirname(path)))
    folder = LocalFiles(plan.places).home("brain" if repo == "global" else f"projects/{repo}")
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
        return bool(folders.fingerprint(text) != args["seen"])
    return set(args["lines"]).isdisjoint(line_ids(text))


def share(plan: Plan, name: str, teams: list[str], stop: bool) -> Receipt:
    memory = revise.find(plan.library, name)
    store = plan.store_for(memory.path)
    refusal = "" if stop else why_not_shareable(memory) or ("" if memory.active else f"it is {memory.status}")
    if not memory.is_note or not store or store.kind not in ("brain", "project") or store.checkout:
        refusal = refusal or "only your own notes, in the brain or in project memory, can be shared"
    if refusal:
        raise BadInput(f"'{memory.name}' cannot be shared: {refusal}.")
    before = set(shared_with(memory))
    if stop and "true" in before:
        before = set(plan.places.settings["team_remotes"])
    value = ", ".join(sorted((before - set(teams) if teams else set()) if stop else before | set(teams))) or None
    if memory.form == "record":
        records.update(plan, memory, {"shared": value})
    elif value or before:
        frontmatter.update(plan.open(memory.path), {"shared": value})
    plan.summary = f"Stop sharing {memory.name}" if stop else f"Share {memory.name} with {', '.join(teams)}"
    return revise.receipt_for(memory, "updated", "It takes effect at the next `brain sync`.")
