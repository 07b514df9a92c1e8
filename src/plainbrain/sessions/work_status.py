"""Where work stands, in lines for the briefing: the goal, the critical context, and what can be resumed. Light."""

from __future__ import annotations

from plainbrain import desks, ledger_folders
from plainbrain.limits import count_tokens
from plainbrain.quoting import quote
from plainbrain.record import Record
from plainbrain.sessions import context, liveness
from plainbrain.sessions.memory_text import fit
from plainbrain.times import DAY, local_day

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from plainbrain.desks import Desk
    from plainbrain.places import Places

GUARDRAIL = (
    "If a request is off the goal, ask whether to park it or pivot; never refuse. "
    "When the goal looks met, ask whether to close the session, start a new goal or keep going."
)
SWEEP = "Before a final report, sweep the session (plainbrain session tool)."
NO_GOAL = "Before non-trivial work, agree a one-sentence goal and start it with the plainbrain session tool."
RESUMABLE = "Offer to resume unfinished work (plainbrain session tool)."
OFFERED = 2
OFFER_DAYS = 14
NOTE_TOKENS = 1_000


class WorkStatus(Record):
    lines: Sequence[str] = ()
    ask: str = ""  # what the agent is asked to do; our own words, so outside the quoted data
    crashed: Sequence[Desk] = ()


def guardrail(places: Places) -> str:
    """What the agent is asked to do while a goal is open. Only a ledger has tallies for a sweep to write."""
    return f"{GUARDRAIL} {SWEEP}" if ledger_folders.project(places) else GUARDRAIL


def _named(goal: str, id: str) -> str:
    return f"{fit(goal, 35) or 'no goal'}{f' ({id})' if id else ''}"


def for_briefing(places: Places, session: str, subagent: bool) -> WorkStatus:
    if not places.settings["critical_context"]:
        return WorkStatus()
    opened, kept = desks.in_repo(places), context.read(places)
    own = next((desk for desk in opened if desk.session == session and desk.goal), None)
    lines = [f"Goal of this session: {_named(own.goal, own.id)}"] if own else []
    lines += [f"Context: {fit(kept.text, 150)}"] if kept.text else []
    if own or subagent:
        return WorkStatus(lines=lines, ask="" if subagent else guardrail(places))
    recent = [desk for desk in opened if desk.started > places.clock() - OFFER_DAYS * DAY]
    states = [(desk, liveness.of_desk(places, desk)) for desk in recent if desk.session != session]
    left = [(desk, state) for desk, state in states if state != "live"][:OFFERED]
    for desk, state in left:  # an ended one is among them until the worker has closed it
        where = f" on {desk.branch}" if places.repo and desk.branch not in ("", places.repo.branch) else ""
        head = f"{'Crashed' if state == 'crashed' else 'Paused'}{where}, {local_day(desk.started)}"
        lines.append(f"{head}: {_named(desk.goal, desk.id)}{_progress((), desk.notes)}")
    for each in kept.handovers:
        rest = _progress([thread for thread in each.threads if thread != each.goal], [*each.notes, each.summary])
        lines.append(f"{each.status.capitalize()}, {local_day(each.time)}: {_named(each.goal, each.id)}{rest}")
    resumable = left or any(each.status == "paused" for each in kept.handovers)
    asks = [RESUMABLE] if resumable else []
    asks += [NO_GOAL] if ledger_folders.writable(places) else []
    return WorkStatus(lines=lines, ask=" ".join(asks), crashed=[desk for desk, state in left if state == "crashed"])


def _progress(threads: Sequence[str], notes: Sequence[str]) -> str:
    """What follows a goal on its line: the open threads and the last two notes."""
    last = "; ".join([note for note in notes if note][-2:][::-1])
    parts = [f"open: {fit('; '.join(threads), 35)}"] if threads else []
    return "".join(f" | {part}" for part in [*parts, *([f"latest: {fit(last, 40)}"] if last else [])])


def latest_notes(notes: Sequence[str]) -> list[str]:
    """The latest notes that fit the budget, as bullets in their own order."""
    lines: list[str] = []
    for note in reversed(notes):
        if count_tokens("\n".join([line := f"- {fit(note, NOTE_TOKENS // 4)}", *lines])) > NOTE_TOKENS:
            return [f"{len(notes) - len(lines)} earlier notes: `brain session status`.", *lines]
        lines.insert(0, line)
    return lines


def working_memory(places: Places, session: str) -> str:
    desk = desks.of(places, session) if places.settings["working_memory"] else None
    return quote("\n".join(latest_notes(desk.notes)), "Your notes from this session.") if desk and desk.notes else ""
