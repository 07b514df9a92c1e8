"""Erasing a memory for good."""
