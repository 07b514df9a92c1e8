import pytest

from plainbrain.formats import daily, lessons
from plainbrain.formats.document import Document


def read(text):
    return lessons.read(Document(text).lines)


STYLES = {
    "ours": "## 2026-03-02 — Cache\n**Mistake**: m\n**Root cause**: c\n**Rule**: {}\n",
    "colon inside": "### 2026-03-02: Cache key\n\n**Context:** m\n\n**Rule:** {}\n",
    "date last": "## Cache key (2026-03-02)\n\n**What happened.** m\n\n**The rule.** {}\n",
    "numbered": "### Lesson 4: Time zones\n**What happened:** m\n**Lesson:** {}\n",
    "ids": "### L-021: seed it\n- **Added:** 2026-03-02 (epic 4)\n- **Pattern:** m\n- **Lesson:** {}\n",
    "label headings": "## 2026-03-02: Cache\n\n### Problem\nm\n\n### Rule\n{}\n\n---\n",
    "arrow": "**LESSON: m → {}**\n",
    "no heading": "**Mistake**: m\n**Rule**: {}\n",
    "bare labels": "## Cache key\n- Problem: m\n- Rule: {}\n",
    "japanese": "## キャッシュ\n- **問題**: m\n- **原因**: c\n- **ルール**: {}\n",
    "korean": "## 캐시\n**문제**: m\n**원인**: c\n**재발 방지**: {}\n",
    "chinese": "## 缓存\n**场景**：m\n**原因**：c\n**解决**：f\n**预防**：{}\n",
    "german": "### 2026-03-02 — Cache\n\n**Kontext:** m\n\n**Fehler → Korrektur:** f\n\n**Regel:** {}\n",
}


@pytest.mark.parametrize("style", STYLES)
def test_labelled_styles_read_as_separate_lessons_and_can_be_rewritten(style):
    document = Document("# Lessons\n\n" + "\n".join(STYLES[style].format(rule) for rule in ("first", "second")))
    found = lessons.read(document.lines)
    assert [(each.fields["mistake"], each.description) for each in found] == [("m", "first"), ("m", "second")]
    assert all(each.created == ("2026-03-02" if "2026" in STYLES[style] else "") for each in found)
    assert read("\ufeff" + document.text.replace("\n", "\r\n").rstrip()) == found
    assert read(document.text.replace(" ", "\xa0")) == found
    lessons.rewrite(document, found[0], "better")
    assert [each.description for each in lessons.read(document.lines)] == ["better", "second"]


def test_bullets_are_lessons_under_the_title_a_day_or_a_topic():
    found = read(
        "# Lessons\n\nRead me first.\n\n- One\n  wraps\n\n## 2026-03-02\n- Two\n- Three\n\n## Tests\n1. Four\n2. Five\n"
    )
    assert [each.description for each in found] == ["One wraps", "Two", "Three", "Four", "Five"]
    assert [each.created for each in found] == ["", "2026-03-02", "2026-03-02", "", ""]
    assert [(each.line, each.end_line) for each in found[:2]] == [(5, 6), (9, 9)]


def test_lessons_under_a_dated_heading_take_its_date():
    found = read("## Old\n\n### 2026-04-17 — Intake\n\n#### A\n**Kontext:** x\n**Regel:** a\n\n#### B\nProse.\n")
    assert [(each.created, each.description) for each in found] == [("2026-04-17", "a"), ("2026-04-17", "B")]


def test_running_list_is_no_part_of_the_entry_above_it():
    found = read(
        "## 2026-03-02 — Timing\n\n**Rule.** Check the load.\n\n32. **Look at the index before a commit.** It bit.\n"
    )
    assert [each.description for each in found] == ["Check the load.", "Look at the index before a commit."]


@pytest.mark.parametrize(
    "text", ["", lessons.TEMPLATE, "## Corrections\n(none yet)\n", "# L\n\n```\n## DATE\n**Rule**: x\n```\n"]
)
def test_scaffolds_hold_no_lesson(text):
    assert read(text) == []


def test_new_entry_keeps_the_files_order_level_and_prose():
    document = Document("# L\n\n### 2026-03-02 — B\nText.\n\n### 2026-01-02 — A\nText.\n")
    lessons.add(document, "2026-04-01", "Deploy", "m", "c", "r")
    assert document.lines[2] == "### 2026-04-01 — Deploy"
    prose = Document("# L\n\nPin the base image.\n")
    lessons.add(prose, "2026-04-01", "Deploy", "m", "c", "r")
    assert [(each.description, each.category) for each in lessons.read(prose.lines)] == [
        ("Pin the base image.", ""),
        ("r", "deploy"),
    ]


def test_anothers_log_gives_kinds_by_heading():
    text = "# Monday\n\n## Built\n- [x] Cart\n\n"
    text += "## What failed\nThe import.\n\n## Decisions\n- SQLite\n\n## Not tried\n- Batching\n"
    found = daily.read(Document(text).lines, "2026-03-02")
    assert [each.fields["kind"] for each in found] == ["done", "failed", "decided", "next"]
    assert all(each.active and each.created == "2026-03-02" for each in found)


def test_rewritten_log_entry_keeps_its_time_and_kind():
    document = Document("- 09:30 Failed: Backfill timed out\n")
    daily.rewrite(document, daily.read(document.lines, "2026-03-02")[0], "Backfill ran out of memory")
    assert document.text == "- 09:30 Failed: Backfill ran out of memory\n"


@pytest.mark.parametrize("date", ["2026-5-17", "2026/05/17", "2026.05.17", "17.05.2026", "May 17, 2026", "17 May 2026"])
@pytest.mark.parametrize("heading", ["{} - Cache", "[{}] Cache", "Cache ({})"])
def test_a_date_in_any_clear_spelling_is_no_part_of_the_category(heading, date):
    (lesson,) = read(f"## {heading.format(date)}\n**Mistake**: m\n**Rule**: r\n")
    assert (lesson.created, lesson.category) == ("2026-05-17", "cache")
