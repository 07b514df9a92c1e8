"""Episodic memory: archiving what was said in conversations, and finding it again."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, TypeVar

from plainbrain import folders
from plainbrain.elapsed import Elapsed
from plainbrain.errors import BadInput, ModelUnavailable
from plainbrain.places import Places
from plainbrain.recall import turn_index
from plainbrain.recall.terms import clip, is_unspaced
from plainbrain.recall.turn_index import TurnIndex, within
from plainbrain.recall.turns import Turn
from plainbrain.record import Record
from plainbrain.sessions.archive import Archive, has_expired, repo_of
from plainbrain.sessions.ingest import Importer, Ingested
from plainbrain.sessions.transcript_reader import drop_stale_bookmarks

if TYPE_CHECKING:
    from plainbrain.recall.encoder import Encoder
    from plainbrain.recall.turn_corpus import Corpus


T = TypeVar("T")
Progress = Callable[[int, int], object]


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
        self._archive = Archive(places)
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

        def files_holding(keys: list[str]) -> dict[str, str]:
            return self._indexed(lambda index: index.held(keys))

        return Importer(self.places, self._archive, files_holding).run(path, progress)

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
        mode = self.places.search_mode(mode)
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
        elapsed = Elapsed(self.places)
        removed = 0
        with self._archive.lock():
            for file in self._archive.stamps():
                if has_expired(self.places, elapsed, file):
                    removed += len(self._archive.read(file)[1])
                    self._archive.write(file, {})
            elapsed.save()
            drop_stale_bookmarks(self._archive.bookmarks)
            if removed:
                self._indexed(lambda index: None)  # catching up drops the turns from the index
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
                self.erase_from_index()
        return removed

    def erase_from_index(self) -> None:
        """Leave in the index no trace of the turns that have left the archive."""
        self._indexed(TurnIndex.compact)


def _folded(text: str) -> str:
    return " ".join(text.casefold().split())
