"""One module per file format: text to memories, and a change to text. No I/O."""
