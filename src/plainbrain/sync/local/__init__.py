"""This machine's files, and what of them must not leave it."""
