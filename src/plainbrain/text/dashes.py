"""House style for prose that we write: no em or en dashes."""

import re

from plainbrain.text import fences

# Code spans, block quotes, quotations, links, addresses and paths.
_VERBATIM = re.compile(
    r"""
      (?<!`)(?P<ticks>`{1,3})(?!`)[^\n]{1,2000}?(?<!`)(?P=ticks)(?!`)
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
_LINE_EDGES = ("", "\r", "\n")
_HIDDEN = "\0"


def plain(text: str) -> str:
    """The text with plain dashes. Code, links, paths and quotations keep every character."""
    prose = _VERBATIM.sub(lambda found: _HIDDEN * len(found[0]), _with_blocks_hidden(text))
    parts = []
    done = 0
    for found in _DASH.finditer(prose):
        parts.append(text[done : found.start()])
        parts.append(_plain_dash(found))
        done = found.end()
    return "".join(parts) + text[done:]


def _with_blocks_hidden(text: str) -> str:
    """The text at the same length, with its blocks of code overwritten. One that is never closed runs to the end."""
    lines = text.split("\n")
    blocks = fences.Fences(lines)
    start = 0
    while start < len(lines):
        end = start + 1
        if fences.opening(lines[start]):
            end = blocks.end_of(start) or len(lines)
            lines[start:end] = [_HIDDEN * len(line) for line in lines[start:end]]
        start = end
    return "\n".join(lines)


def _plain_dash(found: re.Match[str]) -> str:
    """One hyphen in a range or before a number, else two with a space on either side."""
    left, dash, right = found.groups()
    before = found.string[found.start() - 1 : found.start()]
    after = found.string[found.end() : found.end() + 1]
    is_short = dash in ("–", "‒")
    is_range = before.isdigit() and after.isdigit() and (is_short or not left)
    if is_range or (is_short and not right):
        return f"{left}-{right}"
    if before not in _LINE_EDGES:
        left = left or " "
    if after not in _LINE_EDGES:
        right = right or " "
    return f"{left}--{right}"
