"""Wording memories for a model, within a budget of tokens."""

from __future__ import annotations

from plainbrain.core.limits import count_tokens
from plainbrain.core.record import Record
from plainbrain.text import headings
from plainbrain.text.phrasing import one_line, shorten
from plainbrain.text.quoting import quote

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    from plainbrain.core.memory import Hit, Memory

SHORTEST_USEFUL = 25  # tokens
SHARED_OPENING = 30  # characters
LONGEST_RUN_UP = 160  # characters of a sentence before the words that matched

PROFILE_TOKENS = 135


class Shown(Record):
    """Text for the model, and the memories that it holds."""

    text: str = ""
    memories: Sequence[Memory] = ()
    layers: Mapping[str, int] = {}  # of a briefing: the tokens that each kind of line takes


def label(memory: Memory) -> str:
    """Its name, and where it is from unless that is the user's own memory."""
    own = memory.store.startswith(("brain", "project:", "claude")) and not memory.key
    where = "this repo: " if memory.store.startswith("repo:") else "global " if memory.store == "overlay" else ""
    origin = "" if own else f" (in {where}{memory.file})"
    return shorten(f"{memory.short_name}{origin}", 140)


def fit(text: str, tokens: int) -> str:
    """The text on one line, cut to at most this many tokens."""
    width = tokens * 4
    while count_tokens(cut := shorten(text, width)) > tokens and width > 8:
        width = width * 9 // 10
    return cut


def _from_the_match(hit: Hit) -> str:
    """The body on one line, from the start of the sentence that matched, after any heading that governs it."""
    body = one_line(hit.body)
    match = body.find(one_line(hit.excerpt).strip(".")[:60])
    if match <= 0:
        return body
    lines = hit.body.split("\n")
    line_number = line_start = 0
    for line in lines:
        length = len(one_line(line))
        if length and line_start + length >= match:
            break
        line_start += length + 1 if length else 0
        line_number += 1
    # An excerpt that began in mid-sentence could lose its "never".
    start = max(line_start, *(body.rfind(stop, 0, match + 1) + len(stop) for stop in (". ", "。")))
    if match - start > LONGEST_RUN_UP:
        text = f"{shorten(body[start:match], LONGEST_RUN_UP // 2)} {body[match:]}"
    else:
        text = body[start:] if start > 1 else body
    heading = headings.above(lines, line_number)
    return f"[{heading}] {text}" if heading else text


def _passage(hit: Hit, tokens: int) -> str:
    """All of a short memory. Of a long one, the description, then the body from where it matched."""
    body = one_line(hit.body)
    if hit.description.removesuffix("...").lower() in body.lower() and count_tokens(body) <= tokens:
        return body
    lead = fit(hit.description, max(tokens // 2, SHORTEST_USEFUL) if body else tokens)
    room = tokens - count_tokens(lead) - 3
    rest = _from_the_match(hit) if count_tokens(body) > room else body
    said = lead.removesuffix("...")
    at = said.find(rest[:SHARED_OPENING]) if len(rest) >= SHARED_OPENING else -1
    if at >= 0 and rest.startswith(said[at:]):  # the description is a title and the body's first words
        return fit(said[:at] + rest, tokens)
    rest = rest.removeprefix(lead).strip()
    return f"{lead} | {fit(rest, room)}" if rest and room >= SHORTEST_USEFUL // 2 else lead


def recalled(hits: Sequence[Hit], about: str, budget: int) -> Shown:
    """The hits as quoted data, one line each. What one leaves of its share of the budget goes to the next."""
    lines: list[str] = []
    shown: list[Memory] = []
    for left, hit in zip(range(len(hits), 0, -1), hits, strict=True):
        head = " ".join([f"- {label(hit)}, {hit.modified[:10]}:", *(f"[{shorten(n, 160)}]" for n in hit.notes)])
        head = f"{head} {hit.headed('')}".rstrip()
        room = (budget - count_tokens(quote("\n".join(lines), about))) // left - count_tokens(head) - 2
        line = f"{head} {_passage(hit, max(room, SHORTEST_USEFUL))}"
        if count_tokens(quote("\n".join([*lines, line]), about)) <= budget:
            lines.append(line)
            shown.append(hit)
    return Shown(text=quote("\n".join(lines), about), memories=shown) if lines else Shown()
