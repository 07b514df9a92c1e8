"""Putting a memory back in force, in the place that it had."""

from __future__ import annotations

import os
import re
import shlex

from plainbrain.changes.plan import Plan
from plainbrain.changes.receipt import Receipt
from plainbrain.core.memory import RETIREMENT_KEYS, Memory
from plainbrain.core.paths import relative_path
from plainbrain.core.state.usage import Usage
from plainbrain.errors import BadInput
from plainbrain.filing import indexes, notes, records, revise
from plainbrain.formats import entries, frontmatter, index_file, live, note, origin
from plainbrain.formats.document import Document
from plainbrain.formats.outline import BULLET, Outline
from plainbrain.search.sources import form_of
from plainbrain.text.phrasing import one_line, shorten

ENTRY_FORMS = ("rule", "fact", "doc", "status", "todo", "lesson", "log")
ENDED = r"(?i)^(\*\*status(?:\*\*:|:\*\*)\s*)(?:done|dropped)(?: \(\d{4}-\d\d-\d\d\))?"
TEMPLATES = {"status": live.STATUS_TEMPLATE, "todo": live.TODO_TEMPLATE}


def _inactive(plan: Plan, name: str) -> Memory:
    """Unlike other commands, this one means the inactive memory where an active one has the same name."""
    named = plan.search.named(name := name.strip())
    # `brain list` shows an entry by its key, which the archived copy does not have.
    named = named or [memory for id in Usage(plan.context).successors(name) for memory in plan.search.named(id)]
    found = [memory for memory in named if not memory.active]
    return found[0] if len(found) == 1 else revise.find(plan.search, name)


def restore(plan: Plan, name: str) -> Receipt:
    memory = _inactive(plan, name)
    if memory.active:
        return revise.receipt_for(memory, "unchanged", f"{memory.name} is already in force.")
    revise.must_be_ours(memory)
    plan.summary = f"Restore {memory.name}"
    if "passage_of" in memory.fields:
        raise BadInput(
            f"{memory.name} was one passage of {memory.fields['passage_of']}, which says something else in its place. "
            "To put it back, use `brain undo`, or `brain correct` with --passage."
        )
    rival = _rival(plan, memory)
    if rival:
        plan.warnings.append(
            f'What took its place is in force too: "{shorten(rival.headline, 200)}". '
            f"If that is wrong, retire it with `brain forget {shlex.quote(rival.id)} --reason WHY`."
        )
    elif memory.status == "merged" and "superseded_by" in memory.fields:
        plan.warnings.append(f"{memory.fields['superseded_by']}, which it was merged into, still holds its text too.")
    if memory.form == "ledger":
        raise BadInput(
            f"{memory.name} is in a ledger. Change its status with `brain project set-status`, or state it again with "
            "`brain remember` if another entry has taken its place."
        )
    if memory.is_note and (entry := _to_its_file(plan, memory)):
        restored = entry
    elif memory.form == "record":
        records.restore(plan, restored := memory)
    elif memory.form == "note":
        restored = _note(plan, memory)
    else:
        restored = _reopen(plan, memory)
    if restored.form == "status":
        live.mark_updated(plan.open(restored.path), plan.context.today(), "restored an item")
    receipt = revise.receipt_for(restored, "restored", f"It was {memory.status}.")
    return receipt.replace(rival=rival.id if rival else "")


def _rival(plan: Plan, memory: Memory) -> Memory | None:
    """The memory in force that corrected this one, or corrected that correction."""
    seen = set()
    while memory.id not in seen and memory.status in ("corrected", "superseded"):
        seen.add(memory.id)
        successor = _successor(plan, memory)
        if not successor or successor.active:
            return successor
        memory = successor
    return None


def _successor(plan: Plan, memory: Memory) -> Memory | None:
    name = memory.fields.get("replaced_by") or memory.fields.get("superseded_by")
    if name:
        found = plan.search.named(name) or plan.search.named(Usage(plan.context).current_id(name))
        # Another store may have a note of the same name.
        found = [other for other in found if other.store == memory.store] or found
        return found[0] if len(found) == 1 else None
    # A copy without `replaced_by` has the words of the correction in its reason.
    words = memory.fields.get("reason", "").removeprefix(revise.corrected_to("")).rstrip(".")
    for entry in plan.search.memories():
        if words and f"{entry.store}/{entry.file}" == memory.fields.get("taken_from") and words in one_line(entry.body):
            return entry
    return None


def _note(plan: Plan, memory: Memory) -> Memory:
    document = plan.open(memory.path)
    written = frontmatter.parse(document.lines)  # the memory's own fields have been scrubbed
    changes: dict[str, str | None] = dict.fromkeys((*RETIREMENT_KEYS, "index_line", "index_heading"))
    changes["status"] = "active"
    if reason := written.text("reason"):
        changes["restored"] = f"{plan.context.today()}; had been {memory.status}: {reason}"
    frontmatter.update(document, changes)
    note.touch(document, plan.context.timestamp())  # which also starts its clock again
    if index := indexes.nearest(plan, memory):
        _list(plan, index, memory, written.text("index_line"), written.text("index_heading"))
    return plan.locate(memory)


def _list(plan: Plan, index: str, memory: Memory, line: str, heading: str) -> None:
    folder = os.path.dirname(index)
    file = relative_path(memory.path, folder)
    if any(file in index_file.listed(document.lines) for document in notes.index_documents(plan, index)):
        return
    text = BULLET.sub("", line, count=1) if file in index_file.listed([line]) else notes.line_for(memory, folder)
    document = notes.open_index(plan, folder)
    outline = Outline(document.lines)
    section = next((section for section in outline.editable() if section.title == heading), None)
    if section and not index_file.too_long(Document(f"{document.text}\n- {text}")):
        entries.add_bullet(document, outline, section, text)
    else:
        notes.add_to_index(plan, folder, memory.type, [text])


def _to_its_file(plan: Plan, copy: Memory) -> Memory | None:
    """An entry that was taken out of a file goes back into it, and the copy that stood in for it goes."""
    source = copy.fields.get("taken_from", "")
    store = next((store for store in plan.context.stores() if source.startswith(f"{store.id}/")), None)
    own = plan.store_for(copy.path)
    if not store or not own or own.checkout or not indexes.may_change(plan.context, store):
        return None
    path = os.path.normpath(store.path(source.removeprefix(f"{store.id}/")))
    form = form_of(store, file := relative_path(path, store.root))
    # What is live must not become a note, so its file is made again; but never in a repo.
    if not store.holds(path) or not (plan.exists(path) or (form in TEMPLATES and not store.checkout)):
        return None
    document = plan.open(path, TEMPLATES.get(form))
    if form_of(store, file, document.lines) not in ENTRY_FORMS:
        return None
    if all(memory.body != copy.body for memory in plan.memories_in(path)):
        origin.put_back(document, plan.memories_in(path), copy.body, copy.fields)
    _put_back_private_text(plan, copy, path)
    if copy.key:
        plan.open(copy.path).remove((line := plan.locate(copy).line) - 1, line)
    else:
        plan.delete(copy.path)
    entry = next((memory for memory in plan.memories_in(path) if memory.body == copy.body), None)
    entry = entry or next(iter(plan.new_in(path)), copy.replace(path=path))
    plan.aliases[copy.id] = entry.id
    return entry


def _put_back_private_text(plan: Plan, copy: Memory, path: str) -> None:
    """The copy is about to go, so its private spans move to the end of the entry's first line."""
    spans = revise.private_texts(revise.written_body(plan, copy))
    if not spans:
        return
    document = plan.open(path)
    entry = next((memory for memory in plan.memories_in(path) if memory.body == copy.body), None)
    line = entry.line - 1 if entry else len(document.lines) - 1
    document.splice(line, line + 1, [" ".join([document.lines[line], *spans])])


def _reopen(plan: Plan, memory: Memory) -> Memory:
    """A ticked box, or a section of TODO.md that is marked done."""
    document, memory = plan.open(memory.path), plan.locate(memory)
    marked = Outline(document.lines).marked
    for n in range(memory.line - 1, memory.end_line):
        line = re.sub(r"^(\s*(?:[-*+]|\d+[.)])\s+)\[[xX]\]", r"\1[ ]", document.lines[n]) if n < memory.line else ""
        line = re.sub(ENDED, rf"\1Planned ({plan.context.today()})", line or document.lines[n])
        if line != document.lines[n] and not marked[n]:
            document.splice(n, n + 1, [line])
            return next((found for found in plan.memories_in(memory.path) if found.line == memory.line), memory)
    raise BadInput(f"'{memory.name}' is marked {memory.status} at line {memory.line} of {memory.path}. Edit it there.")
