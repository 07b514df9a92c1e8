"""Whatever three versions of a file hold, undo gives a readable file or a refusal, and keeps later lines."""

import json
import os
import random

import pytest

from plainbrain.changes import readable
from plainbrain.changes.plan import Edit
from plainbrain.changes.undo import files
from plainbrain.changes.undo.refusal import Refusal

MARKDOWN = (
    "||- @|- @|  - @|1. @|@|@:|**@**|# @|## @|## A|### @|---|===|```|<!-- repo: a -->|<!--|-->|\t@|name: @|modified: 1"
    "|> Last updated: 2026-01-02 (T)|## T (2026-01-02) -- DONE|**Status**: Parked|## DEC-001 — @|<private>|</private>"
)
TOML = (
    "|# @|@ = 1|@ = 2  # so|[a]|[b]|[a.c]|[[t]]|l = [1, 2]|l = [2, 3]|l = [\n  1,  # one\n]|a.@ = 1|a = {c = 1}|k = 1"
)
RECORDS = [json.dumps({"id": id, "topic": "t", "content": "@", "tags": ["@"]}) for id in "abc"]
LINES = {
    **dict.fromkeys(("CLAUDE.md", "STATUS.md", "TODO.md", "note.md"), (*MARKDOWN.split("|"), "| @ |", "|---|")),
    "config.toml": TOML.split("|"),
    "mem.jsonl": [*RECORDS, '{"topic": "@", "content": "@"}', "", "@"],
    "settings.json": [
        *(f'"{key}": {value},' for key in "a@" for value in ("1", "[]", "[1, 2]", "[2, 3]", '{"b": {}}', '{"@": [1]}')),
        "// @",
    ],
}


def versions(name, chance):
    lines, found = [], []
    for count, word in ((6, "old"), (2, "ours"), (2, "later")):
        for n in range(chance.randint(1, count)):
            at = chance.randint(0, len(lines))
            new = [chance.choice(LINES[name]).replace("@", f"{word}{n}")] * (chance.random() < 0.8)
            lines[at : at + (chance.random() < 0.3)] = new
        text = "".join(f"{line}\n" for line in lines)
        found.append(f'{{\n{text}"end": 0}}' if name.endswith(".json") else text)
    return found


@pytest.mark.parametrize("name", LINES)
def test_any_three_versions(name):
    chance, path = random.Random(name), os.path.abspath(name)
    rounds, undone = 150, 0
    for _ in range(rounds):
        before, after, now = versions(name, chance)
        try:
            text = files.reverted(Edit(path, before, after), now)
        except Refusal:
            continue
        if now not in (before, after):
            undone += 1
            readable.check(path, now, text)
            assert all(word in text for word in ("later0", "later1") if word in now), (before, after, now)
    assert undone > rounds / 5
