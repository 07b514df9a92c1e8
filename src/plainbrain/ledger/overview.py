"""A ledger at a glance: what it says, for `onboard`, and what state it is in, for `status`."""

from __future__ import annotations

from collections.abc import Sequence
from importlib.util import find_spec

from plainbrain.core.record import Record
from plainbrain.formats.ledger.grammar import KINDS, Entry
from plainbrain.ledger import locations, overrides, stub_rule
from plainbrain.ledger.review import Audit, Finding, shown
from plainbrain.search.search import Filter


class Item(Record):
    id: str
    title: str
    status: str


class Onboarding(Record):
    """What somebody new to the repo, or back after a while, should know first."""

    goal: str
    decisions: tuple[Item, ...]  # the latest three in force
    backlog: tuple[Item, ...]  # up to five that are open
    sessions: tuple[Item, ...]  # the latest three
    conventions: tuple[Item, ...]
    ripe: tuple[Item, ...]
    questions: tuple[Item, ...]  # those that are open, the latest first
    overrides: tuple[str, ...]  # a note for each global entry that gives way to one of this repo


class Log(Record):
    file: str
    entries: int  # archives left out
    active: int  # those of them that are in force or open
    archived: int
    verified: str  # the date, if it has one
    rollover: str  # why one is due, if it is


class Status(Record):
    path: str
    overlay: str  # its folder, if there is one
    logs: tuple[Log, ...]
    cards: int
    open_sessions: tuple[Item, ...]
    stub_check: str  # on, off, or needs-parser
    problems: tuple[Finding, ...]  # those of check A-0


def _items(entries: Sequence[Entry]) -> tuple[Item, ...]:
    return tuple(Item(id=entry.id, title=shown(entry.title, 100), status=entry.word) for entry in entries)


def onboarding(audit: Audit) -> Onboarding:
    if audit.unreadable:
        raise audit.unreadable[0]
    charter = audit.plan.memories_in(audit.ledger.path("charter.md"))
    goals = [shown(memory.body, 300) for memory in charter if memory.key == "charter-goal"]
    ripe = audit.ripe()
    search = audit.plan.search
    search.refresh()
    overridden = overrides.involving(search, search.memories(Filter(form="ledger", scope="repo")))
    backlog = [entry for entry in audit.in_force("BL") if entry.id not in ripe]
    return Onboarding(
        goal=goals[0] if goals else "",
        decisions=_items(audit.in_force("DEC")[::-1][:3]),
        backlog=_items(backlog[::-1][:5]),
        sessions=_items(audit.of("S")[::-1][:3]),
        conventions=_items(audit.in_force("C")),
        ripe=_items([entry for entry in audit.entries if entry.id in ripe]),
        questions=_items(audit.in_force("Q")[::-1]),
        overrides=tuple(each.note for each in overridden),
    )


def status(audit: Audit) -> Status:
    return Status(
        path=audit.ledger.folder,
        overlay=locations.overlay() or "",
        logs=tuple(_log(audit, prefix) for prefix in ("C", "DEC", "BL", "G", "Q", "S")),
        cards=len(audit.ledger.cards()),
        open_sessions=_items([entry for entry in audit.of("S") if entry.is_open]),
        stub_check=_stub_check(audit),
        problems=tuple(finding for finding in audit.structure() if not finding.judge),
    )


def _stub_check(audit: Audit) -> str:
    if not any(map(stub_rule.forbids_stubs, audit.of("C"))):
        return "off"
    if not find_spec("ast_grep_py"):
        return "needs-parser"
    return "on"


def _log(audit: Audit, prefix: str) -> Log:
    entries = audit.of(prefix)
    return Log(
        file=KINDS[prefix].file,
        entries=len(entries),
        active=sum(entry.is_open for entry in entries),
        archived=len(audit.of(prefix, archived=True)) - len(entries),
        verified=audit.verified(audit.ledger.path(KINDS[prefix].file)),
        rollover=audit.why_rollover(prefix),
    )
