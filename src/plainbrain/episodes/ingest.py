"""From transcripts to the archive: under which repo, and each turn only once."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from plainbrain.core.context import Context
from plainbrain.core.memory import Problem
from plainbrain.core.paths import absolute
from plainbrain.core.record import Record
from plainbrain.core.scrub import REDACTED
from plainbrain.core.scrub.thorough import scrub_thoroughly
from plainbrain.core.state import authorship
from plainbrain.core.state.elapsed import Elapsed
from plainbrain.episodes import withheld
from plainbrain.episodes.archive import Archive, key_of, turn_of
from plainbrain.episodes.consent import Consent
from plainbrain.episodes.phrases import fold
from plainbrain.episodes.transcript_reader import TranscriptReader, transcripts_at
from plainbrain.episodes.transcripts import Said
from plainbrain.errors import Unreadable
from plainbrain.search.turns.index import TurnIndex
from plainbrain.text.quoting import without_injected

SWITCHED_OFF = "It was not archived: the `episodes` or `enabled` setting is false for its repo."


class Ingested(Record):
    files: int  # the transcripts that were read, whether or not they held anything new
    turns: int  # newly archived
    problems: list[Problem]

    def as_dict(self) -> dict[str, Any]:
        return {**super().as_dict(), "problems": [problem.as_dict() for problem in self.problems]}


def cleaned(said: Said) -> Said:
    return said.replace(text=scrub_thoroughly(without_injected(said.text)).text.strip())


class Importer:
    """`indexed` does some work on the archive's index, once that is up to date."""

    def __init__(
        self, context: Context, archive: Archive, indexed: Callable[[Callable[[TurnIndex], Any]], Any]
    ) -> None:
        self._context = context
        self._archive = archive
        self._indexed = indexed
        self._consent = Consent(context, lambda settings: settings["episodes"], to_archive=True)

    def run(self, path: str | os.PathLike[str], progress: Callable[[int, int], object] | None) -> Ingested:
        source = Path(absolute(path, self._context.cwd))
        if not (source.is_file() or source.is_dir()):
            raise Unreadable(str(source), "There is no such file or folder. Name a transcript, or a folder of them.")
        paths = transcripts_at(source)
        done = Ingested(files=0, turns=0, problems=[])
        for count, each in enumerate(paths, 1):
            self._read(TranscriptReader(each, self._archive.bookmarks), done)
            if progress:
                progress(count, len(paths))
        if done.turns:
            Elapsed(self._context).save()
        return done

    def _read(self, reader: TranscriptReader, done: Ingested) -> None:
        path = str(reader.path)
        consent = self._consent
        is_relayed = authorship.relayed_turns(self._context)
        try:
            for found in reader.batches():
                batch = [said for said in found if not is_relayed(said)]
                if not consent.is_open(reader):
                    done.problems.append(
                        Problem(path=path, message=SWITCHED_OFF, check="switched-off", severity="warning")
                    )
                    return
                done.turns += self._add(consent.allowed(reader, batch), consent.owner(reader), reader.from_agent)
        except Unreadable as error:
            if error.path != path:  # the archive's fault, which would fail every file alike
                raise
            done.problems += [problem for problem in reader.problems if problem.check == "oversized"]
            done.problems.append(Problem(path=path, message=error.reason))
        else:
            done.files += 1
            done.problems += reader.problems

    def _add(self, batch: list[Said], owner: Context, from_agent: bool) -> int:
        spoken: dict[str, Said] = {}
        raw: dict[str, Said] = {}
        for said in batch:
            clean = cleaned(said)
            if clean.text:
                key = key_of(clean)
                spoken[key] = clean
                raw[key] = said
        with self._archive.lock():
            held = self._indexed(lambda index: index.held(list(spoken)))
            unknown = {key: said for key, said in raw.items() if key not in held}
            new = self._indexed(lambda index: self._new(index, unknown, from_agent))
            words = withheld.PurgedWords()
            turns = {}
            for key in new:
                text = words.cut_from(spoken[key], owner.repo_keys or ("",))
                turns[key] = turn_of(spoken[key].replace(text=text), owner.repo_key)
            self._archive.add(owner.repo_key, self._context.today(), turns)
            for file in {file for key, file in held.items() if spoken[key].revisable}:
                self._revise(file, spoken)
        return len(turns)

    def _new(self, index: TurnIndex, turns: dict[str, Said], from_agent: bool) -> list[str]:
        """The keys of those that were neither purged nor archived under the key that another scrubber gave them."""
        unscrubbed = {
            key: key_of(said.replace(text=without_injected(said.text).strip())) for key, said in turns.items()
        }
        keys = [*turns, *unscrubbed.values()]
        known = self._archive.purged(keys) | index.held(keys).keys()
        new = []
        for key, said in turns.items():
            if key in known or unscrubbed[key] in known:
                continue
            session = None if from_agent and said.id else said.session  # a fork has another
            # A private span leaves no marker behind.
            marked = "<private" not in said.text.lower()
            archived = index.texts_at(turn_of(said, ""), session, marked)
            if not any(_is_left_of(text, said.text) for text in archived):
                new.append(key)
        return new

    def _revise(self, file: str, spoken: dict[str, Said]) -> None:
        old = self._archive.turns(file)
        revised = {key: turn.replace(text=spoken.get(key, turn).text) for key, turn in old.items()}
        if revised != old:
            self._archive.write(file, revised)


def _is_left_of(archived: str, said: str) -> bool:
    """Whether an archived text is what was said, without what some scrubber took out."""
    letters = fold(said)
    pieces = re.split(REDACTED, archived)
    if "<private" in said.lower():
        pieces = " ".join(pieces).split()
    elif not letters.startswith(fold(pieces[0])) or not letters.endswith(fold(pieces[-1])):
        return False
    at = 0
    for piece in map(fold, pieces):
        at = letters.find(piece, at)
        if at < 0:
            return False
        at += len(piece)
    return True
