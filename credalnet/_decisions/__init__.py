"""Decision criteria and most probable configurations."""

from .configurations import MaximalSet, maximal, most_probable

__all__ = ["MaximalSet", "maximal", "most_probable"]
