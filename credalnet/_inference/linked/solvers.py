"""Registers the solvers of this package."""

from credalnet._inference.answers import Infimum
from credalnet._inference.query import Deadline, Query
from credalnet._inference.registry import register_solver
from credalnet._learning import IDMNetwork
from credalnet._network import CredalNetwork

from .layout import layout_of
from .ratio import Ratio


def needs_global_idm(network: CredalNetwork, query: Query) -> str | None:
    """Why the solvers decline, if they do."""
    if network.separately_specified or not isinstance(network, IDMNetwork):
        return "it needs a network learned with the global IDM and a positive s"
    return None


@register_solver(
    "global-idm", task="dominance", guarantee="exact", declines=needs_global_idm, priority=0
)
def least_log_ratio(network: IDMNetwork, query: Query) -> Infimum:
    """Enclose the infimum of ``log(P(a, e) / P(b, e))``."""
    assert query.pair is not None
    deadline = Deadline(query.time_limit)
    ratio = Ratio(network, layout_of(network).frame(query), query.pair)
    if ratio.has_hidden:
        raise NotImplementedError("hidden variables")
    return ratio.infimum(query.threshold, deadline)
