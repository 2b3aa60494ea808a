"""The bounds that need no linear program, alone."""

import functools
import os
import time

import numpy as np
import pytest

import credalnet as cn
from credalnet._inference.global_idm import deviations, solvers
from credalnet._inference.global_idm.stages import Stages
from credalnet._inference.solve import EXPECTATION, solve
from credalnet.solvers import Query
from tests.inference.global_idm import oracle
from tests.inference.global_idm.test_given_tables import least_found, partly_learned

N_SEEDS = int(os.environ.get("CREDALNET_SEEDS", "16"))
PATIENCE = 120

expectation, dominance, probability = (
    functools.partial(query, solver="global-idm", time_limit=PATIENCE)
    for query in (cn.expectation, cn.dominance, cn.probability)
)


@pytest.fixture
def expansion_only(monkeypatch):
    monkeypatch.setattr(Stages, "_branch", lambda *_: None)
    monkeypatch.setattr(Stages, "_ask_local_idm", lambda *_: None)


def ladder(n_rows, n_rungs=6):
    """Two chains of three-state variables with links between them, and counts that disagree."""
    edges = [((a, i), (b, i + 1)) for i in range(n_rungs) for a in "LR" for b in "LR"]
    dag = cn.DAG(edges)
    dag, rng = dag.with_states(dict.fromkeys(dag, 3)), np.random.default_rng(0)
    shapes = {node: dag.shape(dag.family(node)) for node in dag}
    counts = {v: rng.dirichlet(np.ones(np.prod(k))).reshape(k) * n_rows for v, k in shapes.items()}
    return cn.IDMNetwork(dag, counts), {("L", 0): 0}, {("L", n_rungs): 0, ("R", 2): 1}


@pytest.mark.parametrize("given", [False, True])
@pytest.mark.parametrize("seed", range(N_SEEDS))
def test_no_member_is_below_the_bound(seed, given, expansion_only):
    network = partly_learned(seed) if given else oracle.random_network(seed)
    search = least_found if given else functools.partial(oracle.least_found, n_draws=10)
    dag, rng = network.dag, np.random.default_rng(seed)
    if seed % 2:
        asked = oracle.random_pair(network, seed, hide=0.5)
        least = search(network, oracle.log_ratio(dag, *asked))
        assert least == 1e9 or dominance(network, *asked).log_ratio <= max(least + 1e-10, -1e8)
        return
    target, *others = rng.permutation(dag.nodes).tolist()
    evidence = {v: int(rng.choice(dag.states[v])) for v in others[: rng.integers(3)]}
    gamble = rng.normal(0, 3, len(dag.states[target]))
    least = search(network, oracle.mean(dag, target, gamble, evidence))
    assert least == 1e9 or expectation(network, target, gamble, evidence).lower <= least + 1e-10


def test_the_gap_is_of_second_order(expansion_only):
    coarse, fine = (probability(*ladder(n_rows)) for n_rows in (2_000, 20_000))
    gaps = [result.inner_lower - result.lower for result in (coarse, fine)]
    assert 0 < gaps[1] < gaps[0] / 50
    assert gaps[0] < 0.1 * (coarse.inner_upper - coarse.inner_lower)


@pytest.mark.parametrize("seed", range(N_SEEDS // 2))
def test_diagnoses_from_few_rows_against_the_full_joint(seed, expansion_only):
    """Deeper circuits, whose ranges are narrowed, with empty rows and findings never seen."""
    network, rng = oracle.random_network(1000 + seed, n_nodes=6), np.random.default_rng(seed)
    dag = network.dag
    evidence = {v: int(rng.choice(dag.states[v])) for v in ("V4", "V5")}
    gamble = rng.normal(0, 1, len(dag.states["V0"]))
    objective = oracle.mean(dag, "V0", gamble, evidence)
    result = expectation(network, "V0", gamble, evidence)
    assert result.lower <= oracle.least_found(network, objective, n_draws=10) + 1e-10
    attained = oracle.value_at_witness(network, result.lower_witness(), objective)
    assert attained == pytest.approx(result.inner_lower, abs=1e-8)


def test_narrowing_the_ranges_tightens_the_bound(expansion_only, monkeypatch):
    narrowed = probability(*ladder(100))
    monkeypatch.setattr(deviations, "_MOST_ROUNDS", 0)
    plain = probability(*ladder(100))
    assert narrowed.inner_lower - narrowed.lower < (plain.inner_lower - plain.lower) / 2


def test_ranges_that_overflow_are_not_used(expansion_only, monkeypatch):
    monkeypatch.setattr(deviations, "_HOPELESS_RISE", 0)
    result = probability(*ladder(2_000))
    assert (result.lower, result.upper) == (0, 1)


def test_the_local_solver_gets_the_whole_limit_if_it_could_be_tighter(monkeypatch):
    limits = []

    def record(task, network, query, time_limit, gambles):
        limits.append(time_limit)
        raise cn.TooLargeError("The local solver need not run.")

    monkeypatch.setattr(solvers, "_solve_locally", record)
    monkeypatch.setattr(Stages, "_branch", lambda *_: None)
    monkeypatch.setattr(Stages, "_expand", lambda *_: None)
    monkeypatch.setattr(Stages, "_open_large", lambda _: time.sleep(0.2))
    probability(*ladder(100), time_limit=0.5)
    assert len(limits) == 1
    assert 0.5 <= limits[0] < 0.6


def test_a_search_stops_at_the_tolerance_and_reports_its_gap():
    network, _, _ = ladder(2_000)
    gaps = []
    query = Query(
        (("L", 6),), gambles=np.eye(3), time_limit=np.inf, tolerance=1e-3, progress=gaps.append
    )
    found = solve(EXPECTATION, network, query).answer
    assert all(one.inner - one.outer <= 1e-3 and not one.exact for one in found)
    assert gaps[0] > 1e-3
    assert gaps == sorted(gaps, reverse=True)
