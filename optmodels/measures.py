"""Measures of held-out error. Each takes y, one row of scores per fit, and the rows' weights."""

from collections.abc import Callable
from typing import Any

import numpy as np

from optmodels.arrays import Array

Measure = Callable[[Array, Array, Array], Array]


class RowWise:
    """The weighted mean of a loss on each row; several responses' losses add up."""

    def __init__(self, loss: Callable[[Array, Array], Array]) -> None:
        self.loss = loss

    def rows(self, y: Array, scores: Array) -> Array:
        losses = self.loss(y, scores)
        return losses.sum(axis=2) if losses.ndim == 3 else losses

    def __call__(self, y: Array, scores: Array, weights: Array) -> Array:
        return self.rows(y, scores) @ weights / weights.sum()


mse = RowWise(lambda y, scores: np.square(y - scores))
mae = RowWise(lambda y, scores: np.abs(y - scores))


def composed(loss: Callable[[Array, Array], Array], of_y: Any, of_scores: Any) -> RowWise:
    return RowWise(lambda y, scores: loss(of_y(y), of_scores(scores)))


def on_means(mean: Callable[[Array], Array]) -> dict[str, RowWise]:
    """The usual two, between y and the inverse link of the scores."""
    return {
        name: composed(base.loss, np.asarray, mean) for name, base in (("mse", mse), ("mae", mae))
    }


class Added:
    """What the test rows add to a total over the training rows, per unit of their weight.

    It suits a loss that is no sum over rows, as Cox's is not (Verweij and van Houwelingen).
    """

    def __init__(self, total: Measure, counts: Callable[[Array], Array]) -> None:
        """`counts` says, from y, which rows' weights count."""
        self.total, self.counts = total, counts


def auc(positive: Array, scores: Array, weights: Array) -> Array:
    """The chance that a positive row outscores a negative one; NaN unless there are both."""
    up, down = weights * positive, weights * (1 - positive)
    if not (pairs := up.sum() * down.sum()):
        return np.full(len(scores), np.nan)
    areas = np.empty(len(scores))
    for i, row in enumerate(scores):
        rank = np.unique(row, return_inverse=True)[1]
        tied = np.bincount(rank, down)
        areas[i] = np.bincount(rank, up) @ (np.cumsum(tied) - tied / 2) / pairs
    return areas


HIGHER_IS_BETTER = {"auc"}
