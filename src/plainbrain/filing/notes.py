"""Planning changes to notes, and to the index file that lists them."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Mapping, Sequence

from plainbrain.changes.claim import Claim
from plainbrain.changes.plan import Plan
from plainbrain.changes.receipt import Receipt
from plainbrain.core import folders, limits
from plainbrain.core.memory import PRIORITIES, PROFILE, Memory
from plainbrain.core.paths import is_inside, relative_path
from plainbrain.core.scrub import scrub
from plainbrain.core.store import INDEX_NAMES, find_file
from plainbrain.filing import structure
from plainbrain.formats import frontmatter, index_file, note
from plainbrain.formats.document import Document
from plainbrain.formats.outline import Outline
from plainbrain.search.search import Filter
from plainbrain.search.sources import INSTRUCTION_NAMES
from plainbrain.text.dates import anchored
from plainbrain.text.phrasing import one_line, shorten, slug

# A note by one of these names would be taken for another kind of file.
RESERVED = (
    *(*INDEX_NAMES, *INSTRUCTION_NAMES, "readme.md", "status.md", "todo.md", "lessons.md", "skill.md"),
    *("prime.md", "context.md", "memory_build_plan.md"),
)
VALID_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,119}")
REMEASURE = "Re-measure before publishing."


def index_path(plan: Plan, folder: str) -> str:
    names = ("INDEX.md", "MEMORY.md") if folder == plan.context.brain else ("MEMORY.md", "INDEX.md")
    return os.path.join(folder, next(filter(None, (find_file(folder, name) for name in names)), names[0]))


def overflow_path(index: str) -> str:
    """Where `compact` keeps the lines that this index has no room for."""
    return f"{index[: -len('.md')]}-more.md"


def nearest_index(plan: Plan, memory: Memory) -> str | None:
    """The closest index file above a note, within its store."""
    store, folder = plan.store_for(memory.path), os.path.dirname(memory.path)
    while store and is_inside(folder, store.root):
        if plan.exists(path := index_path(plan, folder)):
            return path
        if folder == (folder := os.path.dirname(folder)):
            break
    return None


def index_documents(plan: Plan, index: str) -> list[Document]:
    """An index and its overflow file, where they exist."""
    return [plan.open(path) for path in (index, overflow_path(index)) if plan.exists(path)]


def open_index(plan: Plan, folder: str) -> Document:
    title = "Brain index" if folder == plan.context.brain else "Memory index"
    return plan.open(index_path(plan, folder), index_file.template(title))


def add_to_index(plan: Plan, folder: str, type: str, lines: list[str]) -> None:
    path, document = index_path(plan, folder), open_index(plan, folder)
    trial = Document(document.text)
    index_file.add(trial, type, lines)
    if index_file.too_long(trial):
        plan.warnings.append(
            f"{path} is past {limits.INDEX_LINES} lines or {limits.INDEX_CHARS:,} characters. Recall still finds "
            "every note. To shorten it, run `brain compact`, or merge and forget old notes."
        )
        # The host loads only that much, so one more line would push one of the user's out of sight.
        if folder == plan.context.host_memory:
            return
    index_file.add(document, type, lines)


def relist(plan: Plan, memory: Memory, successor: Memory | None) -> bool:
    """Make the nearest index's line for a note point to its successor, or drop it. True if a line was rewritten."""
    if not (index := nearest_index(plan, memory)):
        return False
    folder = os.path.dirname(index)
    file, line = relative_path(memory.path, folder), line_for(successor, folder) if successor else None
    return sum(index_file.replace(document, file, line) for document in index_documents(plan, index)) > 0


def _place_of(lines: Sequence[str], file: str) -> tuple[str, str]:
    """The heading above the index's line for this file alone, and that line."""
    links = index_file.links(lines)
    wiki = (n for n, line in enumerate(lines) if index_file.WIKI.match(line) and index_file.listed([line]) == {file})
    own = sorted({*wiki, *(n for n, targets in links.items() if set(targets) == {file})})
    above = [section.title for section in Outline(lines).sections if own and section.start < own[0]]
    return "".join(above[-1:]), " ".join(lines[n].strip() for n in own)


def listing(plan: Plan, memory: Memory) -> dict[str, str]:
    """A note's line in the nearest index and the heading above it, for `restore`, where we would write others."""
    index = nearest_index(plan, memory) or ""
    for document in index_documents(plan, index) if index else ():
        folder = os.path.dirname(index)
        heading, line = _place_of(document.lines, relative_path(memory.path, folder))
        if line and (line != f"- {line_for(memory, folder)}" or heading.lower() != memory.type):
            found = {"index_heading": heading, "index_line": line}
            return {key: scrub(text, identifiers=False).text for key, text in found.items() if text}
    return {}


def repair_indexes(plan: Plan) -> Receipt:
    """List the notes that their folder's index lacks, and unlist those no longer in force. No other line changes."""
    found = plan.search.memories(Filter(inactive=True, form="note"))
    stores = [store for store in plan.context.stores() if store.kind in ("brain", "project") and not store.checkout]
    for store in stores:
        indexes = (open_index(plan, store.root), plan.open(overflow_path(index_path(plan, store.root))))
        listed = {index_file.folded(file) for index in indexes for file in index_file.listed(index.lines)}
        missing: dict[str, list[str]] = {}
        for memory in (memory for memory in found if memory.store == store.id):
            is_listed = index_file.folded(memory.file) in listed
            if is_listed and not memory.active:
                relist(plan, memory, None)
            elif memory.active and not is_listed and memory.id not in PROFILE:
                missing.setdefault(memory.type, []).append(line_for(memory, store.root))
        for type, lines in missing.items():
            add_to_index(plan, store.root, type, lines)
    if not plan.exists(path := index_path(plan, plan.context.brain)):
        plan.create(path, index_file.template("Brain index"))
    plan.summary = "Repair the index files"
    return Receipt(action="updated", destination="brain", path=path)


def line_for(memory: Memory, folder: str) -> str:
    return index_file.line_for(memory.name, relative_path(memory.path, folder), memory.description)


def free_path(plan: Plan, folder: str, name: str) -> str:
    """Two facts that would get one name are both kept, also on a disk that ignores letter case."""
    taken = {file.lower() for file in folders.names_in(folder)}
    file, count = f"{name}.md", 1
    while file in taken or file in RESERVED or plan.exists(os.path.join(folder, file)):
        count += 1
        file = f"{name}-{count}.md"
    return os.path.join(folder, file)


def _unused(plan: Plan, folder: str, name: str) -> str:
    """A name that no note has in another subfolder either, so that a link to it means one thing."""
    store, free, count = plan.store_for(os.path.join(folder, f"{name}.md")), name, 1
    while store and any(memory.store == store.id for memory in plan.search.named(free)):
        count += 1
        free = f"{name}-{count}"
    return free


def add_note(
    plan: Plan,
    folder: str,
    name: str,
    description: str,
    body: str,
    metadata: Mapping[str, frontmatter.Value],
    listed: bool = True,
    within: str = "",
) -> Memory:
    """A new note in the folder's format, in its subfolder `within`, and with a line in its index if `listed`."""
    dated = {"type": "reference", "modified": plan.context.timestamp(), "created": plan.context.today(), **metadata}
    name = name if VALID_NAME.fullmatch(name) else slug(name)
    format = plan.context.settings["format"] if is_inside(folder, plan.context.brain) else "markdown"
    if format == "jsonl":
        from plainbrain.filing import records

        dated["subject"] = dated.pop("topic", "")  # a record's `topic` is its name
        return records.add(plan, folder, name, one_line(description), body, dated)
    if format == "obsidian":
        body = note.by_file_name(body, lambda name: structure.file_called(plan, name))
        dated["tags"] = ["-".join(tag.split()) for tag in dated.get("tags", ())]  # a tag there holds no space
    path = free_path(plan, os.path.join(folder, within), _unused(plan, folder, name) if within else name)
    name = os.path.basename(path).removesuffix(".md")
    plan.create(path, note.render(name, one_line(description), body, dated, flat=format == "obsidian"))
    (memory,) = plan.memories_in(path)
    if listed:
        add_to_index(plan, folder, memory.type, [line_for(memory, folder)])
    return memory


def reasons(claim: Claim) -> str:
    """The caller's why and evidence as one passage. Evidence is quoted, as code where it runs over several lines."""
    if "\n" in claim.evidence:
        fence = "`" * max(3, *(len(run) + 1 for run in re.findall("`*", claim.evidence)))
        return f"{claim.why}\n\n{fence}\n{claim.evidence}\n{fence}"
    why = f"{claim.why}." if claim.why[-1:].isalnum() else claim.why
    evidence = claim.evidence.strip('"')
    return f'{why} Evidence: "{evidence}"'.strip() if evidence else why


def add_claim(plan: Plan, folder: str, claim: Claim, type: str, listed: bool = True, **fields: str) -> Memory:
    """The router's note for a claim."""
    how = claim.how_to_apply
    if claim.kind == "measurement":
        how = f"{how} {REMEASURE}".strip()
    elif type == "feedback" and not how:
        where = "every repo" if folder == plan.context.brain else "this repo"
        how = f"Follow it in {where}, unless told otherwise."
    verb = {"measurement": "Measured", "decision": "Decided", "correction": "Corrected"}.get(claim.kind, "Recorded")
    why = f"{verb} {claim.date}. {reasons(claim)}".replace(". \n", ".\n").strip()
    description = claim.description or shorten(claim.text, 200)
    name = claim.name or slug(description)
    settings, repo = plan.context.settings, plan.context.repo
    labels = structure.labels(
        settings["structure"], claim.text, claim.kind, type, one_line(claim.category), claim.topic
    )
    if repo and settings["injection"] == "project" and folder == plan.context.project_dir():
        labels["branch"] = repo.branch
    metadata: dict[str, frontmatter.Value] = {
        "type": type,
        "created": claim.date,
        "originSessionId": claim.session,
        "kind": claim.kind,
        "source": one_line(claim.source),
        "priority": "" if claim.priority == "normal" else claim.priority,
        "category": one_line(claim.category),
        "tags": [*claim.tags, *(["re-measure"] if claim.kind == "measurement" else [])],
        "asked": "true" if claim.asked or plan.by == "user" else "false",
        "visibility": "public" if claim.public else "",
        **labels,
        **fields,
    }
    links = structure.links(plan, folder, claim, but=fields.get("supersedes", ""))
    body = note.compose(anchored(claim.text, claim.date), why, how, links)
    within = structure.subfolder(plan, folder, labels)
    return add_note(plan, folder, name, anchored(description, claim.date), body, metadata, listed, within)


def restate(plan: Plan, memory: Memory, claim: Claim) -> str:
    """Add a dated line to a note that has been stated again. Nothing in it is replaced."""
    line = add_repeat(document := plan.open(memory.path), memory, claim)
    _set_labels(document, memory, claim.priority or memory.priority, claim.tags)
    if memory.fields.get("asked") == "false" and (claim.asked or plan.by == "user"):
        frontmatter.update(document, {"asked": "true"})
    note.touch(document, plan.context.timestamp())
    return line


def add_repeat(document: Document, memory: Memory, claim: Claim) -> str:
    """Put the dated line, and any new advice, in the text of a note or a record. Returns that line."""
    text = one_line(claim.text)
    said = "stated again." if text.rstrip(".").lower() in one_line(memory.body).lower() else f"stated again: {text}"
    line = one_line(f"{claim.date}: {said} {reasons(claim.replace(evidence=one_line(claim.evidence)))}")
    if f"- {line}" not in document.lines:
        note.add_dated_line(document, line)
    if (how := one_line(claim.how_to_apply)) not in one_line(memory.body):
        note.add_dated_line(document, f"{claim.date}: {how}", "How to apply")
    return f"- {line}"


def raise_labels(document: Document, kept: Memory, merged: Collection[Memory]) -> None:
    """Give a note the tags of those merged into it, and the highest priority among them."""
    priorities = {memory.priority for memory in (kept, *merged)}
    highest = next((priority for priority in reversed(PRIORITIES[1:]) if priority in priorities), kept.priority)
    _set_labels(document, kept, highest, [tag for memory in merged for tag in memory.tags])


def _set_labels(document: Document, memory: Memory, priority: str, more_tags: Sequence[str]) -> None:
    if priority != memory.priority:
        frontmatter.update(document, {"priority": priority})
    if set(more_tags) - set(memory.tags):
        frontmatter.update(document, {"tags": [*dict.fromkeys([*memory.tags, *more_tags])]})
