import signal

import numpy as np
import pandas as pd
import pytest

from credalnet._inference import registry
from credalnet._inference.strong_extension import any_dag, clock

# No test's result may depend on whether an earlier run left the kernels in the cache.
clock.PATIENT = True

# A shell's background jobs ignore Ctrl-C, and there the tests that send it would never end.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session", autouse=True)
def _kernels():
    """Compile first, or that would use up a time limit which several queries of a test share."""
    for group in (any_dag.CIRCUITS, any_dag.SMALL, any_dag.RATIOS, any_dag.LINEAR):
        group.ready()


@pytest.fixture
def own_registry(monkeypatch):
    """Forget the solvers that a test registers."""
    for task in registry.TASKS:
        registry.solvers(task)
    monkeypatch.setattr(registry, "_registered", dict(registry._registered))


@pytest.fixture
def multilabel():
    """Three labels, with numeric, text and whole-number features, on a shuffled index."""
    rng = np.random.default_rng(0)
    Y = pd.DataFrame(rng.random((60, 3)) < [0.4, 0.6, 0.3], columns=["c", "a", "b"]).astype(int)
    X = pd.DataFrame(
        {
            "noise": rng.normal(size=60),
            "x": Y.c + rng.normal(size=60) / 2,
            "text": np.where(Y.a ^ (rng.random(60) < 0.2), "up", "down"),
            "count": Y.b + rng.integers(0, 3, 60),
        }
    )
    X.loc[::9, ["x", "text"]] = np.nan
    index = rng.permutation(60) + 100
    return X.set_axis(index), Y.set_axis(index)
