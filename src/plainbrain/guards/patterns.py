"""Whether a tool call fits a guard's command or path pattern. Light."""

from __future__ import annotations

import os
from functools import cached_property

from plainbrain.core.paths import absolute, expanded, is_inside

TYPE_CHECKING = False
if TYPE_CHECKING:
    from plainbrain.core.events import Event
    from plainbrain.guards.command import Command
    from plainbrain.guards.guard import Guard

# Spellings that mean the same to a program, so that a guard on one holds for the others.
SYNONYMS = {
    "npm": ("install|i|add", "uninstall|remove|rm", "--global|-g"),
    "pnpm": ("install|i", "--global|-g"),
    "git": ("--force|-f",),
    "rm": ("--recursive|-r|-R", "--force|-f"),
}
# Options that are known to take no value, so that the word after one is the subcommand.
SWITCHES = ("-q", "--quiet", "-s", "--silent", "-v", "--verbose", "-g", "--global", "-y", "--yes")
# What programs do to the files that they are given.
CHANGE_ALL = ("rm", "rmdir", "unlink", "mv", "tee", "touch", "truncate", "shred", "chmod", "chown")
CHANGE_LAST = ("cp", "ln", "install", "rsync")
REMOVERS = ("rm", "mv")
OPEN_NOTHING = ("echo", "printf", "ls", "test", "[", "[[", "stat", "cd")
SEARCHERS = ("grep", "egrep", "rg", "sed", "awk")  # their first argument is not a file

INDIRECT_CHARS = 20_000  # a longer command is read only if it names what is guarded
LONGEST_PATH = 4096
MOST_WILDCARDS = 4
MOST_MATCHES = 1000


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
    if word[1:].isalpha():
        return [f"-{letter}" for letter in word[1:]]
    return [word]


def _as_long(word: str) -> str:
    """A cmdlet takes its parameters in any case, and `-Force` is one option."""
    if word.startswith("-") and len(word) > 2 and word[1:].isalpha():
        return f"-{word.lower()}"
    return word.lower()


def _programs(pattern: str) -> list[str]:
    """The programs that a command pattern names, without their folders."""
    return [name.rpartition("/")[2] for name in pattern.split()[0].split("|")]


def runs(command: Command, pattern: str) -> bool:
    """True if it has the same program and subcommand, the pattern's other words in order, and its options anywhere."""
    if not _has_program(command, pattern):
        return False
    words = command.words[1:]
    wanted_words = pattern.split()[1:]
    if command.any_case and "-" in command.program:
        words = [_as_long(word) for word in words]
        wanted_words = [_as_long(word) for word in wanted_words]
    arguments = _Arguments(command.program, words)
    position = 0
    for number, wanted in enumerate(wanted_words):
        if _is_option(wanted):
            if not all(map(arguments.has_option, _options(wanted))):
                return False
            continue
        is_subcommand = number == 0 and wanted.replace("|", "").replace("-", "").isalpha()
        found = arguments.find_operand(wanted, position, is_subcommand)
        if found is None:
            return False
        position = found + 1
    return True


def _has_program(command: Command, pattern: str) -> bool:
    if command.any_case:
        pattern = pattern.lower()
    without_version = command.program.partition("@")[0].rstrip("0123456789.")  # `pip3.12` and `pip@24` are `pip`
    names = {command.program, without_version} - {""}
    return any(_fits(name, wanted) for wanted in _programs(pattern) for name in names)


class _Arguments:
    """A command's arguments, sorted into options and operands."""

    def __init__(self, program: str, words: list[str]) -> None:
        self._synonyms = [group.split("|") for group in SYNONYMS.get(program, ())]
        self._options: list[str] = []
        self._operands: list[str] = []
        self._leading = 0  # how many operands could be the subcommand, since the first may be an option's value
        previous = ""
        options_ended = False
        for word in words:
            if word == "--":
                options_ended = True
            elif _is_option(word) and not options_ended:
                self._options += [word, word.partition("=")[0], *_options(word)]
            else:
                self._operands.append(word)
                if not self._leading and not _may_take_value(previous):
                    self._leading = len(self._operands)
            previous = word
        if program == "git" and "push" in self._operands and any(word.startswith("+") for word in self._operands):
            self._options.append("--force")  # that is what `+main` means

    def has_option(self, wanted: str) -> bool:
        return any(_fits(option, spelling) for spelling in self._spellings(wanted) for option in self._options)

    def find_operand(self, wanted: str, start: int, is_subcommand: bool) -> int | None:
        end = len(self._operands)
        if is_subcommand and self._leading:
            end = self._leading
        spellings = self._spellings(wanted)
        for position in range(start, end):
            if any(_fits(self._operands[position], spelling) for spelling in spellings):
                return position
        return None

    def _spellings(self, wanted: str) -> set[str]:
        spellings = set(wanted.split("|"))
        for group in self._synonyms:
            if not spellings.isdisjoint(group):
                spellings.update(group)
        return spellings


def _may_take_value(word: str) -> bool:
    return _is_option(word) and "=" not in word and word not in SWITCHES and not word.startswith("--no-")


def covers(pattern: str, path: str, root: str) -> bool:
    """True if the pattern covers the path, much as in .gitignore.

    A bare name fits at any depth, and other patterns from the root. `**` is any folders. A folder covers its contents.
    """
    pattern = os.path.normcase(expanded(pattern)).replace(os.sep, "/")
    path = os.path.normcase(path)
    root = os.path.normcase(root)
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
    reached = {0}  # how many of the names the parts so far can stand for
    for part in parts:
        if part == "**":
            reached = set(range(min(reached), len(names) + 1))
        else:
            reached = {count + 1 for count in reached if count < len(names) and _fits(names[count], part)}
        if not reached:
            return False
    return True


class _Files:
    """The files that a call names."""

    def __init__(self) -> None:
        self.read: set[str] = set()
        self.changed: set[str] = set()
        self.removed_folders: list[str] = []  # those that it deletes or moves away

    def add_commands(self, commands: list[Command], folder: str) -> None:
        for command in commands:
            read, changed = _touched(command)
            self.read.update(_paths(read, folder))
            self.changed.update(_paths(changed, folder))
            self.removed_folders += filter(os.path.isdir, _paths(_taken_away(command, changed), folder))
            if command.program in ("cd", "pushd"):
                target = command.words[-1] if command.words[1:] else "~"
                folder = _path(target, folder)[-LONGEST_PATH:]

    def follow_links(self) -> None:
        for paths in (self.read, self.changed):
            paths |= {os.path.realpath(path) for path in paths if len(path) < LONGEST_PATH}


class Call:
    """One tool call. A shell command is parsed only if a guard's words occur in it."""

    def __init__(self, event: Event, cwd: str, root: str) -> None:
        self._event = event
        self._cwd = cwd
        self._root = root

    def trips(self, guard: Guard) -> bool:
        is_shell = self._event.tool == "shell"
        if guard.command:
            is_named = is_shell and any(map(self._mentions, _programs(guard.command)))
            return is_named and any(runs(command, guard.command) for command in self._commands)
        if is_shell and not self._may_reach(guard.path):
            return False
        paths = self._files.changed
        if guard.reads:
            paths = paths | self._files.read
        if any(covers(guard.path, path, self._root) for path in paths):
            return True
        return any(self._holds_guarded(folder, guard.path) for folder in self._files.removed_folders)

    def _holds_guarded(self, folder: str, pattern: str) -> bool:
        """Whether a guarded file would go with this folder. A bare name is looked for only directly in it."""
        from glob import escape

        pattern = expanded(pattern).rstrip("/")
        base = self._root if "/" in pattern else folder
        if os.path.isabs(pattern) and not pattern.startswith(folder):
            return False
        found = (os.path.normpath(path) for path in _matches(os.path.join(escape(base), pattern)))
        return any(is_inside(path, folder) and covers(pattern, path, self._root) for path in found)

    @cached_property
    def _bare(self) -> str:
        """The command in lower case, without the quotes and escapes that could split a name."""
        text = self._event.command.replace("\\\n", "")
        for mark in "'\"\\`":
            text = text.replace(mark, "")
        return text.lower()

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
    def _files(self) -> _Files:
        event = self._event
        files = _Files()
        if event.tool == "shell":
            files.add_commands(self._commands, self._cwd)
        elif event.tool == "search":
            files.read.update(_paths([event.path], self._cwd))
        elif event.path and event.tool == "edit":
            files.changed.add(_path(event.path, self._cwd))
        elif event.path:
            files.read.add(_path(event.path, self._cwd))
        files.follow_links()
        return files


def _matches(pattern: str) -> list[str]:
    from glob import iglob
    from itertools import islice

    if "\0" in pattern or pattern.count("*") > MOST_WILDCARDS:
        return []
    return list(islice(iglob(pattern), MOST_MATCHES))


def _paths(words: list[str], folder: str) -> list[str]:
    """Each word as a path, and the files that its wildcards stand for."""
    paths = [_path(word, folder) for word in words]
    globs = [word for word in words if _is_glob(word)]
    for word in globs[:MOST_WILDCARDS]:
        from glob import escape

        paths += _matches(_path(word, escape(folder)))
    return paths


def _path(word: str, folder: str) -> str:
    word = word.replace("\0", "")
    if word.startswith(("$HOME/", "${HOME}/")):
        word = "~/" + word.partition("/")[2]
    return absolute(word, folder)


def _taken_away(command: Command, changed: list[str]) -> list[str]:
    """Those of the changed words that the command deletes or moves away."""
    name = command.program
    if name == "git" and command.words[1:]:
        name = command.words[1]
    if name == "mv":
        return changed[:-1]
    if name == "rm":
        return changed
    return []


def _touched(command: Command) -> tuple[list[str], list[str]]:
    """The words that may be files which it reads, and those which it changes."""
    program = command.program
    words = command.words[1:]
    if program == "git" and words and words[0] in REMOVERS:
        program = words.pop(0)
    # A cmdlet's files are those of the POSIX command after it. Git's other words are mostly messages and revisions.
    if command.is_cmdlet or program == "git" or program in OPEN_NOTHING:
        return command.reads, command.writes
    operands = [word for word in words if word and not _is_option(word)]
    if program in SEARCHERS:
        operands = operands[1:]
    changed = []
    if program in CHANGE_ALL or (program in ("sed", "perl") and any(map(_means_in_place, words))):
        changed = operands
    elif program in CHANGE_LAST:
        changed = operands[-1:]
    return command.reads + operands, command.writes + changed


def _means_in_place(word: str) -> bool:
    return word.startswith(("-i", "--in-place")) or (_is_option(word) and "-i" in _options(word))
