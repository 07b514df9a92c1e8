"""One command of a shell line, whichever shell it was written for. Light."""

from __future__ import annotations

from plainbrain.errors import BadInput

DEEPEST = 24


class Command:
    """One program with its arguments, unquoted, and the files that are redirected to it and from it."""

    def __init__(self, words: list[str] | None = None) -> None:
        self.words = words or []
        self.reads: list[str] = []
        self.writes: list[str] = []
        self.input = ""  # a here-document or here-string
        self.any_case = False  # PowerShell finds a program whatever the case of its name
        self.is_cmdlet = False  # the POSIX command that does the same is listed after it

    @property
    def program(self) -> str:
        if not self.words:
            return ""
        return self.words[0].rpartition("/")[2].removesuffix(".exe").removesuffix(".cmd")


def deeper(depth: int) -> int:
    """The depth of a command inside another."""
    if depth >= DEEPEST:
        raise BadInput("The command is nested too deeply to be read.")
    return depth + 1
