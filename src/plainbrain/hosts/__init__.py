"""One module per agent host: its payloads, and how we wire ourselves into it."""

# For each name there is a light `hosts/NAME.py` with `parse` and `render`, and a `hosts/NAME_wiring.py`.
HOSTS = ("claude",)
