"""Planning a change of format, structure or folder for the notes that a brain already holds.

Text is carried over as it is written, private spans included, and read back before anything is committed.
"""

from __future__ import annotations

import json
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from plainbrain.changes.plan import Plan
from plainbrain.core import folders, limits
from plainbrain.core.context import state_folder
from plainbrain.core.memory import Memory
from plainbrain.core.paths import relative_path
from plainbrain.core.store import INDEX_NAMES, Store, is_project_folder
from plainbrain.core.times import timestamp
from plainbrain.errors import BadInput, Conflict
from plainbrain.filing import notes, records, structure
from plainbrain.filing.indexes import LOADED_BY_NAME
from plainbrain.formats import frontmatter, index_file, mem_jsonl, note
from plainbrain.search import sources
from plainbrain.search.terms import name_key
from plainbrain.text.dates import iso_date
from plainbrain.text.phrasing import one_line, plural, slug

COMPARED = ("name", "description", "type", "status", "priority", "created", "repo")
CARRIED = ("type", "status", "source", "priority", "category", "created", "modified")
PLAIN = {"status": "active", "priority": "normal"}


def _files(plan: Plan) -> list[str]:
    """The brain's memory files as the plan stands. What a link leads to is not the brain's to move or rewrite."""
    brain, found = plan.context.brain, list[str]()
    for store in plan.context.stores(all_repos=True):
        if store.kind == "brain" or store.id.startswith("project:"):
            found += map(store.path, store.scan()[0])
    found += [path for path in plan.paths if path.startswith(brain + os.sep)]
    real = os.path.realpath(brain)
    own = (path for path in found if os.path.realpath(path) == os.path.join(real, os.path.relpath(path, brain)))
    return sorted(set(filter(plan.exists, own)))


def _place(plan: Plan, path: str) -> Memory:
    """The store, file and repo of a path in the brain."""
    file = relative_path(path, plan.context.brain)
    if is_project_folder("/".join(file.split("/")[:2])):
        _, repo, file = file.split("/", 2)
        return Memory(store=f"project:{repo}", file=file, repo=repo, path=path)
    return Memory(store="brain", file=file, path=path)


def _notes(plan: Plan) -> Iterator[Memory]:
    store = Store(id="brain", kind="brain", root=plan.context.brain)
    for path in _files(plan):
        lines, place = plan.open(path).lines, _place(plan, path)
        if sources.form_of(store, place.file, lines) == "note" and place.file.lower() not in LOADED_BY_NAME:
            for memory in note.read(lines, structure.stem(path)):
                yield memory.replace(store=place.store, file=place.file, repo=place.repo, path=place.path)


def _records(plan: Plan) -> Iterator[Memory]:
    path = records.brain_file(plan.context)
    for key, (n, record) in mem_jsonl.records(plan.open(path).lines if path in _files(plan) else ()).items():
        said = {name: value if isinstance(value, str) else json.dumps(value) for name, value in record.items() if value}
        body, project = record["content"].replace("\r\n", "\n").strip(), said.get("project", "")
        yield _place(plan, path).replace(
            repo="" if project.lower() == mem_jsonl.GLOBAL else project,
            **{name: said[name].lower() for name in ("type", "status", "priority", "category") if name in said},
            key=key,
            line=n + 1,
            form="record",
            name=one_line(said.get("topic", "")) or key,
            description=one_line(said.get("description", "")) or mem_jsonl.summary(body) or said.get("topic", key),
            body=body,
            source=said.get("source", ""),
            tags=tuple(mem_jsonl.tags_of(record)),
            created=iso_date(said.get("created", "")),
            modified=iso_date(said.get("modified") or said.get("updated", "")),
            fields={name: value for name, value in said.items() if name not in mem_jsonl.KNOWN_KEYS},
        )


def _census(plan: Plan) -> Counter[tuple[str, ...]]:
    """What each memory says, less the spelling of links, tags and line ends, which formats differ in."""

    def said(memory: Memory) -> tuple[str, ...]:
        body = re.sub(r"\[\[[^\[\]\n]{1,600}\]\]", "[[]]", one_line(memory.body))
        return (*(getattr(memory, name) for name in COMPARED), body, "-".join(" ".join(memory.tags).split()))

    return Counter(map(said, [*_notes(plan), *_records(plan)]))


def convert(plan: Plan, format: str, new_structure: str) -> int:
    """Bring every note of the brain into this format, if one is named, and return how many were checked."""
    before = _census(plan)
    if format in ("markdown", "obsidian"):
        _to_notes(plan, flat=format == "obsidian")
    if new_structure:
        _label(plan, new_structure)
    if format == "obsidian":
        _for_obsidian(plan)
    if format == "jsonl":
        _to_records(plan)
    if differing := before - (after := _census(plan)) or after - before:
        name = next(iter(differing))[0]
        raise Conflict(f"'{name}' would not read the same afterwards, so nothing was changed. See `brain lint`.")
    return before.total()


def _fields(memory: Memory) -> dict[str, Any]:
    own = {name: value for name in CARRIED if (value := getattr(memory, name)) not in ("", PLAIN.get(name))}
    return {**own, "tags": list(memory.tags), **memory.fields}


def _to_records(plan: Plan) -> None:
    path, moved = records.brain_file(plan.context), list(_notes(plan))
    document = plan.open(path, "")
    if mem_jsonl.is_foreign(document.lines):
        raise BadInput(f"{path} holds another program's data. Move it first.")
    taken, lines = set(mem_jsonl.records(document.lines)), []
    for memory in moved:
        id = structure.stem(memory.file)  # so that links to the file still lead to it
        if id in taken or not re.fullmatch(r"[\w.~-]{1,64}", id):
            id = mem_jsonl.new_id(memory.id)
        taken.add(id)
        fields = {"subject" if name == "topic" else name: value for name, value in _fields(memory).items()}
        if clash := fields.keys() & {"id", "content", "project"}:
            fields |= {f"note_{name}": fields.pop(name) for name in sorted(clash)}
        if not memory.modified and os.path.exists(memory.path):
            fields["modified"] = timestamp(os.path.getmtime(memory.path))
        record = {"id": id, "topic": memory.name, "content": memory.body, "project": memory.repo or mem_jsonl.GLOBAL}
        if "plainbrain" in fields:
            fields["plainbrain"] = mem_jsonl.VERSION
        lines.append(mem_jsonl.render({**record, "description": memory.description, **fields}))
        plan.delete(memory.path)
        plan.aliases[memory.id] = _place(plan, path).replace(key=id).id
    document.insert(len(document.lines), lines)
    if len(document.text.encode()) > limits.RECORDS_BYTES * records.FULL:
        raise BadInput(f"These notes do not fit in one file of {limits.RECORDS_BYTES // 1_000_000} MB. Keep Markdown.")
    for index in _files(plan):
        if os.path.basename(index).lower() in INDEX_NAMES:
            index_file.unlist(plan.open(index), {relative_path(m.path, os.path.dirname(index)) for m in moved})


def _file_name(record: Memory) -> str:
    """A record that was a note has that file's name as its id. Any other is named after its topic."""
    if not record.key.startswith("mem_"):
        return record.key.lstrip(".")
    return record.name if notes.VALID_NAME.fullmatch(record.name) else slug(record.name)


def _to_notes(plan: Plan, flat: bool) -> None:
    brain, found = plan.context.brain, list(_records(plan))
    moved = [memory for memory in found if not memory.repo or is_project_folder(f"projects/{memory.repo}")]
    if kept := len(found) - len(moved):
        plan.warnings.append(f"mem.jsonl keeps {plural(kept, 'record')} whose repo is named only by its folder.")
    paths, listed = {}, defaultdict(list)
    for memory in moved:
        folder = os.path.join(brain, "projects", memory.repo) if memory.repo else brain
        paths[memory.key] = folder, notes.free_path(plan, folder, _file_name(memory))
        plan.create(paths[memory.key][1], "")
    for memory in moved:
        folder, path = paths[memory.key]
        fields = {"topic" if name == "subject" else name: value for name, value in _fields(memory).items()}
        for name in ("supersedes", "superseded_by"):
            if fields.get(name) in paths:
                fields[name] = structure.stem(paths[fields[name]][1])
        fields = {re.sub(r"[^\w-]", "_", name): value for name, value in fields.items() if name != "name"}
        text = note.render(memory.name, memory.description, memory.body, fields, flat)
        plan.put(path, text)
        if "plainbrain" not in fields:  # somebody else's memory does not become ours by changing format
            frontmatter.update(plan.open(path), {"plainbrain": None})
        plan.aliases[memory.id] = _place(plan, path).id
        if memory.active:
            listed[folder, memory.type].append(notes.line_for(memory.replace(path=path), folder))
    for (folder, type), lines in listed.items():
        notes.add_to_index(plan, folder, type, lines)
    for memory in reversed(moved):
        plan.open(memory.path).splice(memory.line - 1, memory.line, [])
    if moved and plan.open(moved[0].path).blank:
        plan.delete(moved[0].path)


def _label(plan: Plan, chosen: str) -> None:
    """Give the labels of a structure to the notes that lack them. No file moves, so no link breaks."""
    for memory in [*_notes(plan), *_records(plan)]:
        labels = structure.labels(
            chosen, memory.description, memory.fields.get("kind", ""), memory.type, memory.category
        )
        if memory.key and "topic" in labels:
            labels["subject"] = labels.pop("topic")
        had = {*memory.fields, *(["category"] if memory.category else [])}
        new, document = {key: value for key, value in labels.items() if key not in had}, plan.open(memory.path)
        if memory.key:
            document.splice(memory.line - 1, memory.line, [mem_jsonl.updated(document.lines[memory.line - 1], new)])
        elif frontmatter.parse(document.lines).end:
            frontmatter.update(document, new)


def _for_obsidian(plan: Plan) -> None:
    found = list(_notes(plan))
    files = {(memory.repo, name_key(memory.name)): structure.stem(memory.file) for memory in found}
    files |= {(memory.repo, name_key(stem)): stem for memory in found for stem in [structure.stem(memory.file)]}
    for memory in found:
        document = plan.open(memory.path)
        note.flatten(document)
        if (tags := ["-".join(tag.split()) for tag in memory.tags]) != list(memory.tags):
            frontmatter.update(document, {"tags": tags})

        def file_called(name: str, repo: str = memory.repo) -> str:
            return files.get((repo, name_key(name))) or files.get(("", name_key(name)), "")

        start = frontmatter.parse(document.lines).end
        if document.lines[start:]:
            body = note.by_file_name("\n".join(document.lines[start:]), file_called)
            document.splice(start, len(document.lines), [body])
    for path in (os.path.join(plan.context.brain, name) for name in LOADED_BY_NAME):
        if os.path.isfile(path) and not os.path.islink(path):
            note.flatten(plan.open(path))


def move(plan: Plan, target: str) -> None:
    """Move the brain's memory files to another folder, and have that folder go on with the brain's state."""
    brain, files = plan.context.brain, _files(plan)
    for path in files:
        text, new = plan.open(path).text, os.path.join(target, os.path.relpath(path, brain))
        if plan.exists(new) and plan.open(new).text != text:
            raise BadInput(f"{new} already exists, and differs from {path}. Rename or merge one of them first.")
        plan.put(new, text)
        plan.delete(path)
    state = {"version": 1, "state": os.path.basename(plan.context.state)}
    plan.open(f"{state_folder(target)}.json", private=True).set_text(json.dumps(state))
    moved = set(files)
    if any(os.path.join(folder, name) not in moved for folder, _, names in os.walk(brain) for name in names):
        plan.warnings.append(f"Links, and files that are not memory, stay in {brain}. Move any that you need.")
    plan.on_commit.append(lambda: _leave(plan))


def _leave(plan: Plan) -> None:
    """Make sure that no repo goes on saving to the old folder."""
    brain = plan.context.brain
    for folder, _, _ in os.walk(brain, topdown=False):
        with suppress(OSError):
            os.rmdir(folder)
    for key, record in plan.context.repo_records().items():
        if record.get("pinned", "").startswith(brain + os.sep):
            folders.write_json(plan.context.record_path(key), {**record, "pinned": ""})
