"""Skeptical inference under Hamming loss (Carranza Alarcón and Destercke, 2021)."""

from .queries import as_partial_vector, hamming_maximal, hamming_partial, loss_maximal
from .sequences import Sequences
from .tree import ProbabilityTree

__all__ = [
    "ProbabilityTree",
    "Sequences",
    "as_partial_vector",
    "hamming_maximal",
    "hamming_partial",
    "loss_maximal",
]
