"""Twins of kernel ridge and of kernel machines, over the eigenvectors of K."""

from dataclasses import replace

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


def kernel_machine(model: KernelMachine, attempt: Attempt = FIRST) -> Twin:
    """Minimise loss(Kv, y) + lam·vᵀKv, in the coordinates w = Lᵀv of K = LLᵀ."""
    return machine_on(model, *machine_features(model), attempt)


def machine_features(model: KernelMachine) -> tuple[Array, Array]:
    """The kernel's own features if it has few, centred as the model is, or else those of K."""
    if (design := model.explicit) is None:
        return kernel_features(model)
    require_small(design.n, design.p)
    L, root, norms = design.rows(slice(None)), np.sqrt(design.weights), or_one(design.norms)
    return L, root[:, None] * pinv(root[:, None] * L / norms).T / norms


def machine_on(model: KernelMachine, L: Array, back: Array, attempt: Attempt) -> Twin:
    """The machine over features L, where v = back·w has Lᵀv = w."""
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
    if model.explicit is not None:  # L is centred
        intercept -= model.explicit.centre @ w
    v = back @ w

    def recover(twin: Twin) -> Solution:
        theta = twin.multipliers["fitted"]
        return Solution("", v.value, float(intercept.value), theta, {"features": w.value})

    return Twin(cp.Minimize(goal), size, v, intercept, recover, constraints, {"fitted": loss.unit})
