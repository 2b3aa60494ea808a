"""Linear bounds on what the rows of one step can make of a message.

The least expectation of a message under a row is concave in the message, and the greatest convex.
Both are linear as long as the message's entries keep their order, so linear bounds on them lose
only as much as that order is in doubt.

A row is written as its lower bounds plus a `slack` of mass, shared among some *features* that each
have a limited `room`. The features of a box are the states, and those of any other set are its
vertices. With z the message's value for each feature, and any threshold t, the slack adds

    at most   slack * t + sum(room * max(z - t, 0))
    at least  slack * t - sum(room * max(t - z, 0)).

Messages have no scale, so t is a multiple of an *anchor*, a fixed blend of the features. Given the
range of each feature relative to the anchor, a chord of each ``max`` makes the bounds linear.
"""

from __future__ import annotations

import numpy as np

from credalnet._types import Floats

from ..rows import LOWER, ROOM, SLACK, RowArrays
from .steps import Step, rescaled

_MAX_VERTICES = 16
"""A row with more vertices than this is bounded by the box around it."""

_ROUNDING = 1e-14
"""Bounds are widened by this share of the terms that cancel in them."""


class Envelope:
    """The bounds of one step. A *group* of rows shares features: all of them, or each its own.

    Parameters
    ----------
    step : Step
    onward : ndarray of shape (n_states,)
        A typical message from the later steps to this one's variable. It suggests the anchors.

    Attributes
    ----------
    numerators, denominators : ndarray of shape (n_ratios, n_states)
        Linear functions of the message. Lower bounds on their ratios, called *floors*, give the
        ranges: first come the features over the anchors, and then the anchors over the features.
    trivial_floors : ndarray of shape (n_ratios,)
        Those that hold for every message.
    typical : ndarray of shape (n_states,)
        A typical message, with the step's findings.
    """

    def __init__(self, step: Step, onward: Floats) -> None:
        self._lower = step.rows.boxes[:, LOWER]
        self._features, self._room, self._slack = _features(step.rows)
        self.typical = onward * step.middle
        used = self._room > 0
        if len(self._features) == 1:
            used = used.max(axis=0, keepdims=True)
        # The axes are the group, the anchor, the feature and the state.
        self._blends = blends = _blends(self._features, step, onward) * used[:, None]
        self._anchors = blends @ self._features
        self._used = np.broadcast_to(used[:, None], blends.shape)
        group, anchor, feature = np.nonzero(self._used)
        features, anchors = self._features[group, feature], self._anchors[group, anchor]
        self.numerators = np.concatenate([features, anchors])
        self.denominators = np.concatenate([anchors, features])
        self.trivial_floors = np.concatenate([np.zeros(len(group)), blends[self._used]])

    def bounds(self, floors: Floats, near: Floats | None = None) -> Floats:
        """Matrices below and above the rows, for all messages with the given floors.

        They have the shape ``(2, n_rows, n_states)``. Of all the anchors and thresholds, each row
        takes those that do best on the message `near`, or else in the middle of the ranges.
        """
        least, most = np.zeros((2, *self._used.shape))
        least[self._used], inverse = floors.reshape(2, -1)
        most[self._used] = 1 / inverse
        values = rescaled(least + most).sum(axis=1) if near is None else self._features @ near
        n_groups, n_anchors, n_features = least.shape
        scales = (self._blends @ values[:, :, None])[:, :, 0]

        # The best threshold is at the end of a range. A *case* is an anchor with a threshold.
        thresholds = np.concatenate([least, most], axis=2).reshape(n_groups, -1, 1)
        anchor_of = np.arange(n_anchors).repeat(2 * n_features)
        least, most = least[:, anchor_of], most[:, anchor_of]
        # The chord of max(z - t, 0) is slope * z - offset.
        doubtful = (least < thresholds) & (thresholds < most)
        slope = np.where(doubtful, (most - thresholds) / (most - least), least >= thresholds)
        offset = slope * np.minimum(least, thresholds)

        row = np.arange(len(self._room))
        group, room, matrices = row % n_groups, self._room[:, :, None], []
        for sign, share, spent in ((-1, 1 - slope, thresholds - offset), (1, slope, offset)):
            given, taken = self._slack * thresholds[:, :, 0], (spent @ room)[:, :, 0]
            rest = given - taken + sign * _ROUNDING * (given + taken)
            worth = ((share * values[:, None]) @ room)[:, :, 0] + rest * scales[:, anchor_of]
            case = (sign * worth).argmin(axis=1)
            shared = ((self._room * share[group, case])[:, None] @ self._features)[:, 0]
            anchored = rest[row, case, None] * self._anchors[group, anchor_of[case]]
            matrices.append(self._lower + shared + anchored)
        return np.array(matrices)


def _features(rows: RowArrays) -> tuple[Floats, Floats, Floats]:
    """Each group's features, as lines over the states; and each row's rooms and slack."""
    lower, room, slack = rows.boxes[:, LOWER], rows.boxes[:, ROOM], rows.boxes[:, SLACK, :1]
    n_rows, n_states = lower.shape
    above = rows.points - lower[:, None]
    # A list of many corners of its box most likely describes intervals, and so loses nothing to it.
    margin = 1e-9 * room[:, None]
    between = ((above > margin) & (above < room[:, None] - margin)).sum(axis=2)
    cornered = (between <= 1).all(axis=1) & (rows.counts >= (room > 0).sum(axis=1))
    as_box = rows.boxed | cornered | (rows.counts > _MAX_VERTICES)
    if as_box.all():
        return np.eye(n_states)[None], room, slack
    n_features = max(rows.counts[~as_box].max(), n_states if as_box.any() else 0)
    features, rooms = np.zeros((n_rows, n_features, n_states)), np.zeros((n_rows, n_features))
    for row, count in enumerate(rows.counts.tolist()):
        if as_box[row]:
            features[row, :n_states], rooms[row, :n_states] = np.eye(n_states), room[row]
        else:
            features[row, :count], rooms[row, :count] = above[row, :count], 1
    return features, rooms, np.where(as_box[:, None], slack, 1.0)


def _blends(features: Floats, step: Step, onward: Floats) -> Floats:
    """The anchors' positive weights on the features: ``(n_groups, n_anchors, n_features)``.

    The closer an anchor follows the features near the threshold, the narrower their ranges. The
    first follows the largest features, the second those whose findings are precise, and the third
    all of them alike.
    """
    low, middle, high = (features @ (onward * one) for one in (step.low, step.middle, step.high))
    size, steadiness = rescaled(middle) + 1e-6, low / (high + (high == 0)) + 0.02
    return np.stack([steadiness * size**2, steadiness, 1 / (rescaled(high) + 1e-6)], axis=1)
