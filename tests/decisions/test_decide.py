import itertools

import numpy as np
import pandas as pd
import pytest

import credalnet as cn
from tests.decisions import oracle

CRITERIA = ["maximality", "e-admissibility", "interval-dominance", "gamma-maximin", "gamma-maximax"]


def one_variable(row, states=None):
    return cn.CredalNetwork(cn.DAG(states={"C": states or row.n_states}), {"C": row})


@pytest.mark.parametrize("seed", range(25))
def test_every_criterion_agrees_with_the_vertices(seed):
    rng = np.random.default_rng(seed)
    dag = oracle.random_dag(rng, 4, most_states=3)
    network = oracle.random_vertex_network(rng, dag, imprecise_rows=7)
    targets, evidence = oracle.random_question(rng, dag, 1 + seed % 2, 1)
    posteriors = oracle.vertex_posteriors(network, targets, evidence)
    loss = rng.dirichlet(np.ones(posteriors.shape[1]), 7)
    for criterion in CRITERIA:
        found = cn.decide(network, targets, evidence, loss=loss, criterion=criterion)
        assert found.exact
        assert found.actions == oracle.best_actions(posteriors, loss, criterion)


@pytest.mark.parametrize("zero_one", [True, False])
@pytest.mark.parametrize("prior", ["global", "local"])
@pytest.mark.parametrize("seed", range(4))
def test_the_criteria_are_nested(seed, prior, zero_one):
    rng = np.random.default_rng(seed)
    dag = oracle.random_dag(rng, 3)
    counts = {node: rng.integers(2, 7, dag.shape(dag.family(node))) for node in dag}
    network = cn.IDMNetwork(dag, counts, s=2, prior=prior)
    targets, evidence = oracle.random_question(rng, dag, 2)
    loss = None if zero_one else rng.dirichlet(np.ones(4), 5)
    found = [cn.decide(network, targets, evidence, loss=loss, criterion=c) for c in CRITERIA]
    assert all(decision.exact for decision in found)
    maximal, admissible, interval, maximin, maximax = map(set, found)
    assert set() < maximax <= admissible <= maximal <= interval
    assert set() < maximin <= maximal


def test_the_global_idm_agrees_with_a_grid_of_priors():
    counts = {"C": np.array([4.0, 3, 2]), "F": np.array([[2.0, 2], [2, 1], [1, 1]])}
    network = cn.IDMNetwork(cn.DAG([("C", "F")], {"C": 3, "F": 2}), counts, s=2)
    grid = [
        np.bincount(c, minlength=6) for c in itertools.combinations_with_replacement(range(6), 4)
    ]
    weights = counts["F"][:, 0] + 2 * np.array(grid)[:, ::2] / 4
    posteriors = weights / weights.sum(axis=1, keepdims=True)
    loss = np.random.default_rng(0).dirichlet(np.ones(3), 8)
    for criterion in CRITERIA:
        found = cn.decide(network, "C", {"F": 0}, loss=loss, criterion=criterion)
        assert found.exact
        assert found.actions == oracle.best_actions(posteriors, loss, criterion)


@pytest.mark.parametrize(("hedge", "admissible"), [(0.55, False), (0.45, True)])
def test_e_admissibility_faces_all_rivals_at_once_over_the_convex_hull(hedge, admissible):
    """No rival dominates the hedge, and no extreme member makes it best."""
    network = one_variable(cn.Intervals([0.2, 0.2], [0.8, 0.8]))
    loss = {"left": [0, 1], "right": [1, 0], "hedge": [hedge, hedge]}
    assert "hedge" in cn.decide(network, "C", loss=loss)
    found = cn.decide(network, "C", loss=loss, criterion="e-admissibility")
    assert found.exact
    assert ("hedge" in found) == admissible
    assert cn.decide(network, "C", loss=loss, criterion="gamma-maximin").actions == ("hedge",)


def test_interval_dominance_keeps_more_than_maximality():
    network = one_variable(cn.Vertices([[0.2, 0.1, 0.7], [0.5, 0.4, 0.1]]), list("abc"))
    assert cn.decide(network, "C").actions == ("a", "c")
    assert cn.decide(network, "C", criterion="interval-dominance").actions == ("a", "b", "c")


@pytest.mark.parametrize("criterion", CRITERIA)
def test_ties_are_kept_in_any_units(criterion):
    network = one_variable(cn.Precise([0.5, 0.5]))
    for unit in (1e-15, 1, 1e15):
        loss = np.array([[0, 2], [1, 1], [1, 2]]) * unit
        found = cn.decide(network, "C", loss=loss, criterion=criterion)
        assert (found.actions, found.exact) == ((0, 1), True)
    assert cn.decide(network, "C", loss={"only": [3, 3]}, criterion=criterion).actions == ("only",)


@pytest.mark.parametrize("criterion", CRITERIA)
def test_with_no_time_the_answer_is_outer(criterion):
    rng = np.random.default_rng(1)
    dag = oracle.random_dag(rng, 5)
    network = cn.learn(dag, oracle.random_data(rng, dag, 15))
    question = network, "V1", {"V4": 0}
    options = {"loss": rng.dirichlet(np.ones(2), 6), "criterion": criterion}
    full, hurried = (cn.decide(*question, **options, time_limit=t) for t in (None, 0))
    assert set(hurried) >= set(full)
    assert hurried.actions == full.actions or ("outer" in repr(hurried) and not hurried.exact)


def test_all_forms_of_a_loss_table_agree():
    dag = cn.DAG([("A", "B")], {"A": ["x", "y"], "B": [0, 1]})
    network = cn.IDMNetwork(dag, {"A": [30, 30], "B": [[5, 25], [20, 10]]})
    table = np.array([[[9, 0], [9, 9]], [[9, 9], [0, 9]]])
    columns = pd.MultiIndex.from_product([["x", "y"], [0, 1]], names=["A", "B"])
    frame = pd.DataFrame(table.reshape(2, 4), columns=columns)
    for loss in [
        table,
        table.reshape(2, 4).tolist(),
        frame,
        frame.iloc[:, ::-1],
        frame.swaplevel(axis=1),
        frame.to_dict("index"),
        {0: lambda a, b: 9 * ((a, b) != ("x", 1)), 1: table[1]},
    ]:
        assert cn.decide(network, ["A", "B"], loss=loss).actions == (0,)
    assert cn.decide(network, ["A", "B"]).actions == (("x", 1),)


@pytest.mark.parametrize(
    ("loss", "message"),
    [
        ({}, "at least one action"),
        (3, "must be a DataFrame"),
        ({"go": [1, 2, 3]}, "action 'go'.*shape"),
        ({"go": [1, np.nan]}, "action 'go'.*finite"),
        (pd.DataFrame({"go": {"dry": 0, "wet": 1}}), "one row for each action"),
        (pd.DataFrame([[0, 1], [1, 0]], ["go", "go"], ["dry", "wet"]), "action 'go' twice"),
    ],
)
def test_a_bad_loss_table_is_refused(loss, message):
    with pytest.raises(ValueError, match=message):
        cn.decide(one_variable(cn.Vacuous(2), ["dry", "wet"]), "C", loss=loss)


def test_an_unknown_criterion_lists_the_known_ones():
    with pytest.raises(ValueError, match="'gamma-maximin'"):
        cn.decide(one_variable(cn.Vacuous(2)), "C", criterion="minimax")


@pytest.mark.parametrize("criterion", CRITERIA)
def test_impossible_evidence_raises(criterion):
    network = cn.CredalNetwork(cn.DAG(states={"C": 2, "F": 2}), {"C": [0.5, 0.5], "F": [1, 0]})
    with pytest.raises(cn.ImpossibleEvidenceError):
        cn.decide(network, "C", {"F": 1}, criterion=criterion)
