"""Quantile regression."""

from typing import Any

import numpy as np

from optmodels import measures, validation
from optmodels.arrays import EPS, ROUNDING, TINY, Array, denoised, excess, or_one
from optmodels.fits.quantile import QuantileFit
from optmodels.models.base import Model
from optmodels.models.box_qp import BoxQP
from optmodels.solution import Certificate, Solution

# Rounding may excuse no more than this share of y's spread, however large the coefficients.
MOST_NOISE = 1e-4
# Rows from which the middle of y is estimated.
SAMPLE = 1001


class QuantileRegression(Model):
    """Minimise Σ sᵢρ_τ(yᵢ − xᵢ·b − b₀) + lam·‖b‖₁, where ρ_τ(r) = max(τr, (τ − 1)r).

    Parameters
    ----------
    X : (n, p) dense or sparse
    y : (n,)
    tau
        The quantile, strictly between 0 and 1.
    lam
        The L1 penalty; scikit-learn's alpha is lam / n.
    sample_weight : (n,), optional
        How many times each row counts.
    intercept
        Whether to fit b₀, which is never penalised.

    Examples
    --------
    >>> import optmodels as om
    >>> om.solve(om.QuantileRegression([[0], [1], [2], [3], [4]], [1, 3, 5, 7, 90])).coef
    array([2.])
    """

    tunable = ("lam", "tau")
    needs_dual = True

    def __init__(
        self,
        X: Any,
        y: Any,
        tau: float = 0.5,
        lam: float = 0.0,
        *,
        sample_weight: Any = None,
        intercept: bool = True,
    ) -> None:
        numbers = self._tuned(tau=tau, lam=lam)
        self.tau, self.lam = numbers.values()
        self.intercept = validation.flag("intercept", intercept)
        self._take_rows(X, y, sample_weight, validation.unread_matrix, self.intercept)
        self.y = validation.vector("y", y, self.X.shape[0])
        self.design = design = self._design(self.sample_weight, self.intercept)
        self.rows = np.flatnonzero(design.weights) if design.weighted else np.arange(design.n)
        # One of y's own values, from near its middle, goes into the intercept: that is exact.
        sample = self.y[self.rows[:: len(self.rows) // SAMPLE + 1]]
        self.baseline = (
            float(np.partition(sample, len(sample) // 2)[len(sample) // 2]) * self.intercept
        )
        self._options = numbers | {"intercept": intercept}

    @property
    def problem(self) -> BoxQP:
        """The dual: maximise y·a with (τ − 1)s ≤ a ≤ τs, Σa = 0 and |Xᵀa| ≤ lam."""
        rows, weighted = self.rows, self.design.weighted
        s, y = (
            (self.design.weights[rows], self.y[rows]) if weighted else (self.design.weights, self.y)
        )
        return BoxQP(
            y - self.baseline,
            (self.tau - 1) * s,
            self.tau * s,
            rows,
            np.zeros(len(rows), np.int8),
            np.zeros(1),
        )

    @property
    def spread(self) -> float:
        """The mean size of y about its middle."""
        return (
            float(np.abs(self.y - self.baseline) @ self.design.weights / self.design.total) or 1.0
        )

    @property
    def unit(self) -> float:
        return self.spread * super().unit

    @property
    def measures(self) -> dict[str, Any]:
        tau = self.tau
        return {
            "pinball": measures.RowWise(lambda y, f: (y - f) * (tau - (y < f))),
            **super().measures,
        }

    def default_grid(self) -> dict[str, Array]:
        """From a penalty at which every coefficient is zero."""
        box, design = self.problem, self.design
        e = box.target - (box.best_levels(box.target) if self.intercept else 0.0)
        a = np.where(e > 0, box.upper, np.where(e < 0, box.lower, 0.0))
        a = box.feasible(a) if self.intercept else a
        top = np.abs(design.tdot(box.by_row(a, design.n))).max() or 1.0
        return {"lam": 1.001 * top * np.geomspace(1, 1e-3 if design.n > design.p else 3e-2, 30)}

    def dual_of(self, fit: Any) -> Array:
        return fit.multipliers["residual"][self.rows]

    def blur(self, fit: Any) -> float:
        return EPS**0.5 * fit.certificate.tol * self.spread * self.design.total

    def judge(self, solution: Solution, tol: float) -> QuantileFit:
        design, box, b = self.design, self.problem, solution.coef
        a = (
            box.feasible(solution.dual)
            if self.intercept
            else np.clip(solution.dual, box.lower, box.upper)
        )
        v, f = box.by_row(a, design.n) if design.weighted else a, design.dot(b)
        e, centre = (
            box.target - (f[box.rows] if design.weighted else f),
            design.centre @ b - self.baseline,
        )
        spread, root = self.spread, design.total**0.5
        noise = min(4 * ROUNDING * (design.norms @ np.abs(b) / root + spread), MOST_NOISE * spread)
        if solution.intercept is None:
            level = box.best_levels(e)[0] if self.intercept else 0.0
        else:
            level = solution.intercept + centre
            noise += 2 * EPS * (np.abs(design.centre) @ np.abs(b) + abs(self.baseline))
        e -= level
        e[np.abs(e) <= noise] = 0.0
        loss = np.maximum(box.upper * e, box.lower * e).sum()
        objective = loss + self.lam * np.abs(b).sum()
        # What is left of Xᵀa beyond the penalty makes the dual point infeasible. Its size is a
        # residual, and its product with b, the first-order cost of mending it, joins the gap.
        pull, sizes = (
            design.tdot(v),
            design.norms * np.sqrt(a**2 @ (1 / (box.upper - box.lower))) + TINY,
        )
        beyond = excess(denoised(pull, self.lam), 4 * ROUNDING * sizes)
        terms = {
            "rows' complementarity": max(loss - a @ e - 4 * ROUNDING * loss, 0.0),
            "penalty's complementarity": excess(
                self.lam * np.abs(b).sum() - b @ pull,
                min(4 * ROUNDING * np.abs(b) @ sizes, noise * np.abs(a).sum())
                + ROUNDING * objective,
            ),
        }
        scale = max(objective, EPS**0.5 * spread * design.total)
        residuals = {name: float(term / scale) for name, term in terms.items()}
        residuals["dual feasibility"] = float(
            (beyond / or_one(design.norms * root * min(self.tau, 1 - self.tau) ** 0.5)).max()
        )
        shortfall = float(sum(terms.values()))
        return QuantileFit(
            coef=b,
            intercept=float(level - centre) * self.intercept + 0.0,
            objective=float(objective),
            certificate=Certificate(
                shortfall / scale, float(objective - shortfall), residuals, tol
            ),
            solver=solution.solver,
            columns=self.columns,
            multipliers={"residual": v},
            tau=self.tau,
            lam=self.lam,
        )

    def _tuned(self, **numbers: Any) -> dict[str, Any]:
        return {
            name: validation.share(name, value, strict=True)
            if name == "tau"
            else validation.scalar(name, value)
            for name, value in numbers.items()
        }
