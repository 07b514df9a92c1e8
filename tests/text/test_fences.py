import pytest
from hypothesis import given
from hypothesis import strategies as st

from plainbrain.text.fences import change_prose, fence_for, in_code, opening


@pytest.mark.parametrize(
    ("line", "fence"), [("```sh", "```"), ("  ~~~~ a`b", "~~~~"), ("```span```", ""), ("``", ""), ("a ```", "")]
)
def test_opening(line, fence):
    assert opening(line) == fence


@pytest.mark.parametrize(
    ("lines", "code"),
    [
        (["a", "```sh", "b", "```", "c"], [1, 2, 3]),
        (["````", "```", "~~~~", "`````", "c"], [0, 1, 2, 3]),
        (["```", "``` not the end", "```"], [0, 1, 2]),
        (["```", "never closed", "~~~", "b", "~~~"], [2, 3, 4]),
        ([], []),
    ],
)
def test_lines_in_code(lines, code):
    assert in_code(lines) == [n in code for n in range(len(lines))]


@given(st.text("`~a \n"))
def test_nothing_breaks_out_of_its_fence(text):
    fence = fence_for(text)
    *block, after = in_code([fence, *text.split("\n"), fence, "prose"])
    assert all(block)
    assert not after


def test_a_change_to_prose_spares_code():
    assert change_prose("a `b` c\n```\nd\n```\ne", str.upper) == "A `b` C\n```\nd\n```\nE"
