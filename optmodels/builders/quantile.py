"""Twins of quantile regression: the lecture's linear programme, and its dual."""

from typing import Any

import cvxpy as cp
import numpy as np

from optmodels.arrays import Array, or_one
from optmodels.builders.twin import FIRST, Attempt, Twin, scaled_columns
from optmodels.models.quantile import QuantileRegression
from optmodels.solution import Solution

# A coefficient this small in its own units, whose gradient is inside the penalty, is a speck.
SPECK = 1e-7


class Scaled:
    """Residuals in units of `reach`, weights in units of their mean, and b = start + units·u."""

    def __init__(self, model: QuantileRegression, attempt: Attempt) -> None:
        self.model, design, box = model, model.design, model.problem
        self.start = np.zeros(design.p) if attempt.earlier is None else attempt.earlier.coef
        left = box.target - box.pick(design.dot(self.start))
        self.level = box.best_levels(left)[0] if model.intercept else 0.0
        self.reach = np.abs(left - self.level).mean() or model.spread
        self.weight = design.total / len(box)
        self.units = self.reach / or_one(
            design.norms / design.total**0.5 + model.lam / design.total
        )
        self.A, self.centre = scaled_columns(
            design, self.units * (design.norms > 0) / self.reach, box.rows
        )
        self.y, self.lower, self.upper = (
            (left - self.level) / self.reach,
            box.lower / self.weight,
            box.upper / self.weight,
        )
        self.prices, self.unit = (
            model.lam * self.units / (self.reach * self.weight),
            self.reach * self.weight,
        )

    def solution(self, u: Array, a: Array) -> Solution:
        b = (self.start + self.units * u) * (self.model.design.norms > 0)
        b[(np.abs(b) < SPECK * self.units) & (np.abs(self.A.T @ a) < self.prices * (1 - SPECK))] = (
            0.0
        )
        return Solution("", b, dual=self.weight * a)


def primal(model: QuantileRegression, attempt: Attempt = FIRST) -> Twin:
    """Minimise τ·Σr⁺ + (1 − τ)·Σr⁻ + lam·‖b‖₁ subject to y − Xb − b₀ = r⁺ − r⁻ and r⁺, r⁻ ≥ 0."""
    data = Scaled(model, attempt)
    u = cp.Variable(model.design.p, name="coef")
    level = cp.Variable(name="level") if model.intercept else cp.Constant(0.0)
    above, below = (cp.Variable(len(data.y), name=name) for name in ("above", "below"))
    constraints = {
        "residual": data.y - data.A @ u - level - above + below == 0,
        "above": above >= 0,
        "below": below >= 0,
    }
    loss = data.upper @ above - data.lower @ below
    if model.lam:
        loss += data.prices @ cp.abs(data.start / data.units + u)

    def recover(twin: Twin) -> Solution:
        return data.solution(u.value, constraints["residual"].dual_value)

    step = cp.multiply(data.units * (model.design.norms > 0), u)
    intercept = (
        data.reach * level
        + data.level
        + model.baseline
        - data.centre @ step
        - model.design.centre @ data.start
    )
    scales = dict.fromkeys(constraints, data.reach)
    return Twin(
        cp.Minimize(loss), data.unit, data.start + step, intercept, recover, constraints, scales
    )


def dual(model: QuantileRegression, attempt: Attempt = FIRST) -> Twin:
    """Maximise y·a subject to τ − 1 ≤ a ≤ τ, Σa = 0 and |Xᵀa| ≤ lam.

    The coefficients are the multipliers of the last constraint, so the twin has no `coef`.
    """
    data = Scaled(model, attempt if not model.lam else FIRST)
    a = cp.Variable(len(data.y), name="dual")
    constraints: dict[str, Any] = {"lower": a >= data.lower, "upper": a <= data.upper}
    if model.intercept:
        constraints["intercept"] = cp.sum(a) == 0
    scales: dict[str, Any] = dict.fromkeys(constraints, data.weight)
    pull = data.A.T @ a
    columns = (
        {"plus": pull <= data.prices, "minus": -pull <= data.prices}
        if model.lam
        else {"coef": pull == 0}
    )

    def recover(twin: Twin) -> Solution:
        first, *second = (constraint.dual_value for constraint in columns.values())
        return data.solution(first - sum(second), a.value)

    scales |= dict.fromkeys(columns, data.unit / data.units)
    return Twin(
        cp.Maximize(data.y @ a), data.unit, None, None, recover, constraints | columns, scales
    )
