"""Ordinary least squares."""

from typing import Any

import numpy as np

from optmodels.arrays import Array
from optmodels.fits.least_squares import LeastSquaresFit, Sample
from optmodels.models.squared_loss import SquaredLoss, residual, ridge_conditions
from optmodels.solution import Solution

NO_BOUND = "no dual bound without a factorisation; the normal equations hold to the stated residual"


class LeastSquares(SquaredLoss):
    """Minimise RSS = Σ sᵢ(xᵢ·b + b₀ − yᵢ)²; among ties, the b of least norm.

    Parameters
    ----------
    X : (n, p) dense or sparse
    y : (n,) or (n, k)
        With k columns, `coef` is (p, k) and the objective is the sum over them.
    sample_weight : (n,), optional
        The sᵢ: how many times each row counts.
    intercept
        Whether to fit b₀.

    Examples
    --------
    >>> import optmodels as om
    >>> fit = om.solve(om.LeastSquares([[0], [1], [2]], [1, 3, 5], intercept=True))
    >>> fit.coef, fit.intercept
    (array([2.]), 1.0)
    """

    def __init__(self, X: Any, y: Any, *, sample_weight: Any = None, intercept: bool = False):
        self._take_data(X, y, sample_weight, intercept, several=True)
        self._options = {"intercept": intercept}

    def judge(self, solution: Solution, tol: float) -> LeastSquaresFit:
        design = self.design
        B = np.reshape(solution.coef, (design.p, -1)).T
        residuals = None if self.condensed else np.empty((len(B), design.n))
        given = None if solution.intercept is None else np.reshape(solution.intercept, len(B))
        at = residual(self.regression, B, given, residuals)
        gaps, stationarity = ridge_conditions(self.regression, B, at, np.zeros(len(B)))
        audit = at.audit(0.0, gaps, {"stationarity": stationarity}, NO_BOUND)
        several = self.y.ndim == 2
        return LeastSquaresFit(
            coef=solution.coef,
            intercept=at.intercepts if several else float(at.intercepts[0]),
            objective=float(audit.objective.sum()),
            certificate=audit.together().certificate(0, tol),
            solver=solution.solver,
            columns=self.columns,
            residuals=None if residuals is None else residuals.T.reshape(-1, *self.y.shape[1:]),
            factor=self.regression.factor(),
            sample=self._sample(at.squares),
        )

    @property
    def observations(self) -> float:
        """How many rows the data stand for."""
        return self.design.total

    def _sample(self, squares: Array) -> Sample:
        data, design = self.regression, self.design
        totals, constant = data.y_norms**2, self.intercept or design.constant_column is not None
        if constant and not self.intercept:
            totals = data.y_spreads**2
        centre = design.centre if self.intercept else None
        noise = data.column_noise
        return Sample(design.total, centre, constant, squares, totals, noise, self.observations)
