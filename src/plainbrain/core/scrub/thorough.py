"""Scrubbing for text that is about to be stored, where a hook's time is not at stake."""

from plainbrain.core.scrub import Scrubbed, masked, redact, scanner, scrub

# Raise this when more is found than before, so that what is already in our archive is cleaned again.
VERSION = 4


def scrub_thoroughly(text: str, identifiers: bool = True) -> Scrubbed:
    """As `scrub`, and without whatever else the maintained scanner finds."""
    # Identifiers go last, since a part of a token can look like a phone number.
    ours = scrub(text, identifiers=False)
    scanned = scan_again(ours.text)
    if not identifiers and not scanned.rotate:
        return ours
    last = scrub(scanned.text, identifiers)
    return Scrubbed(
        text=last.text,
        rotate=tuple(dict.fromkeys([*ours.rotate, *scanned.rotate, *last.rotate])),
        removed=tuple(dict.fromkeys([*ours.removed, *last.removed])),
    )


def scan_again(scrubbed: str) -> Scrubbed:
    """The scanner's part alone, for text that `scrub` has been through."""
    visible = masked(scrubbed)
    if not scanner.may_find(visible):
        return Scrubbed(text=scrubbed)
    rotate: list[str] = []
    text = redact(scrubbed, scanner.find(visible), rotate)
    return Scrubbed(text=text, rotate=tuple(dict.fromkeys(rotate)))
