"""Credal sets: closed convex sets of distributions over one variable's states."""

from .base import CredalSet
from .intervals import IDM, Intervals, Precise

__all__ = ["IDM", "CredalSet", "Intervals", "Precise"]
