"""Whether the witness of an InfeasibleError or an UnboundedError proves what it claims."""

import numpy as np
from scipy import optimize

import optmodels as om
from tests.objectives import ROUNDING, kernel_matrix, spread, wide

# Terms cancel if their sum is this share of their sizes.
CANCELS = 1e-8


def proves(model, error):
    if isinstance(error, om.UnboundedError):
        return isinstance(model, om.GLMNet) and _separates(model, error.witness)
    checks = {
        om.ConstrainedLeastSquares: _contradicts,
        om.MinimumNorm: _inconsistent,
        om.HardMarginSVM: _hulls_meet,
    }
    return type(model) in checks and checks[type(model)](model, error.witness)


def too_thin(model, error):
    """Whether the witness shows hulls so close that a margin's f would have under four digits."""
    if not isinstance(model, om.HardMarginSVM) or model.linear or not _convex(model, error.witness):
        return False
    return _squared_distance(model, error.witness) <= 1e4 * ROUNDING


def _convex(model, witness):
    w, y = witness.weights, model.signs
    sums = [w[y > 0].sum(), w[y < 0].sum()]
    return w.min() >= 0 and np.allclose(sums, 1, rtol=1e-12) and not w[model.weights == 0].any()


def _squared_distance(model, witness):
    """Between the two points in feature space, relative to the largest kernel value."""
    a, K = witness.weights * model.signs, kernel_matrix(model.kernel, model.X, model.X)
    return a @ K @ a / K.max()


def _contradicts(model, witness):
    """Under the multipliers, the constraints add up to 0 ≤ a negative number."""
    limits, identity = model.constraints, np.eye(model.X.shape[1])
    equal, budget = limits.is_equality, witness.get("l1_budget", 0.0)
    sides = {
        "equality": (limits.rows[equal], limits.limits[equal]),
        "inequality": (limits.rows[~equal], limits.limits[~equal]),
        "lower": (-identity, -limits.lower),
        "upper": (identity, limits.upper),
    }
    row, terms, limit = 0.0, 0.0, budget and budget * model.l1_budget
    for name in sides.keys() & witness.keys():
        (A, h), m = sides[name], witness[name]
        if name != "equality" and m.min() < 0:
            return False
        row, terms, limit = row + m @ A, terms + abs(m) @ abs(A), limit + m[m != 0] @ h[m != 0]
    return limit < 0 and np.all(abs(row) <= budget + CANCELS * terms)


def _inconsistent(model, nu):
    """Aᵀν = 0 and y·ν > 0: a solution would have to be far larger than y calls for."""
    A, gain = wide(model.X), wide(model.y) @ nu
    return gain > 0 and (abs(nu @ A) <= 1e-3 * (abs(nu) @ abs(A))).all()


def _hulls_meet(model, witness):
    if not _convex(model, witness):
        return False
    if model.linear or isinstance(model.kernel, om.kernels.Polynomial):
        A = wide(model.kernel.features(model.X))
        allowed = CANCELS * spread(A, model.weights) + ROUNDING * abs(A).max(axis=0)
        return (abs((witness.weights * model.signs) @ A) <= allowed).all()
    return _squared_distance(model, witness) <= 4 * ROUNDING


def _separates(model, direction):
    """It is free of penalty and limits, and with some intercepts makes no row's fit worse."""
    D, used = direction.reshape(len(direction), -1), model.weights > 0
    costs = model.lam * model.factors * (spread(model.X, model.weights) > 0)
    blocked = np.isfinite(np.where(D.T > 0, model.upper, model.lower)) | (costs > 0)
    if (blocked & (D.T != 0)).any():
        return False
    X, y = wide(model.X)[used], model.targets[used]
    eta = (X - X[0] * (model.intercept or model.name == "cox")) @ D
    eta = (eta / (abs(eta).max() or 1)).astype(float)
    # Each row of `gains` is a change that must not be negative, then its slopes in the intercepts.
    rows = np.c_[eta, np.ones(len(eta))]
    if model.name == "cox":
        gains = np.concatenate(
            [rows[i] - rows[y[:, 0] >= y[i, 0]] for i in np.flatnonzero(y[:, 1])]
        )
    elif model.name == "multinomial":
        own, levels = y.argmax(axis=1), np.eye(y.shape[1])
        lead = eta[np.arange(len(eta)), own][:, None] - eta
        gains = np.c_[lead.ravel(), (levels[own][:, None] - levels).reshape(lead.size, -1)]
    else:
        gains = np.r_[rows[y > 0], -rows[y < 1] if model.name == "binomial" else -rows]
    change, slopes = gains[:, 0], gains[:, 1:] * model.intercept
    found = optimize.linprog(-slopes.sum(axis=0), -slopes, change + CANCELS, bounds=(-9, 9))
    return found.success and (change + slopes @ found.x).max() > 100 * CANCELS
