"""Made-up notes in the chosen format. Their files have names that are never read as memory."""

from __future__ import annotations

import os
import textwrap

from plainbrain.changes.commit import remove_empty
from plainbrain.changes.plan import Plan
from plainbrain.filing import structure
from plainbrain.formats import mem_jsonl, note
from plainbrain.setup import migrate, profile
from plainbrain.setup.questions import Answers
from plainbrain.text import taxonomy

SHEET = "MEMORY_EXAMPLES.md"
SEED = "README.md"
# A name, kind, type and text for each of the five types, in the order of `taxonomy.FOLDERS`.
NOTES = (
    ("staging-port", "env-fact", "reference", "The staging server listens on port 8081"),
    ("chose-postgres", "decision", "project", "We chose the PostgreSQL database, since orders need transactions"),
    ("slow-dns", "gotcha", "reference", "A deploy hangs when DNS is slow; restarting the resolver fixes it"),
    ("small-commits", "personal", "user", "I prefer small commits"),
    ("drain-first", "correction", "feedback", "Drain the workers before a deploy"),
)
INTRODUCTION = """\
# Example notes

These are made up, and no agent is given them. To write a note by hand, copy one to the file named above it, change
its words and run `brain index`. Or let `brain remember "TEXT"` do all of that.
"""
CAPTION = f"""\
This note is made up, and nothing in a file called {SEED} is recalled. To write a real one by hand, copy it under
another name, change its words and run `brain index`."""


def _example(answers: Answers, name: str, kind: str, type: str, text: str) -> str:
    labels = structure.labels(answers["structure"], text, kind, type)
    body = text
    if answers["structure"] == "graph" and name != NOTES[0][0]:
        body += f"\n\nRelated: see-also [[{NOTES[0][0]}]]"
    if answers["format"] == "jsonl":
        fields = migrate.renamed(labels, "topic", "subject")
        record = {"id": name, "topic": name, "content": body, "project": mem_jsonl.GLOBAL, "type": type, **fields}
        return f"## A line of mem.jsonl\n\n    {mem_jsonl.render(record)}\n"
    file = f"{name}.md"
    if labels:
        file = f"{labels['category']}/{file}"
    written = note.render(name, text, body, {"type": type, **labels}, flat=answers["format"] == "obsidian")
    return f"## {file}\n\n{textwrap.indent(written, '    ')}"


def _seed(taxon: str, name: str, type: str, text: str) -> str:
    """The example for a type's folder. Its front matter is flat in every format, so that machines that sync agree."""
    return note.render(name, f"Example: {text}", f"Example: {text}.\n\n{CAPTION}", {"type": type, "taxon": taxon}, True)


def has_folders(answers: Answers) -> bool:
    return bool(answers["structure"] == "types" and answers["format"] != "jsonl")


def write(plan: Plan, brain: str, answers: Answers) -> None:
    """Write an example in each type's folder, or else one sheet of them. Those of an earlier design go."""
    _write_seeds(plan, brain, wanted=has_folders(answers))
    sheet = os.path.join(brain, SHEET)
    if has_folders(answers):
        if profile.is_generated(plan, sheet):
            plan.delete(sheet)
        return
    shown = NOTES if answers["structure"] == "types" else NOTES[:2]
    parts = [f"{profile.GENERATED} `brain setup` rewrites it. -->\n", INTRODUCTION]
    parts += [_example(answers, *each) for each in shown]
    profile.generate(plan, sheet, "\n".join(parts))


def _write_seeds(plan: Plan, brain: str, wanted: bool) -> None:
    """Put an example in each type's folder, or take it out. One that the user has edited stays as it is."""
    emptied = []
    for (taxon, folder), (name, _, type, text) in zip(taxonomy.FOLDERS.items(), NOTES, strict=True):
        path = os.path.join(brain, folder, SEED)
        seed = _seed(taxon, name, type, text)
        if plan.exists(path) and plan.open(path).lines != seed.splitlines():
            continue
        if wanted:
            plan.put(path, seed)
        elif plan.exists(path):
            plan.delete(path)
            emptied.append(os.path.dirname(path))
    plan.on_commit.append(lambda: remove_empty(emptied))
