"""The columns that a path solver works on, stored for fast access one column at a time."""

from typing import Any

import numpy as np

from optmodels import compiled, threads
from optmodels.arrays import Array, Matrix, dense, is_sparse
from optmodels.design.matrix import TILE_ENTRIES, Design
from optmodels.design.products import square


class ColumnStore:
    """Columns as the rows of `A`; slot 0 is the constant.

    Dense columns are gathered and centred when first asked for. Sparse ones are all there from the
    start, and keep the part `rest` of their means. `rounded` keeps dense ones in float32.
    """

    def __init__(self, design: Design, rounded: bool = False) -> None:
        self.design = design
        if design.sparse:
            from scipy import sparse

            ones = sparse.csr_array(np.ones((1, design.n)))
            self.A = A = sparse.vstack([ones, design.shifted().T.tocsr()], format="csr")
            self.slot, self.rest = np.arange(1, design.p + 1), design.rest
            self._sparse = for_loops(A)
        else:
            self.A, self.count = np.ones((1, design.n), np.float32 if rounded else float), 1
            self.slot, self.rest = np.zeros(design.p, dtype=int), np.zeros(design.p)

    @property
    def compiled(self) -> Any:
        return self._sparse if self.design.sparse else self.A

    def slots(self, columns: Array) -> Array:
        """Where these columns are."""
        if len(new := columns[self.slot[columns] == 0]):
            new = np.unique(new)
            start, stop = self.count, self.count + len(new)
            if stop > len(self.A):
                # Tall data get room for all their columns at once, as copying them is dear.
                room = min(max(3 * stop // 2, self.design.n // 4), self.design.p + 1)
                self.A, old = np.empty((room, self.design.n), self.A.dtype), self.A
                self.A[:start] = old[:start]
            self.design.columns(new, out=self.A[start:stop])
            self.slot[new], self.count = np.arange(start, stop), stop
        return self.slot[columns]

    def entries(self, slots: Array) -> int:
        """How many numbers these columns hold."""
        return (
            int(np.diff(self.A.indptr)[slots].sum())
            if self.design.sparse
            else len(slots) * self.design.n
        )

    def combine(self, B: Array, columns: Array) -> Array:
        """X̃b for each row b of B, which has an entry for each of these columns."""
        slots = self.slots(columns)
        if self.design.sparse:
            return B @ self.A[slots] - (B @ self.rest[columns])[:, None]
        spread = np.zeros((len(B), self.count))
        spread[:, slots] = B
        return times_few(self.A[: self.count].T, spread.T).T

    def products(self, r: Array, columns: Array) -> Array:
        """X̃ᵀr for these columns, with a column for each row of r."""
        slots = self.slots(columns)
        if self.design.sparse:
            return self.A[slots] @ r.T - np.outer(self.rest[columns], r.sum(axis=1))
        if 4 * len(slots) < self.count:
            return self.A[slots] @ r.T
        return times_few(self.A[: self.count], r.T)[slots]

    def cross(self, left: Array, right: Array) -> Array:
        """X̃ᵀSX̃ between two sets of columns."""
        design, slots = self.design, self.slots(right)
        L = self.A[self.slots(left)]
        L = L * design.weights if design.weighted else L
        if design.sparse:
            return dense(L @ self.A[slots].T) - design.total * np.outer(
                self.rest[left], self.rest[right]
            )
        products = np.empty((self.count, len(left)))
        parts = threads.slices(self.count, max(TILE_ENTRIES // design.n, 128))
        threads.each(
            lambda part: np.dot(self.A[part], L.T, out=products[part]), parts, L.size * self.count
        )
        return products[slots].T


def times_few(A: Array, V: Array) -> Array:
    """AV. For a few columns of V, a product with each beats BLAS's repacking of A."""
    if V.shape[1] > 4 or not 2**14 < A.size < 2**20:
        return A @ V
    return np.array([np.dot(A, v) for v in np.ascontiguousarray(V.T)]).T


def for_loops(A: Matrix) -> Any:
    """The rows of a C-ordered or CSR matrix, as `compiled.columns` takes them."""
    if not is_sparse(A):
        return A
    return compiled.columns.Sparse(
        A.data, A.indices.astype(np.int32, copy=False).view(np.uint32), A.indptr.astype(np.uint64)
    )


def weighted_gram(
    A: Matrix, slots: Array | None, scale: Array, classes: Array | None = None
) -> Array:
    """ZZᵀ, where row v of Z is A[slots[v]] times `scale`, or times scale[classes[v]].

    With no `slots`, all the rows are taken. Dense rows are multiplied in the precision of `scale`.
    """
    if is_sparse(A):
        Z = A.copy() if slots is None else A[slots]
        rows = 0 if classes is None else np.repeat(classes, np.diff(Z.indptr))
        Z.data *= np.atleast_2d(scale)[rows, Z.indices]
        return square(Z.T)

    if slots is None and A.size < TILE_ENTRIES // 4:
        Z = A * scale
        return Z @ Z.T

    def tile(part: slice) -> Array:
        Z = A[slice(None) if slots is None else slots, part]
        factors = scale[part] if classes is None else scale[classes, part]
        return np.multiply(Z, factors, dtype=scale.dtype)

    def work(hand: Any) -> Any:
        total = 0.0
        for Z in map(tile, hand):
            total += np.dot(Z, Z.T)
        return total

    count = len(A if slots is None else slots)
    if 2 * count > A.shape[1]:  # each thread's own sum would outweigh Z
        return _gram_by_halves(tile(slice(None)))
    parts = threads.slices(A.shape[1], max(TILE_ENTRIES // 4 // count, min(256, count)))
    total, *others = threads.share(work, parts, A.shape[1] * count * (count + 30))
    return sum(others, total)


def _gram_by_halves(Z: Array) -> Array:
    """ZZᵀ. Its two diagonal blocks cost one thread what the block beside them costs another."""
    if len(Z) * Z.size < 4 * threads.WORTH_A_THREAD:
        return Z @ Z.T
    G = np.empty((len(Z), len(Z)), Z.dtype)
    top, bottom = slice(len(Z) // 2), slice(len(Z) // 2, None)

    def work(block: tuple[slice, slice]) -> None:
        np.matmul(Z[block[0]], Z[block[1]].T, out=G[block])

    threads.each(work, [(top, top), (top, bottom), (bottom, bottom)], np.inf)
    G[bottom, top] = G[top, bottom].T
    return G
