"""Twins of the support vector classifiers: the lecture's primal and dual."""

from typing import Any

import cvxpy as cp
import numpy as np

from optmodels.arrays import EPS, Array, Matrix, dense, or_one
from optmodels.builders.twin import (
    FIRST,
    MOST_ENTRIES,
    Attempt,
    Twin,
    kernel_features,
    scaled_columns,
)
from optmodels.design.matrix import scale_rows
from optmodels.models.svm import Classifier
from optmodels.solution import Solution

# The largest share of α, or of the margin, that may be taken for a solver's speck.
SPECK = 1e-5
# Caps on α are cut to this many of its units.
FAR = 1e6


def _times_columns(A: Matrix, factors: Array) -> Matrix:
    return scale_rows(A.T, factors).T


class Scaled:
    """A classifier's weighted rows in feature space, and the units of its variables.

    Attributes
    ----------
    A
        The features less `centre`, each column times its entry of `units`: β = units·u.
    size
        The unit of α, and so of the objective.
    caps
        The bounds on α in that unit; infinite for a hard margin.
    """

    def __init__(self, model: Classifier, attempt: Attempt) -> None:
        self.model, self.rows = model, np.flatnonzero(model.weights)
        self.y, caps = model.signs[self.rows], model.caps[self.rows]
        if model.linear:
            design = model.design
            A, self.centre = scaled_columns(design, np.ones(design.p), self.rows)
            spreads = design.spreads / design.total**0.5
        else:
            L = kernel_features(model)[0][self.rows]
            A, self.centre, spreads = L - L.mean(axis=0), L.mean(axis=0), L.std(axis=0)
        # α is near its cap where the classes overlap, and near 1/variance where they do not.
        separable = 1 / or_one(spreads @ spreads)
        if attempt.earlier is not None and (alpha := np.abs(attempt.earlier.dual)).any():
            self.size = float(alpha @ alpha / alpha.sum() * 10 * attempt.zoom**0.5)
        elif np.isinf(model.C) or attempt.zoom < 1:
            self.size = min(separable / attempt.zoom**2, caps.mean())
        else:
            self.size = caps.mean()
        self.units = 1 / np.sqrt(spreads**2 + 1 / self.size)
        self.A = _times_columns(A, self.units)
        self.curvature = self.units**2 / self.size
        # A cap that no α comes near changes nothing but the solver's scaling.
        self.caps = caps if np.isinf(model.C) else np.minimum(caps / self.size, FAR)

    def solution(self, alpha: Array, u: Array, level: float) -> Solution:
        """Of α and the margin's slack, whichever is smaller is a solver's speck, and so is zero."""
        model, caps = self.model, self.model.caps[self.rows]
        beyond, largest = self.y * (self.A @ u + level) - 1, np.abs(alpha).max()
        alpha = np.where(alpha < largest * np.clip(beyond, EPS, SPECK), 0.0, alpha)
        alpha = np.where(caps - alpha < largest * np.clip(-beyond, EPS, SPECK), caps, alpha)
        a = np.zeros(model.n)
        a[self.rows] = self.y * alpha
        # Where no α is at its cap, a speck of slack can cost more than widening f to remove it.
        widen = 1 + 2 * np.clip(-beyond.min(), 0.0, SPECK) * (alpha < caps / 2).all()
        return Solution("", widen * self.units * u if model.linear else None, dual=a)


def primal(model: Classifier, attempt: Attempt = FIRST) -> Twin:
    """Minimise ½‖β‖² + C·Σξ subject to y(x·β + β₀) ≥ 1 − ξ and ξ ≥ 0."""
    data = Scaled(model, attempt)
    u, level = cp.Variable(len(data.units), name="coef"), cp.Variable(name="level")
    margins = cp.multiply(data.y, data.A @ u + level)
    loss = cp.sum_squares(cp.multiply(np.sqrt(data.curvature), u)) / 2
    if np.isinf(model.C):
        constraints = {"margin": margins >= 1}
    else:
        slack = cp.Variable(len(data.y), name="slack")
        constraints = {"margin": margins >= 1 - slack, "slack": slack >= 0}
        loss += data.caps @ slack

    def recover(twin: Twin) -> Solution:
        return data.solution(twin.multipliers["margin"], u.value, level.value)

    beta = cp.multiply(data.units, u)
    coef, intercept = beta if model.linear else None, level - data.centre @ beta
    return Twin(cp.Minimize(loss), data.size, coef, intercept, recover, constraints)


def dual(model: Classifier, attempt: Attempt = FIRST) -> Twin:
    """Maximise Σα − ½ΣΣαᵢαⱼyᵢyⱼk(xᵢ, xⱼ) subject to Σαy = 0 and 0 ≤ α ≤ C.

    Where K has low rank, the double sum is written as ‖β‖² with β = Σαyφ(x).
    """
    data = Scaled(model, attempt)
    (n, rank), y = data.A.shape, data.y
    alpha = cp.Variable(n, name="alpha")
    constraints = {"balance": y @ alpha == 0, "lower": alpha >= 0}
    if np.isfinite(model.C):
        constraints["upper"] = alpha <= data.caps
    scales: dict[str, Any] = dict.fromkeys(constraints, data.size)
    pull, root = data.A.T @ cp.multiply(y, alpha), np.sqrt(data.curvature)
    # OSQP converges better on K itself, and ECOS needs a factor in any case.
    whole = attempt.solver == "osqp" and attempt.zoom == 1 and n * n <= MOST_ENTRIES
    if not whole and (model.linear or attempt.solver == "ecos" or rank < n / 2):
        v = cp.Variable(rank, name="beta")
        constraints["expansion"] = pull - cp.multiply(root, v) == 0
        scales["expansion"] = data.size / data.units
        norm_squared, u = cp.sum_squares(v), cp.multiply(1 / root, v)
    else:
        signed = dense(data.A) / root * y[:, None]
        norm_squared = cp.quad_form(alpha, cp.psd_wrap(signed @ signed.T))
        u = cp.multiply(1 / data.curvature, pull)

    def recover(twin: Twin) -> Solution:
        """The primal point is in the multipliers, where it suffers no cancellation."""
        found = constraints["expansion"].dual_value if "expansion" in constraints else u.value
        return data.solution(data.size * alpha.value, found, constraints["balance"].dual_value)

    goal = cp.Maximize(cp.sum(alpha) - norm_squared / 2)
    coef = cp.multiply(data.units, u) if model.linear else None
    return Twin(goal, data.size, coef, None, recover, constraints, scales)
