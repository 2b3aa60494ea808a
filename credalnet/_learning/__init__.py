"""Learning credal networks from counts, with the imprecise Dirichlet model."""

from .constraints import IDMConstraints, idm_constraints
from .learn import learn
from .network import IDMNetwork

__all__ = ["IDMConstraints", "IDMNetwork", "idm_constraints", "learn"]
