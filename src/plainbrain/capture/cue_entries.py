"""A cue as a ledger entry: its heading, the fields that the user's words fill, and the entries that it names."""

from __future__ import annotations

import re

from plainbrain.changes.claim import Claim
from plainbrain.changes.plan import Plan
from plainbrain.errors import BrainError
from plainbrain.ledger import changes as ledger_changes

LEAD_IN = re.compile(
    r"(?i)(?:(?:ok(?:ay)?|yes|yeah|no(?=,)|actually|also|and|so|oh|btw|please|for now|from now on|going forward"
    r"|let['’]?s(?! not\b))[,:]? +){1,6}"
)
# Other first words may be names, such as pnpm, whose case matters.
OPENER = re.compile(r"(?:always|never|use|go|skip|defer|park|keep|stick|leave|switch|let|we|do|don|the)\b(?!-)")
CLAUSE = r"((?:(?!,? because\b)(?:[^,;.!?\n]|\.(?=\w))){2,200})"
BECAUSE = re.compile(r"(?i)\bbecause +((?:[^;.!?\n]|\.(?=\w)){2,300})")
WHEN = re.compile(rf"(?i)\b(?:until|till|once|(?=after )) ?{CLAUSE}")
VERSION = re.compile(r"(?i)\b(?:in|for|to|until) (v\d+(?:\.\d+)*)(?![\w-]|\.\w)(?= *(?:[,;.!]|$))")
LINK = re.compile(
    r"(?i)(?:\b(?:that|this|which|it|and) |[,;(] ?)"
    r"(?:(?:settles|resolves|answers|closes) (Q-\d{1,9})|(?:supersedes|replaces|reverses) ((?:C|DEC)-\d{1,9}))\b"
)


def as_entry(plan: Plan, claim: Claim) -> Claim:
    """Add a heading and fields, in words taken from the statement, which itself stays whole."""
    text, lead_in = claim.text, LEAD_IN.match(claim.text)
    title = text[lead_in.end() :] if lead_in else text
    claim = claim.replace(description=title[0].upper() + title[1:] if OPENER.match(title) else title)
    if claim.kind in ("idea", "question"):
        when, why = WHEN.search(text) or VERSION.search(text), BECAUSE.search(text) if claim.kind == "idea" else None
        return claim.replace(how_to_apply=when[1].strip() if when else "", why=why[1].strip() if why else "")
    for question, earlier in LINK.findall(text) if claim.scope == "repo" else ():
        if question and claim.kind == "decision" and _in_force(plan, question):
            claim = claim.replace(resolves=question)
        elif earlier.upper().startswith(f"{ledger_changes.PREFIXES[claim.kind]}-") and _in_force(plan, earlier):
            claim = claim.replace(supersedes=earlier)
    return claim


def _in_force(plan: Plan, id: str) -> bool:
    try:
        return ledger_changes.book(plan).find(id).active
    except BrainError:  # a mistyped id must not cost the entry
        return False
