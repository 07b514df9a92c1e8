import difflib

from hypothesis import given
from hypothesis import strategies as st

from plainbrain.changes import comparing

LINES = st.lists(st.sampled_from(["", "", *"abcdefgh"]), max_size=14)


@given(LINES, LINES)
def test_short_diff_is_difflibs(old, new):
    assert list(comparing.hunks(old, new, 2)) == list(difflib.unified_diff(old, new, n=2, lineterm=""))[2:]


@given(LINES, LINES)
def test_matching_by_unique_lines_turns_one_version_into_the_other(monkeypatch, old, new):
    monkeypatch.setattr(comparing, "SHORT", 0)
    steps = comparing.LineMatcher(old, new).get_opcodes()
    assert [line for _, a, b, _, _ in steps for line in old[a:b]] == old
    assert [line for tag, a, b, c, d in steps for line in (old[a:b] if tag == "equal" else new[c:d])] == new


def test_changes_spread_through_a_long_file():
    old = [f"line {n}" for n in range(20_000)]
    new = [f"{line}!" if n % 2 else line for n, line in enumerate(old)]
    assert [line[1:] for line in comparing.hunks(old, new, 0) if line[0] == "+"] == new[1::2]
