"""Gets the kernels compiled without making a query wait for it.

If they are not in numba's cache, a separate process compiles them into it, and is left to finish
if this one exits first. Meanwhile the kernels of circuits run as plain Python.
"""

import contextlib
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from typing import IO, Any, ClassVar, Self

import numpy as np

from credalnet._compiled import NotCachedError, has_cache, interpreted, is_cached, only_from_cache

from ..query import Deadline
from . import clock
from .circuit import CircuitBuilder
from .factors import Factorization
from .kernels import bundles, circuit, proof, ratios
from .plan import Plan
from .ratio_program import RatioProgram

_TRIVIAL = Factorization([], [2], (0,)), Plan([0], 4, causal=True)


def compile_circuits() -> None:
    """Compile or load the kernels of circuits, by running them on a trivial one."""
    c = CircuitBuilder(*_TRIVIAL, Deadline(np.inf)).circuit
    circuit.log_ratio(c, True)
    circuit.differentiate(c, circuit.MEMBER, False, False)
    circuit.shake(c, c.member, c.gradient, c.stale)
    circuit.climb(c, c.member, 0.0, c.stale, 0)
    proof.holds(c, 0.0)
    proof.search(c, -1.0, 0.0, 0, 1)
    proof.take_over(c, 0, 0)


def compile_ratios() -> None:
    """Compile or load the kernels of the ratio bound, by running them on a trivial program."""
    program = RatioProgram(*_TRIVIAL, 2, Deadline(np.inf))
    p = program.template
    ratios.compute_cells(p, 0, 0, 0)
    ratios.worst_row(p, program.result, 0.0, p.gradient)
    bundles.write_part(p, 0, p.gradient, True, p.points)
    empty = bundles.Bundle(np.zeros(0, bundles.LEAF), np.zeros(0, np.intp), np.zeros(0))
    errand = bundles.Errand(0, True, 0.0, 0.0, 0.0, 0.0, 0)
    bundles.explore(p, p.points, program.step_at, empty, 0, errand, p.points)
    bundles.level_of(0.0, True)


class Compilation:
    """The state of one group of kernels.

    If the group that it comes `after` has to be compiled, then so is this one, next. One query thus
    fills the cache for those of later programs.

    Attributes
    ----------
    done : bool
        Whether they can be called without a wait.
    """

    _unloaded_until: ClassVar[Deadline | None] = None

    def __init__(self, compile_group: Callable[[], None], after: Self | None = None) -> None:
        self.done, self._compile = False, compile_group
        self._later: list[Self] = []
        if after is not None:
            after._later.append(self)
        self._process: subprocess.Popen[bytes] | None = None
        self._thread: threading.Thread | None = None
        self._lock = threading.Lock()

    def postpone(self, deadline: Deadline) -> None:
        """Load no group before a deadline, which saves half a second. This works only once."""
        if not self.done and self._unloaded_until is None and is_cached(proof.search):
            Compilation._unloaded_until = deadline

    @property
    def _postponed(self) -> bool:
        return self._unloaded_until is not None and not self._unloaded_until.passed

    def ready(self) -> bool:
        """Load the kernels if they are cached, or else see that a process is compiling them."""
        if self.done or self._postponed:
            return self.done
        with self._lock:
            if clock.PATIENT:
                self._finish()
            elif self._thread is None and has_cache(proof.search) and not self._elsewhere:
                with contextlib.suppress(NotCachedError), only_from_cache():
                    self._finish()
                if not self.done and self._process is None:
                    self._start_process()
        return self.done

    def insist(self) -> bool:
        """Like `ready`, but if no other process can do it, compile in a thread of this one."""
        idle = not self._postponed and (self._thread is None or not self._thread.is_alive())
        if not self.ready() and not self._elsewhere and idle and not self.ready():
            self._thread = threading.Thread(target=self._finish, daemon=True)
            self._thread.start()
        return self.done

    def wait(self, deadline: Deadline) -> bool:
        """Whether the kernels became ready before the deadline."""
        while not self.insist() and not deadline.passed:
            time.sleep(min(0.05, deadline.remaining))
        return self.done

    @property
    def _elsewhere(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def _finish(self) -> None:
        self._compile()
        self.done = True

    def _start_process(self, turn: IO[bytes] | int = subprocess.DEVNULL) -> None:
        """The process begins when its input, the `turn`, ends."""
        if not sys.executable or getattr(sys, "frozen", False):
            return
        script = (
            f"import sys; sys.stdin.read(); sys.path[:] = {list(map(str, sys.path))!r}; "
            f"from {self._compile.__module__} import {self._compile.__name__} as run; run()"
        )
        # It must not hold this process's pipes open, nor die of a Ctrl-C that is meant for it.
        with contextlib.suppress(OSError):
            self._process = subprocess.Popen(
                [sys.executable, "-c", script],
                stdin=turn,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
            assert self._process.stdout is not None
            with self._process.stdout as until_it_exits:
                for later in self._later:
                    if later._process is None:
                        later._start_process(until_it_exits)


CIRCUITS = Compilation(compile_circuits)
RATIOS = Compilation(compile_ratios, after=CIRCUITS)


class _Runner:
    """Has the kernels of circuits as its attributes: compiled if they are ready, or else plain."""

    def __getattr__(self, name: str) -> Any:
        kernel = getattr(circuit, name, None) or getattr(proof, name)
        return kernel if CIRCUITS.done else interpreted(kernel)

    def passes_per_call(self, builder: CircuitBuilder) -> int:
        """The work of one call of a kernel. The clock and Ctrl-C are seen between calls."""
        return max(1, (400_000 if CIRCUITS.done else 2_000) // (builder.n_operands + 50))


runner = _Runner()
