"""A weighted, implicitly centred matrix: the one way in which solvers read X."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from optmodels import memory, threads
from optmodels.arrays import EPS, Array, Index, Matrix, dense, is_sparse, read_only
from optmodels.caching import cached_property
from optmodels.design.moments import READ_COST, Moments, column_moments, is_clean
from optmodels.design.products import TILE_ROWS, scale_rows, square, times_columns, times_rows

# Entries up to which X is one tile.
SMALL = 2**17
# Entries in a tile of rows: 2 MB stays in cache between the products that share it.
TILE_ENTRIES = 2**18
# Gram matrices that are held at once: each thread's sum and term, or the sum and its factors.
GRAM_COPIES = 4


class Design:
    """The matrix X̃ = X − 1·centreᵀ with row weights S, never formed whole.

    Attributes
    ----------
    weights, total
        The diagonal of S and its sum; `weighted` is False if none were given.
    means, spreads
        Each column's weighted mean, and its weighted norm about that mean.
    centre, norms
        What is subtracted from each column (its mean or zero), and the weighted norm of the rest.
    shift, rest
        The centre in two parts: tiles hold X − shift, and products are corrected for the rest.
    rows_summed
        How many rows' rounding errors a product holds.
    """

    def __init__(
        self,
        X: Matrix,
        weights: Array | None,
        centred: bool,
        name: str = "X",
        coding: Any = None,
        moments: Moments | None = None,
    ) -> None:
        """`name` and a frame's `coding` say where an entry is that is not finite. X may be a block
        of rows from a matrix with these `moments`."""
        self.X = X
        self.n, self.p = X.shape
        self.sparse = is_sparse(X)
        self.entries: int = X.size
        self.rows_summed = self.n
        self._converts = not (self.sparse or is_clean(X))
        self.centred = centred
        self.weighted = weights is not None
        self.weights = read_only(np.ones(self.n) if weights is None else weights)
        self.total = float(self.n if weights is None else weights.sum())
        self.heaviest = 0 if weights is None else int(weights.argmax())
        moments = moments or column_moments(
            name, X, self.weights, self.heaviest, self.total, coding
        )
        self.moments = moments
        self.means, self.spreads, self.raw_norms = moments[:3]
        self.norms = self.spreads if centred else self.raw_norms
        self.centre = self.shift = self.rest = np.zeros(self.p)
        if centred:
            self.centre, self.shift, self.rest = self.means, moments.shift, moments.rest
        self._stored, self._shift = X, None
        if np.count_nonzero(self.shift):
            if self.sparse:
                self._stored = _subtract_from_columns(X, self.shift)
            else:
                self._shift = self.shift

    @property
    def constant_column(self) -> int | None:
        """The first column that is constant and not zero: an intercept written into X."""
        constant = np.flatnonzero((self.spreads == 0) & (self.means != 0))
        return int(constant[0]) if len(constant) else None

    def tiles(self, width: int, spare: int = 0, columns: Array | None = None) -> list[slice]:
        """The rows of each tile, for a product with `width` columns that leaves `spare` more."""
        entries = (self.p if columns is None else 4 * len(columns) + 1) + spare
        height = max(TILE_ENTRIES // entries, min(4 * width, TILE_ROWS, self.n // 2 + 1), 8)
        return threads.slices(self.n, height)

    def reduce(
        self,
        work: Callable[[slice, Matrix], Any],
        width: int = 1,
        columns: Array | None = None,
        spare: int = 0,
    ) -> Any:
        """Sum work(rows, tile) over tiles of rows, in threads; `work` may return None.

        `width` is the number of columns that `work` multiplies a tile by, and `spare` how many
        numbers it holds for each row. Tiles of dense X may be cut to some `columns`.
        """
        if self.sparse and not spare:
            parts = self._sparse_tiles
        elif self.entries + self.n * spare < SMALL:
            return work(slice(None), self.shifted())
        else:
            parts = [(rows, None) for rows in self.tiles(width, spare, columns)]

        def play(hand: Iterator[tuple[slice, Matrix]]) -> Any:
            total = None
            for rows, tile in hand:
                total = _accumulate(
                    total, work(rows, self._tile(rows, columns) if tile is None else tile)
                )
            return total

        total, *others = threads.share(play, parts, self.entries * (READ_COST + width))
        for other in others:
            total = _accumulate(total, other)
        return total

    def dot(self, b: Array) -> Array:
        """X̃b, for a vector or for columns of coefficients."""
        B = b.reshape(self.p, -1).T
        out, (used, B), constant = (
            np.empty((len(B), self.n)),
            self._used(B),
            (B @ self.rest)[:, None],
        )

        def work(rows: slice, tile: Matrix) -> None:
            np.subtract(times_rows(B, tile), constant, out=out[:, rows])

        self.reduce(work, len(B), used)
        return out.T if b.ndim == 2 else out[0]

    def tdot(self, v: Array) -> Array:
        """X̃ᵀv, without the weights."""
        V = v.reshape(self.n, -1).T
        if self._by_rows:
            product = self.reduce(lambda rows, tile: times_columns(V[:, rows], tile), len(V))
        else:
            product = np.empty((len(V), self.p))

            def work(part: slice) -> None:
                tile = (
                    self.X[:, part] if self._shift is None else self.X[:, part] - self._shift[part]
                )
                product[:, part] = np.dot(V, tile) if tile.flags.forc else V @ tile

            width = max(TILE_ENTRIES // self.n, 1024 if self.n < self.p else 16)
            threads.each(work, threads.slices(self.p, width), self.entries * (READ_COST + len(V)))
        if self.centred:
            sums = V.sum(axis=1)
            # Residuals sum to zero already, and a correction within rounding is none.
            if (np.abs(sums) > EPS * np.abs(V).sum(axis=1)).any():
                product -= sums[:, None] * self.rest
        return product.T if v.ndim == 2 else product[0]

    def gradients(self, B: Array, Y: Array, residuals: Array | None = None) -> tuple[Array, Array]:
        """X̃ᵀSr and rᵀSr for r = y − X̃b, in one pass if X is tall; b and y are rows of B and Y.

        Y has one row, or as many as B. The residuals are kept if an array is given for them.
        """
        if not self._by_rows and (self.n < self.p or len(B) == 1):
            r = np.subtract(Y, self.dot(B.T).T, out=residuals)
            weighted = r * self.weights
            return self.tdot(weighted.T).T, np.vecdot(weighted, r)
        constant = (B @ self.rest)[:, None]

        def work(rows: slice, tile: Matrix) -> tuple[Array, ...]:
            r = Y[:, rows] + constant
            r -= times_rows(B, tile)
            if residuals is not None:
                residuals[:, rows] = r
            weighted = r * self.weights[rows] if self.weighted else r
            return times_columns(weighted, tile), np.vecdot(weighted, r), weighted.sum(axis=1)

        products, squares, sums = self.reduce(work, len(B))
        products -= sums[:, None] * self.rest
        return products, squares

    @property
    def _by_rows(self) -> bool:
        """Whether X̃ᵀv is best summed over tiles of rows, not split by columns."""
        return (
            self.sparse
            or self._converts
            or self.entries < SMALL
            or (self.n >= self.p and self.X.flags.c_contiguous)
        )

    def _used(self, B: Array) -> tuple[Array | None, Array]:
        """The columns that B uses and its entries for them, if they are few enough to gather."""
        if self.sparse or self.entries < SMALL:
            return None, B
        used = np.flatnonzero(B.any(axis=0))
        return (used, B[:, used]) if len(used) * (1 + 8 / len(B)) < 0.7 * self.p else (None, B)

    def gram(self, Y: Array, weights: Array | None = None) -> tuple[Array, Array]:
        """X̃ᵀSX̃ and YSX̃ for the rows of Y, in one pass; `weights` stands in for S."""
        memory.require_room(self.p, self.p, "The Gram matrix", "Use fewer columns.", GRAM_COPIES)
        s = self.weights if weights is None else weights
        root = np.sqrt(s) if self.weighted or weights is not None else None
        left = np.concatenate([Y, np.ones((1, self.n))])
        if root is not None:
            left *= s

        def work(rows: slice, tile: Matrix) -> tuple[Array, ...]:
            products = times_columns(left[:, rows], tile)
            return square(tile if root is None else scale_rows(tile, root[rows])), products

        G, products = self.reduce(work, self.p)
        if self.centred:
            sums = left.sum(axis=1)
            half = products[-1] - 0.5 * sums[-1] * self.rest
            pair = np.array([half, self.rest])
            G -= pair.T @ pair[::-1]
            products -= sums[:, None] * self.rest
        return G, products[:-1]

    def outer(self) -> Array:
        """X̃X̃ᵀ, the Gram matrix of the rows."""
        what = "The Gram matrix of the rows"
        memory.require_room(self.n, self.n, what, "Use fewer rows.", GRAM_COPIES)
        whole = self.sparse or not (self._converts or self._shift is not None)
        K, half = None, -0.5 * self.rest @ self.rest
        for part in threads.slices(self.p, self.p if whole else max(TILE_ENTRIES // self.n, 256)):
            X = self._stored if whole else self._tile(slice(None), part)
            with threads.threaded_blas(self.n * X.size):
                K = _accumulate(K, square(X.T))
            if self.centred:
                half = half + X @ self.rest[part]
        assert K is not None
        if self.centred:
            K -= half[:, None] + half
        return K

    def rows(self, index: Index) -> Array:
        """Some rows of X̃, as a new dense array."""
        return dense(self._tile(index)) - self.rest

    def columns(self, index: Array, out: Array) -> None:
        """Write some columns of dense X̃ into the rows of `out`."""

        def work(rows: slice) -> None:
            block = (
                self.X[rows].T[index]
                if self.X.flags.f_contiguous
                else self.X[rows].take(index, 1).T
            )
            if self._shift is not None:
                block = block - self._shift[index, None]
            np.subtract(block, self.rest[index, None], out=out[:, rows])

        parts = threads.slices(self.n, max(2**15 // len(index), 64))
        threads.each(work, parts, 10 * READ_COST * out.size)

    def shifted(self) -> Matrix:
        """X less any large column offsets: dense or sparse as X is."""
        return self._stored if self.sparse else self._tile(slice(None))

    def subset(self, columns: Array) -> "Design":
        """The design of some columns."""
        X = self.X[:, columns]
        X = X if self.sparse else read_only(X)
        return Design(X, self.weights if self.weighted else None, self.centred)

    def _tile(self, rows: Index, columns: Index | None = None) -> Matrix:
        tile = self._stored[rows] if columns is None else self._stored[rows][:, columns]
        if self._shift is None:
            return tile.astype(float) if self._converts else tile
        return tile - (self._shift if columns is None else self._shift[columns])

    @cached_property
    def _sparse_tiles(self) -> list[tuple[slice, Matrix]]:
        X, tiles = self._stored, []
        if self.entries < TILE_ENTRIES:
            return [(slice(0, self.n), X)]
        for rows in threads.slices(self.n, -(-self.n // 2)):  # views, where slicing would copy
            tile, (start, stop) = (
                type(X)((rows.stop - rows.start, self.p)),
                X.indptr[[rows.start, rows.stop]],
            )
            # SciPy copies an array that it sees to be a small part of another; a buffer hides that.
            tile.data, tile.indices = (np.asarray(v[start:stop].data) for v in (X.data, X.indices))
            tile.indptr = X.indptr[rows.start : rows.stop + 1] - start
            tiles.append((rows, tile))
        return tiles


def _accumulate(total: Any, part: Any) -> Any:
    if total is None:
        return part
    if isinstance(part, tuple):
        return tuple(map(_accumulate, total, part))
    total += part
    return total


def _subtract_from_columns(X: Matrix, shift: Array) -> Matrix:
    """Only columns that are nearly full have a large mean, so this adds few entries."""
    from scipy.sparse import csr_array

    return X - csr_array(np.ones((X.shape[0], 1))) @ csr_array(shift[None, :])
