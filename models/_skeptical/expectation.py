"""Expectations of one label, when its marginal bounds determine them."""

import dataclasses
import functools

import numpy as np

from credalnet._inference.answers import EXACT_GAP, Infimum, Marginals
from credalnet._inference.query import Query
from credalnet._inference.registry import choose_solver
from credalnet._learning import IDMNetwork
from credalnet._network import Member

from .._naive.bayes import posteriors
from .._naive.forest import Forest


def lower_expectations(
    network: IDMNetwork, query: Query, forest: Forest, bounds: Marginals
) -> list[Infimum]:
    """The target is the first label, and each gamble is constant but for one state."""
    assert query.gambles is not None
    central = posteriors(forest, query.rows)[0][0, 0]
    infima = []
    for gamble in query.gambles:
        usual = np.sort(gamble)[len(gamble) // 2]
        state = np.abs(gamble - usual).argmax()
        gain = gamble[state] - usual
        outer = float(usual + gain * (bounds.lower if gain > 0 else bounds.upper)[0, 0, state])
        inner = outer if bounds.exact[0] else max(outer, float(gamble @ central))
        alone = dataclasses.replace(query, gambles=gamble[None])
        infima.append(Infimum(outer, inner, functools.partial(_witness, network, alone, inner)))
    return infima


def _witness(network: IDMNetwork, query: Query, value: float) -> Member:
    """The generic solver searches for a member, and stops once it has reached the value."""
    query = dataclasses.replace(query, threshold=value + 10 * EXACT_GAP * max(1, abs(value)))
    (found,) = choose_solver("expectation", network, query, "global-idm").run(network, query)
    if found.inner > query.threshold:
        raise ValueError(f"No member that attains {value:.6g} was found within `time_limit`.")
    return found.witness()
