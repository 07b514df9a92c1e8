"""Planning a fact for a repo's contributors: which of its own pages takes it, and under which heading."""

from __future__ import annotations

import glob
import os
import re

from plainbrain.changes import repeats
from plainbrain.changes.plan import Plan
from plainbrain.core.git import git
from plainbrain.core.memory import Memory
from plainbrain.core.scrub import scrub
from plainbrain.errors import Unreadable
from plainbrain.formats import entries
from plainbrain.formats.document import Document
from plainbrain.formats.outline import Outline, Section
from plainbrain.search.sources import INSTRUCTION_NAMES
from plainbrain.text.words import content_words

MOST_PAGES = 200
HEADING = "Notes for contributors"
# What a page or a section for contributors is called, the most fitting first.
FOR_CONTRIBUTORS = ("architecture", "internals", "design", "develop", "hacking", "contribut")
PAGE = re.compile(rf"(?i)(?:docs?/(?:[^/]+/)?[^/]+|(?:\.github/)?(?:readme|{'|'.join(FOR_CONTRIBUTORS)})\w*)\.md")
# Pages and sections that record the past, or that hold no facts about the code.
CLOSED = re.compile(
    r"(?i)\b(licen[sc]e|contents|change_?log|release.notes|history|conduct|credits|authors|sponsors|"
    r"acknowledge?ments|adrs?|rfcs?|blog|_?posts|archived?|\d{4}-\d\d-\d\d)\b"
)
PATH = re.compile(r"(?<!\S)[^\s/]*/\S*")  # its folders are not what a fact is about
POINTER = "Read it, and keep it up to date, in"
GENERATED = re.compile(r"(?i)\b(do not edit|auto-?generated|generated (by|from|with))\b")


def _pages(plan: Plan, root: str) -> list[str]:
    """The repo's README, guides for contributors and docs pages, less what git ignores and what a program writes."""
    names = {name for name in _files(root) if PAGE.fullmatch(name) and not CLOSED.search(name)}
    found = []
    for name in sorted(names, key=lambda name: (name.count("/"), name))[:MOST_PAGES]:
        path = os.path.join(root, *name.split("/"))
        if not os.path.isfile(path) or os.path.islink(path) or os.path.basename(name).lower() in INSTRUCTION_NAMES:
            continue
        try:
            opening = "\n".join(plan.open(path).lines[:10])
        except Unreadable as error:
            plan.warnings.append(f"Passed over {error}.")
            continue
        if not GENERATED.search(opening):
            found.append(path)
    return found


def _files(root: str) -> list[str]:
    listed = git(root, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    if listed:
        return listed.split("\0")
    return [*glob.glob("*", root_dir=root), *glob.glob("doc*/*", root_dir=root)]


def _fitness(name: str) -> int:
    """How surely a page or a section of this name is for contributors; 0 if it is not."""
    starts = (n for n, start in enumerate(FOR_CONTRIBUTORS) if re.search(rf"\b{start}", name.lower()))
    return len(FOR_CONTRIBUTORS) - next(starts, len(FOR_CONTRIBUTORS))


def _section(outline: Outline, text: str) -> tuple[int, Section | None]:
    """The section on the text's subject, with its strength; else one for contributors, with none."""
    strength, section = entries.nearest_section(outline, text)
    if section and strength and not CLOSED.search(section.title):
        return strength, section
    general = [each for each in entries.plain_sections(outline) if each.level > 1 and _fitness(each.title)]
    ours = (each for each in general if each.title == HEADING)
    return 0, next(ours, max(general, key=lambda each: _fitness(each.title), default=None))


def _stated_under(document: Document, text: str) -> str | None:
    """The heading under which the page already says this."""
    twin = repeats.twin_in_document(document, text)
    if not twin:
        return None
    return twin.fields["section"]


def page_for(plan: Plan, text: str) -> str | None:
    """The page that says it already, else the one on its subject, else the one for contributors, else the README."""
    repo = plan.context.writable_repo
    if not repo:
        return None
    words = set(content_words(PATH.sub("", text)))
    ranks = {}
    for path in _pages(plan, repo.root):
        document = plan.open(path)
        if _stated_under(document, text) is not None:
            return path
        stem = os.path.basename(path)[: -len(".md")]
        subject = set(content_words(stem.replace("_", " "))) - entries.VAGUE
        is_on_subject = bool(subject) and subject <= words
        strength = _section(Outline(document.lines), text)[0]
        if is_on_subject:
            strength += entries.TITLE_MATCH * len(subject)
        is_readme = stem.lower() == "readme" and os.path.dirname(path) == repo.root
        # One word in a heading of the users' manual is weak ground, unless the page is about that word too.
        if _fitness(stem) or is_readme or is_on_subject or strength > entries.TITLE_MATCH:
            ranks[path] = (strength, _fitness(stem))
    return max(ranks, key=ranks.__getitem__, default=None)


def add(document: Document, text: str, how_to_apply: str) -> tuple[str, str]:
    """Add the fact as a plain bullet, unless the page has it. Returns the heading above it, and the lines added."""
    whole = "\n".join(entries.nested(f"{text}\n{how_to_apply}"))
    for wording in (text, whole):
        heading = _stated_under(document, wording)
        if heading is not None:
            return heading, ""
    outline = Outline(document.lines)
    section = _section(outline, text)[1]
    if section:
        return section.title, entries.add_bullet(document, outline, section, whole)
    licence = next((each for each in outline.editable() if each.level == 2 and "licen" in each.title.lower()), None)
    document.insert_block(licence.start if licence else len(document.lines), [f"## {HEADING}", "", f"- {whole}"])
    return HEADING, f"- {whole}"


def pointer(page: str, heading: str) -> str:
    """How a note says where its fact is."""
    if not heading:
        return f"{POINTER} `{page}`."
    return f'{POINTER} `{page}`, under "{scrub(heading).text}".'


def warn_of_page(plan: Plan, note: Memory) -> None:
    """The page is the team's and may have been reworded, so it does not follow a note that is corrected or dropped."""
    found = re.search(rf'{POINTER} (`[^`\n]+`(?:, under "[^"\n]*")?)', note.body)
    if found:
        plan.warnings.append(
            f"The fact was also written in {found[1]}. That page is left as it is, so change it there too."
        )
