"""Reading config.toml in spite of slips: which values are good, which are in doubt, and what to tell the user."""

from __future__ import annotations

import copy
import json
import re
from difflib import get_close_matches
from typing import Any

from plainbrain.core import limits
from plainbrain.core.config import decoding, statements
from plainbrain.core.config.options import CAUTIOUS, OPTIONS, VERSION, check
from plainbrain.core.config.statements import Statement
from plainbrain.core.record import Record
from plainbrain.errors import ConfigError

# A scope is a repo's id, or one of these.
TOP = ""  # the values above the first table, which a repo's own table overrides
EVERYWHERE = "*"  # those, and every repo's
TABLES = tuple(key for key, known in OPTIONS.items() if isinstance(known.default, dict))
MOST_SLIPS = 100
MISPLACED = "This setting has become an entry of the table above it. Move it above the first [table]."
NAMED = re.compile(rf"({'|'.join(OPTIONS)})[\"']?\s*[=:]")
REPO_HEADER = re.compile(r"""\s*\[*\s*[Rr]epos?[. ]+["']?([^\s"'\[\]]+/[^\s"'\[\]]+)["']?\s*\]*\s*""")

Doubt = tuple[str, str]  # a scope, and a setting whose value there cannot be trusted


class Slip(Record):
    problem: str
    statement: Statement | None = None
    scope: str = TOP  # where its statement stands
    key: str = ""  # as its statement spells it
    doubts: tuple[Doubt, ...] = ()


class Unusable(Exception):
    """Nothing in the file can be relied on."""


class Reader:
    """Goes through the statements, keeping the good values in `values` and the rest in `slips`."""

    def __init__(self, text: str) -> None:
        self.values: dict[str, Any] = {"repos": {}}
        self.slips: list[Slip] = []
        self._table: tuple[str, ...] | None = ()  # None under a header that we cannot use
        self._scope = TOP
        self._headers: set[tuple[str, ...]] = set()
        self._set_by: dict[tuple[str, ...], Statement] = {}  # the statement that gave each value
        for statement in statements.split(text):
            self._take(statement)
            if len(self.slips) > MOST_SLIPS:
                raise Unusable("does not look like a file of settings. Restore it, or delete it.")
        self._check_team_remotes()
        if not self.slips:
            self._check_whole(text)

    def _take(self, statement: Statement) -> None:
        if statement.is_header:
            self._enter(statement)
        elif self._table is None:
            self._doubt_under_header(statement)
        elif statement.value is None:
            self._slip(statement, "This is not valid TOML. Write it as `name = value`, with text in quotes.")
        else:
            try:
                for path, value in _settings_in(self._table, statement.value):
                    self._keep(statement, path, value)
            except ConfigError as error:
                self._slip(statement, str(error))

    def _enter(self, header: Statement) -> None:
        path = _header_path(header.value)
        self._table = path
        self._scope = TOP
        if path and _is_table(path):
            if path[0] == "repos" and len(path) > 1:
                self._scope = path[1]
                self.values["repos"].setdefault(path[1], {})
            if path in self._headers:
                self.slips.append(Slip(problem="This table is given twice. Join the two.", statement=header))
            self._headers.add(path)
            return
        repo = REPO_HEADER.fullmatch(header.text[:1000])
        self._table = None
        self._scope = repo[1] if repo else EVERYWHERE
        problem = f'This table cannot be read. The tables are [repos."ID"], [{"], [".join(TABLES)}].'
        meant = [key for key in _meant(_first_word(header.text)) if key in TABLES and not repo]
        if "=" in header.text:  # it may be a setting with a stray bracket
            meant += _mentioned(header)
        doubts = tuple(_doubt(self._scope, key) for key in meant)
        self.slips.append(Slip(problem=problem, statement=header, doubts=doubts))

    def _doubt_under_header(self, statement: Statement) -> None:
        header = self.slips[-1]
        for key in _mentioned(statement):
            switches_on = type(CAUTIOUS.get(key)) is bool and statement.value == {key: not CAUTIOUS[key]}
            if not switches_on:
                header.doubts += (_doubt(self._scope, key),)

    def _keep(self, statement: Statement, path: tuple[str, ...], value: Any) -> None:
        """`path` is a scope, a setting and, if that is a table, one entry of it."""
        scope, key, *entry = path
        if path == (TOP, "version"):
            _check_version(value)
        elif entry:
            if entry[0] in OPTIONS and value in OPTIONS[entry[0]].choices:
                raise ConfigError(MISPLACED)
            check(key, {entry[0]: value}, per_repo=scope != TOP)
        else:
            check(key, value, per_repo=scope != TOP)
        if path in self._set_by:
            raise ConfigError(f"'{path[-1]}' is also set on line {self._set_by[path].start + 1}. Keep one of the two.")
        self._set_by[path] = statement
        if entry:
            table_of(self.values, scope).setdefault(key, {})[entry[0]] = value
        elif key != "version":
            table_of(self.values, scope)[key] = value

    def _slip(self, statement: Statement, problem: str) -> None:
        key = _first_word(statement.text)
        keys = _mentioned(statement)
        scope = self._scope
        if self._table and self._table[-1] in TABLES:
            # An entry of that table, unless it is a setting that was added to the end of the file.
            if key in OPTIONS:
                problem = MISPLACED
            else:
                keys = [self._table[-1], *_switch_meant(statement)]
                key = f"{self._table[-1]}.{key}"
        elif self._table == ("repos",) or (key == "repos" and not self._table):
            scope = EVERYWHERE
        doubts = tuple(_doubt(scope, each) for each in keys)
        self.slips.append(Slip(problem=problem, statement=statement, scope=scope, key=key, doubts=doubts))

    def _check_team_remotes(self) -> None:
        """A misspelt name would leave a team's remote to be treated as a personal one."""
        remotes = set(self.values.get("remotes", ()))
        teams = set(self.values.get("team_remotes", ()))
        if any(slip.key.startswith("remotes.") and slip.key[len("remotes.") :] in teams for slip in self.slips):
            return
        if teams - remotes and remotes - teams:
            problem = f"'team_remotes' names '{min(teams - remotes)[:60]}', which is not in [remotes]."
            statement = self._set_by[TOP, "team_remotes"]
            doubts = ((TOP, "team_remotes"),)
            self.slips.append(Slip(problem=problem, statement=statement, key="team_remotes", doubts=doubts))

    def _check_whole(self, text: str) -> None:
        try:
            limits.read_toml(text)
        except (ValueError, RecursionError) as error:
            self.slips.append(Slip(problem=f"It is not valid TOML: {error}. Mend that line."))


def table_of(values: dict[str, Any], scope: str) -> dict[str, Any]:
    if scope == TOP:
        return values
    table: dict[str, Any] = values.setdefault("repos", {}).setdefault(scope, {})
    return table


def _header_path(value: Any) -> tuple[str, ...]:
    """Empty unless it is a plain table's header."""
    path = []
    while isinstance(value, dict) and value:
        ((name, value),) = value.items()
        path.append(name)
    return tuple(path) if value == {} else ()


def _is_table(path: tuple[str, ...]) -> bool:
    if path[0] == "repos":
        return path[1:2] not in ((TOP,), (EVERYWHERE,)) and path[2:] in ((), ("owner_docs",))
    return len(path) == 1 and path[0] in TABLES


def _settings_in(table: tuple[str, ...], parsed: dict[str, Any]) -> list[tuple[tuple[str, ...], Any]]:
    """Each value in a statement, with its scope, setting and entry. Dotted keys and inline tables hold several."""
    found = []
    for name, value in parsed.items():
        path = (*table, name)
        if _is_table(path) and isinstance(value, dict):
            found += _settings_in(path, value)
        elif path[0] != "repos":
            found.append(((TOP, *path), value))
        elif len(path) > 2:
            found.append((path[1:], value))
        else:
            raise ConfigError("'repos' must hold one table for each repo.")
    return found


def _check_version(version: object) -> None:
    if type(version) is not int:
        raise ConfigError(f"'version' must be a number, as in `version = {VERSION}`.")
    if version > VERSION:
        raise Unusable("was written by a newer Plainbrain. Upgrade this one.")


def _first_word(text: str) -> str:
    found = re.search(r"[\w-]+", text)
    return found[0][:60] if found else ""


def _meant(word: str) -> list[str]:
    """The settings that a word may be a misspelling of."""
    word = word.lower().replace("-", "_")
    if word in OPTIONS:
        return [word]
    if word in ("", "version", "repos"):
        return []
    # Doubt about `dir` stops everything, so a loose likeness is not enough.
    is_near = len(word) <= 4 and len(set(word) & set("dir")) >= max(2, len(word) - 1)
    if is_near or re.search(r"(^|_|brain)dir", word):
        return ["dir"]
    others = [key for key in OPTIONS if key != "dir"]
    return get_close_matches(word, others, n=1) + get_close_matches(word, others, cutoff=0.75)


def _mentioned(statement: Statement) -> list[str]:
    """The settings that a statement names, or may be meant to."""
    first_line = statement.text.partition("\n")[0]
    before_value = re.sub(r"[^\w-]", "", first_line.rpartition("=")[0])[:60]
    return [*_meant(_first_word(first_line)), *_meant(before_value), *NAMED.findall(statement.text)]


def _switch_meant(statement: Statement) -> list[str]:
    """No table's entry is false or a number, so such a line is a misspelt setting."""
    if statement.value and isinstance(next(iter(statement.value.values())), int):
        return _mentioned(statement)
    return []


def _doubt(scope: str, key: str) -> Doubt:
    if OPTIONS[key].per_repo and (scope != EVERYWHERE or key in CAUTIOUS):
        return scope, key
    return TOP, key


class Outcome:
    """The values that hold while there are slips. `written` is without what is in doubt; `values` has stand-ins."""

    def __init__(self, values: dict[str, Any], last_good: dict[str, Any] | None) -> None:
        self.written = values
        self.values = copy.deepcopy(values)
        self.dir_known = True
        self._last_good = copy.deepcopy(last_good or {})

    def settle(self, scope: str, key: str) -> str:
        """Put a stand-in for a setting in doubt, and say what holds."""
        if scope == EVERYWHERE:
            for repo_id in list(self.values.get("repos", ())):
                self.settle(repo_id, key)
            return self.settle(TOP, key)
        table = table_of(self.values, scope)
        last_good = table_of(self._last_good, scope)
        if key in CAUTIOUS:
            table_of(self.written, scope).pop(key, None)
            table[key] = CAUTIOUS[key]
        elif key == "team_remotes":
            # Marking each as a team's keeps `brain remote add` from writing a list that lacks one.
            table[key] = list(self.written.get("remotes", ()))
            table["remotes"] = {}
            return "nothing is synced"
        elif key == "remotes":
            return "that remote is not synced"
        elif key in TABLES:
            table[key] = {**last_good.get(key, {}), **table.get(key, {})}
            return ""
        elif key in last_good:
            table[key] = last_good[key]
        elif key == "dir":
            self.dir_known = False
            return "no memory is read or saved, as the brain's folder is not known"
        return f"`{key}` is {json.dumps(table.get(key, OPTIONS[key].default), ensure_ascii=False)[:80]}"

    def keep_switched_off(self) -> None:
        """A line that is past recognition may be one that switched something off, so what was off stays off."""
        for scope in (TOP, *self._last_good.get("repos", ())):
            for key, value in table_of(self._last_good, scope).items():
                if key in ("dir", "team_remotes", "episode_days") or value == CAUTIOUS.get(key):
                    table_of(self.values, scope).setdefault(key, value)


def read(path: str, data: bytes, last_good: dict[str, Any] | None, failure: str = "") -> dict[str, Any]:
    """The values that hold, those that the user wrote, the slips in words, and whether the brain's folder is known."""
    if failure:
        return _unusable(f"{path} {failure}", last_good)
    text, undecodable = decoding.decode(data)
    try:
        reader = Reader(text)
    except Unusable as error:
        return _unusable(f"{path} {error}", last_good)
    outcome = Outcome(reader.values, last_good)
    told = []
    if undecodable:
        told.append(f"{path}, line {undecodable}: This is not UTF-8. Save the file as UTF-8.")
    if any(_is_past_recognition(slip) for slip in reader.slips):
        outcome.keep_switched_off()
    for slip in reader.slips:
        effects = [outcome.settle(*doubt) for doubt in dict.fromkeys(slip.doubts)]
        told.append(_in_words(path, slip, list(filter(None, effects))))
    return {"values": outcome.values, "written": outcome.written, "slips": told, "dir_known": outcome.dir_known}


def _is_past_recognition(slip: Slip) -> bool:
    if slip.statement is None or slip.statement.is_header or slip.statement.value is None:
        return True
    return slip.key.partition(".")[0] not in OPTIONS


def _unusable(problem: str, last_good: dict[str, Any] | None) -> dict[str, Any]:
    outcome = Outcome(copy.deepcopy(last_good or {}), last_good)
    for key in CAUTIOUS:
        outcome.settle(*_doubt(EVERYWHERE, key))
    told = f"{problem} Until then hooks only check your guards, and nothing is archived or synced."
    return {"values": outcome.values, "written": {}, "slips": [told], "dir_known": last_good is not None}


def _in_words(path: str, slip: Slip, effects: list[str]) -> str:
    from plainbrain.core.scrub import scrub

    where = path
    if slip.statement:
        where += f", line {slip.statement.start + 1}"
    words = slip.problem
    if effects:
        words += f" Until then {' and '.join(effects)}."
    if slip.key in OPTIONS and slip.key not in TABLES:
        flag = " --repo" if _doubt(slip.scope, slip.key)[0] != TOP else ""
        words += f" Edit the line, or run `brain config set {slip.key} VALUE{flag}`."
    return f"{where}: {scrub(words, identifiers=False).text}"
