"""The twin of glmnet's objective, for every family."""

from typing import Any

import cvxpy as cp
import numpy as np

from optmodels.arrays import or_one
from optmodels.builders.regression import RESOLUTION
from optmodels.builders.twin import FIRST, Attempt, Twin, scaled_columns
from optmodels.families import Binomial, Cox, Multinomial, Poisson
from optmodels.models.glmnet import GLMNet
from optmodels.solution import Solution

# A coefficient this near a limit, in its own units, is on it but for a solver's speck.
SPECK = 1e-7
# A limit this many units away is never met, and would only spoil the solver's scaling.
FAR = 1e9


def glmnet(model: GLMNet, attempt: Attempt = FIRST) -> Twin:
    """Minimise loss(η) + lam·Σ (l1·‖bⱼ‖ + ½·l2·‖bⱼ‖²) subject to the limits."""
    problem, lam, design = model.problem, model.lam or 0.0, model.design
    family, penalty, K, p = problem.family, problem.penalty, problem.classes, design.p
    rows, gaussian = np.flatnonzero(family.s), problem.regression is not None
    # η moves in units of `reach`, and the loss in units of `size`.
    reach = RESOLUTION * problem.unit / design.total**0.5 if gaussian else 1.0
    size = reach**2 * design.total if gaussian else RESOLUTION**2 * problem.null.curvature
    l1, l2 = lam * penalty.l1[:p], lam * penalty.l2[:p]
    units = 1 / or_one(
        np.hypot(np.sqrt(design.norms**2 / (reach**2 * design.total) + l2 / size), l1 / size)
    )
    usable = (design.norms > 0) & (penalty.lower < penalty.upper)[:p]
    b, level = np.zeros((p, K)), problem.null.level
    if attempt.earlier is not None:
        b, level = model.inward(attempt.earlier.coef, attempt.earlier.intercept)
        b = b.reshape(K, p).T
    # Only a quadratic loss can be magnified exactly; the cones of the others are only centred.
    zoom = attempt.zoom if gaussian else 1.0
    reach, units, size = (
        reach * zoom,
        units * zoom,
        size * (zoom**2 if gaussian else attempt.zoom**0.25),
    )

    u = cp.Variable((p, K), name="coef")
    A, centre = scaled_columns(design, units * usable / reach, rows, K)
    shift = cp.Variable((1, K), name="level") if model.intercept else cp.Constant(np.zeros((1, K)))
    start = problem.predictor(b.T.reshape(1, -1), level[None])[0].T[rows]
    change = A @ u + np.ones((len(rows), 1)) @ shift
    s, y = family.s[rows] / size, family.y.T[rows]
    constraints: dict[str, Any] = {}
    if gaussian:
        root, before = np.sqrt(s)[:, None], start - y
        loss = (
            cp.sum_squares(cp.multiply(root * reach, change)) / 2 + s @ (before**2).sum(axis=1) / 2
        )
        loss += cp.sum(cp.multiply(reach * s[:, None] * before, change))
    else:
        loss = _loss(family, rows, s, y, start, change, constraints)

    x = b / units[:, None] + u
    if (sparse := np.flatnonzero(l1)).size:
        lengths = (
            cp.norm(x[sparse], axis=1) if penalty.size > 1 else cp.sum(cp.abs(x[sparse]), axis=1)
        )
        loss += (l1 * units / size)[sparse] @ lengths
    if l2.any():
        ridge = (l2 * units**2 / size)[:, None]
        loss += cp.sum_squares(cp.multiply(np.sqrt(ridge), u)) / 2 + l2 @ (b**2).sum(axis=1) / (
            2 * size
        )
        loss += cp.sum(cp.multiply(ridge * b / units[:, None], u))
    lower, upper = (
        np.where(usable[:, None], limit.reshape(K, p).T, 0.0) for limit in penalty.terms[2:]
    )
    scales, each = {}, np.broadcast_to(units[:, None], (p, K))
    for name, limit, sign in (("lower", lower, -1), ("upper", upper, 1)):
        if (given := np.abs(limit / each) < FAR).any():
            constraints[name], scales[name] = (
                sign * x[given] <= sign * (limit / each)[given],
                each[given],
            )

    step = cp.multiply((units * usable)[:, None], u)
    levels = level + reach * shift[0] + (design.centre - centre) @ step

    def recover(twin: Twin) -> Solution:
        """Solvers leave specks where the optimum has zeros, or meets a limit."""
        found, at_level = np.clip(b + step.value, lower, upper), levels.value * model.intercept
        for limit in (lower, upper):
            np.copyto(found, limit, where=np.abs(found - limit) <= SPECK * each / zoom**0.5)
        flat = found.T.ravel()
        at = family.at(problem.predictor(flat[None], at_level[None]))
        curvature = problem.norms * np.sqrt(at.w.sum() / (K * design.total))
        flat[penalty.step(flat, problem.gradients(at.r)[0], lam, curvature) == 0] = 0.0
        coefs, intercepts = model.outward(flat[None], at_level[None])
        return Solution("", coefs[0], None if gaussian else intercepts[0])

    scale, lowered, _ = model.responses
    coef = cp.multiply(scale[None], b + step)
    intercept = cp.multiply(scale * model.intercept, levels + lowered - design.centre @ (b + step))
    if model.name == "multinomial":
        intercept -= cp.mean(intercept)
    if not model.family.several:
        coef, intercept = coef[:, 0], intercept[0]
    loss += float(family.normalised(np.array(0.0))) * design.total / size
    return Twin(
        cp.Minimize(loss), size / design.total, coef, intercept, recover, constraints, scales
    )


def _loss(
    family: Any, rows: Any, s: Any, y: Any, start: Any, change: Any, constraints: dict[str, Any]
) -> Any:
    eta = start + change
    observed = s @ cp.sum(cp.multiply(y, eta), axis=1)
    if isinstance(family, Binomial):
        return s @ cp.logistic(eta[:, 0]) - observed
    if isinstance(family, Multinomial):
        return s @ cp.log_sum_exp(eta, axis=1) - observed
    if isinstance(family, Poisson):
        return (s * np.exp(start[:, 0])) @ cp.exp(change[:, 0]) - observed
    assert isinstance(family, Cox)
    # Each risk set is the one after it in time plus its own rows, so the logarithms of their sums
    # form a chain of cones: exp(t_before − t) + Σ s·exp(η − t) ≤ 1.
    from scipy import sparse

    (order, ends), t = family.ties, cp.Variable(len(family.deaths), name="log risk")
    tie, places = (
        np.searchsorted(ends, np.arange(len(order)), side="right"),
        np.searchsorted(rows, order),
    )
    members = sparse.csr_array((np.ones(len(order)), (tie, np.arange(len(order)))))
    total = np.log(family.s.sum())
    shares = members @ cp.exp(eta[places, 0] + np.log(family.s[order]) - total - t[tie])
    if len(ends) > 1:
        shares += cp.hstack([np.zeros(1), cp.exp(t[:-1] - t[1:])])
    constraints["risk sets"] = shares <= 1
    return (family.deaths * s[0] / family.s[rows[0]]) @ (t + total) - observed
