"""Sync between one person's machines. Start at `syncing.PersonalSync.run`."""
