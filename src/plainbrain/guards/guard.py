"""One guard. Light."""

from __future__ import annotations

import re

from plainbrain.core.record import Record

VERSION = 1
ACTIONS = ("ask", "deny")


class Guard(Record):
    id: str = ""
    rule: str = ""  # the words that the agent and the user are shown
    command: str = ""  # a guard has this pattern or the next
    path: str = ""
    reads: bool = False  # whether reading the path counts, besides changing it
    action: str = "ask"
    repo: str = ""  # the key of the one repo that it holds in
    created: str = ""


def pattern_error(command: str) -> str:
    """Why no command could ever fit this pattern. Empty for a good one."""
    if re.search(r"[;&<>()`'\"]|(?<!\S)\||\|(?!\S)", command):
        return "A pattern is the words of one command, with no quotes, pipes or redirections. `a|b` means either word."
    if command.lstrip().startswith("-"):
        return "A pattern starts with the program's name, as in 'git push --force'."
    return ""
