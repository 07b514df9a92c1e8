"""Erasing a purged memory from what sessions leave in our state."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from plainbrain import desks, folders
from plainbrain.places import Places
from plainbrain.sessions import context, cue_store, log, observations, spool

Test = Callable[[str], bool]


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _texts(inner)


def _blanked(value: object, holds: Test) -> object:
    """The value less each text that holds it: gone from a list, empty anywhere else."""
    if isinstance(value, dict):
        return {key: _blanked(inner, holds) for key, inner in value.items()}
    if isinstance(value, list):
        return [_blanked(inner, holds) for inner in value if not (isinstance(inner, str) and holds(inner))]
    return "" if isinstance(value, str) and holds(value) else value


def _erase_in(file: Path, holds: Test, whole_records: bool) -> None:
    lines = file.read_bytes().decode(errors="replace").splitlines()
    kept = []
    for line in lines:
        try:
            record = json.loads(line)
        except ValueError:  # torn by a crash
            record = line
        if not any(map(holds, _texts(record))):
            kept.append(line)
        elif not whole_records and isinstance(record, dict):
            kept.append(json.dumps(_blanked(record, holds)))
    if kept != lines and not kept:
        file.unlink()
    elif kept != lines:
        staged = Path(folders.private_file(f"{file}.erasing"))
        staged.write_text("".join(f"{line}\n" for line in kept), encoding="utf-8")
        folders.replace(staged, file)


def erase(places: Places, holds: Test) -> None:
    """Drop the cues, observations, jobs, notes and context, of every repo, for whose text `holds` is true."""
    for module in (cue_store, observations, spool, desks, context, log):
        for file in sorted(Path(module.folder(places)).rglob("*")):
            with suppress(FileNotFoundError):  # a worker has just finished with it
                if file.is_file():
                    _erase_in(file, holds, whole_records=module in (cue_store, observations, spool))
