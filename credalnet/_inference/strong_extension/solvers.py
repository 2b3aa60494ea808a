"""Registers the solvers of this package."""

from functools import partial

from credalnet._network import CredalNetwork

from ..query import Deadline, Query
from ..registry import BATCHES, Batch, register_solver
from ..tasks import Infimum
from . import polytree
from .fully_observed import log_ratio_if_fully_observed


def _needs_separate_rows(network: CredalNetwork, query: Query) -> str | None:
    if network.kind == "tied":
        return "shared or noisy tables tie its rows together"
    if network.kind == "global-idm":
        return "the global IDM ties its rows together (prior='local' does not)"
    return None


def _needs_binary_polytree(network: CredalNetwork, query: Query) -> str | None:
    return _needs_separate_rows(network, query) or polytree.declines(network, query)


def _expectations(network: CredalNetwork, query: Query) -> list[Infimum]:
    deadline = Deadline(query.time_limit)
    from .any_dag import expectations  # This imports numba, which counts against the limit.

    return expectations(network, query, deadline)


def _batch(network: CredalNetwork, query: Query) -> Batch | None:
    from .small.batch import SmallBatch

    return SmallBatch.of(network, query)


def _log_ratio(network: CredalNetwork, query: Query) -> Infimum:
    deadline = Deadline(query.time_limit)
    if found := log_ratio_if_fully_observed(network, query):
        return found
    from .any_dag import log_ratio

    return log_ratio(network, query, deadline)


_two_u = partial(register_solver, "2u", guarantee="exact", declines=_needs_binary_polytree)
_two_u(task="expectation", priority=1)(polytree.expectations)
_two_u(task="dominance", priority=1)(polytree.log_ratio)
_strong = partial(register_solver, "strong", guarantee="exact", declines=_needs_separate_rows)
_strong(task="expectation", priority=0)(_expectations)
_strong(task="dominance", priority=0)(_log_ratio)
BATCHES["2u"] = BATCHES["strong"] = _batch
