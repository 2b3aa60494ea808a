"""What every credal set offers."""

from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import ArrayLike

from credalnet._types import Floats


class CredalSet(ABC):
    """A closed convex set of distributions over ``n_states`` states."""

    n_states: int

    @abstractmethod
    def minimizer(self, gamble: ArrayLike) -> Floats:
        """A member of least expectation, for each gamble: shape ``(..., n_states)`` in and out."""

    def lower_expectation(self, gamble: ArrayLike) -> Floats:
        """The least expectation of each gamble, given as an array ``(..., n_states)``."""
        return (self.minimizer(gamble) * np.asarray(gamble, dtype=float)).sum(axis=-1)

    def upper_expectation(self, gamble: ArrayLike) -> Floats:
        """The greatest expectation of each gamble."""
        return -self.lower_expectation(-np.asarray(gamble, dtype=float))

    @property
    def lower(self) -> Floats:
        """Each state's least probability."""
        return self.lower_expectation(np.eye(self.n_states))

    @property
    def upper(self) -> Floats:
        """Each state's greatest probability."""
        return self.upper_expectation(np.eye(self.n_states))
