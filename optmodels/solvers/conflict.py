"""Which linear constraints contradict each other, by Farkas's lemma."""

import numpy as np

from optmodels.arrays import Array, or_one
from optmodels.errors import InfeasibleError
from optmodels.models.constraints import Constraints

# A combination of constraints proves a conflict if it fails by the first share of its terms, while
# its rows cancel in every column to the second.
CONFLICT, CANCELLED = 1e-11, 1e-12


def refute(limits: Constraints) -> None:
    """Raise InfeasibleError if multipliers exist under which the constraints add up to 0 ≤ −1.

    The simplex method ends at a vertex, where no constraint that takes part can be spared.
    """
    from scipy import optimize, sparse

    units = limits.own_units
    p, m, identity = len(units), len(limits.limits), sparse.eye_array(len(units))
    equal = slice(limits.equalities)
    A = sparse.vstack([limits.rows, -limits.rows[equal], -identity, identity], format="csr")
    h = np.r_[limits.limits, -limits.limits[equal], -limits.lower, limits.upper]
    if not len(given := np.flatnonzero(np.isfinite(h))):  # b = 0 meets a budget alone
        return
    A, h = A[given].multiply(units).tocsr(), h[given]
    # Where nothing else sets the size of b the limits do, or tolerances would swallow small ones.
    lengths = np.sqrt(A.multiply(A).sum(axis=1))
    if len(reaches := np.abs(h / or_one(lengths))[(h != 0) & (lengths > 0)]):
        size = min(np.median(reaches), 1.0)
        A, lengths, units = size * A, size * lengths, size * units
    widths = or_one(lengths + np.abs(h))
    A, h = A.multiply(1 / widths[:, None]).tocsr(), h / widths
    # The budget cancels any row up to its multiplier in each entry; without one that is zero.
    budgeted = np.isfinite(limits.budget)
    cancels = (units / units.max() * budgeted)[:, None]
    price = limits.budget / units.max() if budgeted else 0.0
    found = optimize.linprog(
        np.r_[h, price],
        A_ub=sparse.block_array(
            [[A.T, -cancels], [-A.T, -cancels], [np.ones((1, len(h))), [[1.0]]]]
        ),
        b_ub=np.r_[np.zeros(2 * p), 1.0],
        method="highs-ds",
        options={"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10},
    )
    if not found.success:
        return
    weights, lam = np.maximum(found.x[:-1], 0.0), found.x[-1] * budgeted
    weights[weights < CONFLICT * weights.max()] = 0.0
    if not lam and len(used := np.flatnonzero(weights)):  # remove what the simplex method leaves
        terms = A[used].toarray().T * weights[used]
        terms /= or_one(np.abs(terms).sum(axis=1))[:, None]
        change = np.linalg.lstsq(terms, terms.sum(axis=1), CONFLICT)[0]
        weights[used] *= 1 - change * (np.abs(change).max() < 0.5)
    failure = -(h @ weights + price * lam)
    cancelled = np.abs(weights @ A) - lam * cancels[:, 0] <= CANCELLED * (weights @ abs(A))
    if not (failure > CONFLICT * np.abs(h) @ weights and cancelled.all()):
        return
    every = np.zeros(m + limits.equalities + 2 * p)
    every[given] = weights / widths
    rows, reverse, lower, upper = np.split(every, np.cumsum([m, limits.equalities, p]))
    rows[equal] -= reverse
    witness = limits.named(rows, lower, upper, lam / units.max())
    witness = {name: value for name, value in witness.items() if np.any(value)}
    names = [name + _positions(value) for name, value in witness.items()]
    raise InfeasibleError(
        f"the constraints conflict: no b meets {' and '.join(names)} (see .witness for the "
        "multipliers that prove it). Relax one of them.",
        witness,
    )


def _positions(multipliers: Array | float) -> str:
    if not np.ndim(multipliers):
        return ""
    used = np.flatnonzero(multipliers)
    return f"[{', '.join(map(str, used[:8]))}{', ...' * (len(used) > 8)}]"
