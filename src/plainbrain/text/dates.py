"""Dates as people write them, read into ISO 8601."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime

from plainbrain.errors import BadInput
from plainbrain.text.phrasing import shorten

NUMERIC_DATES = ("%Y %m %d", "%d %m %Y", "%m %d %Y")
WORDED_DATES = ("%d %B %Y", "%d %b %Y", "%B %d %Y", "%b %d %Y")
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_BEFORE_YEAR = rf"\d\d?[./]\d\d?[./]|(?:{_DAY}[ -]{_MONTH}|{_MONTH} {_DAY}),?[ -]"
# Not 2026.4.10, which in running text is more often a version.
DATE_IN_TEXT = re.compile(rf"\d{{4}}-\d\d-\d\d|\b(?:\d{{4}}/\d\d?/\d\d?|(?:{_BEFORE_YEAR})\d{{4}})\b")
_WEEKDAY = r"(?:mon|tues|wednes|thurs|fri|satur|sun)day"
_PERIOD = r"(?:hour|day|week|weekend|fortnight|sprint|month|quarter|year)"
# Words whose meaning depends on when they were said. Finding too many is harmless, since the words are kept.
RELATIVE = re.compile(
    rf"""(?ix)
    \b(?: today | tonight | tomorrow | tmrw | yesterday | ago | from\ now(?!\ on) | right\ now
        | eo[dwmy] | the\ \d\d?(?:st|nd|rd|th)
        | (?:last|next|this|this\ past|coming)\ (?:{_PERIOD}|{_WEEKDAY}|{_MONTH}|morning|afternoon|evening|night)
        | (?:on|by|since|until|till|due|before|after)\ {_WEEKDAY}
        | in\ (?:[\w~]+\ ){{1,3}}{_PERIOD}s? | end\ of\ (?:the\ )?{_PERIOD}
        | heute | morgen | gestern | aujourd.hui | demain | hoy | mañana | ayer | hoje | amanhã | ontem
        | сегодня | завтра | вчера )\b
    | [今明昨后前][天日] | [本这上下来先今]个?[周週月] | 오늘 | 내일 | 어제
    """
)
ANCHOR = re.compile(r" \(said \d{4}-\d\d-\d\d\)$")


def anchored(text: str, day: str) -> str:
    """The text in its own words, followed by the day that it was said if a word such as "tomorrow" needs that."""
    anchor = f"(said {day})"
    if anchor in text or not RELATIVE.search(text):
        return text
    if "\n" in text:
        return f"{text}\n\n{anchor}"
    return f"{text} {anchor}"


def shortened_with_anchor(text: str, width: int) -> str:
    """`shorten`, keeping the day on which the text was said."""
    anchor = ANCHOR.search(text)
    if not anchor:
        return shorten(text, width)
    return shorten(text[: anchor.start()], width) + anchor[0]


def iso_date(text: str) -> str:
    """A date or time in ISO 8601, or nothing where the spelling is unknown or, like 01/02/2026, ambiguous."""
    try:
        moment = datetime.fromisoformat(text)
        if len(text) <= len("2026-01-02") or moment.year < 1970:
            return moment.date().isoformat()
        return f"{moment.astimezone(UTC) if moment.tzinfo else moment:%Y-%m-%dT%H:%M:%SZ}"
    except (ValueError, OverflowError):
        return _spelt_date(text) if 0 < len(text) < 40 else ""


def _spelt_date(text: str) -> str:
    bare = " ".join(re.sub(r"(?<=\d)(?:st|nd|rd|th)\b|[-/.,]", " ", text).split())
    dotted = re.fullmatch(r"\d\d?\.\d\d?\.\d{4}", text)  # the day comes first wherever dots are used
    readings = set()
    for form in ("%d %m %Y",) if dotted else (*NUMERIC_DATES, *WORDED_DATES):
        with suppress(ValueError):
            readings.add(datetime.strptime(bare, form).date().isoformat())
    return readings.pop() if len(readings) == 1 else ""


def dates_in(text: str) -> list[str]:
    """The dates that a text mentions, in ISO 8601."""
    return list(filter(None, map(iso_date, DATE_IN_TEXT.findall(text)))) if re.search(r"\d{4}", text) else []


def given_day(text: str, today: str) -> str:
    """The day that an option such as `--date` or `--since` names, as YYYY-MM-DD."""
    if (back := {"today": 0, "yesterday": 1}.get(text.strip().lower())) is not None:
        return shifted(today, -back)
    if day := iso_date(text.strip())[:10]:
        return day
    raise BadInput(f"'{shorten(text, 40)}' is not a date that can be read one way only. Write it as YYYY-MM-DD.")


def shifted(day: str, days: int) -> str:
    """So many days later, or earlier if negative, stopping at the ends of the calendar."""
    number = date.fromisoformat(day).toordinal() + days
    return date.fromordinal(min(max(number, 1), date.max.toordinal())).isoformat()
