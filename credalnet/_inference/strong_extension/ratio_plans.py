"""Orders of elimination for the ratio bound and the linear bound.

The steps of the targets' descendants compare the targets' states, and do so separately for each
state of the variables that are left. So the later they come, the fewer uses of a row can disagree.
"""

import math

import numpy as np

from credalnet._types import Floats

from ..query import Deadline
from .factors import Factorization
from .plan import Plan, cheap_plan, delayed, plan

AFFORDABLE = 2**21
"""A plan of at most this cost is first tried with only faint variables blurred."""

HOPELESS = 2**32
"""If a first plan costs this much, trying others will not make it affordable."""

LARGE = 20_000
"""A plan that costs more than this is worth making cheaper."""


def targets_last(product: Factorization, deadline: Deadline) -> Plan:
    """A causal plan that eliminates the targets as late as it can."""
    first = plan(product, deadline, bias=_against_targets(product))
    if not LARGE < first.cost < HOPELESS:
        return first
    return cheap_plan(product, deadline, causal=True, bias=_against_targets(product))


def rival_plans(product: Factorization, deadline: Deadline) -> list[Plan]:
    """The plan to begin with and, if both are affordable, another that may suit some branches.

    One has the targets last. The other is the cheapest, which often has them early. Either may give
    a gap half as wide as the other's.
    """
    waiting, bias = product.with_descendants(product.targets), _against_targets(product)
    bias[list(waiting.difference(product.targets))] = math.log(2)
    late = plan(product, deadline, bias=bias)
    if late.cost > AFFORDABLE and (late := targets_last(product, deadline)).cost > AFFORDABLE:
        return [late]
    cheap = cheap_plan(product, deadline, causal=True)
    cheap = delayed(product, cheap, waiting, deadline)
    plans = [cheap, late] if late.cost > LARGE and cheap.cost < 0.8 * late.cost else [late, cheap]
    return plans if cheap.order != late.order and cheap.cost <= AFFORDABLE else plans[:1]


def _against_targets(product: Factorization) -> Floats:
    bias = np.zeros(len(product.sizes))
    bias[list(product.targets)] = 20
    return bias
