from datetime import date, datetime

import pytest

from plainbrain.text.periods import find_period

NOW = datetime(2026, 4, 15, 12).timestamp()  # a Wednesday


def days(span):
    return f"{date.fromtimestamp(span[0])} {date.fromtimestamp(span[1] - 1)}"


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("the outage on 2026-03-14.", "2026-03-14 2026-03-14"),
        ("on 3rd of March, 2024", "2024-03-03 2024-03-03"),
        ("Dec. 1,2023", "2023-12-01 2023-12-01"),
        ("on May 3", "2025-05-03 2025-05-03"),
        ("on 29 February", "2024-02-29 2024-02-29"),
        ("in March", "2026-03-01 2026-03-31"),
        ("last April", "2025-04-01 2025-04-30"),
        ("december 2025", "2025-12-01 2025-12-31"),
        ("last summer", "2025-06-01 2025-08-31"),
        ("during 2024", "2024-01-01 2024-12-31"),
        ("since March", "2026-03-01 2026-04-15"),
        ("between 2 March and 9 March", "2026-03-02 2026-03-09"),
        ("Yesterday's bug", "2026-04-14 2026-04-14"),
        ("this morning", "2026-04-15 2026-04-15"),
        ("three days ago", "2026-04-12 2026-04-12"),
        ("5 months ago", "2025-11-01 2025-11-30"),
        ("last week", "2026-04-06 2026-04-12"),
        ("this month", "2026-04-01 2026-04-30"),
        ("over the last 10 days", "2026-04-05 2026-04-15"),
        ("on Monday", "2026-04-13 2026-04-13"),
        ("last Wednesday", "2026-04-08 2026-04-08"),
        ("last weekend", "2026-04-11 2026-04-12"),
    ],
)
def test_periods(query, expected):
    assert days(find_period(query, NOW).spans[0]) == expected


@pytest.mark.parametrize(
    "query",
    [
        "release 2026.4.10",
        "this may break",
        "version 3 may break",
        "in 2048 bytes",
        "logs/2026-03-14.txt",
        "2026-02-31",
        "in marching order",
        "the last day of a sprint",
    ],
)
def test_what_only_looks_like_a_date(query):
    assert find_period(query, NOW) is None


def test_a_month_without_a_year_may_mean_any_past_one():
    period = find_period("what broke in June at night", NOW)
    assert [days(span) for span in period.spans[:2]] == ["2025-06-01 2025-06-30", "2024-06-01 2024-06-30"]
    assert period.rest == "what broke at night"


@pytest.mark.parametrize("query", ["999 years ago", "the last 999 years", "1 January 1900"])
def test_the_distant_past_is_no_error(query):
    [(start, end)] = find_period(query, NOW).spans
    assert start <= end
