import itertools

import networkx as nx
import numpy as np
import pytest

from credalnet import TooLargeError
from credalnet._graph.elimination import aligned, elimination_cliques, junction_tree, projection


def random_scopes(seed):
    rng = np.random.default_rng(seed)
    scopes = [tuple(rng.choice(12, rng.integers(1, 4), replace=False).tolist()) for _ in range(14)]
    return scopes, rng.integers(1, 5, 12).tolist()


@pytest.mark.parametrize("seed", range(20))
def test_a_junction_tree_holds_every_scope_and_connects_every_variable(seed):
    scopes, sizes = random_scopes(seed)
    tree = junction_tree(scopes, sizes)
    cliques = [set(clique) for clique in tree.cliques]
    assert all(any(set(scope) <= clique for clique in cliques) for scope in scopes)
    assert not any(a <= b for a, b in itertools.permutations(cliques, 2))
    forest = nx.Graph((i, parent) for i, parent in enumerate(tree.parents))
    for variable in set().union(*scopes):
        holders = [i for i, clique in enumerate(cliques) if variable in clique]
        assert nx.is_connected(forest.subgraph(holders))


def test_variables_are_kept_or_left_to_the_last():
    chain = list(itertools.pairwise(range(5)))
    cliques = elimination_cliques(chain, [2] * 5, kept=[4], last=0)
    assert list(cliques.values()) == [(0, 2, 1), (0, 3, 2), (0, 4, 3), (4, 0)]
    with pytest.raises(TooLargeError, match="8 cells; the limit is 7"):
        elimination_cliques(chain, [2] * 5, 7, kept=[4], last=0)


def test_a_watch_can_end_a_triangulation():
    def impatient(variables):
        yield from itertools.islice(variables, 2)
        raise TimeoutError

    with pytest.raises(TimeoutError):
        junction_tree(list(itertools.pairwise(range(5))), [2] * 5, watch=impatient)


def test_axes_are_aligned_by_their_variables():
    table = np.arange(30).reshape(5, 2, 3)
    np.testing.assert_array_equal(aligned(table, (7, 4), (4, 9, 7))[:, :, 0], table.swapaxes(1, 2))
    marginal = np.bincount(projection((0, 1, 2), (2, 0), table.shape), table.ravel())
    np.testing.assert_array_equal(marginal, table.sum(axis=1).T.ravel())
