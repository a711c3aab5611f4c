"""The certificate of squared loss under an elastic-net penalty."""

import numpy as np

from optmodels.arrays import ROUNDING, Array, excess
from optmodels.design.regression import Regression
from optmodels.models.penalty import Penalty
from optmodels.models.squared_loss import Residual, ridge_conditions

# Gradient noise beyond this share of ‖y‖ could hide a real violation along a weak direction.
MOST_GRADIENT_NOISE = 1e-11


def squared_loss_conditions(
    data: Regression, penalty: Penalty, B: Array, at: Residual, lams: Array, tol: float
) -> tuple[Array, Array, Array]:
    """The penalty, duality gap and stationarity residual of RSS + 2·lam·h(b), per row of B.

    The dual point is the residual, shrunk until it is feasible. That gap is of first order in the
    error of b, so where it would not do a corrected residual is tried too.
    """
    if not lams.any() and np.isinf(penalty.terms[2:]).all():
        return 0 * lams, *ridge_conditions(data, B, at, lams)
    norms = data.design.norms
    noise = np.minimum(at.noise, MOST_GRADIENT_NOISE * data.y_norms)
    found = penalty.examine(B, at.gradients, noise, lams, norms)
    objective = at.squares + 2 * found.value
    gaps = (1 - found.shrink) ** 2 * at.squares + 2 * found.gap
    gaps = np.minimum(gaps, excess(np.sqrt(objective), at.noise) ** 2)  # zero is always a bound
    for i in np.flatnonzero(gaps > tol * objective / 2):
        # A step shows which specks are zeros, unless the gradient's noise rivals the penalty.
        for guide in (penalty.step(B[i], at.gradients[i], lams[i], norms), B[i]):
            if gaps[i] > tol * objective[i] / 2:
                gaps[i] = min(gaps[i], _corrected_gap(data, penalty, B[i], guide, lams[i]))
    return 2 * found.value, gaps, excess(found.stationarity, at.noise - noise)


def _corrected_gap(data: Regression, penalty: Penalty, b: Array, guide: Array, lam: float) -> float:
    """The gap to the residual that a Newton step would leave, with the signs of `guide`."""
    design = data.design
    free = np.flatnonzero(penalty.smooth(guide, lam))
    if not len(free):
        return np.inf
    part = design.subset(free)
    if (factor := Regression(part, data.Y[0]).factor()) is None:
        return np.inf
    residual = data.Y[0] - design.dot(b)
    wanted = lam * (penalty.l1 * np.sign(guide) + penalty.l2 * b)[free]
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
