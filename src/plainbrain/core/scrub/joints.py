"""The places where a label's value can stand, and how firmly the layout ties each to the label."""

from __future__ import annotations

from plainbrain.core.scrub import languages, tables
from plainbrain.core.scrub.labels import PASSWORD, SECRET, Label
from plainbrain.core.scrub.scan import Scan, last_word, leading, pattern
from plainbrain.core.scrub.values import is_wordy

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

# From the firmest tie to the loosest.
ASSIGNED = 0  # DB_PASSWORD=x, password: "x"
STATED = 1  # password: x, the password is x
JOINED = 2  # password - x, x is the password, or x on the next line
ADJACENT = 3  # password x
NEARBY = 4  # in the same sentence

Place = tuple[int, int]  # a position, and the tie

_CLOSED = r"(?:\\?(?:[\"`]|'(?!s ))|\*{1,2}|</\w{1,8}>){0,2}\]?"  # the marks around a label
_ASIDE = r"(?: ?\([^()\n]{1,40}\)| ?\[[^\[\]\n]{0,40}\])?"
_TYPE = r"(?:\??: ?[&\w.\[\]<>|' ]{2,40}?(?= ?= )| (?:string|text)(?= =))?"
_SIGN = (
    rf"{_CLOSED}{_ASIDE}{_TYPE}(?P<left>[ \t]{{0,40}})(?P<sign>:=(?= )|\?=|=>|={{2,3}}(?= )|=|:(?!:\w)|：|＝|%3d)"
    r"(?:\*\*(?= )|</\w{1,8}>)?(?P<right>[ \t\u00a0]{0,40})(?:<(?:code|b|strong|tt)>|!!str )?"
)
# An attribute, an element, the `value` under a Kubernetes `name`, the next argument, a fallback.
_MARKUP = (
    r"[\"']?(?:\((?=[\"'])|(?:,| \{)?\s{1,40}[\"']?(?:value|default)[\"']? ?[:=] ?|\)?, ?(?=[\"'])"
    r"|(?: [\w:]+=\"[^\"\n]{0,40}\"){0,4}>"
    r"(?:<!\[cdata\[)?|</\w{1,8}>\s{0,40}<(?:string|value|td|dd)>|[)\]]{0,2} (?:\|\||\?\?|\?:|or) (?=[\"']))"
)
_DASH = rf"{_CLOSED}{_ASIDE}(?: (?:--?|[—–→]|-+>|--body|--value|-b) |[ \t]{{0,40}}[|│][ \t]{{0,40}}|\t+)"
_SPACE = rf"{_CLOSED}(?: value)?(?:[ \t]{{1,40}}\\\r?\n)?[ \t]{{1,40}}"
_NEXT_LINE = (
    r"(?P<block>[|>][-+]?|<<-?[\"']?\w+[\"']?|[\\(])?[ \t]*\r?\n(?:[ \t>]*\r?\n|[-=]{3,80}\r?\n){0,2}"
    r"(?P<fence>[ \t]*(?:```|~~~)\w*\r?\n)?[ \t]{0,40}(?:[-*>] )?"
)
_VERB = (
    rf"(?: (?:{languages.IS})|'s)(?: (?:{languages.NOW}))?(?: (?:set|changed|reset|rotated|updated) to| as follows)?"
    r"(?: ?:[ \t]*|[ \t]+|(?=\r?\n))| ?[:：](?:\*\*)?(?:[ \t]+|(?=\r?\n))| [=—–] "
)
# "the password [for the staging box] is"
_OWNER = r"(?:[^\n,;.!?]|[.!?,;](?=\S)){0,70}?"
_ENGLISH_OWNER = r" (?:for|of|on|to|in|at|from|we|i|you|that|which|used|generated|here|there)\b"
# "I have reset the password. It is", or the answer to a question about it
_ANSWER = r"[^\n.?!]{0,40}[.?!\n]\s{0,4}(?:it's|it is|that's|a:|answer:)(?: now)? |\? "
_FOLDERS = r"[~.]?/.*/[\w.]*$"  # before a label that is the name of a file
_CHANGED = r"\b(?:set|sets|chang|reset|rotat|updat|default|änder|setz|cambi|mud|alter|смени|измени|поменя)"


def places(scan: Scan, label: Label) -> Iterator[Place]:
    """Where the label's value may stand, the likeliest place first."""
    yield from _after_sign(scan, label)
    is_being_read = scan.text.endswith("$", 0, label.start)
    if is_being_read or pattern(_FOLDERS).match(last_word(scan.text, label.start)):
        return
    yield from _in_layout(scan, label)
    yield from _in_sentence(scan, label)
    yield from _before_label(scan, label)
    answer = pattern(_ANSWER).match(scan.lower, label.end)
    if answer and not label.is_variable:
        yield answer.end(), JOINED


def _stated_if(is_clear: bool) -> int:
    return STATED if is_clear else JOINED


def _after_sign(scan: Scan, label: Label) -> Iterator[Place]:
    """A value after `=`, `:` or the like."""
    if scan.text.startswith((":-", ":="), label.end) and scan.text.endswith("${", 0, label.start):
        yield label.end + 2, ASSIGNED
        return
    found = pattern(_SIGN).match(scan.lower, label.end)
    if not found:
        return
    is_tight = not found["left"] and not found["right"]
    is_quoted = bool(pattern(r"[bruf@$]?\\?[\"'“‘«„「]").match(scan.text, found.end()))
    if pattern(_NEXT_LINE).match(scan.text, found.end()):
        yield from _on_next_line(scan, found.end())
    elif found["sign"].startswith("=="):
        yield found.end(), ADJACENT
    elif is_quoted or (label.is_constant and is_tight and found["sign"] == "="):
        yield found.end(), ASSIGNED
    elif found["sign"] == "=" and found["right"] and not found["left"]:
        yield found.end(), JOINED  # to a shell the value is empty, and a command follows
    elif not (label.is_constant and label.name == "PASS" and found["sign"] == ":"):  # a test's result
        yield found.end(), STATED
    wrapped = pattern(r"(?:new )?[\w.:\[\]]{3,60}\((?=b?[\"'])").match(scan.text, found.end())
    if wrapped:
        yield wrapped.end(), NEARBY  # SecretStr("x")


def _on_next_line(scan: Scan, position: int) -> Iterator[Place]:
    """A value that has the next line to itself."""
    found = pattern(_NEXT_LINE).match(scan.text, position)
    if not found:
        return
    line = pattern(r"(\S{1,4000}+|[\"'][^\n]{1,200}[\"'],?)[ \t]*(?:\\?\r?\n|\Z|[#(])").match(scan.text, found.end())
    if not line:
        return
    is_set_apart = found["fence"] or (found["block"] or "(") != "("
    name = pattern(r"[\"']?([A-Z][A-Z0-9_]{2,}|[A-Za-z][a-z][\w.-]*\w)[\"']?(?:=|:$)").match(line[1])
    looks_like_next_setting = name and is_wordy(name[1])
    if is_set_apart:
        yield found.end(), NEARBY if looks_like_next_setting else STATED
    elif not looks_like_next_setting:
        yield found.end(), JOINED


def _in_layout(scan: Scan, label: Label) -> Iterator[Place]:
    """A value that markup, a dash, a space or a heading sets apart from its label."""
    markup = pattern(_MARKUP).match(scan.lower, label.end)
    if markup and not scan.text.endswith("</", 0, label.start):
        # A list of names looks like a name with its value, as in `fields = ["password", "email"]`.
        is_listed = markup[0].rstrip().endswith((",", "("))
        is_call = label.is_constant and pattern(r"\( ?[\"']$").search(scan.before(label.start, 3))
        yield markup.end(), _stated_if(not is_listed or bool(is_call))
    dash = pattern(_DASH).match(scan.lower, label.end)
    if dash and not tables.is_heading(scan.text, label.end):
        opens_row = "|" in dash[0] and scan.before(label.start).count("|") <= 1
        yield dash.end(), _stated_if(opens_row)
    space = pattern(_SPACE).match(scan.lower, label.end)
    if space and not dash and not pattern(r"[a-z-]+=[\"{]").match(scan.text, space.end()):  # not the next attribute
        yield space.end(), _tie_of_space(scan, label, space.end())
    heading = pattern(rf"{_CLOSED}(?=[ \t]*\r?\n)").match(scan.text, label.end)
    before = scan.text[label.start - len(scan.before(label.start)) : label.start + 1]
    if heading and pattern(r"(?:#+ |\*\*|[A-Z]|[^\0-\x7f])(?:\S+ ){0,3}\S*$").match(before):
        yield from _on_next_line(scan, heading.end())


def _tie_of_space(scan: Scan, label: Label, position: int) -> int:
    if scan.text.startswith("-", label.start):
        is_flag_next = pattern(r"--?[A-Za-z][a-z-]*(?:[\s=]|\Z)").match(scan.text, position)
        if is_flag_next:
            return NEARBY
        return STATED
    if scan.text.startswith(("'", '"'), position) and not pattern("[\"'`]").match(scan.text, label.end):
        return STATED
    if label.is_variable:
        return JOINED
    return ADJACENT


def _in_sentence(scan: Scan, label: Label) -> Iterator[Place]:
    """A value after a verb, as in "the password is x" and "set the password to x"."""
    end = label.end + len(leading(_CLOSED, scan.lower, label.end))
    if scan.text[end : end + 1].isascii() and not scan.text.startswith((" ", "'s"), end) and not label.is_foreign:
        return
    if languages.count_unspaced(scan.lower[label.start : end + 12]):
        particle = rf" ?[{languages.UNSPACED}]{{0,12}}?(?:{languages.PARTICLES}|[:：])[:：、]? ?"
        yield from _stated(scan, label.end + len(leading(particle, scan.lower, label.end)), label)
    # Other languages borrow "token" and "password", so a verb of theirs counts after any label.
    is_foreign = label.is_foreign or not scan.before(end + 40).isascii()
    may_name_owner = is_foreign or pattern(_ENGLISH_OWNER).match(scan.lower, end)
    between = _OWNER if may_name_owner else _ASIDE
    verb = pattern(rf"({between})(?:{_VERB})").match(scan.lower, end)
    if verb and (verb[1] or not pattern(_SIGN).match(scan.lower, label.end)):
        yield from _stated(scan, verb.end(), label, is_plain=not verb[1] or ":" not in verb[0])
    target = pattern(rf"{_OWNER} (?:to|auf|zu|en|à|a|por|para|на) ").match(scan.lower, end)
    if target and pattern(_CHANGED).search(scan.before(target.end() + 50, 170)):
        yield target.end(), JOINED
    login = pattern(r"(?: for [^\n:]{1,40}?)?(?: are| is|:| ->) `?[\w.@-]{2,60}`?(?: / |[/:])").match(scan.lower, end)
    if login and (label.name.startswith("CRED") or scan.before(label.start).rstrip().endswith("/")):
        yield login.end(), JOINED


def _stated(scan: Scan, position: int, label: Label, is_plain: bool = True) -> Iterator[Place]:
    if pattern(_NEXT_LINE).match(scan.text, position):
        yield from _on_next_line(scan, position)
    elif position == label.end:
        if languages.count_unspaced(scan.text[position - 1]) and pattern("[!-~「]").match(scan.text, position):
            yield position, ADJACENT
    else:
        yield position, _stated_if(is_plain)


def _before_label(scan: Scan, label: Label) -> Iterator[Place]:
    """A value that comes first: `x is the staging password`, `use x as the password`, `x (password)`."""
    ends_phrase = rf"[\"'`*)]{{0,2}}(?:[.,;!]?[ \t]*(?:\r?\n|\Z)|[.,;] |{_ENGLISH_OWNER}| (?:and|now|if|when)\b)"
    if not label.is_foreign and not pattern(ends_phrase).match(scan.lower, label.end):
        return
    before = scan.before(label.start, 80)
    link = (
        rf"(?: (?:(?:{languages.IS}) (?:now |still )?(?:{languages.THE})|as|for the|als|comme|como|come|как|для|это) "
        r"| (?:[—–#(-]|//|<-+|←) ?| ?(?:是|が|は|가|이) ?)(?:(?!and |or |with )[^\s,;:.]{1,20} ){0,3}[^\s,;:.]{0,16}$"
    )
    for found in pattern(f"(?={link})").finditer(before):
        end = label.start - len(before) + found.start()
        word = last_word(scan.text, end)
        if word:
            is_aside = before[found.start() :].lstrip()[0] in "—–#(-/"
            yield end - len(word), NEARBY if is_aside else JOINED


def nearby(scan: Scan, label: Label) -> Iterator[int]:
    """Where the longer words of the label's sentence start. A label that is a part of some code has no sentence."""
    word_before = last_word(scan.text, label.start, 40)
    stands_alone = pattern(r"[`*\"')]{0,2}[.,:;!?]?(?:\s|\Z|[^\0-\x7f])").match(scan.text, label.end)
    if not stands_alone or pattern(r"[.=\[{/$]").search(word_before) or label.name == "PASS":
        return
    if label.is_variable and label.kind not in (PASSWORD, SECRET):
        return
    start = label.start - len(pattern(r"[.;!?] |。").split(scan.before(label.start, 80))[-1])
    rest = leading(r"(?:[^\n.;!?。]++|[.;!?](?=\S)|[?!] )*", scan.text, label.end, label.end + 120)
    begins = r"(?<!\S)"
    if languages.count_unspaced(scan.text[start : label.end + len(rest)]):
        begins = rf"(?:(?<!\S)|(?<=[{languages.UNSPACED}：，]{{2}}))(?![{languages.UNSPACED}])"
    is_no_word_or_setting = r"(?![A-Z]?[a-z]+[,.:]?\s|`?(?:[A-Z_]{4,}|[a-z_-]{4,})=|[a-z]+=[\"{])"
    word = rf"{begins}{is_no_word_or_setting}\S{{8}}"
    for found in pattern(f"(?={word})").finditer(scan.text, start, label.end + len(rest) + 8):
        if not found.start() <= label.start < found.start() + 8 and found.start() < label.end + len(rest):
            yield found.start()
