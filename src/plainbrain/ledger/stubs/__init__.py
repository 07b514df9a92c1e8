"""Finding code that only stands in for an implementation. The parser is loaded when a source file is checked."""
