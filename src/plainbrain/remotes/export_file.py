"""A whole brain as one JSON Lines file: a header, then a line for each file."""

from __future__ import annotations

import json
import os
from contextlib import suppress
from functools import partial

from plainbrain.errors import BadInput, Unreadable, WriteFailed
from plainbrain.places import Places
from plainbrain.remotes import keys
from plainbrain.remotes.local_files import LocalFiles
from plainbrain.remotes.pulling import Arrival, Outcome, land
from plainbrain.remotes.report import Transfer
from plainbrain.remotes.secret_scan import secrets_in
from plainbrain.writing.writer import Writer

FORMAT, VERSION = "plainbrain-export", 1
LINE_CHARS = 64_000_000  # the largest file, with every character escaped


def export_all(places: Places, path: str, dry_run: bool) -> Transfer:
    local = LocalFiles(places, everything=True).scan()
    report = Transfer(path, dry_run, pushed=sorted(local.texts), skipped=local.skipped).tidied()
    if os.path.lexists(path):
        try:
            _read(path)
        except Unreadable:
            raise BadInput(f"{path} exists and is not an earlier export. Name another file.") from None
    for key, text in local.texts.items():
        if secrets := secrets_in(key, text):
            report.warnings.append(f"{key} holds a secret ({', '.join(secrets)}), and so does the export.")
    if dry_run:
        return report
    header = {"format": FORMAT, "version": VERSION, "time": places.timestamp(), "files": len(local.texts)}
    records = [header, *({"key": key, "text": local.texts[key]} for key in report.pushed)]
    staged = f"{path}.{os.urandom(4).hex()}.tmp"
    try:
        with open(staged, "x", encoding="utf-8", newline="", opener=partial(os.open, mode=0o600)) as file:
            file.writelines(f"{json.dumps(record, ensure_ascii=False)}\n" for record in records)
            file.flush()
            os.fsync(file.fileno())
        os.replace(staged, path)
    except OSError as error:
        with suppress(OSError):
            os.unlink(staged)
        raise WriteFailed(f"Cannot write {path}: {error.strerror}. Name a file in a folder with room.") from None
    return report


def _read(path: str) -> dict[str, str]:
    texts: dict[str, str] = {}
    header, number = None, 0
    try:
        with open(path, encoding="utf-8-sig") as file:
            for number, line in enumerate(iter(partial(file.readline, LINE_CHARS), ""), 1):
                if not line.strip():
                    continue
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
        raise Unreadable(
            path, f"holds {len(texts)} files, but its header says {header.get('files')!r}. Is it cut short?"
        )
    return texts


def _merge(key: str, theirs: str, ours: str | None) -> Outcome:
    return Outcome(ours).take(key, None, theirs)


def import_all(writer: Writer, path: str, dry_run: bool) -> Transfer:
    """Adds to what is here, and deletes nothing. The file is read whole before anything is written."""
    texts, report = _read(path), Transfer(path, dry_run)
    here = LocalFiles(writer.places, everything=True)
    local, arrivals = here.scan(), []
    for key, text in texts.items():
        try:
            if fault := local.skipped.get(key) or keys.fault_in(key, text):
                raise Unreadable(key, fault)
            arrivals.append(Arrival(key, here.path(key, local), partial(_merge, key, text)))
        except Unreadable as error:
            report.skipped[key] = error.reason
    land(writer, arrivals, f"Import {os.path.basename(path)}", report)
    return report.tidied()
