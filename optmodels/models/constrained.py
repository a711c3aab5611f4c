"""Least squares under linear constraints."""

from dataclasses import replace
from typing import Any, Self

import numpy as np

from optmodels import validation
from optmodels.arrays import ROUNDING, TINY, Array, denoised, excess, or_one
from optmodels.caching import cached_property
from optmodels.fits.base import Fit
from optmodels.models.constraints import Constraints
from optmodels.models.squared_loss import (
    NEGLIGIBLE,
    Residual,
    SquaredLoss,
    residual,
)
from optmodels.solution import Solution

NO_BOUND = "no dual bound along a direction that neither the data nor a bound limits"


class ConstrainedLeastSquares(SquaredLoss):
    """Minimise RSS + ridge·‖b‖² subject to any mix of linear constraints; among ties, ‖b‖.

    Parameters
    ----------
    X, y, sample_weight, intercept
        As for `Ridge`. The intercept is not constrained.
    equality, inequality
        Pairs (C, d) for Cb = d, and (G, h) for Gb ≤ h. Redundant rows are welcome.
    lower, upper
        A number, one per column, or a dict by column name; they may be infinite.
    l1_budget
        A bound on ‖b‖₁.

    `fit.multipliers` has an entry under each of these names that was given. They enter the
    Lagrangian as ν·(Cb − d) + μ·(Gb − h) + ..., and all but ν are ≥ 0.

    Examples
    --------
    >>> import optmodels as om
    >>> model = om.ConstrainedLeastSquares(
    ...     [[1, 0], [0, 1]], [0.9, 0.3], equality=([[1, 1]], [1]), lower=0, upper=0.75
    ... )
    >>> om.solve(model).coef
    array([0.75, 0.25])
    """

    tunable = ("ridge", "l1_budget")
    tuned_by_default = False
    may_lack_optimum = True
    needs_dual = True
    _derived = ("constraints", "curvature", "units", "unit")

    def __init__(
        self,
        X: Any,
        y: Any,
        *,
        equality: Any = None,
        inequality: Any = None,
        lower: Any = None,
        upper: Any = None,
        l1_budget: float | None = None,
        ridge: float = 0.0,
        sample_weight: Any = None,
        intercept: bool = False,
    ) -> None:
        numbers = self._tuned(ridge=ridge, l1_budget=l1_budget)
        self.ridge, self.l1_budget = numbers.values()
        self._take_data(X, y, sample_weight, intercept)
        self._linear = linear = Constraints.read(self.columns, equality, inequality, lower, upper)
        split = linear.equalities
        self._options = numbers | {
            "equality": equality and (linear.rows[:split], linear.limits[:split]),
            "inequality": inequality and (linear.rows[split:], linear.limits[split:]),
            "lower": None if lower is None else linear.lower,
            "upper": None if upper is None else linear.upper,
            "intercept": intercept,
        }

    @cached_property
    def constraints(self) -> Constraints:
        return replace(self._linear, budget=np.inf if self.l1_budget is None else self.l1_budget)

    @cached_property
    def curvature(self) -> Array:
        """Each column's norm, with the ridge term's share."""
        return np.sqrt(self.design.norms**2 + self.ridge)

    @cached_property
    def units(self) -> Array:
        """The size to expect of each coefficient."""
        curvature = self.curvature
        return self.constraints.units(self.regression.y_norms * (curvature > 0) / or_one(curvature))

    @cached_property
    def unit(self) -> float:
        """The size of the residual: that of y, unless the constraints force more."""
        return max(super().unit, float((self.units * self.curvature).max())) or 1.0

    def default_grid(self) -> dict[str, Array]:
        return {"ridge": self.ridge_grid()[::4]}

    def dual_of(self, fit: Any) -> Array:
        """The rows' multipliers, then the budget's; those of the bounds follow from them."""
        found = fit.multipliers
        return np.r_[
            found.get("equality", []), found.get("inequality", []), found.get("l1_budget", 0)
        ]

    def blur(self, fit: Fit) -> float:
        """Points that miss a constraint by a rounding error differ by its multiplier times that."""
        terms = np.abs(self.constraints.rows) @ np.abs(fit.coef)
        return super().blur(fit) + float(ROUNDING * np.abs(self.dual_of(fit)[:-1]) @ terms)

    def judge(self, solution: Solution, tol: float) -> Fit:
        b, limits, units = solution.coef, self.constraints, self.units
        given = None if solution.intercept is None else np.array([solution.intercept])
        at = replace(residual(self.regression, b[None], given), y_norms=np.array([self.unit]))
        nu = np.where(limits.is_equality, solution.dual[:-1], np.maximum(solution.dual[:-1], 0.0))
        lam = max(solution.dual[-1], 0.0) if self.l1_budget is not None else 0.0
        objective = at.squares[0] + self.ridge * b @ b

        # The force that the L1 norm and the bounds must balance, and what is left when they have.
        force = 2 * (at.gradients[0] - self.ridge * b) - nu @ limits.rows
        size, curvature = max(at.y_norms[0], objective**0.5), self.curvature
        sizes = 2 * size * np.where(curvature > 0, curvature, size / units)
        sizes += (pushes := np.abs(nu) @ np.abs(limits.rows) + lam)
        noise = 2 * self.design.norms * at.noise[0] + ROUNDING * sizes
        held = force - np.clip(force, np.where(b > 0, lam, -lam), np.where(b < 0, -lam, lam))
        below, above = (
            np.maximum(-held, 0) * (b <= limits.lower),
            np.maximum(held, 0) * (b >= limits.upper),
        )
        left = denoised(held + below - above, 4 * ROUNDING * pushes)

        terms = np.abs(limits.rows) @ np.abs(b) + np.abs(limits.limits)
        terms += ROUNDING**0.25 * np.abs(limits.rows) @ units
        over = limits.rows @ b - limits.limits
        over = denoised(over, ROUNDING * terms)
        spent = np.abs(b).sum()
        unused = 0.0 if self.l1_budget is None else self.l1_budget - spent
        unused = denoised(unused, ROUNDING * spent)
        outside = np.maximum(np.maximum(limits.lower - b, b - limits.upper), 0.0)
        violations = [
            np.where(limits.is_equality, np.abs(over), over) / or_one(terms),
            outside / (np.abs(b) + units),
            [max(-unused, 0.0) / (spent + TINY)],
        ]
        slack = np.abs(nu) @ np.abs(over) + lam * abs(unused)
        gap = np.array([slack + self._descent(b, at, left, noise, objective)])
        audit = at.audit(self.ridge * b @ b, gap, {}, NO_BOUND)
        audit.residuals.update(
            feasibility=np.array([np.concatenate(violations).max()]),
            stationarity=np.array([(excess(left, noise) / or_one(sizes)).max()]),
            complementarity=slack / (audit.scale + TINY**0.5),
        )
        return Fit(
            coef=b,
            intercept=float(at.intercepts[0]),
            objective=float(audit.objective[0]),
            certificate=audit.certificate(0, tol),
            solver=solution.solver,
            columns=self.columns,
            multipliers=limits.named(nu, below, above, lam),
        )

    def _descent(
        self, b: Array, at: Residual, left: Array, noise: Array, objective: float
    ) -> float:
        """A bound on how far the Lagrangian can fall, given its gradient `left`; NaN if none."""
        limits, real = self.constraints, excess(left, noise)
        if not real.any():
            return 0.0
        reach = np.minimum(
            np.where(left > 0, limits.upper - b, b - limits.lower), 2 * limits.budget
        )
        bounds = [
            real[real > 0] @ np.abs(reach[real > 0]),
            excess(objective**0.5, at.noise[0]) ** 2,
        ]
        if self.ridge:
            bounds.append(real @ real / (4 * self.ridge))
        factor = (
            self.regression.factor(self.ridge) if min(bounds) > NEGLIGIBLE * objective else None
        )
        if factor is not None:
            unseen = (
                np.zeros(len(b))
                if factor.basis is None
                else left - factor.basis @ (left @ factor.basis)
            )
            if self.ridge or not excess(unseen, np.linalg.norm(noise)).any():
                fall = excess(np.linalg.norm(factor.whiten(left / 2)), at.noise[0]) ** 2
                bounds.append(fall + (unseen @ unseen / (4 * self.ridge) if self.ridge else 0.0))
            elif np.isinf(bounds[0]) and min(bounds) > NEGLIGIBLE * at.y_norms[0] ** 2:
                return np.nan
        return float(min(bounds))

    def _with(self, **attributes: Any) -> Self:
        """What has been worked out depends on the tunable numbers."""
        other = super()._with(**attributes)
        for name in self._derived:
            vars(other).pop(name, None)
        return other

    def _tuned(self, **numbers: Any) -> dict[str, Any]:
        return {
            name: None if value is None and name == "l1_budget" else validation.scalar(name, value)
            for name, value in numbers.items()
        }
