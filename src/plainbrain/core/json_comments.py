"""JSON with comments, as Gemini CLI's settings may be. Light."""

from __future__ import annotations

import re

STRING_OR_COMMENT = r'(?s)"(?:[^"\\]++|\\.)*+"?|//[^\r\n]*|/\*.*?(?:\*/|\Z)'


def blanked(text: str) -> str:
    """With spaces for its comments, so that everything else keeps its place."""

    def blank(found: re.Match[str]) -> str:
        return found[0] if found[0][0] == '"' else re.sub(r"[^\r\n]", " ", found[0])

    return re.sub(STRING_OR_COMMENT, blank, text) if "/" in text else text


def comments(text: str) -> list[str]:
    return [found for found in re.findall(STRING_OR_COMMENT, text) if found[0] != '"']
