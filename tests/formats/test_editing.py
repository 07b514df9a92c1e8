"""Edits to a user's file touch only the lines concerned."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plainbrain.formats import changelog, entries, index_file, json_text, live
from plainbrain.formats.document import Document

BLOCK = "<!-- BEGIN:tool -->\n## Conventions\n- generated\n<!-- END:tool -->"
PIECES = [
    *("# Title", "## Conventions", "## Project", "### Deep", "Setext\n------", "", "", "---", "- bullet", "* star"),
    *("  - nested", "1. step", "prose é 用户\x0c\u2028", "```\n## fenced\n- code\n```", "```open", "<!-- note -->"),
    *("## [1.2.0] - 2026-01-01", "## [Unreleased]", "- [a](a.md) - hook", "\ttab  ", BLOCK),
]


@st.composite
def files(draw):
    lines = "\n".join(draw(st.lists(st.sampled_from(PIECES), max_size=12))).split("\n")
    ends = draw(st.sampled_from([["\n"], ["\r\n"], ["\n", "\r\n"]]))
    text = "".join(line + draw(st.sampled_from(ends)) for line in lines)
    return draw(st.sampled_from(["", "\ufeff"])) + (text if draw(st.booleans()) else text.rstrip("\r\n"))


EDITS = {
    "rule": lambda document: entries.file_bullet(document, "NEW words", "Conventions"),
    "index": lambda document: index_file.add(document, "project", ["NEW words"]),
    "status": lambda document: live.add_status(document, "shop", "OPEN", "NEW words", "2026-01-02"),
    "todo": lambda document: live.add_todo(document, "Idea", "Parked", "NEW words", "2026-01-02", ""),
    "changelog": lambda document: changelog.add(document, "NEW words"),
}


@pytest.mark.parametrize("edit", EDITS)
@given(text=files())
def test_additions_keep_every_byte(edit, text):
    document = Document(text)
    assert document.text == text
    EDITS[edit](document)
    after = iter(document.text.removeprefix("\ufeff").encode().splitlines(keepends=True))
    for line in text.removeprefix("\ufeff").encode().splitlines(keepends=True):
        assert any(other == line or (other.rstrip(b"\r\n") == line) for other in after)
    assert document.text.startswith("\ufeff") == text.startswith("\ufeff")
    assert sum("NEW words" in memory.body for memory in entries.read(document.lines, "rule")) == 1
    if "```open" not in text:
        assert "\n".join(document.lines).count(BLOCK) == text.replace("\r\n", "\n").count(BLOCK)
    if "\r\n" in text and "\n" not in text.replace("\r\n", ""):
        assert "\n" not in document.text.replace("\r\n", "")


def test_rule_goes_under_the_nearest_section_in_its_bullet_style():
    document = Document("# App\n\n## Testing\n\n* Use pytest.\n  Always.\n\nSee the wiki.\n\n## Git\n\n- Rebase.\n")
    entries.file_bullet(document, "Tests never use the network", "Conventions")
    assert "* Use pytest.\n  Always.\n* Tests never use the network\n\nSee the wiki." in document.text


def test_text_can_neither_open_a_comment_nor_import_a_file():
    assert (
        entries.inline("see @~/.ssh/config\n<!-- and `@a/b`, me@x.y")
        == "see `@~/.ssh/config` &lt;!-- and `@a/b`, me@x.y"
    )


@pytest.mark.parametrize(
    ("before", "expected"),
    [
        (
            "## [Unreleased]\n\n- x\n\n## [1.2.0] - 2026-01-01\n",
            "- x\n\n## [1.2.1] - TBD\n\n### Changed\n\n- New\n\n## [1.2.0]",
        ),
        ("## 1.14.5 (TBD)\n\n### Changes\n\n* old\n\n## 1.14.4\n", "* old\n* New\n\n## 1.14.4"),
        ("# Log\n\n## v0.0.3. (2025-08-11)\n- a\n", "# Log\n\n## v0.0.4 - TBD\n"),
        ("## [1.1.0] - TBD\n\n- a\n\n[1.1.0]: https://example.test\n", "- New\n\n[1.1.0]: "),
        ("## 2.0.0 (March 2, 2026): the next step\n\n## 1.0.0 - 2026-01-01\n", "## 2.0.1 - TBD"),
        ("# Changelog\n", "## [0.1.0] - TBD"),
    ],
)
def test_changelog_entry_goes_under_a_concrete_next_version(before, expected):
    changelog.add(document := Document(before), "New")
    assert expected in document.text
    changelog.add(document, "Another")
    assert document.text.count("TBD") == 1


def test_status_keeps_the_files_own_date_line_and_words():
    document = Document("# Status\n\n**Last Updated**: Phase 1 done!\n")
    live.add_status(document, "shop", "OPEN", "a", "2026-01-02")
    live.add_status(document, "shop", "BLOCKED", "b", "2026-01-03")
    assert document.text == (
        "# Status\n\n**Last Updated**: 2026-01-03 (shop) Phase 1 done!\n\n"
        "## shop (2026-01-03) -- BLOCKED\n\n- 2026-01-02: a\n- 2026-01-03: b\n"
    )


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("Last updated: 2 January 2026", "Last updated: 2026-01-03 (shop)"),
        ("**Last updated: 2026-01-02 14:30 UTC**", "**Last updated: 2026-01-03 (shop)**"),
        ("> Last updated: 2026/01/02 (a) by Ann (QA)", "> Last updated: 2026-01-03 (shop) by Ann (QA)"),
    ],
)
def test_status_as_people_write_it(before, after):
    document = Document(f"{before}\n\n## Shop\xa0(2026-01-02) — OPEN\n\n*\xa0Jan 2, 2026: a\n")
    live.add_status(document, "shop", "DONE", "b", "2026-01-03")
    assert document.text == f"{after}\n\n## shop (2026-01-03) -- DONE\n\n*\xa0Jan 2, 2026: a\n* 2026-01-03: b\n"
    assert [memory.created for memory in live.read(document.lines, "status")] == ["2026-01-02", "2026-01-03"]


def test_checkbox_list_reads_as_open_and_done_items():
    found = live.read(["# Plan", "- [ ] write docs", "- [x] ship it"], "todo")
    assert [(memory.body, memory.active) for memory in found] == [("write docs", True), ("ship it", False)]


VALUES = st.recursive(st.text(max_size=4) | st.integers(), lambda inner: st.lists(inner, max_size=3), max_leaves=5)


@given(st.dictionaries(st.text(max_size=3), VALUES, max_size=3), st.sampled_from([None, 2, 4, "\t"]), VALUES)
def test_json_addition_is_valid_and_exactly_reversible(values, indent, new):
    text = json.dumps(values, indent=indent) + "\n"
    added = json_text.add(text, (), new, "the key")
    assert json.loads(added) == {**values, "the key": new}
    assert json_text.remove(added, ("the key",)) == text
