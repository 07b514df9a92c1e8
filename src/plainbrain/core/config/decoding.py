"""Decoding a file of ours that people also edit by hand. Light."""

from __future__ import annotations

import codecs

LOST = "\ufffd"  # stands for bytes that were not UTF-8


def decode(data: bytes) -> tuple[str, int]:
    """As much of the text as can be had, and the first line that is not UTF-8, or 0."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16", "replace").replace("\0", ""), 1
    # Windows PowerShell's `>>` appends UTF-16, in which each ASCII letter comes with a zero byte.
    marked = data.replace(b"\0", b"\xff")
    try:
        return marked.decode("utf-8").removeprefix("\ufeff"), 0
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
    return data.replace(b"\0", b"").decode("utf-8-sig", "replace"), line
