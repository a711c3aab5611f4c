"""Products in twice the working precision: each number is an unevaluated sum, high + low.

The error-free sum and product are Knuth's and Dekker's, used as in Ogita, Rump and Oishi's Dot2.
"""

import numpy as np

from optmodels.arrays import Array
from optmodels.compiled.jit import fma, strict_jit

# Rows handled at a time: a tile and its transpose stay in the first two levels of cache.
TILE = 64


@strict_jit
def _add_product(high: float, low: float, x: float, v: float, v_low: float) -> tuple[float, float]:
    """(high + low) + x·(v + v_low)."""
    product = x * v
    total = high + product
    part = total - high
    lost = (high - (total - part)) + (product - part)
    return total, low + (lost + fma(x, v_low, fma(x, v, -product)))


@strict_jit
def _add_multiple(high: Array, low: Array, x: Array, v: float, v_low: float) -> None:
    for i in range(len(x)):
        high[i], low[i] = _add_product(high[i], low[i], x[i], v, v_low)


@strict_jit
def _weigh(high: float, low: float, weight: float, sums: Array) -> tuple[float, float]:
    """weight·(high + low), which is also added to the last column of `sums`."""
    high, low = _add_product(high, 0.0, 1.0, low, 0.0)
    high, low = _add_product(0.0, 0.0, weight, high, low)
    sums[0, -1], sums[1, -1] = _add_product(sums[0, -1], sums[1, -1], 1.0, high, low)
    return high, low


@strict_jit
def advance(b: Array, step: Array) -> float:
    """b += step, leaving b[0] the nearest float64. Returns the largest relative change."""
    change = 0.0
    for j in range(len(step)):
        high, low = _add_product(b[0, j], b[1, j], 1.0, step[j], 0.0)
        b[0, j], b[1, j] = _add_product(high, 0.0, 1.0, low, 0.0)
        if step[j] != 0:
            change = max(change, abs(step[j] / b[0, j]))
    return change


@strict_jit
def dense_gradient(
    A: Array, transposed: bool, y: Array, weights: Array, b: Array, start: int, stop: int,
    sums: Array,
) -> None:  # fmt: skip
    """sums += [X 1]ᵀS(y − [X 1]b) over rows start:stop, where A is X or its transpose.

    Both products run along contiguous memory, so that the compensated sums vectorise.
    """
    p = b.shape[1] - 1
    high, low = np.empty(TILE), np.empty(TILE)
    line = np.empty(max(p, TILE))
    for first in range(start, stop, TILE):
        size = min(TILE, stop - first)
        for i in range(size):
            high[i], low[i] = _add_product(y[first + i], 0.0, -1.0, b[0, p], b[1, p])
        for j in range(p):
            for i in range(size):
                line[i] = A[j, first + i] if transposed else A[first + i, j]
            _add_multiple(high, low, line[:size], -b[0, j], -b[1, j])
        for i in range(size):
            r, r_low = _weigh(high[i], low[i], weights[first + i], sums)
            for j in range(p):
                line[j] = A[j, first + i] if transposed else A[first + i, j]
            _add_multiple(sums[0], sums[1], line[:p], r, r_low)


@strict_jit
def sparse_gradient(
    data: Array, indices: Array, indptr: Array, y: Array, weights: Array, b: Array, start: int,
    stop: int, sums: Array,
) -> None:  # fmt: skip
    """As `dense_gradient`, for a CSR matrix."""
    for i in range(start, stop):
        r, r_low = _add_product(y[i], 0.0, -1.0, b[0, -1], b[1, -1])
        for k in range(indptr[i], indptr[i + 1]):
            r, r_low = _add_product(r, r_low, -data[k], b[0, indices[k]], b[1, indices[k]])
        r, r_low = _weigh(r, r_low, weights[i], sums)
        for k in range(indptr[i], indptr[i + 1]):
            j = indices[k]
            sums[0, j], sums[1, j] = _add_product(sums[0, j], sums[1, j], data[k], r, r_low)
