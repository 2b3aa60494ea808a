import functools
import itertools
import time

import numpy as np
import pytest

import credalnet as cn
from credalnet._decisions import factors, log_tables, screen
from credalnet._decisions.clock import Clock
from credalnet._inference import registry
from credalnet.solvers import Infimum, Query, choose_solver, register_solver
from tests.decisions import oracle

generic = functools.partial(cn.maximal, solver="generic")


def assert_is(found, network, targets, expected):
    """Check every way of reading a maximal set, each on a result of its own."""
    assert oracle.tuples(found()) == expected
    assert found().states == oracle.summary(targets, expected)
    result = found()
    for c in network.dag.configurations(targets):
        assert (dict(zip(targets, c, strict=True)) in result) == (c in expected)
    assert result.exact
    assert len(result) == len(expected)


@pytest.mark.parametrize("hidden", [0, 2])
@pytest.mark.parametrize("seed", range(15))
def test_separate_networks_agree_with_their_vertices(seed, hidden):
    rng = np.random.default_rng(seed)
    dag = oracle.random_dag(rng, 5 + hidden // 2, most_states=3)
    network = oracle.random_vertex_network(rng, dag, imprecise_rows=7)
    targets, evidence = oracle.random_question(rng, dag, 3, hidden)
    expected = oracle.maximal_by_vertices(network, targets, evidence)
    assert_is(lambda: generic(network, targets, evidence), network, targets, expected)


@pytest.mark.parametrize("hidden", [0, 1])
@pytest.mark.parametrize("seed", range(12))
def test_zero_probabilities_agree_with_the_vertices(seed, hidden):
    rng = np.random.default_rng(seed)
    dag = oracle.random_dag(rng, 5, most_states=3)
    network = oracle.random_vertex_network(rng, dag, imprecise_rows=6, zeros=True)
    targets, evidence = oracle.random_question(rng, dag, 2, hidden)
    if len(oracle.vertex_posteriors(network, targets, evidence)) == 0:
        with pytest.raises(cn.ImpossibleEvidenceError, match="impossible"):
            generic(network, targets, evidence)
    else:
        expected = oracle.maximal_by_vertices(network, targets, evidence)
        assert_is(lambda: generic(network, targets, evidence), network, targets, expected)


@pytest.mark.parametrize(("prior", "hidden"), [("global", 0), ("global", 1), ("local", 0)])
@pytest.mark.parametrize("seed", range(6))
def test_learned_networks_agree_with_all_pairs(seed, prior, hidden):
    rng = np.random.default_rng(seed)
    dag = oracle.random_dag(rng, 5 - hidden)
    network = cn.learn(dag, oracle.random_data(rng, dag, [8, 25, 60][seed % 3]), prior=prior)
    targets, evidence = oracle.random_question(rng, dag, 3 - hidden, hidden)
    expected = oracle.maximal_by_pairs(network, targets, evidence)
    assert_is(lambda: generic(network, targets, evidence), network, targets, expected)


@pytest.mark.parametrize("seed", range(8))
def test_cut_ties_gaps_and_unseen_parents_agree_with_all_pairs(seed):
    rng = np.random.default_rng(seed)
    dag = oracle.random_dag(rng, 6, most_states=3)
    data = oracle.random_data(rng, dag, [12, 40, 100][seed % 3])
    data = data.mask(rng.random(data.shape) < 0.1)
    network = cn.learn(dag, data, s=1.5, cut=dag.edges[: seed % 3], epsilon=seed % 2 / 10)
    targets, evidence = oracle.random_question(rng, dag, 2)
    expected = oracle.maximal_by_pairs(network, targets, evidence)
    assert_is(lambda: generic(network, targets, evidence), network, targets, expected)


@pytest.mark.parametrize("seed", range(8))
def test_the_screen_for_wide_graphs_loses_nothing(seed, monkeypatch):
    monkeypatch.setattr(screen, "MAX_CELLS", 0)
    rng = np.random.default_rng(seed)
    dag = oracle.random_dag(rng, 5, most_states=3)
    network = oracle.random_vertex_network(rng, dag, imprecise_rows=7, zeros=True)
    expected = oracle.maximal_by_vertices(network, dag.nodes, {})
    assert oracle.tuples(generic(network, dag.nodes)) == expected


def test_a_tie_does_not_dominate():
    network = cn.IDMNetwork(cn.DAG(states={"C": 3}), {"C": [3, 2, 1]})
    assert generic(network, "C").states == {"C": (0, 1)}


def test_states_of_one_row_are_compared_within_its_set():
    row = cn.Vertices([[0.2, 0.1, 0.7], [0.5, 0.4, 0.1]])
    network = cn.CredalNetwork(cn.DAG(states={"C": 3}), {"C": row})
    assert generic(network, "C").states == {"C": (0, 2)}


def test_a_variable_with_one_state_changes_nothing():
    dag = cn.DAG([("C", "F")], {"C": 2, "F": 1})
    network = cn.IDMNetwork(dag, {"C": [4, 2], "F": [[4], [2]]})
    assert list(generic(network, "C", {"F": 0})) == [{"C": 0}]


@pytest.mark.parametrize("prior", ["global", "local"])
def test_thousands_of_leaves_do_not_underflow(prior):
    leaves = range(3000)
    dag = cn.DAG([("C", leaf) for leaf in leaves], {"C": 2, **dict.fromkeys(leaves, 2)})
    counts = {"C": [500, 500], **{leaf: [[100, 400], [110, 390]] for leaf in leaves}}
    network, evidence = cn.IDMNetwork(dag, counts, prior=prior), dict.fromkeys(leaves, 0)
    assert list(generic(network, "C", evidence)) == [{"C": 1}]
    assert cn.most_probable(network, "C", evidence, solver="generic") == {"C": 1}


def tree_network(n, rows, **prior):
    dag = cn.DAG([((i - 1) // 2, i) for i in range(1, n)], dict.fromkeys(range(n), 2))
    return cn.IDMNetwork(dag, {0: rows[0], **dict.fromkeys(range(1, n), rows)}, **prior)


def test_many_targets_are_pruned():
    found = generic(tree_network(60, [[40, 10], [30, 20]]), range(60))
    assert list(found) == [dict.fromkeys(range(60), 0)]
    assert found.exact


def test_a_huge_set_is_lazy_and_has_a_summary():
    found = generic(tree_network(60, [[5, 5], [5, 5]], prior="local"), range(60))
    assert len(oracle.tuples(itertools.islice(found, 50))) == 50
    assert found.states == dict.fromkeys(range(60), (0, 1))
    assert dict.fromkeys(range(60), 1) in found
    assert found.exact


def test_a_set_too_large_to_prove_in_time_is_not_called_exact():
    found = generic(tree_network(40, [[5, 5], [5, 5]]), range(40), time_limit=0.1)
    assert not found.exact
    assert "outer" in repr(found)


@pytest.fixture
def close_call():
    """The global IDM prefers class 0, which the local bounds cannot show."""
    dag = cn.DAG([("C", f) for f in "FGH"], dict.fromkeys("CFGH", 2))
    network = cn.IDMNetwork(dag, {"C": [10, 10], **{f: [[7, 3], [5, 5]] for f in "FGH"}}, s=2)
    evidence = dict.fromkeys("FGH", 0)
    assert len(generic(network.replace(prior="local"), "C", evidence)) == 2
    return network, evidence


def test_with_no_time_both_options_are_kept(close_call):
    network, evidence = close_call
    assert list(generic(network, "C", evidence)) == [{"C": 0}]
    found = generic(network, "C", evidence, time_limit=0)
    assert not found.exact
    assert found.states == {"C": (0, 1)}
    assert {"C": 1} in found
    assert len(found) == 2


def test_an_undecided_dominance_keeps_both_options(close_call, monkeypatch):
    registry.solvers("dominance")
    monkeypatch.setattr(registry, "_registered", dict(registry._registered))
    register_solver(
        "vague", task="dominance", guarantee="exact", declines=lambda *_: None, priority=99
    )(lambda network, query: Infimum(-1.0, 1.0))
    network, evidence = close_call
    assert generic(network, "C", evidence).states == {"C": (0, 1)}
    assert not generic(network, "C", evidence).exact


def test_the_callers_time_does_not_count(close_call, monkeypatch):
    network, evidence = close_call
    found = iter(generic(network, "C", evidence))
    assert next(found) == {"C": 0}
    now = time.monotonic
    monkeypatch.setattr(time, "monotonic", lambda: now() + 1000)
    assert list(found) == []


@pytest.mark.parametrize("prior", ["global", "local"])
def test_a_batch_with_gaps_equals_its_rows(prior):
    rng = np.random.default_rng(3)
    dag = cn.DAG([("A", "B"), ("A", "F"), ("B", "G"), ("F", "G")], dict.fromkeys("ABFG", 2))
    network = cn.learn(dag, oracle.random_data(rng, dag, 40), prior=prior)
    rows = np.array([*itertools.product([-1, 0, 1], repeat=2), (0, 0)])
    query = Query(("A", "B"), {"F": 0, "G": 1}, rows)
    answer = choose_solver("maximality", network, query, "generic").run(network, query)
    best = choose_solver("map", network, query, "generic").run(network, query).configurations
    states, contained = answer.states(), answer.contains(np.zeros((len(rows), 2), dtype=int))
    for row in range(len(rows)):
        single = generic(network, ["A", "B"], query.evidence(row))
        assert set(answer.configurations(row)) == oracle.tuples(single)
        assert [tuple(np.flatnonzero(s)) for s in states[row]] == list(single.states.values())
        assert contained[row] == ({"A": 0, "B": 0} in single)
        expected = cn.most_probable(network, ["A", "B"], query.evidence(row))
        assert best[row].tolist() == list(expected.values())
    assert answer.exact.all()


def test_an_impossible_row_of_a_batch_is_marked_and_keeps_everything():
    dag = cn.DAG([("C", "F")], {"C": 2, "F": 2})
    network = cn.IDMNetwork(dag, {"C": [3, 1], "F": [[3, 0], [1, 0]]}, s=0)
    query = Query(("C",), {"F": 0}, np.array([[0], [1]]))
    answer = choose_solver("maximality", network, query, "generic").run(network, query)
    assert answer.impossible.tolist() == [False, True]
    assert answer.states()[:, 0].tolist() == [[True, False], [True, True]]
    assert list(answer.configurations(1)) == [(0,), (1,)]
    for ask in (generic, cn.maximal, cn.most_probable):
        with pytest.raises(cn.ImpossibleEvidenceError):
            ask(network, "C", {"F": 1})


def test_membership_names_what_is_wrong(close_call):
    found = generic(close_call[0], "C")
    with pytest.raises(ValueError, match="maps each of 'C'"):
        assert {"F": 0} in found
    with pytest.raises(ValueError, match="no state 7"):
        assert {"C": 7} in found


def test_targets_tied_by_a_hidden_cause_are_refused_before_memory_runs_out():
    dag = cn.DAG([("H", i) for i in range(40)], {"H": 2, **dict.fromkeys(range(40), 2)})
    network = cn.IDMNetwork(dag, {node: np.ones(dag.shape(dag.family(node))) for node in dag})
    with pytest.raises(cn.TooLargeError, match="fewer targets"):
        list(generic(network, range(40)))


def test_one_start_up_is_not_counted_against_the_time_limit(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    clock = Clock(10)
    for left in (5, 0):
        with clock.share(0.5):
            now[0] += 30
        assert clock.remaining == left


@pytest.mark.parametrize("hidden", [0, 1])
@pytest.mark.parametrize("seed", range(10))
def test_zero_lower_probabilities_agree_with_all_pairs(seed, hidden):
    rng = np.random.default_rng(seed)
    dag = oracle.random_dag(rng, 4, most_states=3)
    network = oracle.random_network_with_zeros(rng, dag)
    targets, evidence = oracle.random_question(rng, dag, 2, hidden)
    try:
        expected = oracle.maximal_by_pairs(network, targets, evidence)
    except cn.ImpossibleEvidenceError:
        with pytest.raises(cn.ImpossibleEvidenceError):
            generic(network, targets, evidence)
    else:
        assert_is(lambda: generic(network, targets, evidence), network, targets, expected)


@pytest.mark.parametrize("seed", range(10))
def test_pairs_are_compared_when_the_factors_do_not_fit(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    dag = oracle.random_dag(rng, 6, most_states=3)
    network = oracle.random_vertex_network(rng, dag, imprecise_rows=7)
    targets, evidence = oracle.random_question(rng, dag, 2, 2)
    expected = oracle.maximal_by_vertices(network, targets, evidence)
    monkeypatch.setattr(log_tables, "MAX_CELLS", 0)
    factors._tree.cache_clear()
    assert_is(lambda: generic(network, targets, evidence), network, targets, expected)
    hurried = generic(network, targets, evidence, time_limit=0)
    assert oracle.tuples(hurried) == set(dag.configurations(targets))
    assert not hurried.exact


def test_a_network_too_wide_to_sum_over_still_has_maximal_states():
    network, evidence = oracle.too_wide_to_sum_over()
    found = generic(network, 0, evidence, time_limit=60)
    assert list(found) == [{0: 0}]
