"""A cue as a ledger entry: its heading, the fields that the user's words fill, and the entries that it affects."""

from __future__ import annotations

import re

from plainbrain.errors import BrainError
from plainbrain.memory import Memory
from plainbrain.recall.library import Filter, Library
from plainbrain.sessions.cue_match import gist
from plainbrain.writing import ledger
from plainbrain.writing.claim import Claim
from plainbrain.writing.plan import Plan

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
TURNED_DOWN = re.compile(
    r"(?i)\b(?:instead of|rather than|over|never|not|don['’]?t|no longer|stop|(?:switch\w*|mov\w+|away) from) "
    r"((?:(?! (?:for|in|on|to|and|but|because|any ?more)\b)(?:[^,;.!?\n]|\.(?=\w))){1,80})"
)
LOOKED_AT = 10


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
        elif earlier.upper().startswith(f"{ledger.PREFIXES[claim.kind]}-") and _in_force(plan, earlier):
            claim = claim.replace(supersedes=earlier)
    return claim


def _in_force(plan: Plan, id: str) -> bool:
    try:
        return ledger.book(plan).find(id).active
    except BrainError:  # a mistyped id must not cost the entry
        return False


def unsettled_by(library: Library, new: Memory) -> list[Memory]:
    """The entries in force that a new one seems to reverse or answer. The user is asked whether it does."""
    if new.category not in ("convention", "decision"):
        return []
    said = _statement(new)
    chosen, refused = _stance(said)

    def bears(old: Memory) -> bool:
        if old.category == "question" and new.category == "decision":
            shared = set(gist(said)) & set(gist(_statement(old)))
            return len(shared) >= max(2, len(gist(said)) / 2)
        old_chosen, old_refused = _stance(_statement(old))
        opposed = any(thing <= old_chosen for thing in refused) or any(thing <= chosen for thing in old_refused)
        return old.category == new.category and opposed

    found = library.search(said, LOOKED_AT, Filter(form="ledger"), "keyword")
    return [old for old in found if old.id != new.id and old.store == new.store and bears(old)]


def _statement(entry: Memory) -> str:
    return entry.first_paragraph[:1000]


def _stance(text: str) -> tuple[set[str], list[set[str]]]:
    """The words of what a statement asks for, and of each thing that it turns down."""
    refused = (set(gist(thing)) for thing in TURNED_DOWN.findall(text))
    return set(gist(TURNED_DOWN.sub("", text))), [thing for thing in refused if thing]
