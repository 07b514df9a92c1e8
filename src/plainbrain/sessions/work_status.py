"""Where work stands, in lines for the briefing: the goal, the critical context, and what can be resumed. Light."""

from __future__ import annotations

from plainbrain.core.limits import count_tokens
from plainbrain.core.record import Record
from plainbrain.core.state import open_sessions
from plainbrain.core.times import DAY, local_day
from plainbrain.ledger import locations as ledger_locations
from plainbrain.sessions import branch_context, liveness
from plainbrain.text.memory_text import fit
from plainbrain.text.quoting import quote

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from plainbrain.core.context import Context
    from plainbrain.core.state.open_sessions import OpenSession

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
    crashed: Sequence[OpenSession] = ()


def guardrail(context: Context) -> str:
    """What the agent is asked to do while a goal is open. Only a ledger has tallies for a sweep to write."""
    return f"{GUARDRAIL} {SWEEP}" if ledger_locations.project(context) else GUARDRAIL


def _named(goal: str, id: str) -> str:
    return f"{fit(goal, 35) or 'no goal'}{f' ({id})' if id else ''}"


def for_briefing(context: Context, session: str, subagent: bool) -> WorkStatus:
    if not context.settings["critical_context"]:
        return WorkStatus()
    opened, kept = open_sessions.in_repo(context), branch_context.read(context)
    own = next((open_session for open_session in opened if open_session.session == session and open_session.goal), None)
    lines = [f"Goal of this session: {_named(own.goal, own.id)}"] if own else []
    lines += [f"Context: {fit(kept.text, 150)}"] if kept.text else []
    if own or subagent:
        return WorkStatus(lines=lines, ask="" if subagent else guardrail(context))
    recent = [open_session for open_session in opened if open_session.started > context.clock() - OFFER_DAYS * DAY]
    states = [
        (open_session, liveness.of_open_session(context, open_session))
        for open_session in recent
        if open_session.session != session
    ]
    left = [(open_session, state) for open_session, state in states if state != "live"][:OFFERED]
    for open_session, state in left:  # an ended one is among them until the worker has closed it
        where = (
            f" on {open_session.branch}"
            if context.repo and open_session.branch not in ("", context.repo.branch)
            else ""
        )
        head = f"{'Crashed' if state == 'crashed' else 'Paused'}{where}, {local_day(open_session.started)}"
        lines.append(f"{head}: {_named(open_session.goal, open_session.id)}{_progress((), open_session.notes)}")
    for each in kept.handovers:
        rest = _progress([thread for thread in each.threads if thread != each.goal], [*each.notes, each.summary])
        lines.append(f"{each.status.capitalize()}, {local_day(each.time)}: {_named(each.goal, each.id)}{rest}")
    resumable = left or any(each.status == "paused" for each in kept.handovers)
    asks = [RESUMABLE] if resumable else []
    asks += [NO_GOAL] if ledger_locations.writable(context) else []
    return WorkStatus(
        lines=lines, ask=" ".join(asks), crashed=[open_session for open_session, state in left if state == "crashed"]
    )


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


def working_memory(context: Context, session: str) -> str:
    open_session = open_sessions.of(context, session) if context.settings["working_memory"] else None
    return (
        quote("\n".join(latest_notes(open_session.notes)), "Your notes from this session.")
        if open_session and open_session.notes
        else ""
    )
