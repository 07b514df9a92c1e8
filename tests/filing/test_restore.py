"""What was forgotten goes back where it stood."""

import pytest

from helpers import note, run, snapshot, write

STATUS = (
    "# Status\n\n> Last updated: 2026-01-05 (Deploy)\n\n## Billing (2026-01-02) -- BLOCKED\n{tag}\n\n"
    "- 2026-01-02: The zebra export waits for the bank\n\n## Deploy (2026-01-05) -- DONE\n\n- 2026-01-05: It is live\n"
)
FILES = {
    "only bullet of a topic": ("STATUS.md", STATUS),
    "among others": ("STATUS.md", "# Status\n\n## Open\n\n* One\n* The zebra\n  * nested\n* Three\n"),
    "a whole section": ("TODO.md", "# Todo\n\n## Zebra mode\n{tag}\n\n**Status**: Parked\n\n- A zebra\n\n## Next\n"),
    "a box": ("TODO.md", "# Todo\n\n## Soon\n- [ ] Feed the zebra\n\n## Later\n- [ ] Paint\n"),
    "a step": ("CLAUDE.md", "## Release\r\n\r\n1. Tag\r\n2. Call the zebra\r\n3. Push\r\n\r\n## Notes\r\n"),
    "a paragraph": ("CLAUDE.md", "### Notes\n\n- One\n\n## B\n\n### Notes\n\nMind the zebra.\n\nAnd the gnu.\n"),
    "an index's fact": ("INDEX.md", "# Index\n\n## Zoo\n\n- The zebra bites\n- [Gnu](gnu.md)\n"),
    "a log": ("daily/2026-01-02.md", "# 2026-01-02\n\n## shop\n{tag}\n\n- 09:00 Failed: the zebra\n- 10:00 Done: it\n"),
    "the last paragraph": ("CLAUDE.md", "## Notes\n\nMind the gnu.\n\nMind the zebra.\n"),
    "the last bullet": ("CLAUDE.md", "## Notes\n\nMind the gnu.\n\n## Zoo\n\n- Mind the zebra\n"),
    "the last topic": ("STATUS.md", "# Status\n\n- One\n\n## Zebra (2026-01-02) -- OPEN\n\n- The zebra\n"),
    "a lesson amid a list": (
        "lessons.md",
        "# Lessons\n\n## 2026-01-02 — Git\n\n**Rule**: Ask\n\n## 2026-01-03 — Zoo\n\n**Rule**: Starve no zebra\n\n"
        + "".join(f"{n}. **Run check {n} before each push.**\n\n" for n in range(2, 9))
        + "## 2026-01-04 — CI\n\n**Rule**: Wait\n",
    ),
    "a lesson": (
        "lessons.md",
        "# Lessons\n\n### 2026-01-02 — Zoo\n<!-- session: a1 -->\n**Mistake**: Fed it\n**Rule**: Starve no zebra\n\n"
        "---\n\n### 2026-01-03 — Git\n**Mistake**: Forced\n**Rule**: Ask\n",
    ),
}


def zebra(brain, **filters):
    (found,) = [memory for memory in brain.memories(**filters) if "zebra" in memory.body]
    return found


@pytest.mark.parametrize("format", ["markdown", "jsonl"])
@pytest.mark.parametrize("case", FILES)
def test_an_entry_comes_back_as_it_stood(brain, brain_dir, case, format):
    brain.configure("format", format)
    text = FILES[case][1].replace("{tag}", f"<!-- repo: {brain.context.repo_key} -->")
    path = write(brain_dir / FILES[case][0], text)
    old = zebra(brain)
    brain.forget(old.id, "by mistake")
    assert b"zebra" not in path.read_bytes()
    assert brain.upkeep.restore(zebra(brain, inactive=True).id).id == old.id
    stamp = f"{brain.context.today()} (restored an item)"
    assert path.read_bytes().decode() == text.replace("2026-01-05 (Deploy)", stamp)
    assert zebra(brain, inactive=True).id == old.id


def test_the_key_that_forgot_an_entry_restores_it(brain, brain_dir):
    path = write(brain_dir / "TODO.md", text := FILES["a box"][1])
    brain.forget(key := zebra(brain).key, "by mistake")
    brain.upkeep.restore(key)
    assert path.read_text() == text


def test_a_topic_that_has_moved_on_keeps_its_new_state(brain, brain_dir):
    path = write(brain_dir / "STATUS.md", STATUS.replace("{tag}\n", ""))
    brain.forget(name := zebra(brain).name, "by mistake")
    brain.remember("The bank has answered", kind="live-state", scope="all", topic="Billing", state="open")
    run("restore", name)
    text = path.read_text()
    assert text.count("## Billing") == 1 and "-- OPEN\n\n- 2026-01-02: The zebra export" in text


def test_a_status_file_that_is_gone_is_made_again(brain, brain_dir):
    path = write(brain_dir / "STATUS.md", STATUS.replace("{tag}\n", ""))
    brain.correct(old := zebra(brain).id, "The export has run")
    path.unlink()
    assert brain.upkeep.restore(zebra(brain, inactive=True).id).id == old
    assert "# Status\n\n## Billing (2026-01-02) -- BLOCKED\n\n- 2026-01-02: The zebra" in path.read_text()


def test_reopening_dates_the_file_or_the_section(brain, brain_dir):
    status = write(brain_dir / "STATUS.md", "> Last updated: 2026-01-05\n\n- [x] Paint shed\n")
    todo = write(brain_dir / "TODO.md", "## Gifts\n\n**Status**: Done (2026-01-05)\n")
    for name in ("paint-shed", "gifts"):
        brain.upkeep.restore(name)
    today = brain.context.today()
    assert status.read_text() == f"> Last updated: {today} (restored an item)\n\n- [ ] Paint shed\n"
    assert f"**Status**: Planned ({today})\n" in todo.read_text()


def test_a_forgotten_note_gets_its_own_index_line_back(brain, brain_dir):
    note(brain_dir, "fax", "The fax gateway drops the last page")
    index = write(brain_dir / "INDEX.md", text := "## Office\n\n- [Fax, again!](fax.md) - pad it\n\n## Reference\n")
    brain.forget("fax", "gone")
    brain.upkeep.restore("fax")
    assert index.read_text() == text


def test_a_secret_in_the_heading_is_not_copied(brain, brain_dir):
    token = "ghp_" + "a1B2c3D4e5" * 4
    path = write(brain_dir / "STATUS.md", f"## Token {token}\n\n- The zebra\n")
    brain.forget(zebra(brain).id, "gone")
    assert [file for file, data in snapshot(brain_dir).items() if token.encode() in data] == [path]
