"""The commands that a line of PowerShell would run, as far as that can be told without running it. Light."""

from __future__ import annotations

import re

from plainbrain.guards import shell
from plainbrain.guards.shell import Command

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


def scan(text: str, depth: int = 0) -> list[Command]:
    """As `shell.commands`. Programs are in lower case, and paths have forward slashes."""
    found: list[Command] = []
    command, redirected = Command(), False
    for token in TOKEN.finditer(text.replace("\r\n", "\n") + "\n"):
        if token.lastgroup == "end":
            found += _meanings(command, depth)
            command = Command()
        elif token.lastgroup == "word":
            found += _substituted(token[0], depth)
            words = command.writes if redirected else command.words
            words.append(_unquoted(token[0]))
        if token.lastgroup != "space":
            redirected = token.lastgroup == "redirect"
    found += _meanings(command, depth)
    for each in found:
        each.any_case = True
    return found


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
            found += scan(inner, shell.deeper(depth))
    return found


def _meanings(command: Command, depth: int) -> list[Command]:
    """The command, and those that it runs or stands for."""
    words = command.words
    if words:
        words[0] = ASSIGNED.sub("", words[0])
    while words and (words[0].lower() in ("", *KEYWORDS) or words[1:2] in (["="], ["+="])):
        del words[0]
    if words:
        words[0] = words[0].lower().removesuffix(".ps1").removesuffix(".bat")
    program, arguments = command.program, words[1:]
    if program in ("invoke-expression", "iex"):
        script = " ".join(word for word in arguments if word.lower() != "-command")
        return [command, *scan(script, shell.deeper(depth))]
    if program in ("start-process", "saps", "start"):
        script = " ".join(word for word in arguments if word.lower() not in ("-filepath", "-argumentlist", "-wait"))
        return [command, *scan(script.replace(",", " "), shell.deeper(depth))]
    for name, cmdlets in POSIX_NAMES.items():
        if program in cmdlets:
            command.is_cmdlet = True
            full_name = Command([cmdlets[0], *arguments])
            full_name.is_cmdlet = True
            return [command, full_name, Command([name, *_as_posix(arguments)])]
    return shell.unwrapped(command, depth)


def _as_posix(arguments: list[str]) -> list[str]:
    words, destination = [], []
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
