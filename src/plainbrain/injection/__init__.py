"""What hooks put before the model: the briefing, and the memories that a prompt, an error or a file calls for."""
