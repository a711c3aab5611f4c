"""Directions along which a family's loss falls for ever, with no penalty to stop it."""

import numpy as np
import scipy.linalg

from optmodels import memory
from optmodels.arrays import Array, dense, or_one
from optmodels.errors import UnboundedError
from optmodels.models.penalised_loss import PenalisedLoss

# Near an optimum, two entries of η this far apart may be on their way to infinity; closer ones
# still pull on the fit, so no such direction can part them.
FAR = 5.0
# Eigenvalues of a scaled Gram matrix that are zero, and violations that are rounding.
NULL, SLOP = 1e-11, 1e-9


def refute(problem: PenalisedLoss, b: Array, level: Array, lam: float) -> None:
    """Raise UnboundedError if the loss has no minimum, given a point near its infimum."""
    penalty, design = problem.penalty, problem.design
    free = (lam * (penalty.l1 + penalty.l2) == 0) & np.isinf(penalty.terms[2:]).any(axis=0)
    free = np.flatnonzero(free & (problem.norms > 0))
    # Every class has rows, so that intercepts alone run off only if all counts are zero.
    runaway = problem.intercept and not (problem.family.y @ problem.family.s).all()
    if not (len(free) or runaway) or (pairs := problem.family.orderings()) is None:
        return
    high, low = pairs
    eta = np.append(problem.predictor(b[None], level[None]), 0.0)
    far = eta[high] - eta[low] > FAR
    if not far.any():
        return
    from scipy import optimize, sparse

    # One row of A for each entry of η, and a last row of zeros.
    slots, classes = problem.variables(free)
    Z = sparse.coo_array(problem.store.A[slots])
    units = np.sqrt(or_one(np.bincount(Z.row, Z.data**2, len(slots))) / design.n)
    A = sparse.csr_array(
        (Z.data / units[Z.row], (classes[Z.row] * design.n + Z.col, Z.row)), (len(eta), len(slots))
    )
    D = A[high] - A[low]
    memory.require_room(len(slots), len(slots), "The test for separation", "Use lam > 0.")
    values, vectors = scipy.linalg.eigh(dense(D[~far].T @ D[~far]))
    null = vectors[:, values <= NULL * max(values[-1], 1.0)]
    if not null.size:
        return
    bounded = [np.flatnonzero(np.isfinite(limit[free])) for limit in (penalty.lower, penalty.upper)]
    gains = D[far] @ null
    if np.abs(gains).max() <= SLOP:
        return
    found = optimize.linprog(
        -gains.sum(axis=0),
        A_ub=-np.r_[gains, null[bounded[0]], -null[bounded[1]]],
        b_ub=np.zeros(len(gains) + len(bounded[0]) + len(bounded[1])),
        bounds=(-1, 1),
        options={"primal_feasibility_tolerance": 1e-10},
    )
    change = D @ (null @ found.x) if found.success else np.zeros(1)
    if change.max() > 1e3 * SLOP and change.min() >= -SLOP * change.max():
        direction = np.zeros(len(b))
        direction[free] = (null @ found.x / units)[: len(free)] * (np.abs(null @ found.x) > SLOP)[
            : len(free)
        ]
        columns = np.flatnonzero(direction.reshape(problem.classes, -1).any(axis=0))
        culprit = (
            f"the unpenalised columns {columns[:8].tolist()}" if len(columns) else "the intercept"
        )
        raise UnboundedError(
            f"the loss has no finite minimiser: {culprit} can separate some rows perfectly, so it "
            "falls for ever along one direction (see .witness). Penalise or bound those columns.",
            direction.reshape(problem.classes, -1).T.squeeze(axis=() if problem.classes > 1 else 1),
        )
