"""What a caller chooses for a sync, and is told about a sync, an export or an import."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from typing import Any

from plainbrain.changes.receipt import Receipt
from plainbrain.core.record import Record


@dataclass(frozen=True)
class Choices:
    """What the user has decided for one sync."""

    allow: frozenset[str] = frozenset()  # paths to send although they seem to hold a secret
    allow_deletions: bool = False  # send what waits
    bring_back: bool = False  # or put the synced version back here


@dataclass
class Transfer:
    """Files go by their keys, such as `brain/INDEX.md`."""

    remote: str  # its name, or the export file
    dry_run: bool = False
    pulled: list[str] = field(default_factory=list)
    pushed: list[str] = field(default_factory=list)
    deleted: list[str] = field(default_factory=list)  # those of `pulled` and `pushed` that were deletions
    conflicts: list[str] = field(default_factory=list)  # both versions were kept
    skipped: dict[str, str] = field(default_factory=dict)  # what did not travel, and why
    waiting: list[str] = field(default_factory=list)  # those of `skipped` that `allow_deletions` would send
    proposals: list[str] = field(default_factory=list)  # the ids of what waits in the inbox
    warnings: list[str] = field(default_factory=list)
    changes: list[int] = field(default_factory=list)  # numbers in `history`
    diff: str = ""  # in a dry run, what would change here
    round_trips: int = 0  # calls made to the remote
    error: str = ""

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)

    def add(self, receipt: Receipt) -> None:
        """Take note of a change to the files here."""
        self.proposals += receipt.proposals
        self.changes += [receipt.change] if receipt.change else []
        self.diff += receipt.diff if self.dry_run else ""

    def tidied(self) -> Transfer:
        """Without the repeats that a second round adds, and with every refused name fit to print."""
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
