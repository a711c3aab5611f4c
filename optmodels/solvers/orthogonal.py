"""An active-set method on the QR factor, for columns too nearly dependent for their Gram matrix."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from optmodels.arrays import EPS, Array, or_one
from optmodels.design.factor import solve_upper, triangularise
from optmodels.design.regression import Regression
from optmodels.models.penalty import Penalty

# Entries up to which the factor of sparse columns, which is dense, may be formed.
MOST_FILLED = 2**22


class Piece(NamedTuple):
    """While no sign changes, b is last + t·slope and minus the loss's gradient is end + t·turn,
    for t times some prices. `apart` is each column's distance from the span of the free ones."""

    last: Array
    slope: Array
    end: Array
    turn: Array
    apart: Array


def applies(data: Regression, penalty: Penalty) -> bool:
    design = data.design
    fills = design.sparse and min(design.n, design.p) * design.p > MOST_FILLED
    return not (fills or np.isfinite(penalty.terms[2:]).any())


def piece(A: Array, z: Array, free: Array, prices: Array) -> Piece:
    """For ½‖z − Ab‖² + t·prices·b over the free variables.

    The gradient is taken from what the free columns leave of the others, where it is exact. A
    dependent column gets a tiny pivot, so that b runs off along the null direction.
    """
    k, (last, slope) = len(free), np.zeros((2, A.shape[1]))
    rest = triangularise(np.c_[A[:, free], z, A])
    rest = np.pad(rest, ((0, max(k - len(rest), 0)), (0, 0)))
    T, inside, outside = rest[:k, :k], rest[:k, k:], rest[k:, k:]
    least = EPS * np.linalg.norm(T, axis=0)
    np.fill_diagonal(T, np.copysign(np.maximum(np.abs(T.diagonal()), least), T.diagonal()))
    pull = solve_upper(T, prices[free], 1)
    last[free], slope[free] = solve_upper(T, inside[:, 0]), -solve_upper(T, pull)
    others = outside[:, 1:]
    return Piece(
        last, slope, outside[:, 0] @ others, pull @ inside[:, 1:], np.linalg.norm(others, axis=0)
    )


def orthogonal(data: Regression, penalty: Penalty, lam: float, b: Array) -> Iterator[Array]:
    """The minimiser of ½·RSS + lam·h(b), from b; nothing unless the method `applies`.

    Each step factors the free columns anew, so it is slow, but it squares no condition number.
    """
    if not applies(data, penalty):
        return
    (A, z), l1, b, norms = data.triangle, lam * penalty.l1, b.copy(), data.design.norms
    z, usable, signs = z[:, 0], norms > 0, np.sign(b)
    if lam * penalty.l2.any():
        if len(b) > len(A) and len(b) ** 2 > MOST_FILLED:
            return
        A, z = np.r_[A, np.diag(np.sqrt(lam * penalty.l2))], np.r_[z, 0 * b]
    for _ in range(100 + 20 * len(A)):
        free = np.flatnonzero(((signs != 0) | (l1 == 0)) & usable)
        line = piece(A, z, free, l1 * signs)
        goal = line.last + line.slope
        if (crossed := (goal * signs < 0) & (l1 > 0)).any():
            shares = np.where(crossed, b / or_one(b - goal), np.inf)
            b += shares.min() * (goal - b)
            b[shares.argmin()] = signs[shares.argmin()] = 0.0
            continue
        b, pull = goal, line.end + line.turn
        over = (np.abs(pull) - l1 * (1 + 1e-10)) / or_one(norms) * usable
        over[free] = 0.0
        if over.max() <= 0:
            break
        signs[over.argmax()] = np.sign(pull[over.argmax()])
    yield b
