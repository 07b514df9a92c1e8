"""Episodic memory: archiving what was said in conversations, and finding it again."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from plainbrain import config, folders
from plainbrain.errors import BadInput, ModelUnavailable, Unreadable
from plainbrain.formats.transcripts import Said
from plainbrain.memory import Problem
from plainbrain.places import Places, absolute
from plainbrain.quoting import without_injected
from plainbrain.recall import turn_index
from plainbrain.recall.terms import clip, is_unspaced
from plainbrain.recall.turn_index import TurnIndex, within
from plainbrain.recall.turns import Turn
from plainbrain.record import Record
from plainbrain.scrub import scrub
from plainbrain.sessions.archive import Archive, day_of, key_of, repo_of, turn_of
from plainbrain.sessions.following import Follower, drop_stale_bookmarks

if TYPE_CHECKING:
    from plainbrain.recall.encoder import Encoder
    from plainbrain.recall.turn_corpus import Corpus

__all__ = ["EpisodeStats", "Episodes", "Ingested", "Turn"]

T = TypeVar("T")
Progress = Callable[[int, int], object]


class Ingested(Record):
    files: int  # the transcripts that were read, whether or not they held anything new
    turns: int  # newly archived
    problems: list[Problem]

    def as_dict(self) -> dict[str, Any]:
        return {**super().as_dict(), "problems": [problem.as_dict() for problem in self.problems]}


class EpisodeStats(Record):
    turns: int
    sessions: int
    repos: int
    bytes: int  # of the archive, without its index
    unencoded: int  # passages that only a keyword finds until `refresh` has run with the encoder
    folder: str


class Episodes:
    def __init__(self, places: Places) -> None:
        self.places = places
        self._archive = Archive(os.path.join(places.state, "episodes"))
        self._bookmarks = self._archive.folder / "bookmarks"
        self._index_path = os.path.join(folders.cache_dir(), "episodes", f"{os.path.basename(places.state)}.sqlite")
        self._corpus: Corpus | None = None

    def _indexed(self, work: Callable[[TurnIndex], T]) -> T:
        """Do some work on the index, once it has caught up with the archive."""

        def caught_up(index: TurnIndex) -> T:
            index.follow(self._archive.stamps(), self._archive.read)
            return work(index)

        return turn_index.using(self._index_path, caught_up)

    def _repos(self, all_repos: bool) -> Sequence[str] | None:
        return None if all_repos else self.places.repo_keys or ("",)

    # Archiving

    def ingest(self, path: str | os.PathLike[str], progress: Progress | None = None) -> Ingested:
        """Archive what is new in a transcript, or in every `.jsonl` file under a folder. Progress counts files."""
        source = Path(absolute(path, self.places.cwd))
        if not (source.is_file() or source.is_dir()):
            raise Unreadable(str(source), "There is no such file or folder. Name a transcript, or a folder of them.")
        paths = [source] if source.is_file() else _transcripts_in(source)
        files, turns, problems = 0, 0, []
        for done, each in enumerate(paths, 1):
            follower = Follower(each, self._bookmarks)
            try:
                for batch in follower.batches():
                    turns += self._add(batch, self._owner(follower))
                files += 1
                problems += follower.problems
            except Unreadable as error:
                if error.path != str(each):  # the archive's fault, which would fail every file alike
                    raise
                problems += [problem for problem in follower.problems if problem.check == "oversized"]
                problems.append(Problem(path=error.path, message=error.reason))
            except _SwitchedOff as off:
                problems.append(Problem(path=str(each), message=str(off), check="switched-off", severity="warning"))
            if progress:
                progress(done, len(paths))
        return Ingested(files=files, turns=turns, problems=problems)

    def _owner(self, follower: Follower) -> str:
        """The key of the repo that a transcript belongs to."""
        there = self._places_at(follower.started_in())
        owner = there if there and there.repo else self.places
        if _is_off(owner.repo.id if owner.repo else None) or (there and _is_off(there.cwd) and not there.repo):
            raise _SwitchedOff("It was not archived: the `episodes` or `enabled` setting is false for its repo.")
        return owner.repo_key

    def _places_at(self, cwd: str) -> Places | None:
        return Places(self.places.brain, cwd) if os.path.isabs(cwd) and "\0" not in cwd else None

    def _add(self, batch: list[Said], repo: str) -> int:
        # The agent may have gone into another repo, and one that is not to be archived.
        visited = {cwd: self._places_at(cwd) for cwd in {said.cwd for said in batch}}
        closed = {cwd for cwd, there in visited.items() if there and there.repo and _is_off(there.repo.id)}
        cleaned = (_cleaned(said) for said in batch if said.cwd not in closed)
        spoken = {key_of(said): said for said in cleaned if said.text}
        with self._archive.lock():
            held = self._indexed(lambda index: index.held(list(spoken)))
            known = held.keys() | self._archive.purged(list(spoken))
            new = {key: turn_of(said, repo) for key, said in spoken.items() if key not in known}
            self._archive.add(repo, self.places.today(), new)
            for file in {file for key, file in held.items() if spoken[key].revisable}:
                _, old = self._archive.read(file)
                revised = {key: turn.replace(text=spoken.get(key, turn).text) for key, turn in old.items()}
                if revised != old:
                    self._archive.write(file, revised)
        return len(new)

    def refresh(self, progress: Progress | None = None, vectors: bool = True) -> None:
        """Bring the index up to date; vectors too, if the encoder is on this machine. Progress counts passages."""
        if not self._archive.stamps() and not os.path.exists(self._index_path):
            return

        def encode(index: TurnIndex) -> None:
            wanted = vectors and self.places.settings["retrieval"] != "keyword"
            if wanted and (encoder := self._encoder(index, to_update=True)):
                from plainbrain.recall.turn_vectors import encode_missing

                encode_missing(index, encoder, progress)

        self._indexed(encode)

    def _encoder(self, index: TurnIndex, to_update: bool) -> Encoder | None:
        """Loading it takes half a second, so only if there are vectors to make, or some of its own to search."""
        from plainbrain.recall import encoder

        model = self.places.settings["model"]
        try:
            in_use = index.get("model") == encoder.identity(model)
            needed = (not in_use or index.unencoded()) if to_update else in_use
            return encoder.load(model) if needed else None
        except ModelUnavailable:
            return None

    # Recalling

    def search(self, query: str, limit: int = 5, all_repos: bool = False, mode: str | None = None) -> list[Turn]:
        """The turns that answer the query best, with their neighbours. By keyword alone if there are no vectors."""
        mode = mode or self.places.settings["retrieval"]
        if mode not in (modes := config.option("retrieval").choices):
            raise BadInput(f"There is no mode '{mode}'. Choose one of: {', '.join(modes)}.")
        if limit < 1 or not any(map(str.isalnum, query)) or not self._archive.folder.exists():
            return []
        from plainbrain.recall.turn_ranking import Search

        def find(index: TurnIndex) -> list[Turn]:
            with index.transaction(write=False):
                if not (corpus := self._corpus_in(index, self._repos(all_repos))).count:
                    return []
                encoder = None if mode == "keyword" else self._encoder(index, to_update=False)
                if encoder and not self._can_read(query):
                    encoder = None
                search = Search(index, corpus, query, self.places.clock(), self.places.settings["synonyms"])
                return search.best(limit, encoder, words=mode != "semantic" or not encoder)

        return self._indexed(find)

    def _can_read(self, query: str) -> bool:
        """To an English encoder, all text in Chinese or Korean is alike."""
        from plainbrain.recall.meaning import is_multilingual

        letters = [is_unspaced(letter) for letter in clip(query) if letter.isalpha()]
        return sum(letters) * 3 <= len(letters) or is_multilingual(self.places.settings["model"])

    def _corpus_in(self, index: TurnIndex, repos: Sequence[str] | None) -> Corpus:
        from plainbrain.recall.turn_corpus import Corpus

        corpus = self._corpus
        if not corpus or (corpus.generation, corpus.repos) != (index.get("generation"), repos):
            corpus = self._corpus = Corpus(index, repos)
        return corpus

    def turns(self, session: str | None = None, all_repos: bool = False) -> Iterator[Turn]:
        """Session by session, the oldest first, each in the order in which it was said."""
        repos = self._repos(all_repos)
        sql = (
            f"SELECT repo, session FROM passages WHERE {within(repos)} AND session = coalesce(?, session)"
            " GROUP BY repo, session ORDER BY min(seconds), min(n)"
        )
        for names in self._indexed(lambda index: index.rows(sql, *(repos or ()), session)):
            yield from self._session(*names)

    def conversations(self) -> list[tuple[Turn, int]]:
        """This repo's sessions, the latest first: how each began, and how many turns it has."""
        repos = self._repos(False)
        sql = f"""SELECT session, time, speaker, substr(text, 1, 1000), count(*), min(n) FROM turns
            WHERE {within(repos)} GROUP BY session ORDER BY time DESC"""
        rows = self._indexed(lambda index: index.rows(sql, *(repos or ()))) if self._archive.folder.exists() else []
        return [(Turn(session=row[0], time=row[1], speaker=row[2], text=row[3]), row[4]) for row in rows]

    def _session(self, repo: str, session: str) -> list[Turn]:
        return self._indexed(lambda index: index.turns("repo = ? AND session = ? ORDER BY n", repo, session))

    def stats(self) -> EpisodeStats:
        """Of the whole archive, every repo's turns included."""

        def count(index: TurnIndex) -> EpisodeStats:
            sessions = index.rows("SELECT repo, count(*) FROM turns GROUP BY repo, session")
            return EpisodeStats(
                turns=sum(turns for _, turns in sessions),
                sessions=len(sessions),
                repos=len({repo for repo, _ in sessions if repo}),
                bytes=self._archive.size(),
                unencoded=len(index.unencoded()),
                folder=str(self._archive.folder),
            )

        return self._indexed(count)

    # Removing

    def expire(self) -> int:
        """Remove the turns that were archived more than `episode_days` ago, and say how many."""
        if not self._archive.folder.exists():
            return 0
        days, removed = self.places.settings["episode_days"], 0
        oldest = date.fromordinal(max(date.fromisoformat(self.places.today()).toordinal() - days, 1)).isoformat()
        with self._archive.lock():
            for file in self._archive.stamps() if days else ():
                if day_of(file) < oldest:
                    removed += len(self._archive.read(file)[1])
                    self._archive.write(file, {})
            drop_stale_bookmarks(self._bookmarks)
            if removed:
                self._indexed(lambda index: None)
        return removed

    def purge(
        self, all_repos: bool = False, session: str | None = None, containing: str | None = None, dry_run: bool = False
    ) -> int:
        """Erase this repo's turns, or those of one session, or those that hold a text in any letter case. For good."""
        if containing is not None and not containing.strip():
            raise BadInput("The text to purge is empty, and would match every turn. Name the words to erase.")
        repos, wanted, removed = self._repos(all_repos), _folded(containing or ""), 0
        with self._archive.lock():
            for file in self._archive.stamps():
                if repos is not None and repo_of(file) not in repos:
                    continue
                _, turns = self._archive.read(file)
                gone = {
                    k for k, turn in turns.items() if session in (None, turn.session) and wanted in _folded(turn.text)
                }
                removed += len(gone)
                if not dry_run and (gone or not turns):
                    self._archive.mark_purged(gone)
                    self._archive.write(file, {key: turn for key, turn in turns.items() if key not in gone})
            if not dry_run:  # also when nothing matched: an earlier purge may have been killed before this step
                self._indexed(TurnIndex.compact)
        return removed


class _SwitchedOff(Exception):
    pass


def _is_off(repo_id: str | None) -> bool:
    settings = config.load(repo_id)
    return not (settings["episodes"] and settings["enabled"])


def _cleaned(said: Said) -> Said:
    return said.replace(text=scrub(without_injected(said.text)).text.strip())


def _folded(text: str) -> str:
    return " ".join(text.casefold().split())


def _transcripts_in(folder: Path) -> list[Path]:
    """The oldest first, so that a turn is filed under its own session and not under a fork's."""
    found = [path for path in folder.rglob("*") if path.suffix.lower() == ".jsonl" and path.is_file()]
    return sorted(found, key=lambda path: (path.stat().st_mtime, path))
