"""Merging another version into a file here, so that the text of neither side is lost."""
