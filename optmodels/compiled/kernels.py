"""The elementwise step of the Gaussian kernel."""

from optmodels.arrays import Array
from optmodels.compiled.jit import exp, strict_jit


@strict_jit
def exponentiate(tile: Array, by_row: Array, by_column: Array) -> None:
    """tile[i, j] = exp(tile[i, j] + by_row[i] + by_column[j]), in float32 or float64."""
    for i in range(len(tile)):
        row, shift = tile[i], by_row[i]
        for j in range(len(row)):
            row[j] = exp(row[j] + (shift + by_column[j]))
