"""The certificate of a `PenalisedLoss`: a duality gap from its residual, and stationarity."""

import numpy as np
import scipy.linalg

from optmodels.arrays import EPS, ROUNDING, Array, excess, or_one
from optmodels.models.penalised_loss import Balanced, PenalisedLoss
from optmodels.solution import Audit

MOST_NEWTON_STEPS, MOST_NEWTON_VARIABLES = 8, 3000


def audit(
    problem: PenalisedLoss, B: Array, levels: Array, lams: Array, tol: float
) -> tuple[Audit, Array]:
    """Certify the rows of B; also returns their losses."""
    found = bounds(problem, B, lams, problem.balanced(B, levels))
    checked = verdict(problem, found)
    gaps, allowed = checked.shortfall, tol * checked.scale
    for i in np.flatnonzero((gaps > allowed) & (checked.residuals["stationarity"] <= 1e3 * tol)):
        smooth = problem.penalty.smooth(B[i], lams[i]) & (problem.norms > 0)
        unpenalised = smooth & (lams[i] * (problem.penalty.l1 + problem.penalty.l2) == 0)
        for free in (unpenalised, smooth)[: 1 + (len(B) == 1)]:  # a path is cheaper to re-solve
            if gaps[i] > allowed[i] and 0 < free.sum() <= MOST_NEWTON_VARIABLES:
                b, level = _newton(problem, B[i], levels[i], lams[i], np.flatnonzero(free))
                near = problem.balanced(b[None], level[None])
                _, better, gap, *_ = bounds(problem, b[None], lams[i : i + 1], near)[:, 0]
                gaps[i] = min(gaps[i], max(checked.objective[i] - better, 0.0) + gap)
    return checked, found[0]


def verdict(problem: PenalisedLoss, found: Array) -> Audit:
    _, objective, gaps, stationarity, level_error = found
    scale = np.maximum(objective - problem.null.saturated, EPS**0.5 * _null_deviance(problem))
    residuals = {
        "stationarity": stationarity / problem.unit,
        "intercept": level_error / problem.unit,
    }
    return Audit(objective, gaps, scale, residuals)


def bounds(problem: PenalisedLoss, B: Array, lams: Array, at: Balanced) -> Array:
    """Rows of the loss, objective, duality gap, and residuals for b and for the intercepts.

    The dual point is the balanced residual, shrunk by t until it is feasible. That costs the
    loss at most (1 − t)²·χ², and by convexity at most (1 − t)·deviance.
    """
    found, saturated = (
        problem.penalty.examine(B, at.gradients, at.noise, lams, problem.norms),
        problem.null.saturated,
    )
    short, deviance = 1 - found.shrink, np.maximum(at.settled - saturated, 0.0)
    with np.errstate(invalid="ignore"):
        gaps = short * np.fmin(short * at.pearson, deviance) + found.gap + at.cost
        gaps = np.where(np.isinf(at.cost), at.loss - saturated + found.value, gaps)
    gaps, level_error = (
        excess(gaps, ROUNDING * np.abs(at.loss)),
        excess(at.level_error, at.noise),
    )
    return np.array([at.loss, at.loss + found.value, gaps, found.stationarity, level_error])


def _newton(
    problem: PenalisedLoss, b: Array, level: Array, lam: float, free: Array
) -> tuple[Array, Array]:
    """A nearby point where the free coefficients are optimal, for its residual's bound."""
    b, level, penalty, m = b.copy(), level.copy(), problem.penalty, len(free)
    group = free % (len(b) // penalty.size)
    for _ in range(MOST_NEWTON_STEPS):
        loss, H, slope = problem.expansion(b, level, free)
        if not np.isfinite(loss):
            break
        lengths = or_one(penalty.lengths(b)[group])
        bend, direction = lam * penalty.l1[free] / lengths, b[free] / lengths
        slope[:m] -= (bend + lam * penalty.l2[free]) * b[free]
        H[:m, :m] += np.diag(lam * penalty.l2[free]) + bend * (
            np.eye(m) - np.outer(direction, direction) * (group[:, None] == group)
        )
        scale = np.sqrt(or_one(np.abs(H.diagonal())))
        step = (
            scipy.linalg.lstsq(
                H / np.outer(scale, scale), slope / scale, 1e-13, lapack_driver="gelsy"
            )[0]
            / scale
        )
        moved = np.clip(b[free] + step[:m], penalty.lower[free], penalty.upper[free])
        if problem.intercept:
            level += step[m:] + problem.lift(moved - b[free], free)
        b[free] = moved
        if step @ slope <= EPS * _null_deviance(problem):
            break
    return b, level


def _null_deviance(problem: PenalisedLoss) -> float:
    null = problem.null
    return max(null.loss - null.saturated, EPS**0.25 * abs(null.loss))
