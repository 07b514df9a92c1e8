"""The hooks' share of capture: holding the cues of a prompt, and telling the agent and the user of them. Light."""

from __future__ import annotations

import os

from plainbrain.core.events import Reply
from plainbrain.core.paths import is_inside, tilde
from plainbrain.ledger import locations as ledger_locations
from plainbrain.text.phrasing import first_few, shorten
from plainbrain.text.quoting import quote

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from plainbrain.capture.cue_store import HeldCue
    from plainbrain.capture.cues import Cue
    from plainbrain.core.context import Context
    from plainbrain.core.memory import Memory
    from plainbrain.core.state.session_log import SessionLog
    from plainbrain.search.search import Search

UPDATES = "Memory updates:"
UNSAVED = "Not saved to memory:"
UNLESS = ", unless it reverses an entry or answers a question: then call remember with supersedes or resolves"
UNDO = "`brain undo` takes one back."
LONGEST_PROMPT = 200_000  # characters; a longer one is a paste, and too slow for a hook to scrub
NAMED = 3  # cues, in one notice
LEDGER_FILES = {
    "convention": "conventions.md",
    "decision": "decisions.md",
    "backlog": "backlog.md",
    "question": "questions.md",
}


def _without_our_lines(prompt: str) -> str:
    """The prompt less any message of ours that the user pasted back from the terminal."""
    ours = [opening for opening in (UPDATES, UNSAVED) if opening in prompt]
    return "\n".join(line for line in prompt.split("\n") if not any(opening in line for opening in ours))


def cues_in(prompt: str) -> tuple[list[Cue], tuple[str, ...]]:
    """The cues, free of secrets and private text, and the names of the secrets that stood in them."""
    from plainbrain.capture.cues import notice

    if len(prompt) > LONGEST_PROMPT or not (cues := notice(prompt := _without_our_lines(prompt))):
        return [], ()
    from plainbrain.core.scrub import scrub

    # The whole prompt, since a secret's label or a private span's opening may stand in another sentence.
    clean = scrub(prompt)
    if clean.text != prompt:
        cues = [cue.replace(sure=cue.sure and "[redacted " not in cue.text) for cue in notice(clean.text)]
    return cues, tuple(name for name in clean.rotate if any(f"[redacted {name}]" in cue.text for cue in cues))


def notes_folder(context: Context, scope: str) -> str:
    """Where a cue's note goes. A memory folder that was moved into the repo would show in `git status`."""
    if scope == "global" or not context.repo:
        return context.brain
    folder = context.project_dir()
    in_repo = is_inside(folder, context.repo.root) and not is_inside(context.brain, context.repo.root)
    return os.path.join(context.brain, "projects", context.repo_key) if in_repo else folder


def ledger_file(context: Context, kind: str, scope: str) -> str:
    """The ledger's file that a sure cue is saved to. Empty if it becomes a note."""
    if scope == "global":
        ledger = ledger_locations.overlay() if kind in ("convention", "decision") else None
    else:
        ledger = ledger_locations.writable(context)
    return os.path.join(ledger, LEDGER_FILES[kind]) if ledger and kind in LEDGER_FILES else ""


def short_path(context: Context, path: str) -> str:
    if context.repo and path.startswith(context.repo.root + os.sep):
        return os.path.relpath(path, context.repo.root)
    return tilde(path)


def hear(context: Context, session: str, prompt: str, dry_run: bool = False) -> Reply:
    """Hold the prompt's cues, have the sure ones saved, and say so."""
    mode = context.settings["capture"]
    if mode == "manual":
        return Reply()
    if mode == "everything" and not dry_run and len(prompt) <= LONGEST_PROMPT:
        _observe(context, session, prompt)
    found, rotate = cues_in(prompt)
    if not found:
        return Reply()
    from plainbrain.capture import cue_store
    from plainbrain.core.state import jobs

    cues = []
    for cue in found:
        # Outside a repo there is no project memory, and the brain would carry the cue into every repo.
        sure = cue.sure and bool(context.repo or cue.scope == "global")
        cues.append(cue_store.new(context, cue.kind, cue.scope, cue.text, sure, session))
    if not dry_run:
        for each in cues:
            cue_store.hold(context, each)
        if any(each.sure for each in cues):
            jobs.hand_over(context, "capture")
    return _announce(context, cues, rotate)


def _observe(context: Context, session: str, prompt: str) -> None:
    from plainbrain.capture import observations
    from plainbrain.core.scrub import scrub
    from plainbrain.text.own_words import own_sentences

    said = own_sentences(scrub(_without_our_lines(prompt)).text)
    observations.add(context, session, " ".join(sentence.strip() for sentence in said))


def _announce(context: Context, cues: Sequence[HeldCue], rotate: Sequence[str]) -> Reply:
    """The agent is told of every cue. The user is told of notes at once, and of ledger entries once they have ids."""
    from plainbrain.text.memory_text import fit

    saved: dict[str, list[str]] = {}  # by ledger file or folder of notes
    in_ledger = set()
    for cue in (cue for cue in cues if cue.sure):
        file = ledger_file(context, cue.kind, cue.scope)
        place = short_path(context, file or notes_folder(context, cue.scope))
        saved.setdefault(place, []).append(cue.text)
        if file:
            in_ledger.add(place)
    lines = [f"saved in {place}: {_listed([fit(text, 14) for text in texts])}" for place, texts in saved.items()]
    linked = any(place.endswith(("conventions.md", "decisions.md")) for place in in_ledger)
    asks = [f"Do not save again, in any memory, what is saved{UNLESS if linked else ''}."] if saved else []
    if unsure := [fit(cue.text, 14) for cue in cues if not cue.sure]:
        lines.append(f"unsaved: {_listed(unsure)}")
        asks.append("If what is unsaved is meant to last, word it to stand alone and call remember.")
    notes = [
        f"{_listed([shorten(text, 70) for text in texts])} in {place}"
        for place, texts in saved.items()
        if place not in in_ledger
    ]
    told = [f"{UPDATES} {'; '.join(notes)}. {UNDO}"] if notes else []
    if rotate:
        told.append(f"{UNSAVED} the value of {', '.join(rotate)}. It has been exposed, so rotate it.")
    return Reply(context=quote("\n".join(lines), f"From this prompt. {' '.join(asks)}"), message="\n".join(told))


def _listed(texts: Sequence[str]) -> str:
    return first_few([f'"{text}"' for text in texts], NAMED)


def already_told(log: SessionLog) -> set[str]:
    """The ids of the memories and cues that the end of an earlier turn has told the user of."""
    return {id for entry in log.of("swept") for id in entry["ids"]}


def end_of_turn(search: Search, log: SessionLog, cues: Sequence[HeldCue]) -> str:
    """For the user: what was saved in this turn that they have not been told of."""
    told = already_told(log)
    written = {e["id"]: e["name"] for e in log.of("wrote") if e["id"] not in told and not e["told"]}
    untold = [cue for cue in cues if cue.sure and cue.session == log.session and cue.id not in told]
    # The worker may not have saved these yet, and this turn may be the last.
    queued = [cue for cue in untold if ledger_file(search.context, cue.kind, cue.scope)]
    if not written and not queued:
        return ""
    log.add("swept", ids=[*written, *(cue.id for cue in queued)])
    search.refresh(quick=True, seconds=0.5)
    names = []
    for id, name in written.items():
        for memory in search.named(id)[:1]:
            if memory.active:
                names.append(_titled(memory) if memory.form == "ledger" else name)
    names += [f'"{shorten(cue.text, 70)}"' for cue in queued]
    return f"{UPDATES} {first_few(names, 100)}. {UNDO}" if names else ""


def _titled(entry: Memory) -> str:
    return f"{entry.key} ({shorten(entry.description, 60)})"
