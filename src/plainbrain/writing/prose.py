"""House style for prose that we write: no em or en dashes, and no date that depends on when it is read.

A wrong date is worse than a relative one, so a phrase that may be a standing rule ("expires in 30 days",
"always compare with yesterday") is left as it is.
"""

import re
from collections.abc import Callable
from datetime import date, timedelta
from typing import NamedTuple

_VERBATIM = re.compile(
    r"""
      ^[ \t]*+(?P<fence>`{3,}+|~{3,}+)[^`\n]*+\n(?s:.*?)(?:^[ \t]*+(?P=fence)|\Z)
    | (?<!`)(?P<ticks>`{1,3})(?!`)[^\n]{1,2000}?(?<!`)(?P=ticks)(?!`)
    | ^[ ]{0,3}>[^\r\n]*
    | (?<![\w"])"[^"]{1,2000}+" | “[^“”]{1,2000}+” | «[^«»]{1,2000}+» | 「[^「」]{1,2000}+」
    | (?<![\w'])['‘](?=\S)(?:[^'‘’\n]|(?<=\w)['’](?=\w)){1,400}+['’](?!\w)
    | \[\[[^\[\]\n]{1,200}\]\] | \]\([^\s()]{1,2000}\)
    | \b[a-z]{2,12}://[^\s—]+
    | (?<![^\s(])(?:(?:~|\.{0,2})/\S+|[^\s(]{1,200}\.(?:md|txt|pdf|png|csv|json|docx?)\b)
    """,
    re.MULTILINE | re.VERBOSE,
)
_DASH = re.compile(r"(?<![ \t])(?P<left>[ \t]*+)(?P<dash>[—–―‒]+)(?P<right>[ \t]*)")
_EDGE = ("", "\r", "\n")

_DAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_OFFSETS = {"yesterday": -1, "today": 0, "tomorrow": 1, "last": -1, "this past": -1, "this": 0, "next": 1}
_COUNT = rf"(?:\d{{1,3}}|an?|{'|'.join(_NUMBERS[1:])}|a\ couple(?:\ of)?)"
_UNIT = r"(?:day|week|fortnight|month|year)"
_PART = r"(?:morning|afternoon|evening|night)"
_RELATIVE = re.compile(
    rf"""
    (?<![\w./\\@\#$=:<{{\[-])(?:
      (?:the\ )?day\ (?P<skip>before\ yesterday|after\ tomorrow)
    | (?:(?:earlier|later)\ )?(?:
        (?P<day>today|yesterday|tomorrow)(?:\ (?P<day_part>{_PART}))?
      | (?P<night>tonight|last\ night) | this\ (?P<part>morning|afternoon|evening))
    | (?P<which>last|next|this(?:\ past|\ coming)?)\ (?:
        (?P<period>weekend|week|month|quarter|year) | (?P<month>(?-i:{"|".join(_MONTHS).title()}))
      | (?P<weekday>{"|".join(_DAYS)})(?:\ (?P<weekday_part>{_PART}))?)
    | (?P<about>(?:about|around|roughly|some)\ |~)?(?P<count>{_COUNT})\ (?P<unit>{_UNIT})s?
        \ (?P<way>ago|from\ (?:now|today))
    | (?P<vague>(?:a\ few|several)\ {_UNIT}s)\ ago
    | in\ (?P<roughly>about\ )?(?P<ahead>{_COUNT})\ (?P<ahead_unit>{_UNIT})s?(?P<time>['’]?\ time|\ from\ now)?
    | (?:on\ |(?<=\bby\ )|(?<=since\ )|(?<=until\ )|(?<=\bdue\ ))(?P<named>{"|".join(_DAYS)})
        (?:\ (?P<named_part>{_PART}))?
    )(?P<owns>['’]s)?(?![\w/\\(=>}}-]|\.\w)(?:\ \((?P<stated>\d{{4}}-\d\d-\d\d)\))?
    """,
    re.IGNORECASE | re.VERBOSE,
)
_CLAUSE_BREAK = re.compile(r"[.!?:](?:\s|$)|[;()\n]| -- |,? (?:but|so|because) |, (?:and|then) ")
_PAST = re.compile(
    r"\b(?:was|were|had|did|went|broke|ran|made|said|told|got|took|found|met|came|began|wrote|sent|saw|chose|left"
    r"|fell|lost|spent|built|(?<!\bis )(?<!\bare )(?<!\bbe )(?<!\bget )(?<!\bgets )[a-z]+[a-df-z]ed|agreed)\b"
)
_FUTURE = re.compile(
    r"\b(?:will|won't|going to|due|deadline|scheduled|plan(?:s|ned|ning)?|revisit|remind|follow up|check back"
    r"|ships|launch(?:es)?|goes live|(?:is|are|am|'re|'m) [a-z]+ing)\b|'ll\b"
)
_PRESENT = re.compile(r"\b(?:is|are|has|have|uses?|supports?|runs?|works?|only|still|lives?)\b")
_STANDING = re.compile(
    r"\b(?:always|never|every|each|whenever|daily|nightly|weekly|monthly|usually|defaults? to|cron)\b"
)
_DETERMINER = re.compile(r"\b(?:the|an?|every|each|its|their|our|my|your|his|her|word|very|than|least|most|at) $")
# After these the date stands bare: "since 2026-03-02", not "since on 2026-03-02".
_GOVERNED = re.compile(
    r"\b(?:since|until|till|by|from|before|after|of|for|to|through|on|in|during|over|between|than|is|was|starting"
    r"|effective|around) $"
)
_DATED = re.compile(rf",? (?:the )?(?:\d{{4}}-|\d\d?(?:st|nd|rd|th)\b|(?:\d\d? )?(?:{'|'.join(_MONTHS)}) ?\d*\b)")


class _When(NamedTuple):
    preposition: str
    name: str


class _Clause(NamedTuple):
    """The words on each side of a phrase, in lower case."""

    before: str
    after: str

    def has(self, marker: re.Pattern[str]) -> bool:
        return bool(marker.search(self.before) or marker.search(self.after))

    @property
    def opens(self) -> bool:
        return not any(map(str.isalnum, self.before))

    @property
    def tense(self) -> int:
        """-1 for past, 1 for future, 0 if it does not show."""
        return 1 if self.has(_FUTURE) else -self.has(_PAST)


def plain(text: str, today: date) -> str:
    """The text with plain dashes and ISO dates. Code, links, paths and quotations keep every character."""
    text = _rewrite(text, _DASH, _dash)
    return _rewrite(text, _RELATIVE, lambda found: _absolute(found, today))


def _rewrite(text: str, pattern: re.Pattern[str], replace: Callable[[re.Match[str]], str]) -> str:
    prose = _VERBATIM.sub(lambda found: "\0" * len(found[0]), text)
    parts: list[str] = []
    done = 0
    for found in pattern.finditer(prose):
        parts += text[done : found.start()], replace(found)
        done = found.end()
    return "".join(parts) + text[done:]


def _dash(found: re.Match[str]) -> str:
    left, right = found["left"], found["right"]
    before, after = found.string[found.start() - 1 : found.start()], found.string[found.end() : found.end() + 1]
    short = found["dash"] in ("–", "‒")
    if (before.isdigit() and after.isdigit() and (short or not left)) or (short and not right):
        return f"{left}-{right}"
    return f"{left if before in _EDGE else left or ' '}--{right if after in _EDGE else right or ' '}"


def _absolute(found: re.Match[str], today: date) -> str:
    lead = found.string[max(found.start() - 200, 0) : found.start()]
    rest = found.string[found.end() : found.end() + 200]
    clause = _Clause(_CLAUSE_BREAK.split(lead)[-1].lower(), _CLAUSE_BREAK.split(rest)[0].lower())
    when = None if _is_not_a_date(found, clause) else _resolve(found, clause, today)
    if not when or (found["stated"] and found["stated"] not in when.name):
        return found[0]
    if found["owns"]:
        words = f"{when.name}'s" if when.name.startswith("the ") else f"the {when.name}"
    elif _GOVERNED.search(clause.before) or (clause.opens and re.match(" (?:is|was) ", clause.after)):
        words = when.name
    else:
        words = f"{when.preposition} {when.name}".lstrip()
    return words[0].upper() + words[1:] if found[0][0].isupper() and clause.opens else words


def _is_not_a_date(found: re.Match[str], clause: _Clause) -> bool:
    definite = found[0].lower().startswith("this")
    return bool(
        not found[0].replace("’", "").isascii()  # a letter that only folds to one of ours
        or (found[0][0].isupper() and not clause.opens and not found["named"])  # a name: "USA Today", "click Next Week"
        or (_DETERMINER.search(clause.before) and not definite)
        or (_STANDING.search(clause.before) and not definite and not clause.has(_PAST))
        or (found["which"] and clause.after.startswith(" of "))
        or (found["owns"] and re.match(r" date\b", clause.after))
        or ((found["named"] or found["weekday"] or found["month"]) and _DATED.match(clause.after))
        or (found["count"] and re.search(r"(?:\d|\bto|\bor|\band|half|ty) $", clause.before))  # "2 or 3 days ago"
    )


def _resolve(found: re.Match[str], clause: _Clause, today: date) -> _When | None:
    said = {name: value.lower() for name, value in found.groupdict().items() if value}
    part = said.get("day_part") or said.get("part") or said.get("weekday_part") or said.get("named_part", "")
    if "skip" in said:
        return _day(today + timedelta(-2 if "yesterday" in said["skip"] else 2))
    if said.get("day") == "today" and not clause.tense and clause.has(_PRESENT):
        return _When("as of", today.isoformat())
    if "day" in said or "part" in said:
        return _day(today + timedelta(_OFFSETS[said.get("day", "today")]), part)
    if "night" in said:
        return _day(today - timedelta(said["night"] != "tonight"), "night")
    if "vague" in said:
        return _When("", f"{said['vague']} before {today}")
    if "count" in said:
        return _away(today, said["count"], said["unit"], -1 if said["way"] == "ago" else 1, "about" in said)
    if "ahead" in said:
        standing = clause.has(_STANDING) or re.search(r"\b(?:if|when|once|unless)\b", " ".join(clause))
        dated = "time" in said or (clause.tense > 0 and not standing)
        return _away(today, said["ahead"], said["ahead_unit"], 1, "roughly" in said) if dated else None
    if "named" in said:
        way = -1 if clause.before.endswith("since ") else clause.tense or int(clause.before.endswith("until "))
        return _day(_weekday(today, said["named"], way), part) if way and not clause.has(_STANDING) else None
    way = _OFFSETS.get(said["which"], 1)
    if "period" in said:
        return _period(today, said["period"], way)
    if "month" in said:
        month = _MONTHS.index(said["month"]) + 1
        return _When("in", f"{today.year + (way if way * (month - today.month) <= 0 else 0)}-{month:02}")
    if not way and _DAYS[today.weekday()] == said["weekday"]:
        return _day(today, part)
    return _day(_weekday(today, said["weekday"], way or clause.tense or 1), part)


def _day(day: date, part: str = "") -> _When:
    return _When("on", f"the {part} of {day}" if part else day.isoformat())


def _weekday(today: date, name: str, way: int) -> date:
    """The nearest such day before or after today."""
    return today + timedelta(way * ((way * (_DAYS.index(name) - today.weekday())) % 7 or 7))


def _period(today: date, unit: str, steps: int) -> _When:
    monday = today + timedelta(7 * steps - today.weekday())
    if unit == "week":
        return _When("in", f"the week of {monday}")
    if unit == "weekend":
        return _When("on", f"the weekend of {monday + timedelta(5)}")
    year, month = divmod(today.year * 12 + today.month - 1 + steps * {"month": 1, "quarter": 3, "year": 12}[unit], 12)
    return _When("in", {"month": f"{year}-{month + 1:02}", "quarter": f"Q{month // 3 + 1} {year}"}.get(unit, str(year)))


def _away(today: date, count: str, unit: str, way: int, rough: bool) -> _When:
    """The wording claims no more precision than the speaker had."""
    rough = rough or "couple" in count
    number = int(count) if count.isdigit() else _NUMBERS.index(count) if count in _NUMBERS else 1 + ("couple" in count)
    if unit in ("month", "year"):
        return _When("around" if rough else "in", _period(today, unit, way * number).name)
    day = today + timedelta(way * number * {"day": 1, "week": 7, "fortnight": 14}[unit])
    return _When("around" if rough or unit != "day" else "on", day.isoformat())
