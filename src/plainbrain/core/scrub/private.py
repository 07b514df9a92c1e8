"""Spans that the user marked `<private>`.

`<private>`, `<PRIVATE>` and `<private reason="x">` always open a span, which runs to the end if it is never closed.
Other tags have other uses: `<private key>` is a placeholder, and `<Private>` is a JSX component. These open a span
only when a closing tag is left over for them, and never when they wrap JSX. A tag in a code span must be closed
too, and one that has the code span to itself is only a mention.
"""

from __future__ import annotations

from plainbrain.core.scrub.scan import line_breaks, pattern

TYPE_CHECKING = False
if TYPE_CHECKING:
    import re

_TAG = r"(?i)<(?P<slash>/?)(?P<name>private)(?P<attributes>[ \t][^<>\n]{0,80})?>"
_CODE = r"(?<![`\w])(?P<ticks>`{1,3})(?!`)[^\n]{1,400}?(?<!`)(?P=ticks)(?!`)"
_EXAMPLE = r"`+<private>(?:\.\.\.|…)</private>`+"  # it shows the tags, and hides nothing
_COMPONENT = "Private"


def spans(text: str) -> list[tuple[int, int]]:
    """Where the private spans start and end, in order. Spans that nest or overlap count as one."""
    if "<" not in text or "<private" not in text.lower():
        return []
    found = []
    # The opening tags that wait for a closing one, by kind.
    certain: list[re.Match[str]] = []
    components: list[re.Match[str]] = []
    quoted: list[re.Match[str]] = []
    doubtful: list[re.Match[str]] = []
    code = None
    position = 0
    while True:
        tag, code = _next_tag(text, position, code, in_span=bool(certain))
        if not tag:
            break
        position = tag.end()
        is_mention = code is not None and code[0].strip("`") == tag[0]
        if is_mention and not (tag["slash"] and doubtful):
            continue
        if not tag["slash"]:
            if _is_certain(tag) and code:
                quoted.append(tag)
            elif _is_certain(tag):
                certain.append(tag)
            elif tag["name"] != _COMPONENT:
                doubtful.append(tag)
            elif not tag[0].endswith("/>"):
                components.append(tag)
        elif tag["name"] == _COMPONENT and components:
            opening = components.pop()
            if not _is_jsx(text, opening, tag):
                found.append((opening.start(), position))
        elif certain or quoted or doubtful or components:
            opening = (certain or quoted or doubtful or components).pop()
            found.append((opening.start(), position))
    if certain:
        found.append((certain[0].start(), len(text)))
    return _joined(found)


def strip(text: str) -> str:
    """The text without its private spans, but with their line breaks."""
    parts: list[str] = []
    done = 0
    for start, end in spans(text):
        kept = text[done:start]
        gap = line_breaks(text[start:end])
        if not gap and pattern(r"<[A-Za-z]*\Z").search(kept[-8:]):
            gap = " "  # the halves must not join into a tag
        parts += kept, gap
        done = end
    return "".join(parts) + text[done:]


def _next_tag(
    text: str, position: int, code: re.Match[str] | None, in_span: bool
) -> tuple[re.Match[str] | None, re.Match[str] | None]:
    """The next tag, and the code span that holds it. `code` is the one that held the last tag."""
    if in_span:
        return pattern(_TAG).search(text, position), None
    while True:
        if code:
            inner = pattern(_TAG).search(text, position, code.end())
            if inner and not pattern(_EXAMPLE).fullmatch(code[0]):
                return inner, code
            position = code.end()
        found = pattern(f"{_TAG}|{_CODE}").search(text, position)
        if not found or not found["ticks"]:
            return found, None
        code = found
        position = found.start()


def _is_certain(tag: re.Match[str]) -> bool:
    attributes = (tag["attributes"] or "").strip()
    return tag["name"] != _COMPONENT and (not attributes or "=" in attributes)


def _is_jsx(text: str, opening: re.Match[str], closing: re.Match[str]) -> bool:
    """Whether the pair has JSX in it or around it. Around plain words it may be a person's mark, and so is kept."""
    first = pattern(r"\s{0,200}(?:<[A-Za-z>]|\{[\w(/]|\.\.\.|…|<\Z)").match(text, opening.end(), closing.start() + 1)
    last = text[max(closing.start() - 200, 0) : closing.start()].rstrip()
    before = text[max(opening.start() - 40, 0) : opening.start()]
    if first and last.endswith((">", "}", "...", "…")):
        return True
    return "={" in opening[0] or bool(pattern(r"(?:=\{|=>|\breturn)[\s(]*\Z").search(before))


def _joined(found: list[tuple[int, int]]) -> list[tuple[int, int]]:
    joined: list[tuple[int, int]] = []
    for start, end in sorted(found):
        if joined and start < joined[-1][1]:
            joined[-1] = joined[-1][0], max(joined[-1][1], end)
        else:
            joined.append((start, end))
    return joined
