"""Chooses the order in which variables are summed out."""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from credalnet._graph.elimination import EliminationGraph, n_cells
from credalnet._types import Floats

from ..query import Deadline
from .clock import in_time
from .factors import Factorization

_MOST_SWAPS, _LITTLE_MORE = 16, 1.1
"""How many swaps `delayed` tries, and the factor by which they may raise the cost."""


@dataclass(frozen=True)
class Plan:
    """An order of elimination.

    Attributes
    ----------
    order : list of int
    cost : int
        About how many operands its circuit will have.
    causal : bool
        Whether children go before parents. Only then does a gate see whole rows.
    """

    order: list[int]
    cost: int
    causal: bool


def plan(
    product: Factorization,
    deadline: Deadline,
    *,
    causal: bool = True,
    bias: Floats | None = None,
    wanted: Sequence[int] = (),
) -> Plan:
    """Eliminate greedily. `bias` delays each variable as if its step were ``exp(bias)`` as big.

    If an order is `wanted`, it decides instead of the sizes of the steps.
    """
    sizes, rank = product.sizes, {v: i for i, v in enumerate(wanted)}
    # A table whose child must go first joins the graph only when that child is eliminated.
    parents = {t.child: t.scope for t in product.tables if causal and t.child is not None}
    scopes = [t.variables for t in product.tables if t.child not in parents]
    unknown = {v for table in product.tables for v in table.variables}
    graph = EliminationGraph([product.targets, *scopes, *((v,) for v in unknown)])
    children_left = Counter(v for scope in parents.values() for v in scope)
    noise = [1.0] * len(sizes) if bias is None else np.exp(bias).tolist()

    def cells(variables: set[int]) -> int:
        # Beyond any memory, the number of variables is enough to rank steps.
        return n_cells(variables, sizes) if len(variables) < 30 else len(variables) << 100

    def score(v: int) -> tuple[float, int] | None:
        if children_left[v]:
            return None
        if rank:
            return rank[v], -v
        return cells(graph.neighbours[v].union(parents.get(v, ()))) * noise[v], -v

    order, cost = [], 0
    for v in in_time(graph.cheapest_first(score), deadline):
        scope = graph.neighbours[v].union(parents.get(v, ()))
        cost += 2 * cells(scope) * sizes[v]
        order.append(v)
        for parent in parents.get(v, ()):
            children_left[parent] -= 1
        graph.eliminate(v, scope)
    return Plan(order, cost, causal)


def cheap_plan(
    product: Factorization, deadline: Deadline, *, causal: bool, bias: Floats | None = None
) -> Plan:
    """The cheapest of several plans, if the first costs enough to repay trying others."""
    best = plan(product, deadline, causal=causal, bias=bias)
    bias, rng = np.zeros(len(product.sizes)) if bias is None else bias, None
    # Bounds make many more passes over a causal plan than local search makes over another.
    tries, patience = (
        min(best.cost // ((100 if causal else 400) * len(bias)), 60),
        Deadline(deadline.remaining / 8),
    )
    for _ in range(min(tries, math.ceil(4000 / len(bias)))):
        if patience.passed:
            break
        rng = rng or np.random.default_rng(0)
        changed = bias + rng.normal(0, 1, len(bias)) * (rng.random(len(bias)) < 0.5)
        if (other := plan(product, deadline, causal=causal, bias=changed)).cost < best.cost:
            best, bias = other, changed
    return best


def delayed(
    product: Factorization, first: Plan, variables: Collection[int], deadline: Deadline
) -> Plan:
    """A causal plan in which some variables let others go first, where that costs little more."""
    parents = {table.child: table.scope for table in product.tables}
    best, patience, tries = first, Deadline(deadline.remaining / 16), 0
    for i in range(len(first.order) - 1):
        v, after = best.order[i : i + 2]
        if v in variables and after not in variables and after not in parents.get(v, ()):
            if (tries := tries + 1) > _MOST_SWAPS or patience.passed:
                break
            swapped = [*best.order[:i], after, v, *best.order[i + 2 :]]
            other = plan(product, deadline, wanted=swapped)
            best = other if other.cost <= _LITTLE_MORE * first.cost else best
    return best
