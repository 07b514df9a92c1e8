"""What HEAD points at in a repository that keeps its refs as reftables. Light.

Starting git would slow every hook, and a git before 2.45 cannot read these files. The format is described at
https://git-scm.com/docs/reftable.
"""

from __future__ import annotations

import os

from plainbrain.core.folders import read_start

HEADER_BYTES = {1: 24, 2: 28}  # by version; the second adds the name of the hash
START_BYTES = 65_536  # refs are sorted by name, so HEAD is among the first few
# What a ref points at.
ONE_HASH = 1
TWO_HASHES = 2
SYMBOLIC = 3


def head(git_dir: str) -> str:
    """Such as `refs/heads/main`. Empty if HEAD is detached or cannot be read."""
    folder = os.path.join(git_dir, "reftable")
    for _ in range(3):
        try:
            return _newest_head(folder)
        except FileNotFoundError:
            continue  # git merged its tables while we read
        except (OSError, LookupError, ValueError):
            break
    return ""


def _newest_head(folder: str) -> str:
    for name in reversed(read_start(os.path.join(folder, "tables.list")).split()):
        with open(os.path.join(folder, name), "rb") as file:
            target = _head_in(file.read(START_BYTES))
        if target is not None:
            return target
    return ""


def _head_in(table: bytes) -> str | None:
    """None if the table does not mention HEAD."""
    at = HEADER_BYTES[table[4]]
    hash_bytes = 32 if table[24:at] == b"s256" else 20
    if table[at : at + 1] != b"r":
        return None
    block_end = int.from_bytes(table[at + 1 : at + 4])
    restarts = int.from_bytes(table[block_end - 2 : block_end])
    records_end = block_end - 2 - 3 * restarts
    at += 4
    name = b""
    while at < records_end and name < b"HEAD":
        shared, at = _varint(table, at)
        length_and_kind, at = _varint(table, at)
        length, kind = divmod(length_and_kind, 8)
        name = name[:shared] + table[at : at + length]
        _, at = _varint(table, at + length)  # the update index
        target = b""
        if kind == SYMBOLIC:
            length, at = _varint(table, at)
            target = table[at : at + length]
            at += length
        elif kind in (ONE_HASH, TWO_HASHES):
            at += kind * hash_bytes
        if name == b"HEAD":
            return target.decode("utf-8", "surrogateescape")
    return None


def _varint(table: bytes, at: int) -> tuple[int, int]:
    """The number that starts at `at`, and where the next field starts."""
    value = table[at] & 0x7F
    while table[at] & 0x80:
        at += 1
        value = ((value + 1) << 7) | (table[at] & 0x7F)
    return value, at + 1
