"""What every part stands on: Memory, the context of a call, settings, git, the scrubber and our own state."""
