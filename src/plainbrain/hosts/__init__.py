"""One module per agent host: its payloads, and how we wire ourselves into it."""
