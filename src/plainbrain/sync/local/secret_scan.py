"""The last look for secrets before a file leaves the machine: our scrubber, then Kingfisher's offline rules."""

from __future__ import annotations

import json
import re

from plainbrain.core.scrub import masked, scanner, scrub


def _decoded(line: str) -> str:
    """A record's values, since escapes hide a secret and a field called `key` looks like one."""
    try:
        record = json.loads(line.lstrip("\ufeff"), strict=False)
    except (ValueError, RecursionError):
        return line
    if not isinstance(record, dict):
        return line
    return "\n".join(map(str, record.values()))


def secrets_in(key: str, text: str) -> list[str]:
    """What kinds of secret the file holds, never their values."""
    if key.endswith(".jsonl"):
        text = "\n".join(map(_decoded, text.split("\n")))
    # The scrubber drops a private span unread, but an export holds it.
    ours = scrub(re.sub(r"(?i)<(?=/?private)", " ", text), identifiers=False).rotate
    return list(ours) or sorted({name for _, _, name in scanner.find(masked(text))})


def held_back(key: str, text: str, path: str) -> str:
    """Why the file at this path must stay behind; or nothing."""
    secrets = ", ".join(secrets_in(key, text))
    return secrets and f"it holds a secret ({secrets}). Take that out of {path}, or pass `--allow` with that path"
