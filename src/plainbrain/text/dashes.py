"""House style for prose that we write: no em or en dashes."""

import re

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


def plain(text: str) -> str:
    """The text with plain dashes. Code, links, paths and quotations keep every character."""
    prose = _VERBATIM.sub(lambda found: "\0" * len(found[0]), text)
    parts: list[str] = []
    done = 0
    for found in _DASH.finditer(prose):
        parts += text[done : found.start()], _dash(found)
        done = found.end()
    return "".join(parts) + text[done:]


def _dash(found: re.Match[str]) -> str:
    left, right = found["left"], found["right"]
    before, after = found.string[found.start() - 1 : found.start()], found.string[found.end() : found.end() + 1]
    short = found["dash"] in ("–", "‒")
    if (before.isdigit() and after.isdigit() and (short or not left)) or (short and not right):
        return f"{left}-{right}"
    return f"{left if before in _EDGE else left or ' '}--{right if after in _EDGE else right or ' '}"
