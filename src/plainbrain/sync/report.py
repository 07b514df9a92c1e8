"""What a caller chooses for a sync, and is told about a sync, an export or an import."""

from __future__ import annotations

from plainbrain.changes.receipt import Receipt
from plainbrain.core.record import Record


class Choices(Record):
    """What the user has decided for one sync."""

    allow: frozenset[str] = frozenset()  # paths to send although they seem to hold a secret
    allow_deletions: bool = False  # send what waits
    bring_back: bool = False  # or put the synced version back here


class Transfer(Record, kw_only=False):
    """Files go by their keys, such as `brain/INDEX.md`."""

    remote: str  # its name, or the export file
    dry_run: bool = False
    pulled: list[str] = []
    pushed: list[str] = []
    deleted: list[str] = []  # those of `pulled` and `pushed` that were deletions
    conflicts: list[str] = []  # both versions were kept
    skipped: dict[str, str] = {}  # what did not travel, and why
    waiting: list[str] = []  # those of `skipped` that `allow_deletions` would send
    proposals: list[str] = []  # the ids of what waits in the inbox
    warnings: list[str] = []
    changes: list[int] = []  # numbers in `history`
    diff: str = ""  # in a dry run, what would change here
    round_trips: int = 0  # calls made to the remote
    error: str = ""

    def add(self, receipt: Receipt) -> None:
        """Take note of a change to the files here."""
        self.proposals += receipt.proposals
        if receipt.change:
            self.changes.append(receipt.change)
        if self.dry_run:
            self.diff += receipt.diff

    def tidied(self) -> Transfer:
        """Drop the repeats that a second round adds, and make every skipped name fit to print."""
        for names in (self.pulled, self.pushed, self.deleted, self.conflicts, self.proposals, self.warnings):
            names[:] = dict.fromkeys(names)
        self.waiting = sorted(set(self.waiting))
        self.skipped = {key.encode("utf-8", "replace").decode(): why for key, why in self.skipped.items()}
        return self


class RemoteState(Record):
    name: str
    url: str
    kind: str  # git, sqlite, postgres, turso, chroma or pinecone
    team: bool
    last_sync: str = ""  # the last that finished, in ISO 8601
    error: str = ""  # why the last attempt failed, if it did
    skipped: dict[str, str]  # the files that the last sync left out, and why
