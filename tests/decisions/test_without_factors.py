"""Questions whose hidden variables cannot be summed out in the memory, or in the time."""

import numpy as np
import pytest

import credalnet as cn
from credalnet._decisions import factors, log_tables
from tests.decisions import oracle
from tests.decisions.test_decide import CRITERIA


@pytest.fixture(params=["memory", "time"])
def forbid_factors(request, monkeypatch):
    def forbid():
        if request.param == "memory":
            monkeypatch.setattr(log_tables, "MAX_CELLS", -1)
        else:
            monkeypatch.setattr(factors, "_SECONDS_PER_CELL", 1e3)
        monkeypatch.setattr(log_tables.BucketTree, "eliminate", None)
        factors._tree.cache_clear()

    return forbid


def random_case(seed):
    """The first variable is hidden, and is a parent of the first target."""
    rng = np.random.default_rng(seed)
    edges = {(0, 1), *((int(rng.integers(v)), v) for v in (2, 3, 3, 4, 4))}
    dag = cn.DAG(sorted(edges), {v: int(rng.integers(2, 4)) for v in range(5)})
    network = oracle.random_vertex_network(rng, dag, imprecise_rows=7)
    return rng, network, [1, 3][: 1 + seed % 2], {4: 0}


@pytest.mark.parametrize("seed", range(8))
def test_credal_optima_agree_with_the_vertices(seed, forbid_factors):
    _, network, targets, evidence = random_case(seed)
    posteriors = oracle.vertex_posteriors(network, targets, evidence)
    forbid_factors()
    for criterion, extreme in [("maximin", np.min), ("maximax", np.max)]:
        scores = extreme(posteriors, axis=0).reshape(network.dag.shape(targets))
        for limit in (0, 60):
            found = cn.most_probable(
                network, targets, evidence, criterion=criterion, time_limit=limit
            )
            own = scores[tuple(found.values())]
            assert found.score[0] - 1e-9 <= own <= found.score[1] + 1e-9
            assert scores.max() - own <= found.gap + 1e-8
        assert found.exact


@pytest.mark.parametrize("seed", range(8))
def test_the_bayesian_map_is_the_same(seed, forbid_factors):
    rng, network, targets, evidence = random_case(seed)
    # The order of a variable's parents need not be that of the variables.
    dag = cn.DAG(network.dag.edges[::-1], network.dag.states)
    counts = {v: 9 * rng.random(dag.shape(dag.family(v))) for v in dag}
    learned = cn.IDMNetwork(dag, counts, s=3)
    expected = cn.most_probable(learned, targets, evidence)
    forbid_factors()
    found = cn.most_probable(learned, targets, evidence)
    assert (found, found.exact) == (expected, True)


@pytest.mark.parametrize("seed", range(8))
def test_maximal_configurations_agree_with_the_vertices(seed, forbid_factors):
    _, network, targets, evidence = random_case(seed)
    forbid_factors()
    found = cn.maximal(network, targets, evidence)
    assert oracle.tuples(found) == oracle.maximal_by_vertices(network, targets, evidence)


@pytest.mark.parametrize("seed", range(8))
def test_decisions_agree_with_the_vertices(seed, forbid_factors):
    rng, network, targets, evidence = random_case(seed)
    posteriors = oracle.vertex_posteriors(network, targets, evidence)
    loss = rng.dirichlet(np.ones(posteriors.shape[1]), 7)
    loss[6] = loss[5]
    forbid_factors()
    for criterion in CRITERIA:
        found = cn.decide(network, targets, evidence, loss=loss, criterion=criterion)
        expected = oracle.best_actions(posteriors, loss, criterion)
        assert found.exact or (criterion == "e-admissibility" and len(found.actions) > 2)
        assert found.actions == expected if found.exact else set(found.actions) >= set(expected)


def test_impossible_evidence_is_still_refused(forbid_factors):
    dag = cn.DAG([("H", "C"), ("H", "F")], dict.fromkeys("HCF", 2))
    tables = {"H": [1, 0], "C": cn.Vacuous(2), "F": {0: [1, 0], 1: [0.5, 0.5]}}
    network = cn.CredalNetwork(dag, tables)
    forbid_factors()
    with pytest.raises(cn.ImpossibleEvidenceError):
        cn.most_probable(network, "C", {"F": 1}, criterion="maximin")
    with pytest.raises(cn.ImpossibleEvidenceError):
        cn.decide(network, "C", {"F": 1}, loss=np.eye(2))


def test_many_joint_states_are_answered_late_and_not_refused(monkeypatch):
    _, network, targets, evidence = random_case(0)
    monkeypatch.setattr(factors, "_SECONDS_PER_CELL", 1e3)
    monkeypatch.setattr(factors, "FEW_STATES", 1)
    assert cn.most_probable(network, targets, evidence, criterion="maximin").exact


def test_a_network_of_treewidth_23():
    network, evidence = oracle.too_wide_to_sum_over()
    best = cn.most_probable(network, 0, evidence, criterion="maximin", tolerance=0.3, time_limit=60)
    assert best == {0: 0}
    assert best.gap <= 0.3
    loss = {"act": [1, 0], "wait": [0, 1]}
    decision = cn.decide(network, 0, evidence, loss=loss, time_limit=60)
    assert (decision.actions, decision.exact) == (("wait",), True)
