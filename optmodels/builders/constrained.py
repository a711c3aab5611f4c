"""Twins of the least-squares problems with linear constraints."""

from typing import Any

import cvxpy as cp
import numpy as np

from optmodels.arrays import or_one
from optmodels.builders.regression import Scaled
from optmodels.builders.twin import FIRST, Attempt, Twin, require_small
from optmodels.design.products import scale_rows
from optmodels.models.constrained import ConstrainedLeastSquares
from optmodels.models.minimum_norm import MinimumNorm
from optmodels.solution import Solution

# A coefficient this near a bound or zero, in its own units, is on it but for a solver's speck.
SPECK = 1e-8


def minimum_norm(model: MinimumNorm, attempt: Attempt = FIRST) -> Twin:
    """Minimise ‖b‖² subject to Ab = y."""
    require_small(model.design.n, model.design.p, model.design.entries)
    root, size = np.sqrt(model.design.weights), (model.regression.y_norms[0] or 1.0) * attempt.zoom
    start = np.zeros(model.design.p) if attempt.earlier is None else attempt.earlier.coef
    u = cp.Variable(model.design.p, name="coef")
    # If an attempt has found nothing, small columns may be needed, and so each gets its own unit.
    norms = model.design.norms
    own = attempt.zoom < 1 and attempt.earlier is None
    units = (norms > 0) / or_one(norms) if own else np.ones(len(norms))
    step, longest = cp.multiply(units, u), units.max() or 1.0
    equality = scale_rows(model.X, root) @ step == root * (model.y - model.X @ start) / size
    anchor, move = start / size / longest, step / longest
    goal = cp.Minimize(cp.sum_squares(move) + 2 * anchor @ move + anchor @ anchor)
    coef = start + size * step

    def recover(twin: Twin) -> Solution:
        return Solution("", coef.value)

    constraints, scales = {"equality": equality}, {"equality": size / root}
    return Twin(goal, (size * longest) ** 2, coef, cp.Constant(0.0), recover, constraints, scales)


def constrained(model: ConstrainedLeastSquares, attempt: Attempt = FIRST) -> Twin:
    """Minimise ‖Xb − y‖² + ridge·‖b‖² subject to Cb = d, Gb ≤ h, bounds and ‖b‖₁ ≤ budget."""
    limits = model.constraints
    scaled = Scaled(model.regression, attempt, ridge=model.ridge, units=model.units)
    u, units = cp.Variable(model.design.p, name="coef"), scaled.units
    loss, coef, intercept = scaled.fit(u)
    x = scaled.anchor + u
    widths = or_one(np.linalg.norm(limits.rows * units, axis=1))
    A, h, equal = limits.rows * units / widths[:, None], limits.limits / widths, limits.is_equality
    low, high = np.isfinite(limits.lower), np.isfinite(limits.upper)
    constraints: dict[str, Any] = {}
    if equal.any():
        constraints["equality"] = A[equal] @ x == h[equal]
    if not equal.all():
        constraints["inequality"] = A[~equal] @ x <= h[~equal]
    if low.any():
        constraints["lower"] = x[low] >= (limits.lower / units)[low]
    if high.any():
        constraints["upper"] = x[high] <= (limits.upper / units)[high]
    if model.l1_budget is not None:
        constraints["l1_budget"] = units / units.max() @ cp.abs(x) <= limits.budget / units.max()
    scales = {"equality": widths[equal], "inequality": widths[~equal], "l1_budget": units.max()}
    scales |= {"lower": units[low], "upper": units[high]}

    def recover(twin: Twin) -> Solution:
        b = np.clip(coef.value, limits.lower, limits.upper)
        for bound in (np.clip(0.0, limits.lower, limits.upper), limits.lower, limits.upper):
            np.copyto(b, bound, where=np.abs(b - bound) <= SPECK * units * attempt.zoom**-0.5)
        return Solution("", b, dual=model.dual_of(twin))

    return Twin(cp.Minimize(loss), scaled.size**2, coef, intercept, recover, constraints, scales)
