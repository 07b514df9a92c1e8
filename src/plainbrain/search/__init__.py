"""Finding memories: the index, the encoder and ranking."""
