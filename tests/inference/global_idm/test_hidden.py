import _thread
import functools
import math
import threading

import numpy as np
import pytest

import credalnet as cn
from credalnet._inference.global_idm import branching, expansion, hidden, problem, solvers
from tests.inference.global_idm import oracle
from tests.support import reference

# Far more than any of these needs, so that a loaded machine does not fail them.
PATIENCE = 120

dominance, expectation, posterior, probability = (
    functools.partial(query, solver="global-idm")
    for query in (cn.dominance, cn.expectation, cn.posterior, cn.probability)
)


@pytest.mark.parametrize("seed", range(24))
def test_expectations_against_the_full_joint(seed):
    network = oracle.random_network(seed)
    dag, rng = network.dag, np.random.default_rng(seed)
    target, *others = rng.permutation(dag.nodes).tolist()
    evidence = {v: int(rng.choice(dag.states[v])) for v in others[: rng.integers(3)]}
    gamble = rng.normal(0, 3, len(dag.states[target]))
    result = expectation(network, target, gamble, evidence, time_limit=0.25)
    objective = oracle.mean(dag, target, gamble, evidence)
    assert result.lower <= oracle.least_found(network, objective) + 1e-10
    assert result.upper >= -oracle.least_found(network, lambda t: -objective(t)) - 1e-10
    local = cn.expectation(network.replace(prior="local"), target, gamble, evidence)
    if result.exact:
        assert local.lower - 1e-9 <= result.lower <= result.upper <= local.upper + 1e-9
    for witness, value in [
        (result.lower_witness(), result.inner_lower),
        (result.upper_witness(), result.inner_upper),
    ]:
        assert oracle.value_at_witness(network, witness, objective) == pytest.approx(
            value, abs=1e-9
        )


@pytest.mark.parametrize("seed", range(24))
def test_dominance_against_the_full_joint(seed):
    network = oracle.random_network(seed)
    asked = oracle.random_pair(network, seed, hide=0.5)
    result = dominance(network, *asked, time_limit=0.25)
    oracle.check_ratio_witness(network, result, *asked)
    found = oracle.least_found(network, oracle.log_ratio(network.dag, *asked))
    assert result.log_ratio <= found + 1e-10


@pytest.mark.parametrize("case", reference("global-idm"), ids=lambda case: case["name"])
def test_reference_posteriors(case):
    network = oracle.reference_network(case)
    for query in case["posterior"]:
        asked = {query["target"]: query["state"]}, query["evidence"]
        result = probability(network, *asked, time_limit=PATIENCE)
        assert result.exact
        assert result.lower == pytest.approx(query["lower"], abs=1e-7)
        assert result.upper == pytest.approx(query["upper"], abs=1e-7)
        hurried = probability(network, *asked, time_limit=0)
        local = cn.probability(network.replace(prior="local"), *asked, time_limit=0)
        assert local.lower - 1e-9 <= hurried.lower <= result.inner_lower + 1e-12
        assert local.upper + 1e-9 >= hurried.upper >= result.inner_upper - 1e-12


@pytest.mark.parametrize("seed", [4, 11, 12, 13])
def test_sibling_leaves_against_the_full_joint(seed):
    network = oracle.leafy_network(seed)
    asked = {"B": 0}, {"B": 1}, {"F1": 0, "F2": 1, "G1": 1, "G2": 0}
    result = dominance(network, *asked, time_limit=PATIENCE)
    assert result.exact
    oracle.check_ratio_witness(network, result, *asked)
    found = oracle.least_found(network, oracle.log_ratio(network.dag, *asked))
    assert result.log_ratio <= found + 1e-10


def test_a_class_with_thousands_of_features():
    n = 2000
    dag = cn.DAG([("C", f) for f in range(n)], states={"C": 3} | dict.fromkeys(range(n), 2))
    counts = {"C": [2e4] * 3} | {f: np.full((3, 2), 1e4) for f in range(n)}
    network, evidence = cn.IDMNetwork(dag, counts), dict.fromkeys(range(n), 0)
    result = probability(network, {"C": 0}, evidence, time_limit=PATIENCE)
    # The upper bound raises class 0 and lowers the others, with some weight t on one of those.
    t = np.linspace(0, 1, 101)
    own = (2e4 + 1 - t) * (2 * (1e4 + 1 - t) / (2e4 + 1 - t)) ** n
    rivals = 2e4 + (2e4 + t) * (2e4 / (2e4 + t)) ** n
    assert result.exact
    assert result.upper == pytest.approx((own / (own + rivals)).max(), abs=1e-7)


def test_evidence_that_was_never_seen_can_single_out_any_parent():
    dag = cn.DAG([("A", "B"), ("B", "F")], states=dict.fromkeys("ABF", 2))
    network = cn.IDMNetwork(dag, {"A": [4, 6], "B": [[3, 1], [2, 4]], "F": [[5, 0], [5, 0]]})
    result = probability(network, {"A": 0}, {"F": 1}, time_limit=PATIENCE)
    # So the posterior ranges over P(A=0 | B=b), from 1 / 6 with b = 1 to 4 / 6 with b = 0.
    assert result.exact
    assert (result.lower, result.upper) == pytest.approx((1 / 6, 4 / 6), abs=1e-7)


def test_several_targets_and_a_constant_gamble():
    network = oracle.reference_network(reference("global-idm")[0])
    result = posterior(network, ["Y", "X"])
    counts = network.counts["Y"].T.ravel()
    np.testing.assert_allclose(result.lower, counts / 15, atol=1e-9)
    np.testing.assert_allclose(result.upper, (counts + 1) / 15, atol=1e-9)
    constant = expectation(network, "Z", [2, 2])
    assert (constant.lower, constant.upper, constant.exact) == (2, 2, True)


def test_the_restricted_prior_lies_inside_the_full_one():
    network = oracle.reference_network(reference("global-idm")[2])
    full = probability(network, {"A": 0}, {"D": 0}, time_limit=PATIENCE)
    part = probability(network.replace(epsilon=0.5), {"A": 0}, {"D": 0}, time_limit=PATIENCE)
    assert full.lower < part.lower < part.upper < full.upper


def test_bounds_hold_when_memory_runs_out(monkeypatch):
    monkeypatch.setattr(branching, "MAX_STORED", 0)
    case = reference("global-idm")[10]
    query = case["posterior"][0]
    result = probability(oracle.reference_network(case), {"D": 0}, time_limit=PATIENCE)
    assert not result.exact
    assert result.lower < query["lower"] <= result.inner_lower + 1e-7


def test_with_no_programs_and_no_kernels_the_bounds_are_local(monkeypatch):
    monkeypatch.setattr(hidden, "MAX_RELAXED", 0)
    monkeypatch.setattr(expansion.KERNELS, "insist", lambda: False)
    network = oracle.reference_network(reference("global-idm")[10])
    result = probability(network, {"D": 0}, time_limit=PATIENCE)
    local = cn.probability(network.replace(prior="local"), {"D": 0})
    assert (result.lower, result.upper) == pytest.approx((local.lower, local.upper), abs=1e-7)
    assert result.lower < result.inner_lower < result.inner_upper < result.upper


def test_a_clique_too_large_still_gives_outer_bounds():
    names = [f"V{i}" for i in range(24)]
    edges = [(v, u + w) for i, u in enumerate(names) for w in names[:i] for v in (u, w)]
    dag = cn.DAG(edges)
    dag = dag.with_states(dict.fromkeys(dag, 2))
    network = cn.IDMNetwork(dag, {v: np.ones(dag.shape(dag.family(v))) for v in dag})
    evidence = {v: 0 for v in dag if v not in names}
    # By symmetry BDeu gives one half, and so does every prior that ignores V0's state.
    result = posterior(network, "V0", evidence, time_limit=0.5)[0]
    assert not result.exact
    assert result.lower < 0.5 < result.upper
    assert np.isnan(result.inner_lower) or result.inner_lower == pytest.approx(0.5)
    ratio = dominance(network, {"V0": 0}, {"V0": 1}, evidence, time_limit=0.5)
    assert (ratio.exact, ratio.dominates) == (False, False)
    assert ratio.ratio < 1


def test_with_no_search_the_bounds_are_local_and_bdeu(monkeypatch):
    monkeypatch.setattr(problem, "MAX_PRODUCTS", 0)
    network = oracle.reference_network(reference("global-idm")[10])
    result = probability(network, {"D": 0}, time_limit=PATIENCE)
    local = cn.probability(network.replace(prior="local"), {"D": 0}, time_limit=PATIENCE)
    bdeu = oracle.probability(
        network.dag, oracle.joint(network.dag, network.bdeu().tables), {"D": 0}
    )
    assert (result.lower, result.upper) == pytest.approx((local.lower, local.upper))
    assert (result.inner_lower, result.inner_upper) == pytest.approx((bdeu, bdeu))


def test_with_too_many_variables_for_the_time_only_the_outer_bounds_are_sought(monkeypatch):
    monkeypatch.setattr(problem, "MAX_PRODUCTS", 0)
    monkeypatch.setattr(solvers, "_SECONDS_PER_VARIABLE", PATIENCE)
    network = oracle.reference_network(reference("global-idm")[10])
    result = probability(network, {"D": 0}, time_limit=PATIENCE)
    local = cn.probability(network.replace(prior="local"), {"D": 0}, time_limit=PATIENCE)
    assert (result.lower, result.upper) == pytest.approx((local.lower, local.upper))
    assert np.isnan(result.inner_lower)


def test_an_endless_search_can_be_interrupted():
    network = oracle.random_network(137)
    asked = oracle.random_pair(network, 137, hide=0.5)
    assert not dominance(network, *asked, time_limit=0.05).exact
    timer = threading.Timer(0.2, _thread.interrupt_main)
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            dominance(network, *asked, time_limit=math.inf)
    finally:
        timer.cancel()


@pytest.mark.parametrize("n_rows", [1e6, 1e12, 1e15])
def test_a_rare_event_is_found_to_a_relative_gap(n_rows):
    dag = cn.DAG([("A", "B")], states={"A": 3, "B": 2})
    counts = {"A": [n_rows, n_rows, n_rows], "B": [[n_rows, 1], [n_rows, 2], [n_rows, 4]]}
    result = probability(cn.IDMNetwork(dag, counts), {"B": 1}, time_limit=PATIENCE)
    assert result.exact
    assert [result.lower * n_rows, result.upper * n_rows] == pytest.approx([7 / 3, 8 / 3], rel=1e-5)


@pytest.mark.parametrize("huge", [1e12, 1.7e308])
def test_a_huge_loss_neither_blurs_nor_overflows(huge):
    dag = cn.DAG([("A", "B")], states={"A": 2, "B": 3})
    network = cn.IDMNetwork(dag, {"A": [3, 2], "B": [[2, 1, 0], [1, 1, 0]]})
    result = expectation(network, "B", [0, 1, huge], time_limit=PATIENCE)
    assert result.exact
    assert (result.lower, result.upper) == pytest.approx((2 / 6, (2 + huge) / 6))
    both = expectation(network, "B", [-huge, 1, huge], time_limit=PATIENCE)
    assert (both.lower, both.upper) == pytest.approx((-huge / 6 * 4, -huge / 6 * 2))


@pytest.mark.parametrize("seed", range(12))
def test_inner_bounds_do_not_cross_when_there_is_no_time(seed):
    network = oracle.random_network(seed)
    result = posterior(network, "V1", {"V3": 0}, time_limit=0)
    assert (result.inner_lower <= result.inner_upper + 1e-12).all()
