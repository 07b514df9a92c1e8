"""Bringing other versions of files into this machine's, as one plan. No version's text is lost in it."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from plainbrain import sources
from plainbrain.errors import Conflict
from plainbrain.formats import frontmatter
from plainbrain.formats.document import Document
from plainbrain.recall.turns import Turn
from plainbrain.remotes import keys
from plainbrain.remotes.line_merge import merge_lines
from plainbrain.remotes.report import Transfer
from plainbrain.sessions.archive import Archive, repo_of
from plainbrain.sessions.episodes import Episodes
from plainbrain.upkeep.copies import COPY, copy_name
from plainbrain.writing.plan import Plan, Request
from plainbrain.writing.receipt import Receipt
from plainbrain.writing.writer import Writer

STAMPS = ("created", "modified", "originsessionid")
RECORDED = re.compile(r"\*\*Why:\*\* Recorded \d{4}-\d\d-\d\d\.")  # in a note that was given no reason


@dataclass
class Outcome:
    text: str | None
    losers: list[str] = field(default_factory=list)  # whole versions, to be kept beside the file
    rivals: list[str] = field(default_factory=list)  # ids of lines, which are kept within it

    def take(self, key: str, base: str | None, theirs: str | None) -> Outcome:
        ours = self.text
        if theirs in (ours, base):
            return self
        if ours == base:
            self.text = theirs
        elif ours is None or theirs is None:  # an edit outlives a deletion
            self.text = theirs if ours is None else ours
        elif Document(ours).lines == Document(theirs).lines:
            self.text = theirs
        elif keys.has_many_entries(key, ours) and keys.has_many_entries(key, theirs):
            merged = merge_lines(base, ours, theirs)
            self.text = merged.text
            self.rivals += merged.rivals
        else:
            # Every machine must pick the same one.
            loser, self.text = sorted(
                (ours, theirs), key=lambda text: ([(m.active, m.modified) for m in keys.memories(key, text)[:1]], text)
            )
            if _substance(loser) != _substance(self.text):
                self.losers.append(loser)
        return self


def _substance(text: str) -> list[str]:
    """A note's lines, less those that differ when two machines save the same fact."""
    lines = Document(text).lines
    stamps = [entry for key, entry in frontmatter.parse(lines).fields.items() if key in STAMPS]
    kept = (line for n, line in enumerate(lines) if not any(stamp.start <= n < stamp.end for stamp in stamps))
    return [line for line in kept if not RECORDED.fullmatch(line)]


@dataclass(frozen=True)
class Arrival:
    key: str
    path: str
    merge: Callable[[str | None], Outcome]  # from the file's text, as it is once the lock is held
    moved_from: str = ""


def _renamed(text: str, copy: str) -> str:
    """A copy goes by its own file's name, so that the note's name still means one memory."""
    document = Document(text)
    if frontmatter.parse(document.lines).text("name"):
        frontmatter.update(document, {"name": os.path.basename(copy)[: -len(".md")]})
    return document.text


def conflict_request(copy: str) -> Request:
    return Request(
        "settle_conflict",
        {"path": COPY.sub("", copy), "copy": copy},
        f"Join the two versions of {os.path.basename(COPY.sub('', copy))}",
        f"It was changed on two machines. The other version is {copy}. Reject this to keep them as two notes.",
        key=copy,
    )


def _rivals_request(path: str, rivals: Sequence[str]) -> Request:
    lines = sorted(rivals)
    return Request(
        "settle_conflict",
        {"path": path, "lines": lines},
        f"Keep this machine's wording in {os.path.basename(path)}",
        f"Two machines changed the same lines of {path}, which holds both wordings. Reject this to keep both.",
        key=f"{path} {lines}",
    )


def land(writer: Writer, arrivals: Sequence[Arrival], summary: str, report: Transfer) -> dict[str, str | None]:
    """Returns the text that each changed file has afterwards, by key."""
    texts: dict[str, str | None] = {}
    conflicts: set[str] = set()

    def pull(plan: Plan) -> Receipt:
        texts.clear()
        conflicts.clear()
        for arrival in files:
            key, path = arrival.key, arrival.path
            before = plan.open(path).text if plan.exists(path) else None
            outcome = arrival.merge(before)
            if arrival.moved_from:
                outcome.take(key, None, plan.open(arrival.moved_from).text)
                plan.delete(arrival.moved_from)
            if outcome.text != before:
                texts[key] = outcome.text
                if outcome.text is None:
                    plan.delete(path)
                else:
                    plan.put(path, outcome.text)
            for loser in outcome.losers:
                conflicts.add(key)
                if not plan.exists(copy := copy_name(path, loser)):
                    plan.put(copy, text := _renamed(loser, copy))
                    texts[copy_name(key, loser)] = text
                    plan.proposals.append(conflict_request(copy))
            if outcome.rivals:
                conflicts.add(key)
                plan.proposals.append(_rivals_request(path, outcome.rivals))
            if before is None and COPY.search(key) and is_open_conflict(outcome.text):
                plan.proposals.append(conflict_request(path))
        plan.summary = summary
        return Receipt(action="updated")

    if files := [arrival for arrival in arrivals if not keys.is_episode(arrival.key)]:
        receipt = writer.run(pull, {}, dry_run=report.dry_run, vouched=True)
        report.proposals += receipt.proposals
        report.changes += [receipt.change] if receipt.change else []
        report.diff += receipt.diff if report.dry_run else ""
        report.conflicts += sorted(conflicts)
    if episodes := [arrival for arrival in arrivals if keys.is_episode(arrival.key)]:
        texts.update(_land_episodes(writer, episodes, report.dry_run))
    report.pulled += texts
    report.deleted += [key for key, text in texts.items() if text is None]
    return texts


def is_open_conflict(copy_text: str | None) -> bool:
    return any(memory.status != "merged" for memory in keys.memories("brain/copy.md", copy_text))


def _land_episodes(writer: Writer, arrivals: Sequence[Arrival], dry_run: bool) -> dict[str, str | None]:
    """The archive keeps no journal, so that a purged turn is gone."""
    archive, texts, lost = Archive(os.path.join(writer.places.state, "episodes")), {}, False
    with archive.lock():
        for arrival in arrivals:
            file = arrival.key.removeprefix("episodes/")
            before = sources.read_text(arrival.path) if os.path.exists(arrival.path) else None
            if (after := arrival.merge(before).text) == before:
                continue
            texts[arrival.key] = after
            turns = _turns(arrival.key, after, repo_of(file))
            if not dry_run:
                if gone := archive.read(file)[1].keys() - turns.keys():
                    archive.mark_purged(gone)
                    lost = True
                purged = archive.purged(list(turns))
                archive.write(file, {key: turn for key, turn in turns.items() if key not in purged})
    if lost:
        Episodes(writer.places).purge(all_repos=True, session="\0")  # matches no turn, and rebuilds the index
    return texts


def _turns(key: str, text: str | None, repo: str) -> dict[str, Turn]:
    try:
        records = [json.loads(line) for line in Document(text or "").lines if line.strip()]
        fields = ("session", "id", "time", "speaker", "text")
        return {str(r["key"]): Turn(repo=repo, **{name: r[name] for name in fields}) for r in records}
    except (ValueError, KeyError, TypeError, RecursionError):
        raise Conflict(f"{key} is not a file of archived turns. Mend it where it came from, then try again.") from None
