"""Finding the memories that may no longer be true."""
