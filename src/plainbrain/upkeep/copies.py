from plainbrain.upkeep.conflict_copies import COPY, copy_name

__all__ = ["COPY", "copy_name"]
