"""A line that `compact` moves is still read under the headings and the lead-in that it had."""

from helpers import note, write
from plainbrain.formats.outline import Outline


def headings_in(*paths):
    """What governs each bullet of these files, by its text."""
    found = {}
    for path in paths:
        lines = path.read_text().splitlines()
        found |= {lines[block.start]: block.heading for block in Outline(lines).blocks() if block.bullet}
    return found


def pointers(folder, stem, count):
    for n in range(count):
        note(folder, f"{stem}-{n}", f"About {stem} {n}")
    return "".join(f"- [{stem} {n}]({stem}-{n}.md) - about it\n" for n in range(count))


def test_lines_in_the_second_file_keep_their_headings_and_lead_ins(brain, brain_dir):
    index = write(brain_dir / "INDEX.md", "# Index\n")
    expected = {}
    for round in "ab":
        plain, stale, never = (pointers(brain_dir, f"{stem}{round}", 80) for stem in ("plain", "stale", "never"))
        added = f"\n## Git\n\n{plain}\nThese no longer hold:\n\n{stale}\n## Never do\n\n### Git\n\n{never}"
        expected |= headings_in(write(brain_dir.parent / "added.md", added))
        write(index, index.read_text() + added)
        brain.upkeep.compact()
        found = headings_in(index, brain_dir / "INDEX-more.md")
        assert len(index.read_text().splitlines()) <= 200
        assert {
            line: found[line].removeprefix("Index > ").removeprefix("More of INDEX.md > ") for line in expected
        } == expected


def test_a_topic_file_keeps_the_outer_heading_and_the_index_keeps_a_lead_in(brain, brain_dir):
    block = "- Push to main\n  even for a typo\n  or a revert\n"
    text = f"# Index\n\n## Never do\n\n### Git\n\nOn a Friday:\n\n{block}{pointers(brain_dir, 'rebase', 1)}"
    index = write(brain_dir / "INDEX.md", text)
    before = headings_in(index)
    brain.upkeep.compact()
    (hit,) = [hit for hit in brain.recall("push to main") if hit.form == "note"]
    assert hit.description.startswith("Never do: Git")
    after = headings_in(index, brain_dir / hit.file)
    assert all(after[line].endswith("Never do > Git > On a Friday") for line in before)
