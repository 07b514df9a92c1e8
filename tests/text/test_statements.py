import pytest

from plainbrain.text.statements import stated_in


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("From now on always use pnpm", "rule"),
        ("Never push to main. It deploys.", "rule"),
        ("You keep committing without running the tests", "correction"),
        ("We decided to use Postgres for billing", "decision"),
        ("Remember that we chose Postgres over MySQL", "decision"),
        ("Defer the dark theme until v2", "idea"),
        ("Open question: which queue do we run?", "question"),
    ],
)
def test_a_kind_that_is_stated_outright(text, kind):
    assert stated_in(text) == kind


@pytest.mark.parametrize(
    "text",
    [
        "",
        "Thanks.",
        "Remember that the staging database is read-only",
        "The scheduler decided to retry",
        "Should we always use pnpm?",
        "> Always use pnpm",
        "The build broke on an old lock file. Always use pnpm.",
    ],
)
def test_most_texts_state_none(text):
    assert stated_in(text) == ""
