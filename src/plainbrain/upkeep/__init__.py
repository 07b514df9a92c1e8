"""Keeping memory true and in order."""
