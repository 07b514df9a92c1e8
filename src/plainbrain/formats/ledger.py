from collections.abc import Sequence

from plainbrain.formats import entries
from plainbrain.memory import Memory


def read(lines: Sequence[str], file: str) -> list[Memory]:
    return entries.read(lines, "ledger")
