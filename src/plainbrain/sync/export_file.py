"""A whole brain as one JSON Lines file: a header, then a line for each file."""

from __future__ import annotations

import json
import os
from collections.abc import Generator, Mapping
from contextlib import closing, suppress
from functools import partial
from typing import Any

from plainbrain.changes.writer import Writer
from plainbrain.core.context import Context
from plainbrain.errors import BadInput, Unreadable, WriteFailed
from plainbrain.sync import keys
from plainbrain.sync.local import private_text
from plainbrain.sync.local.files import LocalFiles
from plainbrain.sync.local.own_changes import IMPORT
from plainbrain.sync.local.secret_scan import secrets_in
from plainbrain.sync.merging.arrivals import Arrival, apply
from plainbrain.sync.merging.files import Outcome
from plainbrain.sync.report import Transfer
from plainbrain.text.phrasing import plural
from plainbrain.upkeep import backup
from plainbrain.upkeep.conflict_copies import copy_name

FORMAT = "plainbrain-export"
VERSION = 1
FILE_BYTES = 500_000_000  # an import holds it all in memory
TOO_LARGE = f"larger than {FILE_BYTES // 1_000_000} MB"
LINE_CHARS = 64_000_000  # the largest file, with every character escaped


def export_all(context: Context, path: str, dry_run: bool) -> Transfer:
    snapshot = LocalFiles(context, everything=True).scan()
    texts = snapshot.texts
    report = Transfer(path, dry_run, pushed=sorted(texts), skipped=snapshot.skipped).tidied()
    if os.path.lexists(path):
        _check_replaceable(path, texts)
    report.warnings += _sensitive_text(texts) + backup.left_out(context)
    header = {"format": FORMAT, "version": VERSION, "time": context.timestamp(), "files": len(texts)}
    records: list[dict[str, Any]] = [{**header, "state": backup.state(context)}]
    records += [{"key": key, "text": texts[key]} for key in report.pushed]
    if sum(len(_line(record).encode()) for record in records) > FILE_BYTES:
        raise BadInput(f"The export would be {TOO_LARGE}, and could not be imported. Sync with a remote instead.")
    if not dry_run:
        _write(path, records)
    return report


def _sensitive_text(texts: Mapping[str, str]) -> list[str]:
    """Warnings about the secrets and the private text that go into the export."""
    warnings = []
    for key, text in texts.items():
        secrets = secrets_in(key, text)
        if secrets:
            warnings.append(f"{key} holds a secret ({', '.join(secrets)}), and so does the export.")
    with_private = [key for key, text in texts.items() if private_text.has_any(key, text)]
    if with_private:
        count = plural(len(with_private), "file")
        warnings.append(f"The export holds the <private> text of {count}, such as {with_private[0]}.")
    return warnings


def _line(record: Mapping[str, Any]) -> str:
    return f"{json.dumps(record, ensure_ascii=False)}\n"


def _write(path: str, records: list[dict[str, Any]]) -> None:
    """Write the file whole or not at all, and for the user's eyes only."""
    staged = f"{path}.{os.urandom(4).hex()}.tmp"
    try:
        with open(staged, "x", encoding="utf-8", newline="", opener=partial(os.open, mode=0o600)) as file:
            file.writelines(map(_line, records))
            file.flush()
            os.fsync(file.fileno())
        os.replace(staged, path)
    except OSError as error:
        with suppress(OSError):
            os.unlink(staged)
        raise WriteFailed(f"Cannot write {path}: {error.strerror}. Name a file in a folder with room.") from None


def _check_replaceable(path: str, texts: Mapping[str, str]) -> None:
    try:
        _, earlier = _read(path)
    except Unreadable:
        raise BadInput(f"{path} exists and is not an earlier export. Name another file.") from None
    missing = len(earlier.keys() - texts.keys())
    if missing > len(earlier) / 2:
        raise BadInput(
            f"{path} holds {plural(missing, 'file')} that this brain lacks, and may be the only copy. "
            "Name another file, or read this one with `brain import`."
        )


def _read(path: str) -> tuple[dict[str, Any], dict[str, str]]:
    """The header, and each file's text by key."""
    texts: dict[str, str] = {}
    with closing(_numbered_lines(path)) as lines:
        number, line = next(lines, (0, ""))
        header = _header(path, number, line)
        for number, line in lines:
            match _parsed(path, number, line):
                case {"key": str(key), "text": str(text)} if texts.get(key, text) == text:
                    texts[key] = text
                case _:
                    raise Unreadable(path, f"line {number} needs a `key` of its own and a `text`, both strings.")
    if header.get("files") != len(texts):
        held = plural(len(texts), "file")
        raise Unreadable(path, f"holds {held}, but its header says {header.get('files')!r}. Is it cut short?")
    return header, texts


def _numbered_lines(path: str) -> Generator[tuple[int, str], None, None]:
    """The lines that are not blank, read within the limits."""
    try:
        with open(path, encoding="utf-8-sig") as file:
            size = os.fstat(file.fileno()).st_size
            read = 0  # a pipe has no size, so what is read is counted too
            lines = iter(partial(file.readline, LINE_CHARS), "")
            for number, line in enumerate(lines, 1):
                read += len(line)
                if max(size, read) > FILE_BYTES:
                    raise Unreadable(path, f"is {TOO_LARGE}, the limit for an export.")
                if not line.strip():
                    continue
                if len(line) == LINE_CHARS:
                    raise Unreadable(path, f"line {number} is past the limit of {LINE_CHARS:,} characters.")
                yield number, line
    except UnicodeDecodeError:
        raise Unreadable(path, "is not UTF-8. Save it as UTF-8, or export it again.") from None
    except OSError as error:
        raise Unreadable(path, error.strerror or str(error)) from None
    except ValueError as error:  # the path holds a NUL
        raise Unreadable(path, str(error)) from None


def _parsed(path: str, number: int, line: str) -> Any:
    try:
        return json.loads(line)
    except (ValueError, RecursionError):
        raise Unreadable(path, f"line {number} is not one whole JSON object. Export it again.") from None


def _header(path: str, number: int, line: str) -> dict[str, Any]:
    header = None
    if FORMAT in line:  # else do not parse what may be any large file
        header = _parsed(path, number, line)
    if not isinstance(header, dict) or header.get("format") != FORMAT or "version" not in header:
        raise Unreadable(path, "does not start with the header that `brain export --all` writes.")
    if header["version"] != VERSION:
        raise Unreadable(path, f"has format version {header['version']!r}; this Plainbrain reads {VERSION}.")
    return header


def _merge(key: str, exported: Mapping[str, str], ours: str | None) -> Outcome:
    """The note that is here keeps its name, unless the export already has it as a conflict's copy."""
    if ours and copy_name(key, private_text.hidden(key, ours)) in exported:
        return Outcome(ours).take(key, None, exported[key], "theirs")
    return Outcome(ours).take(key, None, exported[key], "ours")


def import_all(writer: Writer, path: str, dry_run: bool) -> Transfer:
    """Adds to what is here, and deletes nothing. The file is read whole before anything is written."""
    header, texts = _read(path)
    state = backup.read_state(path, header.get("state"))
    report = Transfer(path, dry_run)
    files = LocalFiles(writer.context, everything=True)
    snapshot = files.scan()
    arrivals = []
    for key, text in texts.items():
        fault = snapshot.skipped.get(key) or keys.fault_in(key, text)
        if fault:
            report.skipped[key] = fault
            continue
        try:
            arrivals.append(Arrival(key, files.path(key, snapshot), partial(_merge, key, texts)))
        except Unreadable as error:
            report.skipped[key] = error.reason
    apply(writer, arrivals, IMPORT + os.path.basename(path), report)
    # A conflict's copy has just been proposed afresh, under its path on this machine.
    state.proposals = [each for each in state.proposals if each.action != "settle_conflict" or "copy" not in each.args]
    proposals, warnings = backup.restore(writer, state, dry_run)
    report.proposals += proposals
    report.warnings += warnings
    return report.tidied()
