"""A cue as a ledger entry: its heading, the fields that the user's words fill, and the entries that it names."""

from __future__ import annotations

import re

from plainbrain.changes.claim import Claim
from plainbrain.changes.plan import Plan
from plainbrain.errors import BrainError
from plainbrain.ledger import changes as ledger_changes
from plainbrain.ledger.files import open_ledger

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
    claim = claim.replace(description=_title(claim.text))
    if claim.kind not in ("idea", "question"):
        return _with_links(plan, claim)
    when = _first_group(WHEN, claim.text) or _first_group(VERSION, claim.text)
    why = _first_group(BECAUSE, claim.text) if claim.kind == "idea" else ""
    return claim.replace(how_to_apply=when, why=why)


def _title(text: str) -> str:
    lead_in = LEAD_IN.match(text)
    if lead_in:
        text = text[lead_in.end() :]
    if OPENER.match(text):
        return text[0].upper() + text[1:]
    return text


def _first_group(pattern: re.Pattern[str], text: str) -> str:
    found = pattern.search(text)
    if not found:
        return ""
    return found[1].strip()


def _with_links(plan: Plan, claim: Claim) -> Claim:
    """Fill in the question that the statement settles, and the entry that it replaces."""
    if claim.scope != "repo":
        return claim
    for question, earlier in LINK.findall(claim.text):
        if question and claim.kind == "decision" and _in_force(plan, question):
            claim = claim.replace(resolves=question)
        elif earlier.upper().startswith(f"{ledger_changes.PREFIXES[claim.kind]}-") and _in_force(plan, earlier):
            claim = claim.replace(supersedes=earlier)
    return claim


def _in_force(plan: Plan, id: str) -> bool:
    try:
        return open_ledger(plan).find(id).active
    except BrainError:  # a mistyped id must not cost the entry
        return False
