from itertools import product

import numpy as np
import pandas as pd
import pytest

from credalnet.evaluation import ranks, signed_rank


def test_ranks_put_the_best_first_and_share_ties():
    table = pd.DataFrame({"a": [0.1 + 0.2, 0.1], "b": [0.3, 0.5], "c": [0.9, 0.2]})
    assert ranks(table).to_numpy().tolist() == [[2.5, 2.5, 1], [3, 1, 2]]


@pytest.mark.parametrize("seed", range(5))
def test_the_p_value_is_that_of_all_sign_flips(seed):
    a, b = np.random.default_rng(seed).random((2, 9))
    order = np.abs(a - b).argsort().argsort() + 1
    sums = np.abs(np.array(list(product([-1, 1], repeat=9))) @ order)
    result = signed_rank({"a": a, "b": b}).loc[("a", "b")]
    assert result.p_value == pytest.approx(np.mean(sums >= abs(np.sign(a - b) @ order)))
    assert (result.wins, result.losses) == ((a > b).sum(), (a < b).sum())


def test_equal_classifiers_do_not_differ():
    assert signed_rank({"a": [1, 2], "b": [1, 2]}).p_value.item() == 1


def test_a_gap_in_the_table_is_named():
    with pytest.raises(ValueError, match="'b'.*'yeast'"):
        ranks(pd.DataFrame({"a": [1], "b": [np.nan]}, index=["yeast"]))
    with pytest.raises(ValueError, match="two"):
        signed_rank({"a": [1, 2]})
