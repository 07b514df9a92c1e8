"""Writing what a pull or an import brings into this machine's files, as one change that can be undone."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from plainbrain.changes import readable
from plainbrain.changes.plan import Plan
from plainbrain.changes.receipt import Receipt
from plainbrain.changes.writer import Writer
from plainbrain.episodes.archive import Archive
from plainbrain.episodes.episodes import Episodes
from plainbrain.errors import BadInput
from plainbrain.formats import frontmatter
from plainbrain.formats.document import Document
from plainbrain.search import sources
from plainbrain.sync import keys
from plainbrain.sync.local import private_text
from plainbrain.sync.merging import conflicts
from plainbrain.sync.merging.files import Outcome
from plainbrain.sync.report import Transfer
from plainbrain.upkeep.conflict_copies import COPY, copy_name

# How the summaries of such changes begin.
PULL, IMPORT = "Sync from ", "Import "


@dataclass(frozen=True)
class Arrival:
    key: str
    path: str
    merge: Callable[[str | None], Outcome]  # from the file's text, as it is once the lock is held
    moved_from: str = ""  # a file here that is merged in too, and then deleted


def _renamed(text: str, copy: str) -> str:
    """A copy goes by its own file's name, so that the note's name still means one memory."""
    document = Document(text)
    if frontmatter.parse(document.lines).text("name"):
        frontmatter.update(document, {"name": os.path.basename(copy)[: -len(".md")]})
    return document.text


def _keep_copy(plan: Plan, arrival: Arrival, version: str) -> dict[str, str]:
    """Put the other version of a note beside it. Returns the copy's text by its key, unless it was there already."""
    # The name travels, so no private span goes into its hash.
    shown = private_text.hidden(arrival.key, version)
    key, path = copy_name(arrival.key, shown), copy_name(arrival.path, shown)
    if plan.exists(path):
        if shown == version or plan.open(path).text == _renamed(version, path):
            return {}
        # The copy that is here lacks this version's private text.
        seed = os.urandom(8).hex()
        key, path = copy_name(arrival.key, seed), copy_name(arrival.path, seed)
    text = _renamed(version, path)
    plan.put(path, text)
    plan.proposals.append(conflicts.copy_request(path))
    return {key: text}


@dataclass
class Applied:
    texts: dict[str, str | None] = field(default_factory=dict)  # what each changed file holds afterwards, by key
    conflicts: set[str] = field(default_factory=set)
    refused: dict[str, str] = field(default_factory=dict)  # the files that were left as they are, and why


def _plan_arrival(plan: Plan, arrival: Arrival, done: Applied) -> None:
    key, path = arrival.key, arrival.path
    before = None
    if plan.exists(path):
        before = plan.open(path).text
    outcome = arrival.merge(before)
    if arrival.moved_from:
        outcome.take(key, None, plan.open(arrival.moved_from).text)
    try:
        readable.check(path, before, outcome.text)
    except BadInput:
        done.refused[key] = "the other version is damaged, and would make this one unreadable. Mend it where it is"
        return
    if arrival.moved_from:
        plan.delete(arrival.moved_from)
    if outcome.text != before:
        done.texts[key] = outcome.text
        if outcome.text is None:
            plan.delete(path)
        else:
            plan.put(path, outcome.text)
    for loser in outcome.losers:
        done.texts.update(_keep_copy(plan, arrival, loser))
    if outcome.rivals:
        plan.proposals.append(conflicts.rivals_request(path, outcome.rivals))
    if outcome.losers or outcome.rivals:
        done.conflicts.add(key)
    if before is None and COPY.search(key) and conflicts.is_open(outcome.text):
        plan.proposals.append(conflicts.copy_request(path))


def apply(writer: Writer, arrivals: Sequence[Arrival], summary: str, report: Transfer) -> Applied:
    files = [arrival for arrival in arrivals if not keys.is_episode(arrival.key)]
    episodes = [arrival for arrival in arrivals if keys.is_episode(arrival.key)]
    done = Applied()

    def pull(plan: Plan) -> Receipt:
        nonlocal done
        done = Applied()  # it is planned again if a file changes meanwhile
        for arrival in files:
            _plan_arrival(plan, arrival, done)
        plan.summary = summary
        return Receipt(action="updated")

    if files:
        report.add(writer.run(pull, {}, dry_run=report.dry_run, vouched=True))
    if episodes:
        done.texts.update(_apply_episodes(writer, episodes, report.dry_run))
    report.conflicts += sorted(done.conflicts)
    report.skipped.update(done.refused)
    report.pulled += done.texts
    report.deleted += [key for key, text in done.texts.items() if text is None]
    return done


def _apply_episodes(writer: Writer, arrivals: Sequence[Arrival], dry_run: bool) -> dict[str, str | None]:
    """The archive keeps no journal, so that a purged turn is gone."""
    archive, texts, lost = Archive(writer.context), {}, False
    with archive.lock():
        for arrival in arrivals:
            file = arrival.key.removeprefix("episodes/")
            before = sources.read_text(arrival.path) if os.path.exists(arrival.path) else None
            if (after := arrival.merge(before).text) == before:
                continue
            texts[arrival.key] = after
            turns = keys.turns(arrival.key, after)
            if not dry_run:
                if gone := archive.read(file)[1].keys() - turns.keys():
                    archive.mark_purged(gone)
                    lost = True
                purged = archive.purged(list(turns))
                archive.write(file, {key: turn for key, turn in turns.items() if key not in purged})
    if lost:
        Episodes(writer.context).erase_from_index()
    return texts
