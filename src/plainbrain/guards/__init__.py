"""Rules that stop a tool call."""
