"""How a file is changed: plan, commit, journal, undo, the inbox, and who may write what."""
