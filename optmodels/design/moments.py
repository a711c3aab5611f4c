"""Weighted column means and spreads, from the pass that also checks the data."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from optmodels import compiled, threads, validation
from optmodels.arrays import Array, Matrix, is_sparse, read_only

# Entries in a piece of work; reading one from memory takes as long as some ten operations.
PIECE = 2**19
READ_COST = 10


# A mean of up to this many standard deviations is removed after a product, at the cost of one
# digit in a Gram matrix. A larger one is removed before it.
HARMLESS_OFFSET = 4.0
# Sums are taken about one of the rows. If that is this many standard deviations out, its rounding
# would be left in the means and could hide a dependence, so they are taken again about the means.
OUTLYING = 12.0


class Moments(NamedTuple):
    """Each column's weighted mean, and its weighted norms about that mean and about zero.

    The mean is shift + rest, where `shift` is zero unless the column has a large offset.
    """

    means: Array
    spreads: Array
    raw_norms: Array
    shift: Array
    rest: Array


def column_moments(
    name: str, X: Matrix, weights: Array, heaviest: int, total: float, coding: Any
) -> Moments:
    """Raises InputError if X is not finite, or too large or small to square."""
    add = _sparse_sums if is_sparse(X) else _dense_sums
    origin = _sparse_row(X, heaviest) if is_sparse(X) else X[heaviest].astype(float)
    out = np.empty((5, len(origin)))
    sums = add(X, weights, origin)
    extreme = compiled.moments.finish(sums, origin, total, HARMLESS_OFFSET, out)
    if not extreme < np.inf:
        validation.require_finite(name, X, coding)
    validation.require_moderate(name, extreme)
    # A sparse column's zeros are added in one step, which gathers no rounding.
    reach = total**0.5 / OUTLYING * (sums[3] / len(weights) if is_sparse(X) else 1.0)
    if len(weights) > OUTLYING**2 and (np.abs(out[0] - origin) * reach > out[1]).any():
        origin = out[0].copy()
        compiled.moments.finish(add(X, weights, origin), origin, total, HARMLESS_OFFSET, out)
    return Moments(*out)


def is_clean(X: Array) -> bool:
    """Whether BLAS and compiled loops can read this array as it is."""
    return X.dtype == np.float64 and X.flags.forc and X.flags.aligned


def _dense_sums(X: Array, weights: Array, origin: Array) -> Array:
    if X.flags.c_contiguous or not is_clean(X):
        add, lines = compiled.moments.by_rows, X
    else:
        add, lines = compiled.moments.by_columns, X.T

    def work(hand: Iterator[slice]) -> Array:
        sums = np.zeros((3, len(origin)))
        for part in hand:
            if is_clean(X):
                add(lines, weights, origin, part.start, part.stop, sums)
            else:
                tile = read_only(np.array(X[part], float, order="C"))
                add(tile, weights[part], origin, 0, len(tile), sums)
        return sums

    parts = threads.slices(len(lines), PIECE // (1 if is_clean(X) else 8) // lines.shape[1] + 1)
    sums, *others = threads.share(work, parts, READ_COST * X.size)
    return sum(others, sums)


def _sparse_row(X: Matrix, i: int) -> Array:
    row, entries = np.zeros(X.shape[1]), slice(X.indptr[i], X.indptr[i + 1])
    row[X.indices[entries]] = X.data[entries]
    return row


def _sparse_sums(X: Matrix, weights: Array, origin: Array) -> Array:
    sums = np.zeros((len(origin), 5))
    compiled.moments.by_entries(X.data, X.indices, X.indptr, weights, origin, sums)
    first, second, absolute, weight, count = sums.T
    # Counting tells a full column from one whose zeros weigh little, as subtracting would not.
    zeros = (count < np.count_nonzero(weights)) * np.maximum(weights.sum() - weight, 0.0)
    with np.errstate(over="ignore", invalid="ignore"):  # refused by the caller
        return np.array(
            [
                first - zeros * origin,
                second + zeros * origin**2,
                absolute + zeros * np.abs(origin),
                count,
            ]
        )
