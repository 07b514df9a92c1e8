"""Finding code that only stands in for an implementation. The parser is loaded when a source file is checked."""

from plainbrain.stubs.allowlist import Split, allowed
from plainbrain.stubs.changes import in_diff
from plainbrain.stubs.source import Stub, in_paths, in_source

__all__ = ["Split", "Stub", "allowed", "in_diff", "in_paths", "in_source"]
