"""The briefing that starts each context: where work stands, the most salient memories, and how to find the rest."""

from __future__ import annotations

import os

from plainbrain import ledger_folders, limits
from plainbrain.limits import count_tokens
from plainbrain.quoting import quote
from plainbrain.sessions.showing import Shown, fit, label

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from plainbrain.memory import Memory
    from plainbrain.recall.library import Library

    Line = tuple[str, str, Memory | None]  # its layer, its text, and what it tells of

ABOUT = "Saved in earlier sessions."
CANDIDATES = 250  # more than a host's own index can list, so that some are always left to tell
LINE_TOKENS = 45
LISTED_FORMS = ("note", "record", "fact")
CONVENTION_TOKENS = 160
# Outside the briefing's budget, since another host would load these rules whole.
RULE_TOKENS = 800


def brief(library: Library, host_has: Callable[[Memory], bool], standing: Sequence[str] = (), ask: str = "") -> Shown:
    """`host_has` says which memories the host already puts before the model, in full or as an index line."""
    identity = os.path.join(library.places.brain, "identity.md")
    found = [*library.named(identity)] if os.path.exists(identity) else []
    found += [memory for memory in library.headlines(CANDIDATES) if memory.path != identity]
    # Stable, so salience decides within each group.
    found.sort(key=lambda m: (m.path != identity, m.priority != "critical", m.scope != "repo"))
    found = [m for m in found if m.active and (m.form in LISTED_FORMS or m.priority == "critical") and not host_has(m)]
    first = sum(memory.path == identity or memory.priority == "critical" for memory in found)
    about, total = f"{ABOUT} {ask}".strip(), library.count()
    lines: list[Line] = []

    def add(line: Line) -> bool:
        fits = count_tokens(_text([*lines, line], total, about)) <= limits.BRIEFING_TOKENS
        lines.extend([line] if fits else [])
        return fits

    all(add(_line(memory, identity)) for memory in found[:first])
    for text in standing:
        add(("context", text, None))
    for line in _ledger_lines(library):
        add(line)
    all(add(_line(memory, identity)) for memory in found[first:])
    if not lines and not ask:
        return Shown()
    shown, layers = [memory for _, _, memory in lines if memory], dict.fromkeys((line[0] for line in lines), 0)
    for layer, text, _ in lines:
        layers[layer] += count_tokens(text)
    return Shown(text=_text(lines, total - len(shown), about), memories=shown, layers=layers)


def _line(memory: Memory, identity: str) -> Line:
    critical = memory.priority == "critical"
    text = fit(memory.body, 3 * LINE_TOKENS) if memory.path == identity else fit(memory.description, LINE_TOKENS)
    layer = "identity" if memory.path == identity else "critical" if critical else "index"
    return layer, f"- {'[critical] ' if critical else ''}{label(memory)}: {text}", memory


def _ledger_lines(library: Library) -> list[Line]:
    """The ids in force, then the latest conventions in words: no prompt will call for one that applies to all work."""
    if not (ledger_folders.project(library.places) or ledger_folders.overlay()):
        return []
    from plainbrain.ledger.reading import in_force
    from plainbrain.recall.shelf import Filter

    ids = in_force(library)
    lines: list[Line] = [("ledger", ids, None)] if ids else []
    rules = [m for m in library.memories(Filter(form="ledger", type="feedback")) if m.key.startswith(("C-", "GC-"))]
    room = CONVENTION_TOKENS
    for rule in sorted(rules, key=lambda rule: (rule.created, rule.line), reverse=True):
        line = f"- {label(rule)}: {fit(rule.body.partition(chr(10) * 2)[0], LINE_TOKENS)}"
        if (room := room - count_tokens(line)) < 0:
            break
        lines.append(("ledger", line, rule))
    return lines


def _text(lines: Sequence[Line], rest: int, about: str) -> str:
    more = [f"{rest:,} more: search with the plainbrain recall tool, or `brain recall WORDS`."] if rest > 0 else []
    return quote("\n".join([*(text for _, text, _ in lines), *more]), about)


def rules_block(rules: Sequence[Memory]) -> Shown:
    """The standing rules that this host does not load, and where those that do not fit can be read."""
    lines: list[str] = []
    for rule in rules:
        line = f"- {'(this repo: ' + rule.file + ') ' if rule.scope == 'repo' else ''}{fit(rule.body, 2 * LINE_TOKENS)}"
        if count_tokens("\n".join([*lines, line])) > RULE_TOKENS:
            break
        lines.append(line)
    shown, rest = rules[: len(lines)], list(dict.fromkeys(rule.path for rule in rules[len(lines) :]))
    lines += [f"{len(rules) - len(shown)} more in: {', '.join(rest[:4])}"] if rest else []
    text = quote("\n".join(lines), "Standing rules from files that this agent does not load.") if lines else ""
    return Shown(text=text, memories=shown)
