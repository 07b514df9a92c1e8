"""`brain episodes purge`: what it would erase and what would stay, and then erasing just that."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Sequence

from plainbrain import folders
from plainbrain.errors import BadInput
from plainbrain.places import Places
from plainbrain.recall.library import Filter, Library
from plainbrain.recall.turns import Turn
from plainbrain.record import Record
from plainbrain.sessions import traces, withheld
from plainbrain.sessions.archive import Archive, repo_of
from plainbrain.sessions.phrases import Phrases, fold
from plainbrain.words import plural, shorten

LEAST_BYTES = 4  # of letters and digits; what is left of `C++` would stand for other words
NOT_OURS = "Your agent's own transcripts, exports and backups are not ours to erase."


class PurgedTurns(Record):
    turns: int
    erases: tuple[str, ...]  # a line for each turn, and one for the records that were made of them
    stays: tuple[str, ...]
    digest: str  # stands for exactly this purge
    dry_run: bool


def describe(turn: Turn, width: int = 100) -> str:
    when = turn.time[:16].replace("T", " ")
    return f"{when} session {turn.session}, {turn.speaker or 'unnamed'}: {shorten(turn.text, width)}".strip()


def _plain(text: str) -> str:
    return " ".join(text.casefold().split())


class TurnPurge:
    """The turns of these repos, or of all; narrowed to one session, or to those that hold a text in any letter case."""

    def __init__(
        self, places: Places, archive: Archive, repos: Sequence[str] | None, session: str | None, containing: str | None
    ) -> None:
        if containing is not None and not containing.strip():
            raise BadInput("The text to purge is empty, and would match every turn. Name the words to erase.")
        self._places, self._archive, self._repos, self._session = places, archive, repos, session
        self._wanted = _plain(containing or "")
        self._going: dict[str, dict[str, Turn]] = {}
        self._elsewhere = 0
        for file in sorted(archive.stamps()):
            if self._in_reach(repo_of(file)) or self._wanted:
                self._look_through(file)
        self._turns = [turn for turns in self._going.values() for turn in turns.values()]
        self._said = [(turn.session, _plain(turn.text)) for turn in self._turns]

    def _in_reach(self, repo: str) -> bool:
        return self._repos is None or repo in self._repos

    def _look_through(self, file: str) -> None:
        for key, turn in self._archive.read(file)[1].items():
            if self._wanted not in _plain(turn.text):
                continue
            if self._in_reach(turn.repo) and self._session in (None, turn.session):
                self._going.setdefault(file, {})[key] = turn
            elif self._wanted:
                self._elsewhere += 1

    def _revise(self, trace: traces.Trace) -> traces.Fields | None:
        """A cue, an observation or a proposed cue goes with the turn that it was taken from."""
        source = trace.fields
        if trace.kind == traces.PROPOSAL and source.get("action") == "save_cue":
            source = source["args"]
        elif trace.kind not in (traces.CUE, traces.OBSERVATION):
            return trace.fields
        text = _plain(source.get("text", "")).removesuffix("...").rstrip(".")
        if not text or not self._in_reach(trace.repo):
            return trace.fields
        if self._wanted and self._wanted in text and self._session in (None, trace.session):
            return None
        if any(trace.session in ("", session) and text in said for session, said in self._said):
            return None
        return trace.fields

    def listing(self) -> PurgedTurns:
        erases = [describe(turn) for turn in self._turns]
        records = traces.rewrite(self._places, self._revise, dry_run=True)
        if records:
            erases.append(f"What was kept of that talk: {traces.in_words(records)}.")
        texts = {key: turn.text for turns in self._going.values() for key, turn in turns.items()}
        digest = folders.digest(json.dumps([texts, records], sort_keys=True))
        return PurgedTurns(turns=len(texts), erases=tuple(erases), stays=self._stays(), digest=digest, dry_run=True)

    def _stays(self) -> tuple[str, ...]:
        if not self._wanted:
            return "Saved memories and session notes stay. `brain forget NAME --purge` erases a memory.", NOT_OURS
        stays = []
        if self._elsewhere:
            stays.append(f"The text is also in {plural(self._elsewhere, 'turn')} of other repos or sessions.")
        others = self._other_records()
        if others:
            stays.append(f"The text is also in {traces.in_words(others)}.")
        with Library(self._places, all_repos=True) as library:
            library.refresh()
            for memory in library.memories(Filter(inactive=True)):
                if self._wanted in _plain(f"{memory.description} {memory.body}"):
                    stays.append(f"{memory.path} holds the text. See `brain forget {memory.short_name} --purge`.")
        return (*stays, NOT_OURS)

    def _other_records(self) -> Counter[str]:
        def holds_and_stays(trace: traces.Trace) -> traces.Fields | None:
            holds = any(self._wanted in _plain(text) for text in traces.strings(trace.fields))
            if holds and trace.kind != traces.LOG and self._revise(trace) is not None:
                return None
            return trace.fields

        return traces.rewrite(self._places, holds_and_stays, dry_run=True)

    def erase(self) -> None:
        """The caller holds the archive's lock. The turns go last, so that a purge that was killed can be run again."""
        # A transcript that we have yet to read may hold the text too.
        if len(fold(self._wanted).encode()) >= LEAST_BYTES and self._session is None:
            withheld.add_words(Phrases([self._wanted]), self._repos, (), self._places.clock())
        traces.rewrite(self._places, self._revise)
        self._archive.mark_purged(key for going in self._going.values() for key in going)
        for file, going in self._going.items():
            _, turns = self._archive.read(file)
            self._archive.write(file, {key: turn for key, turn in turns.items() if key not in going})
