import time

import numpy as np
import pytest

import credalnet as cn
from credalnet._analysis import batch
from credalnet._decisions.clock import Clock
from credalnet._inference.query import Query


@pytest.fixture
def now(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    return now


def granted(now, costs, time_limit, used=0):
    """The seconds that each item gets, if it takes its cost and a share of those."""

    def work(cost, seconds):
        now[0] += cost + used * seconds
        return seconds

    query = Query(("A",), time_limit=time_limit)
    return batch.in_time(work, costs, lambda _: False, lambda _: None, query, False)


def test_a_first_call_that_compiles_leaves_the_others_their_time(now):
    assert granted(now, [60, 0, 0], 9) == [3, 3, 6]


def test_calls_that_overrun_their_shares_still_leave_time_for_the_last(now):
    assert None not in granted(now, [0.07] * 100, 10, used=1)
    assert now[0] < 10.2


def test_items_are_not_begun_long_after_the_limit(now):
    assert granted(now, [0.125] * 100, 1).count(None) == 89


def test_a_slow_first_call_does_not_shut_out_quick_ones(now):
    assert None not in granted(now, [0.9] + [0.001] * 100, 0)


def two_tests():
    dag = cn.DAG([("A", "B"), ("A", "C")], {"A": ["no", "yes"], "B": 2, "C": 2})
    test = {"no": [0.9, 0.1], "yes": [0.1, 0.9]}
    return cn.CredalNetwork(dag, {"A": [0.5, 0.5], "B": test, "C": test})


def test_a_state_that_is_not_reached_may_or_may_not_settle_the_decision(monkeypatch):
    monkeypatch.setattr(Clock, "stops", lambda *_: True)
    loss = {"go": [0, 1], "stay": [1, 0]}
    line = cn.value_of_information(two_tests(), "A", loss=loss).loc["B"]
    assert line.tolist() == [pytest.approx(0.5), 1, {0: ("go",), 1: ("go", "stay")}, False]


def test_what_is_not_reached_is_left_open(monkeypatch):
    monkeypatch.setattr(batch, "_OVERTIME", 0)
    network = two_tests()
    last = cn.marginals(network, time_limit=0).loc["C"]
    assert (last.lower.tolist(), last.upper.tolist()) == ([0, 0], [1, 1])
    assert np.isnan(last[["inner_lower", "inner_upper"]]).all(axis=None)
    assert not last.exact.any()
    with pytest.warns(cn.CredalWarning, match="For 3 rows"):
        assert cn.tipping_point(network, {"B": 0}, threshold=0.6, time_limit=0).empty
    for loss, actions in [(None, ("no", "yes")), ({"go": [0, 1], "stay": [1, 0]}, ("go", "stay"))]:
        line = cn.value_of_information(network, "A", loss=loss, time_limit=0).loc["C"]
        assert line.tolist() == [0, 1, {0: actions, 1: actions}, False]
