"""The credal network class."""

import functools
import weakref
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from credalnet._graph import DAG, as_dag
from credalnet._sets import CredalSet, Precise
from credalnet._types import Variable

N = TypeVar("N", bound="CredalNetwork")
T = TypeVar("T")


class CredalNetwork:
    """An immutable DAG with a credal set for each variable and configuration of its parents."""

    dag: DAG

    def __init__(self, dag: Any, tables: Mapping[Any, Any]) -> None:
        self.dag = as_dag(dag)
        self._rows = {}
        for node in self.dag:
            table = tables[node]
            rows = [
                table[key[0] if len(key) == 1 else key] if key else table
                for key in self.dag.configurations(self.dag.parents(node))
            ]
            self._rows[node] = tuple(r if isinstance(r, CredalSet) else Precise(r) for r in rows)

    @property
    def separately_specified(self) -> bool:
        """Whether a member may choose each row freely of all the others."""
        return True

    def rows(self, node: Variable) -> tuple[CredalSet, ...]:
        """The node's credal sets, in the order of ``dag.configurations(dag.parents(node))``."""
        self.dag.require(node)
        return self._rows[node]


def per_network(build: Callable[[N], T]) -> Callable[[N], T]:
    """Cache ``build(network)`` for as long as the network lives.

    The result must not refer to the network, or neither would ever be freed.
    """
    cache: weakref.WeakKeyDictionary[N, T] = weakref.WeakKeyDictionary()

    @functools.wraps(build)
    def cached(network: N) -> T:
        if network not in cache:
            cache[network] = build(network)
        return cache[network]

    return cached
