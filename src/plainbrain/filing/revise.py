"""Planning changes to a memory that exists: correct, merge, forget, purge. Only a purge destroys text."""

from __future__ import annotations

import os
from collections import Counter
from types import ModuleType
from typing import Any

from plainbrain.changes import audience
from plainbrain.changes.claim import Claim
from plainbrain.changes.plan import Plan
from plainbrain.changes.receipt import Receipt
from plainbrain.core.memory import Memory
from plainbrain.core.scrub import private, scrub
from plainbrain.core.state.usage import Usage
from plainbrain.errors import Ambiguous, BadInput, NotFound
from plainbrain.filing import contributor_docs, live, notes, passages, records, rules
from plainbrain.formats import daily, entries, frontmatter, lessons, mem_jsonl, note, origin
from plainbrain.formats.document import Document
from plainbrain.formats.live import mark_updated, remove_status
from plainbrain.formats.outline import Outline
from plainbrain.ledger import changes as ledger_changes
from plainbrain.search.search import Search
from plainbrain.text import headings
from plainbrain.text.dates import anchored
from plainbrain.text.phrasing import one_line, shorten, slug

ARCHIVE = "archive"  # the folder for entries that have been taken out of their file
# Forms that keep status and history in their own way. Each of these modules has `restate`, `retire` and `correct`.
KEEPERS: dict[str, ModuleType] = {"ledger": ledger_changes, "record": records}
DESTINATIONS = {
    "status": "status",
    "todo": "todo",
    "doc": "owner-doc",
    "lesson": "lessons",
    "ledger": "ledger",
    "log": "log",
}


def find(search: Search, name: str) -> Memory:
    """The one memory that goes by this name, id or path. An active one comes before an inactive one."""
    name = name.strip().removeprefix("[[").removesuffix("]]")
    found = search.named(name) or search.named(Usage(search.context).current_id(name))
    if not found and os.path.isfile(name):
        found = search.named(os.path.abspath(name))
    if not found:
        near = ", ".join(hit.name for hit in search.ranked(name, limit=3, mode="keyword")) if name else ""
        advice = f"Did you mean: {near}?" if near else "Find its name with `brain recall` or `brain list`."
        raise NotFound(f"No memory is called '{shorten(name, 80)}'. {advice}")
    found = [memory for memory in found if memory.active] or found
    # CLAUDE.md and AGENTS.md are often one file under two names.
    found = found[:1] + [other for other in found[1:] if not _is_linked(other, found[0])]
    if len(found) > 1:
        listing = "".join(f"\n  {memory.id}  {shorten(memory.description, 60)}" for memory in found[:10])
        raise Ambiguous(f"Several memories are called '{name}'. Give one of these ids:{listing}")
    return found[0]


def _is_linked(one: Memory, other: Memory) -> bool:
    try:
        return one.key == other.key and os.path.samefile(one.path, other.path)
    except OSError:
        return False


def must_be_ours(memory: Memory) -> None:
    if memory.is_teammates:
        raise BadInput(f"'{memory.name}' is a copy of a teammate's note. Ask them to change it, or save your own.")


def find_active(plan: Plan, name: str) -> Memory:
    """`find`, for a memory that is to be changed."""
    memory = find(plan.search, name)
    must_be_ours(memory)
    if not memory.active:
        successor = f" See {memory.fields['superseded_by']}." if "superseded_by" in memory.fields else ""
        raise BadInput(f"'{memory.name}' is already {memory.status}.{successor}")
    return memory


def destination_of(memory: Memory) -> str:
    if memory.form == "rule":
        return "instructions" if memory.scope == "repo" else "rules"
    return DESTINATIONS.get(memory.form, "project" if memory.scope == "repo" else "brain")


def receipt_for(memory: Memory, action: str, reason: str, text: str = "") -> Receipt:
    receipt = Receipt(action=action, reason=reason, text=text, destination=destination_of(memory))
    return receipt.replace(path=memory.path, name=memory.name, id=memory.id)


def open_entry(plan: Plan, memory: Memory) -> tuple[Document, Memory]:
    """An entry's file, and the entry with its present line numbers. Refuses lines that are not ours to edit."""
    document, memory = plan.open(memory.path), plan.locate(memory)
    if Outline(document.lines).is_marked(memory.line - 1, memory.end_line):
        raise BadInput(
            f"Line {memory.line} of {memory.path} is in a block that another tool keeps, or is part of a <private> "
            "passage. Change it with that tool, or in the file itself."
        )
    return document, memory


def _refuse_if_it_governs(document: Document, memory: Memory) -> None:
    """Without a line such as "Forbidden:", the entries below it would say something else."""
    text = "\n".join(document.lines[memory.line - 1 : memory.end_line])
    is_title = headings.announces(text) or headings.is_bold_title(text)
    if not is_title and not headings.changes_meaning(text):
        return
    if any(text in block.lead_ins for block in Outline(document.lines).blocks()):
        raise BadInput(
            f"Line {memory.line} of {memory.path} says how the entries beside it are meant. Forget those first, or "
            "edit the file."
        )


def _remove_entry(plan: Plan, memory: Memory) -> None:
    document, memory = open_entry(plan, memory)
    _refuse_if_it_governs(document, memory)
    was_last = memory.end_line == len(document.lines)
    if memory.form == "status":
        remove_status(document, memory, plan.context.today())
    else:
        document.remove(memory.line - 1, memory.end_line)
    if was_last and document.lines[1:] and not document.lines[-1].strip():  # it stood between the entry and the rest
        document.splice(len(document.lines) - 1, len(document.lines), [])


def _open_note(plan: Plan, memory: Memory) -> Document:
    """A note whose front matter can be changed."""
    document = plan.open(memory.path)
    if not frontmatter.can_update(document.lines):
        raise BadInput(f"The front matter of {memory.path} has no closing `---`. Add that line, then try again.")
    return document


def _keep_private_text(plan: Plan, retired: Memory) -> None:
    """Private text that the plan takes out of a file, with an entry or an index line, stays with the retired memory."""
    lost: Counter[str] = Counter()
    for edit in plan.edits():
        if edit.path.lower().endswith(".md"):
            lost.update(private_texts(edit.before or ""))
            lost.subtract(private_texts(edit.after or ""))
    text = " ".join(span for span, count in lost.items() if count > 0)
    if text and retired.form == "record":
        records.extend(plan, retired, text)
    elif text:
        plan.open(retired.path).append_block([text])


def private_texts(text: str) -> list[str]:
    """Each private span, with its tags."""
    return [text[start:end] for start, end in private.spans(text)]


def written_body(plan: Plan, memory: Memory) -> str:
    """A note's text as it stands in its file, private spans and all."""
    document = plan.open(memory.path)
    if memory.form == "record":
        return str(mem_jsonl.records(document.lines)[plan.locate(memory).key][1]["content"])
    return "\n".join(document.lines[frontmatter.parse(document.lines).end :])


def _say_where_private_text_is(plan: Plan, retired: Memory) -> None:
    if private.spans(written_body(plan, retired)):
        plan.warnings.append(f"The <private> text of {retired.name} was not carried over. It is in {retired.path}.")


def _entry_at(plan: Plan, old: Memory) -> Memory:
    """What an entry has become after its words changed, and with them its key."""
    new = next((memory for memory in plan.memories_in(old.path) if memory.line == old.line), old)
    plan.aliases[old.id] = new.id
    return new


def restate(plan: Plan, memory: Memory, claim: Claim) -> tuple[str, Memory]:
    """Record that a memory was stated again, where its file is ours to touch. Returns the text added."""
    store = plan.store_for(memory.path)
    if store and store.checkout and (plan.by == "hook" or not plan.context.writable_repo):
        return "", memory
    if audience.is_public(memory) and not claim.public and (claim.why or claim.evidence or claim.how_to_apply):
        plan.warnings.append(f"{memory.name} is public, so the new reason, evidence and advice were not added to it.")
        claim = claim.replace(why="", evidence="", how_to_apply="")
    if keeper := KEEPERS.get(memory.form):
        return str(keeper.restate(plan, memory, claim)), memory
    if memory.form == "note":
        return notes.restate(plan, memory, claim), memory
    document, memory = plan.open(memory.path), plan.locate(memory)
    if Outline(document.lines).marked[memory.end_line - 1] or (memory.form == "rule" and plan.by != "user"):
        return "", memory
    entries.confirm(document, memory, claim.date)
    if memory.form == "status" and memory.path in plan.paths:
        mark_updated(document, claim.date, "confirmed an item")
    return document.lines[memory.end_line - 1], _entry_at(plan, memory)


def _origin(plan: Plan, memory: Memory) -> dict[str, str]:
    """What `restore` needs, to put an entry back as it stands."""
    lines = Document(scrub(plan.open(memory.path).text, identifiers=False).text).lines
    return {"taken_from": f"{memory.store}/{memory.file}", **origin.of(lines, plan.locate(memory))}


def _keep_copy(plan: Plan, memory: Memory, status: str, fields: dict[str, str]) -> Memory:
    """An entry that leaves its file lives on as an inactive note, where `--all` finds it."""
    folder = os.path.join(plan.context.project_dir() if memory.scope == "repo" else plan.context.brain, ARCHIVE)
    metadata = {"type": memory.type, "status": status, **fields}
    return notes.add_note(plan, folder, memory.name, memory.headline, memory.body, metadata, listed=False)


def retire(plan: Plan, memory: Memory, status: str, **fields: str) -> Memory:
    """Take a memory out of force, keeping its text. Returns it as it is then."""
    if keeper := KEEPERS.get(memory.form):
        keeper.retire(plan, memory, status, **fields)
        return plan.locate(memory)
    if memory.form == "note":
        document = _open_note(plan, memory)
        frontmatter.update(document, {"status": status, **fields, **notes.listing(plan, memory)})
        note.touch(document, plan.context.timestamp())
        notes.relist(plan, memory, None)
        _keep_private_text(plan, memory)
        return plan.locate(memory)
    fields |= _origin(plan, memory)
    _remove_entry(plan, memory)
    copy = _keep_copy(plan, memory, status, fields)
    _keep_private_text(plan, copy)
    plan.aliases[memory.id] = copy.id
    return copy


def correct(
    plan: Plan, name: str, claim: dict[str, Any], passage: str = "", whole: bool = False, widen: bool = False
) -> Receipt:
    """Put the claim in the place of a memory, or of one `passage` of it.

    A memory that holds several facts is replaced only with `whole`.
    """
    old, fact = find_active(plan, name), Claim(**claim)
    if not fact.text:
        raise BadInput("Nothing is left once the private text is taken out. To drop the memory, use `brain forget`.")
    plan.summary, plan.evidence = f"Correct {old.name}: {shorten(fact.text, 100)}", fact.evidence
    contributor_docs.warn_of_page(plan, old)
    if headings.changes_meaning(old.heading):
        plan.warnings.append(f'The new words stand under "{old.heading}", and are read that way.')
    if passage.strip():
        fact = fact.replace(text=anchored(fact.text, fact.date))
        new = _correct_passage(plan, old, fact, passage, widen)
        return receipt_for(new, "updated", "the rest of it stays in force", fact.text).with_removals(fact)
    if passages.says_more(old) and not whole:
        raise passages.SaysMore(old)
    _say_what_goes_with_it(plan, old, fact)
    if keeper := KEEPERS.get(old.form):
        new = keeper.correct(plan, old, fact)
        text = plan.text_of(new)
    elif old.form == "note":
        new = _correct_note(plan, old, fact)
        text = plan.text_of(new)
    else:
        text, new = _correct_entry(plan, old, fact)
    if old.is_note:
        _say_where_private_text_is(plan, old)
    status = "superseded" if old.form == "ledger" else "corrected"
    receipt = receipt_for(new, "superseded", f"{old.name} marked {status}", text)
    return receipt.with_removals(fact)


def _say_what_goes_with_it(plan: Plan, old: Memory, fact: Claim) -> None:
    if old.form in passages.FORMS and len(passages.sentences(old)) > 1:
        said = shorten(" ".join(passages.sentences(old)), 300)
        plan.warnings.append(f'All of {old.name} goes out of force, and `brain undo` brings it back: "{said}"')
    if audience.is_public(old) and not fact.public:
        plan.warnings.append(f"{old.name} was public, and its correction is not. `correct --public` makes one public.")
    if old.fields.get("shared"):
        plan.warnings.append(f"{old.name} was shared, and its correction is not. `brain share` shares it.")


def _correct_note(plan: Plan, old: Memory, fact: Claim) -> Memory:
    """A new note beside the old one, with its labels and its place in the index."""
    fact = fact.replace(
        kind=fact.kind or old.fields.get("kind", ""),
        **{hint: getattr(fact, hint) or getattr(old, hint) for hint in ("priority", "category", "tags")},
    )
    folder, store = os.path.dirname(old.path), plan.store_for(old.path)
    new = notes.add_claim(plan, folder, fact, fact.type or old.type, listed=False, supersedes=old.short_name)
    if not new.key and not notes.relist(plan, old, new) and store and store.kind in ("brain", "project"):
        notes.add_to_index(plan, store.root, new.type, [notes.line_for(new, store.root)])
    retire(plan, old, "corrected", superseded_by=new.name)
    return new


def _correct_entry(plan: Plan, old: Memory, fact: Claim) -> tuple[str, Memory]:
    """New words in the entry's place, and the old ones in the archive."""
    document, old = open_entry(plan, old)
    stood = _origin(plan, old)
    if old.form in ("status", "todo"):
        text = live.correct(plan, old, fact)
    else:
        rewrite = {"lesson": lessons.rewrite, "log": daily.rewrite}.get(old.form, entries.rewrite)
        rewrite(document, old, text := rules.reworded(old.body, fact))
    if old.form == "status":
        mark_updated(document, fact.date, "corrected an item")
    new = _entry_at(plan, old)
    copy = _keep_copy(plan, old, "corrected", {"reason": corrected_to(fact.text), "replaced_by": new.id, **stood})
    _keep_private_text(plan, copy)
    _say_where_private_text_is(plan, copy)
    return text, new


def corrected_to(text: str) -> str:
    """The `reason` in the archived copy of something that was corrected to this text."""
    return f"corrected to: {shorten(text, 200)}"


def _correct_passage(plan: Plan, old: Memory, fact: Claim, passage: str, widen: bool) -> Memory:
    """New words in the place of one passage, and the old ones in the archive."""
    if old.form not in passages.FORMS:
        raise BadInput(f"{old.name} can only be corrected as a whole. Leave out --passage.")
    reword = _reword_note if old.is_note else _reword_entry
    new = reword(plan, old, fact, passage)
    audience.allow(plan, audience.of_rewording(plan, old), widen)
    words = old.replace(name=slug(passage), description=shorten(passage, 200), body=passage.strip())
    reason = f"{corrected_to(fact.text)} (in {new.name})"
    _keep_private_text(plan, _keep_copy(plan, words, "corrected", {"reason": reason, "passage_of": new.id}))
    return new


def _reword_entry(plan: Plan, old: Memory, fact: Claim, passage: str) -> Memory:
    document, old = open_entry(plan, old)
    written = passages.replaced(old, plan.text_of(old), passage, entries.inline(fact.text))
    document.splice(old.line - 1, old.end_line, [written])
    return _entry_at(plan, old)


def _reword_note(plan: Plan, old: Memory, fact: Claim, passage: str) -> Memory:
    written = passages.replaced(old, written_body(plan, old), passage, fact.text)
    if old.form == "record":
        records.update(plan, old, {"content": written})
    else:
        document = plan.open(old.path)
        document.splice(frontmatter.parse(document.lines).end, len(document.lines), [written])
        note.touch(document, plan.context.timestamp())
    new = plan.locate(old)
    if new.description == old.description:  # it is written out, and so did not follow the text
        description = one_line(fact.description) or passages.description_after(old, new.body, passage, fact.text)
        if description != old.description:
            _describe(plan, old, description)
            new = plan.locate(old)
    if new.description != old.description and not new.key:
        notes.relist(plan, old, new)
    return new


def _describe(plan: Plan, memory: Memory, description: str) -> None:
    if memory.form == "record":
        records.update(plan, memory, {"description": description})
    else:
        frontmatter.update(_open_note(plan, memory), {"description": description})


def merge(plan: Plan, keep: str, others: list[str], widen: bool = False) -> Receipt:
    kept = find_active(plan, keep)
    if not kept.is_note:
        raise BadInput(f"'{kept.name}' is a line of {kept.path}, not a note. Forget the others, or merge into a note.")
    merged = {memory.id: memory for memory in (find_active(plan, name) for name in others) if memory.id != kept.id}
    if not merged:
        raise BadInput("Name the note to keep, then at least one other memory to merge into it.")
    if not private.strip(f"{written_body(plan, kept)}\n\nadded").endswith("added"):
        raise BadInput(f"{kept.path} ends inside a <private> span, which would hide what is added. Close it first.")
    consequences = [audience.of_merging(plan, memory, kept) for memory in merged.values()]
    audience.allow(plan, " ".join(filter(None, consequences)), widen)
    for memory in merged.values():
        if memory.scope == "global" and kept.scope == "repo":
            plan.warnings.append(f"{memory.name} held in every repo; from here on it is recalled only in this one.")
        _append(plan, kept, memory)
        retired = retire(plan, memory, "merged", superseded_by=kept.short_name)
        if retired.is_note:
            _say_where_private_text_is(plan, retired)
        plan.aliases[memory.id] = kept.id
    if kept.form == "note":
        notes.raise_labels(_open_note(plan, kept), kept, merged.values())
    names = ", ".join(memory.name for memory in merged.values())
    plan.summary = f"Merge {names} into {kept.name}"
    return receipt_for(kept, "updated", f"{names} merged into {kept.name}")


def _append(plan: Plan, kept: Memory, memory: Memory) -> None:
    block = [f"**Merged from {memory.name} ({plan.context.today()}):**", ""]
    is_repeated = one_line(memory.description).rstrip(".") in one_line(memory.body)
    if not is_repeated:
        block += [memory.headline, ""]
    block.append(memory.headed(memory.body))
    if kept.form == "record":
        records.extend(plan, kept, "\n".join(block))
    else:
        document = _open_note(plan, kept)
        document.append_block(block)
        note.touch(document, plan.context.timestamp())


def forget(plan: Plan, name: str, reason: str) -> Receipt:
    memory = find_active(plan, name)
    plan.summary, plan.evidence = f"Forget {memory.name}", reason
    contributor_docs.warn_of_page(plan, memory)
    retire(plan, memory, "withdrawn", withdrawn=plan.context.today(), reason=reason)
    return receipt_for(memory, "withdrawn", reason)


def purge(plan: Plan, name: str) -> Receipt:
    memory = find(plan.search, name)
    plan.summary = "Purge a memory"
    contributor_docs.warn_of_page(plan, memory)
    if memory.form == "note":
        plan.delete(memory.path)
        notes.relist(plan, memory, None)
    else:
        _remove_entry(plan, memory)
    return receipt_for(memory, "purged", "Erased for good; this cannot be undone.")
