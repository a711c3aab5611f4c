"""A linear BoxQP by the interior point, on only the rows that are near the fit when there are many.

A smoothed loss or a subsample gives a rough fit. Rows far from it are merged, by side, into a few
aggregate rows; if none has changed sides in the smaller problem's solution, that solves the whole
one (Portnoy and Koenker, 1997).
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from optmodels import memory
from optmodels.arrays import Array, Matrix, dense, is_sparse
from optmodels.design.matrix import Design
from optmodels.design.products import DENSE_ENOUGH
from optmodels.models.box_qp import BoxQP
from optmodels.solvers.interior_point import SLOP, InteriorPoint, Piecewise
from optmodels.solvers.smoothing import smoothed

# The band holds this many times the subsample's rows, and pays if it is under this share of all.
BAND, WORTH_REDUCING = 2.2, 0.62
# The gap at which the subsample's fit is as good as its sampling error.
ROUGH = 3e-3
# Smoothing pays from so many unknowns, rows for each of them, and entries in all.
SMOOTH_UNKNOWNS, TALL, SMOOTH_ENTRIES = 24, 12, 5e4
# The rows for each unknown that its guess leaves in doubt.
SMOOTH_BAND = 4


@dataclass(frozen=True)
class Linear:
    """A BoxQP over the rows of a design. w is the coefficients followed by `levels` levels.

    `l1` adds l1·‖coefficients‖₁, as one more variable for each. `basis`, if given, maps the
    coefficients to the design's.
    """

    design: Design
    box: BoxQP
    ridge: float | Array
    levels: int
    l1: float = 0.0
    basis: Array | None = None

    @property
    def p(self) -> int:
        return self.design.p if self.basis is None else self.basis.shape[1]

    def coef(self, w: Array) -> Array:
        return w[: self.p] if self.basis is None else self.basis @ w[: self.p]

    def errors(self, w: Array) -> Array:
        """e for every variable. Sparse columns keep their small means, as `piecewise` has them."""
        b, box, design = self.coef(w), self.box, self.design
        f = design.dot(b) + design.sparse * design.rest @ b
        return box.target - box.pick(f) - (box.spread(w[self.p :]) if self.levels else 0.0)

    def pull(self, a: Array) -> Array:
        """Aa, where e = target − Aᵀw."""
        box, design = self.box, self.design
        b = design.tdot(box.by_row(a, design.n))
        if design.sparse:
            b += a.sum() * design.rest
        return np.concatenate(
            [b if self.basis is None else b @ self.basis, box.sums(a)[: self.levels]]
        )

    @property
    def worth_smoothing(self) -> bool:
        n, unknowns = len(self.box), self.p + self.levels
        large = n >= TALL * unknowns and n * unknowns >= SMOOTH_ENTRIES
        return large and unknowns >= SMOOTH_UNKNOWNS and not self.l1

    def piecewise(
        self, chosen: Array, weight: float = 1.0, merged: Array | None = None
    ) -> Piecewise:
        """The problem on some variables, counted `weight` times; then one for each row of `merged`,
        which gives the shares of the variables that it stands for; then those of the L1 term."""
        from scipy import sparse

        design, box, p = self.design, self.box, self.p
        memory.require_room(p, p, "The Newton matrix", "Use fewer columns.")
        rows = box.rows[chosen]
        if not design.sparse:  # the rows are gathered, and then joined with the levels
            way_out = "Use fewer rows or columns, or a Nystroem kernel of lower rank."
            memory.require_room(len(rows), design.p, "The interior point's rows", way_out, 2)
        top = design.shifted()[rows].T if design.sparse else design.rows(rows).T
        levels = box.groups[chosen] == np.arange(self.levels)[:, None]
        bounds = [box.target[chosen], weight * box.lower[chosen], weight * box.upper[chosen]]
        more, limits = np.empty((design.p + self.levels, 0)), np.empty((3, 0))
        if merged is not None:
            sums = design.tdot(np.array([box.by_row(shares, design.n) for shares in merged]).T)
            sums += design.sparse * design.rest[:, None]
            more, members = (
                np.r_[sums, np.array([box.sums(m) for m in merged]).T[: self.levels]],
                merged > 0,
            )
            limits = np.array([merged @ box.target, members @ box.lower, members @ box.upper])
        blocks = [[top, more[: design.p]], [1.0 * levels, more[design.p :]]]
        if self.basis is not None:
            blocks[0] = [self.basis.T @ block for block in blocks[0]]
        if self.l1:
            blocks = [[*blocks[0], sparse.eye_array(p)], [*blocks[1], np.zeros((self.levels, p))]]
            limits = np.c_[limits, np.outer([0, -self.l1, self.l1], np.ones(p))]
        target, lower, upper = np.concatenate([bounds, limits], axis=1)
        free = box.totals is not None
        ridge = np.concatenate([np.full(p, self.ridge), np.full(self.levels, float(not free))])
        totals = np.concatenate(
            [np.zeros(p), box.totals[: self.levels] if box.totals is not None else [0.0]]
        )
        return Piecewise(_joined(blocks), target, lower, upper, ridge, totals)

    def solutions(self, start: Array | None = None, band: int = 0) -> Iterator[tuple[Array, Array]]:
        """(w, a), where `a` ends with the L1 term's. `start` is a guess at w; with `band`, one good
        enough that only so many rows may be on the wrong side of it."""
        n = len(self.box)
        if not band and self.worth_smoothing and (close := smoothed(self, start)) is not None:
            start, band = close, SMOOTH_BAND * len(close) + 100
        sample = int(((self.p + self.levels) * n * n) ** (1 / 3)) + 200
        while (size := band or int(BAND * sample)) < WORTH_REDUCING * n:
            guess = start if band and start is not None else self._pilot(sample, start)
            if (found := self._within_band(guess, size)) is not None:
                yield found
                break
            sample, band = sample * (1 if band else 3), 0
        whole = self.piecewise(np.arange(n))
        yield from InteriorPoint(whole, start).solutions()
        if whole.affords_care:
            yield from InteriorPoint(whole, careful=True).solutions()

    def levelled(self, coef: Array) -> Array:
        """w, with the best levels for these coefficients."""
        w = np.r_[coef, np.zeros(self.levels)]
        if self.levels:
            w[self.p :] = self.box.best_levels(self.errors(w))
        return w

    def _pilot(self, size: int, start: Array | None) -> Array:
        box = self.box
        chosen = np.sort(np.random.default_rng(0).choice(len(box), size, replace=False))
        ranges = box.upper - box.lower
        small = self.piecewise(chosen, ranges.sum() / ranges[chosen].sum())
        if small.totals.any():  # each group's total must stay within the reach of its own sample
            reach = np.bincount(box.groups[chosen], (small.upper - small.lower)[:size], self.levels)
            small = replace(
                small, totals=small.totals * np.r_[np.ones(self.p), reach / box.sums(ranges)]
            )
        return InteriorPoint(small, start).rough(ROUGH)

    def _within_band(self, w: Array, size: int) -> tuple[Array, Array] | None:
        """The solution, if all but about `size` variables are on the side of it that w shows."""
        box, e = self.box, self.errors(w)
        ranges, near, width = box.upper - box.lower, np.zeros(len(e), dtype=bool), size
        for attempt in range(6):
            distance, above = np.abs(e), e > 0
            near |= distance <= np.partition(distance, width)[width]
            if np.count_nonzero(near) > 2 * size:
                break
            # Only variables whose boxes are multiples of each other can be merged.
            kinds = (4 * box.groups + 2 * (box.upper > 0) + above).astype(np.int8)
            far, chosen = np.where(near, np.int8(-1), kinds), np.flatnonzero(near)
            present = np.flatnonzero(np.bincount(far + 1)[1:])
            merged = np.array([ranges * (far == kind) for kind in present])
            merged /= merged.sum(axis=1, keepdims=True)
            small = self.piecewise(chosen, merged=merged)
            w, found = next(InteriorPoint(small, w).solutions())
            e = self.errors(w)
            wrong = ~near & np.where(above, e < 0, e > 0)
            wrong[wrong] = np.abs(e[wrong]) > SLOP * np.abs(box.target[wrong])
            if not (count := int(wrong.sum())):
                return w, self._unmerged(small, found, chosen, merged)
            if count > size // 4:
                break
            # The first fit is far better than the guess, so a narrower band around it will do.
            near, width = wrong | (near & (attempt > 0)), min(size // 4 + 4 * count, size)
        return None

    def _unmerged(self, small: Piecewise, found: Array, chosen: Array, merged: Array) -> Array:
        """The whole problem's dual point from the smaller one's."""
        a = self.box.lower.copy()
        for v, shares in enumerate(merged, len(chosen)):
            if (rise := found[v] - small.lower[v]) > 0:
                spread = self.box.upper if found[v] == small.upper[v] else a + shares * rise
                np.copyto(a, spread, where=shares > 0)
        a[chosen] = found[: len(chosen)]
        return np.concatenate([a, found[len(chosen) + len(merged) :]])


def _joined(blocks: list[list[Matrix]]) -> Matrix:
    top = blocks[0][0]
    if is_sparse(top) and top.nnz < DENSE_ENOUGH * top.shape[0] * top.shape[1]:
        from scipy import sparse

        return sparse.block_array(
            [[sparse.coo_array(b) for b in row] for row in blocks], format="csr"
        )
    A = np.empty((sum(row[0].shape[0] for row in blocks), sum(b.shape[1] for b in blocks[0])))
    for row, part in zip(blocks, np.split(A, [top.shape[0]]), strict=True):
        np.concatenate([dense(block) for block in row], axis=1, out=part)
    return A
