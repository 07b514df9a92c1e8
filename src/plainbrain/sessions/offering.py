"""Offering the best cues of past conversations in the inbox, so that the first day starts with a memory."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from plainbrain.formats import transcripts
from plainbrain.places import Places, absolute
from plainbrain.recall.library import Library
from plainbrain.sessions import capture, held
from plainbrain.sessions.hearing import cues_in
from plainbrain.sessions.held import HeldCue
from plainbrain.words import shorten
from plainbrain.writing import match
from plainbrain.writing.inbox import Inbox
from plainbrain.writing.ledger import OWN_WORDS
from plainbrain.writing.plan import Request

OFFERED = 20
LINE_BYTES = 2_000_000  # a longer record is an image or a tool's output


def _prompts(path: Path) -> Iterator[tuple[str, transcripts.Said]]:
    """Each with the folder that its session began in. What cannot be read, `ingest` has already reported."""
    heading = transcripts.Heading()
    with suppress(OSError), path.open("rb") as file:
        while line := file.readline(LINE_BYTES):
            with suppress(ValueError):
                heading, said = transcripts.read(heading, transcripts.parse(line))
                if said and said.speaker == transcripts.USER:
                    yield heading.cwd, said


def _ranked(places: Places, paths: Iterable[str]) -> list[HeldCue]:
    @cache
    def at(cwd: str) -> Places | None:
        there = Places(places.brain, cwd, places.clock) if os.path.isdir(cwd) else None if cwd else places
        return there if there and there.enabled and there.settings["capture"] != "manual" else None

    found: dict[str, tuple[float, HeldCue]] = {}
    for source in (Path(absolute(path, places.cwd)) for path in paths):
        for file in [source] if source.is_file() else sorted(source.rglob("*.jsonl")):
            for cwd, said in _prompts(file):
                if not (there := at(cwd)) or (said.cwd and os.path.isdir(said.cwd) and not at(said.cwd)):
                    continue
                for cue in cues_in(said.text)[0]:
                    if (there.repo or cue.scope == "global") and "[redacted " not in cue.text:
                        new = held.new(there, cue.kind, cue.scope, cue.text, cue.sure, session="")
                        found[new.id] = cue.strength, new.replace(time=transcripts.seconds(said.time) or new.time)
    return [cue for _, cue in sorted(found.values(), key=lambda pair: (-pair[0], -pair[1].time))]


def offer(places: Places, paths: Iterable[str]) -> list[str]:
    """The ids of the new proposals. Those that the user has decided on keep their places among the best."""
    offered: list[str] = []
    taken, waiting = 0, {proposal.id for proposal in Inbox(places).waiting()}
    for cue in _ranked(places, paths):
        there = Places(places.brain, cue.cwd, places.clock)
        with Library(there) as library:
            library.refresh()
            twins = match.twins(library, cue.text)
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
