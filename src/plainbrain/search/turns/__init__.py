"""Searching archived conversations."""
