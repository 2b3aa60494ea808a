"""Many posteriors at once: of every variable, or for every case of a table."""

import contextlib
import math
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from credalnet._decisions.factors import FactoredQuery
from credalnet._decisions.local import local
from credalnet._errors import ImpossibleEvidenceError, TooLargeError, warn
from credalnet._graph import DAG
from credalnet._inference.bounds import COLUMNS, Bounds, as_columns, as_frame
from credalnet._inference.evidence import impossible, read_evidence
from credalnet._inference.gambles import gamble_shape
from credalnet._inference.posteriors import bounds_of
from credalnet._inference.query import Query, as_variables, make_query
from credalnet._inference.rewriting import plain
from credalnet._inference.solve import batch_solver
from credalnet._inference.tasks import Infimum
from credalnet._network import CredalNetwork
from credalnet._network.network import require_network
from credalnet._text import listed
from credalnet._types import Assignment, Bools, Floats, Variable

from .batch import in_time, on_threads
from .cases import GAP, Cases, Findings, read_cases
from .relevance import relevant_tables

_BLOCK = 16
"""The cases that a thread takes at a time, if their solver shares work between them."""


def marginals(
    network: CredalNetwork,
    evidence: Assignment | None = None,
    *,
    variables: Any = None,
    solver: str = "auto",
    time_limit: float | None = None,
    tolerance: float | None = None,
    n_jobs: int | None = None,
    progress: bool = False,
) -> pd.DataFrame:
    """Bound the probability of every state of every variable, given evidence.

    Parameters
    ----------
    network : CredalNetwork
        The model.
    variables : variable or list of variables, optional
        The variables to bound. By default, all of them.
    evidence, solver, time_limit, tolerance, n_jobs, progress
        As in `posterior`. The time limit is for all the variables together. Those that it leaves
        no time for get the bounds 0 and 1.

    Returns
    -------
    pandas.DataFrame
        Indexed by ``(variable, state)``, with the columns ``lower``, ``upper``, ``inner_lower``,
        ``inner_upper`` and ``exact``, as in `Bounds`. An observed variable is sure of its state.

    Examples
    --------
    >>> from credalnet import DAG, Intervals
    >>> net = CredalNetwork(DAG([("Ill", "Test")], states={"Ill": 2, "Test": 2}), {
    ...     "Ill": Intervals([0.8, 0.1], [0.9, 0.2]),
    ...     "Test": {0: [0.9, 0.1], 1: [0.1, 0.9]},
    ... })
    >>> marginals(net).loc[("Test", 1), ["lower", "upper"]].astype(float).round(2).tolist()
    [0.18, 0.26]
    """
    require_network(network)
    dag = network.dag
    known, soft = read_evidence(dag, evidence)
    nodes = dag.nodes if variables is None else tuple(dict.fromkeys(as_variables(dag, variables)))
    free = [node for node in nodes if node not in known]
    options = make_query(
        network, dag.nodes[:1], None, time_limit, tolerance=tolerance, n_jobs=n_jobs
    )
    query = _given(options, (known, soft))
    if not free and _is_impossible(network, replace(query, targets=())):
        raise impossible(network, known)

    def bound(node: Variable, seconds: float) -> list[Bounds]:
        one = replace(query, targets=(node,), time_limit=seconds, n_jobs=1)
        return bounds_of(network, one, np.eye(len(dag.states[node])), solver)

    def unreached(node: Variable) -> list[Bounds]:
        ends = Infimum(0.0, 1.0, estimate=math.nan), Infimum(-1.0, 0.0, estimate=math.nan)
        return [Bounds(*ends, "none")] * len(dag.states[node])

    results = in_time(bound, free, any_open, unreached, query, progress)
    found = dict(zip(free, results, strict=True))
    for node, state in known.items():
        sure = np.eye(len(dag.states[node]))[state]
        found[node] = [Bounds(Infimum(p, p), Infimum(-p, -p), "evidence") for p in sure]
    index = two_levels([(v, state) for v in nodes for state in dag.states[v]], "variable", "state")
    return as_frame([one for node in nodes for one in found[node]], index)


def posterior_table(
    network: CredalNetwork,
    targets: Any,
    cases: Any,
    *,
    solver: str = "auto",
    time_limit: float | None = None,
    tolerance: float | None = None,
    n_jobs: int | None = None,
    progress: bool = False,
) -> pd.DataFrame:
    """Bound the probability of each state of a variable, for every case of a table.

    Findings that cannot affect the targets are dropped, and cases that are then equal are solved
    once. On a small network the others share their preparation, and what each proof learns. A case
    that no member allows gets the bounds 0 and 1, is not exact, and is named in a warning.

    Parameters
    ----------
    network : CredalNetwork
        The model.
    targets : variable or list of variables
        With several, the states are their joint states.
    cases : DataFrame, mapping of columns or list of mappings
        A row for each case and a column for each variable that may be observed. A cell is evidence
        in any form that `posterior` takes, so a gap means not observed. Other columns, and those
        of the targets, are ignored with a warning.
    solver, time_limit, tolerance, n_jobs, progress
        As in `posterior`. The time limit is for each case.

    Returns
    -------
    pandas.DataFrame
        Indexed by ``(case, state)``, where a case is named by the index of `cases`. The columns
        are ``lower``, ``upper``, ``inner_lower``, ``inner_upper`` and ``exact``, as in `Bounds`.
    """
    query = make_query(network, targets, None, time_limit, tolerance=tolerance, n_jobs=n_jobs)
    dag, targets = network.dag, query.targets
    n_states = math.prod(dag.shape(targets))
    gambles = np.eye(n_states).reshape(-1, *gamble_shape(dag, targets, n_states))
    names, given = read_cases(dag, targets, cases)

    def requisite(findings: Findings) -> set[Variable]:
        return _families(dag, relevant_tables(dag, targets, *findings))

    distinct, which = given.keeping(requisite).distinct()
    values = _solve_cases(network, query, distinct, gambles, solver, progress)[which]
    ruled_out = np.isnan(values[:, 0, 0]) | _impossible_apart(network, query, given)
    if ruled_out.any():
        warn(
            f"The evidence is impossible in {ruled_out.sum():,} of the cases "
            f"({listed([names[case] for case in np.flatnonzero(ruled_out)])}): it has probability "
            "zero in every member. Their bounds are given as 0 and 1."
        )
    values[ruled_out] = 0, 1, 0, 1, False
    states = [c if len(c) > 1 else c[0] for c in dag.configurations(targets)]
    index = two_levels([(name, state) for name in names for state in states], "case", "state")
    return pd.DataFrame(values.reshape(-1, len(COLUMNS)), index, COLUMNS).astype({"exact": bool})


def _solve_cases(
    network: CredalNetwork, query: Query, cases: Cases, gambles: Floats, solver: str, progress: bool
) -> Floats:
    """The `COLUMNS` of each case and gamble, or NaN if the case is impossible."""
    values = np.full((len(cases.codes), len(gambles), len(COLUMNS)), np.nan)
    (hard,) = np.nonzero((cases.codes >= GAP).all(axis=1))
    together = replace(
        query,
        observed={node: column for column, node in enumerate(cases.nodes)},
        rows=cases.codes[hard],
        gambles=np.concatenate([gambles, -gambles]),
    )
    if batch := batch_solver(network, together, solver):
        blocks = np.array_split(np.arange(len(hard)), math.ceil(len(hard) / _BLOCK))
        ends = np.concatenate(on_threads(batch, blocks, query.n_jobs, progress, "block"))
        values[hard] = as_columns(*np.split(ends, 2, axis=1))

    def solve_alone(case: int) -> None:
        one = _given(replace(query, n_jobs=1), cases.findings(case))
        with contextlib.suppress(ImpossibleEvidenceError):
            found = bounds_of(network, one, gambles, solver)
            values[case] = [[getattr(bounds, name) for name in COLUMNS] for bounds in found]

    if left := np.flatnonzero(np.isnan(values[:, :, :2]).any(axis=(1, 2))).tolist():
        on_threads(solve_alone, left, query.n_jobs, progress)
    return values


def _impossible_apart(network: CredalNetwork, query: Query, cases: Cases) -> Bools:
    """Which cases are ruled out by findings whose tables the posterior does not depend on."""
    dag, ordinary = network.dag, network._ordinary()
    # Whatever the other variables do, findings are possible if their own tables have no zero.
    risky = {node for node in cases.nodes if not local(ordinary, node).positive}
    if not risky and not cases.soft:
        return np.zeros(len(cases.codes), dtype=bool)

    def deciding(findings: Findings) -> set[Variable]:
        known, soft = findings
        apart = (risky & known.keys() | soft.keys()) - relevant_tables(
            dag, query.targets, *findings
        )
        hidden = _families(dag, apart) - known.keys()
        return _families(dag, apart | relevant_tables(dag, hidden, *findings))

    distinct, which = cases.keeping(deciding).distinct()
    each = map(distinct.findings, range(len(distinct.codes)))
    found = [any(one) and _is_impossible(network, _given(query, one)) for one in each]
    return np.array(found, dtype=bool)[which]


def _families(dag: DAG, tables: set[Variable]) -> set[Variable]:
    return {member for node in tables for member in dag.family(node)}


def _given(query: Query, findings: Findings) -> Query:
    known, soft = findings
    observed = {node: column for column, node in enumerate(known)}
    rows = np.array([list(known.values())], dtype=np.int64)
    return replace(query, observed=observed, rows=rows, _soft=soft)


def _is_impossible(network: CredalNetwork, query: Query) -> bool:
    network, query = plain(network, query)
    try:
        return FactoredQuery(network, (), query.evidence()).impossible
    except TooLargeError:
        try:
            bounds_of(
                network,
                replace(query, time_limit=0),
                np.ones((1, *network.dag.shape(query.targets))),
            )
        except ImpossibleEvidenceError:
            return True
    return False


def any_open(bounds: list[Bounds]) -> bool:
    """Whether more time might narrow one of some bounds."""
    return any(one.status == "open" for one in bounds)


def two_levels(pairs: list[tuple[Any, Any]], *names: str) -> pd.MultiIndex:
    """An index that keeps names as they are, tuples included, and in their order."""
    levels, codes = [], []
    for side in (0, 1):
        positions: dict[Any, int] = {}
        codes.append([positions.setdefault(pair[side], len(positions)) for pair in pairs])
        levels.append(pd.Index(list(positions), tupleize_cols=False))
    return pd.MultiIndex(levels, codes, names=names)
