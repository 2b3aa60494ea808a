"""Credal sets: closed convex sets of distributions over one variable's states."""

from .base import CredalSet
from .intervals import IDM, Contaminated, Intervals, Precise, Vacuous
from .polytopes import Halfspaces, Vertices

__all__ = [
    "IDM",
    "Contaminated",
    "CredalSet",
    "Halfspaces",
    "Intervals",
    "Precise",
    "Vacuous",
    "Vertices",
]
