"""Writing what a pull or an import brings into this machine's files, as one change that can be undone."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence

from plainbrain.changes import readable
from plainbrain.changes.plan import Plan
from plainbrain.changes.receipt import Receipt
from plainbrain.changes.writer import Writer
from plainbrain.core.record import Record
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


class Arrival(Record, kw_only=False):
    """Another version of a file, which is to be merged into the one here."""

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
    seed = private_text.hidden(arrival.key, version)
    path = copy_name(arrival.path, seed)
    if plan.exists(path):
        if seed == version or plan.open(path).text == _renamed(version, path):
            return {}
        # The copy that is here lacks this version's private text.
        seed = os.urandom(8).hex()
        path = copy_name(arrival.path, seed)
    text = _renamed(version, path)
    plan.put(path, text)
    plan.proposals.append(conflicts.copy_request(path))
    return {copy_name(arrival.key, seed): text}


class Applied(Record):
    texts: dict[str, str | None] = {}  # what each changed file holds afterwards, by key
    conflicts: set[str] = set()
    refused: dict[str, str] = {}  # the files that were left as they are, and why


def _plan_arrival(plan: Plan, arrival: Arrival, done: Applied) -> None:
    key = arrival.key
    path = arrival.path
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
    archive = Archive(writer.context)
    texts = {}
    lost_turns = False
    with archive.lock():
        for arrival in arrivals:
            before = None
            if os.path.exists(arrival.path):
                before = sources.read_text(arrival.path)
            after = arrival.merge(before).text
            if after == before:
                continue
            texts[arrival.key] = after
            if not dry_run:
                lost_turns |= _write_turns(archive, arrival.key, after)
    if lost_turns:
        Episodes(writer.context).erase_from_index()
    return texts


def _write_turns(archive: Archive, key: str, text: str | None) -> bool:
    """Make the file hold the text's turns, except those purged here. True if that removes a turn."""
    file = key.removeprefix("episodes/")
    turns = keys.turns(key, text)
    gone = archive.read(file)[1].keys() - turns.keys()
    if gone:
        archive.mark_purged(gone)
    purged = archive.purged(list(turns))
    archive.write(file, {turn_key: turn for turn_key, turn in turns.items() if turn_key not in purged})
    return bool(gone)
