"""Where the further values of one label can stand: later in its sentence, or in the list or table that it heads."""

from __future__ import annotations

from plainbrain.core.scrub.labels import Label
from plainbrain.core.scrub.reading import Value
from plainbrain.core.scrub.scan import Scan, leading, pattern, words

TYPE_CHECKING = False
if TYPE_CHECKING:
    import re
    from collections.abc import Iterator

# Words that tell one value of a label from another.
VERSIONS = words(
    """prod production staging stage dev development test testing qa uat sandbox live local demo preview ci old new
    previous previously formerly before earlier current now next primary secondary backup replica admin root"""
)
_LINKS = words("and or but then to is was were are it it's its the one for on in used be not instead of replaces")
# Words for what is kept beside a secret and is none.
_OTHER_THINGS = words(
    """user username login email host hostname server port url uri endpoint database schema region bucket id name file
    path dir commit branch tag version build ticket issue pr model image algorithm hash type format length policy
    expiry expires rotated ttl ssid key ref public publishable fingerprint see"""
)
_SENTENCE = r"(?:[^\n.!?。]|[.!?](?=\S)|!(?= [a-z(]))*+"
_WORD_START = r"(?<![^\s(\[{,=])[^\s(\[{,=]|(?<=[\"']:)[\"']"
_HEADING_END = r"[\"'`*]{0,2}(?: (?:for|of|by|per|in|on) [^\n:.]{1,40}| \([^()\n]{1,40}\))?(?: are)?"
_BULLET = r"(?:[-*+•]|\d{1,3}[.)]) "
_FIELD = r"[\"'`*]{0,2}[\w.-]{1,40}(?: [\w()-]{1,20}){0,2}[\"'`*]{0,2} ?[:=]"
_LINE = r"\r?\n(?P<gap>(?:[ \t]*(?:```\w*)?\r?\n){0,2})(?P<indent>[ \t]*)(?P<item>[^\r\n]+)"
_STRING = r"\"[^\"\n]{0,200}\"|'[^'\n]{0,200}'"
_STRINGS = rf"[\[({{] ?(?:{_STRING})(?:,\s{{0,40}}(?:{_STRING})){{0,100}}+(?=,\s|\s{{0,40}}[\])}}](?![^\s,;.)\]}}]))"
_BARE_ITEM = r"[^\s,\"'\[\]]{1,200}+"
_BARE_ITEMS = rf"\[ ?{_BARE_ITEM}(?:, {_BARE_ITEM}){{1,100}} ?\](?![^\s,;.)\]}}])"
_REACH = 200  # characters from one value to the next


def sentence_end(scan: Scan, position: int) -> int:
    return position + len(leading(_SENTENCE, scan.text, position, position + _REACH))


def sequel(scan: Scan, position: int) -> int:
    """Where the text goes on after a value: in its own sentence, or in a next one such as "Prod is y"."""
    found = pattern(r"\. (?=(?:the |for |on |in )?([a-z]+)(?: one| it)? (?:is|was) )").match(scan.lower, position)
    if found and (found[1] in VERSIONS or found[1] == "it"):
        return found.end() - 1
    return position


def starts(scan: Scan, start: int, end: int) -> Iterator[tuple[int, list[str]]]:
    """Where each word starts, with the words before it in its clause. What is said to be no secret is left out."""
    for found in pattern(_WORD_START).finditer(scan.text, start, end):
        before = scan.lower[max(start, found.start() - 60) : found.start()]
        clause = pattern(r"[,;]| and ").split(before)[-1]
        lead = pattern(r"[a-z]+(?:'s)?").findall(clause)
        is_name = pattern(r"[\"'`*]{0,2}[\w.-]{1,60}[\"'`*]{0,2}(?::[\s\"'*]|:\Z| ?=[^=\s]| = )")
        if _OTHER_THINGS.isdisjoint(lead) and not is_name.match(scan.text, found.start()):
            yield found.start(), lead


def is_sibling(lead: list[str]) -> bool:
    """Whether the words only bring in another value of the same thing, as "prod is" and "it was" do."""
    if not lead or lead[-1] in ("for", "on", "in"):
        return False  # a user or a host follows
    return all(word in VERSIONS or word in _LINKS for word in lead)


def inline_list(scan: Scan, label: Label) -> int:
    """Where the list starts in "Passwords: staging x, prod y"; 0 if there is none."""
    lead = leading(rf"{_HEADING_END}(?: ?[:=]\*{{0,2}}| [-—–]|(?<= are)) ?(?=\S)", scan.lower, label.end)
    if not lead:
        return 0
    return label.end + len(lead)


def in_brackets(text: str, position: int) -> list[Value]:
    """The items of a list such as `["x", "y"]` or `[x, y]`, if one opens here."""
    if not text.startswith(("[", "(", "{"), position):
        return []
    found = []
    strings = leading(_STRINGS, text, position)
    for item in pattern(_STRING).finditer(text, position, position + len(strings)):
        found.append(Value(start=item.start() + 1, end=item.end() - 1, text=item[0][1:-1], quote=item[0][0]))
    bare_items = leading(_BARE_ITEMS, text, position)
    for item in pattern(_BARE_ITEM).finditer(text, position, position + len(bare_items)):
        found.append(Value(start=item.start(), end=item.end(), text=item[0]))
    return found


def _line_below(scan: Scan, label: Label) -> re.Match[str] | None:
    """The next line, if the label is a heading or ends its own line with a colon."""
    ending = rf"{_HEADING_END}(?P<sign> ?[:=]|\])?\*{{0,2}} ?[\[{{]?[ \t]*(?=\r?\n)"
    heading = pattern(ending).match(scan.lower, label.end)
    if not heading or not (heading["sign"] or scan.before(label.start).startswith(("#", "**"))):
        return None
    return pattern(_LINE).match(scan.text, heading.end())


def value_column(scan: Scan, label: Label) -> tuple[int, int] | None:
    """Where the heading `value` starts and ends in the Markdown table that the label heads."""
    line = _line_below(scan, label)
    if not line or "|" not in line["item"]:
        return None
    found = pattern(r"(?:^|\|)[ *`]*(values?)[ *`]*(?:\||$)").search(line["item"][:_REACH].lower())
    if not found:
        return None
    return line.start("item") + found.start(1), line.start("item") + found.end(1)


def words_before(scan: Scan, position: int) -> list[str]:
    """The words of the line so far."""
    return pattern("[a-z]+").findall(scan.before(position))


def items(scan: Scan, label: Label) -> Iterator[tuple[int, int]]:
    """The start and end of each line of the list or map that the label heads."""
    line = _line_below(scan, label)
    if not line:
        return
    before = scan.before(label.start)
    depth = len(leading(r"[ \t]*", before))
    is_item = bool(pattern(_BULLET).match(before, depth))
    first_start = line.start()
    first_depth = len(line["indent"])
    is_nested = first_depth > depth
    is_bulleted = bool(pattern(_BULLET).match(line["item"]))
    # Beside an item or a setting stand others of its kind, which are not its values.
    if not is_nested and (is_item or first_depth < depth or not (is_bulleted or label.kind_of_each)):
        return
    item_start = _BULLET if is_bulleted else _FIELD
    while line and len(line["indent"]) >= first_depth:
        is_beside = not is_nested and len(line["indent"]) == first_depth
        if is_beside and not pattern(item_start).match(line["item"]):
            return
        if is_beside and not is_bulleted and line["gap"] and line.start() > first_start:
            return
        yield line.start("item"), min(line.end(), line.start("item") + _REACH)
        line = pattern(_LINE).match(scan.text, line.end())


def change(scan: Scan, label: Label) -> tuple[int, int] | None:
    """Where the two values start in "changed the password from x to y"."""
    from_to = r"[\"'`*]{0,2}(?: [^\s.,;]{1,30}){0,6}? from (?P<old>\S{1,200}) (?:to|->|→) "
    found = pattern(from_to).match(scan.lower, label.end)
    if not found:
        return None
    before = scan.before(found.start("old"), 170)
    if not pattern(r"\b(?:chang|reset|rotat|updat|switch|swap|roll|went)").search(before):
        return None
    return found.start("old"), found.end()
