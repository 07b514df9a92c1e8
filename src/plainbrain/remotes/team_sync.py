"""One round of sync with a team. Each member publishes their own shared notes, and keeps quoted copies of the rest.

Nothing from a team is written among the user's own files.
"""

from __future__ import annotations

import json
import os
from collections.abc import Collection, Iterator
from pathlib import Path

from plainbrain import folders
from plainbrain.memory import Memory
from plainbrain.recall.library import Library
from plainbrain.remotes import keys, purges
from plainbrain.remotes.connection import Connection
from plainbrain.remotes.contract import Item, RemoteError, is_sealed
from plainbrain.remotes.keys import SHARED, own_key
from plainbrain.remotes.local_files import LocalFiles, Snapshot
from plainbrain.remotes.mirror import lineage
from plainbrain.remotes.pulling import PULL
from plainbrain.remotes.secret_scan import held_back
from plainbrain.remotes.team_notes import (
    author_of,
    copy_ending,
    copy_path,
    original,
    plain,
    published,
    quoted,
    shared_with,
    why_not_shareable,
)
from plainbrain.writing.commit import locked
from plainbrain.writing.plan import Plan, Request
from plainbrain.writing.receipt import Receipt
from plainbrain.writing.writer import Writer


def _erase_copies(writer: Writer, paths: Collection[str]) -> None:
    """Take deleted copies out of the journal and the index too."""
    gone = {os.path.realpath(path) for path in paths}
    listed = [json.dumps(path) for path in {*paths, *gone}]
    with locked(writer.journal):
        writer.journal.erase(lambda text: text in gone or any(path in text for path in listed))
    writer.library.close()
    Library.erase()


class TeamSync:
    def __init__(self, writer: Writer, connection: Connection, allow: Collection[str], allow_deletions: bool) -> None:
        self._writer, self._connection, self._allow, self._allow_deletions = writer, connection, allow, allow_deletions
        self._places, self._mirror, self._report = writer.places, connection.mirror, connection.report
        self._files = LocalFiles(writer.places)
        self._prefix = f"{SHARED}{plain(connection.author) or 'member'}/"
        self.purged = False  # whether a note was taken back

    def run(self) -> None:
        self._connection.read()
        if any(items and key.startswith(("brain/", "projects/")) for key, items in self._mirror.held.items()):
            raise RemoteError(self._report.remote, "it holds somebody's personal memory. Give the team an empty one.")
        mine, items = self._outgoing()
        self._connection.send(items)
        self._connection.sweep()
        self._pull(mine)
        self._mirror.conceal()

    def _shared_notes(self, local: Snapshot) -> Iterator[tuple[str, str, Memory]]:
        """Each memory that is marked for this team and may go: its file's key, its key on the remote, and itself."""
        for key, raw in local.texts.items():
            if not key.startswith(("brain/", "projects/")) or "shared" not in raw.lower():
                continue
            for memory in keys.memories(key, raw):
                if not memory.active or {self._report.remote, "true"}.isdisjoint(shared_with(memory)):
                    continue
                area = f"projects/{memory.repo}" if memory.repo else "brain"
                own = f"{area}/{plain(memory.key)}.md" if memory.key else key
                if refusal := why_not_shareable(memory) or (memory.key and keys.fault_in(own)):
                    self._report.skipped[key] = refusal
                elif not memory.repo or self._files.allows_repo(memory.repo):
                    yield key, self._prefix + own, memory

    def _wanted(self) -> dict[str, str | None]:
        """What the remote should hold of ours, by key. None takes a note back, and a key left out stays as it is."""
        mirror = self._mirror
        local = self._files.scan(map(own_key, mirror.bases))
        texts: dict[str, str | None] = {
            key: None for key in mirror.bases if key.startswith(SHARED) and not local.blocks(own_key(key))
        }
        for key, shared, memory in self._shared_notes(local):
            text, path = published(memory), local.paths[key]
            vetted = path in self._allow or any(text == base.text for base in mirror.bases.get(shared, ()))
            if not vetted and (reason := held_back("", text if memory.key else local.texts[key], path)):
                self._report.skipped[key] = reason
                texts.pop(shared, None)
            else:
                texts[shared] = text
        for key in [key for key, text in texts.items() if text is None and not self._allow_deletions]:
            area, bases = keys.split(own_key(key))[0], mirror.bases[key]
            if len(bases) == 1 and bases[0].text and not self._files.roots(area) and self._files.wants(own_key(key)):
                texts[key] = bases[0].text
                self._report.warnings.append(
                    f"The folder of {area} is gone, so the team keeps the notes that you shared from it. "
                    "To take them back, run `brain sync --allow-deletions`."
                )
        return texts

    def _outgoing(self) -> tuple[set[str], list[Item]]:
        """The keys of the notes that we share, and the revisions to send."""
        mirror, texts = self._mirror, self._wanted()
        mirror.reveal(texts)
        texts.update(dict.fromkeys(filter(is_sealed, mirror.bases)))
        items = []
        for key, wanted in sorted(texts.items()):
            heads, bases = mirror.heads(key), mirror.bases.get(key, [])
            if [head.text for head in heads] == [wanted]:
                mirror.bases[key] = []
                mirror.advance(heads[0])
            # A change from the member's other machine stands, until the note changes here.
            elif [base.text for base in bases] != [wanted] or not (
                mirror.incoming(key) or (wanted is None and not heads)
            ):
                marks = (purges.new_mark(),) if wanted is None else ()
                items.append(Item(key, wanted, lineage([*bases, *mirror.held.get(key, {}).values()]), marks))
                self.purged |= wanted is None
        return {key for key, text in texts.items() if text is not None}, items

    def _pull(self, mine: set[str]) -> None:
        places, report, name = self._places, self._report, self._report.remote
        wanted: dict[str, tuple[Item, Memory]] = {}
        withdrawn = {}
        for key in self._mirror.held:
            heads, path = self._mirror.heads(key), copy_path(places, name, key)
            if is_sealed(key):
                copies = Path(places.state, "team").glob(f"*/{name}/*{copy_ending(key)}")
                withdrawn.update(dict.fromkeys(map(str, copies), key))
            if not heads or keys.fault_in(own_key(key)):
                continue
            item = max(heads, key=lambda head: (head.time, head.id))
            if key in mine or item.text is None:
                self._mirror.copied.pop(path, None)
                if os.path.exists(path):
                    withdrawn[path] = key
            elif self._files.wants(own_key(key)) and self._is_new(path, item) and (memory := original(item)):
                wanted[path] = item, memory

        def pull(plan: Plan) -> Receipt:
            for path in withdrawn:
                plan.delete(path)
            for path, (item, memory) in wanted.items():
                plan.put(path, text := quoted(name, item, memory))
                if memory.type == "feedback":
                    plan.proposals.append(_adoption(path, text, item, memory))
            plan.summary = PULL + name
            return Receipt(action="updated")

        if not wanted and not withdrawn:
            return
        if not report.dry_run:
            folders.private_dir(os.path.join(places.state, "team"))
        receipt = self._writer.run(pull, {}, dry_run=report.dry_run)
        report.pulled += [*withdrawn.values(), *(item.key for item, _ in wanted.values())]
        report.deleted += withdrawn.values()
        report.add(receipt)
        self._mirror.copied.update({path: item.id for path, (item, _) in wanted.items()})
        self._connection.save()
        if withdrawn and not report.dry_run:
            _erase_copies(self._writer, withdrawn)
            self.purged = True

    def _is_new(self, path: str, item: Item) -> bool:
        """A copy that the user has withdrawn stays so, until its author changes the note."""
        return self._mirror.copied.get(path) != item.id or not os.path.exists(path)


def _adoption(path: str, text: str, item: Item, memory: Memory) -> Request:
    seen = folders.fingerprint(text)
    return Request(
        "adopt_shared",
        {"path": path, "seen": seen},
        f"Adopt guidance that {author_of(item)} shared: {plain(memory.name)}",
        "Until you accept it, it is only quoted as a teammate's words.",
        key=f"{path} {seen}",
    )
