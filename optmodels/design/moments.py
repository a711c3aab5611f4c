"""Weighted column means and spreads, from the pass that also checks the data."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from optmodels import compiled, threads, validation
from optmodels.arrays import Array, Matrix, dense, is_sparse

# Entries in a piece of work; reading one from memory takes as long as some ten operations.
PIECE = 2**19
READ_COST = 10


class Moments(NamedTuple):
    """The column means are origin + offset; `squares` is Σ s(x − mean)²."""

    origin: Array
    offset: Array
    squares: Array


def column_moments(name: str, X: Matrix, weights: Array, total: float) -> Moments:
    """Raises InputError if X is not finite, or too large or small to square."""
    heaviest = weights.argmax()
    if is_sparse(X):
        validation.require_finite(name, X)
        origin = dense(X[[heaviest]])[0]
        first, second, absolute = _sparse_sums(X, weights, origin)
    else:
        origin = X[heaviest].copy()
        first, second, absolute = _dense_sums(X, weights, origin)
    size = absolute / total + np.abs(origin)
    largest, smallest = size.max(), size.min()
    if not largest < np.inf:
        validation.require_finite(name, X)
    validation.require_moderate(name, largest, smallest or size[size > 0].min(initial=1.0))
    offset = first / total
    return Moments(origin, offset, np.maximum(second - first * offset, 0.0))


def _dense_sums(X: Array, weights: Array, origin: Array) -> Array:
    if X.flags.c_contiguous:
        add, lines = compiled.moments.by_rows, X
    else:
        add, lines = compiled.moments.by_columns, X.T

    def work(hand: Iterator[slice]) -> Array:
        sums = np.zeros((3, len(origin)))
        for part in hand:
            add(lines, weights, origin, part.start, part.stop, sums)
        return sums

    parts = threads.slices(len(lines), PIECE // lines.shape[1] + 1)
    sums, *others = threads.share(work, parts, READ_COST * X.size)
    return sum(others, sums)


def _sparse_sums(X: Matrix, weights: Array, origin: Array) -> Array:
    def by_column(values: Array | None) -> Array:
        return np.bincount(X.indices, values, X.shape[1])

    s = np.repeat(weights, np.diff(X.indptr))
    # Counting tells a full column from one whose zeros weigh little, as subtracting would not.
    has_zeros = by_column(s > 0) < np.count_nonzero(weights)
    zeros = has_zeros * np.maximum(weights.sum() - by_column(s), 0.0)
    with np.errstate(over="ignore", invalid="ignore"):  # refused by the caller
        d = X.data - origin[X.indices]
        return np.array(
            [
                by_column(s * d) - zeros * origin,
                by_column(s * d * d) + zeros * origin**2,
                by_column(s * np.abs(d)) + zeros * np.abs(origin),
            ]
        )
