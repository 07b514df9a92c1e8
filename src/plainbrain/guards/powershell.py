"""Splitting a line of PowerShell into its commands, and saying what its cmdlets do in POSIX terms. Light."""

from __future__ import annotations

import re

from plainbrain.guards.command import Command, deeper

TOKEN = re.compile(
    r"""(?P<space>[^\S\n]+|`\n|<\#.*?(?:\#>|\Z)|\#[^\n]*|[\d*]?>&\d)
    |(?P<redirect>[\d*]?>>?)
    |(?P<end>[;|&(){}\n]|[$@]\()
    |(?P<word>@'\n.*?(?:\n'@|\Z)|@"\n.*?(?:\n"@|\Z)
        |(?:'(?:[^']|'')*+'?|"(?:[^"`]|`.|"")*+"?|`[^\n]|\$\{[^}]*\}|[^\s;|&(){}'"`>])++)""",
    re.DOTALL | re.VERBOSE,
)
PIECE = re.compile(r"""'((?:[^']|'')*+)'?|"((?:[^"`]|`.|"")*+)"?|`(.)""", re.DOTALL)
ASSIGNED = re.compile(r"^\$[\w:]+[+-]?=")
HOME = re.compile(r"^\$\{?(home|env:(userprofile|home))\}?(?=/)", re.IGNORECASE)
KEYWORDS = (".", "return", "=", "+=")
# Cmdlets and their aliases, by the POSIX program that does the same. A guard on `rm -rf` then holds for all of them.
POSIX_NAMES = {
    "rm": ("remove-item", "rm", "ri", "del", "erase", "rd", "rmdir"),
    "mv": ("move-item", "mv", "mi", "move", "rename-item", "ren", "rni"),
    "cp": ("copy-item", "cp", "cpi", "copy"),
    "tee": ("set-content", "add-content", "ac", "clear-content", "clc", "out-file", "tee-object", "new-item", "ni"),
    "cat": ("get-content", "gc", "type"),
    "cd": ("set-location", "sl", "chdir", "push-location"),
    "ls": ("get-childitem", "gci", "dir", "test-path"),
    "echo": ("write-output", "write-host", "write"),
}
NOT_FILES = ("-value", "-encoding", "-itemtype", "-erroraction", "-inputobject")  # parameters whose value is no path


def split(text: str, depth: int) -> list[Command]:
    """The commands as they are written. Programs are in lower case, and paths have forward slashes."""
    found = []
    command = Command()
    is_redirected = False
    for token in TOKEN.finditer(text + "\n"):
        if token.lastgroup == "end":
            found.append(_from_program(command))
            command = Command()
        elif token.lastgroup == "word":
            found += _substituted(token[0], depth)
            if is_redirected:
                command.writes.append(_unquoted(token[0]))
            else:
                command.words.append(_unquoted(token[0]))
        if token.lastgroup != "space":
            is_redirected = token.lastgroup == "redirect"
    return [*found, _from_program(command)]


def _unquoted(word: str) -> str:
    if word.startswith(("@'\n", '@"\n')):
        return word[3:-3]
    plain = PIECE.sub(lambda piece: piece[1] or piece[2] or piece[3] or "", word)
    return HOME.sub("~", plain.replace("\\", "/"))


def _substituted(word: str, depth: int) -> list[Command]:
    """What `$(...)` runs within double quotes."""
    found = []
    for piece in PIECE.finditer(word):
        for inner in re.findall(r"(?<!`)\$\(([^)]*)", piece[2] or ""):
            found += split(inner, deeper(depth))
    return found


def _from_program(command: Command) -> Command:
    """Drop the keywords and assignments that stand before the program."""
    words = command.words
    if words:
        words[0] = ASSIGNED.sub("", words[0])
    while words and (words[0].lower() in ("", *KEYWORDS) or words[1:2] in (["="], ["+="])):
        del words[0]
    if words:
        words[0] = words[0].lower().removesuffix(".ps1").removesuffix(".bat")
    return command


def script_of(command: Command) -> str:
    """The text that this command has PowerShell run."""
    arguments = command.words[1:]
    if command.program in ("invoke-expression", "iex"):
        return " ".join(word for word in arguments if word.lower() != "-command")
    if command.program in ("start-process", "saps", "start"):
        words = [word for word in arguments if word.lower() not in ("-filepath", "-argumentlist", "-wait")]
        return " ".join(words).replace(",", " ")
    return ""


def spellings(command: Command) -> list[Command]:
    """A cmdlet as it is written, under its full name, and as a POSIX command. Empty for any other command."""
    arguments = command.words[1:]
    for name, cmdlets in POSIX_NAMES.items():
        if command.program in cmdlets:
            command.is_cmdlet = True
            full_name = Command([cmdlets[0], *arguments])
            full_name.is_cmdlet = True
            return [command, full_name, Command([name, *_as_posix(arguments)])]
    return []


def _as_posix(arguments: list[str]) -> list[str]:
    words = []
    destination = []
    previous = ""
    for word in arguments:
        option = word.lower()
        if len(option) > 1 and "-recurse".startswith(option):
            words.append("-r")
        elif len(option) > 2 and "-force".startswith(option):
            words.append("-f")
        elif previous == "-destination":
            destination.append(word)
        elif previous not in NOT_FILES and (option in ("-rf", "-fr", "-f") or not option.startswith("-")):
            words += word.split(",")
        previous = option
    return words + destination
