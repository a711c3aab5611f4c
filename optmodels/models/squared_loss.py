"""What the linear models with squared loss share: their data, and the residual at a point."""

from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np

from optmodels import validation
from optmodels.arrays import EPS, ROUNDING, TINY, Array, excess, is_lazy
from optmodels.design.condensed import Condensed, CondensedRegression
from optmodels.design.matrix import Design
from optmodels.design.regression import Regression
from optmodels.fits.base import Fit
from optmodels.models.base import Model
from optmodels.solution import Audit

# A relative gap so small that a sharper, dearer bound is not worth computing.
NEGLIGIBLE = 1e-13


@dataclass
class Residual:
    """The squared loss at some points, one entry or row for each.

    Attributes
    ----------
    gradients, squares
        X̃ᵀSr and rᵀSr, where r is the residual under the best intercept.
    noise
        The norm of r's rounding error.
    level, drift
        How far the given intercept is above the best, and the norm that this adds to r.
    """

    intercepts: Array
    gradients: Array
    squares: Array
    noise: Array
    level: Array
    drift: Array
    y_norms: Array

    def audit(
        self, penalty: Any, shortfall: Array, residuals: dict[str, Array], note: str = ""
    ) -> Audit:
        """Add the intercept's share to a certificate for the coefficients.

        `residuals` are in the units of y. An objective below the rounding error of ‖y‖² counts as
        that much when the gap is made relative, so that an exact fit can be judged.
        """
        objective = self.squares + self.drift**2 + penalty
        scale = np.maximum(objective, EPS * self.y_norms**2)
        unit = self.y_norms + TINY**0.5
        relative = {name: value / unit for name, value in residuals.items()}
        relative["intercept"] = self.drift / unit
        return Audit(objective, shortfall + self.drift**2, scale, relative, note)


class SquaredLoss(Model):
    """A model whose loss is RSS = Σ sᵢ(xᵢ·b + b₀ − yᵢ)²."""

    def _take_data(
        self, X: Any, y: Any, sample_weight: Any, intercept: Any, *, several: bool = False
    ) -> None:
        self.intercept = validation.flag("intercept", intercept)
        if is_lazy(X):
            from optmodels.blocks.cluster import Cluster

            read = partial(_numbers, several)
            X = Condensed.of(Cluster.of(X, self.intercept, read, y=y, sample_weight=sample_weight))
        if isinstance(X, Condensed):
            self.design: Design = (design := self._take_condensed(X, self.intercept))
            self.y = design.responses.reshape(-1, *X.y_shape)
            self.regression: Regression = CondensedRegression(design)
            return
        self._take_rows(X, y, sample_weight, validation.unread_matrix, self.intercept)
        self.y = validation.vector("y", y, self.X.shape[0], several=several)
        self.design = self._design(self.sample_weight, self.intercept)
        self.regression = Regression(self.design, self.y)

    def afresh(self) -> Self:
        return self._with(regression=self.regression.afresh())

    def fitted(self, fit: Fit) -> Array:
        return self.design.dot(fit.coef)

    @property
    def unit(self) -> float:
        return float(np.linalg.norm(self.regression.y_norms))

    def blur(self, fit: Fit) -> float:
        noise = np.linalg.norm(self.regression.noise(fit.coef.reshape(self.design.p, -1).T))
        return float(noise * (noise + 2 * fit.objective**0.5) + EPS * self.unit**2)

    def ridge_grid(self) -> Array:
        """Penalties from one that leaves little of any fit to one that hardly changes it."""
        squares = self.design.norms[self.design.norms > 0] ** 2
        top, bottom = (10 * squares.sum(), 1e-5 * squares.min()) if len(squares) else (1.0, 1e-6)
        return np.geomspace(top, bottom, 100)

    @property
    def sums_of_squares(self) -> Array | None:
        return self.y


def _numbers(several: bool, y: Any, weights: Array) -> tuple[Array, Array]:
    return validation.vector("y", y, len(weights), several=several), weights


def residual(data: Regression, B: Array, intercepts: Any, keep: Array | None = None) -> Residual:
    """The loss at the rows of B; `intercepts` of None are the best ones."""
    design = data.design
    gradients, squares = data.gradients(B, keep)
    best = data.intercepts(B)
    if intercepts is None:
        intercepts, level = best, np.zeros(len(B))
        drift = level
    else:
        level = intercepts - best
        rounding = ROUNDING * (np.abs(data.y_centre) + np.abs(B) @ np.abs(design.centre))
        drift = excess(level, rounding) * design.total**0.5
    return Residual(intercepts, gradients, squares, data.noise(B), level, drift, data.y_norms)


def ridge_conditions(data: Regression, B: Array, at: Residual, lams: Array) -> tuple[Array, Array]:
    """The duality gap and the stationarity residual of RSS + lam‖b‖², for each row of B.

    The gap is what a Newton step would gain. Where lam is large enough, ‖gradient‖²/lam
    bounds it with no need for a factorisation. NaN means that there is no bound.
    """
    gaps, stationarity = np.empty((2, len(B)))
    for i, (b, lam) in enumerate(zip(B, lams.tolist(), strict=True)):
        slope, objective, curvature = at.gradients[i], float(at.squares[i]), data.design.norms
        if lam:
            slope, objective = slope - lam * b, objective + lam * float(b @ b)
            curvature = np.sqrt(curvature**2 + lam)
        else:  # a column that varies only within its own rounding has no rank, and so no slope
            slope = slope * (curvature > data.column_noise)
        noise = float(at.noise[i]) + ROUNDING * objective**0.5
        stationarity[i] = max((np.abs(slope) / (curvature + TINY**0.5)).max() - noise, 0.0)
        gap = max(objective**0.5 - noise, 0.0) ** 2  # zero is always a bound
        if lam:
            gap = min(gap, float(slope @ slope) / lam)
        if gap > NEGLIGIBLE * objective:
            if (factor := data.factor(lam)) is not None:
                step = factor.whiten(slope)
                gap = max(float(step @ step) ** 0.5 - noise, 0.0) ** 2
                if lam and factor.basis is not None:
                    gap += lam * np.sum((b - factor.basis @ (b @ factor.basis)) ** 2)
            elif not lam and gap > EPS**1.5 * at.y_norms.max() ** 2:
                gap = np.nan
        gaps[i] = gap
    return gaps, stationarity
