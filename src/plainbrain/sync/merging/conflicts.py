"""A conflict in the inbox: proposing to settle it, and settling it.

Stored proposals hold the name and the arguments of `settle_conflict`, so neither may change.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Sequence
from typing import Any

from plainbrain.changes.plan import Plan, Request
from plainbrain.changes.receipt import Receipt
from plainbrain.core import folders
from plainbrain.core.scrub import private
from plainbrain.core.store import INDEX_NAMES
from plainbrain.errors import BadInput, NotFound
from plainbrain.formats import frontmatter, index_file, note
from plainbrain.formats.document import Document
from plainbrain.search import sources
from plainbrain.sync import keys
from plainbrain.sync.local import private_text
from plainbrain.sync.merging.files import RECORDED
from plainbrain.sync.merging.lines import line_ids
from plainbrain.text.fences import in_code
from plainbrain.text.phrasing import one_line
from plainbrain.upkeep.conflict_copies import COPY

GONE = "That has changed since it was proposed. The next `brain sync` clears it from the inbox."
LIST_ITEM = re.compile(r"([-*+]|\d{1,9}[.)]) ")


def copy_request(copy: str) -> Request:
    """Propose to join a note and the copy that holds its other version."""
    path = COPY.sub("", copy)
    return Request(
        "settle_conflict",
        {"path": path, "copy": copy},
        f"Join the two versions of {os.path.basename(path)}",
        f"It was changed on two machines. The other version is {copy}. Reject this to keep them as two notes.",
        key=copy,
    )


def rivals_request(path: str, rivals: Sequence[str]) -> Request:
    """Propose to drop the other machine's wording of the lines that both machines reworded."""
    lines = sorted(rivals)
    return Request(
        "settle_conflict",
        {"path": path, "lines": lines},
        f"Keep this machine's wording in {os.path.basename(path)}",
        f"Two machines changed the same lines of {path}, which holds both wordings. Reject this to keep both.",
        key=f"{path} {lines}",
    )


def is_open(copy_text: str | None) -> bool:
    """True if a conflict's copy has yet to be joined to its note."""
    return any(memory.status != "merged" for memory in keys.memories("brain/copy.md", copy_text))


def is_outdated(args: dict[str, Any]) -> bool:
    """True if the proposal with these arguments has nothing left to settle. Raises Unreadable if a file is gone."""
    text = sources.read_text(args["path"])
    if "copy" in args:
        return not is_open(sources.read_text(args["copy"]))
    return not _line_numbers(args["lines"], text)


def hash_that_made(stored: str) -> Callable[[str], str]:
    """The function that made a hash in a proposal. The first release stored a checksum, which is shorter."""
    if len(stored) == len(folders.fingerprint("")):
        return folders.fingerprint
    return folders.digest


def settle_conflict(plan: Plan, path: str, copy: str = "", lines: list[str] | None = None) -> Receipt:
    """Add to a note what only its conflict's copy says; or, in a file of many entries, drop these lines."""
    if not plan.exists(path) or (copy and not plan.exists(copy)):
        raise NotFound(GONE)
    plan.summary = f"Settle the conflict in {os.path.basename(path)}"
    dropped = _drop_lines(path, plan.open(path), lines or [])
    if os.path.basename(path).lower() in INDEX_NAMES:
        _follow_the_notes(plan, path, dropped)
    if copy:
        _join(plan, path, copy)
    return Receipt(action="updated", path=path, reason=plan.summary)


def _line_numbers(ids: list[str], text: str) -> list[int]:
    """The numbers of the lines that have these ids. A checksum that fits two different lines names neither."""
    if not ids:
        return []
    stored = line_ids(text, hash_that_made(ids[0]))
    strong = line_ids(text)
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
        first = text.count("\n", 0, start)
        last = text.count("\n", 0, end)
        numbers.update(range(first + 1, last + 1))
    return numbers


def _drop_lines(path: str, document: Document, ids: list[str]) -> list[str]:
    """Returns the dropped lines. One with private text stays, since it cannot be the other machine's wording alone."""
    in_private = _lines_within_spans(document.lines)
    dropped = []
    for number in reversed(_line_numbers(ids, document.text)):
        line = document.lines[number]
        if number not in in_private and not private_text.has_any(path, line):
            dropped.append(line)
            document.remove(number, number + 1)
    return dropped


def _follow_the_notes(plan: Plan, index: str, dropped: list[str]) -> None:
    """Where a note has the other machine's description, its index line must have that too."""
    for line in dropped:
        files = index_file.targets(line)
        if len(files) != 1:
            continue
        path = os.path.join(os.path.dirname(index), files[0])
        if not plan.exists(path):
            continue
        for memory in plan.memories_in(path)[:1]:
            current = index_file.line_for(memory.name, files[0], memory.description)
            if line.endswith(current.partition("](")[2]):
                index_file.replace(plan.open(index), files[0], line.lstrip("-*+ "))


def _join(plan: Plan, path: str, copy: str) -> None:
    for file in (path, copy):
        lines = plan.open(file).lines
        if len(lines) in _lines_within_spans([*lines, ""]):
            raise BadInput(f"A <private> span in {file} is never closed. Close it, then accept this again.")
    document = plan.open(path)
    other = plan.open(copy)
    known = {one_line(passage) for passage in _passages(document.lines)}
    new = []
    for passage in dict.fromkeys(_passages(other.lines)):
        if one_line(passage) not in known and not RECORDED.fullmatch(passage):
            new.append(passage)
    if new:
        document.append_block([f"**From the other version ({plan.context.today()}):**", "", "\n\n".join(new)])
        note.touch(document, plan.context.timestamp())
    frontmatter.update(other, {"status": "merged", "superseded_by": os.path.basename(path)[: -len(".md")]})


def _passages(lines: list[str]) -> list[str]:
    """What a note says: its description, each paragraph, list item and block of code, and its status."""
    header = frontmatter.parse(lines)
    body = lines[header.end :]
    # A span stays in one passage, so that no part of it is copied without its tag.
    in_private = _lines_within_spans(lines)
    found = [header.text("description"), ""]
    for number, (line, is_code) in enumerate(zip(body, in_code(body), strict=True), header.end):
        starts_passage = not line.strip() or LIST_ITEM.match(line)
        if starts_passage and not is_code and number not in in_private:
            found.append("")
        found[-1] += f"{line}\n"
    status = header.text("status")
    if status not in ("", "active"):
        found.append(f"Marked as {status}. {header.text('reason')}")
    return [passage.rstrip().lstrip("\n") for passage in found if passage.strip()]
