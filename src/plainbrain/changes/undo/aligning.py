"""Finding a file's lines again in another version of it.

Sections are paired first. A plain diff would take one item's `**Status**` line or repo marker for another's.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from plainbrain.changes.comparing import LineMatcher, anchors
from plainbrain.changes.undo.nesting import Nesting


def in_order(one: Nesting, other: Nesting) -> dict[int, int]:
    """Where the lines of `one` are in `other`. A line that has moved is not found."""
    pairs = sorted(_within_sections(one, other).items())
    targets = [target for _, target in pairs]
    return dict(pairs[at] for at, _ in anchors(targets, sorted(targets)))


def anywhere(one: Nesting, other: Nesting) -> dict[int, int]:
    """The same, but also for a line that has moved, or whose heading has been reworded."""
    found = _within_sections(one, other)
    candidates = _by_key(other, set(found.values()))
    for key, numbers in _by_key(one, set(found)).items():
        if len(numbers) == len(candidates[key]):
            found.update(zip(numbers, candidates[key], strict=True))
    return found


def _by_key(nesting: Nesting, taken: set[int]) -> defaultdict[str, list[int]]:
    found = defaultdict(list)
    for n in nesting.filled:
        if n not in taken and n not in nesting.markers:
            found[nesting.keys[n]].append(n)
    return found


def _within_sections(one: Nesting, other: Nesting) -> dict[int, int]:
    found = {}
    for own, others in _paired_sections(one, other):
        for at, other_at in _matches(_full_keys(one, own), _full_keys(other, others)):
            found[own[at]] = others[other_at]
    return found


def _full_keys(nesting: Nesting, section: list[int]) -> list[str]:
    """Each line with the bullets that it is nested in, since two rules may have the same steps."""
    found = []
    for n in section:
        owners = [nesting.keys[line] for line in nesting.above(n) if nesting.is_bullet(line)]
        found.append("\n".join([nesting.keys[n], *owners]))
    return found


def _paired_sections(one: Nesting, other: Nesting) -> Iterator[tuple[list[int], list[int]]]:
    """Equal sections first. Each of the rest goes with the one of the same heading that shares most lines with it."""
    own_top, *own = one.sections()
    other_top, *others = other.sections()
    yield own_top, other_top
    own_texts = ["\n".join(one.keys[n] for n in section) for section in own]
    other_texts = ["\n".join(other.keys[n] for n in section) for section in others]
    pairs = dict(_matches(own_texts, other_texts))
    taken = set(pairs.values())
    by_heading = defaultdict(list)
    for at, section in enumerate(others):
        if at not in taken:
            by_heading[other.keys[section[0]]].append(at)
    candidates = []
    for at, section in enumerate(own):
        if at in pairs:
            continue
        keys = {one.keys[n] for n in section}
        for other_at in by_heading[one.keys[section[0]]]:
            shared = keys.intersection(other.keys[n] for n in others[other_at])
            candidates.append((-len(shared), at, other_at))
    for _, at, other_at in sorted(candidates):
        if at not in pairs and other_at not in taken:
            pairs[at] = other_at
            taken.add(other_at)
    for at, other_at in pairs.items():
        yield own[at], others[other_at]


def _matches(own: list[str], others: list[str]) -> list[tuple[int, int]]:
    if own == others:
        return [(n, n) for n in range(len(own))]
    blocks = LineMatcher(own, others).get_matching_blocks()
    return [(start + n, other_start + n) for start, other_start, size in blocks for n in range(size)]
