"""Registers the naive topologies' solvers of the task "marginals"."""

import functools

import numpy as np

from credalnet._inference.answers import Marginals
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
