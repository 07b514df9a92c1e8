"""Stubs in one text, and in files and folders. Light until the parser is needed."""

from __future__ import annotations

import os
import re
from collections import Counter

from plainbrain.core import limits
from plainbrain.core.paths import relative_path
from plainbrain.core.record import Record
from plainbrain.errors import BadInput, Unreadable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from plainbrain.ledger.stubs.changed_region import Change

_GRAMMARS = {
    ".py": "python",
    **dict.fromkeys((".js", ".jsx", ".mjs", ".cjs"), "javascript"),
    **dict.fromkeys((".ts", ".mts", ".cts"), "typescript"),
    ".tsx": "tsx",
    ".go": "go",
    ".rs": "rust",
}
_NOT_OURS = ("node_modules", "vendor", "site-packages", "venv")
_GENERATED = r"(?im)^\W{1,8}(?:@generated\b|(?:code |auto-?)?generated\b.{0,200}do not edit)"


class Stub(Record):
    path: str
    line: int  # from 1
    pattern: str  # todo-comment, not-implemented, placeholder, empty-body, log-only or vacuous-test
    text: str  # that line of the source
    symbol: str = ""  # the function around it, such as Cart.total


def grammar_of(path: str) -> str | None:
    """The grammar to read a file with, or None if it is not one that we check."""
    name = os.path.basename(path).lower()
    if name.endswith((".min.js", ".d.ts", ".d.mts", ".d.cts")):
        return None
    return _GRAMMARS.get(os.path.splitext(name)[1])


def is_ours(relative: str) -> bool:
    """Whether a file that nobody named is source of this project's own."""
    return bool(grammar_of(relative)) and not any(part in _NOT_OURS for part in relative.split("/"))


def in_source(path: str | os.PathLike[str], text: str, old_text: str | None = None) -> list[Stub]:
    """The stubs in `text` that `old_text` does not have, wherever they have moved. `path` only picks the language."""
    stubs = _find(os.fspath(path), text)
    if not stubs or not old_text:
        return stubs
    return _beyond(stubs, _find(os.fspath(path), old_text))


def in_change(path: str, change: Change) -> list[Stub]:
    """The same for a hook, which cannot afford to judge a whole file twice. The cheapest tests come first."""
    from plainbrain.ledger.stubs.precheck import may_hold_stub

    if change.now == change.was or not may_hold_stub(change.now, grammar_of(path) or ""):
        return []
    if 2 * len(change.now) < len(change.new) and not _gained(path, change.excerpt()):
        return []
    return _gained(path, change)  # the rest of the file may excuse what the excerpt showed


def _gained(path: str, change: Change) -> list[Stub]:
    from plainbrain.ledger.stubs.precheck import may_hold_stub

    if change.rows is None:
        return in_source(path, change.new, change.old)
    stubs, judged = _find_near(path, change.new, change.rows)
    rows = change.old_rows(judged)
    old_code = "\n".join(change.old.split("\n")[rows.start : rows.stop])
    if not stubs or not may_hold_stub(old_code, grammar_of(path) or ""):
        return stubs
    old_stubs, _ = _find_near(path, change.old, rows)
    return _beyond(stubs, [stub for stub in old_stubs if stub.line - 1 in rows])


def _beyond(stubs: list[Stub], before: list[Stub]) -> list[Stub]:
    """The stubs that are left once each earlier one has cancelled one like it."""
    old = Counter(map(_identity, before))
    new = []
    for stub in stubs:
        old[_identity(stub)] -= 1
        if old[_identity(stub)] < 0:
            new.append(stub)
    return new


def _identity(stub: Stub) -> tuple[str, str]:
    """A comment is known by its words and any other stub by its function, so neither is new after a reformat."""
    if stub.pattern == "todo-comment":
        return stub.pattern, " ".join(re.split(r"(?i)\b(?=todo|fixme|xxx)", stub.text, maxsplit=1)[-1].split())
    return stub.pattern, stub.symbol


def _find(path: str, text: str) -> list[Stub]:
    return _find_near(path, text, None)[0]


def _find_near(path: str, text: str, rows: range | None) -> tuple[list[Stub], range]:
    """The stubs in the functions and statements that reach into `rows`, and the rows that those cover."""
    grammar = grammar_of(path)
    if not grammar or ("generated" in text[:1000].lower() and re.search(_GENERATED, text[:1000])):
        return [], range(0)
    if len(text) > limits.FILE_BYTES:
        raise Unreadable(path, f"too large to check for stubs (over {limits.FILE_BYTES:,} characters)")
    from plainbrain.ledger.stubs.changed_region import normal_lines
    from plainbrain.ledger.stubs.patterns import findings
    from plainbrain.ledger.stubs.trees import parse, parts_around

    text = normal_lines(text).encode(errors="replace").decode()
    root = parse(text, grammar)
    lines = text.split("\n")
    if rows is None:
        parts = [root]
        rows = range(len(lines))
    else:
        parts, rows = parts_around(root, rows, grammar)
    stubs = []
    for row, pattern, symbol in findings(root, parts, lines, grammar, path):
        stubs.append(Stub(path=path, line=row + 1, pattern=pattern, text=lines[row].strip()[:200], symbol=symbol))
    return stubs, rows


def in_paths(paths: Iterable[str | os.PathLike[str]]) -> list[Stub]:
    """Every stub, old or new, in these files and folders. Paths in the result are absolute."""
    files: list[str] = []
    for path in map(os.path.abspath, paths):
        if not os.path.exists(path):
            raise BadInput(f"{path} does not exist. Name files or folders to check.")
        if os.path.isdir(path):
            files += _files_in(path)
        elif grammar_of(path):
            files.append(path)
    stubs = []
    for path in dict.fromkeys(files):
        stubs += in_source(path, read(path))
    return stubs


def _files_in(folder: str) -> Iterator[str]:
    from plainbrain.core.git import git

    listed = git(folder, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    names = listed.split("\0") if listed else _walk(folder)
    for relative in sorted(names):
        path = os.path.normpath(os.path.join(folder, relative))
        if is_ours(relative) and is_checkable(path):
            yield path


def _walk(folder: str) -> Iterator[str]:
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".") and name not in _NOT_OURS]
        yield from (relative_path(os.path.join(parent, name), folder) for name in files)


def is_checkable(path: str) -> bool:
    """False for a link, which may lead out of the project, and for a file too large to be written by hand."""
    return os.path.isfile(path) and not os.path.islink(path) and os.path.getsize(path) <= limits.FILE_BYTES


def read(path: str) -> str:
    try:
        with open(path, encoding="utf-8", errors="replace", newline="") as file:
            return file.read(limits.FILE_BYTES + 1)
    except OSError as error:
        raise Unreadable(path, error.strerror or str(error)) from error
