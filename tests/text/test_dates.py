from datetime import date, timedelta

import pytest

from helpers import run
from plainbrain.errors import BadInput
from plainbrain.text.dates import anchored, given_day

TODAY = "2026-04-15"  # a Wednesday


@pytest.mark.parametrize(
    ("text", "day"),
    [
        ("2026-03-14", "2026-03-14"),
        ("14.3.2026", "2026-03-14"),
        (" Today ", TODAY),
        ("yesterday", "2026-04-14"),
        ("3 days ago", "2026-04-12"),
        ("last week", "2026-04-06"),
        ("last Friday", "2026-04-10"),
        ("Monday", "2026-04-13"),
        ("March", "2026-03-01"),
        ("on 3rd of March", "2026-03-03"),
        ("2025-11", "2025-11-01"),
        ("over the last 10 days", "2026-04-05"),
    ],
)
def test_an_option_names_the_first_day_of_a_period(text, day):
    assert given_day(text, TODAY) == day


@pytest.mark.parametrize(
    "text", ["", "soon", "01/02/2026", "2026-02-31", "31 February 2026", "next Friday", "after March", "not today"]
)
def test_an_unclear_day_is_refused(text):
    with pytest.raises(BadInput, match="YYYY-MM-DD"):
        given_day(text, TODAY)


def test_a_word_that_only_starts_like_a_month_needs_no_anchor():
    assert anchored("Keep this decision", TODAY) == "Keep this decision"
    assert anchored("Ship it this December", TODAY) == f"Ship it this December (said {TODAY})"


@pytest.mark.parametrize("since", ["last week", "3 days ago"])
def test_recall_since_a_period(repo, brain_dir, since):
    brain_dir.mkdir(exist_ok=True)
    for name, day in (("old-port", "2020-01-01"), ("new-port", date.today())):
        (brain_dir / f"{name}.md").write_text(f"---\nname: {name}\nmodified: {day}\n---\nThe proxy has a port.\n")
    found = run("recall", "proxy port", "--since", since).stdout
    assert "new-port" in found
    assert "old-port" not in found


def test_remember_on_a_weekday(repo, home):
    friday = date.today() - timedelta(1)
    while friday.weekday() != 4:
        friday -= timedelta(1)
    run("remember", "The proxy drops idle sockets", "--kind", "gotcha", "--date", "last Friday")
    [note] = [path for path in home.rglob("*.md") if "proxy" in path.name]
    assert str(friday) in note.read_text()
