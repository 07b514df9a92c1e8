"""Editing JSON with comments, and TOML, by the byte."""

import json
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plainbrain.core.json_comments import blanked
from plainbrain.formats import json_text, toml_text

GAPS = st.lists(st.sampled_from([" ", "\n", "\n  ", "\t", ' // a, "}\n', "/* {,\n */", "/**/"]), max_size=3).map(
    "".join
)


@given(st.lists(GAPS, min_size=8, max_size=8), st.integers(0, 2), st.permutations(["x", "y"]))
def test_members_come_and_go_among_comments(gaps, members, order):
    a, b, c, d, e, f, g, h = gaps
    inside = ",".join([f'{b}"a"{c}:{d}"//"{e}', f'{f}"b": [1]'][:members])
    text = before = f"{a}{{{inside}{g}}}{h}"
    for key in "xy":
        text = json_text.add(text, (), {"k": [1]}, key, comments=True)
    assert json.loads(blanked(text)) == {**json.loads(blanked(before)), "x": {"k": [1]}, "y": {"k": [1]}}
    for key in order:
        text = json_text.remove(text, (key,), comments=True)
    assert text == before


@pytest.mark.parametrize("text", ['{"a": 1, // c\n"x": 2}', '{"a": 1, "x": 2 /* c */}', '{"x": 2, // c\n"a": 1}'])
def test_comment_that_the_user_put_beside_our_member_stays(text):
    left = json_text.remove(text, ("x",), comments=True)
    assert json.loads(blanked(left)) == {"a": 1} and " c" in left


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("a = 1\n\n[s.us]\nb = [\n  1,\n]\n\n[s.us.env]\nc = 1\n\n# Theirs\n[t]\n", "a = 1\n\n# Theirs\n[t]\n"),
        ('[s."us"]\nb = 1\n[s.user]\nb = 2\n', "[s.user]\nb = 2\n"),
        ("[s]\nus = {b = 1}\nthem = 2 # c\n", "[s]\nthem = 2 # c\n"),
        ('a = """\n[s.us]\n"""\n[s.us]\nb = 1\n', 'a = """\n[s.us]\n"""\n'),
    ],
)
def test_table_is_removed_however_it_is_written(text, left):
    assert toml_text.remove_table(text, ("s", "us")) == left
    assert tomllib.loads(toml_text.add_table(left, ("s", "us"), {"b.c": "\\"}))["s"]["us"] == {"b": {"c": "\\"}}
