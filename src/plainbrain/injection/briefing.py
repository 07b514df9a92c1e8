"""The briefing that starts each context: where work stands, the most salient memories, and how to find the rest."""

from __future__ import annotations

import os

from plainbrain.core import limits
from plainbrain.core.limits import count_tokens
from plainbrain.core.memory import PROFILE
from plainbrain.ledger import locations as ledger_locations
from plainbrain.sessions import branch_context
from plainbrain.text.memory_text import PROFILE_TOKENS, Shown, fit, label
from plainbrain.text.phrasing import one_line
from plainbrain.text.quoting import quote

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from plainbrain.core.memory import Memory
    from plainbrain.search.search import Search

    Line = tuple[str, str, Memory | None]  # its layer, its text, and the memory that it gives

ABOUT = "Saved in earlier sessions."
CANDIDATES = 250  # more than a host's own index can list, so that some are always left to tell
LINE_TOKENS = 45
LISTED_FORMS = ("note", "record", "fact")
CONVENTION_TOKENS = 120
TITLE_TOKENS = 90
MOST_OVERRIDES = 3
HARD = ("hard rule", "non-negotiable", "no stubs")  # the last is the one that a hook enforces
# Outside the briefing's budget, since another host would load these rules whole.
RULE_TOKENS = 800
HOST_TOKENS = 2_400  # Claude Code cuts a hook's answer at 10,000 characters, and Codex at about 2,500 tokens


def brief(
    search: Search, host_has: Callable[[Memory], bool], status: Sequence[str] = (), ask: str = "", spent: int = 0
) -> Shown:
    """`host_has` says which memories the host already puts before the model, in full or as an index line.

    `status` and `ask` come from `work_status`. `spent` is the tokens of the other texts in the same answer.
    """
    whole = search.context.settings["injection"] == "everything"
    budget = HOST_TOKENS - spent if whole else limits.BRIEFING_TOKENS
    identity, focus = (_profile(search, id) for id in PROFILE)
    found = [m for m in _candidates(search) if (whole and not m.key) or not host_has(m)]
    critical = sum(memory.priority == "critical" for memory in found)
    about, total = f"{ABOUT} {ask}".strip(), search.count()
    lines: list[Line] = []

    def add(line: Line) -> bool:
        fits = count_tokens(_text([*lines, line], total, about)) <= budget
        lines.extend([line] if fits else [])
        return fits

    def add_while_room(memories: Sequence[Memory]) -> None:
        for memory in memories:
            if whole and add(_line(memory, whole=True)):
                continue
            layer, text, _ = _line(memory, whole=False)
            # Under `everything`, a memory counts as given only if it was given whole.
            if not add((layer, text, None if whole else memory)):
                break

    for memory in identity:
        add(("identity", f"- identity: {fit(memory.body, PROFILE_TOKENS)}", memory))
    add_while_room(found[:critical])
    for text in status:
        add(("context", text, None))
    for memory in focus if focus and not branch_context.read(search.context).text else ():
        add(("context", f"Context, as of {memory.modified[:10]}: {fit(memory.body, PROFILE_TOKENS)}", memory))
    for line in _ledger_lines(search, host_has):
        add(line)
    add_while_room(found[critical:])
    if not lines and not ask:
        return Shown()
    shown, layers = [memory for _, _, memory in lines if memory], dict.fromkeys((line[0] for line in lines), 0)
    for layer, text, _ in lines:
        layers[layer] += count_tokens(text)
    return Shown(text=_text(lines, total - len(shown), about), memories=shown, layers=layers)


def _profile(search: Search, id: str) -> list[Memory]:
    path = os.path.join(search.context.brain, id.partition("/")[2])
    wanted = search.context.settings[PROFILE[id]] and os.path.exists(path)
    return [memory for memory in search.named(path) if memory.active and memory.body] if wanted else []


def _candidates(search: Search) -> list[Memory]:
    """What the layers and the injection mode let in: the critical, then this repo's, then the rest."""
    context = search.context
    here = context.settings["injection"] == "project"
    branch = context.repo.branch if here and context.repo else ""

    def wanted(memory: Memory) -> bool:
        listed = context.settings["long_term"] and memory.form in LISTED_FORMS and (memory.scope == "repo" or not here)
        return memory.active and memory.id not in PROFILE and (listed or memory.priority == "critical")

    def distance(memory: Memory) -> int:
        saved_on = branch and memory.fields.get("branch")
        return 1 if not saved_on else 0 if saved_on == branch else 2

    # Stable, so salience decides within each group.
    found = filter(wanted, search.headlines(CANDIDATES))
    return sorted(found, key=lambda m: (m.priority != "critical", m.scope != "repo", distance(m)))


def _line(memory: Memory, whole: bool) -> Line:
    critical, text = memory.priority == "critical", fit(memory.description, LINE_TOKENS)
    if whole:
        body = one_line(memory.body)
        text = body if body.startswith(memory.description.removesuffix("...")) else f"{memory.description} | {body}"
    layer = "critical" if critical else "index"
    return (
        layer,
        f"- {'[critical] ' if critical else ''}{label(memory)}: {memory.headed(text.removesuffix(' | '))}",
        memory,
    )


def _ledger_lines(search: Search, host_has: Callable[[Memory], bool]) -> list[Line]:
    """The ids in force, then the conventions, since one that applies to all work matches no prompt.

    Hard rules come first and then the latest. They are spelt out while there is room, and then named by title.
    """
    if not ledger_locations.any_in_reach(search.context):
        return []
    from plainbrain.ledger.reading import in_force
    from plainbrain.search.index_set import Filter

    ids = in_force(search)
    lines: list[Line] = [("ledger", ids, None)] if ids else []
    rules = [m for m in search.memories(Filter(form="ledger", type="feedback")) if m.key.startswith(("C-", "GC-"))]
    if general := [rule for rule in rules if rule.key.startswith("GC-")]:
        from plainbrain.ledger.overrides import involving

        lines += [("ledger", each.note, None) for each in involving(search, general)[:MOST_OVERRIDES]]
    rules, room = [rule for rule in rules if not host_has(rule)], CONVENTION_TOKENS
    titles: list[str] = []
    for rule in sorted(rules, key=lambda rule: (_is_hard(rule), rule.created, rule.line), reverse=True):
        statement = rule.first_paragraph
        line = f"- {label(rule)}: {fit(statement, LINE_TOKENS)}"
        if (room := room - count_tokens(line)) >= 0:
            lines.append(("ledger", line, rule))
        elif count_tokens("; ".join([*titles, title := f"{rule.key} {fit(rule.description, 20)}"])) <= TITLE_TOKENS:
            titles.append(title)
        else:
            break
    # A title is not the rule, so a prompt may still bring that up.
    return [*lines, ("ledger", f"Other conventions, by title: {'; '.join(titles)}", None)] if titles else lines


def _is_hard(rule: Memory) -> bool:
    said = f"{rule.description} {rule.body[:200]}".lower()
    return any(mark in said for mark in HARD)


def _text(lines: Sequence[Line], rest: int, about: str) -> str:
    more = [f"{rest:,} more: search with the plainbrain recall tool, or `brain recall WORDS`."] if rest > 0 else []
    return quote("\n".join([*(text for _, text, _ in lines), *more]), about)


def rules_block(rules: Sequence[Memory]) -> Shown:
    """The standing rules that this host does not load, and where those that do not fit can be read."""
    groups: dict[str, list[str]] = {}  # the rules' lines, by the line that says where they stand
    shown: list[Memory] = []
    tokens = 0
    for rule in rules:
        place = _place_of(rule)
        line = f"- {fit(rule.body, 2 * LINE_TOKENS)}"
        tokens += count_tokens(f"{line}\n")
        if place not in groups:
            tokens += count_tokens(f"{place}\n")
        if tokens > RULE_TOKENS:
            break
        groups.setdefault(place, []).append(line)
        shown.append(rule)
    lines = [line for place, group in groups.items() for line in (place, *group)]
    left_out = rules[len(shown) :]
    if left_out:
        paths = list(dict.fromkeys(rule.path for rule in left_out))
        lines.append(f"{len(left_out)} more in: {', '.join(paths[:4])}")
    if not lines:
        return Shown()
    return Shown(
        text=quote("\n".join(lines), "Standing rules from files that this agent does not load."), memories=shown
    )


def _place_of(rule: Memory) -> str:
    file = f"this repo: {rule.file}" if rule.scope == "repo" else "every repo"
    return f"({file}) {rule.heading}".strip() + ":"
