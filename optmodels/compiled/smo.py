"""Sequential minimal optimisation on a block of a box-constrained QP whose groups have fixed sums.

Pairs are chosen by second-order gain (Fan, Chen and Lin, 2005). To vectorise the searches, each
candidate's index rides in the low bits of its score, which makes an argmax a plain integer max.
"""

import numpy as np

from optmodels.arrays import Array
from optmodels.compiled.jit import bits, jit

INDEX = 2**12 - 1
BARRED = 1e300
# Stands in for the curvature along a pair where that is not positive, relative to the diagonal.
FLAT = 1e-12


@jit
def _ordered(x: float) -> int:
    """An integer that sorts as x does."""
    raw = bits(x)
    return raw ^ ((raw >> 63) & (2**63 - 1))


@jit
def solve_block(
    K: Array, e: Array, a: Array, lower: Array, upper: Array, edges: Array, tol: float, most: int
) -> int:
    """Maximise e·δ − ½δᵀKδ with Σδ = 0 between each two `edges`, moving `a` and `e`.

    Stops after `most` steps, or once no pair's difference in e exceeds `tol`; returns the steps.
    """
    q = len(a)
    diagonal, no_rise, no_fall = np.empty(q), np.empty(q), np.empty(q)
    flat = 0.0
    for k in range(q):
        diagonal[k] = K[k, k]
        flat = max(flat, FLAT * abs(K[k, k]))
        no_rise[k] = BARRED * (a[k] >= upper[k])
        no_fall[k] = BARRED * (a[k] <= lower[k])
    flat = flat if flat > 0 else FLAT
    steps = idle = group = 0
    while steps < most and idle < len(edges) - 1:
        start, stop = edges[group], edges[group + 1]
        group = group + 1 if group + 2 < len(edges) else 0
        own, barred, best = e[start:stop], no_rise[start:stop], -(2**63) + 1
        for k in range(len(own)):
            best = max(best, (_ordered(own[k] - barred[k]) & ~INDEX) | k)
        i = start + (best & INDEX)
        row, others, barred = K[i, start:stop], diagonal[start:stop], no_fall[start:stop]
        top, size, best, widest = e[i] - no_rise[i], diagonal[i], 0, 0
        for k in range(len(own)):
            rise = top - (own[k] + barred[k])
            curvature = size + others[k] - 2 * np.float64(row[k])
            gain = rise * abs(rise) / (curvature if curvature > flat else flat)
            best = max(best, (bits(gain) & ~INDEX) | k)
            widest = max(widest, bits(rise))
        if widest <= bits(tol):
            idle += 1
            continue
        j, steps, idle = start + (best & INDEX), steps + 1, 0
        up, down = upper[i] - a[i], a[j] - lower[j]
        move = min((top - e[j]) / max(size + diagonal[j] - 2 * np.float64(K[i, j]), flat), up, down)
        a[i] = upper[i] if move == up else a[i] + move
        a[j] = lower[j] if move == down else a[j] - move
        for k in (i, j):
            no_rise[k] = BARRED * (a[k] >= upper[k])
            no_fall[k] = BARRED * (a[k] <= lower[k])
        for k in range(q):
            e[k] -= move * (np.float64(K[i, k]) - np.float64(K[j, k]))
    return steps
