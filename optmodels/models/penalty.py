"""The elastic-net penalty with limits, and the certificate of squared loss under it."""

from typing import Any, NamedTuple

import numpy as np

from optmodels import compiled
from optmodels.arrays import ROUNDING, Array, denoised, excess
from optmodels.design.regression import Regression
from optmodels.models.squared_loss import NEGLIGIBLE, Residual

# Gradient noise beyond this share of ‖y‖ could hide a real violation along a weak direction.
MOST_GRADIENT_NOISE = 1e-11


class Conditions(NamedTuple):
    """For each point: see `compiled.penalty.examine`."""

    value: Array
    stationarity: Array
    shrink: Array
    gap: Array


class Penalty:
    """h(b) = Σ l1ⱼ|bⱼ| + ½·l2ⱼ·bⱼ² on lower ≤ b ≤ upper, where lower ≤ 0 ≤ upper."""

    def __init__(
        self, p: int, l1: Any = 0.0, l2: Any = 0.0, lower: Any = -np.inf, upper: Any = np.inf
    ) -> None:
        self.terms = np.empty((4, p))
        self.terms[0], self.terms[1], self.terms[2], self.terms[3] = l1, l2, lower, upper
        self.l1, self.l2, self.lower, self.upper = self.terms

    def examine(
        self, B: Array, gradients: Array, noise: Array, lams: Array, norms: Array
    ) -> Conditions:
        out = np.empty((4, len(B)))
        B, gradients, lams = (np.require(a, float, ["C", "W"]) for a in (B, gradients, lams))
        compiled.penalty.examine(B, gradients, noise, lams, norms, self.terms, out)
        return Conditions(*out)

    def step(self, b: Array, gradient: Array, lam: float, norms: Array) -> Array:
        """Where each coefficient would go if it alone were optimised; it shows the true zeros."""
        pull = norms**2 * b + gradient
        curvature = norms**2 + lam * self.l2
        moved = denoised(pull, lam * self.l1) / np.where(curvature, curvature, np.inf)
        return np.clip(moved, self.lower, self.upper)


def squared_loss_conditions(
    data: Regression, penalty: Penalty, B: Array, at: Residual, lams: Array
) -> tuple[Array, Array, Array]:
    """The penalty, duality gap and stationarity residual of RSS + 2·lam·h(b), per row of B.

    The dual point is the residual, shrunk until it is feasible. That gap is of first order in the
    error of b, so where it is not negligible a corrected residual is tried too.
    """
    norms = data.design.norms
    noise = np.minimum(at.noise, MOST_GRADIENT_NOISE * data.y_norms)
    found = penalty.examine(B, at.gradients, noise, lams, norms)
    objective = at.squares + 2 * found.value
    gaps = (1 - found.shrink) ** 2 * at.squares + 2 * found.gap
    gaps = np.minimum(gaps, excess(np.sqrt(objective), at.noise) ** 2)  # zero is always a bound
    for i in np.flatnonzero(gaps > SHARP_ENOUGH * objective):
        gaps[i] = min(gaps[i], _corrected_gap(data, penalty, B[i], at.gradients[i], lams[i]))
    return 2 * found.value, gaps, excess(found.stationarity, at.noise)


SHARP_ENOUGH = 1e3 * NEGLIGIBLE


def _corrected_gap(
    data: Regression, penalty: Penalty, b: Array, gradient: Array, lam: float
) -> float:
    """The gap to the residual that a Newton step on the free coefficients would leave."""
    design = data.design
    moved = penalty.step(b, gradient, lam, design.norms)
    smooth = (moved != 0) | (lam * penalty.l1 == 0)
    free = np.flatnonzero(smooth & (penalty.lower < moved) & (moved < penalty.upper))
    if not len(free):
        return np.inf
    part = design.subset(free)
    if (factor := Regression(part, data.Y[0]).factor()) is None:
        return np.inf
    residual = data.Y[0] - design.dot(b)
    wanted = lam * (penalty.l1 * np.sign(moved) + penalty.l2 * b)[free]
    theta, size = residual, data.y_norms[0]
    for _ in range(2):  # the second round removes the first one's rounding
        step = factor.coefficients(factor.whiten(part.tdot(design.weights * theta) - wanted))
        theta = theta - part.dot(step)
        size = np.sqrt(theta**2 @ design.weights) + np.abs(step) @ part.norms
    noise = np.array([min(ROUNDING * size, MOST_GRADIENT_NOISE * data.y_norms[0])])
    slopes = design.tdot(design.weights * theta)
    found = penalty.examine(b[None], slopes[None], noise, np.array([lam]), design.norms)
    apart = np.sqrt((residual - found.shrink[0] * theta) ** 2 @ design.weights)
    return float(excess(apart, data.noise(b[None])[0]) ** 2 + 2 * found.gap[0])
