"""Type aliases used across the package."""

from collections.abc import Hashable, Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Variable: TypeAlias = Hashable
State: TypeAlias = Hashable
Assignment: TypeAlias = Mapping[Any, Any]
"""Variables mapped to the names of their states."""

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]
