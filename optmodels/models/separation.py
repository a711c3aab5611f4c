"""Directions along which a family's loss falls for ever, with no penalty to stop it."""

from functools import partial
from typing import Any

import numpy as np
import scipy.linalg

from optmodels import memory
from optmodels.arrays import Array, Matrix, dense
from optmodels.blocks.base import add
from optmodels.design.products import square
from optmodels.errors import UnboundedError
from optmodels.models.penalised_loss import PenalisedLoss

# Near an optimum, two entries of η this far apart may be on their way to infinity; closer ones
# still pull on the fit, so no such direction can part them.
FAR = 5.0
# Eigenvalues of a scaled Gram matrix that are zero, and violations that are rounding.
NULL, SLOP = 1e-11, 1e-9
# Pairs that join the linear programme at a time, and how often.
BATCH, MOST_ROUNDS = 1000, 50


def refute(problem: PenalisedLoss, b: Array, level: Array, lam: float) -> None:
    """Raise UnboundedError if the loss has no minimum, given a point near its infimum."""
    penalty, design = problem.penalty, problem.design
    free = (lam * (penalty.l1 + penalty.l2) == 0) & np.isinf(penalty.terms[2:]).any(axis=0)
    free = np.flatnonzero(free & (problem.norms > 0))
    # Every class has rows, so that intercepts alone run off only if all counts are zero.
    runaway = problem.intercept and not (problem.family.y @ problem.family.s).all()
    if not (len(free) or runaway) or problem.family.orderings() is None:
        return
    units = np.r_[
        problem.norms[free] / design.total**0.5, np.ones(problem.classes * problem.intercept)
    ]
    memory.require_room(len(units), len(units), "The test for separation", "Use lam > 0.", 4)
    reduce = partial(problem.reduce_orderings, b, level, free)
    gram, gain = reduce(_near_and_far, add)
    if not gain.any():
        return
    values, vectors = scipy.linalg.eigh(gram / np.outer(units, units))
    null = vectors[:, values <= NULL * max(values[-1], 1.0)]
    if not null.size:
        return
    lower, upper = (np.flatnonzero(np.isfinite(limit[free])) for limit in penalty.terms[2:])
    found = _widest(reduce, null / units[:, None], gain, np.r_[null[lower], -null[upper]])
    if found is None:
        return
    direction, move = np.zeros(len(b)), null @ found
    direction[free] = (move / units * (np.abs(move) > SLOP))[: len(free)]
    columns = np.flatnonzero(direction.reshape(problem.classes, -1).any(axis=0))
    culprit = f"the unpenalised columns {columns[:8].tolist()}" if len(columns) else "the intercept"
    raise UnboundedError(
        f"the loss has no finite minimiser: {culprit} can separate some rows perfectly, so it "
        "falls for ever along one direction (see .witness). Penalise or bound those columns.",
        direction.reshape(problem.classes, -1).T.squeeze(axis=() if problem.classes > 1 else 1),
    )


def _near_and_far(D: Matrix, apart: Array) -> tuple[Array, Array]:
    """The Gram matrix of the pairs that still pull on the fit, and the sum of the others."""
    near = D[apart <= FAR]
    return square(near), (apart > FAR) @ D


def _widest(reduce: Any, basis: Array, gain: Array, rows: Array) -> Array | None:
    """z such that basis·z parts some pairs further and none less, and rows·z ≥ 0; None if none.

    The linear programme takes in pairs only as its answers offend against them.
    """
    from scipy.optimize import linprog

    most = BATCH + 4 * len(basis)
    for _ in range(MOST_ROUNDS):
        found = linprog(
            -gain @ basis,
            A_ub=-rows,
            b_ub=np.zeros(len(rows)),
            bounds=(-1, 1),
            options={"primal_feasibility_tolerance": 1e-10},
        )
        if not found.success:
            return None
        top, worst, changes = reduce(
            partial(_offenders, most, basis @ found.x), partial(_worst, most)
        )
        if not top > 1e3 * SLOP:
            return None
        if changes.min(initial=0.0) >= -SLOP * top:
            return found.x
        if np.abs(new := worst @ basis).max() <= SLOP:
            return None
        rows = np.r_[rows, new]
    return None


def _offenders(most: int, direction: Array, D: Matrix, apart: Array) -> tuple[float, Array, Array]:
    """The largest change along a direction, and the pairs whose changes are least, with those."""
    changes = D @ direction
    least = np.argsort(changes)[:most]
    return changes.max(initial=0.0), dense(D[least]), changes[least]


def _worst(most: int, parts: Any) -> tuple[float, Array, Array]:
    tops, rows, changes = zip(*parts, strict=True)
    least = np.argsort(np.concatenate(changes))[:most]
    return max(tops), np.concatenate(rows)[least], np.concatenate(changes)[least]
