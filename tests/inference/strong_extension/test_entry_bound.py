"""The bound from the tables' entries. Its goals have no member, which could hide one too high."""

import copy
import functools
import math
from importlib.resources import files

import numpy as np
import pytest

import credalnet as cn
from credalnet._graph.elimination import elimination_cliques, ending_at
from credalnet._inference.strong_extension import entry_bound, member_evaluator, rows
from credalnet._inference.strong_extension.hanging_trees import absorb
from tests.inference.strong_extension import oracle
from tests.inference.strong_extension.test_branch_and_bound import (
    NEVER,
    SEEDS,
    any_rows,
    diagnosis,
    dominance,
    posed,
    rare_diagnosis,
)


def losses(case):
    found = []
    for product, goal, least in map(case, SEEDS):
        if not math.isnan(least):
            evaluator = member_evaluator.MemberEvaluator(product, NEVER)
            entry_bound.bound_by_entries(product, evaluator, [goal := copy.copy(goal)])
            assert goal.outer <= least + 1e-12
            found += [least - goal.outer] if math.isfinite(least) else []
    return np.array(found)


@pytest.mark.parametrize("few_cells", [0, 2**18], ids=["targets last", "greedy"])
@pytest.mark.parametrize("case", [any_rows, diagnosis, rare_diagnosis, dominance])
def test_it_stays_below_the_least_level(case, few_cells, monkeypatch):
    monkeypatch.setattr(member_evaluator, "_FEW_CELLS", few_cells)
    assert np.median(losses(case)) < 2


def test_rows_that_are_boxes(monkeypatch):
    monkeypatch.setattr(rows, "_MAX_LISTED", 0)
    assert np.median(losses(any_rows.__wrapped__)) < 2


def test_a_product_whose_trees_are_absorbed():
    dag = cn.DAG([(0, 1), (2, 1), (1, 3), (0, 4)], dict.fromkeys(range(5), 2))

    def absorbed(seed):
        rng, vertices = np.random.default_rng(seed), {}
        tables = {v: {} for v in dag}
        for v in dag:
            for given in dag.configurations(dag.parents(v)):
                vertices[v, given] = 0.95 * rng.dirichlet([1, 1]) + 0.05 * np.eye(2)
                tables[v][given] = cn.Vertices(vertices[v, given])
        network, joints = cn.CredalNetwork(dag, tables), oracle.all_joints(dag, vertices)
        product, goal, least = posed(rng, network, joints, [0], {3: 0, 4: 1})
        smaller = absorb(product, NEVER)
        assert len(smaller.tables) < len(product.tables)
        return smaller, goal, least

    assert np.median(losses(absorbed)) < 2


def test_its_loss_shrinks_with_the_rows():
    wide, narrow = (losses(functools.partial(diagnosis, epsilon=e)).sum() for e in (1e-3, 1e-5))
    assert 0 < narrow < wide / 50


@pytest.mark.parametrize("seed", range(20))
def test_an_order_that_ends_at_the_targets_makes_no_larger_table(seed):
    rng = np.random.default_rng(seed)
    dag = oracle.random_dag(rng, 14)
    last = rng.choice(14, 1 + seed % 3, replace=False).tolist()
    scopes = [last, *map(dag.family, dag)]
    cliques = elimination_cliques(scopes, [2] * 14, least_fill=True).values()
    order, tables = ending_at(last, cliques), list(map(set, scopes))
    assert sorted(order) == list(range(14))
    assert set(order[-len(last) :]) == set(last)
    for v in order:
        joined = set().union(*(table for table in tables if v in table))
        assert any(joined <= set(clique) for clique in cliques)
        tables = [*(table for table in tables if v not in table), joined - {v}]


def test_a_network_with_dozens_of_states_is_bounded_as_closely_as_its_rows_allow():
    """No causal plan of barley fits in memory."""
    from pgmpy.inference import VariableElimination

    precise = cn.read_network(files("pgmpy") / "utils" / "example_models" / "barley.bif.gz")
    evidence = {"protein": precise.dag.states["protein"][3]}
    found = cn.posterior(precise, "jordtype", evidence)
    engine = VariableElimination(found[found.lower.index[0]].lower_witness().to_pgmpy())
    expected = engine.query(["jordtype"], evidence, show_progress=False).values
    assert found.exact
    np.testing.assert_allclose(found.lower, expected, atol=1e-10)
    blurred = cn.posterior(cn.contaminate(precise, 1e-4), "jordtype", evidence, tolerance=0.05)
    assert (blurred.lower <= expected).all()
    assert (expected <= blurred.upper).all()
    assert (blurred.upper - blurred.lower).max() < 0.05
