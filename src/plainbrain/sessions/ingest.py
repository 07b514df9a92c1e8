"""From transcripts to the archive: which turns may be kept, under which repo, and each only once."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from plainbrain import config
from plainbrain.elapsed import Elapsed
from plainbrain.errors import Unreadable
from plainbrain.formats.transcripts import Said, seconds
from plainbrain.memory import Problem
from plainbrain.places import Places, absolute
from plainbrain.quoting import without_injected
from plainbrain.record import Record
from plainbrain.scrub.thorough import scrub_thoroughly
from plainbrain.sessions import off_periods
from plainbrain.sessions.archive import Archive, key_of, turn_of
from plainbrain.sessions.transcript_reader import TranscriptReader, transcripts_at

SWITCHED_OFF = "It was not archived: the `episodes` or `enabled` setting is false for its repo."


class Ingested(Record):
    files: int  # the transcripts that were read, whether or not they held anything new
    turns: int  # newly archived
    problems: list[Problem]

    def as_dict(self) -> dict[str, Any]:
        return {**super().as_dict(), "problems": [problem.as_dict() for problem in self.problems]}


def cleaned(said: Said) -> Said:
    return said.replace(text=scrub_thoroughly(without_injected(said.text)).text.strip())


class Consent:
    """Which turns we may use: none from a repo that is switched off, and none that were said while we were off.

    `allows` says whether a repo's present settings permit the use in question.
    """

    def __init__(self, places: Places, allows: Callable[[dict[str, Any]], bool]) -> None:
        off_periods.note_settings()
        self._places, self._allows, self._off = places, allows, off_periods.OffPeriods()
        self._known: dict[str, Places | None] = {}
        self._open: dict[str, bool] = {}

    def places_at(self, cwd: str) -> Places | None:
        if cwd not in self._known:
            usable = os.path.isabs(cwd) and "\0" not in cwd
            self._known[cwd] = Places(self._places.brain, cwd, self._places.clock) if usable else None
        return self._known[cwd]

    def owner(self, reader: TranscriptReader) -> Places:
        """The repo in which a transcript's session started, or else the caller's."""
        there = self.places_at(reader.started_in())
        return there if there and there.repo else self._places

    def is_open(self, reader: TranscriptReader) -> bool:
        return all(map(self._is_open, self._repo_ids(reader)))

    def allowed(self, reader: TranscriptReader, batch: Iterable[Said]) -> list[Said]:
        home, found = self._repo_ids(reader), []
        from_agent = reader.heading.format != "episodes"  # an episode file is one that the user chose to import
        for said in batch:
            visited = self.places_at(said.cwd)  # the agent may have gone into another repo
            ids = [*home, visited.repo.id] if visited and visited.repo else home
            was_off = from_agent and self._off.cover(said.session, ids, seconds(said.time))
            if all(map(self._is_open, ids)) and not was_off:
                found.append(said)
        return found

    def _repo_ids(self, reader: TranscriptReader) -> list[str]:
        """The names in config.toml whose settings apply. A folder that is in no repo goes by its path."""
        there, repo = self.places_at(reader.started_in()), self.owner(reader).repo
        return [*([repo.id] if repo else []), *([there.cwd] if there and not there.repo else [])] or [""]

    def _is_open(self, repo_id: str) -> bool:
        if repo_id not in self._open:
            settings = config.load(repo_id)
            self._open[repo_id] = settings["enabled"] and self._allows(settings)
        return self._open[repo_id]


class Importer:
    """`files_holding` gives the archive's file for each of some keys that is already archived."""

    def __init__(self, places: Places, archive: Archive, files_holding: Callable[[list[str]], dict[str, str]]) -> None:
        self._places, self._archive, self._files_holding = places, archive, files_holding
        self._consent = Consent(places, lambda settings: settings["episodes"])

    def run(self, path: str | os.PathLike[str], progress: Callable[[int, int], object] | None) -> Ingested:
        source = Path(absolute(path, self._places.cwd))
        if not (source.is_file() or source.is_dir()):
            raise Unreadable(str(source), "There is no such file or folder. Name a transcript, or a folder of them.")
        paths, done = transcripts_at(source), Ingested(files=0, turns=0, problems=[])
        for count, each in enumerate(paths, 1):
            self._read(TranscriptReader(each, self._archive.bookmarks), done)
            if progress:
                progress(count, len(paths))
        if done.turns:
            Elapsed(self._places).save()
        return done

    def _read(self, reader: TranscriptReader, done: Ingested) -> None:
        path, consent = str(reader.path), self._consent
        try:
            for batch in reader.batches():
                if not consent.is_open(reader):
                    done.problems.append(
                        Problem(path=path, message=SWITCHED_OFF, check="switched-off", severity="warning")
                    )
                    return
                done.turns += self._add(consent.allowed(reader, batch), consent.owner(reader).repo_key)
        except Unreadable as error:
            if error.path != path:  # the archive's fault, which would fail every file alike
                raise
            done.problems += [problem for problem in reader.problems if problem.check == "oversized"]
            done.problems.append(Problem(path=path, message=error.reason))
        else:
            done.files += 1
            done.problems += reader.problems

    def _add(self, batch: list[Said], repo: str) -> int:
        archive, spoken = self._archive, {key_of(said): said for said in map(cleaned, batch) if said.text}
        with archive.lock():
            held = self._files_holding(list(spoken))
            known = held.keys() | archive.purged(list(spoken))
            new = {key: turn_of(said, repo) for key, said in spoken.items() if key not in known}
            archive.add(repo, self._places.today(), new)
            for file in {file for key, file in held.items() if spoken[key].revisable}:
                _, old = archive.read(file)
                revised = {key: turn.replace(text=spoken.get(key, turn).text) for key, turn in old.items()}
                if revised != old:
                    archive.write(file, revised)
        return len(new)
