"""Memory for coding agents, kept in plain files. Start with `Brain`."""

__version__ = "0.1.0"
