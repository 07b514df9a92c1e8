"""Whether a tool call fits a guard's command or path pattern. Light."""

from __future__ import annotations

import os
from functools import cached_property

from plainbrain.core.paths import is_inside

TYPE_CHECKING = False
if TYPE_CHECKING:
    from plainbrain.core.events import Event
    from plainbrain.guards.checking import Guard, Site
    from plainbrain.guards.shell import Command

# Spellings that mean the same to a program, so that a guard on one holds for the others.
SYNONYMS = {
    "npm": ("install|i|add", "uninstall|remove|rm", "--global|-g"),
    "pnpm": ("install|i", "--global|-g"),
    "git": ("--force|-f",),
    "rm": ("--recursive|-r|-R", "--force|-f"),
}
# Options that are known to take no value, so that the word after one is the subcommand.
SWITCHES = ("-q", "--quiet", "-s", "--silent", "-v", "--verbose", "-g", "--global", "-y", "--yes")
CHANGE_ALL = ("rm", "rmdir", "unlink", "mv", "tee", "touch", "truncate", "shred", "chmod", "chown")
REMOVERS = ("rm", "mv")
INDIRECT_CHARS = 20_000  # a longer command is read only if it names what is guarded
MOST_WILDCARDS = 4
MOST_MATCHES = 1000
CHANGE_LAST = ("cp", "ln", "install", "rsync")
OPEN_NOTHING = ("echo", "printf", "ls", "test", "[", "[[", "stat", "cd")
SEARCHERS = ("grep", "egrep", "rg", "sed", "awk")  # their first argument is not a file


def _is_glob(pattern: str) -> bool:
    return "*" in pattern or "?" in pattern or "[" in pattern


def _fits(word: str, pattern: str) -> bool:
    if word == pattern or not _is_glob(pattern):
        return word == pattern
    from fnmatch import fnmatchcase

    return fnmatchcase(word, pattern)


def _is_option(word: str) -> bool:
    return word.startswith("-") and word != "-"


def _options(word: str) -> list[str]:
    """`-rf` is `-r` and `-f`."""
    return [f"-{letter}" for letter in word[1:]] if word[1:].isalpha() else [word]


def _as_long(word: str) -> str:
    if word.startswith("-") and len(word) > 2 and word[1:].isalpha():
        return f"-{word.lower()}"
    return word.lower()


def runs(command: Command, pattern: str) -> bool:
    """The same program and subcommand, the pattern's other words in order, and its options anywhere."""
    first, *rest = pattern.split()
    program = command.program
    if command.any_case:
        first = first.lower()
    if command.any_case and "-" in program:
        # A cmdlet takes its parameters in any case too, and `-Force` is one option.
        rest = [_as_long(word) for word in rest]
        command = type(command)([_as_long(word) for word in command.words])
    if not any(_fits(name, each.rpartition("/")[2]) for each in first.split("|") for name in _names(program)):
        return False

    def spellings(wanted: str) -> list[str]:
        given = wanted.split("|")
        groups = (group.split("|") for group in SYNONYMS.get(program, ()))
        return given + [word for group in groups if not set(given).isdisjoint(group) for word in group]

    def among(words: list[str], wanted: str) -> bool:
        return any(_fits(word, each) for each in spellings(wanted) for word in words)

    options: list[str] = []
    operands: list[str] = []
    leading = 0  # how many operands could be the subcommand, those before it being the values of options
    previous, ended = "", False
    for word in command.words[1:]:
        if word == "--":
            ended = True
        elif _is_option(word) and not ended:
            options += [word, word.partition("=")[0], *_options(word)]
        else:
            operands.append(word)
            valued = _is_option(previous) and "=" not in previous and previous not in SWITCHES
            if not leading and (not valued or previous.startswith("--no-")):
                leading = len(operands)
        previous = word
    if program == "git" and "push" in operands and any(word.startswith("+") for word in operands):
        options.append("--force")  # that is what `+main` means
    at = 0
    for n, wanted in enumerate(rest):
        if _is_option(wanted):
            if not all(among(options, each) for each in _options(wanted)):
                return False
            continue
        end = (leading if n == 0 and wanted.replace("|", "").replace("-", "").isalpha() else 0) or len(operands)
        at = next((place + 1 for place in range(at, end) if among([operands[place]], wanted)), 0)
        if not at:
            return False
    return True


def _names(program: str) -> set[str]:
    """`pip3.12` is also `pip`, and so is `pip@24`."""
    return {program, program.partition("@")[0].rstrip("0123456789.")} - {""}


def covers(pattern: str, path: str, root: str) -> bool:
    """As in .gitignore: a bare name at any depth, others from the root, `**` for any folders, a folder's contents."""
    pattern = os.path.normcase(os.path.expanduser(pattern)).replace(os.sep, "/")
    path, root = os.path.normcase(path), os.path.normcase(root)
    parts = [part for part in pattern.split("/") if part not in ("", ".")]

    if not os.path.isabs(pattern):
        if "/" not in pattern.rstrip("/"):
            parts.insert(0, "**")
        if is_inside(path, root):
            path = path[len(root) :]
        elif parts[:1] != ["**"]:
            return False
        elif len(parts) == 2:  # elsewhere, a folder that merely has the name is not meant
            path = os.path.basename(path)
    names = [name for name in path.split(os.sep) if name]
    reached = {0}
    for part in parts:
        if part == "**":
            reached = set(range(min(reached), len(names) + 1))
        elif not (reached := {n + 1 for n in reached if n < len(names) and _fits(names[n], part)}):
            return False
    return True


class Call:
    """One tool call. A shell command is parsed only if a guard's words occur in it."""

    def __init__(self, site: Site, event: Event) -> None:
        self._event, self._cwd, self._root = event, site.cwd, site.root
        self._removed: list[str] = []  # the folders that it deletes or moves away, once `_files` has been read

    def trips(self, guard: Guard) -> bool:
        if guard.command:
            programs = [name.rpartition("/")[2] for name in guard.command.split()[0].split("|")]
            named = self._event.tool == "shell" and any(map(self._mentions, programs))
            return named and any(runs(command, guard.command) for command in self._commands)
        if self._event.tool == "shell" and not self._may_reach(guard.path):
            return False
        paths = (path for path, changes in self._files if changes or guard.reads)
        if any(covers(guard.path, path, self._root) for path in paths):
            return True
        return any(self._holds_guarded(folder, guard.path) for folder in self._removed)

    def _holds_guarded(self, folder: str, pattern: str) -> bool:
        """Whether a guarded file would go with this folder. A bare name is looked for only directly in it."""
        from glob import escape

        pattern = os.path.expanduser(pattern).rstrip("/")
        base = self._root if "/" in pattern else folder
        if os.path.isabs(pattern) and not pattern.startswith(folder):
            return False
        found = (os.path.normpath(path) for path in _matches(os.path.join(escape(base), pattern)))
        return any(is_inside(path, folder) and covers(pattern, path, self._root) for path in found)

    @cached_property
    def _bare(self) -> str:
        return self._event.command.replace("\\\n", "").translate(dict.fromkeys(map(ord, "'\"\\`"))).lower()

    def _mentions(self, name: str) -> bool:
        if self._event.powershell or "powershell" in self._bare or "pwsh" in self._bare:
            return True  # a cmdlet stands for a program of another name
        return _is_glob(name) or name.lower() in self._bare

    def _may_reach(self, pattern: str) -> bool:
        name = pattern.rstrip("/").rpartition("/")[2]
        if self._mentions(name) or name in self._cwd:
            return True
        # A wildcard, or removing a folder, reaches a file without naming it.
        is_short = len(self._bare) < INDIRECT_CHARS
        return is_short and (_is_glob(self._bare) or not set(REMOVERS).isdisjoint(self._bare.split()))

    @cached_property
    def _commands(self) -> list[Command]:
        from plainbrain.guards import shell

        return shell.commands(self._event.command, powershell=self._event.powershell)

    @cached_property
    def _files(self) -> set[tuple[str, bool]]:
        """Each file that the call names, as spelt and with links followed, and whether it would be changed."""
        folder, named = self._cwd, set()
        if self._event.tool == "search":
            named |= {(path, False) for path in _expanded([self._event.path], folder)}
        elif self._event.tool != "shell" and self._event.path:
            named.add((_resolve(self._event.path, folder), self._event.tool == "edit"))
        for command in self._commands if self._event.tool == "shell" else ():
            read, changed = _touched(command)
            named |= {(path, False) for path in _expanded(read, folder)}
            named |= {(path, True) for path in _expanded(changed, folder)}
            self._removed += filter(os.path.isdir, _expanded(_taken_away(command, changed), folder))
            if command.program in ("cd", "pushd"):
                folder = _resolve(command.words[-1] if command.words[1:] else "~", folder)[-4096:]
        return named | {(os.path.realpath(path), changes) for path, changes in named if len(path) < 4096}


def _matches(pattern: str) -> list[str]:
    from glob import iglob
    from itertools import islice

    if "\0" in pattern or pattern.count("*") > MOST_WILDCARDS:
        return []
    return list(islice(iglob(pattern), MOST_MATCHES))


def _expanded(words: list[str], folder: str) -> list[str]:
    """Each word as a path, and the files that its wildcards stand for."""
    paths = [_resolve(word, folder) for word in words]
    for word in [word for word in words if _is_glob(word)][:MOST_WILDCARDS]:
        from glob import escape

        paths += _matches(_resolve(word, escape(folder)))
    return paths


def _taken_away(command: Command, changed: list[str]) -> list[str]:
    name = command.words[1] if command.program == "git" and command.words[1:] else command.program
    if name not in REMOVERS:
        return []
    return changed[:-1] if name == "mv" else changed


def _resolve(word: str, folder: str) -> str:
    word = word.replace("\0", "")
    for home in ("$HOME/", "${HOME}/"):
        word = f"~/{word.removeprefix(home)}" if word.startswith(home) else word
    return os.path.normpath(os.path.join(folder, os.path.expanduser(word)))


def _touched(command: Command) -> tuple[list[str], list[str]]:
    """The words that may be files which it reads, and those which it changes."""
    program, words = command.program, command.words[1:]
    if command.is_cmdlet:  # its files are those of the POSIX command that it stands for
        return command.reads, command.writes
    if program == "git":
        if words[:1] not in (["rm"], ["mv"]):  # its other words are mostly messages and revisions
            return command.reads, command.writes
        program, words = words[0], words[1:]
    operands = [word for word in words if word and not _is_option(word) and program not in OPEN_NOTHING]
    operands = operands[program in SEARCHERS :]
    in_place = program in ("sed", "perl") and any(
        word.startswith(("-i", "--in-place")) or (_is_option(word) and "-i" in _options(word)) for word in words
    )
    changed = operands if program in CHANGE_ALL or in_place else operands[-1:] if program in CHANGE_LAST else []
    return command.reads + operands, command.writes + changed
