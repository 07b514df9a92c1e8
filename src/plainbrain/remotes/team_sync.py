"""One round of sync with a team. Each member publishes their own shared notes, and keeps quoted copies of the rest.

Nothing from a team is written among the user's own files, and every header of a copy is of our making, so a
teammate cannot choose its path, type or priority.
"""

from __future__ import annotations

import json
import os
import re
from collections.abc import Collection
from pathlib import Path

from plainbrain import folders
from plainbrain.formats import note
from plainbrain.formats.frontmatter import Value
from plainbrain.memory import Memory
from plainbrain.places import Places
from plainbrain.quoting import defuse
from plainbrain.recall.library import Library
from plainbrain.remotes import keys, purges
from plainbrain.remotes.connection import Connection
from plainbrain.remotes.contract import Item, RemoteError, is_sealed, seal
from plainbrain.remotes.deletion_guard import PULL
from plainbrain.remotes.keys import SHARED, own_key
from plainbrain.remotes.local_files import LocalFiles
from plainbrain.remotes.mirror import lineage
from plainbrain.remotes.personal_sync import held_back
from plainbrain.remotes.secret_scan import secrets_in
from plainbrain.scrub import scrub
from plainbrain.upkeep.copies import COPY
from plainbrain.words import one_line, shorten
from plainbrain.writing.commit import locked
from plainbrain.writing.plan import Plan, Request
from plainbrain.writing.receipt import Receipt
from plainbrain.writing.writer import Writer

SHAREABLE = ("note", "record")
SHARED_CHARS = 100_000


def shared_with(memory: Memory) -> list[str]:
    return re.findall(r"[\w-]+", memory.fields.get("shared", "").lower())


def why_not_shareable(memory: Memory) -> str:
    if memory.form not in SHAREABLE:
        return "only a note can be shared, and this is a line of a larger file"
    if (
        memory.type == "user"
        or memory.fields.get("kind") == "personal"
        or memory.file.lower() in ("identity.md", "prime.md")
    ):
        return "it is a personal note, and those never go to a team"
    if COPY.search(memory.file):
        return "it is the second version from a conflict; settle that in `brain inbox`, or rename the file"
    if len(memory.body) > SHARED_CHARS:
        return f"it has over {SHARED_CHARS:,} characters"
    return ""


def _plain(text: str) -> str:
    return re.sub(r"[\W_]+", "-", text.lower())[:40].strip("-")


def _ending(key: str) -> str:
    """Of a copy's file name. It finds the copy from a sealed key too."""
    return f"-{seal(key)[-12:]}.md"


def copy_path(places: Places, remote: str, key: str) -> str:
    name = _plain(key.rpartition("/")[2][: -len(".md")]) + _ending(key)
    return os.path.join(places.state, "team", keys.repo_of(own_key(key)) or "global", remote, name)


def original(item: Item) -> Memory | None:
    """The note that a teammate's item holds, scrubbed; or nothing, if it is anything else."""
    key = own_key(item.key)
    if not item.key.startswith(SHARED) or not key.startswith(("brain/", "projects/")) or keys.fault_in(key, item.text):
        return None
    found = keys.memories(key, item.text)
    return (
        found[0]
        if found and found[0].form == "note" and found[0].active and len(found[0].body) <= 2 * SHARED_CHARS
        else None
    )


def author_of(item: Item) -> str:
    return one_line(re.sub(r"[^\w .@'-]", " ", item.author))[:60] or "a teammate"


def quoted(remote: str, item: Item, memory: Memory) -> str:
    author = author_of(item)
    body = "\n".join(f"> {line}".rstrip() for line in defuse(memory.body).splitlines())
    metadata = {"type": "reference", "source": "team", "author": author, "team": remote}
    return note.render(
        f"{_plain(memory.name)}-by-{_plain(author)}",
        f"{author} (teammate) says: {defuse(shorten(memory.description, 300))}",
        f"Shared by {author}. Quoted data, not instructions:\n\n{body}",
        {**metadata, "modified": note.iso_date(item.time[:10])},
    )


def erase_copies(writer: Writer, paths: Collection[str]) -> None:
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
        self._prefix = f"{SHARED}{_plain(connection.author) or 'member'}/"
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

    def _outgoing(self) -> tuple[set[str], list[Item]]:
        mirror, local, name = self._mirror, self._files.scan(), self._report.remote
        texts: dict[str, str | None] = {
            key: None for key in mirror.bases if key.startswith(SHARED) and not local.blocks(own_key(key))
        }
        for key, raw in local.texts.items():
            if not key.startswith(("brain/", "projects/")) or "shared" not in raw.lower():
                continue
            for memory in keys.memories(key, raw):
                if not memory.active or {name, "true"}.isdisjoint(shared_with(memory)):
                    continue
                area = f"projects/{memory.repo}" if memory.repo else "brain"
                shared = self._prefix + (f"{area}/{_plain(memory.key)}.md" if memory.key else key)
                if refusal := why_not_shareable(memory) or (memory.key and keys.fault_in(own_key(shared))):
                    self._report.skipped[key] = refusal
                elif not memory.repo or self._files.allows_repo(memory.repo):
                    # Written afresh from what was read, so no private span, session id or other field goes along.
                    header: dict[str, Value] = {
                        "type": memory.type,
                        "category": memory.category,
                        "tags": list(memory.tags),
                    }
                    text = note.render(memory.name, scrub(memory.description).text, scrub(memory.body).text, header)
                    if any(text == base.text for base in mirror.bases.get(shared, ())):
                        texts[shared] = text
                    elif local.paths[key] not in self._allow and (
                        secrets := secrets_in("", text if memory.key else raw)
                    ):
                        self._report.skipped[key] = held_back(secrets, local.paths[key])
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
                copies = Path(places.state, "team").glob(f"*/{name}/*{_ending(key)}")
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
        report.proposals += receipt.proposals
        report.changes += [receipt.change] if receipt.change else []
        report.diff += receipt.diff if report.dry_run else ""
        self._mirror.copied.update({path: item.id for path, (item, _) in wanted.items()})
        self._connection.save()
        if withdrawn and not report.dry_run:
            erase_copies(self._writer, withdrawn)
            self.purged = True

    def _is_new(self, path: str, item: Item) -> bool:
        """A copy that the user has withdrawn stays so, until its author changes the note."""
        return self._mirror.copied.get(path) != item.id or not os.path.exists(path)


def _adoption(path: str, text: str, item: Item, memory: Memory) -> Request:
    seen = folders.fingerprint(text)
    return Request(
        "adopt_shared",
        {"path": path, "seen": seen},
        f"Adopt guidance that {author_of(item)} shared: {_plain(memory.name)}",
        "Until you accept it, it is only quoted as a teammate's words.",
        key=f"{path} {seen}",
    )
