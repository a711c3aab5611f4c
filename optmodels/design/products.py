"""Products with one tile of rows, dense or sparse, each in the way that is fastest for it."""

import numpy as np

from optmodels import compiled, threads
from optmodels.arrays import Array, Matrix, dense, is_sparse

# Products of matrices reach full speed from about this many rows.
TILE_ROWS = 2048
# Above this density, BLAS on filled-in tiles beats a sparse product of matrices.
DENSE_ENOUGH = 0.08

# Columns up to which a Gram matrix stays near enough in cache for sparse rows to add to it.
CACHED_GRAM = 1500


def scale_rows(X: Matrix, factors: Array) -> Matrix:
    if not is_sparse(X):
        return X * factors[:, None]
    X = X.tocsr(copy=True)
    X.data = X.data * np.repeat(factors, np.diff(X.indptr))
    return X


def times_rows(B: Array, tile: Matrix) -> Array:
    """B·tileᵀ. SciPy would transpose a sparse tile twice, which is slow."""
    return (tile @ B.T).T if is_sparse(tile) else B @ tile.T


def times_columns(V: Array, tile: Matrix) -> Array:
    """V·tile. `@` keeps the GIL when its result is small, and `dot` copies a strided tile."""
    return np.dot(V, tile) if not is_sparse(tile) and tile.flags.c_contiguous else V @ tile


def square(tile: Matrix) -> Array:
    """tileᵀ·tile, dense."""
    n, p = tile.shape
    if not is_sparse(tile):
        return tile.T @ tile
    if tile.nnz >= DENSE_ENOUGH * n * p:
        if n <= TILE_ROWS:
            return square(tile.toarray())
        return sum(square(tile[rows].toarray()) for rows in threads.slices(n, TILE_ROWS))  # type: ignore[return-value]
    if p > CACHED_GRAM:
        return dense(tile.T @ tile)
    G, tile = np.zeros((p, p)), tile.tocsr()
    arrays = tile.data.astype(float, copy=False), tile.indices, tile.indptr
    for rows in threads.slices(n, 2**16):  # between which Ctrl-C is heard
        compiled.gram.add_rows(*arrays, rows.start, rows.stop, G)
    G += G.T
    return G
