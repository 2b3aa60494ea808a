"""Which observation would settle a decision."""

from collections.abc import Hashable
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from credalnet._decisions.clock import Clock
from credalnet._decisions.decision import check_criterion, decision_of
from credalnet._decisions.losses import Losses, guesses, read_losses
from credalnet._errors import ImpossibleEvidenceError
from credalnet._inference.evidence import SoftFinding
from credalnet._inference.posteriors import bounds_of
from credalnet._inference.query import Query, as_variables
from credalnet._network import CredalNetwork
from credalnet._types import Assignment, State, Variable

from .batch import batch_query, in_time


class _Line(NamedTuple):
    """What observing one candidate would do. The fields are the result's columns."""

    settles_lower: float
    settles_upper: float
    actions: dict[State, tuple[Hashable, ...]]
    exact: bool

    @property
    def rank(self) -> tuple[float, ...]:
        """Least for the best candidate. Bounds that differ only by rounding are tied."""
        return tuple(-float(f"{p:.9g}") for p in (self.settles_lower, self.settles_upper))


def value_of_information(
    network: CredalNetwork,
    targets: Any,
    evidence: Assignment | None = None,
    *,
    loss: Any = None,
    candidates: Any = None,
    criterion: str = "maximality",
    time_limit: float | None = None,
    tolerance: float | None = None,
    n_jobs: int | None = None,
    progress: bool = False,
) -> pd.DataFrame:
    """Find which observation would leave just one action, and how likely that is.

    Parameters
    ----------
    network, targets, evidence, loss, criterion
        The decision, as in `decide`.
    candidates : variable or list of variables, optional
        The variables that could be observed next. By default, all that are neither observed nor
        targets. Name a target to see what knowing it would do.
    time_limit : float, default=30
        Seconds in all.
    tolerance, n_jobs, progress
        As in `posterior`.

    Returns
    -------
    pandas.DataFrame
        Indexed by candidate, with the one that is surest to settle the decision first.

        ``settles_lower``, ``settles_upper``
            Bounds on the probability of seeing a state after which one action remains.
        ``actions``
            A dict from each state that could be seen to the actions that remain after it.
        ``exact``
            If False the bounds are outer ones, and some of those actions may not be worth taking.

    Examples
    --------
    >>> from credalnet import DAG, Intervals
    >>> net = CredalNetwork(DAG([("Ill", "Test")], states={"Ill": 2, "Test": 2}), {
    ...     "Ill": Intervals([0.4, 0.2], [0.8, 0.6]),
    ...     "Test": {0: [0.6, 0.4], 1: [0.1, 0.9]},
    ... })
    >>> best = value_of_information(net, "Ill").iloc[0]
    >>> best.actions, f"{best.settles_lower:.2f} to {best.settles_upper:.2f}"
    ({0: (0,), 1: (0, 1)}, '0.30 to 0.50')
    """
    check_criterion(criterion)
    query = batch_query(network, targets, evidence, time_limit, tolerance=tolerance, n_jobs=n_jobs)
    dag = network.dag
    losses = None if loss is None else read_losses(dag, query.targets, loss)
    if candidates is None:
        candidates = [v for v in dag if v not in query.observed and v not in query.targets]
    names = list(dict.fromkeys(as_variables(dag, candidates)))
    if observed := [node for node in names if node in query.observed]:
        raise ValueError(f"The candidate {observed[0]!r} is already observed.")

    def line(node: Variable, seconds: float) -> _Line:
        return _line(network, replace(query, time_limit=seconds, n_jobs=1), losses, criterion, node)

    def unreached(node: Variable) -> _Line:
        actions = dict.fromkeys(dag.states[node], _every_action(network, query, losses))
        return _Line(0.0, 1.0, actions, exact=False)

    def is_open(one: _Line) -> bool:
        return not one.exact and not tolerance

    lines = in_time(line, names, is_open, unreached, query, progress)
    index = pd.Index(names, name="variable", tupleize_cols=False)
    table = pd.DataFrame(lines, index, list(_Line._fields))
    return table.iloc[sorted(range(len(lines)), key=lambda at: lines[at].rank)]


def _line(
    network: CredalNetwork, query: Query, losses: Losses | None, criterion: str, node: Variable
) -> _Line:
    """Decide again after each state of one candidate, and bound the chance that one action is left.

    A decision that is not exact may settle though it lists several actions. Its state counts
    towards the upper bound only.
    """
    clock, states = Clock(query.time_limit), network.dag.states[node]
    surely, perhaps = np.zeros(len(states)), np.zeros(len(states))
    actions = {}
    for x, state in enumerate(states):
        if x and clock.stops(0):
            actions[state], perhaps[x] = _every_action(network, query, losses), 1
            continue
        n_queries_left = len(states) - x + 1
        with clock.share(1 / n_queries_left) as seconds, suppress(ImpossibleEvidenceError):
            seen = replace(_also_seen(network, query, node, x), time_limit=seconds)
            decision = decision_of(network, seen, losses, criterion, "auto")
            actions[state] = decision.actions
            surely[x] = len(decision) == 1
            perhaps[x] = len(decision) == 1 or not decision.exact
    decided = np.array_equal(surely, perhaps)
    gambles = np.array([surely] if decided else [surely, perhaps])
    asked = replace(query, targets=(node,), time_limit=clock.remaining)
    chances = bounds_of(network, asked, gambles)
    return _Line(chances[0].lower, chances[-1].upper, actions, decided and chances[0].exact)


def _every_action(
    network: CredalNetwork, query: Query, losses: Losses | None
) -> tuple[Hashable, ...]:
    """What remains after a state that there was no time to look into."""
    return tuple(losses.actions if losses else guesses(network.dag, query.targets))


def _also_seen(network: CredalNetwork, query: Query, node: Variable, x: int) -> Query:
    """The query with one more state observed. On a target that is a finding of one state."""
    if node not in query.targets:
        observed = {**query.observed, node: query.rows.shape[1]}
        return replace(query, observed=observed, rows=np.append(query.rows, [[x]], axis=1))
    states = network.dag.states[node]
    ends = np.eye(len(states))[:, [x, x]] * (query._soft[node].ends if node in query._soft else 1)
    return replace(query, _soft={**query._soft, node: SoftFinding(ends, repr(states[x]))})
