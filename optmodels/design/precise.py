"""The gradient of squared loss in twice the working precision, for refinement."""

from collections.abc import Iterator, Sequence

import numpy as np

from optmodels import compiled, threads
from optmodels.arrays import Array, Matrix, is_sparse, read_only
from optmodels.design.matrix import TILE_ENTRIES
from optmodels.design.moments import is_clean


def precise_gradient(X: Matrix, y: Array, weights: Array, b: Array) -> Array:
    """[X 1]ᵀS(y − [X 1]b); it and b are (high, low) pairs of rows."""
    loops, n = compiled.compensated, len(y)

    def work(hand: Iterator[slice]) -> Array:
        sums = np.zeros(b.shape)
        for rows in hand:
            rest = y, weights, b, rows.start, rows.stop, sums
            if is_sparse(X):
                loops.sparse_gradient(X.data, X.indices, X.indptr, *rest)
            elif is_clean(X):
                loops.dense_gradient(*((X, False) if X.flags.c_contiguous else (X.T, True)), *rest)
            else:
                tile = read_only(np.array(X[rows], float, order="C"))
                loops.dense_gradient(tile, False, y[rows], weights[rows], b, 0, len(tile), sums)
        return sums

    parts = threads.slices(n, TILE_ENTRIES * n // (X.size + 1) + 1)
    return add_precisely(threads.share(work, parts, 40 * X.size))


def add_precisely(pairs: Sequence[Array]) -> Array:
    """The sum of some (high, low) pairs of rows, as such a pair."""
    total = pairs[0].copy()
    for pair in pairs[1:]:
        for part in np.array(pair):
            compiled.compensated.advance(total, part)
    return total
