from plainbrain.upkeep.lint.fix import fix_problems

__all__ = ["fix_problems"]
