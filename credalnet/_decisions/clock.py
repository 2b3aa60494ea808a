"""One time limit, shared among many calls to other solvers."""

import contextlib
import time
from collections.abc import Iterator

from credalnet._inference.query import Deadline

FREE_STEPS, GRACE = 64, 0.2
"""A search over bounds may take so many steps, in so many seconds, even when the time is up."""

START_UP = 1.0
"""A call that overruns its share by this many seconds was compiling its code."""


class Clock(Deadline):
    """A deadline that can be lent in shares, and stopped."""

    _started_up = False

    def stops(self, step: int) -> bool:
        """Whether a search over bounds must stop at this step."""
        return time.monotonic() >= self._end + (GRACE if step <= FREE_STEPS else 0.0)

    @contextlib.contextmanager
    def share(self, fraction: float) -> Iterator[float]:
        """Give the seconds that a call may take. One long overrun is not counted."""
        seconds, start = self.remaining * fraction, time.monotonic()
        yield seconds
        overrun = time.monotonic() - start - seconds
        if overrun > START_UP and not self._started_up:
            self._started_up = True
            self._end += overrun

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        """Do not count the time spent in the block."""
        start = time.monotonic()
        yield
        self._end += time.monotonic() - start
