import pytest

from plainbrain.text.likeness import Statement, is_repeat, opposed, overlap, turned_round
from plainbrain.text.words import content_words


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("Always run the tests.", "run tests", True),
        ("Don't push to `main`", "**Never push to main**", True),
        ("Run pytest with -v", "Run pytest with -V", False),
        ("Use pnpm, not npm", "Use npm, not pnpm", False),
        ("Push to main", "Never push to main", False),
        ("", "", False),
    ],
)
def test_only_the_same_words_are_a_repeat(first, second, expected):
    assert is_repeat(first, second) is expected


@pytest.mark.parametrize(
    ("first", "second", "share"),
    [
        ("Always use pnpm 2026-01-02", "Never pnpm", 1),
        ("pnpm workspace", "pnpm cache", 1 / 3),
        ("always", "always", 0),
    ],
)
def test_overlap_counts_topic_words(first, second, share):
    assert overlap(Statement(first), Statement(second)) == share


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("Always squash commits", "Never squash commits", True),
        ("Use pnpm instead of npm", "Use npm", True),
        ("Mocks are forbidden", "Use mocks", True),
        ("Never squash commits", "Don't squash commits", False),
        ("Ask before deleting branches", "Never delete branches", False),
    ],
)
def test_a_ban_opposes_a_request(first, second, expected):
    assert opposed(Statement(first), Statement(second)) is expected
    assert opposed(Statement(second), Statement(first)) is expected


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("The cache is shared", "The cache is not shared", True),
        ("Enable the cache", "Disable the cache", True),
        ("The proxy port is 80", "The proxy port is 81", True),
        ("Use pnpm, not npm", "Use npm, not pnpm", True),
        ("Phase 2 ships", "Phase 3 ships", False),
        ("Run lint and tests", "Run tests and lint", False),
        ("Enable the cache", "Enable the cache", False),
    ],
)
def test_turned_round(first, second, expected):
    assert turned_round(content_words(first), content_words(second)) is expected
