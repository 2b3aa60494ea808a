"""Branches that the kernel visits in bundles are bounded as those that Python visits singly."""

import numpy as np
import pytest

from credalnet._inference.strong_extension import branch_and_bound, bundles, ratio_search, rows
from credalnet._inference.strong_extension.kernels.bundles import LEAF, STUCK, Bundle
from tests.inference.strong_extension.test_branch_and_bound import (
    any_rows,
    by_ratios,
    diagnosis,
    dominance,
    losses,
    rare_diagnosis,
)


@pytest.fixture
def errands(monkeypatch):
    """Bundle all but the roots, and collect the bundles that each errand leaves."""
    left, explored = [], bundles.explored

    def recorded(*arguments):
        found = explored(*arguments)
        left.append(found[0])
        return found

    monkeypatch.setattr(bundles, "explored", recorded)
    monkeypatch.setattr(bundles, "_MOST_LEAVES", 2)
    monkeypatch.setattr(bundles, "MOST_VISITS", 5)
    monkeypatch.setattr(ratio_search, "_SMALL_TREE", 0)
    monkeypatch.setattr(ratio_search, "_DOMINANT", 9.0)
    monkeypatch.setattr(ratio_search.RatioSearch, "_ahead", 0.9)
    monkeypatch.setattr(branch_and_bound.Tree, "has_outgrown", lambda _, one, __: one.focus.is_bare)
    return left


@pytest.mark.parametrize("case", [any_rows, diagnosis, rare_diagnosis, dominance])
def test_bundles_stay_below_the_least_level_and_mostly_meet_it(case, errands):
    assert np.median(losses(case, by_ratios, 40)) < 1e-6
    assert any(errands)


def test_bundles_of_boxes_are_cut_when_they_grow(errands, monkeypatch):
    monkeypatch.setattr(rows, "_MAX_LISTED", 0)
    assert np.median(losses(any_rows.__wrapped__, by_ratios, 40)) < 1e-3
    assert max(map(len, errands)) > 1


def test_a_leaf_that_no_live_value_can_split_gets_a_new_focus(errands, monkeypatch):
    monkeypatch.setattr(ratio_search, "ROUGH", 1e30)
    assert np.median(losses(diagnosis, by_ratios, 60)) < 1e-6
    assert any(STUCK in bundle.leaves["promised"] for left in errands for bundle in left)


@pytest.mark.parametrize("levels", [(1, 2, 3), (2, 1, 3), (2, 3, 1)])
def test_a_bundle_gives_up_its_leaves_from_the_lowest_on(levels):
    spans = [(0, 2), (2, 2), (2, 5)]
    leaves = np.array(
        [(level, -level, *span) for level, span in zip(levels, spans, strict=True)], LEAF
    )
    left = [Bundle(leaves, np.arange(5), np.arange(5) / 2)]
    for level, span in sorted(zip(levels, spans, strict=True)):
        (bundle,) = left
        (places, points), *numbers = bundles.lowest_leaf(bundle)
        assert numbers == [level, -level]
        assert places.tolist() == (2 * points).tolist() == list(range(*span))
        left = bundles.without_lowest(bundle)
    assert not left
