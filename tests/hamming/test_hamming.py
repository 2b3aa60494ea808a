import pickle

import numpy as np
import pytest

import credalnet as cn
from tests.hamming.oracle import corners, hamming, maximal, random_bounds
from tests.support import reference


@pytest.mark.parametrize("case", reference("hamming"))
@pytest.mark.parametrize("solver", ["tree", "generic", "pairs"])
def test_the_reference_trees(case, solver):
    found = cn.hamming_maximal(cn.ProbabilityTree(case["lower"], case["upper"]), solver=solver)
    assert ["".join(map(str, row)) for row in found] == sorted(case["maximal"])
    assert (found.exact, found.solver) == (True, solver)


@pytest.mark.parametrize("seed", range(30))
def test_every_kind_of_model_equals_the_definition(seed):
    bounds = random_bounds(seed, 1 + seed % 3)
    tree, joints = cn.ProbabilityTree(*bounds), corners(*bounds)
    expected = maximal(joints, hamming)
    for model in [(tree,), (cn.Vertices(joints),), (tree.to_network(), tree.labels)]:
        assert cn.hamming_maximal(*model).tolist() == expected
        partial = cn.hamming_partial(*model)
        assert partial.fillna(0).tolist() == np.min(expected, axis=0).tolist()
        assert partial.fillna(1).tolist() == np.max(expected, axis=0).tolist()
        assert not partial.attrs["exact"] or cn.as_partial_vector(expected) is not None


@pytest.mark.parametrize("seed", range(20))
def test_other_losses_equal_the_definition(seed):
    def costly_misses(a, y):
        return sum(3 * (x < z) + (x > z) for x, z in zip(a, y, strict=True))

    bounds = random_bounds(seed, 3, spread=0.6)
    tree, joints = cn.ProbabilityTree(*bounds), corners(*bounds)
    assert cn.loss_maximal(tree, costly_misses).tolist() == maximal(joints, costly_misses)
    assert tree.maximal_sequences().tolist() == maximal(joints, lambda a, y: a != y)


@pytest.mark.parametrize("seed", range(6))
def test_deep_trees_equal_plain_backward_induction(seed):
    """Past nine labels the solver works in two phases."""
    from examples.benchmarks.hamming_tree import plain_numpy

    bounds = random_bounds(seed, 11, spread=0.8)
    assert cn.hamming_maximal(cn.ProbabilityTree(*bounds)).tolist() == plain_numpy(*bounds).tolist()


@pytest.mark.parametrize("seed", range(5))
def test_independent_labels_give_a_partial_vector(seed):
    bounds = np.sort(np.random.default_rng(seed).random((4, 2)))
    found = cn.hamming_maximal(bounds)
    assert found.solver == "independent"
    assert found.tolist() == cn.hamming_maximal(bounds, solver="pairs").tolist()
    assert cn.as_partial_vector(found).equals(cn.hamming_partial(bounds).reset_index(drop=True))


def test_states_declared_as_one_then_zero_keep_their_values():
    net = cn.CredalNetwork(
        cn.DAG(states={"A": [1, 0]}), {"A": cn.Intervals([0.7, 0.2], [0.8, 0.3])}
    )
    assert cn.hamming_maximal(net, ["A"]).tolist() == [[1]]
    assert cn.hamming_partial(net, ["A"]).tolist() == [1]
    assert cn.loss_maximal(net, [[0, 1], [1, 0]], ["A"]).tolist() == [[1]]


def test_out_of_time_the_answer_is_outer_and_says_so():
    tree = cn.ProbabilityTree(*[np.linspace(0.3, 0.4, 63) + d for d in (0, 0.3)])
    early = cn.hamming_maximal(tree, solver="generic", time_limit=0)
    assert not pickle.loads(pickle.dumps(early)).exact
    assert set(map(tuple, early.tolist())) >= set(map(tuple, cn.hamming_maximal(tree).tolist()))


def test_too_many_labels_point_to_the_outer_approximation():
    tree = cn.ProbabilityTree(np.full(2**19 - 1, 0.6), np.full(2**19 - 1, 0.7))
    with pytest.raises(cn.TooLargeError, match="18 labels.*hamming_partial"):
        cn.hamming_maximal(tree)
    assert cn.hamming_partial(tree).tolist() == [1] * 19


@pytest.mark.parametrize(
    ("lower", "upper", "message"),
    [
        ([0.1, 0.2], [0.3, 0.4], r"2\*\*m - 1"),
        ([0.1, 0.2, 0.6], [0.3, 0.4, 0.5], r"Node 2 \(after the labels 1\)"),
        ([np.nan], [1], "the root"),
    ],
)
def test_a_bad_tree_is_named(lower, upper, message):
    with pytest.raises(ValueError, match=message):
        cn.ProbabilityTree(lower, upper)
