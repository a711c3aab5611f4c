"""A kernel matrix that is evaluated tile by tile and never stored whole."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from optmodels import compiled, memory, threads
from optmodels.arrays import ROUNDING, Array, Index, Matrix, read_only
from optmodels.caching import cached_property

Points = tuple[Matrix, ...]
"""Prepared points: arrays that each have one row per point."""

# A tile of this many rows and columns stays in the second level of cache.
TILE = 384
ALL = slice(None)
# The ways out for a kernel matrix that cannot fit: one that was asked for, and one of a model's.
IN_BLOCKS = "Take the rows in blocks; in a model, use om.kernels.Nystroem(kernel, rank)."
APPROXIMATE = "Use kernel=om.kernels.Nystroem(kernel, rank), or fewer rows."


@dataclass(frozen=True)
class KernelMatrix:
    """K[i, j] = evaluate(left[i], right[j]).

    Attributes
    ----------
    cost
        Roughly the operations that one entry takes.
    unit_diagonal
        Whether k(x, x) = 1.
    roundable
        Whether float32 points give entries good to about six digits.
    """

    left: Points
    right: Points
    evaluate: Callable[[Points, Points], Array]
    cost: float
    unit_diagonal: bool = False
    roundable: bool = False

    @property
    def shape(self) -> tuple[int, int]:
        return self.left[0].shape[0], self.right[0].shape[0]

    def take(self, rows: Index = ALL, columns: Index = ALL) -> "KernelMatrix":
        """The submatrix, still unevaluated."""
        return replace(self, left=_take(self.left, rows), right=_take(self.right, columns))

    def block(self, rows: Index = ALL, columns: Index = ALL) -> Array:
        return self.evaluate(_take(self.left, rows), _take(self.right, columns))

    def rounded(self) -> "KernelMatrix":
        """The same matrix in float32, which is twice as fast, if that is safe."""
        if not self.roundable or self.left[0].dtype == np.float32:
            return self
        left, right = (
            tuple(a.astype(np.float32) for a in side) for side in (self.left, self.right)
        )
        return replace(self, left=left, right=right)

    def toarray(self, kind: Any = float, *, symmetric: bool = False) -> Array:
        """The whole matrix; a `kind` of None keeps that of the points."""
        n, m = self.shape
        kind = np.dtype(kind or (self.left[0].dtype if self.roundable else float))
        memory.require_room(n, m, "The kernel matrix", IN_BLOCKS, kind.itemsize / 8)
        K = np.empty((n, m), kind)

        def fill(rows: slice) -> None:
            if symmetric:
                K[rows, : rows.stop] = tile = self.block(rows, slice(rows.stop))
                K[: rows.start, rows] = tile[:, : rows.start].T
            else:
                K[rows] = self.block(rows)

        threads.each(fill, threads.slices(n, max(TILE**2 // max(m, 1), 128)), n * m * self.cost)
        return K

    @cached_property
    def diagonal(self) -> Array:
        if self.unit_diagonal:
            return np.ones(self.shape[0])
        parts = threads.slices(self.shape[0], 96)
        return np.concatenate([self.block(part, part).diagonal() for part in parts])

    def times(self, coef: Array) -> Array:
        """K·coef, for a vector or for several columns."""
        n, m = self.shape
        out = np.zeros((n, *coef.shape[1:]))
        parts = threads.slices(m, TILE) if m else []
        columns = [(_take(self.right, part), coef[part]) for part in parts]

        def add(rows: slice) -> None:
            left = _take(self.left, rows)
            for right, part in columns:
                tile = self.evaluate(left, right)
                out[rows] += tile @ part.astype(tile.dtype, copy=False)

        height = TILE**2 // min(max(m, 32), TILE)
        threads.each(add, threads.slices(n, height), n * m * self.cost)
        return out

    def transformed(self, T: Array) -> Array:
        """K·T for a T of many columns, by tiles of whole rows that are multiplied into place."""
        n, m = self.shape
        out = np.empty((n, T.shape[1]))
        threads.each(
            lambda rows: np.matmul(self.block(rows), T, out=out[rows]),
            threads.slices(n, max(TILE**2 // m, 128)),
            self.cost and n * m * (self.cost + T.shape[1]),
        )
        return out

    def symmetric_times(self, coef: Array) -> Array:
        """K·coef for a symmetric K: zero coefficients and mirrored tiles are skipped."""
        used = coef.reshape(len(coef), -1).any(axis=1)
        support, others = np.flatnonzero(used), np.flatnonzero(~used)
        if len(support) <= TILE:
            return self.take(ALL, support).times(coef[support])
        inner, coef, out = self.take(support, support), coef[support], np.empty(coef.shape)
        parts = threads.slices(len(support), TILE)

        def work(hand: Iterator[int]) -> Array:
            total = np.zeros(coef.shape)
            for i in hand:
                for j in range(i + 1):
                    tile = inner.block(parts[i], parts[j])
                    total[parts[i]] += tile @ coef[parts[j]].astype(tile.dtype, copy=False)
                    if j < i:
                        total[parts[j]] += tile.T @ coef[parts[i]].astype(tile.dtype, copy=False)
            return total

        out[support] = sum(threads.share(work, range(len(parts)), len(coef) ** 2 * self.cost))
        if len(others):
            out[others] = self.take(others, support).times(coef)
        return out


def stored(K: Array, columns: Array | None = None) -> KernelMatrix:
    """A matrix that exists already, or some of its columns."""

    def look_up(left: Points, right: Points) -> Array:
        out = np.empty((len(left[0]), len(right[0])))
        compiled.kernels.gather(K, left[0], right[0], out)
        return out

    K = read_only(np.ascontiguousarray(K))
    columns = np.arange(K.shape[1]) if columns is None else columns
    return KernelMatrix((np.arange(len(K)),), (columns,), look_up, cost=20)


def _take(points: Points, index: Index) -> Points:
    return points if index is ALL else tuple(array[index] for array in points)


def pivoted_cholesky(K: KernelMatrix, most: int) -> tuple[Array, list[int]] | None:
    """L with LLᵀ = K to rounding, and the columns of K it took; None if over `most` are needed."""
    n = K.shape[0]
    rest, noise = K.diagonal.copy(), 4 * ROUNDING * K.diagonal
    L = np.zeros((max(min(most, n), 1), n))
    pivots: list[int] = []
    for rank in range(len(L) + 1):
        rest[rest <= noise] = 0.0
        if not rest[pivot := int(rest.argmax())]:
            return L[: max(rank, 1)].T, pivots
        if rank < len(L):
            column = K.block(ALL, slice(pivot, pivot + 1))[:, 0] - L[:rank, pivot] @ L[:rank]
            # No entry can exceed what is left of its row's norm; rounding would let it.
            reach = np.sqrt(rest + noise)
            L[rank] = np.clip(column / np.sqrt(rest[pivot]), -reach, reach)
            rest -= L[rank] ** 2
            rest[pivot] = 0.0
            pivots.append(pivot)
    return None
