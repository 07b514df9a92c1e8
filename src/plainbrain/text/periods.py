"""The stretch of time that a query names: "2026-03-14", "in March", "last week". English, in local time."""

from __future__ import annotations

import re
from collections.abc import Callable
from datetime import date, datetime, timedelta

from plainbrain.core.record import Record
from plainbrain.text import date_words
from plainbrain.text.date_words import COUNTS, MONTHS, SEASONS, UNIT_DAYS, WEEKDAYS
from plainbrain.text.phrasing import one_line

Days = tuple[date, date]  # the first day, and the day after the last
Parts = dict[str, str]  # the named groups of a rule's pattern, in lower case

YEARS_BACK = 10
LONGEST_NAME = 80  # characters in which an option may name a period
SATURDAY = WEEKDAYS.index("saturday")
# Words that may stand around a period without changing when it starts.
LINKING = ("on", "in", "over", "during", "since", "from", "to", "between", "and", "the")

MONTH = rf"(?P<month>{date_words.MONTH})\b\.?"
DAY = rf"(?P<day>[0-3]?\d){date_words.ORDINAL}?\b"
YEAR = r"(?P<year>(?:19|20)\d\d)"
OF_YEAR = rf"(?:, ?| of | ){YEAR}"
SEASON = f"(?P<season>{date_words.SEASON})"
COUNT = f"(?P<count>{date_words.COUNT})"
UNIT = f"(?P<unit>{date_words.UNIT})s?"
# "May", "March" and "2048" are dates only after a word that makes them so.
LEAD = r"(?P<lead>in|during|since|from|between|until|before|after|last|this|early|late|mid|(?:start|end|week) of)[ -]"


class Period(Record):
    spans: tuple[tuple[float, float], ...]  # what it may mean, the latest first: "in March" names no year
    names: tuple[str, ...]  # the words that name it
    rest: str  # the query without them
    relative: bool  # counted from today, so a turn that holds the same words meant another time


class _Mention(Record):
    name: str
    meanings: list[Days]
    relative: bool


def find_period(query: str, now: float) -> Period | None:
    """The time named in the query. Of several dates, the stretch from the earliest to the latest."""
    mentions, rest = _mentions(query, datetime.fromtimestamp(now).date())
    if not mentions:
        return None
    return Period(
        spans=tuple((_midnight(start), _midnight(end)) for start, end in _meanings(mentions)),
        names=tuple(mention.name for mention in mentions),
        rest=rest,
        relative=all(mention.relative for mention in mentions),
    )


def first_day(text: str, today: date) -> date | None:
    """The day on which a period starts, if the text names a period and nothing else."""
    text = text.lower()
    # "After March" names March, but does not start when March does.
    if len(text) > LONGEST_NAME or text.startswith(("before", "after", "until")):
        return None
    for lead in ("", "in ", "on "):  # standing alone, "March" and "Friday" can only be dates
        mentions, rest = _mentions(lead + text, today)
        if mentions and all(word in LINKING for word in rest.split()):
            return _meanings(mentions)[0][0]
    return None


def _mentions(query: str, today: date) -> tuple[list[_Mention], str]:
    """Each time that the query names, and the query without them."""
    rest = one_line(query)
    mentions = []
    for pattern, resolve in RULES:
        # A date is no part of a path, a version or a longer name.
        matches = list(re.finditer(rf"(?<![\w./-]){pattern}(?![\w/-]|\.\w)", rest, re.IGNORECASE))
        for match in reversed(matches):
            parts = {name: value.casefold() for name, value in match.groupdict().items() if value}
            try:
                meanings = resolve(parts, today)
            except (ValueError, KeyError):  # no such day, or a letter that only looks like one of ours
                continue
            before = rest[: match.start()]
            if parts.get("lead") == "since" or before.lower().endswith("since "):
                meanings = [(start, today + timedelta(1)) for start, _ in meanings]
            if meanings:
                relative = resolve not in (_day, _month, _year)
                mentions.append(_Mention(name=match[0], meanings=meanings, relative=relative))
                rest = f"{before}|{rest[match.end() :]}"  # the bar keeps the words on either side from joining up
    return mentions, one_line(rest.replace("|", " "))


def _meanings(mentions: list[_Mention]) -> list[Days]:
    if len(mentions) == 1:
        return mentions[0].meanings
    latest = [mention.meanings[0] for mention in mentions]
    return [(min(start for start, _ in latest), max(end for _, end in latest))]


def _midnight(day: date) -> float:
    # Windows knows no local time before the epoch.
    return datetime.combine(max(day, date(1970, 1, 3)), datetime.min.time()).timestamp()


def _first_of(year: int, month: int) -> date:
    """The first day of a month, whose number may lie outside 1 to 12."""
    years, index = divmod(month - 1, 12)
    return date(year + years, index + 1, 1)


def _months(year: int, month: int, length: int = 1) -> Days:
    return _first_of(year, month), _first_of(year, month + length)


def _days(first: date, length: int = 1) -> Days:
    return first, first + timedelta(length)


def _yearly(parts: Parts, today: date, within: Callable[[int], Days]) -> list[Days]:
    """The days in the year that is named or, where none is, in each of the past years."""
    if "year" in parts:
        return [within(int(parts["year"]))]
    lead = parts.get("lead")
    meanings = []
    for year in range(today.year, today.year - YEARS_BACK, -1):
        try:
            start, end = within(year)
        except ValueError:  # 29 February
            continue
        if end <= today or (start <= today and lead != "last"):
            meanings.append((start, end))
    if lead in ("last", "this"):
        return meanings[:1]
    return meanings


def _month_number(parts: Parts) -> int:
    month = parts["month"]
    if month.isdigit():
        return int(month)
    return MONTHS.index(month[:3]) + 1


def _day(parts: Parts, today: date) -> list[Days]:
    return _yearly(parts, today, lambda year: _days(date(year, _month_number(parts), int(parts["day"]))))


def _month(parts: Parts, today: date) -> list[Days]:
    if "season" in parts:
        return _yearly(parts, today, lambda year: _months(year, SEASONS[parts["season"]], 3))
    return _yearly(parts, today, lambda year: _months(year, _month_number(parts)))


def _year(parts: Parts, today: date) -> list[Days]:
    year = int(parts["year"])
    if year > today.year:
        return []
    return [_months(year, 1, 12)]


def _back(unit: str, count: int, today: date) -> Days:
    """The calendar day, week, month or year that lies `count` before the present one."""
    if unit == "day":
        return _days(today - timedelta(count))
    if unit == "week":
        return _days(today - timedelta(today.weekday() + 7 * count), 7)
    if unit == "month":
        return _months(today.year, today.month - count)
    return _months(today.year - count, 1, 12)


def _count(parts: Parts) -> int:
    word = parts.get("count", "one")
    return int(word) if word.isdigit() else COUNTS[word]


def _ago(parts: Parts, today: date) -> list[Days]:
    return [_back(parts["unit"], _count(parts), today)]


def _past(parts: Parts, today: date) -> list[Days]:
    return [(today - timedelta(_count(parts) * UNIT_DAYS[parts["unit"]]), today + timedelta(1))]


def _calendar(parts: Parts, today: date) -> list[Days]:
    count = 1 if parts["lead"] == "last" else 0
    return [_back(parts["unit"], count, today)]


def _weekday(parts: Parts, today: date) -> list[Days]:
    if parts["weekday"] == "weekend":
        first = SATURDAY
        length = 2
    else:
        first = WEEKDAYS.index(parts["weekday"])
        length = 1
    back = (today.weekday() - first) % 7
    if parts["lead"] == "last" and back < length:  # the present one is not the last one
        back += 7
    return [_days(today - timedelta(back), length)]


# The most specific first: each takes its words out of the query.
RULES: tuple[tuple[str, Callable[[Parts, date], list[Days]]], ...] = (
    (rf"{YEAR}[-/](?P<month>\d\d?)[-/](?P<day>\d\d?)(?:T[\d:.]{{1,15}}Z?)?", _day),
    (rf"{DAY} (?:of )?{MONTH}{OF_YEAR}", _day),
    (rf"{MONTH} {DAY}(?:{OF_YEAR})?", _day),
    (rf"{DAY} (?:of )?(?!(?-i:may)){MONTH}", _day),  # "version 3 may break"
    (rf"{MONTH}{OF_YEAR}", _month),
    (rf"{YEAR}-(?P<month>0[1-9]|1[0-2])", _month),
    (rf"{SEASON}{OF_YEAR}", _month),
    (rf"{LEAD}(?!(?<=this )(?-i:may)){MONTH}", _month),  # "this may break"
    (rf"(?P<lead>last|this|in the|during the) {SEASON}", _month),
    (rf"{LEAD}{YEAR}", _year),
    (r"(?:the )?day before yesterday", lambda _, today: [_back("day", 2, today)]),
    (r"(?:yesterday|last night)", lambda _, today: [_back("day", 1, today)]),
    (r"(?:today|tonight|this (?:morning|afternoon|evening))", lambda _, today: [_days(today)]),
    (rf"{COUNT} {UNIT} ago", _ago),
    (rf"(?:the last|past) (?:{COUNT} )?{UNIT}(?! of)", _past),
    (rf"last {COUNT} {UNIT}(?! of)", _past),
    (r"(?P<lead>last|this) (?P<unit>week|month|year)(?! of| before)", _calendar),
    (rf"(?P<lead>last|this|on|since) (?P<weekday>{date_words.WEEKDAY}|weekend)(?! of| before)", _weekday),
)
