"""Hidden Markov chains. Set CREDALNET_SEEDS to try more random ones."""

import itertools
import math
import os
from dataclasses import dataclass, replace
from types import SimpleNamespace

import numpy as np
import pytest

import credalnet as cn
from credalnet._inference.query import Deadline, make_query
from credalnet._inference.strong_extension import any_dag
from credalnet._inference.strong_extension.chains import schedule
from credalnet._inference.strong_extension.chains.proof import ChainProof
from credalnet._inference.strong_extension.chains.relaxation import Relaxation
from credalnet._inference.strong_extension.chains.steps import chain_of
from credalnet._inference.strong_extension.factors import Question, factorize
from credalnet._inference.strong_extension.goal import Goal
from tests.inference.strong_extension import oracle

SEEDS = range(int(os.environ.get("CREDALNET_SEEDS", 14)))
UNLIMITED = Deadline(math.inf)


@dataclass
class Case:
    """Hidden variables 0, 1, ..., each with a child "y0", "y1", ... that may be observed."""

    network: cn.CredalNetwork
    vertices: dict
    likelihoods: dict
    at: int
    target: object

    @property
    def evidence(self):
        return {
            node: int(vector.argmax()) if vector.sum() == 1 else cn.Likelihood(vector)
            for node, vector in self.likelihoods.items()
        }

    def ends(self, node, functions):
        """The least and greatest expectations under each row: ``(2, n_functions, n_rows)``."""
        values = [functions @ points.T for points in self.vertices[node]]
        return np.array([[v.min(axis=1), v.max(axis=1)] for v in values]).transpose(1, 2, 0)

    def weighed(self, step, functions):
        """The least and greatest products of some functions with a step's finding."""
        if (node := f"y{step}") not in self.likelihoods:
            return np.array([functions, functions])
        return np.sort(self.ends(node, self.likelihoods[node][None]) * functions, axis=0)

    def future_messages(self):
        """Every extreme message: each state takes its least or its greatest value at each step."""
        n_steps, n_states = len(self.vertices) // 2, len(self.vertices[1])
        corners = np.array(list(itertools.product([False, True], repeat=n_states)))[:, None]
        low = high = np.ones((1, n_states))
        for step in range(n_steps - 1, self.at, -1):
            messages = np.where(corners, self.weighed(step, high)[1], self.weighed(step, low)[0])
            low, high = self.ends(step, np.unique(messages.reshape(-1, n_states), axis=0))
        return np.unique(np.where(corners, high, low).reshape(-1, n_states), axis=0)

    def lower_expectation(self, gamble):
        """By bisection, with backward induction over the past for each message of the future."""
        messages, low, high = self.future_messages(), gamble.min(), gamble.max()
        for _ in range(48):
            values = gamble[None] - (middle := (low + high) / 2)
            if self.target != self.at:
                values = self.ends(self.target, values)[0]
            values = values * messages
            for step in range(self.at, -1, -1):
                values = self.ends(step, self.weighed(step, values)[0])[0]
            if (below := values[:, 0] < 0).any():
                high, messages = middle, messages[below]
            else:
                low = middle
        return low

    def posterior_in(self, member):
        dag = self.network.dag
        axis = {node: i for i, node in enumerate(dag)}
        operands = [x for v in dag for x in (member.tables[v], [axis[u] for u in dag.family(v)])]
        for node, vector in self.likelihoods.items():
            operands += [vector, [axis[node]]]
        joint = np.einsum(*operands, [axis[self.target]], optimize="greedy")
        return joint / joint.sum()


def random_row(rng, n, zeros, kind):
    if kind != "rare":
        return oracle.random_set(rng, n, zeros, kind)
    points = rng.dirichlet(np.ones(n), 2) * 10.0 ** -rng.choice([0, 9], n)
    points /= points.sum(axis=1, keepdims=True)
    return cn.Vertices(points), points


def random_case(seed):
    """The kinds of rows are mixed or alike. Some findings are soft or missing."""
    rng = np.random.default_rng(seed)
    n, n_later = [(3, 3), (4, 2), (3, 2)][seed % 3]
    kind = [None, "contaminated", "intervals", None, "vertices", "idm", "rare"][seed % 7]
    at, zeros = int(rng.integers(4)), 0.25 * (seed % 4 == 0)
    steps = range(at + 1 + n_later)
    edges = [*itertools.pairwise(steps), *((step, f"y{step}") for step in steps)]
    dag = cn.DAG(edges, {**dict.fromkeys(steps, n), **{f"y{step}": 3 for step in steps}})
    tables, vertices = {}, {}
    for node in dag:
        size = len(dag.states[node])
        rows = [random_row(rng, size, zeros, kind) for _ in range(n if node else 1)]
        tables[node], vertices[node] = zip(*rows, strict=True)
    likelihoods = {
        f"y{step}": np.eye(3)[rng.integers(3)] if rng.random() < 0.8 else rng.random(3)
        for step in steps
        if step == steps[-1] or rng.random() < 0.85
    }
    target = f"y{at}" if seed % 5 == 0 else at
    likelihoods.pop(target, None)
    case = Case(cn.CredalNetwork(dag, tables), vertices, likelihoods, at, target)
    size = len(dag.states[target])
    gamble = rng.normal(size=size) if seed % 2 else rng.choice([-1, 1]) * np.eye(size)[0]
    return case, gamble


@pytest.fixture(params=["listed", "boxed"])
def _rows(request, monkeypatch):
    if request.param == "boxed":
        monkeypatch.setattr("credalnet._inference.strong_extension.rows._MAX_LISTED", 1)


@pytest.fixture
def _small_chains(monkeypatch):
    """Chains that can be enumerated take the method for chains too."""
    monkeypatch.setattr(schedule, "_FEWEST_STATES", 2)
    monkeypatch.setattr(schedule, "_is_absorbed", lambda *_: False)


@pytest.fixture
def _no_general_search(monkeypatch):
    def idle(product, *_):
        return SimpleNamespace(product=product, run=lambda goals: None)

    monkeypatch.setattr(any_dag, "Schedule", idle)


def hardened_chain(case):
    """Soft evidence is rewritten before a solver sees it, so here the case's is made hard."""
    case.likelihoods = {v: np.eye(3)[x.argmax()] for v, x in case.likelihoods.items()}
    question = Question.of(case.network, (case.target,), case.evidence)
    return chain_of(factorize(question, UNLIMITED).connected(), UNLIMITED)


def test_weights_that_pass_at_any_horizon_are_non_negative_on_every_message():
    n_passed = n_true = 0
    for seed in SEEDS:
        case, _ = random_case(seed)
        chain, messages = hardened_chain(case), case.future_messages()
        weights = np.random.default_rng(seed).normal(0.5, 1, (200, messages.shape[1]))
        true = (weights @ messages.T).min(axis=1) >= 0
        with np.errstate(all="ignore"):
            relaxation = Relaxation(chain, UNLIMITED)
        for last in range(len(chain.future) + 1):
            holds = relaxation.trace(weights, 0, last).holds
            assert true[holds].all(), seed
        n_passed, n_true = n_passed + holds.sum(), n_true + true.sum()
    assert n_passed > 0.9 * n_true


@pytest.mark.usefixtures("_rows")
def test_a_proof_never_passes_the_true_level():
    """A goal hides an outer bound that is above its best member, so proofs are tested directly."""
    shortfalls = []
    for seed in SEEDS:
        case, gamble = random_case(seed)
        chain = hardened_chain(case)
        share = (case.lower_expectation(gamble) - gamble.min()) / np.ptp(gamble)
        if not 1e-6 < share < 1 - 1e-6:
            continue
        level, (goal,) = math.log(share / (1 - share)), Goal.of_gambles(gamble[None], None, 0.0)
        goal.inner = level + 0.02
        with np.errstate(all="ignore"):
            proof = ChainProof(chain, Relaxation(chain, UNLIMITED), goal, level + 1)
            for above in (0.3, 0.01, 0.001, 0.0001, 0.0001):
                proof.advance(UNLIMITED)
                assert proof.reached <= level + 1e-6, seed
                proof = proof.lowered(level + above)
        shortfalls.append(level - proof.reached)
    assert np.median(shortfalls) < 0.01


def check_answer(case, gamble, **options):
    """Check the bounds and witnesses. Returns the gap, or NaN if the evidence is impossible."""
    try:
        found = cn.expectation(case.network, case.target, gamble, case.evidence, **options)
    except cn.ImpossibleEvidenceError:
        return math.nan
    lower, upper = case.lower_expectation(gamble), -case.lower_expectation(-gamble)
    bounds = [found.lower, lower, found.inner_lower, found.inner_upper, upper, found.upper]
    assert np.diff(bounds).min() > -1e-9
    for witness, value in [
        (found.lower_witness(), found.inner_lower),
        (found.upper_witness(), found.inner_upper),
    ]:
        assert oracle.is_member(case.network, witness)
        assert case.posterior_in(witness) @ gamble == pytest.approx(value, abs=1e-9)
    return max(found.inner_lower - found.lower, found.upper - found.inner_upper)


@pytest.mark.usefixtures("_small_chains", "_no_general_search")
def test_chains_alone_enclose_the_answer():
    gaps = [check_answer(*random_case(seed + 1000), tolerance=0.01) for seed in SEEDS]
    assert np.nanmedian(gaps) <= 0.01


@pytest.mark.usefixtures("_small_chains", "_no_general_search")
@pytest.mark.parametrize("seed", SEEDS[: len(SEEDS) // 2])
def test_steps_beyond_reach_may_be_anything(seed, monkeypatch):
    monkeypatch.setattr(schedule, "_FIRST_REACH", 1)
    monkeypatch.setattr(schedule, "_MOST_REACH", 1 + seed % 2)
    check_answer(*random_case(seed + 2000), tolerance=0.005)


@pytest.mark.usefixtures("_small_chains")
@pytest.mark.parametrize("seed", SEEDS[: len(SEEDS) // 4])
def test_the_general_search_finishes_what_is_left(seed, monkeypatch):
    monkeypatch.setattr(schedule, "_FIRST_REACH", 1 + seed % 2)
    monkeypatch.setattr(schedule, "_MOST_REACH", 1)
    assert not check_answer(*random_case(seed + 3000), tolerance=0.01, time_limit=60) > 0.01


def sticky_chain(n_steps, rarity=1.0):
    """Six states, and a finding at each step whose probabilities are scaled by `rarity`."""
    rng, steps = np.random.default_rng(0), range(n_steps)
    edges = [*itertools.pairwise(steps), *((step, f"y{step}") for step in steps)]
    dag = cn.DAG(edges, {**dict.fromkeys(steps, 6), **{f"y{step}": 2 for step in steps}})
    moves = [cn.Contaminated(p, 0.03) for p in 0.6 * np.eye(6) + 0.4 * rng.dirichlet([1] * 6, 6)]
    tables = {**dict.fromkeys(steps, tuple(moves)), 0: moves[0]}
    for step in steps:
        chances = rarity * rng.uniform(0.1, 0.9, (6, 1)) * [1, 1.1]
        tables[f"y{step}"] = tuple(cn.Vertices(np.column_stack([p, 1 - p])) for p in chances)
    return cn.CredalNetwork(dag, tables), {f"y{step}": 0 for step in steps}


@pytest.mark.usefixtures("_no_general_search")
@pytest.mark.parametrize("target", [0, 70])
def test_a_long_chain_reaches_the_tolerance_however_rare_its_evidence(target):
    common, rare = (
        cn.posterior(network, target, evidence, tolerance=0.002, time_limit=60, n_jobs=2)
        for network, evidence in (sticky_chain(80), sticky_chain(80, rarity=1e-100))
    )
    for found in (common, rare):
        assert (found.inner_lower - found.lower).max() <= 0.002
        assert (found.upper - found.inner_upper).max() <= 0.002
    np.testing.assert_allclose(rare.inner_lower, common.inner_lower, atol=1e-6)


def test_a_threshold_ends_the_work_and_progress_is_reported():
    network, evidence = sticky_chain(12)
    product = factorize(Question.of(network, (5,), evidence), UNLIMITED).connected()
    least = cn.posterior(network, 5, evidence, tolerance=0.01).inner_lower[0]
    gaps = []
    query = replace(make_query(network, 5, evidence, None), progress=gaps.append)
    goals = [Goal.of_gambles(np.eye(6)[:1], least + off, 0.0)[0] for off in (-1e-3, 1e-3)]
    above, below = schedule.bound_if_chain(product, goals, query, UNLIMITED).values()
    assert least - 1e-3 < above.value(above.outer) < least - 1e-6
    assert below.settled
    assert below.outer == -math.inf
    assert gaps[-1] == below.gap


def test_underflow_proves_nothing():
    """Only state 0 need explain the last finding, but the others give it a likelihood of 1e-800."""
    steps, stay = range(9), tuple(map(cn.Precise, np.eye(6)))
    edges = [*itertools.pairwise(steps), *((step, f"y{step}") for step in steps)]
    dag = cn.DAG(edges, {**dict.fromkeys(steps, 6), **{f"y{step}": 2 for step in steps}})
    tables = {**dict.fromkeys(steps, stay), 0: cn.Contaminated(np.full(6, 1 / 6), 0.1)}
    tables |= {
        f"y{step}": (cn.Precise([1e-100, 1]), *[cn.Precise([0.5, 0.5])] * 5) for step in steps
    }
    tables["y8"] = (cn.Vertices([[0.4, 0.6], [0.5, 0.5]]), *[cn.Vertices([[0, 1], [0.5, 0.5]])] * 5)
    network, evidence = cn.CredalNetwork(dag, tables), {f"y{step}": 0 for step in steps}
    assert cn.posterior(network, 0, evidence, time_limit=1).upper[0] == pytest.approx(1)


@pytest.mark.parametrize(
    "edges",
    [[(2, "a"), ("a", "b"), ("b", "c")], [(0, "a"), ("a", "b"), ("b", "c")], [(1, "c"), (3, "c")]],
    ids=["fork in the future", "second future", "loop"],
)
def test_other_shapes_are_not_chains(edges):
    edges = [*itertools.pairwise(range(6)), *edges]
    dag = cn.DAG(edges, dict.fromkeys(itertools.chain(*edges), 2))
    row = cn.Contaminated([0.3, 0.7], 0.1)
    network = cn.CredalNetwork(dag, {v: (row,) * 2 ** len(dag.parents(v)) for v in dag})
    for evidence, is_chain in [({5: 0}, True), ({5: 0, "c": 0}, False)]:
        product = factorize(Question.of(network, (1,), evidence), UNLIMITED).connected()
        assert (chain_of(product, UNLIMITED) is not None) == is_chain
