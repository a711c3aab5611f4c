"""One iteration of the interior point in `solvers.interior_point`.

`point` has four rows: a − lower, upper − a, and the multipliers of those two bounds. `move` has the
changes of a and of the two multipliers.
"""

from typing import Any

import numpy as np

from optmodels.arrays import Array
from optmodels.compiled import columns
from optmodels.compiled.jit import bits, jit


@jit
def weigh(
    point: Array, lower: Array, upper: Array, e: Array, a: Array, root: Array
) -> tuple[float, float]:
    """Fill in `a` and the roots of the Newton weights. Returns the total complementarity, and
    |a|·|e|, which is NaN if a weight is not finite."""
    u, v, zu, zv = point[0], point[1], point[2], point[3]
    total = size = 0.0
    for i in range(len(a)):
        root[i] = np.sqrt(u[i] * v[i] / (zu[i] * v[i] + zv[i] * u[i]))
        total += u[i] * zu[i] + v[i] * zv[i]
    for i in range(len(a)):
        a[i] = lower[i] + u[i] if u[i] < v[i] else upper[i] - v[i]
    for i in range(len(a)):
        size += abs(a[i] * e[i]) + 0.0 * root[i] ** 2
    return total, size


@jit
def factor(A: Array, root: Array, ridge: Array, jitter: float, row: Array, L: Array) -> bool:
    """LLᵀ = A·diag(root²)·Aᵀ + diag(ridge), with the diagonal raised by the share `jitter`; says if
    that is positive definite. For a small A this beats the calls to BLAS."""
    for j in range(len(L)):
        for i in range(len(row)):
            row[i] = root[i] * root[i] * A[j, i]
        for k in range(j + 1):
            total = columns.dot(A, k, row)
            if k == j:
                total = (total + ridge[j]) * (1 + jitter)
            for m in range(k):
                total -= L[j, m] * L[k, m]
            L[j, k] = total / L[k, k] if k < j else np.sqrt(total)
        if not L[j, j] > 0:
            return False
    return True


@jit
def _newton(A: Any, L: Array, side: Array, pull: Array, dw: Array, change: Array) -> None:
    """LLᵀ·dw = A·pull − side, and change = Aᵀdw."""
    for j in range(len(dw)):
        total = columns.dot(A, j, pull) - side[j]
        for k in range(j):
            total -= L[j, k] * dw[k]
        dw[j] = total / L[j, j]
    for i in range(len(change)):
        change[i] = 0.0
    for j in range(len(dw) - 1, -1, -1):
        value = dw[j] = dw[j] / L[j, j]
        for k in range(j):
            dw[k] -= L[j, k] * value
        columns.add(A, j, value, change)


@jit
def _lengths(
    point: Array, aims: Array, move: Array, damping: float, tied: bool
) -> tuple[float, float]:
    """Complete the move from that of `a`; returns the step lengths for `a` and for the rest."""
    u, v, zu, zv = point[0], point[1], point[2], point[3]
    da, dzu, dzv, aim_u, aim_v = move[0], move[1], move[2], aims[0], aims[1]
    for i in range(len(u)):
        dzu[i] = (aim_u[i] - zu[i] * da[i]) / u[i] - zu[i]
    for i in range(len(u)):
        dzv[i] = (aim_v[i] + zv[i] * da[i]) / v[i] - zv[i]
    # Positive floats order as their bits do, and an integer max vectorises.
    box = rest = bits(damping)
    for i in range(len(u)):
        box = max(box, bits(abs(da[i]) / (v[i] if da[i] > 0 else u[i])))
        rest = max(rest, bits(-dzu[i] / zu[i]), bits(-dzv[i] / zv[i]))
    if tied:  # a quadratic term ties w to a, so that both must take the same step
        box = rest = max(box, rest)
    return damping / np.int64(box).view(np.float64), damping / np.int64(rest).view(np.float64)


@jit
def step(
    A: Any, L: Array, side: Array, tied: bool, total: float, damping: float, point: Array, a: Array,
    root: Array, w: Array, e: Array, heading: Array, work: Array,
) -> bool:  # fmt: skip
    """Mehrotra's predictor and corrector. `side` is ridge·w + totals. Says if the step was finite.

    `heading` receives the share of the way to its upper (+) or lower (−) bound that the predictor
    would move each `a`.
    """
    u, v, zu, zv, n = point[0], point[1], point[2], point[3], len(a)
    move, aims, pull, change, dw = work[:3], work[3:5], work[5], work[6], np.empty(len(w))
    da, dzu, dzv, aim_u, aim_v = move[0], move[1], move[2], aims[0], aims[1]
    for i in range(n):
        aim_u[i] = aim_v[i] = 0.0
    box = rest = 1.0
    for corrector in range(2):
        for i in range(n):
            da[i] = root[i] * root[i] * (e[i] + aim_u[i] / u[i] - aim_v[i] / v[i])
        for i in range(n):
            pull[i] = da[i] + a[i]
        _newton(A, L, side, pull, dw, change)
        for i in range(n):
            da[i] -= root[i] * root[i] * change[i]
        box, rest = _lengths(point, aims, move, damping if corrector else 1.0, tied)
        if not corrector:
            after = 0.0
            for i in range(n):
                after += (u[i] + box * da[i]) * (zu[i] + rest * dzu[i])
                after += (v[i] - box * da[i]) * (zv[i] + rest * dzv[i])
            mu = (after / total) ** 3 * total / (2 * n)
            for i in range(n):
                aim_u[i], aim_v[i] = mu - da[i] * dzu[i], mu + da[i] * dzv[i]
            for i in range(n):
                heading[i] = da[i] / (v[i] if da[i] > 0 else u[i])
    for j in range(len(w)):
        if not np.isfinite(dw[j] * box * rest):
            return False
    for j in range(len(w)):
        w[j] += rest * dw[j]
    for values, changes, length in (
        (u, da, box),
        (v, da, -box),
        (zu, dzu, rest),
        (zv, dzv, rest),
        (e, change, -rest),
    ):
        for i in range(n):
            values[i] += length * changes[i]
    return True
