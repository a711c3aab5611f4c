"""The optima of a constrained least-squares problem, as the constraints of another."""

import numpy as np
import scipy.linalg

from optmodels.arrays import Array, or_one
from optmodels.models.constrained import ConstrainedLeastSquares

# A multiplier is not zero if it prices a usual move at this share of ‖y‖².
BINDS = 1e-11


def binds(model: ConstrainedLeastSquares, dual: Array) -> Array:
    """Which multipliers, of the rows and then the budget, are more than rounding."""
    moves = np.append(np.abs(model.constraints.rows) @ model.units, model.units.sum())
    return np.abs(dual) * moves > BINDS * model.unit**2


def tied(
    model: ConstrainedLeastSquares, R: Array, b: Array, dual: Array
) -> tuple[Array, ConstrainedLeastSquares] | None:
    """The coefficients that may differ between optima, and the problem of making those least.

    Optima share their fitted values Rb, and the constraints whose multipliers are not zero. None
    if that leaves only the given one.
    """
    limits, units, nu, lam = model.constraints, model.units, dual[:-1], dual[-1]
    force = 2 * model.regression.gradients(b[None])[0][0] - nu @ limits.rows
    held = np.where(b == 0, np.abs(force) - lam, force - lam * np.sign(b))
    least = BINDS * model.unit**2
    free = (np.abs(held) * units <= least) & (limits.lower < limits.upper)
    if not free.any():
        return None
    binding = limits.is_equality | binds(model, dual)[:-1]
    C = limits.rows[binding][:, free] * units[free]
    shared = np.r_[
        R[:, free] * units[free] / model.unit, C / or_one(np.abs(C).sum(axis=1))[:, None]
    ]
    scale = or_one(np.linalg.norm(shared, axis=0))
    rows = scipy.linalg.orth((shared / scale).T, BINDS).T
    rows *= scale / units[free] * shared.any(axis=0)  # rounding would tie a constant column
    if len(rows) == free.sum():
        return None
    G, h = limits.rows[~binding], limits.limits[~binding]
    room = np.maximum(h - G[:, ~free] @ b[~free], G[:, free] @ b[free])
    budget = max(limits.budget - np.abs(b[~free]).sum(), np.abs(b[free]).sum())
    return free, ConstrainedLeastSquares(
        np.eye(free.sum()),
        np.zeros(free.sum()),
        equality=(rows, rows @ b[free]) if len(rows) else None,
        inequality=(G[:, free], room) if len(G) else None,
        lower=limits.lower[free],
        upper=limits.upper[free],
        l1_budget=None if model.l1_budget is None else budget,
    )
