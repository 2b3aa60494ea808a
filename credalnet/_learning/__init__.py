"""Learning credal networks from counts, with the imprecise Dirichlet model."""

from .learn import learn
from .network import IDMNetwork

__all__ = ["IDMNetwork", "learn"]
