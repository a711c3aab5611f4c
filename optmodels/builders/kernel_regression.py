"""Twins of kernel ridge and of kernel machines, over the eigenvectors of K."""

from dataclasses import replace
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
from scipy.linalg import pinv

from optmodels.arrays import Array, or_one
from optmodels.builders import regression
from optmodels.builders.twin import (
    FIRST,
    Attempt,
    Twin,
    kernel_features,
    require_convex,
    require_small,
)
from optmodels.design.factor import orthonormal
from optmodels.models.kernel_machine import KernelMachine
from optmodels.models.kernel_ridge import KernelRidge
from optmodels.solution import Solution


def kernel_ridge(model: KernelRidge, attempt: Attempt = FIRST) -> Twin:
    """Minimise ‖Kv − y‖² + lam·vᵀKv. With K = LLᵀ and w = Lᵀv, that is ridge on L."""
    if model.low_rank:  # before the features are formed
        require_convex(model)
    L, back = kernel_features(model) if model.explicit is None else (None, None)
    ridge = model.explicit or model.on_features(L)
    if attempt.earlier is not None:
        attempt = replace(attempt, earlier=replace(attempt.earlier, coef=attempt.earlier.dual))
    twin = regression.ridge(ridge, attempt)

    def recover(_: Twin) -> Solution:
        w = twin.recover(twin).coef
        return Solution("", None if back is None else back @ w, dual=w)

    if back is not None:
        v = back @ twin.coef
    elif model.lam:
        v = cp.multiply(model.weights / model.lam, model.y - ridge.X @ twin.coef - twin.intercept)
    else:
        v = None
    return Twin(twin.goal, twin.unit, v, twin.intercept, recover)


class Features(NamedTuple):
    """Rows L whose inner products are K. For weights w on them, v = back·w has Lᵀv = w, and
    basis·w weighs the model's `explicit` features, if those are other ones."""

    L: Array
    back: Array
    basis: Array | None = None

    def explicit(self, w: Any) -> Any:
        return w if self.basis is None else self.basis @ w


def kernel_machine(model: KernelMachine, attempt: Attempt = FIRST) -> Twin:
    """Minimise loss(Kv, y) + lam·vᵀKv, in the coordinates w = Lᵀv of K = LLᵀ."""
    return machine_on(model, machine_features(model), attempt)


def machine_features(model: KernelMachine) -> Features:
    """The kernel's own features if it has few, centred as the model is, or else those of K."""
    if (design := model.explicit) is None:
        return Features(*kernel_features(model))
    require_small(design.n, design.p)
    L, root, basis = design.rows(slice(None)), np.sqrt(design.weights)[:, None], None
    if design.p > design.n:  # only a small lam would keep w within the span of the rows
        L = L @ (basis := orthonormal(L.T))
    norms = or_one(np.linalg.norm(root * L, axis=0))
    return Features(L, root * pinv(root * L / norms).T / norms, basis)


def machine_on(model: KernelMachine, features: Features, attempt: Attempt) -> Twin:
    L, back, _ = features
    loss, lam, n = model.loss, model.lam or 0.0, model.n
    size = loss.size / n * attempt.zoom ** (1 / 3)
    units = 1 / np.sqrt((L**2).mean(axis=0) / loss.unit**2 + lam / (n * size))
    u, f = cp.Variable(L.shape[1], name="coef"), cp.Variable(n, name="fitted")
    level = cp.Variable(name="level") if model.intercept else cp.Constant(0.0)
    constraints = {"fitted": (L * (units / loss.unit)) @ u + level - f == 0}
    goal = loss.scaled(loss.centre + loss.unit * f) / size + cp.sum_squares(
        cp.multiply(np.sqrt(lam / size) * units, u)
    )
    w, intercept = cp.multiply(units, u), loss.centre + loss.unit * level
    v, w = back @ w, features.explicit(w)
    if model.explicit is not None:  # L is centred
        intercept -= model.explicit.centre @ w

    def recover(twin: Twin) -> Solution:
        theta = twin.multipliers["fitted"]
        return Solution("", v.value, float(intercept.value), theta, {"features": w.value})

    return Twin(cp.Minimize(goal), size, v, intercept, recover, constraints, {"fitted": loss.unit})
