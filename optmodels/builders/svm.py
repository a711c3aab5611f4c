"""Twins of the support vector classifiers: the lecture's primal and dual."""

from collections.abc import Callable
from functools import partial
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.linalg

from optmodels.arrays import EPS, Array, Matrix, or_one
from optmodels.builders.twin import Twin, require_small, scaled_columns
from optmodels.design.matrix import scale_rows
from optmodels.errors import InputError
from optmodels.models.kernel_model import KernelModel
from optmodels.models.svm import Classifier, HardMarginSVM
from optmodels.solution import Solution

# An α below this share of the largest, or this near its cap, is a solver's speck.
SPECK = 1e-7


def kernel_matrix(model: KernelModel, rows: Array) -> Array:
    require_small(len(rows) ** 2)
    if model.doubt:
        raise InputError(f"CVXPY takes only convex problems, and {model.doubt}.")
    return model.K.take(rows, rows).toarray()


def kernel_features(K: Array) -> Array:
    """L with LLᵀ = K, leaving out the eigenvalues that are rounding."""
    values, vectors = scipy.linalg.eigh(K)
    keep = values > 4 * EPS * values[-1]
    keep[-1] = True
    return vectors[:, keep] * np.sqrt(np.maximum(values[keep], 0.0))


def _features(model: Classifier, rows: Array) -> tuple[Matrix, Array, Array]:
    """The rows in feature space, what was subtracted from them, and each column's spread."""
    if model.linear:
        design = model.design
        return *scaled_columns(design, np.ones(design.p), rows), design.spreads / design.total**0.5
    L = kernel_features(kernel_matrix(model, rows))
    return L - L.mean(axis=0), L.mean(axis=0), L.std(axis=0)


def _times_columns(A: Matrix, factors: Array) -> Matrix:
    return scale_rows(A.T, factors).T


def primal(model: Classifier, conic: bool = False, size: float | None = None) -> Twin:
    """Minimise ½‖β‖² + C·Σξ subject to y(x·β + β₀) ≥ 1 − ξ and ξ ≥ 0."""
    rows = np.flatnonzero(model.weights)
    y, caps, hard = model.signs[rows], model.caps[rows], np.isinf(model.C)
    A, centre, spreads = _features(model, rows)
    size = size or (1 / or_one(spreads @ spreads) if hard else caps.mean())
    units = 1 / np.sqrt(spreads**2 + 1 / size)
    u, level = cp.Variable(A.shape[1], name="coef"), cp.Variable(name="level")
    beta, margins = cp.multiply(units, u), cp.multiply(y, _times_columns(A, units) @ u + level)
    loss = (units**2 / (2 * size)) @ cp.square(u)
    if hard:
        constraints = {"margin": margins >= 1}
    else:
        slack = cp.Variable(len(rows), name="slack")
        constraints = {"margin": margins >= 1 - slack, "slack": slack >= 0}
        loss += (caps / size) @ slack

    def recover(twin: Twin) -> Solution:
        return _solution(model, rows, twin.multipliers["margin"], beta.value)

    coef, proof = beta if model.linear else None, partial(_hulls_meet, model, rows, A, spreads)
    return Twin(cp.Minimize(loss), size, coef, level - centre @ beta, recover, constraints, {}, proof)


def dual(model: Classifier, conic: bool = False, size: float | None = None) -> Twin:
    """Maximise Σα − ½ΣΣαᵢαⱼyᵢyⱼk(xᵢ, xⱼ) subject to Σαy = 0 and 0 ≤ α ≤ C."""
    rows = np.flatnonzero(model.weights)
    y, caps, hard = model.signs[rows], model.caps[rows], np.isinf(model.C)
    A, centre, spreads = _features(model, rows)
    size = size or (1 / or_one(spreads @ spreads) if hard else caps.mean())
    u = cp.Variable(len(rows), name="alpha")
    signed = cp.multiply(y, u)
    beta = size * (A.T @ signed)
    if conic or A.shape[1] < len(rows) / 2 or model.linear:
        curvature = cp.sum_squares(np.sqrt(size) * A.T @ signed)
    else:
        curvature = cp.quad_form(u, cp.psd_wrap(size * np.outer(y, y) * (A @ A.T)))
    constraints = {"balance": y @ u == 0, "lower": u >= 0}
    if not hard:
        constraints["upper"] = u <= caps / size

    def recover(twin: Twin) -> Solution:
        return _solution(model, rows, size * u.value, beta.value)

    goal, coef = cp.Maximize(cp.sum(u) - curvature / 2), beta if model.linear else None
    proof = partial(_hulls_meet, model, rows, A, spreads)
    return Twin(goal, size, coef, None, recover, constraints, dict.fromkeys(constraints, size), proof)


def _solution(model: Classifier, rows: Array, alpha: Array, beta: Array) -> Solution:
    caps, speck = model.caps[rows], SPECK * np.abs(alpha).max()
    a = np.zeros(model.n)
    a[rows] = model.signs[rows] * np.where(alpha < speck, 0, np.where(alpha > caps * (1 - SPECK), caps, alpha))
    return Solution("", np.array(beta) if model.linear else None, dual=a)


def _hulls_meet(
    model: Classifier, rows: Array, A: Matrix, spreads: Array, solve: Callable[[Any], bool]
) -> None:
    """A status of "infeasible" is no proof, so look for a point in both convex hulls."""
    if not isinstance(model, HardMarginSVM):
        return
    y, weights = model.signs[rows], cp.Variable(len(rows), nonneg=True)
    difference = _times_columns(A, 1 / or_one(spreads)).T @ cp.multiply(y, weights)
    meet = [difference == 0, y @ weights == 0, cp.sum(weights) == len(rows)]
    if solve(cp.Problem(cp.Minimize(0), meet)):
        found = np.zeros(model.n)
        found[rows] = weights.value
        model.refute(found)
