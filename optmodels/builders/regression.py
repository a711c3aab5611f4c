"""Twins of least squares, ridge and the LASSO."""

from functools import partial
from typing import Any

import cvxpy as cp
import numpy as np

from optmodels.arrays import ROUNDING, Array, or_one
from optmodels.builders.twin import FIRST, Attempt, Twin, scaled_columns
from optmodels.design.matrix import Design
from optmodels.design.products import scale_rows
from optmodels.design.regression import Regression
from optmodels.models.least_squares import LeastSquares
from optmodels.models.penalised import Lasso, Ridge
from optmodels.models.squared_loss import SquaredLoss, residual
from optmodels.solution import Solution

# A twin's unit of residuals is this share of ‖y‖, so that its objective is seldom below one.
RESOLUTION = 0.1
# From this zoom on, a least-squares correction is among a solver's last, and is preconditioned.
FINE = 1e-3


class Scaled:
    """A regression in scaled variables: b = units·(anchor + u), and RSS = size²·loss(u).

    The anchor is zero but for a repeated attempt. `reach` is the largest useful size of a
    coefficient, unless `units` gives them all, and `ridge` adds ridge·‖b‖² to the loss.
    """

    def __init__(
        self,
        data: Regression,
        attempt: Attempt,
        reach: float = np.inf,
        ridge: float = 0.0,
        units: Array | None = None,
    ) -> None:
        self.data, self.attempt, self.ridge = data, attempt, ridge
        size, norms = response_size(data), data.design.norms
        if units is None:
            units = np.minimum(size / or_one(np.sqrt(norms**2 + ridge)), reach) * (norms > 0)
            units *= data.y_norms.any()
        else:
            size = response_size(data, (units * np.sqrt(norms**2 + ridge)).max())
        self.size, self.units = size * attempt.zoom, units * attempt.zoom
        start = 0.0 if attempt.earlier is None else np.transpose(attempt.earlier.coef)
        self.anchor = np.transpose(start / or_one(self.units) * (self.units > 0))

    def fit(self, u: Any, *, as_norm: bool = False) -> tuple[Any, Any, Any]:
        """The loss, the coefficients and the intercept at u.

        `as_norm` lets a conic solver have the loss's root, which is better scaled for it.
        """
        data, design = self.data, self.data.design
        rows, tail = np.flatnonzero(design.weights), u.shape[1:]
        root, units = np.sqrt(design.weights[rows]), self.units.reshape(-1, *[1] * len(tail))
        A, centre = scaled_columns(design, self.units / self.size, rows, len(data.Y))
        start = np.zeros(u.shape) if self.attempt.earlier is None else units * self.anchor
        before = (design.dot(start).T - data.Y.reshape(*tail, -1))[..., rows] * root / self.size
        change, step = scale_rows(A, root) @ u, cp.multiply(units, u)
        intercept: Any = cp.Constant(np.zeros(tail))
        if design.centred:
            level = cp.Variable(tail, name="level") / np.sqrt(design.total)
            change += root[:, None] @ cp.reshape(level, (1, *tail), order="C")
            intercept = data.intercepts(start.T).reshape(tail) + self.size * level - centre @ step
        change, before = cp.vec(change, order="F"), before.ravel()
        if self.ridge:
            weight = np.sqrt(self.ridge) / self.size
            change = cp.hstack([change, weight * cp.vec(step, order="F")])
            before = np.r_[before, weight * start.ravel("F")]
        if as_norm and self.attempt.solver == "ecos" and self.attempt.earlier is None:
            return cp.norm(before + change), start + step, intercept
        return self.squares(before, change), start + step, intercept

    def axes(self) -> Array:
        """Directions of u that move the fit equally, and at right angles, for dense data.

        Solvers damp their steps, and so cannot follow a direction that moves the fit by 1e-8.
        """
        design = self.data.design
        A = scale_rows(design.rows(slice(None)), np.sqrt(design.weights)) * self.units / self.size
        _, values, Vt = np.linalg.svd(A, full_matrices=False)
        return Vt.T * ((values > ROUNDING * len(values) * values[0]) / or_one(values))

    def squares(self, before: Array, change: Any) -> Any:
        """‖before + change‖², multiplied out in a correction so that `before` cannot swamp it."""
        if self.attempt.earlier is None:
            return cp.sum_squares(before + change)
        return cp.sum_squares(change) + 2 * before @ change + before @ before


def response_size(data: Regression, least: float = 0.0) -> float:
    return RESOLUTION * max(float(np.linalg.norm(data.y_norms)), least) or 1.0


def _least_norm(model: SquaredLoss, twin: Twin) -> Solution:
    """Solvers leave whatever part of b the fit cannot see; the optimum has none."""
    b, factor = np.array(twin.coef.value), model.regression.factor()
    if factor is not None and factor.basis is not None:
        b = factor.basis @ (factor.basis.T @ b)
    return Solution("", b)


def least_squares(model: LeastSquares, attempt: Attempt = FIRST) -> Twin:
    """Minimise ‖Xb − y‖²."""
    data, design = model.regression, model.design
    constant = None if model.intercept else design.constant_column
    if constant is not None:  # an intercept written into X: centre the other columns against it
        data = Regression(Design(design.X, design.weights, centred=True), data.raw.T)
    scaled = Scaled(data, attempt)
    if attempt.zoom > FINE or design.sparse:
        u = cp.Variable(model.coef_shape, name="coef")
    else:
        axes = scaled.axes()
        u = axes @ cp.Variable((axes.shape[1], *model.coef_shape[1:]), name="coef")
    loss, coef, intercept = scaled.fit(u, as_norm=True)
    if constant is not None:
        pick = np.eye(design.p, 1, -constant) / design.means[constant]
        coef += pick @ cp.reshape(intercept, (1, *u.shape[1:]), order="C")
        intercept = cp.Constant(np.zeros(u.shape[1:]))
    return Twin(cp.Minimize(loss), scaled.size**2, coef, intercept, partial(_least_norm, model))


def ridge(model: Ridge, attempt: Attempt = FIRST) -> Twin:
    """Minimise ‖Xb − y‖² + lam‖b‖², or ‖Xb − y‖² subject to ‖b‖² ≤ budget."""
    u, budget = cp.Variable(model.coef_shape, name="coef"), model.budget
    radius = np.inf if budget is None else np.sqrt(budget)
    scaled = Scaled(model.regression, attempt, radius, model.lam or 0.0)
    loss, coef, intercept = scaled.fit(u, as_norm=budget is None)
    ball, scale = {}, or_one(budget or 0.0) * attempt.zoom
    if budget is not None:
        units = scaled.units / or_one(radius) / attempt.zoom
        size = scaled.squares(units * scaled.anchor, cp.multiply(units, u))
        ball["budget"] = attempt.zoom * size <= 1 / attempt.zoom

    def recover(twin: Twin) -> Solution:
        b = _least_norm(model, twin).coef
        return Solution("", b * min(1.0, radius / or_one(np.linalg.norm(b))))

    return Twin(
        cp.Minimize(loss), scaled.size**2, coef, intercept, recover, ball, {"budget": scale}
    )


def split_lasso(model: Lasso, attempt: Attempt = FIRST) -> Twin:
    """The LASSO as a QP: with b = b⁺ − b⁻ and b⁺, b⁻ ≥ 0, the L1 norm is the linear Σ(b⁺ + b⁻)."""
    scaled = _scaled_lasso(model, attempt)
    up, down = (cp.Variable(model.design.p, name=name) for name in ("plus", "minus"))
    plus, minus = np.maximum(scaled.anchor, 0) + up, np.maximum(-scaled.anchor, 0) + down
    return _lasso(model, scaled, up - down, plus + minus, {"plus": plus >= 0, "minus": minus >= 0})


def norm_lasso(model: Lasso, attempt: Attempt = FIRST) -> Twin:
    """The LASSO with the L1 norm as it is written."""
    scaled, u = _scaled_lasso(model, attempt), cp.Variable(model.design.p, name="coef")
    return _lasso(model, scaled, u, cp.abs(scaled.anchor + u), {})


def _scaled_lasso(model: Lasso, attempt: Attempt) -> Scaled:
    reach = response_size(model.regression) ** 2 / model.lam if model.lam else np.inf
    return Scaled(model.regression, attempt, reach if model.budget is None else model.budget)


def _lasso(
    model: Lasso, scaled: Scaled, u: Any, magnitude: Any, constraints: dict[str, Any]
) -> Twin:
    budget, units = model.budget, scaled.units
    loss, coef, intercept = scaled.fit(u)
    scales = dict.fromkeys(constraints, or_one(units))
    if budget is None:
        loss += ((model.lam or 0.0) / scaled.size**2 * units) @ magnitude
    else:
        scales["budget"] = scale = units.max() or 1.0
        constraints["budget"] = (units / scale) @ magnitude <= budget / scale

    def recover(twin: Twin) -> Solution:
        """Solvers leave specks where the optimum has zeros."""
        b = np.array(twin.coef.value)
        lam = max(float(twin.multipliers["budget"]), 0.0) if model.lam is None else model.lam
        gradient = residual(model.regression, b[None], None).gradients[0]
        b[model.penalty.step(b, gradient, lam, model.design.norms) == 0] = 0.0
        if budget is not None:
            b *= min(1.0, budget / or_one(np.abs(b).sum()))
        return Solution("", b)

    return Twin(cp.Minimize(loss), scaled.size**2, coef, intercept, recover, constraints, scales)
