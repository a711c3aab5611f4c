"""The elementwise step of the Gaussian kernel, and reads of stored kernel values."""

import numpy as np

from optmodels.arrays import Array
from optmodels.compiled.jit import exp, strict_jit


@strict_jit
def exponentiate(tile: Array, by_row: Array, by_column: Array) -> None:
    """tile[i, j] = exp(tile[i, j] + by_row[i] + by_column[j]), in float32 or float64."""
    for i in range(len(tile)):
        row, shift = tile[i], by_row[i]
        for j in range(len(row)):
            row[j] = exp(row[j] + (shift + by_column[j]))


@strict_jit
def gather(K: Array, rows: Array, columns: Array, out: Array) -> None:
    for i in range(len(rows)):
        row = K[rows[i]]
        for j in range(len(columns)):
            out[i, j] = row[np.uint64(columns[j])]


@strict_jit
def combine(K: Array, rows: Array, weights: Array, start: int, stop: int, out: Array) -> None:
    """out[k, start:stop] += Σᵢ weights[k, i]·K[rows[i], start:stop]."""
    for i in range(len(rows)):
        row = K[rows[i], start:stop]
        for k in range(len(out)):
            weight, total = weights[k, i], out[k, start:stop]
            for j in range(len(row) * (weight != 0)):
                total[j] += weight * row[j]
