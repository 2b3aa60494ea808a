"""What each variable's own table can be, across the members of a network."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import cast

import numpy as np

from credalnet._graph import DAG
from credalnet._learning import IDMNetwork
from credalnet._network import CredalNetwork, counts_of, per_network
from credalnet._sets import CredalSet, Intervals
from credalnet._types import Floats, Variable

LOWER, UPPER, CENTRAL, FREQUENCY = range(4)

LOG_ZERO = -1e30
"""Stands for the logarithm of a zero numerator. It is finite, so no sum of ratios is NaN."""


@dataclass(frozen=True)
class Local:
    """Logarithms of one variable's conditional probabilities.

    Attributes
    ----------
    layers : ndarray of shape (4, *family_shape)
        The least and the greatest value of each cell; a central member, which is BDeu if there
        are counts and is positive wherever any member is; and the relative frequencies.
    ratios : ndarray of shape (*family_shape, n_states), optional
        ``ratios[pa, b, a]`` is the least ``P(a | pa) / P(b | pa)``. It is None if that is always
        the least numerator over the greatest denominator, as it is for intervals.
    positive : bool
        Whether the central member has no zero.
    """

    layers: Floats
    ratios: Floats | None
    positive: bool


def log(values: Floats) -> Floats:
    """The logarithm, with no warning at zero."""
    return np.log(values, out=np.full(np.shape(values), -np.inf), where=values > 0)


@per_network
def _known(network: CredalNetwork) -> dict[Variable, Local]:
    return {}


def local(network: CredalNetwork, node: Variable) -> Local:
    """The variable's tables, computed once for each network."""
    known = _known(network)
    if node not in known:
        shape = network.dag.shape(network.dag.family(node))
        ratios = None
        if shape[-1] == 1:
            layers = np.ones((4, *shape))
        elif node in counts_of(network):
            layers = _from_counts(counts_of(network)[node], cast(IDMNetwork, network).s)
        else:
            rows = network.rows(node)
            layers = np.stack([_from_set(row) for row in rows], axis=1).reshape(4, *shape)
            if shape[-1] > 2 and not all(isinstance(row, Intervals) for row in rows):
                distinct = {id(row): row for row in rows}
                least = {key: _least_ratios(row) for key, row in distinct.items()}
                ratios = log(np.reshape([least[id(row)] for row in rows], (*shape, -1)))
        known[node] = Local(log(layers), ratios, bool(layers[CENTRAL].min() > 0))
    return known[node]


def central_network(network: CredalNetwork, nodes: Iterable[Variable]) -> IDMNetwork:
    """The central member of some variables and their ancestors, as a precise network."""
    whole, kept = network.dag, network.dag.ancestral_set(nodes)
    edges = [(parent, node) for node in kept for parent in whole.parents(node)]
    dag = DAG(edges, {node: whole.states[node] for node in kept})
    return IDMNetwork(dag, {v: np.exp(local(network, v).layers[CENTRAL]) for v in kept}, s=0)


def _from_counts(counts: Floats, s: float) -> Floats:
    totals = counts.sum(axis=-1, keepdims=True)
    if s == 0:
        counts = np.where(totals > 0, counts, 1.0)
        totals = counts.sum(axis=-1, keepdims=True)
    central = counts + s / counts.size
    return np.stack(
        [
            counts / (totals + s),
            (counts + s) / (totals + s),
            central / central.sum(axis=-1, keepdims=True),
            counts / np.where(totals > 0, totals, 1.0),
        ]
    )


def _from_set(row: CredalSet) -> Floats:
    return np.stack([row.lower, row.upper, row._centre, row._centre])


def _least_ratios(row: CredalSet) -> Floats:
    """The least ``p[a] / p[b]`` at ``[b, a]``, by Dinkelbach's iteration on all pairs at once."""
    unit = np.eye(row.n_states)
    start = row.minimizer(-unit)
    ratios = start / np.where(start.diagonal() > 0, start.diagonal(), 1.0)[:, None]
    b, a = np.nonzero(1 - unit)
    while len(a):
        points = row.minimizer(unit[a] - ratios[b, a, None] * unit[b])
        above, below = points[range(len(a)), a], points[range(len(b)), b]
        better = (above < ratios[b, a] * below * (1 - 1e-13)) & (below > 0)
        a, b = a[better], b[better]
        ratios[b, a] = above[better] / below[better]
    return ratios
