"""What hooks ask of a ledger: which entries are in force, and which files to read for a prompt. Light."""

from __future__ import annotations

import os
import re
from itertools import pairwise

from plainbrain.ledger import locations
from plainbrain.text.words import STOP_WORDS, content_words, words

TYPE_CHECKING = False
if TYPE_CHECKING:
    from plainbrain.core.context import Context
    from plainbrain.search.search import Search

    Row = tuple[str, list[str]]  # of a "Read for X" table: a topic, and the files to read for it

IN_FORCE = {
    "C": "conventions",
    "DEC": "decisions",
    "G": "gotchas",
    "BL": "open backlog",
    "Q": "open questions",
    "GC": "global conventions",
    "GD": "global decisions",
}
MOST_RUNS = 4
MOST_ROWS = 4
DEFAULT_TOPIC = "Any task"
DEFAULT_FILES = ("charter.md", "conventions.md")
ALL_CARDS = ("modules.md", "modules/", "modules/readme.md")  # a link to one of these stands for the module cards
FILE_OF_ID = {"dec": "decisions.md", "bl": "backlog.md", "s": "sessions.md", "g": "gotchas.md", "q": "questions.md"}
# How people ask for what each file holds, whichever words a table's row uses.
# These are phrases, since compiling a pattern for each would slow every prompt.
PHRASES = {
    "charter.md": "charter|non goal|non goals|quality bar|in scope|out of scope|project goal|project goals|"
    "project scope|project purpose|projects goal|projects goals|projects scope|projects purpose",
    "conventions.md": "convention|conventions|code style|coding style|code standards|coding standard|"
    "coding standards|style guide|house rules",
    "decisions.md": "decision|decisions|did we decide|did we choose|did we pick|did we go with|did we settle|"
    "why did we|why do we|why are we",
    "backlog.md": "backlog|deferred|parked|postponed|put off|whats next|whats left",
    "sessions.md": "last session|previous session|earlier session|last time|previous time|where were we|"
    "where did we|left off",
    "gotchas.md": "gotcha|gotchas|footgun|footguns|quirk|quirks|flaky|weird|weirdly|strange|strangely|odd|oddly",
    "questions.md": "open question|open questions|undecided|unresolved|still deciding",
}


def in_force(search: Search) -> str:
    """One line that names the entries in force, leaving out archives. Where there are many, it names the latest."""
    if not locations.any_in_reach(search.context):
        return ""
    from plainbrain.search.index_set import Filter

    numbers: dict[str, set[int]] = {prefix: set() for prefix in IN_FORCE}
    for memory in search.memories(Filter(form="ledger")):
        prefix, _, number = memory.name.partition("-")
        if prefix in numbers and number.isdigit() and not locations.is_archive(memory.file):
            numbers[prefix].add(int(number))
    parts = [f"{IN_FORCE[prefix]} {_runs(prefix, found)}" for prefix, found in numbers.items() if found]
    if not parts:
        return ""
    return f"In force: {'; '.join(parts)}."


def _runs(prefix: str, numbers: set[int]) -> str:
    """Such as `DEC-001 to DEC-003, DEC-005`."""
    runs: list[list[str]] = []
    for number in sorted(numbers):
        if number - 1 not in numbers:
            runs.append([])
        runs[-1].append(f"{prefix}-{number:03}")
    named = []
    for run in runs[-MOST_RUNS:]:
        if len(run) > 2:
            named.append(f"{run[0]} to {run[-1]}")
        else:
            named += run
    text = ", ".join(named)
    earlier = sum(len(run) for run in runs[:-MOST_RUNS])
    if earlier:
        text += f" and {earlier} earlier"
    return text


def rows_for(context: Context, prompt: str) -> list[Row]:
    """The rows of the "Read for X" tables that a prompt matches: the repo's, then the overlay's.

    A repo whose index has no such table gets the charter and the conventions, whatever the prompt.
    """
    prompt = prompt[:2000].lower().replace("’", "'")
    project = locations.project(context)
    found: list[Row] = []
    for folder in (project, locations.overlay()):
        if not folder:
            continue
        rows = _rows(locations.read_inside(locations.file_in(folder, "index.md"), folder))
        if rows:
            rows = _matching(folder, rows, prompt)
        elif folder == project:
            rows = [(DEFAULT_TOPIC, list(DEFAULT_FILES))]
        found += _with_paths(folder, rows)[:MOST_ROWS]
    return found


def _rows(index: str) -> list[Row]:
    rows = []
    in_section = False
    below_header = False
    for line in map(str.strip, index.split("\n")):
        if line.startswith("#"):
            in_section = "read for" in line.lower()
            below_header = False
        elif in_section and line.startswith("|") and len(line) < 1000:
            topic, _, cell = line[1:].partition("|")
            if below_header:
                links = re.findall(r"\]\(([^()\s]+)\)", cell) or re.findall(r"[\w./-]+", cell)
                rows.append((topic.strip(), [_file_of(link) for link in links]))
            elif not topic.strip(" :-"):
                below_header = True
    return rows


def _file_of(link: str) -> str:
    """A link to `#backlog`, the index's own block on that file, means backlog.md."""
    if link.startswith("#"):
        return f"{link[1:]}.md"
    return link.partition("#")[0]


def _with_paths(folder: str, rows: list[Row]) -> list[Row]:
    """The rows that name a Markdown file inside the ledger, with those files' paths."""
    found = []
    for topic, names in rows:
        named = [os.path.normpath(locations.file_in(folder, name)) for name in names if name.lower().endswith(".md")]
        paths = [path for path in dict.fromkeys(named) if locations.is_file_inside(path, folder)]
        if paths:
            found.append((topic[:120], paths))
    return found


def _matching(folder: str, rows: list[Row], prompt: str) -> list[Row]:
    said = set(content_words(prompt))
    asked_for = _asked_for(prompt)
    found = []
    for topic, names in rows:
        if any(name.lower().removeprefix("./") in ALL_CARDS for name in names):
            found.append((topic, [card for card in locations.cards(folder) if _names_card(said, card)]))
        elif _names_topic(said, topic) or (names and os.path.basename(names[0]).lower() in asked_for):
            found.append((topic, names))
    return found


def _names_card(said: set[str], card: str) -> bool:
    name = set(content_words(os.path.basename(card)[:-3].replace("_", " ")))
    return bool(name) and name <= said


def _names_topic(said: set[str], topic: str) -> bool:
    """A topic is a list of phrases. A prompt names one if it has all its words, or two of them."""
    for phrase in re.split(r"[,;/()]| or ", topic.lower()):
        telling = " ".join(word for word in phrase.split() if word not in STOP_WORDS)
        needed = set(content_words(telling)) - {"task", "work"}  # every row is about a task
        if needed and len(needed & said) >= min(len(needed), 2):
            return True
    return False


def _asked_for(prompt: str) -> set[str]:
    """The files for which the prompt holds one of PHRASES, or the id of an entry."""
    said = words(prompt.replace("'", ""))
    spaced = f" {' '.join(said)} "
    files = set()
    for file, phrases in PHRASES.items():
        if any(f" {phrase} " in spaced for phrase in phrases.split("|")):
            files.add(file)
    for prefix, number in pairwise(said):
        # Only the hyphen makes an id: `grep -q 0` names no question.
        if prefix in FILE_OF_ID and number.isdigit() and f"{prefix}-{number}" in prompt:
            files.add(FILE_OF_ID[prefix])
    return files
