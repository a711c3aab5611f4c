"""One pass over a matrix for each column's Σ s·d, Σ s·d² and Σ s·|d|, with d = x − origin.

With a row of the data as origin, an offset costs no digits and a constant column gives exact zeros.
"""

import numpy as np

from optmodels.arrays import Array
from optmodels.compiled.jit import jit, strict_jit


@jit
def by_rows(X: Array, weights: Array, origin: Array, start: int, stop: int, sums: Array) -> None:
    first, second, absolute = sums[0], sums[1], sums[2]
    for i in range(start, stop):
        row, weight = X[i], weights[i]
        for j in range(len(row)):
            d = row[j] - origin[j]
            first[j] += weight * d
            second[j] += weight * d * d
            absolute[j] += abs(weight * d)


@jit
def by_columns(
    XT: Array, weights: Array, origin: Array, start: int, stop: int, sums: Array
) -> None:
    for j in range(start, stop):
        column = XT[j]
        first = second = absolute = 0.0
        for i in range(len(column)):
            d = column[i] - origin[j]
            first += weights[i] * d
            second += weights[i] * d * d
            absolute += abs(weights[i] * d)
        sums[0, j], sums[1, j], sums[2, j] = first, second, absolute


@jit
def by_entries(
    data: Array, indices: Array, indptr: Array, weights: Array, origin: Array, sums: Array
) -> None:
    """Over a CSR matrix's entries; a column's row of `sums` also gets their weight and number."""
    for i in range(len(weights)):
        weight = weights[i]
        for k in range(np.uint64(indptr[i]), np.uint64(indptr[i + 1])):
            j = np.uint64(indices[k])
            d = data[k] - origin[j]
            sums[j, 0] += weight * d
            sums[j, 1] += weight * d * d
            sums[j, 2] += abs(weight * d)
            sums[j, 3] += weight
            sums[j, 4] += weight > 0


@strict_jit
def finish(sums: Array, origin: Array, total: float, harmless: float, out: Array) -> float:
    """Fill in the fields of `design.moments.Moments`. Returns the column size furthest from one."""
    extreme = 1.0
    for j in range(len(origin)):
        offset = sums[0, j] / total
        mean, squares = origin[j] + offset, max(sums[1, j] - sums[0, j] * offset, 0.0)
        shift = mean if total * mean * mean > harmless * harmless * squares else 0.0
        out[0, j], out[1, j], out[2, j] = (
            mean,
            np.sqrt(squares),
            np.sqrt(squares + total * mean * mean),
        )
        out[3, j], out[4, j] = shift, (origin[j] - shift) + offset
        size = sums[2, j] / total + abs(origin[j])
        if size != size:
            return size
        if size != 0 and max(size, 1 / size) > max(extreme, 1 / extreme):
            extreme = size
    return extreme


@strict_jit
def centre(
    Y: Array, weights: Array, heaviest: int, centred: bool, out: Array, stats: Array
) -> None:
    """Each row of Y less its weighted mean, if `centred`; `stats` gets the means and the norms."""
    for k in range(len(Y)):
        origin, offset, total, squares = Y[k, heaviest] * centred, 0.0, 0.0, 0.0
        for i in range(len(weights) * centred):
            offset += weights[i] * (Y[k, i] - origin)
            total += weights[i]
        offset = offset / total if centred else 0.0
        for i in range(len(weights)):
            out[k, i] = (Y[k, i] - origin) - offset
            squares += weights[i] * out[k, i] * out[k, i]
        stats[0, k], stats[1, k] = origin + offset, np.sqrt(squares)
