"""What happens while an agent works: briefing, capture and the episode archive."""
