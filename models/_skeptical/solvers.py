"""Registers the naive topologies' solvers of posterior bounds."""

import dataclasses
import functools

import numpy as np

from credalnet._inference.answers import Infimum, Marginals
from credalnet._inference.query import Deadline, Query
from credalnet._inference.registry import register_solver
from credalnet._learning import IDMNetwork

from .._naive.solvers import declines, forest_of


@register_solver(
    "ncc",
    task="marginals",
    guarantee="exact",
    declines=functools.partial(declines, subclasses=False, zero=True),
    priority=11,
)
@register_solver(
    "mncc",
    task="marginals",
    guarantee="exact",
    declines=functools.partial(declines, subclasses=True, zero=True),
    priority=10,
)
def _marginals(network: IDMNetwork, query: Query) -> Marginals:
    from .._naive.bayes import posteriors
    from .classes import class_bounds
    from .labels import label_bounds

    forest, everywhere = forest_of(network, query), np.ones(len(query.rows), dtype=bool)
    if network.s == 0 or forest.own.shape[1] == 1:
        p, impossible = posteriors(forest, query.rows)
        void = impossible[:, None, None]
        return Marginals(np.where(void, 0, p), np.where(void, 1, p), everywhere, impossible)
    cells, deadline = forest.cells(query.rows), Deadline(query.time_limit * max(len(query.rows), 1))
    if forest.own.shape[1] == 2:
        lower, exact = label_bounds(forest, cells, query.threshold, deadline)
        return Marginals(lower, np.maximum(lower, 1 - lower[..., ::-1]), exact, ~everywhere)
    lower, upper, exact = class_bounds(forest, cells, deadline)
    return Marginals(lower[:, None], upper[:, None], exact, ~everywhere)


def _with_hidden_labels(network: IDMNetwork, query: Query) -> Query:
    return dataclasses.replace(
        query, targets=query.targets + query.hidden(network.dag), threshold=None
    )


def _needs_one_state(network: IDMNetwork, query: Query, *, subclasses: bool) -> str | None:
    if len(query.targets) > 1 or query.gambles is None:
        return "it needs one target"
    if not isinstance(network, IDMNetwork) or network.separately_specified:
        return "it needs the global IDM"
    ordered = np.sort(query.gambles, axis=1)
    if ((ordered != ordered[:, [ordered.shape[1] // 2]]).sum(axis=1) > 1).any():
        return "it needs functions that are constant but for one state"
    return declines(network, _with_hidden_labels(network, query), subclasses=subclasses)


@register_solver(
    "ncc",
    task="expectation",
    guarantee="exact",
    declines=functools.partial(_needs_one_state, subclasses=False),
    priority=11,
)
@register_solver(
    "mncc",
    task="expectation",
    guarantee="exact",
    declines=functools.partial(_needs_one_state, subclasses=True),
    priority=10,
)
def _expectation(network: IDMNetwork, query: Query) -> list[Infimum]:
    from .expectation import lower_expectations

    whole = _with_hidden_labels(network, query)
    return lower_expectations(network, query, forest_of(network, whole), _marginals(network, whole))
