"""Sharing notes with a team. Start at `syncing.TeamSync.run`."""
