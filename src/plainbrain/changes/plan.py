"""A plan: every edit of one change, made in memory against what was read. Nothing here writes."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from plainbrain.changes import readable
from plainbrain.changes.comparing import hunks, near_the_change
from plainbrain.core import folders, limits
from plainbrain.core.context import Context
from plainbrain.core.memory import Memory
from plainbrain.core.paths import is_inside, relative_path
from plainbrain.core.scrub import scrub
from plainbrain.core.store import Store
from plainbrain.errors import BadInput, Conflict, NotFound
from plainbrain.formats.document import Document
from plainbrain.search import sources
from plainbrain.search.search import Search


@dataclass(frozen=True)
class Edit:
    path: str  # with links resolved, so that the link itself survives
    before: str | None  # None: there was no such file
    after: str | None  # None: the file goes
    template: str | None = None  # what a new file began as; undo leaves this if others have since added to it
    private: bool = False  # a new file is for its owner alone

    def diff(self) -> str:
        def clean(text: str) -> str:
            return scrub(text, identifiers=False).text

        # Each record stands alone, so a private span left open in one must not hide the next.
        by_line = os.path.basename(self.path).lower() == "mem.jsonl"
        texts = (self.before or "", self.after or "")
        if self.path.endswith(".json"):
            texts = near_the_change(*texts)  # a host's settings can be megabytes, which take seconds to scrub
        before, after = (Document(text if by_line else clean(text)).lines for text in texts)
        names = ["/dev/null" if text is None else self.path for text in (self.before, self.after)]
        lines = [f"--- {names[0]}", f"+++ {names[1]}", *hunks(before, after, context=2)] if before != after else []
        return "".join(f"{clean(line) if by_line else line}\n" for line in lines)


@dataclass(frozen=True)
class Request:
    """A change by intent rather than by bytes, so that it can wait in the inbox and be planned afresh."""

    action: str  # the name of a planner
    args: dict[str, Any]  # its arguments: JSON values, already scrubbed
    summary: str = ""
    evidence: str = ""
    key: str = ""  # what makes two requests the same, where that is not the summary


@dataclass
class _Draft:
    """One file as the plan has it."""

    path: str
    before: str | None
    document: Document | None
    max_bytes: int
    template: str | None = None
    private: bool = False
    start: str | None = None  # a missing or deleted file is not made while it still reads like this
    inode: tuple[int, int] | None = None  # of a file with several names


def _linked_inode(path: str) -> tuple[int, int] | None:
    status = os.stat(path)
    if status.st_nlink > 1:
        return status.st_dev, status.st_ino
    return None


@dataclass
class Plan:
    context: Context
    search: Search
    by: str = "user"  # or agent, or hook
    summary: str = ""  # one line for `history` and the inbox
    routine: bool = False  # bookkeeping that nobody asked for, which a plain `undo` passes over
    evidence: str = ""  # shown beside it in the inbox
    aliases: dict[str, str] = field(default_factory=dict)  # old memory ids, and what they have become
    proposals: list[Request] = field(default_factory=list)  # what this change suggests but may not do by itself
    warnings: list[str] = field(default_factory=list)
    on_commit: list[Callable[[], None]] = field(default_factory=list)  # bookkeeping in our state; never undone
    _drafts: dict[str, _Draft] = field(default_factory=dict)

    def _draft(self, path: str, max_bytes: int = limits.FILE_BYTES) -> _Draft:
        real = os.path.realpath(path)
        if real not in self._drafts:
            if self.context.repo and self._in_repo(path):
                sources.refuse_stray_link(self.context.repo.root, path)
            before = sources.read_text(real, max_bytes) if os.path.lexists(real) else None
            draft = _Draft(path, before, None, sources.size_limit(real, max_bytes))
            if before is not None:
                draft.inode = _linked_inode(real)
                draft.document = self._document_of(draft.inode) or Document(before)
            self._drafts[real] = draft
        return self._drafts[real]

    def _document_of(self, inode: tuple[int, int] | None) -> Document | None:
        """A file that the plan has open under another name. Both names must see each edit."""
        if inode is None:
            return None
        return next((draft.document for draft in self._drafts.values() if draft.inode == inode), None)

    def _in_repo(self, path: str) -> bool:
        """Whether the file is the repo's. Our places can lie in a repo too, as when a home folder is one."""
        repo, ours = self.context.repo, (self.context.brain, folders.claude_dir(), folders.config_dir())
        return bool(repo and is_inside(path, repo.root) and not any(is_inside(path, place) for place in ours))

    def open(
        self, path: str, template: str | None = None, *, private: bool = False, max_bytes: int = limits.FILE_BYTES
    ) -> Document:
        """The file, to be changed in place. A missing one starts as `template`, and is made only if it changes."""
        draft = self._draft(path, max_bytes)
        if draft.document is None:
            draft.document, draft.template, draft.private = Document(template or ""), template, private
            draft.start = template or ""
        return draft.document

    def create(self, path: str, text: str) -> None:
        if self.exists(path):
            raise Conflict(f"{path} already exists.")
        self.put(path, text)

    def put(self, path: str, text: str) -> None:
        """Make the file hold exactly this text, byte-order mark and line endings included."""
        draft = self._draft(path)
        draft.document, draft.start = Document(text), None

    def exists(self, path: str) -> bool:
        draft = self._drafts.get(os.path.realpath(path))
        return os.path.lexists(path) if draft is None else self._after(draft) is not None

    def delete(self, path: str) -> None:
        draft = self._draft(path)
        draft.document = None
        if draft.before is not None:  # so that a rollback or an undo does not open it to others
            draft.private = not os.stat(path).st_mode & 0o077

    def store_for(self, path: str) -> Store | None:
        for all_repos in (False, True):
            for store in self.context.stores(all_repos, missing=True):
                if store.holds(path):
                    return store
        return None

    def memories_in(self, path: str) -> list[Memory]:
        """What the file holds as the plan now stands."""
        document = self._draft(path).document
        return self._parse(path, document.text if document else "")

    def new_in(self, path: str) -> list[Memory]:
        """The memories that the plan adds to the file."""
        old = {memory.key for memory in self._parse(path, self._draft(path).before or "")}
        return [memory for memory in self.memories_in(path) if memory.key not in old]

    def adds_critical(self) -> bool:
        """Whether it adds or rewords a critical memory, which every briefing then names."""

        def critical(path: str, text: str | None) -> set[tuple[str, str]]:
            found = self._parse(path, text) if text and "critical" in text.lower() else []
            return {(each.key, each.description) for each in found if each.priority == "critical" and each.active}

        changed = (each for each in self._drafts.values() if self._after(each) != each.before)
        return any(critical(each.path, self._after(each)) - critical(each.path, each.before) for each in changed)

    def _parse(self, path: str, text: str) -> list[Memory]:
        store = self.store_for(path) if text else None
        return sources.parse(store, relative_path(path, store.root), text) if store else []

    def text_of(self, memory: Memory) -> str:
        """The memory's lines, as they are written in its file."""
        document = self.open(memory.path)
        return "\n".join(document.lines[memory.line - 1 : memory.end_line]) if memory.key else document.text

    def locate(self, memory: Memory) -> Memory:
        """The memory as the plan now stands, with its present line numbers."""
        for found in self.memories_in(memory.path):
            if found.key == memory.key:
                return found
        raise NotFound(f"'{memory.name}' is no longer in {memory.path}. Look it up again with `brain recall`.")

    @staticmethod
    def _after(draft: _Draft) -> str | None:
        text = draft.document.text if draft.document else None
        return None if text == draft.start else text

    @property
    def paths(self) -> list[str]:
        """The files that would change, as they were named."""
        return [draft.path for draft in self._drafts.values() if self._after(draft) != draft.before]

    def edits(self) -> list[Edit]:
        """What would change. The last check on where we write, whichever planner asked."""
        edits = []
        written: dict[tuple[int, int], str] = {}  # a file with several names is written once
        for real, draft in self._drafts.items():
            after = self._after(draft)
            if after == draft.before:
                continue
            self._check(draft.path, after or "", draft.max_bytes)
            readable.check(real, draft.before, after)
            if draft.inode and after is not None:
                if written.get(draft.inode) == after:
                    continue
                if draft.inode in written:
                    raise BadInput(f"{draft.path} is a hard link to another file, and the two would have to differ.")
                written[draft.inode] = after
            edits.append(Edit(real, draft.before, after, draft.template, draft.private))
        return edits

    def _check(self, path: str, text: str, max_bytes: int) -> None:
        if self._in_repo(path) and not self.context.writable_repo:
            raise BadInput(f"{path} is inside a fork of somebody else's repo, and is never written to.")
        if f"{os.sep}.claude{os.sep}handoffs{os.sep}" in path:
            raise BadInput(f"Nothing reads {os.path.dirname(path)}. Name another document.")
        if len(text.encode("utf-8", "replace")) > max_bytes:  # none of it could be read afterwards
            raise BadInput(f"{path} would be larger than {max_bytes // 1_000_000} MB; split it into smaller files.")
