"""Words, dates, likeness and kinds. No I/O."""
