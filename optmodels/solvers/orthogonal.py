"""An active-set method on the QR factor, for columns too nearly dependent for their Gram matrix."""

from collections.abc import Iterator

import numpy as np

from optmodels.arrays import Array, or_one
from optmodels.design.factor import solve_upper, triangularise
from optmodels.design.regression import Regression
from optmodels.models.penalty import Penalty


def orthogonal(data: Regression, penalty: Penalty, lam: float, b: Array) -> Iterator[Array]:
    """The minimiser of ½·RSS + lam·h(b), from b; nothing if there are limits or exact dependences.

    Each step factors the free columns anew, so it is slow, but it squares no condition number.
    """
    if np.isfinite(penalty.terms[2:]).any() or data.design.sparse or data.basis is not None:
        return
    (R, z), l1, b = data.triangle, lam * penalty.l1, b.copy()
    A, z = np.r_[R, np.diag(np.sqrt(lam * penalty.l2))], np.r_[z[:, 0], 0 * b]
    signs = np.sign(b)
    for _ in range(100 + 20 * len(b)):
        free = np.flatnonzero((signs != 0) | (l1 == 0))
        T = triangularise(np.c_[A[:, free], z])[: len(free)]
        goal = np.zeros(len(b))
        goal[free] = solve_upper(
            T[:, :-1], T[:, -1] - solve_upper(T[:, :-1], (l1 * signs)[free], 1)
        )
        if (crossed := (goal * signs < 0) & (l1 > 0)).any():
            shares = np.where(crossed, b / or_one(b - goal), np.inf)
            b += shares.min() * (goal - b)
            b[shares.argmin()] = signs[shares.argmin()] = 0.0
            continue
        # The gradient is taken from what the free columns leave of the others, where it is exact.
        b, rest = goal, triangularise(np.c_[A[:, free], z, A])
        inside, outside = rest[: len(free), len(free) + 1 :], rest[len(free) :, len(free) :]
        pull = (
            outside[:, 0] @ outside[:, 1:]
            + solve_upper(rest[: len(free), : len(free)], (l1 * signs)[free], 1) @ inside
        )
        over = (np.abs(pull) - l1 * (1 + 1e-10)) / data.design.norms
        over[free] = 0.0
        if over.max() <= 0:
            break
        signs[over.argmax()] = np.sign(pull[over.argmax()])
    yield b
