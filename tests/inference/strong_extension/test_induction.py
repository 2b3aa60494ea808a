"""Backward induction on whole arrays. Its goals have no good member to hide a bad bound."""

import copy
import functools
import math
from importlib.resources import files

import numpy as np
import pytest
from scipy.optimize import linprog

import credalnet as cn
from credalnet._inference.strong_extension import ratio_program, rows, schedule
from credalnet._inference.strong_extension.clock import OutOfTimeError
from credalnet._inference.strong_extension.goal import Goal, LogRatioGoal
from credalnet._inference.strong_extension.hanging_trees import absorb
from credalnet._inference.strong_extension.induction import levels, passes, search, tables
from credalnet._inference.strong_extension.induction.layout import Layout
from credalnet._inference.strong_extension.induction.orders import searched_order
from credalnet._inference.strong_extension.plan import plan
from credalnet._inference.strong_extension.refinements import Refinements
from tests.inference.strong_extension import oracle
from tests.inference.strong_extension.test_branch_and_bound import (
    NEVER,
    SEEDS,
    any_rows,
    diagnosis,
    dominance,
    posed,
    product_of,
    rare_diagnosis,
)
from tests.inference.strong_extension.test_solvers import binary, contaminated, grid


@functools.cache
def prediction(seed):
    rng, network, joints, *_ = oracle.random_case(seed, n=6)
    return posed(rng, network, joints, [5, 4][: 1 + seed % 2], {})


def absorbed(seed):
    rng = np.random.default_rng(seed)
    dag = oracle.random_dag(rng, 6, polytree=True)
    network, vertices = oracle.random_network(rng, dag, zeros=0.2 * (seed % 2))
    product, goal, least = posed(rng, network, oracle.all_joints(dag, vertices), [2], {4: 0, 5: 0})
    return absorb(product, NEVER), goal, least


CASES = [any_rows, diagnosis, rare_diagnosis, dominance, prediction, absorbed]


def induction_of(product, widest=2**20):
    order = searched_order(product, 4, 2, NEVER).order
    return passes.Induction(Layout(product, order, widest, NEVER), NEVER)


def losses(case, widest=2**20):
    """How far below the least level the bound is, for each seed on which that level is finite."""
    found = []
    for seed in SEEDS:
        product, goal, least = case(seed)
        if not math.isnan(least):
            goal = copy.copy(goal)
            if seed % 3 and math.isfinite(least):
                goal.offer(least + 0.3, product.centre())
            levels.raise_outer_bound(goal, induction_of(product, widest))
            assert goal.outer <= least + 1e-12, seed
            found += [least - goal.outer] if math.isfinite(least) else []
    return np.array(found)


@pytest.mark.parametrize("case", CASES)
def test_it_stays_below_the_least_level(case):
    assert np.median(losses(case)) < 0.1


@pytest.mark.parametrize("widest", [1, 8])
@pytest.mark.parametrize("case", CASES)
def test_blurring_leaves_it_below(case, widest):
    assert np.isfinite(losses(case, widest)).mean() > 0.5


def test_blurring_loses_something():
    assert losses(diagnosis, 1).sum() > 2 * losses(diagnosis).sum()


@pytest.mark.parametrize("case", [any_rows, prediction])
def test_rows_that_are_boxes(case, monkeypatch):
    monkeypatch.setattr(rows, "_MAX_LISTED", 0)
    assert np.median(losses(case.__wrapped__)) < 0.1


@pytest.mark.parametrize("case", CASES)
def test_messages_may_be_scaled_at_every_step(case, monkeypatch):
    unscaled = losses(case)
    monkeypatch.setattr(passes, "_FADED", 2.0)
    np.testing.assert_allclose(np.minimum(losses(case), 1), np.minimum(unscaled, 1), atol=0.02)


def test_hundreds_of_findings_do_not_underflow():
    # The first half favours one state by 1e200, and the second half the other.
    n, given = 200, [binary(0.001, 0.001), binary(0.01, 0.01), binary(0.001, 0.001)]
    chain = [(("H", i), ("H", i + 1)) for i in range(2 * n)]
    dag = cn.DAG(chain + [(("H", i), i) for i in range(2 * n)])
    own = {i: dict(enumerate(given[i // n :][:2])) for i in range(2 * n)}
    own |= {child: {0: [1, 0], 1: [0, 1]} for _, child in chain}
    own[("H", 0)] = binary(0.2, 0.3)
    network = cn.CredalNetwork(dag.with_states(dict.fromkeys(dag, 2)), own)
    for target in (("H", 0), ("H", 2 * n)):
        (goal,) = Goal.of_gambles(np.array([[0.0, 1.0]]), None, 0.0)
        product = product_of(network, [target], dict.fromkeys(range(2 * n), 1))
        levels.raise_outer_bound(goal, induction_of(product))
        assert 0.18 < goal.value(goal.outer) <= 0.2


def test_a_family_of_more_than_32_variables_of_one_state():
    dag = cn.DAG([(i, "y") for i in range(35)], {**dict.fromkeys(range(35), 1), 0: 2, "y": 2})
    own = {**{i: [1.0] for i in range(35)}, 0: binary(0.5, 0.5)}
    network = cn.CredalNetwork(dag, {**own, "y": (binary(0.1, 0.2), binary(0.3, 0.4))})
    goal = LogRatioGoal(None, 0.0)
    levels.raise_outer_bound(goal, induction_of(product_of(network, (), {0: (0, 1), "y": 1})))
    assert goal.outer == pytest.approx(math.log(0.1 / 0.4))


@pytest.mark.parametrize("seed", range(10))
def test_wide_intervals_are_bounded_closely_without_their_vertices(seed):
    rng = np.random.default_rng(seed)
    p, gambles = rng.dirichlet(np.full(12, 3), 3), rng.normal(size=(1, 12, 4))
    dag = cn.DAG([("A", "B")], {"A": 3, "B": 12})
    own = {"A": [1, 0, 0], "B": {i: cn.Intervals(0.7 * p[i], 1.4 * p[i]) for i in range(3)}}
    boxes = rows.rows_of(cn.CredalNetwork(dag, own), "B")
    (found,) = tables.least_expectations(boxes, np.arange(3)[None], gambles, NEVER)
    for (i, j), bound in np.ndenumerate(found):
        bounds = np.outer(p[i], [0.7, 1.4])
        least = linprog(gambles[0, :, j], A_eq=np.ones((1, 12)), b_eq=[1], bounds=bounds).fun
        assert least - 0.15 < bound <= least + 1e-12


@pytest.mark.parametrize("seed", range(10))
def test_a_searched_order_has_every_child_before_its_parents(seed):
    dag = oracle.random_dag(np.random.default_rng(seed), 25)
    product = product_of(contaminated(dag.edges), [3], {24: 0, 23: 1})
    order = searched_order(product, 1 + seed, 2 + seed % 3, NEVER).order
    assert sorted(order) == sorted(plan(product, NEVER).order)
    for table in product.tables:
        if table.child is not None:
            assert all(order.index(table.child) < order.index(v) for v in table.scope)


def test_a_search_without_a_time_limit_ends_when_memory_is_short(monkeypatch):
    monkeypatch.setattr(search, "_WIDEST", 10)
    monkeypatch.setattr(search, "_BEAMS", search._BEAMS[:2])
    product = product_of(grid(16), [(15, 15)], {})
    goals = Goal.of_gambles(np.eye(2), None, 0.0)
    inductions = search.InductionSearch(product, plan(product, NEVER), NEVER)
    for _ in range(10):
        inductions.refine(goals)
    assert not inductions.refining
    assert 0.8 < sum(goal.value(goal.outer) for goal in goals) < 1


def test_where_blurring_is_in_vain_the_next_induction_blurs_nothing(monkeypatch):
    monkeypatch.setattr(search, "_FIRST_SECONDS", 1e-6)
    monkeypatch.setattr(search.InductionSearch, "_bound", lambda _, one: layouts.append(one))
    product, layouts = product_of(grid(16), [(15, 15)], {}), []
    goals = Goal.of_gambles(np.eye(2), None, 0.0)
    inductions = search.InductionSearch(product, plan(product, NEVER), NEVER)
    while inductions.refining:
        inductions.refine(goals)
    assert [one.blurs for one in layouts] == [True, False]


def beside_the_corner(**options):
    """A query whose circuit fits, but is too large for the compiled call that tries small ones."""
    return cn.posterior(grid(9), (8, 7), {(8, 8): 1}, time_limit=60, **options)


def assert_close_enclosure(found, closer):
    assert (found.lower <= closer.inner_lower).all()
    assert (found.upper >= closer.inner_upper).all()
    assert (found.upper - found.lower < 2 * (closer.upper - closer.lower)).all()


def test_work_that_is_cut_off_is_followed_by_an_induction(monkeypatch):
    def cut_off(_):
        raise OutOfTimeError

    closer = beside_the_corner(tolerance=0.02)
    monkeypatch.setattr(schedule.Schedule, "_turn", cut_off)
    assert_close_enclosure(beside_the_corner(), closer)


def test_a_ratio_bound_that_would_take_too_long_is_not_begun():
    product = product_of(grid(9), [(8, 7)], {(8, 8): 1})
    order = plan(product, NEVER)
    assert not ratio_program.RatioProgram(product, order, order.cost, NEVER, seconds=60).cramped
    with pytest.raises(cn.TooLargeError, match="time"):
        ratio_program.RatioProgram(product, order, order.cost, NEVER, seconds=1e-5)


def test_inductions_take_over_from_a_ratio_bound_that_is_too_slow(monkeypatch):
    closer = beside_the_corner(tolerance=0.02)
    monkeypatch.setattr(ratio_program, "_SECONDS_PER_NUMBER", 1e3)
    monkeypatch.setattr(schedule.Schedule, "run", schedule.Schedule._run)
    monkeypatch.setattr(schedule.Schedule, "_prove_quickly", lambda *_: None)
    monkeypatch.setattr(schedule.Schedule, "_first_work", lambda *_, **__: None)
    assert_close_enclosure(beside_the_corner(), closer)


def test_a_way_that_gains_nothing_gets_less_time(monkeypatch):
    now, (goal,) = [0.0], Goal.of_gambles(np.eye(2)[:1], None, 0.0)
    monkeypatch.setattr("time.monotonic", lambda: now[0])

    class Way:
        def __init__(self, gain):
            self.gain, self.refining, self.n_tries = gain, True, 0

        def refine(self, goals):
            now[0] += 1
            self.n_tries += 1
            goals[0].certify(goals[0].outer + self.gain)

    goal.certify(0.0)
    refinements, ways = Refinements(), [Way(0.0), Way(0.1), Way(0.1)]
    for way, debt in zip(ways, [0, 0, 100], strict=True):
        refinements.add(way, debt)
    assert all(refinements.advance([goal]) for _ in range(20))
    assert [way.n_tries for way in ways] == [4, 16, 0]


def test_a_dynamic_network_with_dozens_of_states():
    """A greedy causal plan of diabetes has 1e24 operands, and its entries prove nothing."""
    precise = cn.read_network(files("pgmpy") / "utils" / "example_models" / "diabetes.bif.gz")
    product = product_of(cn.contaminate(precise, 0.02), ["bg_24"], {})
    order = searched_order(product, 4, 4, NEVER).order
    induction = passes.Induction(Layout(product, order, 2**20, NEVER), NEVER)
    low, high = goals = Goal.of_gambles(np.outer([1, -1], np.eye(11)[0]), None, 0.0)
    for goal in goals:
        levels.raise_outer_bound(goal, induction)
    least, most = low.value(low.outer), -high.value(high.outer)
    assert (
        least
        < cn.posterior(precise, "bg_24", tolerance=1e-6).inner_lower.iloc[0]
        < most
        < least + 0.35
    )
