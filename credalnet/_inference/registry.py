"""The solver registry: which function answers which query."""

import functools
import importlib
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import entry_points
from typing import Any, TypeVar

from credalnet._errors import SolverError, warn
from credalnet._text import listed
from credalnet._types import Floats, Ints

from .query import Query

GUARANTEES = ("exact", "outer", "inner", "none")

_ENGINES = tuple(
    f"_inference.{engine}.solvers" for engine in ("strong_extension", "global_idm", "shared_tables")
)
_BUILT_IN = {
    "expectation": _ENGINES,
    "marginals": ("_inference.marginals",),
    "dominance": _ENGINES,
    "maximality": ("_decisions.maximality",),
    "map": ("_decisions.optima",),
    "hamming": ("_hamming.solvers",),
}
TASKS = tuple(_BUILT_IN)

F = TypeVar("F", bound=Callable[..., Any])
Declines = Callable[[Any, Query], str | None]


@dataclass(frozen=True)
class Solver:
    """A registered solver.

    Attributes
    ----------
    name, task, guarantee, priority, declines
        As given to `register_solver`.
    run : callable
        The function ``(network, query) -> answer``.
    """

    name: str
    task: str
    guarantee: str
    priority: int
    declines: Declines
    run: Callable[[Any, Query], Any]


_registered: dict[tuple[str, str], Solver] = {}

Batch = Callable[[Ints], Floats]
"""From some rows of a query to the outer and inner bound of each gamble's lower expectation, with
the shape ``(n_rows, n_gambles, 2)``. A row that must be solved alone has a NaN."""

BATCHES: dict[str, Callable[[Any, Query], Batch | None]] = {}
"""For the built-in solvers of expectations whose rows can share work, what prepares that."""


def register_solver(
    name: str, *, task: str, guarantee: str, declines: Declines, priority: int = 100
) -> Callable[[F], F]:
    """Register the decorated function ``(network, query) -> answer`` as a solver.

    Parameters
    ----------
    name : str
        What users pass as ``solver=``. Solvers of different tasks may share a name.
    task : {"expectation", "marginals", "dominance", "maximality", "map", "hamming"}
        The kind of query that it answers.
    guarantee : {"exact", "outer", "inner", "none"}
        What the answer is, given time. ``solver="auto"`` prefers exact to outer, and never
        takes the other two.
    declines : callable
        ``(network, query)`` to None if the solver accepts, or else to the reason why not.
    priority : int, default=100
        Among equal guarantees the highest is tried first. The built-in ones have less than 100.

    Returns
    -------
    callable
        A decorator, which returns the function unchanged.

    Raises
    ------
    ValueError
        If another module, built-in or not, has a solver of that name for the task.
    """
    _check_choice("task", task, TASKS)
    _check_choice("guarantee", guarantee, GUARANTEES)
    if name == "auto":
        raise ValueError("'auto' is reserved; give the solver another name.")

    def register(run: F) -> F:
        if not run.__module__.startswith("credalnet."):
            _load_built_in(task)
            _load_entry_points(own=True)
        known = _registered.get((task, name))
        # A notebook cell may be run twice, so a module may replace its own solver.
        if known and known.run.__module__ != run.__module__:
            raise ValueError(f"{known.run.__module__} already has a {task} solver named {name!r}.")
        _registered[task, name] = Solver(name, task, guarantee, priority, declines, run)
        return run

    return register


def solvers(task: str) -> list[Solver]:
    """List the solvers of a task.

    Parameters
    ----------
    task : str
        As in `register_solver`.

    Returns
    -------
    list of Solver
        In the order in which ``solver="auto"`` tries them.
    """
    _check_choice("task", task, TASKS)
    _load_built_in(task)
    _load_entry_points(own=True)
    _load_entry_points(own=False)
    found = [solver for solver in _registered.values() if solver.task == task]
    return sorted(found, key=lambda s: (GUARANTEES.index(s.guarantee), -s.priority, s.name))


def choose_solver(task: str, network: Any, query: Query, name: str = "auto") -> Solver:
    """The best solver that accepts the query, or the named one.

    Parameters
    ----------
    task : str
        As in `register_solver`.
    network : CredalNetwork
        The model that the query is about.
    query : Query
        The question.
    name : str, default="auto"
        The solver that is wanted.

    Returns
    -------
    Solver
        Its ``run(network, query)`` gives the raw answer, which holds as far as its guarantee does.

    Raises
    ------
    SolverError
        With each candidate's reason for declining.
    """
    known = solvers(task)
    if name == "auto":
        candidates = [solver for solver in known if solver.guarantee in ("exact", "outer")]
    else:
        candidates = [solver for solver in known if solver.name == name]
        if not candidates:
            names = listed(["auto", *(solver.name for solver in known)], limit=50)
            raise SolverError(f"There is no {task} solver {name!r}; choose from {names}.")
    reasons = []
    for solver in candidates:
        reason = solver.declines(network, query)
        if reason is None:
            return solver
        reasons.append(f"{solver.name!r} declines because {reason}")
    raise SolverError(f"Cannot answer this {task} query: {'; '.join(reasons)}.")


def _check_choice(what: str, given: str, choices: tuple[str, ...]) -> None:
    if given not in choices:
        raise ValueError(f"{what} must be one of {listed(choices)}; got {given!r}.")


@functools.cache
def _load_built_in(task: str) -> None:
    for module in _BUILT_IN[task]:
        importlib.import_module(f"credalnet.{module}")


@functools.cache
def _load_entry_points(*, own: bool) -> None:
    """Load the solvers of the prebuilt models, or those of other packages."""
    for entry in entry_points(group="credalnet.solvers"):
        if entry.value.startswith("credalnet.") == own:
            try:
                entry.load()
            except (ImportError, ValueError) as error:
                warn(f"The solvers of {entry.value!r} could not be loaded: {error}")
