from plainbrain.upkeep.archiving import archive_notes

__all__ = ["archive_notes"]
