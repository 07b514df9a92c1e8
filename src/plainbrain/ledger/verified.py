"""The "Last verified" dates of a ledger's index."""

from __future__ import annotations

import os
from collections.abc import Collection

from plainbrain.errors import Unreadable
from plainbrain.formats.ledger import grammar, tables
from plainbrain.formats.ledger.grammar import Entry
from plainbrain.ledger import locations
from plainbrain.ledger.files import LedgerFiles


def date_in_index(ledger: LedgerFiles, files: Collection[str]) -> set[str]:
    """Put today's date in the index's block for each of these files, named in lower case. Return those with a block."""
    index = ledger.plan.open(ledger.path("index.md"))
    today = ledger.plan.context.today()
    blocks = [block for block in tables.verified(index.lines) if block[0] in files]
    for _, date, line in blocks:
        if date < today:
            index.splice(line, line + 1, [f"**Last verified:** {today}"])
    return {file for file, _, _ in blocks}


def date_touched_logs(ledger: LedgerFiles, session: str) -> None:
    """Date the logs that have an entry from today, or one that the ledger's session `session` added or settled."""
    today = ledger.plan.context.today()

    def is_touched(entry: Entry) -> bool:
        stamps = (entry.fields.get(grammar.key(label), "") for label in (entry.kind.session, "Status") if label)
        return entry.date == today or session in grammar.ids_in(" ".join([entry.id, entry.date_as_written, *stamps]))

    try:
        paths = {entry.path for entry in ledger.all_entries() if is_touched(entry)}
        if paths and not grammar.conflict_line(ledger.plan.open(ledger.path("index.md")).lines):
            files = {os.path.basename(path).lower() for path in paths if not locations.is_archive(path)}
            date_in_index(ledger, files)
    except Unreadable as error:  # a date is not worth failing for
        ledger.plan.warnings.append(f"The index's dates were left as they are. {error}")
