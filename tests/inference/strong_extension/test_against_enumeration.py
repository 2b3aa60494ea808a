"""Set CREDALNET_SEEDS to try more random networks."""

import itertools
import os

import numpy as np
import pytest

import credalnet as cn
from credalnet._inference.query import Deadline
from credalnet._inference.strong_extension import (
    any_dag,
    compilation,
    local_search,
    member_evaluator,
    ratio_search,
    rows,
    schedule,
)
from credalnet._inference.strong_extension.induction import search
from tests.inference.strong_extension import oracle

SEEDS = range(int(os.environ.get("CREDALNET_SEEDS", 50)))


def check_expectation(rng, network, joints, targets, evidence, solver):
    gamble = rng.normal(size=network.dag.shape(targets))
    values = oracle.expectations(joints, targets, gamble, evidence)
    if not len(values):
        with pytest.raises(cn.ImpossibleEvidenceError):
            cn.expectation(network, targets, gamble, evidence, solver=solver)
        return
    found = cn.expectation(network, targets, gamble, evidence, solver=solver)
    assert found.exact
    assert (found.lower, found.upper) == pytest.approx((values.min(), values.max()), abs=1e-9)
    for witness, value in [
        (found.lower_witness(), found.inner_lower),
        (found.upper_witness(), found.inner_upper),
    ]:
        assert oracle.is_member(network, witness)
        attained = oracle.expectations(oracle.joint_of(witness), targets, gamble, evidence)
        assert attained == pytest.approx([value], abs=1e-9)


@pytest.mark.parametrize("seed", SEEDS)
def test_expectation(seed):
    check_expectation(*oracle.random_case(seed), solver="strong")


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("complete", [False, True])
def test_dominance(seed, complete):
    check_dominance(seed, complete)


def check_dominance(seed, complete):
    rng, network, joints, targets, evidence = oracle.random_case(seed, n_targets=1 + seed % 3)
    if complete:
        evidence = {v: evidence.get(v, 0) for v in network.dag if v not in targets}
    a, b = ({v: int(rng.integers(len(network.dag.states[v]))) for v in targets} for _ in "ab")
    if not oracle.with_evidence(joints, [], evidence).any():
        with pytest.raises(cn.ImpossibleEvidenceError):
            cn.dominance(network, a, b, evidence)
        return
    found = cn.dominance(network, a, b, evidence, solver="strong")
    ratios = oracle.ratios(joints, a, b, evidence)
    assert found.exact
    assert found.ratio == pytest.approx(ratios.min() if len(ratios) else float(a == b), rel=1e-9)
    assert oracle.is_member(network, found.witness())
    if len(ratios):
        attained = oracle.ratios(oracle.joint_of(found.witness()), a, b, evidence)
        assert attained == pytest.approx([found.inner_ratio], rel=1e-9)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("solver", ["2u", "strong"])
def test_binary_polytree(seed, solver):
    case = oracle.random_case(seed, n=3 + seed % 5, n_targets=1, most_states=2, polytree=True)
    check_expectation(*case, solver=solver)


@pytest.mark.parametrize("seed", SEEDS)
def test_polytree(seed):
    check_expectation(*oracle.random_case(seed, most_states=4, polytree=True), solver="strong")


@pytest.fixture
def _only_branching(monkeypatch):
    """Local search usually finds the optimum, which would hide a proof that prunes too much."""
    monkeypatch.setattr(local_search.LocalSearch, "_ascend", lambda *arguments: arguments[3])
    monkeypatch.setattr(schedule, "absorb", lambda product, deadline: product)


@pytest.mark.usefixtures("_only_branching")
@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("listed", [32, 0], ids=["vertices", "intervals"])
def test_branching_alone(seed, listed, monkeypatch):
    monkeypatch.setattr(rows, "_MAX_LISTED", listed)
    check_expectation(*oracle.random_case(seed, most_states=3 + seed % 3 // 2), solver="strong")


@pytest.mark.usefixtures("_only_branching")
@pytest.mark.parametrize("seed", SEEDS)
def test_dominance_by_branching_alone(seed):
    check_dominance(seed, complete=False)


@pytest.mark.usefixtures("_only_branching")
@pytest.mark.parametrize("seed", SEEDS)
def test_likelihoods_of_very_different_sizes(seed):
    rng = np.random.default_rng(seed)
    core = oracle.random_dag(rng, 3)
    inner, vertices = oracle.random_network(rng, core, zeros=0.3, most_members=100)
    tables = {
        v: dict(zip(core.configurations(core.parents(v)), inner.rows(v), strict=True)) for v in core
    }
    dag = cn.DAG([*core.edges, (1, 3), (2, 4)], {**core.states, 3: 2, 4: 2})
    for v in (3, 4):
        tables[v] = {}
        for given in dag.configurations(dag.parents(v)):
            p = 10.0 ** -rng.choice([1, 38, 39, 100]) * rng.random(2)
            vertices[v, given] = np.column_stack([p, 1 - p])
            tables[v][given] = cn.Vertices(vertices[v, given])
    network, joints = cn.CredalNetwork(dag, tables), oracle.all_joints(dag, vertices)
    check_expectation(rng, network, joints, [seed % 3], {3: 0, 4: 0}, solver="strong")


@pytest.fixture
def _nothing_compiled(monkeypatch):
    for group in (compilation.CIRCUITS, compilation.RATIOS):
        monkeypatch.setattr(group, "done", False)
    for name in ("ready", "insist", "wait"):
        monkeypatch.setattr(compilation.Compilation, name, lambda *_: False)


@pytest.mark.usefixtures("_nothing_compiled")
@pytest.mark.parametrize("seed", SEEDS[:12])
def test_kernels_as_plain_python(seed):
    check_expectation(*oracle.random_case(seed, n=3 + seed % 3), solver="strong")


@pytest.mark.usefixtures("_nothing_compiled")
def test_numpy_alone_encloses_the_answer(monkeypatch):
    monkeypatch.setattr(schedule, "_SMALL", 0)
    gaps = [check_enclosure(seed)[0] for seed in SEEDS]
    assert np.median(gaps) < 0.02


def check_enclosure(seed, n=6, **options):
    """How far the outer bounds are from the true ones, as a share of the range; and the result."""
    rng, network, joints, targets, evidence = oracle.random_case(seed, n=n)
    gamble = rng.normal(size=network.dag.shape(targets))
    values = oracle.expectations(joints, targets, gamble, evidence)
    if not len(values):
        return 0.0, None
    found = cn.expectation(network, targets, gamble, evidence, solver="strong", **options)
    least, most = values.min(), values.max()
    assert found.lower - 1e-9 <= least
    assert most <= found.upper + 1e-9
    for inner in (found.inner_lower, found.inner_upper):
        assert np.isnan(inner) or least - 1e-9 <= inner <= most + 1e-9
    assert not found.inner_lower > found.inner_upper + 1e-12
    return max(least - found.lower, found.upper - most) / np.ptp(gamble), found


def test_stopped_at_any_point_the_bounds_enclose_the_answer(monkeypatch):
    monkeypatch.setattr(type(compilation.runner), "passes_per_call", lambda *_: 1)
    exact = []
    for seed, stop in itertools.product(SEEDS[:25], [0, 30, 70, 120]):
        looks = itertools.count(-stop)
        monkeypatch.setattr(Deadline, "passed", property(lambda _, n=looks: next(n) >= 0))
        exact.append(getattr(check_enclosure(seed)[1], "exact", None))
    assert any(exact)
    assert False in exact


@pytest.fixture
def _only_ratios(monkeypatch):
    """No circuit fits, and each goal may have so many branchings."""
    monkeypatch.setattr(schedule, "circuit_if_it_fits", lambda *_: None)
    monkeypatch.setattr(schedule.LinearSearch, "start", lambda _: False)
    monkeypatch.setattr(schedule.InductionSearch, "_refine_all", lambda _: iter(()))
    advance = ratio_search.RatioSearch.can_advance
    monkeypatch.setattr(
        ratio_search.RatioSearch,
        "can_advance",
        lambda self, goal: advance(self, goal) and self._trees[goal].size < 25,
    )


@pytest.mark.usefixtures("_only_ratios")
@pytest.mark.parametrize("listed", [32, 0], ids=["vertices", "boxes"])
def test_the_ratio_bound_encloses_the_answer_and_mostly_meets_it(listed, monkeypatch):
    monkeypatch.setattr(rows, "_MAX_LISTED", listed)
    gaps = [check_enclosure(seed)[0] for seed in SEEDS]
    assert np.median(gaps) < 1e-3


@pytest.mark.usefixtures("_only_ratios")
@pytest.mark.parametrize("cells", [2, 2**17], ids=["slices", "whole"])
def test_without_any_outer_bound_numpy_still_finds_the_extreme_members(cells, monkeypatch):
    monkeypatch.setattr(member_evaluator, "_SLICE", cells)
    monkeypatch.setattr(ratio_search.RatioSearch, "_try", lambda *_: None)
    shares = []
    for seed in SEEDS:
        _, network, joints, targets, evidence = oracle.random_case(2 * seed, n_targets=1)
        found = cn.posterior(network, targets, evidence, solver="strong")[0]
        first = np.eye(*network.dag.shape(targets))[0]
        values = oracle.expectations(joints, targets, first, evidence)
        assert (
            values.min() - 1e-12 <= found.inner_lower <= found.inner_upper <= values.max() + 1e-12
        )
        assert oracle.is_member(network, found.lower_witness())
        if np.ptp(values) > 1e-6:
            shares.append((found.inner_upper - found.inner_lower) / np.ptp(values))
    assert np.quantile(shares, 0.25) > 0.99


@pytest.mark.usefixtures("_only_ratios")
@pytest.mark.parametrize("seed", SEEDS[::2])
def test_the_ratio_bound_on_rare_events(seed):
    rng = np.random.default_rng(seed)
    dag, vertices = oracle.random_dag(rng, 5), {}
    tables = {v: {} for v in dag}
    for v in dag:
        for given in dag.configurations(dag.parents(v)):
            shape = 1 + (len(vertices) < 40 and rng.random() < 0.3), len(dag.states[v])
            points = rng.random(shape) * 10.0 ** -rng.choice([0, 0, 5, 15], shape[1])
            vertices[v, given] = points / points.sum(axis=1, keepdims=True)
            tables[v][given] = cn.Vertices(vertices[v, given])
    network = cn.CredalNetwork(dag, {v: rows.get((), rows) for v, rows in tables.items()})
    target, evidence = seed % 3, {3: 0, 4: 1}
    joints = oracle.with_evidence(oracle.all_joints(dag, vertices), [target], evidence)
    posteriors = joints / joints.sum(axis=1, keepdims=True)
    found = cn.posterior(network, target, evidence, solver="strong")
    assert (found.lower <= posteriors.min(axis=0) * (1 + 1e-9)).all()
    assert (found.upper >= posteriors.max(axis=0) * (1 - 1e-9)).all()


@pytest.mark.usefixtures("_only_ratios")
@pytest.mark.parametrize("seed", SEEDS)
def test_the_ratio_bound_on_dominance(seed):
    rng, network, joints, targets, evidence = oracle.random_case(seed, n_targets=1 + seed % 2)
    a, b = ({v: int(rng.integers(len(network.dag.states[v]))) for v in targets} for _ in "ab")
    if len(ratios := oracle.ratios(joints, a, b, evidence)):
        found = cn.dominance(network, a, b, evidence, solver="strong")
        assert found.ratio * (1 - 1e-9) <= ratios.min() <= found.inner_ratio * (1 + 1e-9)


@pytest.mark.usefixtures("_only_ratios")
@pytest.mark.parametrize("cells", [0, 2**25], ids=["no member", "members"])
def test_blurred_variables_leave_the_answer_enclosed(cells, monkeypatch):
    program = ratio_search.RatioProgram

    def narrow(product, order, widest, deadline, **options):
        if widest > 16:
            raise cn.TooLargeError("Too wide.")
        return program(product, order, 2, deadline, **options)

    monkeypatch.setattr(ratio_search, "RatioProgram", narrow)
    monkeypatch.setattr(ratio_search, "_FIRST_CELLS", 0)
    monkeypatch.setattr(member_evaluator, "_MAX_CELLS", cells)
    gaps, found = zip(*(check_enclosure(seed, n=7) for seed in SEEDS), strict=True)
    assert np.median(gaps) < 0.1 < max(gaps)
    assert {np.isnan(one.inner_lower) for one in found if one} == {cells == 0}


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize("widest", [1, 24], ids=["blurred", "whole"])
def test_inductions_alone_enclose_the_answer(widest, n_jobs, monkeypatch):
    monkeypatch.setattr(schedule, "circuit_if_it_fits", lambda *_: None)
    monkeypatch.setattr(schedule.MemberSearch, "bound_by_entries", lambda *_: None)
    monkeypatch.setattr(schedule.LinearSearch, "start", lambda _: False)
    monkeypatch.setattr(schedule.RatioSearch, "_refine_all", lambda _: iter(()))
    monkeypatch.setattr(search, "_NARROWEST", 1)
    monkeypatch.setattr(search, "_WIDEST", widest)
    gaps = [check_enclosure(seed, n=7, n_jobs=n_jobs)[0] for seed in SEEDS]
    assert np.median(gaps) < (0.1 if widest == 1 else 0.005)


def test_the_nearest_nodes_alone_leave_the_answer_enclosed(monkeypatch):
    factorize = any_dag.factorize

    def only_a_part(question, deadline, only=None):
        if only is None:
            raise any_dag.OutOfTimeError
        return factorize(question, deadline, only)

    monkeypatch.setattr(any_dag, "factorize", only_a_part)
    monkeypatch.setattr(any_dag, "_MANY_NODES", 0)
    monkeypatch.setattr(any_dag, "_NEAR_NODES", [2, 3])
    gaps = [check_enclosure(seed)[0] for seed in SEEDS]
    assert np.median(gaps) < 0.2 < max(gaps)


@pytest.mark.parametrize("seed", SEEDS[:20])
@pytest.mark.usefixtures("_only_branching")
def test_two_threads(seed, monkeypatch):
    monkeypatch.setattr(schedule.Schedule, "_prove_quickly", lambda *_: None)
    gap, found = check_enclosure(seed, n_jobs=2)
    assert gap < 1e-9
    assert found is None or found.exact


@pytest.mark.usefixtures("_only_branching")
def test_a_tolerance_stops_the_search_early():
    results = [check_enclosure(seed, tolerance=0.1)[1] for seed in SEEDS]
    assert max(one.gap for one in results if one) <= 0.1
    assert "tolerance" in {one.status for one in results if one}


@pytest.mark.parametrize("seed", SEEDS[:20])
def test_an_event_as_a_chain_of_indicators(seed, monkeypatch):
    monkeypatch.setattr("credalnet._inference.posteriors._MAX_EVENT_CELLS", 0)
    _, network, joints, targets, evidence = oracle.random_case(2 * seed, n=5, n_targets=3)
    indicator = np.zeros(network.dag.shape(targets))
    indicator[1, 1, 1] = 1
    values = oracle.expectations(joints, targets, indicator, evidence)
    found = cn.probability(network, dict.fromkeys(targets, 1), evidence)
    assert (found.lower, found.upper) == pytest.approx((values.min(), values.max()), abs=1e-9)
    witness = oracle.joint_of(found.upper_witness())
    assert oracle.expectations(witness, targets, indicator, evidence) == pytest.approx(found.upper)
