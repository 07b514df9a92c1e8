"""What hooks ask of a ledger. Light."""

from __future__ import annotations

import os
import re

from plainbrain.core.folders import read_start
from plainbrain.core.paths import is_inside
from plainbrain.ledger import locations
from plainbrain.ledger.locations import file_in

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from plainbrain.core.context import Context
    from plainbrain.core.events import Event, Reply
    from plainbrain.search.search import Search

IN_FORCE = {"C": "conventions", "DEC": "decisions", "G": "gotchas", "BL": "open backlog", "Q": "open questions"}
IN_FORCE |= {"GC": "global conventions", "GD": "global decisions"}
MOST_RUNS = 4
MOST_ROWS = 4
DEFAULT_TOPIC = "Any task"
DEFAULT_FILES = ("charter.md", "conventions.md")
# How people ask for what each file holds, whichever words a table's row uses. `0` stands for any number.
# Phrases, since compiling a pattern for each would slow every prompt.
PHRASES = {
    "charter.md": "charter|non goal|non goals|quality bar|in scope|out of scope|project goal|project goals|"
    "project scope|project purpose|projects goal|projects goals|projects scope|projects purpose",
    "conventions.md": "convention|conventions|code style|coding style|code standards|coding standard|"
    "coding standards|style guide|house rules",
    "decisions.md": "decision|decisions|did we decide|did we choose|did we pick|did we go with|did we settle|"
    "why did we|why do we|why are we|dec-0",
    "backlog.md": "backlog|deferred|parked|postponed|put off|whats next|whats left|bl-0",
    "sessions.md": "last session|previous session|earlier session|last time|previous time|where were we|"
    "where did we|left off|s-0",
    "gotchas.md": "gotcha|gotchas|footgun|footguns|quirk|quirks|flaky|weird|weirdly|strange|strangely|odd|oddly|g-0",
    "questions.md": "open question|open questions|undecided|unresolved|still deciding|q-0",
}
# Words of a row's topic that say nothing about it.
VAGUE = "about any or how what why which when where who not work task project repo code thing someth new old one past"


def text_of(path: str, folder: str) -> str:
    """A ledger's file for a hook: empty if it is missing, or is a link out of the ledger."""
    return read_start(path) if _is_in(path, folder) else ""


def _is_in(path: str, folder: str) -> bool:
    return os.path.isfile(path) and is_inside(os.path.realpath(path), os.path.realpath(folder))


def in_force(search: Search) -> str:
    """One line that names the entries in force, leaving out archives; the latest, where there are many."""
    if not locations.any_in_reach(search.context):
        return ""
    from plainbrain.search.index_set import Filter

    numbers: dict[str, set[int]] = {prefix: set() for prefix in IN_FORCE}
    for memory in search.memories(Filter(form="ledger")):
        prefix, _, number = memory.name.partition("-")
        if prefix in numbers and number.isdigit() and not locations.is_archive(memory.file):
            numbers[prefix].add(int(number))
    parts = [f"{IN_FORCE[prefix]} {_runs(prefix, sorted(found))}" for prefix, found in numbers.items() if found]
    return f"In force: {'; '.join(parts)}." if parts else ""


def _runs(prefix: str, numbers: list[int]) -> str:
    """Such as `DEC-001 to DEC-003, DEC-005`."""
    runs: list[list[int]] = []
    for number in numbers:
        if runs and runs[-1][-1] == number - 1:
            runs[-1].append(number)
        else:
            runs.append([number])
    named = [
        (" to " if run[2:] else ", ").join(f"{prefix}-{number:03}" for number in sorted({run[0], run[-1]}))
        for run in runs[-MOST_RUNS:]
    ]
    earlier = sum(map(len, runs[:-MOST_RUNS]))
    return ", ".join(named) + (f" and {earlier} earlier" if earlier else "")


def rows_for(context: Context, prompt: str) -> list[tuple[str, list[str]]]:
    """The rows of the "Read for X" tables that a prompt matches: the repo's, then the overlay's.

    A repo whose index has no such table gets the charter and the conventions, whatever the prompt.
    """
    found: list[tuple[str, list[str]]] = []
    project, prompt = locations.project(context), prompt[:2000].lower().replace("’", "'")
    for folder in filter(None, (project, locations.overlay())):
        rows = list(_rows(text_of(file_in(folder, "index.md"), folder)))
        if rows:
            found += _matching(folder, rows, prompt)[:MOST_ROWS]
        elif folder == project and (paths := _paths(folder, list(DEFAULT_FILES))):
            found.append((DEFAULT_TOPIC, paths))
    return found


def _rows(index: str) -> Iterator[tuple[str, list[str]]]:
    """Each row's topic, and the files that it names."""
    inside, ruled = False, False
    for line in map(str.strip, index.split("\n")):
        if line.startswith("#"):
            inside, ruled = "read for" in line.lower(), False
        elif inside and line.startswith("|") and len(line) < 1000:
            topic, _, cell = line[1:].partition("|")
            if ruled:
                links = re.findall(r"\]\(([^()\s]+)\)", cell) or re.findall(r"[\w./-]+", cell)
                yield topic.strip(), [f"{link[1:]}.md" if link[0] == "#" else link.partition("#")[0] for link in links]
            ruled = ruled or not topic.strip(" :-")


def _paths(folder: str, names: list[str]) -> list[str]:
    paths = (os.path.normpath(file_in(folder, name)) for name in names if name.lower().endswith(".md"))
    return list(dict.fromkeys(path for path in paths if _is_in(path, folder)))


def _matching(folder: str, rows: list[tuple[str, list[str]]], prompt: str) -> list[tuple[str, list[str]]]:
    from plainbrain.text.words import content_words

    said, found = set(content_words(prompt)), []
    asked_for = _asked_for(prompt)
    for topic, names in rows:
        if any(name.lower().removeprefix("./") in ("modules.md", "modules/", "modules/readme.md") for name in names):
            cards = locations.cards(folder)
            stems = {card: set(content_words(os.path.basename(card)[:-3].replace("_", " "))) for card in cards}
            names = [card for card, words in stems.items() if words and words <= said]
        else:
            # A topic is a list of phrases. One calls for the row if the prompt has all its words, or two of them.
            phrases = [set(content_words(part)) - {*VAGUE.split()} for part in re.split(r"[,;/()]| or ", topic)]
            worded = any(words and len(words & said) >= min(len(words), 2) for words in phrases)
            if not worded and not (names and os.path.basename(names[0]).lower() in asked_for):
                continue
        if paths := _paths(folder, names):
            found.append((topic[:120], paths))
    return found


def _asked_for(prompt: str) -> set[str]:
    """The files for which the prompt holds one of PHRASES."""
    words = re.findall(r"\w+", prompt.replace("'", "").replace("-", "_"))
    # Only the hyphen makes an id: `grep -q 0` names no question.
    parts = (word.rpartition("_")[0] + "-0" if word.rpartition("_")[2].isdigit() else word for word in words)
    said = f" {' '.join(parts).replace('_', ' ')} "
    return {name for name, phrases in PHRASES.items() if any(f" {phrase} " in said for phrase in phrases.split("|"))}


def stub_verdict(context: Context, event: Event) -> Reply | None:
    """Refuse an edit that brings in a stub, where the repo's conventions forbid them."""
    if event.tool != "edit" or not context.repo or not (folder := locations.project(context)):
        return None
    from plainbrain.ledger.stub_rule import verdict

    return verdict(context.repo.root, folder, event)
