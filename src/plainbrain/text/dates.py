"""Dates as people write them, read into ISO 8601."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime

from plainbrain.errors import BadInput
from plainbrain.text.date_words import ISO_DAY, MONTH, MONTHS, ORDINAL, UNIT, WEEKDAY
from plainbrain.text.phrasing import shorten

NUMERIC_DATES = ("%Y %m %d", "%d %m %Y", "%m %d %Y")
WORDED_DATES = ("%d %B %Y", "%d %b %Y", "%B %d %Y", "%b %d %Y")
LONGEST_DATE = 39  # characters

# Any word that starts like a month, so that a misspelt date is found and can be reported as unclear.
_LIKE_A_MONTH = rf"(?i:{'|'.join(MONTHS)})[a-z]{{0,6}}\.?"
_DAY = rf"\d\d?{ORDINAL}?"
_BEFORE_YEAR = rf"\d\d?[./]\d\d?[./]|(?:{_DAY}[ -]{_LIKE_A_MONTH}|{_LIKE_A_MONTH} {_DAY}),?[ -]"
# This leaves out 2026.4.10, which in running text is more often a version.
DATE_IN_TEXT = re.compile(rf"{ISO_DAY}|\b(?:\d{{4}}/\d\d?/\d\d?|(?:{_BEFORE_YEAR})\d{{4}})\b")
_PERIOD = rf"(?:{UNIT}|hour|weekend|fortnight|sprint|quarter)"
# Words whose meaning depends on when they were said. Finding too many is harmless, since the words are kept.
RELATIVE = re.compile(
    rf"""(?ix)
    \b(?: today | tonight | tomorrow | tmrw | yesterday | ago | from\ now(?!\ on) | right\ now
        | eo[dwmy] | the\ \d\d?{ORDINAL}
        | (?:last|next|this|this\ past|coming)\ (?:{_PERIOD}|{WEEKDAY}|{MONTH}|morning|afternoon|evening|night)
        | (?:on|by|since|until|till|due|before|after)\ {WEEKDAY}
        | in\ (?:[\w~]+\ ){{1,3}}{_PERIOD}s? | end\ of\ (?:the\ )?{_PERIOD}
        | heute | morgen | gestern | aujourd.hui | demain | hoy | mañana | ayer | hoje | amanhã | ontem
        | сегодня | завтра | вчера )\b
    | [今明昨后前][天日] | [本这上下来先今]个?[周週月] | 오늘 | 내일 | 어제
    """
)
ANCHOR = re.compile(rf" \(said {ISO_DAY}\)$")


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
        if moment.tzinfo:
            moment = moment.astimezone(UTC)
        return f"{moment:%Y-%m-%dT%H:%M:%SZ}"
    except (ValueError, OverflowError):
        return _spelt_date(text)


def _spelt_date(text: str) -> str:
    if not text or len(text) > LONGEST_DATE:
        return ""
    layouts: tuple[str, ...] = NUMERIC_DATES + WORDED_DATES
    if re.fullmatch(r"\d\d?\.\d\d?\.\d{4}", text):  # the day comes first wherever dots are used
        layouts = ("%d %m %Y",)
    parts = re.sub(rf"(?<=\d){ORDINAL}\b|[-/.,]", " ", text).split()
    readings = set()
    for layout in layouts:
        with suppress(ValueError):
            readings.add(datetime.strptime(" ".join(parts), layout).date().isoformat())
    if len(readings) != 1:
        return ""
    return readings.pop()


def dates_in(text: str) -> list[str]:
    """The dates that a text mentions, in ISO 8601."""
    if not re.search(r"\d{4}", text):  # far quicker than the full pattern
        return []
    days = [iso_date(written) for written in DATE_IN_TEXT.findall(text)]
    return [day for day in days if day]


def given_day(text: str, today: str) -> str:
    """The day that an option such as `--date` or `--since` names, as YYYY-MM-DD. Of a period, that is the first."""
    text = text.strip()
    if text.lower() == "today":  # the usual case, which need not load the grammar of periods
        return today
    day = iso_date(text)[:10]
    if day:
        return day

    from plainbrain.text.periods import first_day

    first = first_day(text, date.fromisoformat(today))
    if first:
        return first.isoformat()
    raise BadInput(
        f"'{shorten(text, 40)}' is not a date that can be read one way only. "
        "Write it as YYYY-MM-DD, or in words such as 'last Friday' or '3 days ago'."
    )


def shifted(day: str, days: int) -> str:
    """So many days later, or earlier if negative, stopping at the ends of the calendar."""
    number = date.fromisoformat(day).toordinal() + days
    return date.fromordinal(min(max(number, 1), date.max.toordinal())).isoformat()
