"""Absorbs the trees that hang from the rest of a network.

Such a tree acts only through a message, a function of the variable that it hangs from. Ratios
ignore the message's scale, so only the extreme rays of all its messages matter. Bounds that treat
each entry alone cannot see that, and loosen with every variable in the tree.
"""

from __future__ import annotations

import contextlib
import functools
from collections import defaultdict
from dataclasses import replace

import numpy as np

from ..query import Deadline
from .factors import CredalFactor, Factorization
from .rays import Rays, Unwieldy, through, times
from .rows import RowArrays

_MAX_BRANCHES = 16

_Step = tuple[int, int, dict[int, list[int]]]
"""A table, the variable it passes a message to, and the tables it takes in by each other one."""


def absorb(product: Factorization, deadline: Deadline) -> Factorization:
    """Replace each hanging tree by one table, whose only row has the rays as its vertices."""
    tables, sizes = dict(enumerate(product.tables)), product.sizes
    found: dict[int, Rays] = {}
    for i, onto, taken in _needed(_peel(product), product):
        inputs = [j for branches in taken.values() for j in branches]
        if deadline.passed:
            break
        if len(inputs) > _MAX_BRANCHES or any(len(tables[j].variables) > 1 for j in inputs):
            continue
        with contextlib.suppress(Unwieldy):
            incoming = {
                v: functools.reduce(
                    times, (found.get(j) or through(tables[j], {}, v, sizes[v]) for j in branches)
                )
                for v, branches in taken.items()
            }
            found[i] = through(tables[i], incoming, onto, sizes[onto])
            tables[i] = _as_table(found[i], onto, onto == tables[i].child)
            for j in inputs:
                del tables[j]
    return Factorization(list(tables.values()), sizes, product.targets)


def _peel(product: Factorization) -> list[_Step]:
    """Work inwards from the leaves, towards the targets and the loops."""
    single: dict[int, list[int]] = defaultdict(list)
    joint: dict[int, set[int]] = defaultdict(set)
    for i, table in enumerate(product.tables):
        if len(variables := table.variables) == 1:
            single[variables[0]].append(i)
        else:
            for v in variables:
                joint[v].add(i)
    steps, stack = [], list(joint)
    while stack:
        if len(joint[v := stack.pop()]) != 1:
            continue
        (i,) = joint[v]
        variables = product.tables[i].variables
        attached = [u for u in variables if len(joint[u]) > 1 or u in product.targets]
        if len(attached) == 1:
            (onto,) = attached
            steps.append((i, onto, {u: single[u] for u in variables if u != onto}))
            for u in variables:
                joint[u].remove(i)
            single[onto].append(i)
            stack.append(onto)
    return steps


def _needed(steps: list[_Step], product: Factorization) -> list[_Step]:
    """Leave out messages to a child that lead to none to a parent: their scale is fixed."""
    wanted: set[int] = set()
    for i, onto, taken in reversed(steps):
        if i in wanted or onto != product.tables[i].child:
            wanted.update([i], *taken.values())
    return [step for step in steps if step[0] in wanted]


def _as_table(rays: Rays, variable: int, is_prior: bool) -> CredalFactor:
    vertices = rays.values[None, :-1]
    rows = replace(RowArrays.of_points(vertices), given_centre=rays.values[-1:])
    if is_prior:
        return CredalFactor((), variable, rows, np.array(0), None, rays.record)
    states = np.arange(vertices.shape[2])
    return CredalFactor((variable,), None, rows, np.zeros_like(states), states, rays.record)
