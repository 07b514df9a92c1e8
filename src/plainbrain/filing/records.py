"""Planning changes to a `mem.jsonl`. A new record is appended; an old one is changed on its own line."""

from __future__ import annotations

import os
from collections.abc import Mapping
from itertools import count
from typing import Any

from plainbrain.changes import audience
from plainbrain.changes.claim import Claim
from plainbrain.changes.plan import Plan
from plainbrain.core import limits
from plainbrain.core.context import Context
from plainbrain.core.memory import RETIREMENT_KEYS, Memory
from plainbrain.core.paths import relative_path
from plainbrain.core.store import find_file, is_project_folder
from plainbrain.errors import BadInput, NotFound
from plainbrain.filing import categories, notes
from plainbrain.formats import frontmatter, mem_jsonl, note
from plainbrain.formats.document import Document
from plainbrain.text.phrasing import one_line, shorten, slug

Metadata = Mapping[str, frontmatter.Value]

# New records stop at this share of the limit, so that the old ones can still be corrected and withdrawn.
FULL = 0.95


def brain_file(context: Context) -> str:
    return os.path.join(context.brain, find_file(context.brain, mem_jsonl.NAME) or mem_jsonl.NAME)


def _check_size(path: str, document: Document, share: float = 1) -> None:
    if len(document.text.encode()) > limits.RECORDS_BYTES * share:
        raise BadInput(
            f"{path} is full: it may hold {limits.RECORDS_BYTES // 1_000_000} MB. Nothing was written. "
            "Move older lines to a mem.jsonl in a subfolder of the brain, where they are still read."
        )


def add(plan: Plan, folder: str, name: str, description: str, body: str, metadata: Metadata) -> Memory:
    """Keep, in the brain's one file, what would have been a note in this folder of the brain."""
    top = "/".join(relative_path(folder, plan.context.brain).split("/")[:2])
    project = top.partition("/")[2] if is_project_folder(top) else ""
    path = brain_file(plan.context)
    taken = {
        record.get("topic")
        for _, record in mem_jsonl.records(plan.open(path, "").lines).values()
        if record.get("project") == (project or mem_jsonl.GLOBAL) and isinstance(record.get("topic"), str)
    }
    topic = next(free for n in count(1) if (free := f"{name}-{n}" if n > 1 else name) not in taken)
    return append(plan, path, project, topic, description, body, metadata)


def append(plan: Plan, path: str, project: str, topic: str, description: str, body: str, metadata: Metadata) -> Memory:
    """`project` is the key or name of the one repo where it holds, if it is not global."""
    document, today = plan.open(path, ""), plan.context.today()
    if mem_jsonl.is_foreign(document.lines):
        raise BadInput(f"{path} holds another program's data. Move it, or run `brain config set format markdown`.")
    taken, seed = mem_jsonl.records(document.lines), f"{plan.context.clock()}{project}{topic}{body}"
    record: dict[str, Any] = {
        "id": next(id for n in count() if (id := mem_jsonl.new_id(f"{seed}{n}")) not in taken),
        "topic": topic,
        "category": categories.categorise(description)[0],
        "content": body,
        "tags": [],
        "priority": "normal",
        "created": today,
        "updated": str(metadata.get("modified") or today)[:10],
        "source": "user" if plan.by == "user" else "auto",
        "project": project or mem_jsonl.GLOBAL,
    }
    record |= {key: value for key, value in metadata.items() if value and key not in ("id", "content", "modified")}
    if description != mem_jsonl.summary(body):
        record["description"] = description
    document.insert(len(document.lines), [mem_jsonl.render({**record, "plainbrain": mem_jsonl.VERSION})])
    _check_size(path, document, FULL)
    return plan.locate(Memory(path=path, key=record["id"], name=topic))


def _find(plan: Plan, memory: Memory) -> tuple[int, mem_jsonl.Fields]:
    """The record as it is written. Changes start from this, since a Memory's text has been scrubbed."""
    if found := mem_jsonl.records(plan.open(memory.path).lines).get(memory.key):
        return found
    raise NotFound(f"'{memory.name}' is no longer in {memory.path}. Look it up again with `brain recall`.")


def update(plan: Plan, memory: Memory, changes: Mapping[str, Any]) -> None:
    """Set keys of a record, or drop them with None."""
    document, (n, record) = plan.open(memory.path), _find(plan, memory)
    changes = {**changes, "updated": plan.context.today()}
    if "modified" in record:
        changes["modified"] = plan.context.timestamp()
    if record.get("id") in (None, ""):  # its key comes from its words, and must outlive a change to them
        changes["id"] = memory.key
    document.splice(n, n + 1, [mem_jsonl.updated(document.lines[n], changes)])
    _check_size(memory.path, document)


def extend(plan: Plan, memory: Memory, text: str) -> None:
    """Add a paragraph to its content."""
    update(plan, memory, {"content": f"{_find(plan, memory)[1]['content'].rstrip()}\n\n{text}"})


def restate(plan: Plan, memory: Memory, claim: Claim) -> str:
    """Add a dated line to a record that has been stated again. Nothing in it is replaced."""
    record = _find(plan, memory)[1]
    line = notes.add_repeat(content := Document(record["content"]), memory, claim)
    changes: dict[str, Any] = {"content": content.text.rstrip("\r\n")}
    if claim.priority:
        changes["priority"] = claim.priority
    if set(claim.tags) - set(memory.tags):
        changes["tags"] = [*dict.fromkeys([*mem_jsonl.tags_of(record), *claim.tags])]
    update(plan, memory, changes)
    return line


def retire(plan: Plan, memory: Memory, status: str, **fields: str) -> None:
    update(plan, memory, {"status": status, **fields})


def restore(plan: Plan, memory: Memory) -> None:
    changes: dict[str, str | None] = dict.fromkeys(RETIREMENT_KEYS)
    if reason := _find(plan, memory)[1].get("reason"):  # the user's words, so they are kept
        changes["restored"] = f"{plan.context.today()}; had been {memory.status}: {reason}"
    update(plan, memory, changes)


def correct(plan: Plan, old: Memory, claim: Claim) -> Memory:
    """The new record goes in the old one's file, and holds where that held."""
    reasons = notes.reasons(claim)
    explained = reasons or claim.how_to_apply or claim.related or "**Why:**" in old.body
    why = f"Corrected {claim.date}. {reasons}".replace(". \n", ".\n").strip()
    body = note.compose(claim.text, why, claim.how_to_apply, claim.related) if explained else claim.text
    description = one_line(claim.description) or shorten(claim.text, 200)
    visibility = "" if audience.is_public(old) else old.fields.get("visibility", "")
    metadata: Metadata = {
        **{key: getattr(claim, key) or getattr(old, key) for key in ("type", "priority", "category")},
        "tags": list(claim.tags or old.tags),
        "created": claim.date,
        "source": one_line(claim.source),
        "originSessionId": claim.session,
        "kind": claim.kind or old.fields.get("kind", ""),
        "visibility": "public" if claim.public else visibility,
        "supersedes": old.key,
    }
    topic = one_line(claim.topic or claim.name) or slug(description)
    new = append(plan, old.path, old.repo, topic, description, body, metadata)
    retire(plan, old, "corrected", superseded_by=new.key)
    return new


def as_note(memory: Memory) -> tuple[str, str]:
    """A file name and a text for the record as a Markdown note."""
    own = {key: getattr(memory, key) for key in ("type", "modified", "created", "source", "priority", "category")}
    further = {key: value for key, value in memory.fields.items() if key.isidentifier() and key != "name"}
    text = note.render(memory.name, memory.description, memory.body, {**own, "tags": list(memory.tags), **further})
    return f"{slug(memory.name)}-{slug(memory.key.removeprefix('mem_'))}.md", text
