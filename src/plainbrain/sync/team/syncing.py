"""One round of sync with a team. Each member publishes their own shared notes, and keeps quoted copies of the rest.

Nothing from a team is written among the user's own files.
"""

from __future__ import annotations

import json
import os
from collections.abc import Collection
from pathlib import Path

from plainbrain.changes.commit import locked
from plainbrain.changes.plan import Plan
from plainbrain.changes.receipt import Receipt
from plainbrain.changes.writer import Writer
from plainbrain.core import folders
from plainbrain.core.memory import Memory
from plainbrain.search.search import Search
from plainbrain.sync import keys, purges
from plainbrain.sync.connection import Connection
from plainbrain.sync.contract import Item, RemoteError, is_sealed
from plainbrain.sync.keys import own_key
from plainbrain.sync.local.files import LocalFiles
from plainbrain.sync.local.own_changes import latest_change
from plainbrain.sync.merging.arrivals import PULL
from plainbrain.sync.mirror import lineage
from plainbrain.sync.report import Choices
from plainbrain.sync.team.adopting import adoption_request
from plainbrain.sync.team.notes import copy_ending, copy_path, original, quoted
from plainbrain.sync.team.outgoing import TeamOutgoing


def _erase_copies(writer: Writer, paths: Collection[str]) -> None:
    """Take deleted copies out of the journal and the index too."""
    gone = {os.path.realpath(path) for path in paths}
    listed = [json.dumps(path) for path in {*paths, *gone}]
    with locked(writer.journal):
        writer.journal.erase(lambda text: text in gone or any(path in text for path in listed))
    writer.search.close()
    Search.erase()


class TeamSync:
    def __init__(self, writer: Writer, connection: Connection, choices: Choices) -> None:
        self._writer, self._connection, self._choices = writer, connection, choices
        self._context, self._mirror, self._report = writer.context, connection.mirror, connection.report
        self._files = LocalFiles(writer.context)
        self.purged = False  # whether a note was taken back

    def run(self) -> None:
        self._connection.read()
        if any(items and key.startswith(("brain/", "projects/")) for key, items in self._mirror.held.items()):
            raise RemoteError(self._report.remote, "it holds somebody's personal memory. Give the team an empty one.")
        latest = latest_change(self._writer.journal)
        outgoing = TeamOutgoing(self._writer.journal, self._connection, self._files, self._choices)
        texts = outgoing.texts()
        mine = {key for key in {*outgoing.marked, *self._mirror.bases} if texts.get(key, "") is not None}
        self._connection.send(self._revisions(texts))
        self._connection.sweep()
        self._mirror.change, self._mirror.purges = latest, outgoing.purges
        self._pull(mine)
        self._mirror.conceal()

    def _revisions(self, texts: dict[str, str | None]) -> list[Item]:
        """Those that make the remote hold these texts."""
        mirror = self._mirror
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
        return items

    def _pull(self, mine: set[str]) -> None:
        context, report, name = self._context, self._report, self._report.remote
        wanted: dict[str, tuple[Item, Memory]] = {}
        withdrawn = {}
        for key in self._mirror.held:
            heads, path = self._mirror.heads(key), copy_path(context, name, key)
            if is_sealed(key):
                copies = Path(context.state, "team").glob(f"*/{name}/*{copy_ending(key)}")
                withdrawn.update(dict.fromkeys(map(str, copies), key))
            if not heads or keys.fault_in(own_key(key)):
                continue
            item = max(heads, key=lambda head: (len(head.ancestors), head.id))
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
                    plan.proposals.append(adoption_request(path, text, item, memory))
            plan.summary = PULL + name
            return Receipt(action="updated")

        if not wanted and not withdrawn:
            return
        if not report.dry_run:
            folders.private_dir(os.path.join(context.state, "team"))
            self._withdraw_offers(wanted)
        receipt = self._writer.run(pull, {}, dry_run=report.dry_run)
        report.pulled += [*withdrawn.values(), *(item.key for item, _ in wanted.values())]
        report.deleted += withdrawn.values()
        report.add(receipt)
        self._mirror.copied.update({path: item.id for path, (item, _) in wanted.items()})
        self._connection.save()
        if withdrawn and not report.dry_run:
            _erase_copies(self._writer, withdrawn)
            self.purged = True

    def _withdraw_offers(self, paths: Collection[str]) -> None:
        """An offer to adopt a copy goes before the copy changes, so that it never stands for other text."""
        for proposal in self._writer.inbox.waiting():
            if proposal.action == "adopt_shared" and proposal.args["path"] in paths:
                self._writer.inbox.settle(proposal, rejected=False)

    def _is_new(self, path: str, item: Item) -> bool:
        """A copy that the user has withdrawn stays so, until its author changes the note."""
        return self._mirror.copied.get(path) != item.id or not os.path.exists(path)
