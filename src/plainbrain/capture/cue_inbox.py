"""Cues that wait for the user's decision: those that a hook was unsure of, and the best of past conversations."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from plainbrain.capture import cue_store, saving
from plainbrain.capture.cue_hooks import cues_in
from plainbrain.capture.cue_store import HeldCue
from plainbrain.changes import repeats
from plainbrain.changes.inbox import Inbox
from plainbrain.changes.plan import Request
from plainbrain.changes.receipt import Receipt
from plainbrain.changes.writer import Writer
from plainbrain.core.context import Context
from plainbrain.core.paths import absolute
from plainbrain.episodes import archive, transcripts
from plainbrain.episodes.ingest import Consent, cleaned
from plainbrain.episodes.transcript_reader import TranscriptReader, transcripts_at
from plainbrain.episodes.transcripts import Said
from plainbrain.errors import NotFound, Unreadable
from plainbrain.ledger.changes import OWN_WORDS
from plainbrain.search.search import Search
from plainbrain.text.phrasing import shorten

OFFERED = 20


def _find(context: Context, id: str) -> HeldCue:
    for cue in cue_store.read(context, all_repos=True):
        if cue.id == id:
            return cue
    raise NotFound(f"No cue has the id '{id}'. See `brain inbox list --cues`.")


def accept(writer: Writer, id: str, dry_run: bool) -> Receipt:
    cue = _find(writer.context, id)
    with writer.back_at(cue.cwd, cue.main, id, writer.author) as there:
        done = there.run(saving.save_cue, saving.as_args(cue), dry_run=dry_run)
    if not dry_run:
        cue_store.drop(writer.context, cue)
    return done


def reject(context: Context, id: str, dry_run: bool) -> HeldCue:
    cue = _find(context, id)
    if not dry_run:
        cue_store.drop(context, cue)
    return cue


def _prompts(context: Context, paths: Iterable[str]) -> Iterator[tuple[Context, Said]]:
    """The prompts that we may capture from, each with the place where its session began, if that is still there."""
    consent = Consent(context, lambda settings: settings["capture"] != "manual")
    for file in (file for path in paths for file in transcripts_at(Path(absolute(path, context.cwd)))):
        reader = TranscriptReader(file)
        with suppress(Unreadable):  # `ingest` has reported it
            for batch in reader.batches():
                there = consent.context_at(cwd) if (cwd := reader.started_in()) else context
                if there and there.enabled and os.path.isdir(there.cwd):
                    typed = (said for said in batch if said.speaker == transcripts.USER)
                    yield from ((there, said) for said in consent.allowed(reader, typed))


def _ranked(context: Context, paths: Iterable[str]) -> list[HeldCue]:
    """The cues of these transcripts, the strongest first, less those of turns that were purged."""
    found: list[tuple[float, HeldCue, str]] = []
    for there, said in _prompts(context, paths):
        cues = [cue for cue in cues_in(said.text)[0] if there.repo or cue.scope == "global"]
        key = archive.key_of(cleaned(said)) if cues else ""
        for cue in (cue for cue in cues if "[redacted " not in cue.text):
            new = cue_store.new(there, cue.kind, cue.scope, cue.text, cue.sure, session="")
            found.append((cue.strength, new.replace(time=transcripts.seconds(said.time) or new.time), key))
    purged = archive.Archive(context).purged([key for _, _, key in found])
    best: dict[str, HeldCue] = {}
    for _, new, key in sorted(found, key=lambda each: (-each[0], -each[1].time)):
        if key not in purged:
            best.setdefault(new.id, new)
    return list(best.values())


def offer(context: Context, paths: Iterable[str]) -> list[str]:
    """Propose the best cues of past conversations, and return the new proposals' ids.

    Cues that the user has already accepted or rejected count among the best, so that a second run offers nothing more.
    """
    offered: list[str] = []
    taken, waiting = 0, {proposal.id for proposal in Inbox(context).waiting()}
    for cue in _ranked(context, paths):
        there = Context(context.brain, cue.cwd, context.clock)
        with Search(there) as search:
            search.refresh()
            twins = repeats.twins(search, cue.text, inactive=True)  # what the user took back is not offered again
        args, inbox = saving.as_args(cue), Inbox(there)
        where = "every repo" if cue.scope == "global" or not there.repo else there.repo.name
        summary = f"Save for {where} ({cue.kind}): {shorten(cue.text, 160)}"
        request = Request("save_cue", args, summary, f"You said it on {args['date']}.", key=f"cue {cue.id}")
        if not twins and not inbox.was_rejected(request) and inbox.id_for(request) not in waiting:
            offered.append(inbox.add(request))
        taken += not twins or any(twin.source == OWN_WORDS or twin.form == "ledger" for twin in twins)
        if taken == OFFERED:
            break
    return offered
