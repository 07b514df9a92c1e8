import pytest
from hypothesis import given
from hypothesis import strategies as st

from plainbrain.text.dashes import plain

CHANGED = {
    "Use pnpm — never npm": "Use pnpm -- never npm",
    "Use pnpm—never npm": "Use pnpm -- never npm",
    "Use pnpm – never npm": "Use pnpm -- never npm",
    "Ports 3000–3010, Mon–Fri, 10 – 20 ms, –5 C": "Ports 3000-3010, Mon-Fri, 10 - 20 ms, -5 C",
    "— one —\r\n  — two": "-- one --\r\n  -- two",
    '`a — b` — it\'s "c — d"': '`a — b` -- it\'s "c — d"',
    "It broke today—again.": "It broke today -- again.",
}
KEPT = [
    "See logs/today/a.log, today.md and https://example.test/a–b?when=today",
    "Open ~/notes/a–b and [[today]]",
    'The user said "ship it today — or tomorrow"',
    "It prints 'can't renew — try tomorrow'",
    "> ship it today — please",
    "```sh\ndate -d yesterday # —\n```",
    "~~~\nunclosed — today",
]


@pytest.mark.parametrize(("text", "expected"), CHANGED.items())
def test_dashes_become_plain(text, expected):
    assert plain(text) == expected
    assert plain(expected) == expected


@pytest.mark.parametrize("text", KEPT)
def test_code_and_quotations_are_kept(text):
    assert plain(text) == text


@given(
    st.lists(st.sampled_from([*CHANGED, *KEPT, " ", "\n", "\r\n", '"', "`", "laſt week", "FRİDAY", "on "])).map("".join)
)
def test_lines_are_kept(text):
    assert plain(text).count("\n") == text.count("\n")
