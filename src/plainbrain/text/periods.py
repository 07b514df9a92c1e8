"""The stretch of time that a query names: "2026-03-14", "in March", "last week". English, in local time."""

from __future__ import annotations

import re
from collections.abc import Callable
from datetime import date, datetime, timedelta

from plainbrain.core.record import Record

Days = tuple[date, date]  # the first day, and the day after the last

YEARS_BACK = 10
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}  # as in the north
NUMBERS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve")
COUNTS = {"a": 1, "an": 1, "a couple of": 2, "a few": 3, "few": 3} | {word: n for n, word in enumerate(NUMBERS)}
UNIT_DAYS = {"day": 1, "week": 7, "month": 31, "year": 366}

MONTH = (
    r"(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b\.?"
)
DAY = r"(?P<day>[0-3]?\d)(?:st|nd|rd|th)?\b"
YEAR = r"(?P<year>(?:19|20)\d\d)"
OF_YEAR = rf"(?:, ?| of | ){YEAR}"
SEASON = rf"(?P<season>{'|'.join(SEASONS)})"
COUNT = rf"(?P<count>\d{{1,3}}|{'|'.join(COUNTS)})"
UNIT = r"(?P<unit>day|week|month|year)s?"
# "May", "March" and "2048" are dates only after a word that makes them so.
LEAD = r"(?P<lead>in|during|since|from|between|until|before|after|last|this|early|late|mid|(?:start|end|week) of)[ -]"


class Period(Record):
    spans: tuple[tuple[float, float], ...]  # what it may mean, the latest first: "in March" names no year
    names: tuple[str, ...]  # the words that name it
    rest: str  # the query without them
    relative: bool  # counted from today, so a turn that holds the same words meant another time


def find_period(query: str, now: float) -> Period | None:
    """The time named in the query. Of several dates, the stretch from the earliest to the latest."""
    today = datetime.fromtimestamp(now).date()
    rest = " ".join(query.split())
    found: list[list[Days]] = []
    names = []
    relative = True
    for pattern, resolve in RULES:
        # A date is no part of a path, a version or a longer name.
        for match in reversed(list(re.finditer(rf"(?<![\w./-]){pattern}(?![\w/-]|\.\w)", rest, re.IGNORECASE))):
            parts = {name: value.casefold() for name, value in match.groupdict().items() if value}
            try:
                meanings = resolve(parts, today)
            except (ValueError, KeyError):  # no such day, or a letter that only looks like one of ours
                continue
            if parts.get("lead") == "since" or rest[: match.start()].lower().endswith("since "):
                meanings = [(start, today + timedelta(1)) for start, _ in meanings]
            if meanings:
                found.append(meanings)
                names.append(match[0])
                relative &= resolve not in (_day, _month, _year)
                rest = f"{rest[: match.start()]}|{rest[match.end() :]}"
    if not found:
        return None
    if len(found) > 1:
        found = [[(min(each[0][0] for each in found), max(each[0][1] for each in found))]]
    spans = tuple((_midnight(start), _midnight(end)) for start, end in found[0])
    return Period(spans=spans, names=tuple(names), rest=" ".join(rest.replace("|", " ").split()), relative=relative)


def _midnight(day: date) -> float:
    # Windows knows no local time before the epoch.
    return datetime.combine(max(day, date(1970, 1, 3)), datetime.min.time()).timestamp()


def _months(year: int, month: int, length: int = 1) -> Days:
    first = year * 12 + month - 1
    return date(first // 12, first % 12 + 1, 1), date((first + length) // 12, (first + length) % 12 + 1, 1)


def _days(first: date, length: int = 1) -> Days:
    return first, first + timedelta(length)


def _yearly(parts: dict[str, str], today: date, within: Callable[[int], Days]) -> list[Days]:
    if "year" in parts:
        return [within(int(parts["year"]))]
    meanings = []
    for year in range(today.year, today.year - YEARS_BACK, -1):
        try:
            start, end = within(year)
        except ValueError:  # 29 February
            continue
        if (end if parts.get("lead") == "last" else start) <= today:
            meanings.append((start, end))
    return meanings[:1] if parts.get("lead") in ("last", "this") else meanings


def _month_number(parts: dict[str, str]) -> int:
    return int(parts["month"]) if parts["month"].isdigit() else MONTHS.index(parts["month"][:3]) + 1


def _day(parts: dict[str, str], today: date) -> list[Days]:
    return _yearly(parts, today, lambda year: _days(date(year, _month_number(parts), int(parts["day"]))))


def _month(parts: dict[str, str], today: date) -> list[Days]:
    if "season" in parts:
        return _yearly(parts, today, lambda year: _months(year, SEASONS[parts["season"]], 3))
    return _yearly(parts, today, lambda year: _months(year, _month_number(parts)))


def _year(parts: dict[str, str], today: date) -> list[Days]:
    return [_months(int(parts["year"]), 1, 12)] if int(parts["year"]) <= today.year else []


def _back(unit: str, count: int, today: date) -> Days:
    """The calendar day, week, month or year that lies `count` before the present one."""
    if unit == "day":
        return _days(today - timedelta(count))
    if unit == "week":
        return _days(today - timedelta(today.weekday() + 7 * count), 7)
    return _months(today.year, today.month - count) if unit == "month" else _months(today.year - count, 1, 12)


def _count(parts: dict[str, str]) -> int:
    word = parts.get("count", "one")
    return int(word) if word.isdigit() else COUNTS[word]


def _ago(parts: dict[str, str], today: date) -> list[Days]:
    return [_back(parts["unit"], _count(parts), today)]


def _past(parts: dict[str, str], today: date) -> list[Days]:
    return [(today - timedelta(_count(parts) * UNIT_DAYS[parts["unit"]]), today + timedelta(1))]


def _calendar(parts: dict[str, str], today: date) -> list[Days]:
    return [_back(parts["unit"], parts["lead"] == "last", today)]


def _weekday(parts: dict[str, str], today: date) -> list[Days]:
    weekend = parts["weekday"] == "weekend"
    back = (today.weekday() - (5 if weekend else WEEKDAYS.index(parts["weekday"]))) % 7
    if parts["lead"] == "last" and back <= weekend:
        back += 7
    return [_days(today - timedelta(back), 1 + weekend)]


# The most specific first: each takes its words out of the query.
RULES: tuple[tuple[str, Callable[[dict[str, str], date], list[Days]]], ...] = (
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
    (rf"(?P<lead>last|this|on|since) (?P<weekday>{'|'.join(WEEKDAYS)}|weekend)(?! of| before)", _weekday),
)
