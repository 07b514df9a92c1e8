"""Reading a transcript that is still growing: each time from where we stopped, and in bounded memory."""

from __future__ import annotations

import math
import os
from codecs import BOM_UTF8
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO
from zlib import crc32

from plainbrain.core import folders
from plainbrain.core.memory import Problem
from plainbrain.episodes import transcripts
from plainbrain.errors import Unreadable

VERSION = 1
LINE_BYTES = 16_000_000  # room for a prompt with screenshots
BATCH_CHARS = 1_000_000
CHECKED_BYTES = 512
HEADING_LINES = 100
MAX_PROBLEMS = 10
UNKNOWN = "It is not a Claude Code, pi, Codex or Gemini CLI transcript, nor an episode file: UTF-8 JSON Lines."


def transcripts_at(source: Path) -> list[Path]:
    """The file, or those in a folder: the oldest first, so that a turn is filed under its session, not a fork."""
    if source.is_file():
        return [source]
    found = [path for path in source.rglob("*") if path.suffix.lower() == ".jsonl" and path.is_file()]
    return sorted(found, key=lambda path: (path.stat().st_mtime, path))


class TranscriptReader:
    """With a folder of `bookmarks` it goes on where the last reader stopped. Without one it reads from the start.

    It reads no line that starts at or after the byte `until`.
    """

    def __init__(self, path: Path, bookmarks: Path | None = None, until: float = math.inf) -> None:
        self._until = until
        self.path = path
        self.problems: list[Problem] = []
        self.heading = transcripts.Heading()
        self._real = os.path.realpath(path)
        self._bookmark = ""
        if bookmarks:
            self._bookmark = str(bookmarks / f"{folders.fingerprint(self._real)}.json")
        self._offset = self._line = 0

    def batches(self) -> Iterator[list[transcripts.Said]]:
        """What was said since the last time. Asking for the next batch says that the last is safely archived."""
        try:
            with self.path.open("rb") as stream:
                self._resume(stream)
                while True:
                    start = self._offset
                    batch = self._read_batch(stream)
                    if self._offset == start:
                        return
                    if not self.heading.format:
                        raise Unreadable(str(self.path), UNKNOWN)
                    if batch:
                        yield batch
                    if self._bookmark:
                        self._save(stream)
        except OSError as error:
            raise Unreadable(str(self.path), f"{error.strerror}.") from error

    def started_in(self) -> str:
        """The folder in which the session was started, if we can tell."""
        if self.heading.format != "gemini":
            return self.heading.cwd
        marker = Path(self._real).parent.parent / ".project_root"  # its chats name no folder, but this file does
        if not marker.is_file():
            return ""
        return os.fsdecode(marker.read_bytes().strip())

    @property
    def from_agent(self) -> bool:
        """False for an episode file, which the user chose to import."""
        return self.heading.format != "episodes"

    def _resume(self, stream: BinaryIO) -> None:
        saved = folders.read_json(self._bookmark)
        if saved.get("version") == VERSION and saved["check"] == _check(stream, saved["offset"]):
            self._offset = saved["offset"]
            self._line = saved["line"]
            self.heading = transcripts.Heading.from_stored(saved["heading"])

    def _save(self, stream: BinaryIO) -> None:
        place = {"offset": self._offset, "line": self._line, "check": _check(stream, self._offset)}
        folders.write_json(
            self._bookmark, {"version": VERSION, "path": self._real, **place, "heading": self.heading.as_dict()}
        )

    def _read_batch(self, stream: BinaryIO) -> list[transcripts.Said]:
        batch = []
        size = 0
        stream.seek(self._offset)
        while size < BATCH_CHARS and (self.heading.format or self._line < HEADING_LINES):
            if self._offset >= self._until:
                break
            line = stream.readline(LINE_BYTES)
            oversized = len(line) == LINE_BYTES and not line.endswith(b"\n")
            try:
                if oversized:
                    while line and not line.endswith(b"\n"):
                        line = stream.readline(BATCH_CHARS)
                    raise ValueError(f"it is over {LINE_BYTES // 1_000_000} MB")
                self.heading, said = transcripts.read(self.heading, transcripts.parse(line))
                if said:
                    batch.append(said)
                    size += len(said.text) + 200
            except ValueError as error:
                finished = line.endswith(b"\n") or (bool(line.strip()) and not _may_grow(line))
                if oversized:
                    self._skip(str(error), "oversized")
                elif finished and line.strip():
                    self._skip(str(error), "unreadable")
                if not finished:  # the host is still writing it, or the file ends here
                    break
            self._offset = stream.tell()
            self._line += line.endswith(b"\n")
        return batch

    def _skip(self, reason: str, check: str) -> None:
        line = self._line + 1
        if len(self.problems) >= MAX_PROBLEMS or any(seen.line == line for seen in self.problems):
            return
        message = f"This line was skipped: {reason}."
        if len(self.problems) == MAX_PROBLEMS - 1:
            message += " Later ones are not listed."
        self.problems.append(Problem(path=str(self.path), line=line, message=message, check=check, severity="warning"))


def _may_grow(line: bytes) -> bool:
    """Whether this could be the first part of a record."""
    try:
        transcripts.parse(line)
    except ValueError:
        return line.removeprefix(BOM_UTF8).lstrip().startswith(b"{")
    return False


def _check(stream: BinaryIO, offset: int) -> int:
    """A checksum of both ends of what we have read, to tell a file that grew from one that was rewritten."""
    size = min(offset, CHECKED_BYTES)
    check = 0
    for start in (0, offset - size):
        stream.seek(start)
        check = crc32(stream.read(size), check)
    return check


def drop_stale_bookmarks(bookmarks: Path) -> None:
    for bookmark in bookmarks.glob("*.json"):
        if not os.path.exists(folders.read_json(str(bookmark)).get("path", "")):
            bookmark.unlink(missing_ok=True)
