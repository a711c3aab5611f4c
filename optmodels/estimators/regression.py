"""Ordinary, constrained and quantile regression."""

from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np
import scipy.linalg

from optmodels import validation
from optmodels.arrays import Array
from optmodels.estimators.base import parameters, targets, total
from optmodels.estimators.linear import LinearRegressor
from optmodels.models.constrained import ConstrainedLeastSquares
from optmodels.models.least_squares import LeastSquares
from optmodels.models.quantile import QuantileRegression


@parameters
class LinearRegression(LinearRegressor):
    """Minimise Σ sᵢ(xᵢ·b + b₀ − yᵢ)²; among ties, the b of least norm.

    Parameters
    ----------
    fit_intercept
        Whether to fit b₀.
    positive
        Whether to require b ≥ 0.
    tol
        Tightens the certificate. It is no cut-off for the rank, which is judged in any units.
    copy_X, n_jobs
        Accepted, and without effect.

    Attributes
    ----------
    rank_, singular_
        The rank and singular values of the centred, weighted X, where it was factorised.
    """

    _: KW_ONLY
    positive: bool = False
    tol: float = 1e-6
    copy_X: bool = True
    n_jobs: int | None = None

    _several_targets = True

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to X, dense or sparse, and one or several targets."""
        X, y, weights = self._read(X, y, sample_weight)
        options, factor = self._options(weights), None
        if validation.flag("positive", self.positive):
            fits = [
                self._solve(ConstrainedLeastSquares(X, target, lower=0, **options))
                for target in targets(y)
            ]
        else:
            fits = [self._solve(LeastSquares(X, y, **options))]
            factor = fits[0].factor
        self._keep(fits, y)
        self.coef_ = self.coef_.reshape(*y.shape[1:], -1)
        self.rank_ = None if factor is None else factor.rank
        # Singular values can cost as much as the fit, so the factor stands in until they are read.
        self._spectrum, self._most_rank = None if factor is None else factor.R, min(X.shape)
        return self

    @property
    def singular_(self) -> Array | None:
        if (values := self._spectrum) is None or values.ndim == 1:
            return values
        return np.pad(scipy.linalg.svdvals(values), (0, self._most_rank - len(values)))

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        return state | {"_spectrum": self.singular_} if "_spectrum" in state else state


@parameters
class ConstrainedRegression(LinearRegressor):
    """Minimise Σ sᵢ(xᵢ·b + b₀ − yᵢ)² + ridge·‖b‖² under linear constraints on b.

    Parameters
    ----------
    equality, inequality
        Pairs (C, d) for Cb = d, and (G, h) for Gb ≤ h.
    lower, upper
        A number, or one per column. These, C and G may name a frame's columns.
    l1_budget
        A bound on ‖b‖₁.
    fit_intercept
        Whether to fit b₀, which is not constrained.
    tol
        Tightens the certificate.

    Attributes
    ----------
    multipliers_
        The constraints' Lagrange multipliers, by name.

    Examples
    --------
    >>> shares = ConstrainedRegression(equality=([[1, 1]], [1]), lower=0, fit_intercept=False)
    >>> shares.fit([[1, 0], [0, 1]], [0.9, 0.3]).coef_
    array([0.8, 0.2])
    """

    _: KW_ONLY
    equality: Any = None
    inequality: Any = None
    lower: Any = None
    upper: Any = None
    l1_budget: float | None = None
    ridge: float = 0.0
    tol: float = 1e-6

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to X, dense or sparse. Raises `InfeasibleError` if the constraints conflict."""
        X, y, weights = self._read(X, y, sample_weight)
        stated = self._stated(["equality", "inequality", "lower", "upper", "l1_budget", "ridge"])
        fit = self._solve(ConstrainedLeastSquares(X, y, **stated, **self._options(weights)))
        self._keep([fit], y)
        self.multipliers_ = fit.multipliers
        return self


@parameters
class QuantileRegressor(LinearRegressor):
    """Minimise the weighted mean of the pinball loss, plus alpha·‖b‖₁.

    Parameters
    ----------
    quantile
        Strictly between 0 and 1.
    alpha
        The penalty. As in scikit-learn it is 1 by default; plain quantile regression has 0.
    solver, solver_options
        Accepted, and without effect.
    """

    _: KW_ONLY
    quantile: float = 0.5
    alpha: float = 1.0
    solver: str = "highs"
    solver_options: dict[str, Any] | None = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to X, dense or sparse."""
        X, y, weights = self._read(X, y, sample_weight)
        tau = validation.share("quantile", self.quantile, strict=True)
        lam = validation.scalar("alpha", self.alpha) * total(weights, y)
        self._keep([self._solve(QuantileRegression(X, y, tau, lam, **self._options(weights)))], y)
        return self
