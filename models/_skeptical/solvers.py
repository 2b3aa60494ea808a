"""Registers the naive topologies' solvers of posterior bounds."""

import dataclasses
import functools

import numpy as np

from credalnet._inference.answers import Infimum, Marginals
from credalnet._inference.query import Query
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
    from .bounds import marginals

    return marginals(network, query, forest_of(network, query))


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
    from .bounds import lower_expectations

    whole = _with_hidden_labels(network, query)
    return lower_expectations(network, query, whole, forest_of(network, whole))
