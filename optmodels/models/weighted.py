"""Least squares with weights on the equations."""

from dataclasses import replace
from typing import Any, Self

import numpy as np

from optmodels import memory, validation
from optmodels.arrays import ROUNDING, Array, Index, Matrix, dense, is_sparse, read_only
from optmodels.caching import cached_property
from optmodels.design.matrix import Design
from optmodels.design.regression import Regression
from optmodels.errors import InputError
from optmodels.fits.least_squares import LeastSquaresFit
from optmodels.models.least_squares import LeastSquares
from optmodels.solution import Solution


class WeightedLeastSquares(LeastSquares):
    """Minimise ‖W(Xb + b₀ − y)‖².

    Parameters
    ----------
    X, y, intercept
        As for `LeastSquares`.
    W : (n,) or (m, n)
        A diagonal, or a matrix. The weights are squared: a diagonal W fits as `sample_weight=W**2`
        does, but in `summary()` it says how precise each row is, not how often it was seen.
    sample_weight : (n,), optional
        How many times each row counts, with a diagonal W.
    """

    def __init__(
        self, X: Any, y: Any, W: Any, *, sample_weight: Any = None, intercept: bool = False
    ) -> None:
        self.intercept = validation.flag("intercept", intercept)
        self._take_rows(X, y, sample_weight, validation.unread_matrix, self.intercept)
        self.require_aligned("W", W)
        n = self.X.shape[0]
        self.y = validation.vector("y", y, n, several=True)
        self._options = {"intercept": intercept}
        if is_sparse(W) or validation.as_array("W", W).ndim == 2:
            self.W = validation.matrix("W", W)
            if self.W.shape[1] != n:
                raise InputError(
                    f"W has shape {self.W.shape}, but needs a column for each of X's {n} rows."
                )
            if sample_weight is not None:
                raise InputError("sample_weight needs a diagonal W, since a matrix mixes the rows.")
            validation.require_finite("X", self.X, self.columns.coding)
            self.learns_from_rows = True  # so that no shortcut leaves a row out either
            A, z, weights = _mixed(self.W, self.X, self.y, self.intercept)
        else:
            self.W = validation.weights(np.asarray(W), n, "W")
            A, z, weights = (
                self.X,
                self.y,
                validation.weights(self.W**2 * self.counts, n, "W² · sample_weight"),
            )
        self.design = Design(A, weights, self.intercept, coding=self.columns.coding)
        self.regression = Regression(self.design, z)

    @property
    def counts(self) -> Any:
        return 1.0 if self.sample_weight is None else self.sample_weight

    @property
    def observations(self) -> float:
        return float(self.design.n if self.W.ndim == 2 else ((self.W > 0) * self.counts).sum())

    @cached_property
    def weights(self) -> Array:
        return self.design.weights if self.W.ndim == 1 else np.ones(len(self.y))

    @property
    def sums_of_squares(self) -> None:
        return None

    def judge(self, solution: Solution, tol: float) -> LeastSquaresFit:
        fit = super().judge(solution, tol)
        return fit if self.W.ndim == 1 else replace(fit, residuals=self.y - fit.scores(self.X))

    def for_training(self, rows: Array) -> Self:
        return super().for_training(rows) if self.W.ndim == 1 else self.restrict(rows)

    def _rows(self, rows: Index) -> dict[str, Any]:
        if self.W.ndim == 2 and not isinstance(rows, slice):
            raise InputError("A matrix W mixes the rows, so that none can be held out.")
        return super()._rows(rows) | {"W": self.W[rows]}


def _mixed(W: Matrix, X: Matrix, y: Array, intercept: bool) -> tuple[Matrix, Array, Array | None]:
    """WX and Wy as an ordinary regression, with its row weights.

    The intercept's column is W·1. A reflection, which changes no norm, makes that constant again.
    """
    m = W.shape[0]
    if not intercept:
        return validation.matrix("W @ X", W @ X), W @ y, None
    memory.require_room(m, X.shape[1], "W @ X", "Add a column of ones to X instead.")
    ones = np.ones(X.shape[0])
    q = W @ ones
    if (np.abs(q) <= ROUNDING * (abs(W) @ ones)).all():
        raise InputError("The rows of W sum to zero, so an intercept would have no effect.")
    level = -np.copysign(np.linalg.norm(q), q.sum()) / np.sqrt(m)
    normal = (q - level) / np.linalg.norm(q - level)

    def reflected(columns: Matrix) -> Array:
        """Offsets go round W, whose rounding would make a constant column vary."""
        design = Design(columns, (abs(W).T @ np.ones(m)) ** 2, centred=True)
        B = dense(W @ design.shifted())
        return (B - 2 * np.outer(normal, normal @ B)) / level + design.shift

    z = reflected(read_only(y.reshape(len(y), -1))).reshape(m, *y.shape[1:])
    return validation.matrix("W @ X", reflected(X)), z, np.full(m, level**2)
