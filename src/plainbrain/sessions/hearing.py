"""The hooks' share of capture: holding the cues of a prompt, and telling the agent and the user of them. Light."""

from __future__ import annotations

import os

from plainbrain import ledger_folders
from plainbrain.quoting import quote
from plainbrain.repo import is_inside
from plainbrain.sessions.events import Reply
from plainbrain.words import shorten

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from plainbrain.places import Places
    from plainbrain.recall.library import Library
    from plainbrain.sessions.cues import Cue
    from plainbrain.sessions.held import HeldCue
    from plainbrain.sessions.log import SessionLog

UPDATES = "Memory updates:"
UNSAVED = "Not saved to memory:"
UNLESS = ", unless it reverses an entry or answers a question: then call remember with supersedes or resolves"
UNSETTLED = "Still in the ledger:"
LONGEST_PROMPT = 200_000  # characters; a longer one is a paste, and too slow for a hook to scrub
NAMED = 3  # cues, in one notice
LEDGER_FILES = {
    "convention": "conventions.md",
    "decision": "decisions.md",
    "backlog": "backlog.md",
    "question": "questions.md",
}


def without_our_lines(prompt: str) -> str:
    """A user who pastes from the terminal brings back what we told them."""
    ours = [opening for opening in (UPDATES, UNSAVED, UNSETTLED) if opening in prompt]
    return "\n".join(line for line in prompt.split("\n") if not any(opening in line for opening in ours))


def cues_in(prompt: str) -> tuple[list[Cue], tuple[str, ...]]:
    """The cues, free of secrets and private text, and the names of the secrets that stood in them."""
    from plainbrain.sessions.cues import notice

    if len(prompt) > LONGEST_PROMPT or not (cues := notice(prompt := without_our_lines(prompt))):
        return [], ()
    from plainbrain.scrub import scrub

    # The whole prompt, since a secret's label or a private span's opening may stand in another sentence.
    clean = scrub(prompt)
    if clean.text != prompt:
        cues = [cue.replace(sure=cue.sure and "[redacted " not in cue.text) for cue in notice(clean.text)]
    return cues, tuple(name for name in clean.rotate if any(f"[redacted {name}]" in cue.text for cue in cues))


def notes_folder(places: Places, scope: str) -> str:
    """Where a cue's note goes. A memory folder that was moved into the repo would show in `git status`."""
    if scope == "global" or not places.repo:
        return places.brain
    folder = places.project_dir()
    in_repo = is_inside(folder, places.repo.root) and not is_inside(places.brain, places.repo.root)
    return os.path.join(places.brain, "projects", places.repo_key) if in_repo else folder


def place_of(places: Places, kind: str, scope: str) -> str:
    """The ledger's file or the folder of notes that a sure cue is saved to."""
    if scope == "global":
        ledger = ledger_folders.overlay() if kind in ("convention", "decision") else None
    else:
        ledger = ledger_folders.project(places) if places.writable_repo else None
    if ledger and kind in LEDGER_FILES:
        return os.path.join(ledger, LEDGER_FILES[kind])
    return notes_folder(places, scope)


def short_path(places: Places, path: str) -> str:
    for base, sign in ((places.repo.root if places.repo else "", ""), (os.path.expanduser("~"), f"~{os.sep}")):
        if base and path.startswith(base + os.sep):
            return sign + path[len(base) + 1 :]
    return path


def hear(places: Places, session: str, prompt: str, dry_run: bool = False) -> Reply:
    mode = places.settings["capture"]
    if mode == "manual":
        return Reply()
    if mode == "everything" and not dry_run and len(prompt) <= LONGEST_PROMPT:
        _observe(places, session, prompt)
    found, rotate = cues_in(prompt)
    if not found:
        return Reply()
    from plainbrain.sessions import held, spool

    cues = []
    for cue in found:
        # Outside a repo there is no project memory, and the brain would carry the cue into every repo.
        sure = cue.sure and bool(places.repo or cue.scope == "global")
        cues.append(held.new(places, cue.kind, cue.scope, cue.text, sure, session))
    for each in () if dry_run else cues:
        held.hold(places, each)
    if not dry_run and any(cue.sure for cue in cues):
        spool.hand_over(places, "capture")
    return _announce(places, cues, rotate)


def _observe(places: Places, session: str, prompt: str) -> None:
    from plainbrain.scrub import scrub
    from plainbrain.sessions import observations
    from plainbrain.sessions.own_words import own_sentences

    said = own_sentences(scrub(without_our_lines(prompt)).text)
    observations.add(places, session, " ".join(sentence.strip() for sentence in said))


def _announce(places: Places, cues: Sequence[HeldCue], rotate: Sequence[str]) -> Reply:
    from plainbrain.sessions.showing import fit

    where = {cue.id: short_path(places, place_of(places, cue.kind, cue.scope)) for cue in cues if cue.sure}
    saved, unsure = [cue for cue in cues if cue.sure], [cue for cue in cues if not cue.sure]
    lines, asks, told = [], [], []
    for place in dict.fromkeys(where.values()):
        there = [cue for cue in saved if where[cue.id] == place]
        lines.append(f"saved in {place}: {_listed([fit(cue.text, 14) for cue in there])}")
        told.append(f"{_listed([shorten(cue.text, 70) for cue in there])} in {place}")
    if saved:
        linked = any(os.path.basename(place) in ("conventions.md", "decisions.md") for place in where.values())
        asks.append(f"Do not save again what is saved{UNLESS if linked else ''}.")
    if unsure:
        lines.append(f"unsaved: {_listed([fit(cue.text, 14) for cue in unsure])}")
        asks.append("If what is unsaved is meant to last, word it to stand alone and call remember.")
    message = f"{UPDATES} {'; '.join(told)}. `brain undo` takes one back." if told else ""
    if rotate:
        message += f"\n{UNSAVED} the value of {', '.join(rotate)}. It has been exposed, so rotate it."
    return Reply(context=quote("\n".join(lines), f"From this prompt. {' '.join(asks)}"), message=message.strip())


def _listed(texts: Sequence[str]) -> str:
    more = f" and {len(texts) - NAMED} more" if len(texts) > NAMED else ""
    return ", ".join(f'"{text}"' for text in texts[:NAMED]) + more


def sweep(library: Library, log: SessionLog, cues: Sequence[HeldCue]) -> str:
    """For the user, when a turn ends: what was written, unclaimed or left at odds. Each is told once."""
    told = {id for entry in log.of("swept") for id in entry["ids"]}
    written = {e["id"]: e["name"] for e in log.of("wrote") if e["id"] not in told and not e["told"]}
    waiting = [cue for cue in cues if cue.session == log.session and not cue.sure and cue.id not in told]
    pairs = {f"{e['old']} {e['new']}": (e["old"], e["new"]) for e in log.of("unsettled")}
    pairs = {name: ids for name, ids in pairs.items() if name not in told}
    if not written and not waiting and not pairs:
        return ""
    from plainbrain.sessions.claiming import claimers

    log.add("swept", ids=[*written, *pairs, *(cue.id for cue in waiting)])
    library.refresh(quick=True, seconds=0.5)
    names = [
        f"{memory.key} ({shorten(memory.description, 60)})" if memory.form == "ledger" else written[id]
        for id in written
        for memory in library.named(id)[:1]
        if memory.active
    ]
    more = f" and {len(names) - 5} more" if len(names) > 5 else ""
    lines = [f"{UPDATES} {', '.join(names[:5])}{more}"] if names else []
    if unclaimed := [shorten(cue.text, 70) for cue in waiting if not claimers(library, cue)]:
        lines.append(f"{UNSAVED} {_listed(unclaimed)}. To keep one, see `brain inbox list --cues`.")
    for ids in list(pairs.values())[:NAMED]:
        if len(both := [memory for id in ids for memory in library.named(id)[:1] if memory.active]) == 2:
            old, new = both
            verb, status = ("answers", "resolved") if old.category == "question" else ("replaces", "superseded")
            lines.append(
                f"{UNSETTLED} {old.key} ({shorten(old.description, 60)}). If {new.key} {verb} it: "
                f"`brain project set-status {old.key} {status} --by {new.key}`"
            )
    return "\n".join(lines)
