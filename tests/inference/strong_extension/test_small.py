"""The compiled path of small queries. Set CREDALNET_SEEDS to try more random networks."""

import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linprog

import credalnet as cn
from credalnet._compiled import interpreted
from credalnet._inference.strong_extension import any_dag
from credalnet._inference.strong_extension.small import frontier, proofs, solver
from tests.inference.strong_extension import oracle
from tests.inference.strong_extension.test_against_enumeration import SEEDS, check_expectation


@pytest.fixture
def handed_on(monkeypatch):
    """The queries that were left to the general search."""
    calls, search = [], any_dag._solve
    monkeypatch.setattr(any_dag, "_solve", lambda *query: calls.append(query) or search(*query))
    return calls


def layered(seed, n, most_states, width):
    """A loopy network with every row imprecise, which is too large to enumerate."""
    rng = np.random.default_rng(seed)
    edges = [(i, j) for j in range(1, n) for i in rng.permutation(range(j)[-4:])[:2].tolist()]
    dag = cn.DAG(edges, {v: int(rng.integers(2, most_states + 1)) for v in range(n)})
    rows = {v: dag.configurations(dag.parents(v)) for v in dag}
    tables = {v: {pa: rng.dirichlet([1] * len(dag.states[v])) for pa in rows[v]} for v in dag}
    return rng, cn.contaminate(cn.CredalNetwork(dag, tables), width)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("shape", [{}, {"most_states": 4, "polytree": True}], ids=["loops", "tree"])
def test_expectation(seed, shape, handed_on):
    _, _, joints, *_ = case = oracle.random_case(seed, **shape)
    check_expectation(*case, solver="strong")
    assert not (handed_on and joints.all())


@pytest.mark.parametrize("seed", SEEDS[:20])
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_proofs_recover_from_a_poor_member(seed, monkeypatch):
    """The ascent usually finds the optimum, which would hide a proof that drops too much."""
    monkeypatch.setattr(proofs, "ascend", lambda *arguments: None)
    monkeypatch.setattr(proofs, "restart", lambda *arguments: False)
    monkeypatch.setattr(proofs, "_FIRST_NODES", 4)
    monkeypatch.setattr(solver, "settle", interpreted(proofs.settle))
    check_expectation(*oracle.random_case(seed, n=4), solver="strong")


@pytest.mark.parametrize("seed", SEEDS[:12])
def test_it_agrees_with_the_general_search(seed, monkeypatch, handed_on):
    rng, network = layered(seed, 9, 2 + seed % 2, 0.1)
    target, *observed = rng.permutation(9)[:4].tolist()
    ours = cn.posterior(network, target, dict.fromkeys(observed, 0), solver="strong")
    assert ours.exact
    assert not handed_on
    monkeypatch.setattr(solver.SmallQuery, "of", lambda *arguments: None)
    theirs = cn.posterior(network, target, dict.fromkeys(observed, 0), time_limit=0.3)
    assert (theirs.lower - 1e-10 <= ours.lower).all()
    assert (ours.lower <= theirs.inner_lower + 1e-10).all()
    assert (theirs.inner_upper - 1e-10 <= ours.upper).all()
    assert (ours.upper <= theirs.upper + 1e-10).all()


@pytest.mark.parametrize("seed", SEEDS[:20])
def test_a_tolerance_leaves_certified_bounds(seed):
    _, network, joints, targets, evidence = oracle.random_case(2 * seed, n_targets=1)
    found = cn.posterior(network, targets, evidence, tolerance=0.02, solver="strong")
    values = oracle.expectations(joints, targets, np.eye(len(found.lower))[0], evidence)
    assert found.gap <= 0.02
    assert found[0].lower - 1e-12 <= values.min() <= found[0].inner_lower + 1e-12
    assert found[0].inner_upper - 1e-12 <= values.max() <= found[0].upper + 1e-12


@pytest.mark.parametrize("rare", [1e-12, 1e-40, 1e-150])
def test_rare_findings_keep_their_digits(rare):
    dag = cn.DAG([(0, 1), (1, 2), (0, 3), (1, 3)], dict.fromkeys(range(4), 2))
    rng, vertices = np.random.default_rng(0), {}
    for v in dag:
        for pa in dag.configurations(dag.parents(v)):
            on = rng.uniform(0.1, 0.9, 2) * (rare if v in (0, 2) and not any(pa) else 1)
            vertices[v, pa] = np.column_stack([1 - on, on])
    tables = {v: {pa: cn.Vertices(p) for (u, pa), p in vertices.items() if u == v} for v in dag}
    found = cn.probability(cn.CredalNetwork(dag, tables), {0: 1}, {2: 1, 3: 0})
    values = oracle.expectations(oracle.all_joints(dag, vertices), [0], [0, 1], {2: 1, 3: 0})
    assert (found.lower, found.upper) == pytest.approx((values.min(), values.max()), 1e-9, 0)


@pytest.mark.parametrize("seed", SEEDS[:10])
def test_a_frontier_keeps_just_the_messages_that_can_be_best(seed):
    rng = np.random.default_rng(seed)
    n_states = 3 + seed % 3
    messages = rng.uniform(1, 2, (20, n_states)) * (rng.random((20, n_states)) > 0.1 * (seed % 2))
    pattern = int(rng.integers(1, 2**n_states - 1))
    signs = 1 - 2 * (pattern >> np.arange(n_states) & 1)
    room = interpreted(frontier.new_frontier)()
    kept = room.kept[: interpreted(frontier.keep_frontier)(room, messages, pattern)].tolist()
    for i, message in enumerate(messages):
        others = messages[[j for j in kept if j != i]].T * signs[:, None]
        others = np.column_stack([others, np.zeros(n_states)])
        replaced = linprog(np.zeros(others.shape[1]), others, message * signs).status == 0
        assert replaced == (i not in kept)


@pytest.mark.parametrize("seed", SEEDS[:20])
@pytest.mark.filterwarnings("ignore:The evidence is impossible")
def test_a_table_of_every_case(seed, handed_on):
    _, network, joints, targets, _ = oracle.random_case(seed, n=5)
    observed = [v for v in network.dag if v not in targets]
    rows = list(itertools.product(*([None, *network.dag.states[v]] for v in observed)))
    table = cn.posterior_table(network, targets, pd.DataFrame(rows, columns=observed, dtype=object))
    events = np.eye(np.prod(network.dag.shape(targets)))
    expected = []
    for row, event in itertools.product(rows, events):
        evidence = {v: x for v, x in zip(observed, row, strict=True) if x is not None}
        values = oracle.expectations(joints, targets, event, evidence)
        expected.append((values.min(), values.max(), 1) if len(values) else (0, 1, 0))
    found = table[["lower", "upper", "exact"]].to_numpy(float)
    assert found == pytest.approx(np.array(expected), abs=1e-9)
    assert seed % 2 or not handed_on


def test_cases_that_stay_open_are_searched_one_by_one(monkeypatch, handed_on):
    rng, network = layered(3, 9, 2, 0.1)
    cases = pd.DataFrame(rng.integers(2, size=(12, 4)), columns=[2, 5, 7, 8])
    expected = cn.posterior_table(network, 1, cases, n_jobs=2)
    assert not handed_on
    monkeypatch.setattr(solver, "_SECONDS", -1.0)
    pd.testing.assert_frame_equal(cn.posterior_table(network, 1, cases), expected, rtol=1e-9)
    assert handed_on


@pytest.mark.parametrize("n_jobs", [2, 5, 50])
def test_threads_share_the_goals(n_jobs, handed_on):
    _, network = layered(1, 9, 3, 0.1)
    alone, shared = (cn.posterior(network, [0, 3], {8: 0}, n_jobs=n) for n in (1, n_jobs))
    pd.testing.assert_frame_equal(shared.to_frame(), alone.to_frame(), rtol=1e-9)
    assert oracle.is_member(network, shared[1, 1].upper_witness())
    assert not handed_on


def test_the_general_search_finishes_the_goals_that_are_left(monkeypatch, handed_on):
    def only_the_first(*arguments):
        levels, members = settle(*arguments)
        levels[:, 1:] = np.nan
        return levels, members

    settle = solver.SmallQuery.settle
    monkeypatch.setattr(solver.SmallQuery, "settle", only_the_first)
    check_expectation(*oracle.random_case(0), solver="strong")
    assert [len(goals) for _, goals, *_ in handed_on] == [1]


@pytest.mark.parametrize("seconds", [0.5, -1.0], ids=["small", "general"])
def test_witnesses_survive_pickling(seconds, monkeypatch):
    monkeypatch.setattr(solver, "_SECONDS", seconds)
    _, network, joints, targets, evidence = oracle.random_case(2, n_targets=1)
    found = pickle.loads(pickle.dumps(cn.posterior(network, targets, evidence, solver="strong")))
    event = np.eye(len(found.lower))[0]
    attained = oracle.expectations(
        oracle.joint_of(found[0].lower_witness()), targets, event, evidence
    )
    assert attained == pytest.approx([oracle.expectations(joints, targets, event, evidence).min()])


def test_a_plug_in_gets_every_case_of_a_table(own_registry):
    @cn.solvers.register_solver(
        "mine", task="expectation", guarantee="exact", declines=lambda *_: None
    )
    def constant(network, query):
        return [cn.solvers.Infimum(gamble.mean(), gamble.mean()) for gamble in query.gambles]

    table = cn.posterior_table(layered(0, 5, 2, 0.1)[1], 0, {4: [0, 1, None]})
    assert table.lower.tolist() == [0.5] * 6
