"""One module for each kind of remote, imported on demand. Each has `connect(name, url) -> Remote`."""
