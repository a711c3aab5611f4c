"""The Gram matrix of sparse rows, each of which adds its own outer product."""

import numpy as np

from optmodels.arrays import Array
from optmodels.compiled.jit import jit


@jit
def add_rows(data: Array, indices: Array, indptr: Array, start: int, stop: int, G: Array) -> None:
    """Add each pair of entries of a CSR matrix's rows once, so that G + Gᵀ grows by XᵀX."""
    for i in range(start, stop):
        end = np.uint64(indptr[i + 1])
        for k in range(np.uint64(indptr[i]), end):
            row, value = G[np.uint64(indices[k])], data[k]
            row[np.uint64(indices[k])] += 0.5 * value * value
            for other in range(k + np.uint64(1), end):
                row[np.uint64(indices[other])] += value * data[other]
