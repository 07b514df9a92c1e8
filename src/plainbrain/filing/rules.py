"""Planning a bullet in the user's rules files or in a repo's instruction file."""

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


def bullet(claim: Claim) -> str:
    """The rule with its trigger case and date. Steps and code keep their lines, nested below it."""
    text = claim.text
    if claim.how_to_apply:
        text = f"{text}\n{claim.how_to_apply}" if "\n" in text else f"{text.rstrip('.')}. {claim.how_to_apply}"
    first, *rest = entries.nested(text)
    if not first.endswith(".."):  # the date takes the place of a full stop, but not of an ellipsis
        first = first.rstrip(".:") if rest else first.removesuffix(".")
    trigger = shorten(claim.why, 100).rstrip(".")
    case = entries.inline(f"{trigger}, {claim.date}") if trigger else claim.date
    return "\n".join([f"{first} ({case}){':' if rest else ''}".strip(), *rest])


def vocabulary(phrase: str, meaning: str, claim: Claim) -> str:
    sentences = " ".join(f"{part.rstrip('.')}." for part in (meaning, claim.how_to_apply) if part)
    return entries.inline(f"**`{phrase}`** = {sentences}")


def _term(claim: Claim) -> re.Match[str] | None:
    return next(filter(None, (pattern.fullmatch(claim.text) for pattern in VOCABULARY)), None)


def reworded(old: str, claim: Claim) -> str:
    """What takes an entry's place, in that entry's form."""
    if not (defined := re.match(r"\*\*`([^`]+)`\*\* = ", old)):
        return bullet(claim)
    term = _term(claim)
    return vocabulary(term["phrase"] if term else defined[1], term["meaning"] if term else claim.text, claim)


def _rule(plan: Plan, claim: Claim) -> str:
    # The user vouched for the rule, not for an agent's account of it, which goes to a note instead.
    return bullet(claim if plan.by == "user" else claim.replace(why=""))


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


def add_user_rule(plan: Plan, claim: Claim) -> Write:
    files = _rules_files(plan)
    glossaries = [path for path in files if re.search("vocab|glossary", os.path.basename(path), re.I)]
    if term := _term(claim):
        text, name, heading = vocabulary(term["phrase"], term["meaning"], claim), "vocabulary", "Phrases"
        fitting = glossaries
    else:
        text, name, heading = _rule(plan, claim), "behavior", "General"
        fitting = _by_fit(plan, [path for path in files if path not in glossaries], claim.text)
    path = fitting[0] if fitting else os.path.join(plan.context.rules_dir, f"{name}.md")
    while not fitting and plan.exists(path):  # that name is taken by a file scoped to some paths
        path = path.removesuffix(".md") + "-all.md"
    line = entries.file_bullet(plan.open(path, f"# {name.capitalize()}\n"), text, heading)
    return Write(destination="rules", path=path, text=line)


def _by_fit(plan: Plan, files: list[str], text: str) -> list[str]:
    """Files with a section on this subject, best first; then files that are meant for rules of any subject."""
    strength = {path: entries.nearest_section(Outline(plan.open(path).lines), text)[0] for path in files}
    strong = sorted((p for p in files if strength[p] >= entries.TITLE_MATCH), key=lambda path: -strength[path])
    general = re.compile(r"(?i)behaviou?r|general|global|preferences|workflow|^rules")
    return strong + [path for path in files if general.search(os.path.basename(path))]


def add_instruction(plan: Plan, path: str, claim: Claim) -> Write:
    line = entries.file_bullet(plan.open(path), _rule(plan, claim), "Conventions")
    return Write(destination="instructions", path=path, text=line)
