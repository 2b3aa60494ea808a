"""Choosing among actions under a loss table."""

import contextlib
import functools
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from credalnet._display import status
from credalnet._errors import TooLargeError
from credalnet._inference.bounds import Bounds, as_frame
from credalnet._inference.evidence import impossible
from credalnet._inference.gambles import gamble_shape
from credalnet._inference.progress import watched
from credalnet._inference.query import Query, make_query
from credalnet._inference.registry import choose_solver
from credalnet._inference.rewriting import plain
from credalnet._inference.solve import EXPECTATION, MAXIMALITY, solve
from credalnet._network import CredalNetwork
from credalnet._text import listed
from credalnet._types import Assignment

from .configurations import MaximalSet
from .criteria import CRITERIA
from .factors import FactoredQuery
from .losses import Losses, as_action, read_losses
from .risks import Risks


@dataclass(frozen=True, repr=False)
class Decision:
    """The actions that a criterion keeps. Iteration, ``len`` and ``in`` work on `actions`.

    Attributes
    ----------
    actions : tuple
        In the order of the loss table. Under 0/1 loss they are states, or tuples of states.
    criterion : str
    exact : bool
        If False the answer is an outer one: it has every action that the criterion keeps, and
        perhaps others.
    solver : str
    expected_loss : pandas.DataFrame
        The bounds on the expected loss of every action, kept or not, with the columns ``lower``,
        ``upper``, ``inner_lower``, ``inner_upper`` and ``exact``. They are computed when they are
        first read, within a time limit of their own.
    """

    actions: tuple[Hashable, ...]
    criterion: str
    exact: bool
    solver: str
    _expected_loss: Callable[[], pd.DataFrame] = field(default=pd.DataFrame, compare=False)

    @functools.cached_property
    def expected_loss(self) -> pd.DataFrame:
        return self._expected_loss()

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self.actions)

    def __len__(self) -> int:
        return len(self.actions)

    def __repr__(self) -> str:
        return f"{self.criterion}: {{{listed(self.actions)}}} ({status(self.exact, self.solver)})"


def decide(
    network: CredalNetwork,
    targets: Any,
    evidence: Assignment | None = None,
    *,
    loss: Any = None,
    criterion: str = "maximality",
    solver: str = "auto",
    time_limit: float | None = None,
    tolerance: float | None = None,
    n_jobs: int | None = None,
    progress: bool = False,
) -> Decision:
    """Find the actions that are worth taking, given evidence. Ties are all kept.

    Parameters
    ----------
    network : CredalNetwork
        The model.
    targets : variable or list of variables
        The variables on which the loss depends.
    evidence : mapping, optional
        As in `posterior`.
    loss : DataFrame, mapping or array-like, optional
        A DataFrame has a row for each action and a column for each state, or tuple of states. A
        mapping gives each action's losses in any form that `expectation` takes. An array has the
        actions, named 0, 1, ..., on its first axis. The default is 0/1 loss: the actions are the
        targets' states, and a wrong one costs 1. Any loss may be an interval ``(lower, upper)``,
        within which it is unknown, independently of the others.
    criterion : str, default="maximality"
        ``"maximality"``
            No other action has a smaller expected loss in every member. Under 0/1 loss this is
            `maximal`, and `solver` names one of its solvers.
        ``"e-admissibility"``
            The action is best under some posterior in the convex hull of the members' posteriors.
        ``"interval-dominance"``
            Its least expected loss is not above another action's greatest.
        ``"gamma-maximin"``, ``"gamma-maximax"``
            Its greatest, or its least, expected loss is the smallest.
    solver : str, default="auto"
        A solver of expectations.
    time_limit : float, default=10
        Seconds in all. After that the undecided actions are kept and ``exact`` is False.
    tolerance, n_jobs, progress
        As in `posterior`. The tolerance applies to the bounds on expected losses.

    Returns
    -------
    Decision
        The actions that are kept, and the bounds on every action's expected loss.

    References
    ----------
    Troffaes (2007), "Decision making under uncertainty using imprecise probabilities",
    International Journal of Approximate Reasoning 45.

    Examples
    --------
    >>> from credalnet import DAG, IDMNetwork
    >>> net = IDMNetwork(DAG(states={"Sky": ["dry", "rain"]}), {"Sky": [7, 2]})
    >>> loss = {"walk": {"dry": 0, "rain": 10}, "drive": {"dry": 2.8, "rain": 2.8}}
    >>> decide(net, "Sky", loss=loss).actions
    ('walk', 'drive')
    >>> decide(net, "Sky", loss=loss, criterion="gamma-maximin").actions
    ('drive',)
    """
    check_criterion(criterion)
    query = make_query(network, targets, evidence, time_limit, tolerance=tolerance, n_jobs=n_jobs)
    losses = None if loss is None else read_losses(network.dag, query.targets, loss)
    with watched(query, progress) as query:
        return decision_of(network, query, losses, criterion, solver)


def check_criterion(criterion: str) -> None:
    """Raise a ValueError unless this names a decision criterion."""
    if criterion not in CRITERIA:
        raise ValueError(f"criterion must be one of {listed(CRITERIA)}; got {criterion!r}.")


def decision_of(
    network: CredalNetwork, query: Query, losses: Losses | None, criterion: str, solver: str
) -> Decision:
    """`decide`, once its arguments have been read. No losses means 0/1 loss."""
    later = functools.partial(_expected_loss, network, replace(query, progress=None), losses)
    dag, targets = network.dag, query.targets
    if losses is None and criterion == "maximality":
        gamble_shape(dag, targets)
        found = MaximalSet(solve(MAXIMALITY, network, replace(query, tolerance=0.0), solver))
        kept = sorted(found, key=lambda c: list(dag.encode(c).values()))
        states = tuple(as_action(tuple(configuration.values())) for configuration in kept)
        return Decision(states, criterion, found.exact, found.solver, later)

    losses = losses or read_losses(dag, targets, None)
    network, query = plain(network, replace(query, gambles=losses.low))
    name = choose_solver("expectation", network, query, solver).name
    problem = FactoredQuery(network, targets, query.evidence(), query.time_limit, n_passes=1)
    with contextlib.suppress(TooLargeError):  # The solver raises if it finds the same.
        if problem.impossible:
            raise impossible(network, query.evidence())
    verdicts = CRITERIA[criterion](Risks(problem, query, solver, losses))
    taken = (a for a, verdict in zip(losses.actions, verdicts, strict=True) if verdict is not False)
    return Decision(tuple(taken), criterion, None not in verdicts, name, later)


def _expected_loss(network: CredalNetwork, query: Query, losses: Losses | None) -> pd.DataFrame:
    losses = losses or read_losses(network.dag, query.targets, None)
    gambles = np.concatenate([losses.low, -losses.high])
    found = solve(EXPECTATION, network, replace(query, gambles=gambles))
    pairs = zip(found.answer, found.answer[len(losses.actions) :], strict=False)
    bounds = [Bounds(least, negated, found.solver.name) for least, negated in pairs]
    return as_frame(bounds, pd.Index(losses.actions, name="action", tupleize_cols=False))
