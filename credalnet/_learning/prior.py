"""The joint prior of the global IDM, of which every family's t is a marginal."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from credalnet._graph import DAG
from credalnet._types import Variable

Cut = tuple[tuple[Variable, Variable], ...]


@dataclass(frozen=True)
class PriorStructure:
    """Which variables of the joint prior each family's t is a marginal over.

    The prior's variables are numbered. The first ones are the DAG's nodes, in order. The head of
    a cut edge gets a second variable, which its children see in place of the first.

    Attributes
    ----------
    nodes : tuple
        The node that each prior variable stands for.
    sizes : tuple of int
        Each prior variable's number of states.
    scopes : dict
        For each node, the prior variables on the axes of its table.
    """

    nodes: tuple[Variable, ...]
    sizes: tuple[int, ...]
    scopes: dict[Variable, tuple[int, ...]]


def prior_structure(dag: DAG, cut: Cut = ()) -> PriorStructure:
    """Lay out the joint prior for a DAG with some ties cut."""
    own = {node: i for i, node in enumerate(dag)}
    untied = [head for head in dict.fromkeys(head for _, head in cut) if dag.children(head)]
    seen_by_children = own | {node: len(own) + i for i, node in enumerate(untied)}
    nodes = (*dag, *untied)
    scopes = {
        node: (*(seen_by_children[parent] for parent in dag.parents(node)), own[node])
        for node in dag
    }
    return PriorStructure(nodes, dag.shape(nodes), scopes)


def checked_cut(dag: DAG, cut: Iterable[Any] | None) -> Cut:
    """The edges whose ties are dropped, each once."""
    edges = []
    for edge in () if cut is None else cut:
        is_pair = isinstance(edge, tuple | list | np.ndarray) and len(edge) == 2
        if not (is_pair and edge[1] in dag and edge[0] in dag.parents(edge[1])):
            raise ValueError(f"`cut` lists {edge!r}, which is not a (parent, child) edge.")
        edges.append(tuple(edge.tolist() if isinstance(edge, np.ndarray) else edge))
    return tuple(dict.fromkeys(edges))


def checked_strength(s: Any, epsilon: Any = 0.0) -> tuple[float, float]:
    """The equivalent sample size and the weight of the uniform prior."""
    if not isinstance(s, Real) or not 0 <= float(s) < math.inf:
        raise ValueError(f"s must be a finite number, zero or more (not negative); got {s!r}.")
    if not isinstance(epsilon, Real) or not 0 <= float(epsilon) <= 1:
        raise ValueError(f"epsilon must be between 0 and 1; got {epsilon!r}.")
    return float(s), float(epsilon)
