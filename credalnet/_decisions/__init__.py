"""Decision criteria and most probable configurations."""

from .configurations import MaximalSet, maximal, most_probable
from .decision import Decision, decide
from .robust import Robustness, robustness

__all__ = [
    "Decision",
    "MaximalSet",
    "Robustness",
    "decide",
    "maximal",
    "most_probable",
    "robustness",
]
