"""Telling the agent and the user what was saved. Light.

The agent hears of every cue with the prompt. The user hears of a note at once, and of a ledger entry at the end of
the turn, when it has its id.
"""

from __future__ import annotations

from plainbrain.capture import UNSAVED, UPDATES
from plainbrain.core.events import Reply
from plainbrain.core.paths import short_path
from plainbrain.text.phrasing import first_few, shorten

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from plainbrain.capture.cue_store import HeldCue
    from plainbrain.core.context import Context
    from plainbrain.core.state.session_log import SessionLog
    from plainbrain.search.search import Search

UNLESS = ", unless it reverses an entry or answers a question: then call remember with supersedes or resolves"
UNDO = "`brain undo` takes one back."
NAMED_AT_PROMPT = 3
NAMED_AT_END = 100
AGENT_TOKENS = 14  # of each cue
USER_CHARS = 70


def at_prompt(context: Context, cues: Sequence[HeldCue], rotate: Sequence[str]) -> Reply:
    """`rotate` names the secrets that stood in the cues."""
    from plainbrain.capture.destinations import ledger_file, notes_folder

    saved: dict[str, list[HeldCue]] = {}  # by ledger file or folder of notes
    notes: dict[str, list[HeldCue]] = {}
    for cue in cues:
        if cue.sure:
            file = ledger_file(context, cue.kind, cue.scope)
            place = short_path(file or notes_folder(context, cue.scope), context.repo_root)
            saved.setdefault(place, []).append(cue)
            if not file:
                notes[place] = saved[place]
    unsure = [cue for cue in cues if not cue.sure]
    return Reply(context=_for_agent(saved, unsure), message=_for_user(notes, rotate))


def _for_agent(saved: dict[str, list[HeldCue]], unsure: list[HeldCue]) -> str:
    from plainbrain.text.memory_text import fit
    from plainbrain.text.quoting import quote

    def listed(cues: list[HeldCue]) -> str:
        return first_few([f'"{fit(cue.text, AGENT_TOKENS)}"' for cue in cues], NAMED_AT_PROMPT)

    lines = [f"saved in {place}: {listed(cues)}" for place, cues in saved.items()]
    heading = "From this prompt."
    if saved:
        may_link = any(place.endswith(("conventions.md", "decisions.md")) for place in saved)
        exception = UNLESS if may_link else ""
        heading += f" Do not save again, in any memory, what is saved{exception}."
    if unsure:
        lines.append(f"unsaved: {listed(unsure)}")
        heading += " If what is unsaved is meant to last, word it to stand alone and call remember."
    return quote("\n".join(lines), heading)


def _for_user(notes: dict[str, list[HeldCue]], rotate: Sequence[str]) -> str:
    updates = []
    for place, cues in notes.items():
        names = first_few([_quoted(cue) for cue in cues], NAMED_AT_PROMPT)
        updates.append(f"{names} in {place}")
    lines = []
    if updates:
        lines.append(f"{UPDATES} {'; '.join(updates)}. {UNDO}")
    if rotate:
        lines.append(f"{UNSAVED} the value of {', '.join(rotate)}. It has been exposed, so rotate it.")
    return "\n".join(lines)


def _quoted(cue: HeldCue) -> str:
    return f'"{shorten(cue.text, USER_CHARS)}"'


def already_told(log: SessionLog) -> set[str]:
    """The ids of the memories and cues that the end of an earlier turn has told the user of."""
    return {id for entry in log.of("swept") for id in entry["ids"]}


def end_of_turn(search: Search, log: SessionLog, cues: Sequence[HeldCue]) -> str:
    """For the user: what was saved in this turn that they have not been told of."""
    told = already_told(log)
    written = {}
    for entry in log.of("wrote"):
        if entry["id"] not in told and not entry["told"]:
            written[entry["id"]] = entry["name"]
    untold = [cue for cue in cues if cue.sure and cue.session == log.session and cue.id not in told]
    # The worker may not have saved these yet, and this turn may be the last.
    queued = [cue for cue in untold if _goes_to_ledger(search.context, cue)]
    if not written and not queued:
        return ""
    log.add("swept", ids=[*written, *(cue.id for cue in queued)])
    names = _names_in_force(search, written) + [_quoted(cue) for cue in queued]
    if not names:
        return ""
    return f"{UPDATES} {first_few(names, NAMED_AT_END)}. {UNDO}"


def _goes_to_ledger(context: Context, cue: HeldCue) -> bool:
    from plainbrain.capture.destinations import ledger_file

    return bool(ledger_file(context, cue.kind, cue.scope))


def _names_in_force(search: Search, written: dict[str, str]) -> list[str]:
    """What to call each written memory, leaving out those that were taken back."""
    search.refresh(quick=True, seconds=0.5)
    names = []
    for id, name in written.items():
        found = search.named(id)
        if not found or not found[0].active:
            continue
        if found[0].traits.is_in_ledger:
            name = f"{found[0].key} ({shorten(found[0].description, 60)})"
        names.append(name)
    return names
