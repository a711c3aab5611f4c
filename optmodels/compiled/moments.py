"""One pass over a matrix for each column's Σ s·d, Σ s·d² and Σ s·|d|, with d = x − origin.

With a row of the data as origin, an offset costs no digits and a constant column gives exact zeros.
"""

from optmodels.arrays import Array
from optmodels.compiled.jit import jit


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
