"""A kernel machine over a factor of K: by Newton's method on a smooth loss, else by Clarabel."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy.linalg import solve_triangular

from optmodels import progress
from optmodels.arrays import EPS, Array
from optmodels.design.factor import solve_upper, triangularise
from optmodels.kernels.matrix import pivoted_cholesky
from optmodels.models.kernel_machine import KernelMachine
from optmodels.solution import Solution

MOST_STEPS, MOST_CUTS = 100, 25
# Once a step gains under this share of the objective, any that gains no less is only rounding.
NEAR = 1e-10
# A step that must be cut below this length has met a kink, if that keeps happening.
SHORT, MOST_SHORT = 0.02, 8


def kernel_machine(model: KernelMachine, tol: float) -> Iterator[Solution]:
    from optmodels.builders.kernel_regression import Features, machine_features, machine_on
    from optmodels.builders.twin import require_convex
    from optmodels.solvers.generic import generic

    if model.low_rank or model.explicit is not None:
        features = machine_features(model)
    else:
        require_convex(model)
        features = Features(*_pivoted(model))
    if not model.loss.piecewise_linear and (found := _newton(model, features.L)) is not None:
        w, level, theta = found
        v, w = features.back @ w, features.explicit(w)
        level -= 0.0 if model.explicit is None else model.explicit.centre @ w
        yield Solution("Newton", v, level, theta, {"features": w})
    yield from generic("clarabel", partial(machine_on, model, features), "reduced")


def _pivoted(model: KernelMachine) -> tuple[Array, Array]:
    """L with LLᵀ = K from only rank(K) of its columns, and the way from w to a v with Lᵀv = w."""
    factor = pivoted_cholesky(model.K, model.n)
    assert factor is not None
    L, pivots = factor
    back = np.zeros(L.shape)
    if len(pivots):
        back[pivots] = solve_triangular(L[pivots], np.eye(len(pivots)), lower=True).T
    return L, back


def _newton(model: KernelMachine, L: Array) -> tuple[Array, float, Array] | None:
    """w, the level and the loss's gradient at the optimum; None if the steps do not get there."""
    loss, rank = model.loss, L.shape[1]
    A = np.c_[L, np.ones((model.n, int(model.intercept)))]
    ridge = np.where(np.arange(A.shape[1]) < rank, 2 * (model.lam or 0.0), 0.0)

    def objective(x: Array) -> float:
        return loss.value(loss.centre + A @ x) + ridge @ x**2 / 2

    x, last, short = np.zeros(A.shape[1]), np.inf, 0
    value = objective(x)
    for _ in range(MOST_STEPS):
        progress.beat()
        if (found := loss.derivatives(loss.centre + A @ x)) is None:
            return None
        theta, curvature = found
        slope, rows = theta @ A + ridge * x, A * np.sqrt(curvature)[:, None]
        # QR, since raw polynomial features are too nearly dependent for their Gram matrix.
        floor = EPS * curvature.sum() or loss.size / loss.unit**2
        R = triangularise(np.r_[rows, np.diag(np.sqrt(np.where(ridge > 0, ridge, floor)))])
        z = solve_upper(R, slope, 1)
        gain, scale = float(z @ z), max(abs(value), EPS**0.5 * loss.size)
        if gain <= EPS**2 * scale or last / 2 <= gain <= NEAR * scale:
            return x[:rank], loss.centre + x[rank:].sum(), theta
        step, length, last = -solve_upper(R, z), 1.0, gain
        for _ in range(MOST_CUTS):
            reached = objective(x + length * step)
            if reached <= value - length * gain / 10 + NEAR * scale * (gain <= NEAR * scale):
                break
            length /= 3
        else:
            return None
        if (short := short + (length < SHORT)) > MOST_SHORT:
            return None
        x, value = x + length * step, reached
    return None
