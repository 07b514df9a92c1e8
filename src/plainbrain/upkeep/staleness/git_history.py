"""Asking git what a repo once had and has lost. Only a commit that took a thing away counts as proof."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Iterable, Iterator
from functools import cached_property

from plainbrain.core.git import git
from plainbrain.core.record import Record
from plainbrain.upkeep.staleness.citations import Citation

COMMITS = 3_000  # how far back we look
NAMES_PER_CALL = 500  # a command line holds only so much
NAMES_PER_KIND = 4 * NAMES_PER_CALL
# A name that only prose still mentions is lost all the same.
NOT_CODE = ("*.md", "*.mdx", "*.rst", "*.txt", "*.jsonl", "*.lock", "*-lock.*", "*.min.js", "*.map", "*.svg")
PATHSPECS = {"symbol": (".", *(f":(exclude){glob}" for glob in NOT_CODE)), "script": (":(glob)**/package.json",)}
DEFINITIONS = {
    "symbol": re.compile(
        r"\b(?:def|class|function\*?|func(?: \([^()]*\))?|fn|fun|interface|struct|enum|trait|type|module)\s+(\w+)"
        r"|^(?:export |pub )?(?:const|let|var|val|static)\s+(\w+)"
        r"|^#define\s+(\w+)|^(\w+)\s*(?::[^=]+)?=(?!=)"
        r"|^\s*(?:(?:public|private|protected|static|async)\s+)+(?:[\w<>\[\],.?]+\s+)?(\w+)\s*\("
        r"|^\s*(?:\w[\w:<>]*[ *&]+)?(\w+)\([^()]*\)(?::[^{]+)?\s*\{\s*$"
    ),
    # A value that reads as a version makes it a dependency.
    "script": re.compile(r'"([^"]+)"\s*:\s*"(?![\^~<>=*\d]|(?:workspace|npm|file|catalog):|latest")'),
}
LOG = ("log", "--no-show-signature", "--no-color", "--no-ext-diff", "--no-textconv", "--format=%x01%h %cs")


class Unanswered(Exception):
    """Git failed or ran out of time, which proves nothing either way."""


class Loss(Record):
    kind: str
    cited: str
    file: str  # the path that went, or the file that held the definition
    commit: str
    date: str
    successor: str = ""  # its new name, if it was renamed

    @property
    def message(self) -> str:
        what = f"the script {self.cited}" if self.kind == "script" else self.cited
        how = f"renamed to {self.successor}" if self.successor else "removed"
        return f"{what} was {how} in {self.commit} ({self.date})"


def _endings(path: str) -> Iterator[tuple[str, str]]:
    """Each way to cite the file or a folder above it, with the full path of what is then meant."""
    parts = path.split("/")
    for end in range(len(parts), 0, -1):
        for start in range(end if end == len(parts) else end - 1):
            yield "/".join(parts[start:end]), "/".join(parts[:end])


class History:
    def __init__(self, root: str, seconds: float) -> None:
        self._root, self._deadline = root, time.monotonic() + seconds

    def _try(self, *args: str) -> str | None:
        left = self._deadline - time.monotonic()
        # A partial clone would otherwise fetch the blobs that a diff needs.
        options = ("--no-literal-pathspecs", "-c", "protocol.allow=never", "-c", "core.fsmonitor=false")
        return git(self._root, *options, *args, timeout=left) if left > 0 else None

    def _git(self, *args: str) -> str:
        if (output := self._try(*args)) is None:
            raise Unanswered
        return output

    def _matches(self, *args: str) -> str:
        """For commands that also fail when they find nothing."""
        output = self._try(*args)
        if output is None and time.monotonic() >= self._deadline:
            raise Unanswered
        return output or ""

    @cached_property
    def head(self) -> str:
        """Empty where there is no commit, or no git."""
        return (self._try("rev-parse", "--verify", "-q", "HEAD") or "").strip()

    @cached_property
    def _range(self) -> list[str]:
        oldest = self._git("rev-list", f"--skip={COMMITS}", "-n1", self.head).split()
        return [self.head, *(f"^{commit}" for commit in oldest)]

    def losses(self, cited: Iterable[Citation]) -> Iterator[tuple[Citation, Loss | None]]:
        """A verdict on each, in a number of git calls that has a fixed bound."""
        cited = list(cited)
        for kind in ("file", "script", "symbol"):
            names = [citation.name for citation in cited if citation.kind == kind]
            size = max(len(names), 1) if kind == "file" else NAMES_PER_CALL
            for start in range(0, min(len(names), NAMES_PER_KIND), size):
                batch = set(names[start : start + size])
                lost = self._files(batch) if kind == "file" else self._definitions(kind, batch)
                yield from ((Citation(kind, name), lost.get(name)) for name in batch)

    def _on_disk(self, path: str) -> bool:
        return os.path.lexists(os.path.join(self._root, path))

    def _files(self, names: set[str]) -> dict[str, Loss]:
        if not (names := {name for name in names if not self._on_disk(name)}):
            return {}
        present = self._git("ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0")
        if not (names := names.difference(ending for path in present for ending, _ in _endings(path))):
            return {}
        lost: dict[str, Loss] = {}
        moved: dict[str, str] = {}  # where each path has ended up; the log runs from new to old
        for commit, date, old, new in self._departures():
            moved.setdefault(old, new if self._on_disk(new) else moved.get(new, ""))
            for name, path in _endings(old):
                if name in names and name not in lost and not self._on_disk(path):
                    inside, successor = old[len(path) :], moved[old]
                    successor = successor.removesuffix(inside) if successor.endswith(inside) else ""
                    lost[name] = Loss(kind="file", cited=name, file=path, commit=commit, date=date, successor=successor)
        # Build output and local settings leave git without leaving the project.
        paths = [
            path for loss in list(lost.values())[:NAMES_PER_CALL] for path in (f"./{loss.file}", f"./{loss.file}/")
        ]
        ignored = self._matches("check-ignore", "--no-index", "--", *paths).splitlines() if paths else []
        return {name: loss for name, loss in lost.items() if {f"./{loss.file}", f"./{loss.file}/"}.isdisjoint(ignored)}

    def _departures(self) -> Iterator[tuple[str, str, str, str]]:
        """Commit, date, old path and new path, if any, of each deletion and rename."""
        log = (*LOG, "--name-status", "-z", "--diff-filter=DR", *self._range)
        output = self._try(*log, "-M", "--")
        for entry in (self._git(*log, "-M100%", "--") if output is None else output).split("\x01")[1:]:
            fields = iter(entry.split("\0"))
            commit, _, date = next(fields).partition(" ")
            for status in filter(None, map(str.strip, fields)):
                yield commit, date, next(fields, ""), next(fields, "") if status.startswith("R") else ""

    def _definitions(self, kind: str, names: set[str]) -> dict[str, Loss]:
        def pattern() -> str:
            either = "|".join(sorted(name.replace(".", r"\.") for name in names))
            return f'"({either})"' if kind == "script" else either

        grep = ("grep", "--untracked", "--no-color", "--no-line-number", "--no-column", "-ohIE")
        found = self._matches(*grep, *(["-w"] if kind == "symbol" else []), "-e", pattern(), "--", *PATHSPECS[kind])
        if not (names := names - set(found.replace('"', "").split())):
            return {}
        diff = ("-p", "-U0", "--no-prefix", "-M100%", f"-G{pattern()}")
        lost: dict[str, Loss] = {}
        for commit, date, file, removed, added in _hunks(self._git(*LOG, *diff, *self._range, "--", *PATHSPECS[kind])):
            for line in removed:
                for name in names.intersection(_defined(kind, line)).difference(lost):
                    renames = (new for other in added for new in _defined(kind, other) if _same(line, name, other, new))
                    successor = next(renames, "")
                    lost[name] = Loss(kind=kind, cited=name, file=file, commit=commit, date=date, successor=successor)
        return lost


def _defined(kind: str, line: str) -> list[str]:
    if len(line) > 300 or line.lstrip().startswith(("//", "# ", "*", "/*")):
        return []
    return [match[match.lastindex or 0] for match in DEFINITIONS[kind].finditer(line)]


def _same(old_line: str, old: str, new_line: str, new: str) -> bool:
    return old != new and old_line.replace(old, new, 1).rstrip(", \r") == new_line.rstrip(", \r")


def _hunks(log: str) -> Iterator[tuple[str, str, str, list[str], list[str]]]:
    """Commit, date, file, and the lines removed and added."""
    for entry in f"\n{log}".split("\n\x01")[1:]:
        title, *diffs = entry.split("\ndiff --git ")
        commit, _, date = title.strip().partition(" ")
        for diff in diffs:
            header, *hunks = diff.split("\n@@ ")
            file = header.partition("\n--- ")[2].partition("\n")[0].rstrip("\t")
            for hunk in hunks:
                lines = hunk.split("\n")[1:]
                removed, added = ([line[1:] for line in lines if line[:1] == sign] for sign in "-+")
                yield commit, date, file, removed, added
