"""MEMORY_EXAMPLES.md: made-up notes in the chosen format. Its name keeps it out of recall, the briefing and sync."""

from __future__ import annotations

import textwrap

from plainbrain import taxonomy
from plainbrain.formats import mem_jsonl, note
from plainbrain.setup.profile import GENERATED
from plainbrain.setup.questions import Answers
from plainbrain.writing import structure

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


def _example(answers: Answers, name: str, kind: str, type: str, text: str) -> str:
    labels = structure.labels(answers["structure"], text, kind, type)
    body = text
    if answers["structure"] == "graph" and name != NOTES[0][0]:
        body += f"\n\nRelated: see-also [[{NOTES[0][0]}]]"
    if answers["format"] == "jsonl":
        fields = {"subject" if key == "topic" else key: value for key, value in labels.items()}
        record = {"id": name, "topic": name, "content": body, "project": mem_jsonl.GLOBAL, "type": type, **fields}
        return f"## A line of mem.jsonl\n\n    {mem_jsonl.render(record)}\n"
    folder = taxonomy.FOLDERS.get(labels.get("taxon", "")) or labels.get("category")
    file = f"{folder}/{name}.md" if folder else f"{name}.md"
    written = note.render(name, text, body, {"type": type, **labels}, flat=answers["format"] == "obsidian")
    return f"## {file}\n\n{textwrap.indent(written, '    ')}"


def examples(answers: Answers) -> str:
    shown = NOTES if answers["structure"] == "types" else NOTES[:2]
    head = f"{GENERATED} `brain setup` rewrites it. -->\n"
    return "\n".join([head, INTRODUCTION, *(_example(answers, *each) for each in shown)])
