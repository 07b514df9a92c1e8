"""What a person does by hand: edit a memory against the version that they read, archive one, amend a proposal."""

from __future__ import annotations

import os
from typing import Any

from plainbrain.changes.claim import Claim, read_claim
from plainbrain.changes.comparing import LineMatcher
from plainbrain.changes.inbox import Proposal
from plainbrain.changes.plan import Plan
from plainbrain.changes.receipt import Receipt
from plainbrain.core import folders, limits
from plainbrain.core.context import Context
from plainbrain.core.memory import Memory
from plainbrain.core.record import Record
from plainbrain.core.scrub import Scrubbed, private, scrub
from plainbrain.core.scrub.thorough import scrub_thoroughly
from plainbrain.errors import BadInput, Conflict, NotFound
from plainbrain.filing import notes, records, revise
from plainbrain.formats import frontmatter, mem_jsonl, note
from plainbrain.formats.document import Document
from plainbrain.text.phrasing import one_line, shorten

EDIT_CHARS = 10 * limits.CLAIM_CHARS
EDIT_LINES = 4_000
SCOPES = {"rules": "all", "brain": "all", "instructions": "repo", "project": "repo"}


class Draft(Record):
    """A memory as it is written, with secrets and private spans hidden."""

    id: str
    path: str
    text: str
    version: str  # of the whole file
    heading: str = ""  # that governs an entry


class Changed(Conflict):
    """The file is not the version that was edited. `current` is what stands there, unless the memory is gone."""

    def __init__(self, current: Draft | None) -> None:
        if current:
            message = f"{os.path.basename(current.path)} has changed since you opened it, so nothing was saved."
        else:
            message = "It was removed, or reworded elsewhere, since you opened it, so nothing was saved."
        super().__init__(message)
        self.current = current


def _span(plan: Plan, memory: Memory) -> tuple[Document, int, int]:
    """The text that holds the memory, and which of its lines."""
    document = plan.open(memory.path)
    if memory.form == "ledger":
        raise BadInput(f"A ledger is only added to. Correct {memory.name} instead, which supersedes it.")
    if memory.form == "record":
        document = Document(mem_jsonl.records(document.lines)[plan.locate(memory).key][1]["content"])
    elif memory.key:
        document, memory = revise.open_entry(plan, memory)
        return document, memory.line - 1, memory.end_line
    return document, 0, len(document.lines)


def _visible(lines: list[str]) -> list[str]:
    """Line for line, since scrubbing keeps every line's number."""
    return scrub("\n".join(lines), identifiers=False).text.split("\n")


def _check_size(text: str, path: str) -> None:
    if len(text) > EDIT_CHARS or text.count("\n") > EDIT_LINES:
        raise BadInput(f"The text is over {EDIT_CHARS:,} characters or {EDIT_LINES:,} lines. Edit {path} itself.")


def draft(plan: Plan, memory: Memory) -> Draft:
    document, start, end = _span(plan, memory)
    text = "\n".join(_visible(document.lines)[start:end])
    _check_size(text, memory.path)
    version = folders.digest(plan.open(memory.path).text)[:16]
    return Draft(id=memory.id, path=memory.path, text=text, version=version, heading=memory.heading)


def _apply(document: Document, start: int, end: int, lines: list[str], path: str) -> list[Scrubbed]:
    """Change only the lines that differ, so that the others keep their endings and whatever was hidden in them."""
    raw, seen = [*document.lines], _visible(document.lines)
    public = private.strip("\n".join(raw)).split("\n")
    hidden = BadInput(f"That would change text that is hidden here, as private or secret. Edit {path} itself.")
    expected, found = [*seen], []
    changes = [change for change in LineMatcher(seen[start:end], lines).get_opcodes() if change[0] != "equal"]
    keeps_mask = any("[redacted " in line for _, _, _, c, d in changes for line in lines[c:d])
    for _, a, b, c, d in reversed(changes):
        old = slice(start + a, start + b)
        if raw[old] != public[old]:
            raise hidden
        if keeps_mask and raw[old] != seen[old]:  # the mask would be written in the secret's place
            raise BadInput(
                f"That would change a line that holds a hidden secret. Edit {path} itself, or delete the "
                "[redacted] mark too, which takes the secret out."
            )
        # An identifier that the file already held is the user's own affair.
        had_identifier = bool(scrub("\n".join(seen[old])).removed)
        clean = scrub_thoroughly("\n".join(lines[c:d]), identifiers=not had_identifier)
        found.append(clean)
        expected[old] = new = clean.text.split("\n") if d > c else []
        document.splice(old.start, old.stop, new)
    if _visible(document.lines) != _visible(expected):  # a span or key was cut open, or the new lines fell inside one
        raise hidden
    return found


def _being_edited(plan: Plan, name: str) -> Memory:
    """An entry's id comes from its words, so one that somebody else has reworded cannot be told from its neighbours."""
    try:
        memory = revise.find(plan.search, name)
    except NotFound:
        raise Changed(None) from None
    # An entry's old id also leads to its copy in the archive, or to the note that it was merged into.
    file, is_entry, _ = name.rpartition("#")
    if is_entry and not plan.search.named(name) and file != f"{memory.store}/{memory.file}":
        raise Changed(None)
    return memory


def _check_header(before: list[str], after: list[str]) -> None:
    """Refuse an edit that breaks a note's front matter, after which its fields or its text would be misread."""
    old, new = frontmatter.parse(before), frontmatter.parse(after)
    opening = next((line for line in before[old.end :] if line.strip()), None)
    swallowed = old.end and opening in after[: new.end] and opening not in before[: old.end]
    if not frontmatter.is_unclosed(before) and (frontmatter.is_unclosed(after) or swallowed):
        raise BadInput("The front matter has no closing `---`, so nothing was saved. Put that line after its fields.")
    first = next((line for line in after if line.strip() and line.strip("-")), "")
    if old.end and not new.end and first in before[: old.end]:
        raise BadInput("The front matter must stand between two lines of `---`, so nothing was saved. Put them back.")


def edit(plan: Plan, name: str, text: str, version: str) -> Receipt:
    memory = _being_edited(plan, name)
    revise.must_be_ours(memory)
    if (current := draft(plan, memory)).version != version:
        raise Changed(current)
    _check_size(text, memory.path)
    if "\0" in text or text.encode("utf-8", "replace").decode() != text:
        raise BadInput("The text holds bytes that are not UTF-8 text. Take them out and save again.")
    document, start, end = _span(plan, memory)
    before, lines = Document(document.text), Document(f"{text}\n").lines
    found = _apply(document, start, end, lines, memory.path)
    if document.text == before.text:
        return revise.receipt_for(memory, "unchanged", "The text is the same, so nothing was saved.")
    if memory.form == "note":
        _check_header(before.lines, document.lines)
    if memory.form == "record":
        records.update(plan, memory, {"content": document.text})
    elif not memory.key and _modified(before) and _modified(before) == _modified(document):
        note.touch(document, plan.context.timestamp())
    held = plan.memories_in(memory.path)
    new = next((each for each in held if each.key == memory.key), None)
    new = new or next(
        (each for each in held if memory.form != "record" and start < each.line <= start + len(lines)), None
    )
    if not new or not text.strip():
        raise BadInput("No memory would be left. To put it out of force, archive it.")
    if new.id != memory.id:
        plan.aliases[memory.id] = new.id
    if not new.key and (new.description != memory.description or not new.active):
        notes.relist(plan, memory, new if new.active else None)
    plan.summary = f"Edit {memory.name}"
    return revise.receipt_for(new, "updated", "Edited by hand.").with_removals(*found)


def _modified(document: Document) -> str:
    return frontmatter.parse(document.lines).text("modified")


def archive(plan: Plan, name: str, reason: str = "") -> Receipt:
    memory = revise.find_active(plan, name)
    plan.summary, plan.evidence = f"Archive {memory.name}", reason
    fields = {"reason": one_line(reason)} if reason else {}
    kept = revise.retire(plan, memory, "archived", archived=plan.context.today(), **fields)
    return revise.receipt_for(kept, "archived", reason)


def wording(proposal: Proposal) -> str:
    """The fact that a proposal would save. Empty for one that saves none, and so cannot be amended."""
    return str(proposal.args.get("claim", proposal.args).get("text", ""))


def can_be_sent(proposal: Proposal) -> bool:
    """A correction belongs where the memory that it corrects is."""
    return bool(wording(proposal)) and proposal.action != "correct"


def amended(context: Context, proposal: Proposal, text: str = "", destination: str = "") -> Proposal:
    """The proposal in other words, or as a plain `remember` to another destination."""
    if (text and not wording(proposal)) or (destination and not can_be_sent(proposal)):
        raise BadInput(f"'{shorten(proposal.summary, 80)}' can only be accepted or rejected where it stands.")
    args: dict[str, Any] = {**proposal.args}
    if text and Document(text.strip()).lines != Document(wording(proposal)).lines:
        said = read_claim(context, text, {})
        if "claim" in args:
            fresh = {"text": said.text, "description": "", "rotate": said.rotate, "removed": said.removed}
            args["claim"] = {**args["claim"], **fresh}
        else:
            args["text"] = said.text
        if args.get("guard", "") not in said.text:
            del args["guard"]
    if not destination:
        return proposal.replace(args=args)
    if "claim" in args:
        claim = Claim(**args["claim"])
    else:  # a cue, which has the user's words and little else
        kind = "repo-fact" if args["kind"] == "remember" else args["kind"]
        claim = read_claim(context, args["text"], {"kind": kind, "scope": args["scope"], "date": args["date"]})
    destination = read_claim(context, claim.text or "-", {"destination": destination}).destination
    claim = claim.replace(destination=destination, scope=SCOPES.get(destination, claim.scope), inferred=(), sure=True)
    return proposal.replace(
        action="remember", args={"claim": claim.replace(date=claim.date or context.today()).as_dict()}
    )
