"""Noticing lasting statements (cues) in a prompt, and saving those that the user asks for. Light.

The prompt hook has `cues` find them, keeps them in `cue_store`, and has `telling` say so. The worker's `saving` then
files the sure ones, and the rest wait in `cue_inbox`.
"""

# How our messages to the user open. A line with one of these that comes back in a prompt is not the user's own.
UPDATES = "Memory updates:"
UNSAVED = "Not saved to memory:"
