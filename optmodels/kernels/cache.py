"""Rows of a symmetric kernel matrix, kept for as long as there is room."""

import numpy as np

from optmodels import compiled, memory, threads
from optmodels.arrays import Array
from optmodels.kernels.matrix import TILE, KernelMatrix

BUDGET = 2**29


class RowCache:
    """The rows used longest ago make way. Memory is touched only as rows arrive."""

    def __init__(self, K: KernelMatrix, least: int) -> None:
        """There is room for at least `least` rows, if memory allows."""
        n, kind = K.shape[0], K.block(slice(1), slice(1)).dtype
        row = n * kind.itemsize
        room = max(memory.allowance(row * min(n, max(BUDGET // row, least))) // row, 1)
        self.K, self.rows = K, np.empty((room, n), kind)
        self.slot, self.owner, self.used = (
            np.full(n, -1),
            np.full(room, -1),
            np.zeros(room, dtype=int),
        )
        self.clock = 0

    def missing(self, rows: Array) -> int:
        return int(np.count_nonzero(self.slot[rows] < 0))

    def fetch(self, rows: Array) -> Array:
        """The slots of these distinct rows."""
        self.clock += 1
        held = self.slot[rows]
        self.used[held[held >= 0]] = self.clock
        if len(new := rows[held < 0]):
            slots = np.argsort(self.used, kind="stable")[: len(new)]
            self.slot[self.owner[slots][self.owner[slots] >= 0]] = -1
            self.slot[new], self.owner[slots], self.used[slots] = slots, new, self.clock
            part, n = self.K.take(new), self.rows.shape[1]

            def fill(columns: slice) -> None:
                self.rows[slots, columns] = part.block(columns=columns)

            threads.each(
                fill, threads.slices(n, TILE**2 // len(new) + TILE), n * len(new) * self.K.cost
            )
        return self.slot[rows]

    def block(self, rows: Array) -> Array:
        self.fetch(np.flatnonzero(np.bincount(rows)))
        out = np.empty((len(rows), len(rows)), self.rows.dtype)
        compiled.kernels.gather(
            self.rows,
            self.slot[rows],
            rows,
            out,
        )
        return out

    def times(self, rows: Array, coef: Array) -> Array:
        """K[:, rows]·coef."""
        slots, n = self.fetch(rows), self.rows.shape[1]
        weights = np.ascontiguousarray(coef.reshape(len(rows), -1).T)
        out = np.zeros((len(weights), n))

        def add(part: slice) -> None:
            compiled.kernels.combine(self.rows, slots, weights, part.start, part.stop, out)

        threads.each(add, threads.slices(n, 4096), 4 * n * len(rows))
        return out.T.reshape(n, *coef.shape[1:])
