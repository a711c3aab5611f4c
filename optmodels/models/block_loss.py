"""A binomial or Poisson loss over row blocks: each evaluation is one pass that returns sums."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from optmodels.arrays import Array, Matrix, dense, or_one
from optmodels.blocks.base import Block, Blocks, merged
from optmodels.caching import cached_property
from optmodels.design.matrix import Design
from optmodels.design.moments import Moments
from optmodels.design.products import scale_rows, square
from optmodels.families.base import Family
from optmodels.models.penalised_loss import Balanced, Null, PenalisedLoss


class Sums(NamedTuple):
    """At some points, with residuals r, curvatures w and weights s; X̃ is centred.

    Attributes
    ----------
    level_slope, level_curvature, typical, spread
        Σr, Σw, Σw²/s and Σr²/s.
    gradients, couplings
        X̃ᵀr and X̃ᵀw, one row per point.
    hessians
        X̃ᵀWX̃, at the points that it was asked for.
    """

    loss: Array
    pearson: Array
    level_slope: Array
    level_curvature: Array
    typical: Array
    spread: Array
    gradients: Array
    couplings: Array
    hessians: Array
    saturated: float

    @property
    def level_step(self) -> Array:
        return self.level_slope / or_one(self.level_curvature)


@dataclass(kw_only=True)
class BlockLoss(PenalisedLoss):
    """`design`, `family` and `offset` may be stand-ins with the blocks' totals and statistics."""

    blocks: Blocks

    @np.errstate(over="ignore", invalid="ignore")  # a step too far has no finite loss
    def sums(
        self, B: Array, levels: Array, curved: Sequence[int] = (), rounded: bool = False
    ) -> Sums:
        """One pass. `curved` lists the points that get a Hessian, in float32 if `rounded`."""
        design = self.design
        rest = design.moments.rest * design.centred
        task: Any = B, levels[:, 0] - B @ rest, list(curved), rounded
        found = Sums(*self.blocks.reduce(partial(_sums, *self._reading, *task)))
        found.gradients[:] -= np.outer(found.level_slope, rest)
        found.couplings[:] -= np.outer(found.level_curvature, rest)
        for H, i in zip(found.hessians, curved, strict=True):
            half = np.outer(found.couplings[i] + found.level_curvature[i] / 2 * rest, rest)
            H -= half + half.T
        return found

    @property
    def _reading(self) -> tuple[type[Family], Moments, bool]:
        return type(self.family), self.design.moments, self.design.centred

    def _settled_at(self, b: Array) -> tuple[Array, Sums]:
        level = self.family.first_guess(self.offset) * self.intercept
        for _ in range(100):
            at = self.sums(b[None], level[None])
            if not self.intercept or abs(at.level_step[0]) <= 1e-12:
                break
            level = level + np.clip(at.level_step, -1, 1)
        return level, at

    @cached_property
    def at_null(self) -> tuple[Array, Sums]:
        return self._settled_at(np.zeros(self.design.p))

    @cached_property
    def null(self) -> Null:
        level, at = self.at_null
        numbers = at.loss, at.spread, at.typical, at.level_curvature
        return Null(level, at.saturated, *(float(values[0]) for values in numbers))

    def best_level(self, b: Array) -> Array:
        return self._settled_at(b)[0]

    def level_step(self, b: Array, level: Array) -> Array:
        return self.sums(b[None], level[None]).level_step

    def gradient(self, b: Array, level: Array) -> Array:
        at = self.at_null[1] if level is self.null.level else self.sums(b[None], level[None])
        return at.gradients[0]

    def balanced(self, B: Array, levels: Array) -> Balanced:
        return self.balance(B, levels, self.sums(B, levels))

    def balance(self, B: Array, levels: Array, at: Sums) -> Balanced:
        """The residual less δ·w sums to zero for Newton's step δ in the intercept, with no further
        pass. For |δ| ≤ 1 it is the residual of some means, and costs the loss at most δ²·Σw."""
        step, root = at.level_step * self.intercept, self.design.total**0.5
        return Balanced(
            loss=at.loss,
            settled=at.loss,
            cost=np.where(np.abs(step) <= 1, step * at.level_slope, np.inf),
            pearson=at.pearson,
            gradients=at.gradients - step[:, None] * at.couplings,
            noise=self.noise(B, levels, at.typical),
            level_error=np.abs(at.level_slope) / root * self.intercept,
        )

    @property
    def points_per_pass(self) -> int:
        return 2**20

    def expansion(self, b: Array, level: Array, free: Array) -> tuple[float, Array, Array]:
        at, count = self.sums(b[None], level[None], [0]), len(free) + self.intercept
        edge = np.r_[at.couplings[0, free], at.level_curvature]
        H = np.r_[np.c_[at.hessians[0][np.ix_(free, free)], edge[:-1]], [edge]]
        return at.loss[0], H[:count, :count], np.r_[at.gradients[0, free], at.level_slope][:count]

    def lift(self, B: Array, chosen: Array) -> Array:
        return np.zeros((*B.shape[:-1], 1))

    def reduce_orderings(self, b: Array, level: Array, free: Array, work: Any, merge: Any) -> Any:
        task: Any = b, level[0], free, self.intercept, work, merge
        return self.blocks.reduce(partial(_orderings, *self._reading, *task), merge)


@np.errstate(over="ignore", invalid="ignore")
def _sums(
    family: type[Family],
    moments: Moments,
    centred: bool,
    B: Array,
    levels: Array,
    curved: list[int],
    rounded: bool,
    block: Block,
) -> tuple[Any, ...]:
    """Over the columns less their large offsets, which is how tiles hold them."""
    count, p = B.shape
    inverse = 1 / or_one(block.s)

    def work(rows: slice, tile: Matrix) -> tuple[Array, ...]:
        eta = B @ tile.T + levels[:, None]
        if block.offset is not None:
            eta += block.offset[rows]
        at = family.on_block(block.y[rows], block.s[rows]).at(eta[:, None])
        both = np.concatenate([at.r[:, 0], at.w[:, 0]])
        hessians, kind = np.empty((len(curved), p, p)), np.float32 if rounded else float
        narrow = tile.astype(kind, copy=False) if curved else None
        for H, i in zip(hessians, curved, strict=True):
            H[:] = square(scale_rows(narrow, np.sqrt(at.w[i, 0], dtype=kind)))
        products = both @ tile
        return at.loss, at.pearson, both.sum(axis=1), both**2 @ inverse[rows], products, hessians

    design = Design(block.X, block.s, centred, moments=moments)
    loss, pearson, first, second, products, hessians = design.reduce(
        work, p if curved else count, spare=6 * count
    )
    saturated = 0.0 if B.any() else family.on_block(block.y, block.s).saturated
    totals = first[:count], first[count:], second[count:], second[:count]
    return loss, pearson, *totals, products[:count], products[count:], hessians, saturated


def _orderings(
    family: type[Family],
    moments: Moments,
    centred: bool,
    b: Array,
    level: float,
    free: Array,
    intercept: bool,
    work: Any,
    merge: Any,
    block: Block,
) -> Any:
    design, found = Design(block.X, block.s, centred, moments=moments), None
    for rows in design.tiles(1, spare=8 * len(free)):
        X = dense(design.rows(rows))
        eta = np.append(X @ b + level + (0.0 if block.offset is None else block.offset[rows]), 0.0)
        A = np.pad(np.c_[X[:, free], np.ones((len(X), int(intercept)))], ((0, 1), (0, 0)))
        high, low = family.on_block(block.y[rows], block.s[rows]).orderings()  # type: ignore[misc]
        found = merged(merge, found, work(A[high] - A[low], eta[high] - eta[low]))
    return found
