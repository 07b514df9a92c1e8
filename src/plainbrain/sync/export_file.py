"""A whole brain as one JSON Lines file: a header, then a line for each file."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from plainbrain.changes.writer import Writer
from plainbrain.core.context import Context
from plainbrain.errors import BadInput, Unreadable, WriteFailed
from plainbrain.sync import keys
from plainbrain.sync.local import private_text
from plainbrain.sync.local.files import LocalFiles
from plainbrain.sync.local.secret_scan import secrets_in
from plainbrain.sync.merging.arrivals import IMPORT, Arrival, apply
from plainbrain.sync.merging.files import Outcome
from plainbrain.sync.report import Transfer
from plainbrain.text.phrasing import plural
from plainbrain.upkeep import backup
from plainbrain.upkeep.conflict_copies import copy_name

FORMAT, VERSION = "plainbrain-export", 1
FILE_BYTES = 500_000_000  # an import holds it all in memory
TOO_LARGE = f"larger than {FILE_BYTES // 1_000_000} MB"
LINE_CHARS = 64_000_000  # the largest file, with every character escaped


def export_all(context: Context, path: str, dry_run: bool) -> Transfer:
    local = LocalFiles(context, everything=True).scan()
    report = Transfer(path, dry_run, pushed=sorted(local.texts), skipped=local.skipped).tidied()
    if os.path.lexists(path):
        _check_replaceable(path, local.texts)
    for key, text in local.texts.items():
        if secrets := secrets_in(key, text):
            report.warnings.append(f"{key} holds a secret ({', '.join(secrets)}), and so does the export.")
    with_private = [key for key, text in local.texts.items() if private_text.hidden(key, text) != text]
    if with_private:
        count = plural(len(with_private), "file")
        report.warnings.append(f"The export holds the <private> text of {count}, such as {with_private[0]}.")
    report.warnings += backup.left_out(context)
    header = {"format": FORMAT, "version": VERSION, "time": context.timestamp(), "files": len(local.texts)}
    records: list[Mapping[str, Any]] = [
        {**header, "state": backup.state(context)},
        *({"key": key, "text": local.texts[key]} for key in report.pushed),
    ]
    if sum(len(_line(record).encode()) for record in records) > FILE_BYTES:
        raise BadInput(f"The export would be {TOO_LARGE}, and could not be imported. Sync with a remote instead.")
    if dry_run:
        return report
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
    return report


def _line(record: Mapping[str, Any]) -> str:
    return f"{json.dumps(record, ensure_ascii=False)}\n"


def _check_replaceable(path: str, texts: Mapping[str, str]) -> None:
    try:
        _, earlier = _read(path)
    except Unreadable:
        raise BadInput(f"{path} exists and is not an earlier export. Name another file.") from None
    if (missing := len(earlier.keys() - texts.keys())) > len(earlier) / 2:
        raise BadInput(
            f"{path} holds {plural(missing, 'file')} that this brain lacks, and may be the only copy. "
            "Name another file, or read this one with `brain import`."
        )


def _read(path: str) -> tuple[dict[str, Any], dict[str, str]]:
    """The header, and each file's text by key."""
    texts: dict[str, str] = {}
    header, number, read = None, 0, 0
    try:
        with open(path, encoding="utf-8-sig") as file:
            size = os.fstat(file.fileno()).st_size  # a pipe has none, so what is read is counted too
            for number, line in enumerate(iter(partial(file.readline, LINE_CHARS), ""), 1):
                if max(size, read := read + len(line)) > FILE_BYTES:
                    raise Unreadable(path, f"is {TOO_LARGE}, the limit for an export.")
                if not line.strip():
                    continue
                if len(line) == LINE_CHARS:
                    raise Unreadable(path, f"line {number} is past the limit of {LINE_CHARS:,} characters.")
                if header is None and FORMAT not in line:  # before parsing what may be any large file
                    break
                match json.loads(line):
                    case {"format": "plainbrain-export", "version": version} as first if header is None:
                        if version != VERSION:
                            raise Unreadable(path, f"has format version {version!r}; this Plainbrain reads {VERSION}.")
                        header = first
                    case _ if header is None:
                        break
                    case {"key": str(key), "text": str(text)} if texts.get(key, text) == text:
                        texts[key] = text
                    case _:
                        raise Unreadable(path, f"line {number} needs a `key` of its own and a `text`, both strings.")
    except UnicodeDecodeError:
        raise Unreadable(path, "is not UTF-8. Save it as UTF-8, or export it again.") from None
    except (ValueError, RecursionError):
        raise Unreadable(path, f"line {number} is not one whole JSON object. Export it again.") from None
    except OSError as error:
        raise Unreadable(path, error.strerror or str(error)) from None
    if header is None:
        raise Unreadable(path, "does not start with the header that `brain export --all` writes.")
    if header.get("files") != len(texts):
        held = plural(len(texts), "file")
        raise Unreadable(path, f"holds {held}, but its header says {header.get('files')!r}. Is it cut short?")
    return header, texts


def _merge(key: str, exported: Mapping[str, str], ours: str | None) -> Outcome:
    """The note that is here keeps its name, unless the export already has it as a conflict's copy."""
    if ours and copy_name(key, private_text.hidden(key, ours)) in exported:
        return Outcome(ours).take(key, None, exported[key], "theirs")
    return Outcome(ours).take(key, None, exported[key], "ours")


def import_all(writer: Writer, path: str, dry_run: bool) -> Transfer:
    """Adds to what is here, and deletes nothing. The file is read whole before anything is written."""
    header, texts = _read(path)
    state, report = backup.read_state(path, header.get("state")), Transfer(path, dry_run)
    here = LocalFiles(writer.context, everything=True)
    local, arrivals = here.scan(), []
    for key, text in texts.items():
        try:
            if fault := local.skipped.get(key) or keys.fault_in(key, text):
                raise Unreadable(key, fault)
            arrivals.append(Arrival(key, here.path(key, local), partial(_merge, key, texts)))
        except Unreadable as error:
            report.skipped[key] = error.reason
    apply(writer, arrivals, IMPORT + os.path.basename(path), report)
    # A conflict's copy has just been proposed afresh, under its path on this machine.
    state.proposals = [each for each in state.proposals if each.action != "settle_conflict" or "copy" not in each.args]
    proposals, warnings = backup.restore(writer, state, dry_run)
    report.proposals += proposals
    report.warnings += warnings
    return report.tidied()
