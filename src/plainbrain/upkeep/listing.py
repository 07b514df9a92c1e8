from plainbrain.upkeep.indexes import LOADED_BY_NAME as FIXTURES

__all__ = ["FIXTURES"]
