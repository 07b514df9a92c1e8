"""Copying the notes that are marked public to another folder."""

from __future__ import annotations

import os

from plainbrain.changes.plan import Plan
from plainbrain.changes.receipt import Receipt, Write
from plainbrain.core.paths import is_inside, relative_path
from plainbrain.core.scrub.thorough import scrub_thoroughly
from plainbrain.errors import BadInput
from plainbrain.filing import records
from plainbrain.formats import index_file
from plainbrain.search import sources
from plainbrain.search.search import Filter
from plainbrain.text.phrasing import plural


def export_public(plan: Plan, folder: str) -> Receipt:
    would_be_read = any(store.holds(os.path.join(folder, "note.md")) for store in plan.context.stores(missing=True))
    if would_be_read or is_inside(plan.context.brain, folder):
        raise BadInput(f"{folder} overlaps a folder of memory. Export to a folder of its own.")
    found = [memory for form in ("note", "record") for memory in plan.search.memories(Filter(form=form))]
    notes = [memory for memory in found if memory.store == "brain" and memory.scope == "global"]
    index = plan.open(os.path.join(folder, "INDEX.md"), index_file.template("Brain index"))
    listed = index_file.listed(index.lines)
    copies = []
    for memory in notes:
        if memory.fields.get("visibility", "").lower() != "public":
            continue
        if memory.key:
            file, text = records.as_note(memory)
        else:
            file = memory.file
            text = sources.read_text(memory.path)
        text = scrub_thoroughly(text).text
        path = os.path.join(folder, *file.split("/"))
        plan.open(path).set_text(text)
        copies.append(Write(destination="export", path=path, text=text))
        line = index_file.line_for(memory.name, file, scrub_thoroughly(memory.description).text)
        if not (file in listed and index_file.replace(index, file, line)):
            index_file.add(index, memory.type, [line])
    for file in sorted(listed - {relative_path(copy.path, folder) for copy in copies}):
        plan.warnings.append(
            f"{os.path.join(folder, file)} is not a public, active note of this brain. It was left there."
        )
    plan.summary = f"Export {plural(len(copies), 'public note')} to {folder}"
    return Receipt(action="created", path=folder, also=tuple(copies), reason=plan.summary)
