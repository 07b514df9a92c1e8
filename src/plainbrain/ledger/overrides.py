"""Where the repo's ledger and the global overlay speak of the same thing, the repo wins. Light."""

from __future__ import annotations

from plainbrain import ledger_folders

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from plainbrain.memory import Hit, Memory
    from plainbrain.recall.library import Library

OWN, GLOBAL = ("C-", "DEC-"), ("GC-", "GD-")
# Words that any rule may have, whatever it is about.
FRAMING = (
    "always never not use prefer must should only instead over rather than default globally personal rule across all "
    "every any each new mine repo repository project code from now go choose decide keep"
)


def noted(library: Library, hits: Sequence[Hit]) -> list[Hit]:
    """The hits, with a note on each side of an override, and the repo's entry ahead of the one that it overrides."""
    found = [hit for hit in hits if hit.form == "ledger" and hit.active and hit.name.startswith(OWN + GLOBAL)]
    result = list(hits)
    if not found or not ledger_folders.overlay() or not ledger_folders.project(library.places):
        return result
    from plainbrain.recall.shelf import Filter
    from plainbrain.words import shorten

    entries = library.memories(Filter(form="ledger", scope="global"))
    # The repo's entries are many, so they are loaded only for a global hit, and only those of its kind.
    for category in sorted({hit.category for hit in found if hit.name.startswith(GLOBAL)}):
        entries += library.memories(Filter(form="ledger", scope="repo", category=category))
    met = {(own.id, general.id): (own, general) for own, general in (*pairs(found, entries), *pairs(entries, found))}
    for ids, (own, general) in met.items():
        note = (
            f"Per-repo {own.name} ({shorten(own.description, 70)}) overrides global {general.name} where they differ."
        )
        result = [hit.replace(notes=(*hit.notes, note)) if hit.id in ids else hit for hit in result]
        at = {hit.id: n for n, hit in enumerate(result)}
        if at.get(own.id, -1) > at.get(general.id, len(result)):
            result.insert(at[general.id], result.pop(at[own.id]))
    return result


def pairs(ours: Iterable[Memory], theirs: Iterable[Memory]) -> list[tuple[Memory, Memory]]:
    """Each of the repo's entries with each global one that it names, or that has the same topic in other words."""
    from plainbrain.words import content_words

    framing = set(content_words(FRAMING))

    def topics(memory: Memory) -> tuple[set[str], ...]:
        texts = memory.description, memory.first_paragraph[:300]
        # Cut short, so that "formatter" meets "formatting".
        return tuple({word[:5] for word in content_words(text) if word not in framing} for text in texts)

    def negated(memory: Memory) -> bool:
        return "not" in content_words(memory.description)

    generals = [(each, topics(each)) for each in theirs if each.name.startswith(GLOBAL) and each.store == "overlay"]
    found = []
    for own in (each for each in ours if generals and each.name.startswith(OWN) and each.repo):
        words = topics(own)
        for general, other in generals:
            shared = any(
                a & b and 2 * len(a & b) >= max(2, (len(a) + len(b)) // 2) for a, b in zip(words, other, strict=True)
            )
            agrees = words[1] == other[1] and negated(own) == negated(general)
            if general.name in own.body or (shared and not agrees):
                found.append((own, general))
    return found
