import pytest
from hypothesis import given
from hypothesis import strategies as st

from plainbrain.formats.document import Document
from plainbrain.formats.ledger import reading as ledger
from plainbrain.formats.ledger import rendering as ledger_text
from plainbrain.formats.ledger.grammar import KINDS, scan

LOG = """\
# Decisions

**Last entry:** _(none yet)_

---

<!-- Copy this:
<!-- and mind the dash -->
## DEC-800 — In a comment

```md
## DEC-900 — In a fence
**Status:** in-progress
<!-- optional -->
-->
```
-->

## Gotchas

### G-001 — Zip drops empty folders

**Symptom:**
The export lacked logs/.

## DEC-001 — Invoices in CSV

**Date:** 2026-01-02
**Session:** S-early
**Status:** active

**Context:**
We needed something.

**Decision:**
One CSV file
for each customer.

### A remark

```
## DEC-901 — Quoted
```

---

## DEC-002 - Invoices in SQLite
**Supersedes:** DEC-1
**Decision:** One SQLite file.
"""


def read(text, file="decisions.md"):
    return {memory.name: memory for memory in ledger.read(Document(text).lines, file)}


@pytest.mark.parametrize(
    "text",
    [
        LOG,
        LOG.replace("\n", "\r\n"),
        "\ufeff" + LOG.rstrip(),
        LOG.replace("\n", "  \n"),
        LOG.replace("\n## ", "\n ##\xa0"),
    ],
)
def test_entries_are_known_by_id_and_samples_are_not_entries(text):
    found = read(text)
    assert {name: memory.status for name, memory in found.items()} == {
        "G-001": "active",
        "DEC-001": "superseded",
        "DEC-002": "active",
    }
    old = found["DEC-001"]
    assert old.body.startswith("One CSV file\nfor each customer.\n\n")
    assert (old.description, old.created, old.fields["session"]) == ("Invoices in CSV", "2026-01-02", "S-early")
    assert (old.line, old.end_line, old.fields["superseded_by"]) == (26, 43, "DEC-002")


@pytest.mark.parametrize(
    ("id", "status", "active"),
    [
        ("BL-001", "open", True),
        ("BL-001", "In progress (S-002)", True),
        ("BL-001", "done (S-004, v1.2)", False),
        ("BL-001", "**Dropped**", False),
        ("G-001", "obsolete (fixed upstream)", False),
        ("Q-001", "resolved (see DEC-004)", False),
        ("Q-001", "abandoned (moot)", False),
        ("S-001", "paused (closed 2026-01-02 10:00)", True),
        ("S-001", "achieved", False),
        ("GC-001", "superseded (by GC-002)", False),
    ],
)
def test_statuses(id, status, active):
    assert read(f"## {id} — A title\n**Status:** {status}\n")[id].active is active


def test_a_charter_is_read_by_section_and_a_card_as_one():
    charter = "# Charter\n\n**Project:** shop\n\n## Goal\n\nInvoices.\n\n## Stakeholders\n\n_TBD_\n"
    assert {name: memory.body for name, memory in read(charter, "charter.md").items()} == {"charter-goal": "Invoices."}
    card = "# Module: tax\n\n**Source path:** `tax/`\n**Status:** stable\n\n## Purpose\n\nRounds VAT.\n"
    assert read(card, "modules/tax.md")["module-tax"].description == "Module tax: Rounds VAT."
    assert not read(card, "modules/tax-archived-2025.md")["module-tax-archived-2025"].active
    assert not read(card, "modules/_template.md") and not read(LOG, "index.md")


PIECES = ["\n", "\r", "\u2028", " ", "x", "## DEC-009 — x", "**Status:** done", "**Supersedes**: DEC-001", "```", "~~~"]
PIECES += ["<!--", "-->", "`", "---", "supersedes: DEC-001", "# Top", "**Rule** (x)", "<<<<<<< HEAD"]


@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_no_text_can_forge_or_hide_an_entry_or_a_field(text):
    fields = {"Status": "active", "Date": f"x{text}", "Context": f"{text}x", "Consequences": [f"{text}x"]}
    lines = [line for id in ("DEC-001", "DEC-002") for line in ledger_text.entry_lines(KINDS["DEC"], id, text, fields)]
    found = scan(Document("\n".join(lines)).lines)
    assert [(entry.id, entry.status) for entry in found] == [("DEC-001", "active"), ("DEC-002", "active")]
    assert all(list(entry.lines) == ["date", "status", "context", "consequences"] for entry in found)


def test_escaped_text_reads_back_as_it_was_given():
    text = "Run this:\n```sh\n# as root\nmake\n```\n## Then\n**Note:** <!-- wait -->"
    lines = ledger_text.entry_lines(KINDS["DEC"], "DEC-001", "Build", {"Decision": text})
    assert "# as root" in lines
    assert ledger.read(lines, "decisions.md")[0].body == text
