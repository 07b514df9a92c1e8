"""Sync: the same memory on every machine, and for a team."""
