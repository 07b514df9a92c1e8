import pytest
from hypothesis import given
from hypothesis import strategies as st

from plainbrain.sync.merging.lines import line_ids, merge_lines

CASES = {
    "two appends": ("# I\n- a\n", "# I\n- a\n- b\n", "# I\n- a\n- c\n", "# I\n- a\n- b\n- c\n"),
    "the same append": ("- a\n", "- a\n- b\n- c\n", "- a\n- b\n- d\n", "- a\n- b\n- c\n- d\n"),
    "delete beside edit": ("- a\n- b\n- c\n", "- a\n- c\n", "- a\n- b\n- C\n", "- a\n- C\n"),
    "edit outlives delete": ("- a\n- b\n", "- a\n", "- a\n- B\n", "- a\n- B\n"),
    "a line stays in its section": (
        "## A\n- a\n",
        "## A\n- a\n\n## B\n- b\n",
        "## A\n- a\n- a2\n",
        "## A\n- a\n- a2\n\n## B\n- b\n",
    ),
    "entries stay whole": (
        "# T\n",
        "# T\n\n## One\nState: open\n",
        "# T\n\n## Two\nState: open\n",
        "# T\n\n## One\nState: open\n\n## Two\nState: open\n",
    ),
    "the same new heading": ("# L\n", "# L\n\n## Day\n- a\n", "# L\n\n## Day\n- b\n", "# L\n\n## Day\n- a\n- b\n"),
    "fences stay paired": ("x\n", "x\n```\na\n```\n", "x\n```\nb\n```\n", "x\n```\na\n```\n```\nb\n```\n"),
    "code blocks stay whole": (
        "x\n",
        "x\n```\ncd app\nmake\n```\n",
        "x\n```\ncd app\nnpm ci\n```\n",
        "x\n```\ncd app\nmake\n```\n```\ncd app\nnpm ci\n```\n",
    ),
    "a table keeps its head": (
        "x\n",
        "x\n\n| a |\n|---|\n| 1 |\n",
        "x\n\n| a |\n|---|\n| 2 |\n",
        "x\n\n| a |\n|---|\n| 1 |\n| 2 |\n",
    ),
    "a line that ends two entries": (
        "x\n",
        "x\n\nOne\nState: open\n",
        "x\n\nTwo\nState: open\n",
        "x\n\nOne\nState: open\n\nTwo\nState: open\n",
    ),
    "no base": (None, "# I\n\n- a\n\n## U\n", "# I\n\n- b\n\n## U\n", "# I\n\n- a\n- b\n\n## U\n"),
    "our line ends": ("- a\n", "\ufeff- a\r\n- b", "- a\n- c\n", "\ufeff- a\r\n- b\r\n- c\r\n"),
}


@pytest.mark.parametrize(("base", "ours", "theirs", "merged"), CASES.values(), ids=CASES)
def test_merges(base, ours, theirs, merged):
    result = merge_lines(base, ours, theirs)
    assert (result.text, result.rivals) == (merged, ())


def test_a_line_changed_on_both_sides_keeps_both_wordings():
    result = merge_lines("- port 1\n- x\n", "- port 2\n- x\n", "- port 3\n- x\n")
    assert (result.text, result.rivals) == ("- port 2\n- port 3\n- x\n", tuple(line_ids("- port 3")))


def test_a_line_that_only_they_changed_or_added_is_no_rival():
    """Accepting the proposal deletes the rivals."""
    theirs = "- a new task\n- port 3\n- host is beta\n- another task\n"
    result = merge_lines("- port 1\n- host is alpha\n", "- port 2\n- host is alpha\n", theirs)
    assert (result.text, result.rivals) == (f"- port 2\n{theirs}", tuple(line_ids("- port 3")))


TEXTS = st.lists(st.sampled_from(["", "## A", "## B", "- a", "- b", "- c", "  - d", "text", "```"]), max_size=8)


@given(TEXTS, TEXTS, TEXTS)
def test_no_added_line_is_lost_and_none_is_invented(base, ours, theirs):
    merged = set(merge_lines(*("".join(f"{x}\n" for x in side) for side in (base, ours, theirs))).text.splitlines())
    assert {*ours, *theirs} - {*base, "", "```"} <= merged <= {*ours, *theirs, ""}
