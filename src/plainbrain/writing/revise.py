"""Planning changes to a memory that exists: correct, merge, forget, purge. Only a purge destroys text."""

from __future__ import annotations

import os
from importlib import import_module
from typing import Any

from plainbrain.errors import Ambiguous, BadInput, NotFound
from plainbrain.formats import daily, entries, frontmatter, lessons, note
from plainbrain.formats.document import Document
from plainbrain.formats.outline import Outline
from plainbrain.memory import Memory
from plainbrain.recall.library import Library
from plainbrain.usage import Usage
from plainbrain.words import one_line, shorten
from plainbrain.writing import notes, records, rules
from plainbrain.writing.claim import Claim
from plainbrain.writing.plan import Plan
from plainbrain.writing.receipt import Receipt

ARCHIVE = "archive"  # the folder for entries that have been taken out of their file


# Forms that keep status and history in their own way. Each of these modules has `restate`, `retire` and `correct`.
KEEPERS = {"ledger": "plainbrain.writing.ledger", "record": "plainbrain.writing.records"}


def _keeper(memory: Memory) -> Any:
    return import_module(KEEPERS[memory.form]) if memory.form in KEEPERS else None


def find(library: Library, usage: Usage, name: str) -> Memory:
    """The one memory that goes by this name, id or path. An active one comes before an inactive one."""
    name = name.strip().removeprefix("[[").removesuffix("]]")
    found = library.named(name) or library.named(usage.current_id(name))
    if not found and os.path.isfile(name):
        found = library.named(os.path.abspath(name))
    if not found:
        near = ", ".join(hit.name for hit in library.search(name, limit=3, mode="keyword")) if name else ""
        advice = f"Did you mean: {near}?" if near else "Find its name with `brain recall` or `brain list`."
        raise NotFound(f"No memory is called '{shorten(name, 80)}'. {advice}")
    found = [memory for memory in found if memory.active] or found
    if len(found) > 1:
        listing = "".join(f"\n  {memory.id}  {shorten(memory.description, 60)}" for memory in found[:10])
        raise Ambiguous(f"Several memories are called '{name}'. Give one of these ids:{listing}")
    return found[0]


def _active(plan: Plan, name: str) -> Memory:
    memory = find(plan.library, Usage(plan.places), name)
    if memory.store.startswith("team:"):
        raise BadInput(f"'{memory.name}' is a copy of a teammate's note. Ask them to change it, or save your own.")
    if not memory.active:
        successor = f" See {memory.fields['superseded_by']}." if "superseded_by" in memory.fields else ""
        raise BadInput(f"'{memory.name}' is already {memory.status}.{successor}")
    return memory


def destination_of(memory: Memory) -> str:
    if memory.form == "rule":
        return "instructions" if memory.scope == "repo" else "rules"
    by_form = {
        "status": "status",
        "todo": "todo",
        "doc": "owner-doc",
        "lesson": "lessons",
        "ledger": "ledger",
        "log": "log",
    }
    return by_form.get(memory.form, "project" if memory.scope == "repo" else "brain")


def receipt_for(memory: Memory, action: str, reason: str, text: str = "") -> Receipt:
    receipt = Receipt(action=action, reason=reason, text=text, destination=destination_of(memory))
    return receipt.replace(path=memory.path, name=memory.name, id=memory.id)


def _entry(plan: Plan, memory: Memory) -> tuple[Document, Memory]:
    document, memory = plan.open(memory.path), plan.locate(memory)
    if Outline(document.lines).marked[memory.line - 1]:
        raise BadInput(f"That line of {memory.path} is in a block that another tool keeps. Change it with that tool.")
    return document, memory


def _entry_at(plan: Plan, old: Memory) -> Memory:
    """What an entry has become after its words changed, and with them its key."""
    new = next((memory for memory in plan.memories_in(old.path) if memory.line == old.line), old)
    plan.aliases[old.id] = new.id
    return new


def restate(plan: Plan, memory: Memory, claim: Claim) -> tuple[str, Memory]:
    """Record that a memory was stated again, where its file is ours to touch. Returns the text added."""
    store = plan.store_for(memory.path)
    if store and store.checkout and (plan.by == "hook" or not plan.places.writable_repo):
        return "", memory
    if keeper := _keeper(memory):
        return str(keeper.restate(plan, memory, claim)), memory
    if memory.form == "note":
        return notes.repeat(plan, memory, claim), memory
    document, memory = plan.open(memory.path), plan.locate(memory)
    if Outline(document.lines).marked[memory.line - 1] or (memory.form == "rule" and plan.by != "user"):
        return "", memory
    entries.confirm(document, memory, claim.date)
    return document.lines[memory.end_line - 1], _entry_at(plan, memory)


def _keep_copy(plan: Plan, memory: Memory, status: str, fields: dict[str, str]) -> Memory:
    """An entry that leaves its file lives on as an inactive note, where `--all` finds it."""
    folder = os.path.join(plan.places.project_dir() if memory.scope == "repo" else plan.places.brain, ARCHIVE)
    metadata = {"type": memory.type, "status": status, "taken_from": f"{memory.store}/{memory.file}", **fields}
    return notes.add_note(plan, folder, memory.name, memory.description, memory.body, metadata, listed=False)


def retire(plan: Plan, memory: Memory, status: str, **fields: str) -> Memory:
    """Take a memory out of force, keeping its text. Returns it as it is then."""
    if keeper := _keeper(memory):
        keeper.retire(plan, memory, status, **fields)
        return plan.locate(memory)
    if memory.form == "note":
        document = plan.open(memory.path)
        frontmatter.update(document, {"status": status, **fields})
        note.touch(document, plan.places.timestamp())
        notes.relist(plan, memory, None)
        return plan.locate(memory)
    document, memory = _entry(plan, memory)
    document.remove(memory.line - 1, memory.end_line)
    copy = _keep_copy(plan, memory, status, fields)
    plan.aliases[memory.id] = copy.id
    return copy


def correct(plan: Plan, name: str, claim: dict[str, Any]) -> Receipt:
    old, fact = _active(plan, name), Claim(**claim)
    if not fact.text:
        raise BadInput("Nothing is left once the private text is taken out. To drop the memory, use `brain forget`.")
    plan.summary, plan.evidence = f"Correct {old.name}: {shorten(fact.text, 100)}", fact.evidence
    if keeper := _keeper(old):
        new = keeper.correct(plan, old, fact)
        text = plan.text_of(new)
    elif old.form == "note":
        folder = os.path.dirname(old.path)
        fact = fact.replace(
            public=fact.public or old.fields.get("visibility") == "public",
            **{hint: getattr(fact, hint) or getattr(old, hint) for hint in ("priority", "category", "tags")},
        )
        fact.kind = fact.kind or old.fields.get("kind", "")
        new = notes.add_claim(plan, folder, fact, fact.type or old.type, listed=False, supersedes=_stem(old))
        store = plan.store_for(old.path)
        if not new.key and not notes.relist(plan, old, new) and store and store.kind in ("brain", "project"):
            notes.add_to_index(plan, store.root, new.type, [notes.line_for(new, store.root)])
        retire(plan, old, "corrected", superseded_by=new.name)
        text = plan.text_of(new)
    else:
        document, old = _entry(plan, old)
        text = rules.reworded(old.body, fact)
        if old.form in ("lesson", "log"):
            (lessons if old.form == "lesson" else daily).rewrite(document, old, text)
        elif document.lines[old.line - 1].startswith("#"):  # a whole section of TODO.md keeps its heading and state
            entries.rewrite_first_bullet(document, old, text)
        else:
            entries.rewrite(document, old, text)
        new = _entry_at(plan, old)
        _keep_copy(plan, old, "corrected", {"reason": f"corrected to: {shorten(fact.text, 200)}"})
    receipt = receipt_for(new, "superseded", f"{old.name} marked corrected", text)
    return receipt.replace(rotate=tuple(fact.rotate), removed=tuple(fact.removed))


def _stem(memory: Memory) -> str:
    return os.path.splitext(os.path.basename(memory.path))[0]


def merge(plan: Plan, keep: str, others: list[str]) -> Receipt:
    kept = _active(plan, keep)
    if not kept.is_note:
        raise BadInput(f"'{kept.name}' is a line of {kept.path}, not a note. Forget the others, or merge into a note.")
    merged = {memory.id: memory for memory in (_active(plan, name) for name in others) if memory.id != kept.id}
    if not merged:
        raise BadInput("Name the note to keep, then at least one other memory to merge into it.")
    document = plan.open(kept.path)
    for memory in merged.values():
        if memory.scope == "global" and kept.scope == "repo":
            plan.warnings.append(f"{memory.name} held in every repo; from here on it is recalled only in this one.")
        headline = [] if one_line(memory.description).rstrip(".") in one_line(memory.body) else [memory.description, ""]
        block = [f"**Merged from {memory.name} ({plan.places.today()}):**", "", *headline, memory.body]
        if kept.form == "record":
            records.extend(plan, kept, "\n".join(block))
        else:
            document.append_block(block)
            note.touch(document, plan.places.timestamp())
        retire(plan, memory, "merged", superseded_by=kept.key or _stem(kept))
        plan.aliases[memory.id] = kept.id
    names = ", ".join(memory.name for memory in merged.values())
    plan.summary = f"Merge {names} into {kept.name}"
    return receipt_for(kept, "updated", f"{names} merged into {kept.name}")


def forget(plan: Plan, name: str, reason: str) -> Receipt:
    memory = _active(plan, name)
    plan.summary, plan.evidence = f"Forget {memory.name}", reason
    retire(plan, memory, "withdrawn", withdrawn=plan.places.today(), reason=reason)
    return receipt_for(memory, "withdrawn", reason)


def purge(plan: Plan, name: str) -> Receipt:
    memory = find(plan.library, Usage(plan.places), name)
    plan.summary = "Purge a memory"
    if memory.form == "note":
        plan.delete(memory.path)
        notes.relist(plan, memory, None)
    else:
        document, memory = _entry(plan, memory)
        document.remove(memory.line - 1, memory.end_line)
    return receipt_for(memory, "purged", "Erased for good; this cannot be undone.")
