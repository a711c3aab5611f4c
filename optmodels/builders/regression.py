"""Twins of least squares, ridge and the LASSO."""

from dataclasses import dataclass
from typing import Any

import cvxpy as cp
import numpy as np

from optmodels.arrays import Array, or_one
from optmodels.builders.twin import Twin, scaled_columns
from optmodels.design.matrix import Design, scale_rows
from optmodels.design.regression import Regression
from optmodels.models.least_squares import LeastSquares
from optmodels.models.penalised import Lasso, Ridge
from optmodels.models.squared_loss import SquaredLoss
from optmodels.solution import Solution


@dataclass
class Scaled:
    """A regression in the variable u, where b = units·u and the response has unit size.

    `error` is the weighted residual over `size`, so RSS = size²·‖error‖².
    """

    error: Any
    coef: Any
    intercept: Any
    size: float


def response_size(data: Regression) -> float:
    """The unit of residuals: small enough that an objective is of order one or more."""
    return float(np.linalg.norm(data.y_norms)) / RESOLUTION or 1.0


RESOLUTION = 10.0


def scaled(data: Regression, u: Any, units: Array, size: float) -> Scaled:
    design = data.design
    rows = np.flatnonzero(design.weights)
    root = np.sqrt(design.weights[rows])
    A, centre = scaled_columns(design, units / size, rows)
    column = (-1, *[1] * (u.ndim - 1))
    y = (data.Y[:, rows] * root / size).T.reshape(len(rows), *u.shape[1:])
    error, coef = scale_rows(A, root) @ u - y, cp.multiply(units.reshape(column), u)
    intercept: Any = cp.Constant(np.zeros(u.shape[1:]))
    if design.centred:
        level = cp.Variable(u.shape[1:], name="level") / np.sqrt(design.total)
        error += cp.multiply(root.reshape(column), cp.reshape(level, (1, -1)[: u.ndim], order="C"))
        intercept = data.y_centre.reshape(u.shape[1:]) + size * level - centre @ coef
    return Scaled(error, coef, intercept, size)


def plain(twin: Twin) -> Solution:
    return Solution("", np.array(twin.coef.value))


def least_squares(model: LeastSquares, conic: bool = False) -> Twin:
    """Minimise ‖Xb − y‖²."""
    data, design = model.regression, model.design
    constant = None if model.intercept else design.constant_column
    if constant is not None:  # an intercept written into X: centre the other columns against it
        data = Regression(Design(model.X, model.sample_weight, centred=True), model.y)
    size = response_size(data)
    u = cp.Variable((design.p, *model.y.shape[1:]), name="coef")
    fit = scaled(data, u, size / or_one(data.design.norms) * (data.design.norms > 0), size)
    coef, intercept = fit.coef, fit.intercept
    if constant is not None:
        pick = np.eye(design.p, 1, -constant) / design.means[constant]
        coef += cp.reshape(pick @ cp.reshape(intercept, (1, -1), order="C"), u.shape, order="C")
        intercept = cp.Constant(np.zeros(u.shape[1:]))

    def recover(twin: Twin) -> Solution:
        """Solvers return any minimiser; the model asks for the one of least norm."""
        b, factor = np.array(twin.coef.value), model.regression.factor()
        if factor is not None and factor.basis is not None:
            b = factor.basis @ (factor.basis.T @ b)
        return Solution("", b)

    return Twin(cp.Minimize(squares(fit.error, conic)), size**2, coef, intercept, recover)


def squares(error: Any, conic: bool) -> Any:
    """‖error‖², or for a conic solver ‖error‖, which has the same minimiser and is better scaled."""
    return cp.norm(cp.vec(error, order="C")) if conic else cp.sum_squares(error)


def ridge(model: Ridge, conic: bool = False) -> Twin:
    """Minimise ‖Xb − y‖² + lam‖b‖², or ‖Xb − y‖² subject to ‖b‖² ≤ budget."""
    size, norms = response_size(model.regression), model.design.norms
    u = cp.Variable(model.design.p, name="coef")
    if model.budget is None:
        units = size / or_one(np.sqrt(norms**2 + model.lam)) * (norms > 0)
        fit = scaled(model.regression, u, units, size)
        error = cp.hstack([fit.error, np.sqrt(model.lam) / size * fit.coef])
        return Twin(cp.Minimize(squares(error, conic)), size**2, fit.coef, fit.intercept, plain)
    radius = np.sqrt(model.budget)
    fit = scaled(model.regression, u, _within(model, radius, size), size)
    ball = {"budget": cp.norm(fit.coef / or_one(radius)) <= float(radius > 0)}

    def recover(twin: Twin) -> Solution:
        b = np.array(twin.coef.value)
        return Solution("", b * min(1.0, radius / or_one(np.linalg.norm(b))))

    goal = cp.Minimize(cp.sum_squares(fit.error))
    # Near the sphere, ‖b‖² − budget is 2·budget times ‖b‖/radius − 1.
    return Twin(goal, size**2, fit.coef, fit.intercept, recover, ball, {"budget": or_one(2 * model.budget)})


def _within(model: SquaredLoss, radius: float, size: float) -> Array:
    """How large each coefficient can usefully be, under a budget."""
    return np.minimum(size / or_one(model.design.norms), radius) * (model.design.norms > 0)


def split_lasso(model: Lasso, conic: bool = False) -> Twin:
    """The LASSO as a QP: with b = b⁺ − b⁻ and b⁺, b⁻ ≥ 0, the L1 norm is the linear Σ(b⁺ + b⁻)."""
    plus, minus = (cp.Variable(model.design.p, name=name) for name in ("plus", "minus"))
    return _lasso(model, plus - minus, plus + minus, {"plus": plus >= 0, "minus": minus >= 0})


def norm_lasso(model: Lasso, conic: bool = False) -> Twin:
    """The LASSO with the L1 norm as it is written."""
    u = cp.Variable(model.design.p, name="coef")
    return _lasso(model, u, cp.abs(u), {})


def _lasso(model: Lasso, u: Any, magnitude: Any, constraints: dict[str, Any]) -> Twin:
    size, budget, norms = response_size(model.regression), model.budget, model.design.norms
    if budget is None:
        units = _within(model, size**2 / model.lam if model.lam else np.inf, size)
    else:
        units = _within(model, budget, size)
    fit = scaled(model.regression, u, units, size)
    loss, scales = cp.sum_squares(fit.error), dict.fromkeys(constraints, or_one(units))
    if budget is None:
        loss += (model.lam / size**2 * units) @ magnitude
    else:
        constraints["budget"] = (units / or_one(budget)) @ magnitude <= 1
        scales["budget"] = or_one(budget)

    def recover(twin: Twin) -> Solution:
        """Solvers leave specks where the optimum has zeros."""
        b = np.array(twin.coef.value)
        lam = float(twin.multipliers["budget"]) if model.lam is None else model.lam
        gradient = model.residual(b[None], None).gradients[0]
        b[model.penalty.step(b, gradient, max(lam, 0.0), norms) == 0] = 0.0
        if budget is not None:
            b *= min(1.0, budget / or_one(np.abs(b).sum()))
        return Solution("", b)

    return Twin(cp.Minimize(loss), size**2, fit.coef, fit.intercept, recover, constraints, scales)
