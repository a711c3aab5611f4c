"""A few rows that stand in for many, wherever only means and sums of squares matter."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from optmodels import validation
from optmodels.arrays import Array, Matrix, or_one
from optmodels.design.matrix import Design
from optmodels.design.regression import Regression


@dataclass(frozen=True)
class Scatter:
    """The total weight, the means of [X y] less some origin, and the scatter about those means."""

    total: float
    means: Array
    scatter: Array

    @classmethod
    def of(cls, X: Matrix, y: Array, weights: Array | None, origin: Array) -> "Scatter":
        design = Design(validation.unread_matrix("X", X), weights, centred=True)
        data = Regression(design, y)
        (G, products), Y = data.gram, data.Y
        means = np.r_[design.centre_from(origin[: design.p]), data.y_centre - origin[design.p :]]
        return cls(
            design.total, means, np.block([[G, products.T], [products, (Y * design.weights) @ Y.T]])
        )

    @classmethod
    def pooled(cls, parts: Sequence["Scatter"]) -> "Scatter":
        """Only positive terms are added (Chan, Golub and LeVeque), so no digits cancel."""
        totals, means = (
            np.array([part.total for part in parts]),
            np.array([part.means for part in parts]),
        )
        mean = means[0] + totals @ (means - means[0]) / totals.sum()
        apart = (means - mean) * np.sqrt(totals)[:, None]
        scatter = apart.T @ apart
        for part in parts:
            scatter += part.scatter
        return cls(totals.sum(), mean, scatter)

    def rows(self) -> tuple[Array, Array]:
        """Rows of [X y] less the origin, and their weights, that have this scatter: mean ± R."""
        scale = or_one(np.sqrt(self.scatter.diagonal()))
        U, order, rank, _ = lapack.dpstrf(self.scatter / scale / scale[:, None])
        R = np.zeros((max(rank, 1), len(scale)))
        R[:rank, order - 1] = np.triu(U[:rank])
        R *= scale * np.sqrt(len(R) / self.total)
        return np.concatenate([self.means + R, self.means - R]), np.full(
            2 * len(R), self.total / (2 * len(R))
        )
