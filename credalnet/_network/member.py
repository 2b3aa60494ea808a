"""One Bayesian network inside a credal network."""

from collections.abc import Mapping
from dataclasses import dataclass

from credalnet._graph import DAG
from credalnet._types import Floats, Variable


@dataclass(frozen=True, eq=False, repr=False)
class Member:
    """One Bayesian network of a credal network, such as the witness of a bound.

    Attributes
    ----------
    dag : DAG
    tables : mapping
        Each variable's conditional probabilities, with the axes ``dag.family(variable)``.
    t : mapping or None
        Under the global IDM, the prior that gives this member: each variable's ``t(pa, x)``,
        with the same axes. Where a row has no counts and ``t(pa)`` is 0, `tables` holds the
        limit that the bound needs.
    """

    dag: DAG
    tables: Mapping[Variable, Floats]
    t: Mapping[Variable, Floats] | None = None
