"""How a rule is worded as a bullet, and which of the user's rules files takes it."""

from __future__ import annotations

import glob
import os
import re

from plainbrain.changes.claim import Claim
from plainbrain.changes.plan import Plan
from plainbrain.changes.receipt import Write
from plainbrain.errors import Unreadable
from plainbrain.formats import entries
from plainbrain.formats.outline import Outline
from plainbrain.text.phrasing import shorten

PHRASE = r"[\"“'‘`](?P<phrase>[^\"“”`\n]{1,60}?)[\"”'’`]"
VOCABULARY = (
    re.compile(
        rf"(?is)(?:when(?:ever)?|if) (?:I|the user) (?:say|write|type)s? {PHRASE}[,:]? "
        r"(?:(?:I|it|that|they) means? )?(?P<meaning>.+)"
    ),
    re.compile(rf"(?is){PHRASE} (?:from me )?(?:always )?(?:means|=) (?P<meaning>.+)"),
)
GENERAL_FILE = r"(?i)behaviou?r|general|global|preferences|workflow|^rules"
GLOSSARY_FILE = r"(?i)vocab|glossary"


def bullet(claim: Claim) -> str:
    """The rule with its trigger case and date. Steps and code keep their lines, nested below it."""
    first, *rest = entries.nested(_with_advice(claim))
    case = claim.date
    trigger = shorten(claim.why, 100).rstrip(".")
    if trigger:
        case = entries.inline(f"{trigger}, {claim.date}")
    # The date takes the place of a full stop, but not of an ellipsis.
    has_ellipsis = first.endswith("..")
    if not rest:
        if not has_ellipsis:
            first = first.removesuffix(".")
        return f"{first} ({case})".strip()
    if not has_ellipsis:
        first = first.rstrip(".:")
    return "\n".join([f"{first} ({case}):".strip(), *rest])


def _with_advice(claim: Claim) -> str:
    if not claim.how_to_apply:
        return claim.text
    if "\n" in claim.text:
        return f"{claim.text}\n{claim.how_to_apply}"
    return f"{claim.text.rstrip('.')}. {claim.how_to_apply}"


def _definition(phrase: str, meaning: str, claim: Claim) -> str:
    sentences = " ".join(f"{part.rstrip('.')}." for part in (meaning, claim.how_to_apply) if part)
    return entries.inline(f"**`{phrase}`** = {sentences}")


def _as_definition(claim: Claim) -> str:
    """The glossary entry for a claim such as: when I say "ship it", I mean merge. Empty for any other claim."""
    for pattern in VOCABULARY:
        term = pattern.fullmatch(claim.text)
        if term:
            return _definition(term["phrase"], term["meaning"], claim)
    return ""


def reworded(old: str, claim: Claim) -> str:
    """The text that takes an entry's place. A glossary entry stays one."""
    defined = re.match(r"\*\*`([^`]+)`\*\* = ", old)
    if not defined:
        return bullet(claim)
    return _as_definition(claim) or _definition(defined[1], claim.text, claim)


def add_to_rules_file(plan: Plan, claim: Claim) -> Write:
    """Add a rule for every repo to the file that fits it best, and a definition to the glossary."""
    files = _rules_files(plan)
    glossaries = [path for path in files if re.search(GLOSSARY_FILE, os.path.basename(path))]
    definition = _as_definition(claim)
    if definition:
        path = _first_or_new(plan, glossaries, "vocabulary")
        line = entries.file_bullet(plan.open(path, "# Vocabulary\n"), definition, "Phrases")
    else:
        fitting = _by_fit(plan, [path for path in files if path not in glossaries], claim.text)
        path = _first_or_new(plan, fitting, "behavior")
        line = entries.file_bullet(plan.open(path, "# Behavior\n"), bullet(claim), "General")
    return Write(destination="rules", path=path, text=line)


def _rules_files(plan: Plan) -> list[str]:
    """The rules files that load in every session. One that is scoped to some paths would mostly go unseen."""
    found = []
    for path in sorted(glob.glob(os.path.join(glob.escape(plan.context.rules_dir), "**", "*.md"), recursive=True)):
        try:
            if "paths" not in Outline(plan.open(path).lines).header.fields:
                found.append(path)
        except Unreadable as error:
            plan.warnings.append(f"Passed over {error}.")
    return found


def _first_or_new(plan: Plan, files: list[str], name: str) -> str:
    if files:
        return files[0]
    path = os.path.join(plan.context.rules_dir, f"{name}.md")
    while plan.exists(path):  # that name is taken by a file scoped to some paths
        path = path.removesuffix(".md") + "-all.md"
    return path


def _by_fit(plan: Plan, files: list[str], text: str) -> list[str]:
    """Files with a section on this subject, best first; then files that are meant for rules of any subject."""
    strength = {path: entries.nearest_section(Outline(plan.open(path).lines), text)[0] for path in files}
    on_subject = [path for path in files if strength[path] >= entries.TITLE_MATCH]
    on_subject.sort(key=lambda path: -strength[path])
    general = [path for path in files if re.search(GENERAL_FILE, os.path.basename(path))]
    return on_subject + general
