"""Known answers, and networks too large to enumerate."""

import _thread
import dataclasses
import itertools
import json
import math
import threading

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom

import credalnet as cn
from credalnet._inference.query import Deadline, make_query
from credalnet._inference.registry import choose_solver
from credalnet._inference.strong_extension import any_dag, polytree, ratio_search, schedule
from credalnet._inference.strong_extension.induction import search
from tests.inference.strong_extension import oracle
from tests.support import SHARED, needs_shared


def binary(low, high):
    return cn.Intervals({1: (low, high), 0: (1 - high, 1 - low)})


def pair(a, given_0, given_1):
    dag = cn.DAG([("A", "B")], {"A": 2, "B": 2})
    return cn.CredalNetwork(dag, {"A": a, "B": {0: given_0, 1: given_1}})


def contaminated(edges, n_states=2, epsilon=0.05):
    rng, dag = np.random.default_rng(0), cn.DAG(edges)
    dag = dag.with_states(dict.fromkeys(dag, n_states))
    pool = itertools.cycle([cn.Contaminated(p, epsilon) for p in rng.dirichlet([1] * n_states, 97)])
    return cn.CredalNetwork(
        dag, {v: {given: next(pool) for given in dag.configurations(dag.parents(v))} for v in dag}
    )


def grid(n):
    down = [((i, j), (i + 1, j)) for i in range(n - 1) for j in range(n)]
    return contaminated(down + [(a[::-1], b[::-1]) for a, b in down])


@pytest.mark.parametrize("solver", ["2u", "strong"])
class TestTwoNodes:
    def test_bayes_rule(self, solver):
        net = pair(binary(0.1, 0.2), binary(0.3, 0.4), binary(0.7, 0.8))
        found = cn.posterior(net, "A", {"B": 1}, solver=solver)
        assert (found.lower[1], found.upper[1]) == pytest.approx((7 / 43, 0.4))

    def test_regular_extension(self, solver):
        net = pair(binary(0, 0.5), binary(0, 0), binary(0, 0.5))
        assert cn.posterior(net, "A", {"B": 1}, solver=solver).lower[1] == 1

    def test_impossible_evidence(self, solver):
        net = pair(binary(0, 0), binary(0, 0), binary(0, 0.5))
        with pytest.raises(cn.ImpossibleEvidenceError, match="B=1 is impossible"):
            cn.posterior(net, "A", {"B": 1}, solver=solver)

    def test_a_constant_function(self, solver):
        found = cn.expectation(contaminated([("A", "B")]), "A", [3, 3], {"B": 1}, solver=solver)
        assert (found.lower, found.upper, found.exact) == (3, 3, True)


def test_2u_declines_loops_and_wide_variables():
    with pytest.raises(cn.SolverError, match="loop"):
        cn.posterior(grid(2), (1, 1), solver="2u")
    with pytest.raises(cn.SolverError, match="not binary"):
        cn.posterior(contaminated([(0, 1)], 3), 1, solver="2u")


def test_2u_on_ten_thousand_nodes():
    dag = cn.DAG([(i, i + 1) for i in range(9999)], dict.fromkeys(range(10_000), 2))
    step = {0: binary(0.1, 0.2), 1: binary(0.7, 0.8)}
    net = cn.CredalNetwork(dag, {v: step if v else binary(0, 1) for v in dag})
    found = cn.posterior(net, 9999)
    assert (found.solver, found.exact) == ("2u", True)
    assert (found.lower[1], found.upper[1]) == pytest.approx((0.25, 0.5))  # The fixed points.


def test_the_two_solvers_agree_on_a_large_polytree():
    rng = np.random.default_rng(1)
    net = contaminated(oracle.random_dag(rng, 200, polytree=True).edges)
    evidence = {v: 0 for v in net.dag if v and not net.dag.children(v)}
    first, second = (
        cn.posterior(net, 0, evidence, solver=s, time_limit=60) for s in ("2u", "strong")
    )
    pd.testing.assert_frame_equal(first.to_frame(), second.to_frame(), atol=1e-9, rtol=0)


def test_thousands_of_observed_children_do_not_underflow():
    # The first half favours one state by 1e1000, and the second half the other.
    n, rows = 1000, [binary(0.001, 0.001), binary(0.01, 0.01), binary(0.001, 0.001)]
    dag = cn.DAG([("T", "H")] + [("H", i) for i in range(2 * n)])
    dag = dag.with_states(dict.fromkeys(dag, 2))
    tables = {i: dict(enumerate(rows[i // n :][:2])) for i in range(2 * n)}
    net = cn.CredalNetwork(dag, tables | {"T": binary(0.2, 0.3), "H": {0: [1, 0], 1: [0, 1]}})
    found = cn.posterior(net, "T", dict.fromkeys(range(2 * n), 1), solver="strong", time_limit=60)
    assert (found.lower[1], found.upper[1]) == pytest.approx((0.2, 0.3))
    for solver in ("strong", "2u"):
        evidence = dict.fromkeys(range(n), 1)
        ratio = cn.dominance(net, {"T": 1}, {"T": 0}, evidence, solver=solver, time_limit=60)
        assert ratio.log_ratio == pytest.approx(math.log(0.25) + n * math.log(10))


def test_intervals_over_many_states():
    p = np.random.default_rng(0).dirichlet(np.full(24, 5), size=25)
    prior, *rows = (cn.Intervals(0.8 * one, 1.2 * one) for one in p)
    dag = cn.DAG([("A", "B")], {"A": 24, "B": 24})
    found = cn.posterior(cn.CredalNetwork(dag, {"A": prior, "B": dict(enumerate(rows))}), "B")
    assert found.exact
    expected = prior.lower_expectation(np.transpose([row.lower for row in rows]))
    assert found.lower.to_numpy() == pytest.approx(expected)


def test_a_set_known_only_through_linear_programs(monkeypatch):
    rng = np.random.default_rng(0)
    A = rng.normal(size=(4, 5))
    b = A.mean(axis=1) + 0.1
    monkeypatch.setattr("credalnet._sets.polytopes._LISTED_AT_ONCE", 0)
    net = cn.CredalNetwork(cn.DAG(states={"X": 5}), {"X": cn.Halfspaces(A, b)})
    points, gamble = oracle.polytope_vertices(A, b), rng.normal(size=5)
    assert net.row("X").lower_expectation(gamble) == pytest.approx((points @ gamble).min())
    assert cn.posterior(net, "X").upper.to_numpy() == pytest.approx(points.max(axis=0))
    found = cn.expectation(net, "X", gamble)
    assert found.lower <= (points @ gamble).min() <= found.inner_lower + 1e-9
    assert oracle.is_member(net, found.lower_witness())
    assert cn.dominance(net, {"X": 0}, {"X": 1}).ratio == pytest.approx(
        min(p[0] / p[1] for p in points if p[1])
    )


def test_an_event_and_a_comparison_over_a_hundred_variables():
    net = contaminated([(i, i + 1) for i in range(100)], 3)
    event = dict.fromkeys(range(100), 0)
    found = cn.probability(net, event, time_limit=60)
    upper = math.prod(net.rows(v)[0].upper[0] for v in event)
    assert found.upper == pytest.approx(upper, rel=1e-9, abs=0)
    # Only the hidden variable 99 and its child tell the two apart.
    a, b = (dict.fromkeys(range(99), 0) | {100: last} for last in (0, 1))
    short = cn.dominance(net, {100: 0}, {100: 1}, {98: 0})
    assert cn.dominance(net, a, b).ratio == pytest.approx(short.ratio)


def test_a_treewidth_beyond_exact_inference_gives_outer_bounds_only(monkeypatch):
    monkeypatch.setattr(ratio_search, "_FIRST_CELLS", 0)
    monkeypatch.setattr(ratio_search, "_GROWTH", 10**9)
    monkeypatch.setattr(search, "_WIDEST", 10)
    monkeypatch.setattr(search, "_BEAMS", [])
    monkeypatch.setattr(ratio_search.RatioSearch, "can_advance", lambda *_: False)
    found = cn.posterior(grid(25), (24, 24), time_limit=60)
    assert not found.exact
    assert 0 < found.lower[0] <= found.upper[0] < found.lower[0] + 0.1
    assert found.inner_lower.isna().all()


def test_no_time_gives_valid_bounds_and_says_so():
    net = grid(4)
    hurried, full = (cn.posterior(net, (0, 0), {(3, 3): 0}, time_limit=t) for t in (0, 0.3))
    assert not hurried.exact
    assert (hurried.lower <= full.inner_lower).all()
    assert (full.lower <= hurried.inner_lower).all()


def test_a_family_of_more_than_32_variables_of_one_state():
    dag = cn.DAG([(i, "y") for i in range(35)], {**dict.fromkeys(range(35), 1), 0: 2, "y": 2})
    tables = {**{i: [1.0] for i in range(35)}, 0: binary(0.2, 0.4)}
    network = cn.CredalNetwork(dag, {**tables, "y": (cn.Precise([1, 0]), binary(0.2, 0.4))})
    unlimited = Deadline(math.inf)
    product = any_dag.factorize(any_dag.Question.of(network, (0,), {"y": 1}), unlimited)
    assert any_dag.MemberEvaluator(product, unlimited).possible()


def test_proofs_that_go_first_leave_the_ratio_bound_its_turn():
    account = schedule._Account(0.04, {"ratios": 0.0}, head_start=0.05, favour=1 / 8)
    assert not account.owes_branching
    account.proof_seconds = 0.06
    assert account.owes_branching


def test_ctrl_c_stops_a_search_without_a_time_limit():
    net = grid(9)
    cn.posterior(grid(2), (1, 1))
    timer = threading.Timer(0.3, _thread.interrupt_main)
    try:
        with pytest.raises(KeyboardInterrupt):  # noqa: PT012
            timer.start()
            cn.posterior(net, (4, 4), {(8, 8): 0}, time_limit=math.inf)
    finally:
        timer.cancel()


@pytest.mark.parametrize("seed", range(0, 30, 2))
def test_a_threshold_is_settled_on_the_right_side(seed):
    rng, net, joints, targets, evidence = oracle.random_case(seed)
    gamble = rng.normal(size=net.dag.shape(targets))
    least = oracle.expectations(joints, targets, gamble, evidence).min()
    query = dataclasses.replace(make_query(net, targets, evidence, None), gambles=gamble[None])
    solver = choose_solver("expectation", net, query, "strong")
    for offset in (-9, -0.01, -1e-6, 1e-6, 0.01, 9):
        (found,) = solver.run(net, dataclasses.replace(query, threshold=least + offset))
        assert found.outer - 1e-9 <= least <= found.inner + 1e-9
        assert found.outer > least + offset if offset < 0 else found.inner <= least + offset


@needs_shared
def test_crepo():
    table = pd.read_csv(SHARED / "reference" / "crepo.csv", dtype={"observed": str})
    table = table.fillna({"observed": ""})
    queries = table.groupby(["network", "target", "observed"])
    assert len(queries) == 504
    for (name, target, observed), lines in queries:
        net = cn.read_network(SHARED / "data" / "crepo" / name)
        found = cn.posterior(net, target, dict.fromkeys(map(int, observed.split()), 0))
        assert found.exact, name
        expected = lines.sort_values("state")[["lower", "upper"]].to_numpy(dtype=float)
        assert found.to_frame().to_numpy() == pytest.approx(expected, abs=1e-9), name


def test_too_many_joint_states_are_refused():
    net = contaminated([(i, i + 1) for i in range(20)])
    with pytest.raises(cn.TooLargeError, match="joint states"):
        cn.posterior(net, range(13))
    with pytest.raises(cn.TooLargeError, match="joint states"):
        cn.expectation(net, range(21), np.zeros([2] * 21))


def test_dominance_on_a_long_binary_chain_is_exact_at_once():
    dag = cn.DAG(list(itertools.pairwise(range(2001))), dict.fromkeys(range(2001), 2))
    rows = {0: binary(0.2, 0.3), 1: binary(0.8, 0.9)}
    network = cn.CredalNetwork(dag, dict.fromkeys(range(1, 2001), rows) | {0: rows[0]})
    # The chain forgets both ends, and is in state 1 from a half to three quarters of the time.
    for a, ratio in [(0, 1 / 3), (1, 1)]:
        found = cn.dominance(network, {1000: a}, {1000: 1 - a}, {0: 1, 2000: 0}, time_limit=0)
        assert (found.exact, found.solver, found.dominates) == (True, "2u", False)
        assert found.ratio == pytest.approx(ratio)


@pytest.mark.parametrize("solver", ["2u", "strong"])
def test_a_chain_that_cannot_be_read_in_time_is_bounded_by_its_nearest_part(solver, monkeypatch):
    net = contaminated(list(itertools.pairwise(range(1200))))
    exact = cn.posterior(net, 600, {1199: 0}, time_limit=60)
    factorize = any_dag.factorize
    monkeypatch.setattr(polytree, "GRACE", -math.inf)
    monkeypatch.setattr(polytree, "_NEAR", 200)
    monkeypatch.setattr(
        any_dag,
        "factorize",
        lambda question, deadline, only=None: factorize(
            question, deadline if only else Deadline(0), only
        ),
    )
    monkeypatch.setattr(any_dag, "_NEAR_SECONDS", 60)
    found = cn.posterior(net, 600, {1199: 0}, solver=solver, time_limit=600)
    assert found.inner_lower.isna().all()
    assert (found.lower <= exact.lower + 1e-12).all()
    assert found.lower.to_numpy() == pytest.approx(exact.lower.to_numpy(), abs=1e-6)


@pytest.mark.parametrize("width", [1e-5, 1e-10, 1e-15])
@pytest.mark.parametrize("n_states", [2, 3, 100])
def test_a_narrow_row_keeps_its_width(width, n_states):
    # State 1 has a probability of at most `width`, and the others show the sign that rarely.
    rows = {x: [0, 1] if x == 1 else [1 - width, width] for x in range(n_states)}
    dag = cn.DAG([("A", "B")], {"A": n_states, "B": 2})
    net = cn.CredalNetwork(dag, {"A": cn.Contaminated(np.eye(n_states)[0], width), "B": rows})
    found = cn.probability(net, {"A": 1}, {"B": 1}, solver="strong")
    assert (found.lower, found.upper, found.exact) == (0, pytest.approx(1 / (2 - width)), True)


@pytest.mark.parametrize("rate", [1e-2, 1e-6, 1e-15])
def test_a_cause_of_a_three_of_thirty_failure(rate):
    dag = cn.DAG([(i, "Y") for i in range(30)], dict.fromkeys([*range(30), "Y"], 2))
    cause = cn.Vertices([[1 - p, p] for p in (rate, 2 * rate)])
    net = cn.CredalNetwork(dag, dict.fromkeys(range(30), cause) | {"Y": cn.AtLeast(3)})
    found = cn.probability(net, {0: 1}, {"Y": 1}, time_limit=60)

    def given_failure(own, others):
        failed, working = own * binom.sf(1, 29, others), (1 - own) * binom.sf(2, 29, others)
        return failed / (failed + working)

    assert found.exact
    assert found.lower == pytest.approx(given_failure(rate, 2 * rate), rel=1e-8)
    assert found.upper == pytest.approx(given_failure(2 * rate, rate), rel=1e-8)


@pytest.mark.parametrize("solver", ["2u", "strong"])
def test_the_largest_finite_values_give_no_nan(solver):
    net = pair(binary(0.25, 0.75), binary(0, 1), binary(0, 1))
    found = cn.expectation(net, "A", [-1.6e308, 1.6e308], solver=solver)
    assert (found.lower, found.upper) == pytest.approx((-8e307, 8e307))


@needs_shared
@pytest.mark.parametrize("name", ["alarm", "hailfinder", "hepar2", "win95pts"])
def test_diagnoses_agree_with_the_reference(name):
    net = cn.contaminate(cn.read_network(SHARED / "data" / "bnlearn" / f"{name}.bif.gz"), 0.02)
    queries = json.loads((SHARED / "reference" / "diagnostic.json").read_text())
    for query in [query for query in queries if query["network"] == name][:2]:
        found = cn.posterior(
            net, query["target"], query["evidence"], tolerance=0.01, time_limit=600
        )
        assert max(found[state].gap for state in found.lower.index) <= 0.01
        assert (found.lower <= np.add(query["inner_lower"], 1e-8)).all()
        assert (found.upper >= np.subtract(query["inner_upper"], 1e-8)).all()
        assert (found.inner_lower >= np.subtract(query["lower"], 1e-8)).all()
        assert (found.inner_upper <= np.add(query["upper"], 1e-8)).all()
