"""Cues that wait for the user's decision: those that a hook was unsure of, and the best of past conversations."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from plainbrain.errors import NotFound, Unreadable
from plainbrain.formats import transcripts
from plainbrain.formats.transcripts import Said
from plainbrain.places import Places, absolute
from plainbrain.recall.library import Library
from plainbrain.sessions import archive, capture, cue_store
from plainbrain.sessions.cue_hooks import cues_in
from plainbrain.sessions.cue_store import HeldCue
from plainbrain.sessions.ingest import Consent, cleaned
from plainbrain.sessions.transcript_reader import TranscriptReader, transcripts_at
from plainbrain.words import shorten
from plainbrain.writing import match
from plainbrain.writing.inbox import Inbox
from plainbrain.writing.ledger import OWN_WORDS
from plainbrain.writing.plan import Request
from plainbrain.writing.receipt import Receipt
from plainbrain.writing.writer import Writer

OFFERED = 20


def _find(places: Places, id: str) -> HeldCue:
    for cue in cue_store.read(places, all_repos=True):
        if cue.id == id:
            return cue
    raise NotFound(f"No cue has the id '{id}'. See `brain inbox list --cues`.")


def accept(writer: Writer, id: str, dry_run: bool) -> Receipt:
    cue = _find(writer.places, id)
    with writer.back_at(cue.cwd, cue.main, id, writer.author) as there:
        done = there.run(capture.save_cue, capture.as_args(cue), dry_run=dry_run)
    if not dry_run:
        cue_store.drop(writer.places, cue)
    return done


def reject(places: Places, id: str, dry_run: bool) -> HeldCue:
    cue = _find(places, id)
    if not dry_run:
        cue_store.drop(places, cue)
    return cue


def _prompts(places: Places, paths: Iterable[str]) -> Iterator[tuple[Places, Said]]:
    """The prompts that we may capture from, each with the place where its session began, if that is still there."""
    consent = Consent(places, lambda settings: settings["capture"] != "manual")
    for file in (file for path in paths for file in transcripts_at(Path(absolute(path, places.cwd)))):
        reader = TranscriptReader(file)
        with suppress(Unreadable):  # `ingest` has reported it
            for batch in reader.batches():
                there = consent.places_at(cwd) if (cwd := reader.started_in()) else places
                if there and there.enabled and os.path.isdir(there.cwd):
                    typed = (said for said in batch if said.speaker == transcripts.USER)
                    yield from ((there, said) for said in consent.allowed(reader, typed))


def _ranked(places: Places, paths: Iterable[str]) -> list[HeldCue]:
    """The cues of these transcripts, the strongest first, less those of turns that were purged."""
    found: list[tuple[float, HeldCue, str]] = []
    for there, said in _prompts(places, paths):
        cues = [cue for cue in cues_in(said.text)[0] if there.repo or cue.scope == "global"]
        key = archive.key_of(cleaned(said)) if cues else ""
        for cue in (cue for cue in cues if "[redacted " not in cue.text):
            new = cue_store.new(there, cue.kind, cue.scope, cue.text, cue.sure, session="")
            found.append((cue.strength, new.replace(time=transcripts.seconds(said.time) or new.time), key))
    purged = archive.Archive(places).purged([key for _, _, key in found])
    best: dict[str, HeldCue] = {}
    for _, new, key in sorted(found, key=lambda each: (-each[0], -each[1].time)):
        if key not in purged:
            best.setdefault(new.id, new)
    return list(best.values())


def offer(places: Places, paths: Iterable[str]) -> list[str]:
    """Propose the best cues of past conversations, and return the new proposals' ids.

    Cues that the user has already accepted or rejected count among the best, so that a second run offers nothing more.
    """
    offered: list[str] = []
    taken, waiting = 0, {proposal.id for proposal in Inbox(places).waiting()}
    for cue in _ranked(places, paths):
        there = Places(places.brain, cue.cwd, places.clock)
        with Library(there) as library:
            library.refresh()
            twins = match.twins(library, cue.text, inactive=True)  # what the user took back is not offered again
        args, inbox = capture.as_args(cue), Inbox(there)
        where = "every repo" if cue.scope == "global" or not there.repo else there.repo.name
        summary = f"Save for {where} ({cue.kind}): {shorten(cue.text, 160)}"
        request = Request("save_cue", args, summary, f"You said it on {args['date']}.", key=f"cue {cue.id}")
        if not twins and not inbox.was_rejected(request) and inbox.id_for(request) not in waiting:
            offered.append(inbox.add(request))
        taken += not twins or any(twin.source == OWN_WORDS or twin.form == "ledger" for twin in twins)
        if taken == OFFERED:
            break
    return offered
