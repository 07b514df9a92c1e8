from plainbrain.upkeep.guards.editing import add_guard

__all__ = ["add_guard"]
