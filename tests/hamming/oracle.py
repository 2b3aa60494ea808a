"""Maximality by its definition, over the members at the corners of a small tree."""

import itertools

import numpy as np


def corners(lower, upper):
    """Every joint distribution that takes each node at one of its bounds."""
    m = len(lower).bit_length()
    nodes = np.array(list(itertools.product(*zip(lower, upper, strict=True))))
    joints = np.ones((len(nodes), 2**m))
    for column, sequence in enumerate(itertools.product((0, 1), repeat=m)):
        node = 0
        for bit in sequence:
            joints[:, column] *= nodes[:, node] if bit else 1 - nodes[:, node]
            node = 2 * node + 1 + bit
    return joints


def maximal(joints, loss):
    sequences = list(itertools.product((0, 1), repeat=joints.shape[1].bit_length() - 1))
    risks = joints @ np.array([[loss(a, y) for a in sequences] for y in sequences])
    beaten = (risks[:, :, None] - risks[:, None, :] > 1e-9).all(axis=0).any(axis=1)
    return [list(a) for a, lost in zip(sequences, beaten, strict=True) if not lost]


def hamming(a, y):
    return sum(x != z for x, z in zip(a, y, strict=True))


def random_bounds(seed, m, spread=1.0):
    rng = np.random.default_rng(seed)
    centre = 0.5 + spread * (rng.random(2**m - 1) - 0.5)
    radius = rng.choice([0.02, 0.1, 0.3]) * spread
    return (centre - radius).clip(0, 1), (centre + radius).clip(0, 1)
