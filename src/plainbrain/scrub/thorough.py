"""Scrubbing for text that is about to be stored, where a hook's time is not at stake."""

from plainbrain.scrub import Scrubbed, scrub

# Raise this when more is found than before, so that what is already in our archive is cleaned again.
VERSION = 1


def scrub_thoroughly(text: str, identifiers: bool = True) -> Scrubbed:
    return scrub(text, identifiers)
