"""The arrays in which `kernels.ratios` keeps its messages and its steps."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from credalnet._compiled import merged
from credalnet._types import Bools, Floats, Ints

HIGH, LOW, MEAN, RATIOS = range(4)
"""The columns of a message. Its ratios begin at the last."""

ROW, OUTPUT, INPUTS = range(3)
"""What `Program.places` lists for each cell of a step: its row, and where its cells are."""

MAX_INPUTS = 4

KEPT, LIVE, OPEN = range(3)
"""The status of a value. One that is KEPT stays as it was for wider rows. The others are computed
whenever their step is: with their own pivot or, if OPEN, with every pivot, to find the best."""

ABSOLUTE, NARROWEST = -1, -2
"""In place of a pivot: none, or for each input whichever gives the narrowest box."""


def _record(names: str, *arrays: str) -> np.dtype[Any]:
    each_input = [(name, np.int64, (MAX_INPUTS,)) for name in arrays]
    return np.dtype([*((name, np.int64) for name in names.split()), *each_input], align=True)


STEP = _record(
    "n_cells n_states n_inputs n_pivots places first_column start stop width merges consumer",
    *("strides", "columns", "jumps"),
)
"""A step's output fills the values from `start` to `stop`, with `width` columns to a cell. Along a
fibre each input advances by one of `strides`. A step blurs `merges` consecutive cells into one.

In a message, the ratio of state a to state b of a variable is at ``column + b * jump + a``. The
jump is 0 if the cell already says what b is. A message may have one of the next two instead."""

NO_COLUMN, BLURRED = -1, -2
"""A message keeps no ratios for a variable; and, in the second case, its states share a cell."""

AXIS = _record("n_states stride column jump", "columns", "jumps")
"""A variable of a step's output. Its `stride` through the step's cells is 0 if they ignore it.
The `MEAN` is computed like the ratio of one more variable, with one state. If the step does not
depend on the targets, that variable has no states."""


class Program(NamedTuple):
    """The arrays that the kernels work on."""

    steps: Any
    axes: Any
    axis_of: Ints  # for each column from a step's `MEAN` on, beginning at its `first_column`
    places: Ints
    rows: Ints  # Every row's points begin with a box that encloses it.
    points: Floats
    values: Floats
    status: NDArray[np.int8]  # one for each value, like the next two
    pivots: NDArray[np.int8]
    blame: Floats  # how much the result gains if a value is tightened by a share of itself
    scales: Floats  # what each step's absolute bounds are divided by; 0 until it is known
    stale: Bools  # the steps that need computing again
    n_done: Ints  # a single number: the cells of the first stale step that are computed
    gradient: Floats  # the result's derivative by each row, summed over its uses
    regrets: Floats  # what the uses of each row gain by not all choosing the same member
    scratch: Floats  # for `best_to_split`
    terms: Floats  # scratch space for one fraction
    boxes: Floats  # (2 + n_pivots, 2, n_states): a fibre's box for each pivot, from `NARROWEST` on
    inputs: Ints  # for each input of one fraction, the lines that follow


ABOVE_AT, BELOW_AT, SOURCE, PIVOT, NARROWEST_PIVOT, N_INPUT_LINES = range(6)
"""Where an input's two fibres begin, its column for the ratio, and its pivot in two boxes."""


@merged
def place(p: Program, step: Any, cell: int, what: int) -> int:
    """One of the `ROW`, the `OUTPUT` and the `INPUTS` of a step's cell."""
    return p.places[step.places + cell * (INPUTS + step.n_inputs) + what]
