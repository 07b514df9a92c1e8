"""Noticing lasting statements in a prompt, and saving those that the user asks for."""
