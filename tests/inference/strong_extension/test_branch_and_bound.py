"""The ratio bound and the linear bound alone. Set CREDALNET_SEEDS to try more random networks.

A goal caps its outer bound at its inner one, which would hide a bound that is too high. So these
goals are told of no member near the least, and the searches' own levels are checked.
"""

import copy
import functools
import math
import os
from importlib.resources import files

import numpy as np
import pytest

import credalnet as cn
from credalnet._compiled import interpreted
from credalnet._inference.query import Deadline
from credalnet._inference.strong_extension import (
    branch_and_bound,
    ratio_program,
    ratio_search,
    ratio_workspace,
    rows,
)
from credalnet._inference.strong_extension.factors import Question, factorize
from credalnet._inference.strong_extension.goal import Goal, LogRatioGoal
from credalnet._inference.strong_extension.kernels import ratios, splits
from credalnet._inference.strong_extension.kernels.program import OPEN, RATIOS
from credalnet._inference.strong_extension.kernels.rows import AT, BETWEEN, SIZE, SLOT, UNDECIDED
from credalnet._inference.strong_extension.linear_search import LinearSearch
from credalnet._inference.strong_extension.plan import cheap_plan, delayed, plan
from credalnet._inference.strong_extension.ratio_program import RatioProgram
from tests.inference.strong_extension import oracle

SEEDS = range(int(os.environ.get("CREDALNET_SEEDS", 30)))
NEVER = Deadline(math.inf)


def product_of(network, targets, known):
    return factorize(Question.of(network, tuple(targets), known), NEVER).connected()


def least_level(above, below):
    """The least log odds among the members that do not give 0 / 0, or NaN if all do."""
    counted = above + below > 0
    with np.errstate(divide="ignore"):
        levels = np.log(above[counted]) - np.log(below[counted])
    return levels.min() if counted.any() else math.nan


def posed(rng, network, joints, targets, evidence):
    """The product, the goal and its least level, for a random gamble or an indicator."""
    table = oracle.with_evidence(joints, targets, evidence).reshape(len(joints), -1)
    gamble = rng.normal(size=table.shape[1])
    gamble = gamble if rng.random() < 0.5 else 1.0 * (gamble == gamble.max())
    (goal,) = Goal.of_gambles(gamble[None], None, 0.0)
    least = least_level(table @ goal.numerator, table @ goal.denominator)
    return product_of(network, targets, evidence), goal, least


@functools.cache
def any_rows(seed):
    """Rows of every kind, with zeros in every other network."""
    return posed(*oracle.random_case(seed, n=6 - seed % 3 // 2 * 2, most_states=3 + seed % 3 // 2))


@functools.cache
def diagnosis(seed, epsilon=0.05, decades=(0,)):
    """An early variable given the last two, with a few contaminated rows."""
    rng = np.random.default_rng(seed)
    dag, vertices, members = oracle.random_dag(rng, 6), {}, 1
    keys = [(v, given) for v in dag for given in dag.configurations(dag.parents(v))]
    tables = {v: {} for v in dag}
    for v, given in (keys[i] for i in rng.permutation(len(keys))):
        k = len(dag.states[v])
        p = rng.random(k) * 10.0 ** -rng.choice(decades, k)
        points = p[None] / p.sum()
        if members * k <= 1000:
            points, members = (1 - epsilon) * points + epsilon * np.eye(k), members * k
        vertices[v, given], tables[v][given] = points, cn.Vertices(points)
    network = cn.CredalNetwork(dag, tables)
    return posed(rng, network, oracle.all_joints(dag, vertices), [seed % 3], {4: 0, 5: 1})


def rare_diagnosis(seed):
    return diagnosis(seed, epsilon=10.0 ** -(1 + seed % 12), decades=(0, 0, 5, 15))


@functools.cache
def dominance(seed):
    _, network, joints, (target,), evidence = oracle.random_case(seed, n=6, n_targets=1)
    table = oracle.with_evidence(joints, [target], evidence)
    product = product_of(network, (), {**evidence, target: (0, 1)})
    return product, LogRatioGoal(None, 0.0), least_level(table[:, 0], table[:, 1])


def by_ratios(product, *goals):
    search = ratio_search.RatioSearch(product, NEVER)
    while search.refining:
        search.refine(list(goals))
    return search


def by_lines(product, goal):
    search = LinearSearch(product, NEVER)
    assert search.start()
    search.plant(goal)
    return search


def losses(case, begin, n_branches):
    """How far below the least level a search ends, for each seed on which that level is finite."""
    found = []
    for seed in SEEDS:
        product, goal, least = case(seed)
        if math.isfinite(least):
            goal = copy.copy(goal)
            goal.offer(least + 0.02, product.centre())
            search = begin(product, goal)
            for _ in range(n_branches):
                if search.can_advance(goal):
                    search.advance(goal)
            assert search.level(goal) <= least + 1e-9, seed
            found.append(least - search.level(goal))
    return np.array(found)


@pytest.mark.parametrize("case", [any_rows, diagnosis, rare_diagnosis, dominance])
@pytest.mark.parametrize("begin", [by_ratios, by_lines])
def test_branching_stays_below_the_least_level_and_mostly_meets_it(case, begin):
    assert np.median(losses(case, begin, 30)) < 1e-6


@pytest.mark.parametrize("begin", [by_ratios, by_lines])
def test_rows_that_are_boxes(begin, monkeypatch):
    monkeypatch.setattr(rows, "_MAX_LISTED", 0)
    assert np.median(losses(any_rows.__wrapped__, begin, 30)) < 1e-3


@pytest.mark.parametrize("begin", [by_ratios, by_lines])
def test_values_that_are_kept_from_wider_branches(begin, monkeypatch):
    monkeypatch.setattr(branch_and_bound, "_NEGLIGIBLE", 0.5)
    assert np.median(losses(diagnosis, begin, 15)) < 0.01


def test_a_step_may_be_interrupted_after_every_cell(monkeypatch):
    whole = losses(diagnosis, by_ratios, 3)
    monkeypatch.setattr(ratio_program, "_NUMBERS_PER_CALL", 0)
    np.testing.assert_array_equal(losses(diagnosis, by_ratios, 3), whole)


def test_the_linear_bound_loses_the_square_of_the_widths():
    wide, narrow = (
        losses(functools.partial(diagnosis, epsilon=epsilon), by_lines, 0).sum()
        for epsilon in (1e-2, 1e-3)
    )
    assert 0 < narrow < wide / 50


@pytest.mark.parametrize("case", [any_rows, diagnosis])
@pytest.mark.parametrize(
    ("widest", "faint", "with_ratios"), [(99, 1.9, 99), (99, 0, 3), (4, 0.3, 3), (4, 0, 8)]
)
def test_programs_that_blur_or_drop_ratios(case, widest, faint, with_ratios, monkeypatch):
    def program(product, order, _, deadline, **__):
        options = {"faint": faint, "widest_with_ratios": with_ratios}
        return RatioProgram(product, order, widest, deadline, **options)

    whole = losses(case, by_ratios, 0)
    monkeypatch.setattr(ratio_search, "RatioProgram", program)
    rough = losses(case, by_ratios, 0)
    assert (rough > whole + 1e-6).any()
    assert np.median(rough) < 0.5


def opposed_plans(product, deadline):
    """Two causal plans that differ wherever they can."""
    variables = list(range(len(product.sizes)))
    return [plan(product, deadline, wanted=order) for order in (variables, variables[::-1])]


def test_rows_have_the_same_places_in_every_program():
    n_different = 0
    for product in (diagnosis(seed)[0] for seed in SEEDS):
        plans = opposed_plans(product, NEVER)
        first, second = (RatioProgram(product, order, order.cost, NEVER) for order in plans)
        n = np.isin(first.step_at, list(map(first.step_of, product.tables))).sum()
        np.testing.assert_array_equal(first.template.points[:n], second.template.points[:n])
        n_different += plans[0].order != plans[1].order
    assert n_different > 3


def test_a_descendant_of_the_target_waits_for_a_variable_that_costs_no_more():
    dag = cn.DAG([("t", "effect"), ("u", "effect"), ("u", "v"), ("effect", "e"), ("v", "e")])
    dag = dag.with_states(dict.fromkeys(dag, 2))
    network = cn.CredalNetwork(
        dag, {v: dict.fromkeys(dag.configurations(dag.parents(v)), (0.5, 0.5)) for v in dag}
    )
    product = product_of(network, ["t"], {"e": 0})
    effect, v = (t.child for n in (2, 1) for t in product.tables if t.child and len(t.scope) == n)
    first = plan(product, NEVER, wanted=[effect, v, *sorted({1, 2, 3, 4} - {effect, v})])
    assert delayed(product, first, {effect}, NEVER).order == [v, effect, *first.order[2:]]


@pytest.mark.parametrize("case", [any_rows, diagnosis, rare_diagnosis])
def test_branches_that_move_between_programs_and_share_their_bases(case, monkeypatch):
    """Nearly every row counts as dominant, and nearly every branch moves when it is asked to."""
    moves, try_other = [], ratio_search.RatioSearch._try_other_program

    def counted(search, goal, branch, _):
        before = branch.focus.workspace
        try_other(search, goal, branch, -math.inf)
        moves.append(len(branch.narrowed.places) and branch.focus.workspace is not before)

    def after_the_opposite_goal(product, goal):
        opposite = Goal((goal.denominator, goal.numerator), (0.0, 0.5), None, 0.0)
        opposite.offer(30.0, product.centre())
        search = by_ratios(product, goal, opposite)
        for _ in range(10):
            if search.can_advance(opposite):
                search.advance(opposite)
        return search

    monkeypatch.setattr(ratio_search.RatioSearch, "_try_other_program", counted)
    monkeypatch.setattr(ratio_search, "_DOMINANT", 0.01)
    monkeypatch.setattr(ratio_search, "rival_plans", opposed_plans)
    assert np.median(losses(case, after_the_opposite_goal, 40)) < 1e-6
    assert any(moves)


def test_without_credit_for_bases_a_search_still_closes(monkeypatch):
    monkeypatch.setattr(ratio_workspace, "_MOST_IN_BASES", 0)
    assert np.median(losses(diagnosis, by_ratios, 30)) < 1e-6


@pytest.mark.parametrize(
    ("distances", "chosen"),
    [
        ([[0, 0], [0, 0, 0]], 0),  # two parts, not three
        ([[0, 0], [0, 5, 5]], 1),  # parts that gain much hardly count
        ([[0, 1, 1], [0, 0.2]], 1),
    ],
)
def test_the_row_that_is_split_promises_the_smallest_tree(distances, chosen):
    """Each row has a regret of one, and its vertices lie so far behind the best."""
    table, points, gradient = np.zeros((2, 7), dtype=np.int64), [], []
    for line, behind in zip(table, distances, strict=True):
        k = len(behind)
        line[[AT, SIZE, BETWEEN, SLOT]] = len(points), k, UNDECIDED, len(gradient)
        points += [0.0] * k + [1.0] * 2 * k
        gradient += [-float(distance) for distance in behind]
    points, gradient, regrets = np.array(points), np.array(gradient), np.ones(2)
    choose = interpreted(splits.best_to_split)
    assert choose(table, points, gradient, gradient, regrets, np.zeros(3)) == chosen
    assert regrets.tolist() == [1, 1]


def test_the_linear_bound_outlives_ratios_that_were_infinite_for_wider_rows():
    for seed in SEEDS:
        product, goal, least = diagnosis(seed)
        search = by_lines(product, goal := copy.copy(goal))
        arrays = search._workspace.arrays
        for step in arrays.steps:
            cells = arrays.values[step["start"] : step["stop"]].reshape(-1, step["width"])
            cells[:, RATIOS:] = math.inf
        assert -math.inf < search._bound(goal, search._trees[goal].waiting[0]) <= least + 1e-9


def test_no_row_is_blamed_for_more_than_the_range_of_the_gamble():
    """Contaminated zeros explain this finding, so some denominators are nearly zero."""
    path = files("pgmpy") / "utils" / "example_models" / "insurance.bif.gz"
    network = cn.contaminate(cn.read_network(path), 0.02)
    evidence = {"PropCost": "Million", "MedCost": "Thousand", "ILiCost": "Thousand"}
    product = product_of(network, ["Mileage"], network.dag.encode(evidence))
    order = cheap_plan(product, NEVER, causal=True)
    program = RatioProgram(product, order, order.cost, NEVER, faint=0.01)
    workspace = ratio_workspace.Workspace(program, NEVER)
    arrays = workspace.arrays
    for gamble in np.eye(4):
        workspace.begin(-gamble, np.arange(program.gamble.stop, len(arrays.values)), OPEN)
        workspace.compute()
        ratios.worst_row(arrays, program.result, 0.0, arrays.gradient)
        assert 0 < arrays.regrets.max() < 1
