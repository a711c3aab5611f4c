"""A least-squares fit: its solution set, and the statistics of R's `summary(lm())`."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.linalg

from optmodels import memory, validation
from optmodels.arrays import Array, or_one
from optmodels.caching import cached_property
from optmodels.design.factor import Factor, solve_upper, triangularise
from optmodels.errors import InputError
from optmodels.fits.base import Fit
from optmodels.fits.summary import Summary
from optmodels.tables import with_intercept


@dataclass(frozen=True)
class Sample:
    """What inference needs of the data, besides the factor.

    `size` counts rows with their weights. `centre` is None without an intercept. `total_squares`
    is about the mean if the model can fit a constant, and `noise` is each column's uncertainty.
    """

    size: float
    centre: Array | None
    has_constant: bool
    residual_squares: Array
    total_squares: Array
    noise: Array
    observations: float


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class LeastSquaresFit(Fit):
    """A least-squares optimum; `residuals` is y less the fitted values, or None on Dask.

    With an intercept, `rank`, `null_space` and `condition` describe the centred X. They are None
    for large sparse X, which is solved without a factorisation.
    """

    residuals: Any
    factor: Factor | None
    sample: Sample

    @property
    def rank(self) -> int | None:
        """The number of independent columns, judged whatever their units."""
        return None if self.factor is None else self.factor.rank

    @cached_property
    def null_space(self) -> Array | None:
        """An orthonormal basis N, as columns: the solutions are coef + N·z for every z."""
        if self.factor is None:
            return None
        p, basis = len(self.coef), self.factor.basis
        if basis is None:
            return np.empty((p, 0))
        memory.require_room(p, p, "The null space", "Use fit.rank.")
        return np.linalg.qr(basis, mode="complete")[0][:, self.factor.rank :]

    @cached_property
    def condition(self) -> float | None:
        """The condition number of X with unit columns, on its range if they are dependent."""
        if self.factor is None:
            return None
        if not self.factor.rank:
            return 1.0
        A = self._root()
        norms = np.linalg.norm(A, axis=0)
        values = scipy.linalg.svdvals(A * (norms > self.sample.noise) / or_one(norms))
        return float(values[0] / values[self.factor.rank - 1])

    def summary(self, level: float = 0.95, response: int | None = None) -> "LeastSquaresSummary":
        """Standard errors, t, p, confidence intervals and R², as R's `lm` reports them.

        A column that earlier ones reproduce is aliased: as in R, it is left out and gets NaN, and
        the other estimates are those of the model without it.

        Parameters
        ----------
        level
            The confidence level of the intervals.
        response
            Which column of y, if it has several.
        """
        sample, count = self.sample, len(self.sample.total_squares)
        if response is None and count > 1:
            raise InputError(f"y has {count} columns: say which with summary(response=...).")
        if (k := validation.integer("response", response or 0, least=0)) >= count:
            raise InputError(f"response must be below {count}, the number of columns of y.")
        A, b = self._root(), self.coef.reshape(len(self.coef), -1)[:, k]
        kept = _first_independent(A, sample.noise)
        estimate, variance = np.full(len(b), np.nan), np.full(len(b), np.nan)
        R = triangularise(np.c_[A[:, kept], A @ b])
        inverse = solve_upper(R[:, :-1], np.eye(len(kept)))
        estimate[kept] = b if len(kept) == len(b) else inverse @ R[:, -1]
        variance[kept] = (inverse**2).sum(axis=1)
        if (centre := sample.centre) is not None:
            intercept = np.ravel(self.intercept)[k] + centre @ (b - np.nan_to_num(estimate))
            leverage = 1 / sample.size + ((centre[kept] @ inverse) ** 2).sum()
            estimate, variance = np.r_[intercept, estimate], np.r_[leverage, variance]
        fitted = len(kept) + (centre is not None)
        df = sample.observations - fitted
        sigma = np.sqrt(sample.residual_squares[k] / df) if df > 0 else np.nan
        total = sample.total_squares[k]
        unexplained = sample.residual_squares[k] / total if total else np.nan
        return LeastSquaresSummary(
            names=with_intercept(self.names, centre is not None),
            coef=estimate,
            stderr=sigma * np.sqrt(variance),
            df=df,
            level=level,
            residual_sd=float(sigma),
            r_squared=float(1 - unexplained),
            model_df=fitted - sample.has_constant,
        )

    def _root(self) -> Array:
        """A small matrix with the same column geometry as X: RWᵀ."""
        if self.factor is None:
            raise InputError(
                "summary() needs a factorisation, and this sparse X was solved without one. "
                'Use solver="qr".'
            )
        return self.factor.R if self.factor.basis is None else self.factor.R @ self.factor.basis.T


def _first_independent(A: Array, noise: Array) -> Array:
    """From left to right, the columns that those before them do not reproduce."""
    rank, p = A.shape
    if rank == p:
        return np.arange(p)
    rest = A / or_one(noise)
    kept: list[int] = []
    # Errors that elimination has carried into each column, in units of its own noise.
    error = np.ones(p)
    for j in range(p):
        if len(kept) < rank and (norm := np.linalg.norm(rest[:, j])) > error[j]:
            kept.append(j)
            direction = rest[:, j] / norm
            overlap = direction @ rest[:, j:]
            error[j:] = np.hypot(error[j:], overlap / norm)
            rest[:, j:] -= np.outer(direction, overlap)
    return np.array(kept, dtype=int)


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class LeastSquaresSummary(Summary):
    """The table of coefficients, with the fit's overall statistics."""

    residual_sd: float
    r_squared: float
    model_df: int

    @property
    def adjusted_r_squared(self) -> float:
        return 1 - (1 - self.r_squared) * (1 + self.model_df / self.df) if self.df > 0 else np.nan

    @property
    def f_statistic(self) -> Any:
        """F for the hypothesis that only the constant matters."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.float64(self.r_squared) * self.df / ((1 - self.r_squared) * self.model_df)

    @property
    def notes(self) -> list[str]:
        return [
            *super().notes,
            f"Residual SD {self.residual_sd:.5g} on {self.df:g} degrees of freedom",
            f"R² {self.r_squared:.5f}, adjusted {self.adjusted_r_squared:.5f}; "
            f"F {self.f_statistic:.5g} on {self.model_df} and {self.df:g}",
        ]
