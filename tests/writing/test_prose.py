from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plainbrain.writing.prose import plain

WEDNESDAY = date(2026, 3, 4)

CHANGED = {
    "Use pnpm — never npm": "Use pnpm -- never npm",
    "Use pnpm—never npm": "Use pnpm -- never npm",
    "Use pnpm – never npm": "Use pnpm -- never npm",
    "Ports 3000–3010, Mon–Fri, 10 – 20 ms, –5 C": "Ports 3000-3010, Mon-Fri, 10 - 20 ms, -5 C",
    "— one —\r\n  — two": "-- one --\r\n  -- two",
    '`a — b` — it\'s "c — d"': '`a — b` -- it\'s "c — d"',
    "It broke today—again.": "It broke on 2026-03-04 -- again.",
    "Yesterday we moved to uv.": "On 2026-03-03 we moved to uv.",
    "Today the API only supports JSON": "As of 2026-03-04 the API only supports JSON",
    "Tomorrow is the freeze": "2026-03-05 is the freeze",
    "Red since yesterday, frozen until tomorrow": "Red since 2026-03-03, frozen until 2026-03-05",
    "Yesterday's deploy failed": "The 2026-03-03 deploy failed",
    "Decided today (2026-03-04).": "Decided on 2026-03-04.",
    "Never use npm (decided today)": "Never use npm (decided on 2026-03-04)",
    "CI failed this morning": "CI failed on the morning of 2026-03-04",
    "It crashed last night": "It crashed on the night of 2026-03-03",
    "Merged the day before yesterday": "Merged on 2026-03-02",
    "We migrated last week": "We migrated in the week of 2026-02-23",
    "Ship early next week": "Ship early in the week of 2026-03-09",
    "Done by the end of this month": "Done by the end of 2026-03",
    "Last year we left AWS; next quarter, GCP": "In 2025 we left AWS; in Q2 2026, GCP",
    "Renewed last March and last January": "Renewed in 2025-03 and in 2026-01",
    "Rotated 3 days ago": "Rotated on 2026-03-01",
    "Rotated three months ago": "Rotated in 2025-12",
    "Rotated a couple of days ago": "Rotated around 2026-03-02",
    "Rotated a few days ago": "Rotated a few days before 2026-03-04",
    "Revisit in two weeks": "Revisit around 2026-03-18",
    "The trial ends 10 days from now": "The trial ends on 2026-03-14",
    "It broke last Friday": "It broke on 2026-02-27",
    "It broke last Wednesday": "It broke on 2026-02-25",
    "The report is due Thursday": "The report is due on 2026-03-05",
    "Patch each repo this week": "Patch each repo in the week of 2026-03-02",
    "Demo next Monday": "Demo on 2026-03-09",
    "We shipped on Friday": "We shipped on 2026-02-27",
    "We will ship on Friday": "We will ship on 2026-03-06",
    "Main is frozen until Friday": "Main is frozen until 2026-03-06",
    "The user's build broke yesterday, the devs' too": "The user's build broke on 2026-03-03, the devs' too",
}
KEPT = [
    "Deploy every Friday",
    "We never deployed on Fridays",
    "Never deploy on Friday",
    "Backups run on Sunday",
    "Submit timesheets by Friday",
    "Invoices go out in the last week of each month",
    "Patch day is the last Friday of the month",
    "The token expires in 30 days",
    "We built it in two weeks",
    "If unused, a key will expire in 30 days",
    "Use Date.today, today() or $today, not date_today or --today",
    "See logs/today/a.log, today.md and https://example.test/a–b?when=today",
    "Open ~/notes/a–b and [[today]]",
    'The user said "ship it today — or tomorrow"',
    "It prints 'can't renew — try tomorrow'",
    "> ship it today — please",
    "```sh\ndate -d yesterday # —\n```",
    "~~~\nunclosed — today",
    "The nightly job loads yesterday's rows",
    "The filter defaults to today",
    "Cap the chart at today",
    "Name the file with today's date",
    "The Today view and USA Today",
    "Drop rows written more than 30 days ago",
    "It failed 2 or 3 days ago",
    "We shipped on Friday 2026-02-20",
    "This may fail",
]


@pytest.mark.parametrize(("text", "expected"), CHANGED.items())
def test_dashes_and_relative_dates_become_plain(text, expected):
    assert plain(text, WEDNESDAY) == expected
    assert plain(expected, date(2030, 1, 1)) == expected


@pytest.mark.parametrize("text", KEPT)
def test_code_quotations_and_standing_times_are_kept(text):
    assert plain(text, WEDNESDAY) == text


def test_dates_cross_the_year():
    assert (
        plain("Due next month; began last week", date(2026, 12, 31))
        == "Due in 2027-01; began in the week of 2026-12-21"
    )


@given(
    st.lists(st.sampled_from([*CHANGED, *KEPT, " ", "\n", "\r\n", '"', "`", "laſt week", "FRİDAY", "on "])).map("".join)
)
def test_lines_are_kept(text):
    assert plain(text, WEDNESDAY).count("\n") == text.count("\n")
