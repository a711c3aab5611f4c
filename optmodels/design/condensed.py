"""A few rows that stand in for many, wherever only means and sums of squares matter.

Solvers work on the stand-ins. Certificates and refinement go back to the row blocks, if there are
any, for one pass each.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from optmodels import memory
from optmodels.arrays import Array, read_only
from optmodels.blocks.base import Block, Blocks
from optmodels.caching import cached_property
from optmodels.columns import Columns
from optmodels.design.factor import Factor
from optmodels.design.matrix import Design
from optmodels.design.moments import HARMLESS_OFFSET, Moments
from optmodels.design.precise import add_precisely, precise_gradient
from optmodels.design.regression import Regression
from optmodels.design.scatter import Scatter
from optmodels.errors import InputError

# p × p matrices that are held at once: the scatter, its factor, the stand-ins, a solver's own.
COPIES = 12


@dataclass(frozen=True, eq=False)
class Condensed:
    """The rows of a model, known by their scatter; the last of its columns are the responses.

    Attributes
    ----------
    y_shape
        The shape of one row of y.
    counts
        For each block, how many weighted rows have y ≤ ½ and how many have more.
    has_offset, classes
        What a generalised linear model needs to know of the rows besides.
    """

    scatter: Scatter
    columns: Columns
    y_shape: tuple[int, ...] = ()
    blocks: Blocks | None = None
    counts: Any = None
    has_offset: bool = False
    classes: Array | None = None

    @classmethod
    def of(cls, blocks: Any, **known: Any) -> "Condensed":
        """One pass, which also finds whatever is wrong with the rows."""
        (p,) = blocks.columns.shape
        memory.require_room(p, p, "The Gram matrix", "Use fewer columns.", COPIES)
        found = blocks.reduce(partial(_tally, blocks.columns.coding), _pooled)
        if found is None:
            raise InputError("X has no rows, or sample_weight is zero in every one.")
        scatter, y_shape, counts = found
        return cls(scatter, blocks.columns, y_shape, blocks, counts, **known)

    @property
    def p(self) -> int:
        return self.columns.shape[0]

    @cached_property
    def root(self) -> Array:
        return self.scatter.factor()

    @cached_property
    def moments(self) -> Moments:
        """Of the columns of X, and then of y."""
        scatter, means = self.scatter, self.scatter.means
        spreads, sizes = np.linalg.norm(self.root, axis=0), np.abs(means) * scatter.total**0.5
        shift = means * (sizes > HARMLESS_OFFSET * spreads)
        rest = (scatter.origin - shift) + scatter.rest
        return Moments(means, spreads, np.hypot(spreads, sizes), shift, rest)

    def rows(self, centred: bool) -> tuple[Array, Array]:
        """Rows ±R of [X y] and their weights: their sums of squares are the true ones about the
        means if `centred`, and otherwise about zero."""
        total, R = self.scatter.total, self.root
        R = R if centred else np.vstack([R, total**0.5 * self.scatter.means])
        R = R * np.sqrt(len(R) / total)
        return np.vstack([R, -R]), np.full(2 * len(R), total / (2 * len(R)))


def scatter_of(block: Block, coding: Any = None) -> Scatter:
    weights = None if (block.s == 1).all() else block.s
    return Scatter.of(block.X, _responses(block), weights, careful=True, coding=coding)


def _tally(coding: Any, block: Block) -> tuple[Scatter, tuple[int, ...], dict[int, Array]]:
    high = block.y.reshape(len(block.y), -1)[block.s > 0, 0] > 0.5
    return scatter_of(block, coding), block.y.shape[1:], {block.place: np.bincount(high, None, 2)}


def _pooled(parts: Any) -> Any:
    scatters, shapes, counts = zip(*parts, strict=True)
    return Scatter.pooled(scatters), shapes[0], {k: v for part in counts for k, v in part.items()}


class CondensedDesign(Design):
    """Products are with the stand-ins; the columns' statistics are the true ones."""

    def __init__(self, source: Condensed, centred: bool) -> None:
        (rows, weights), p = source.rows(centred), source.p
        self.source, self.responses = source, rows[:, p:].copy()
        true = Moments(*(values[:p] for values in source.moments))
        own = true._replace(shift=np.zeros(p), rest=np.zeros(p))  # their mean is exactly zero
        super().__init__(read_only(rows[:, :p].copy()), weights, centred, moments=own)
        self.moments, self.rows_summed = true, source.scatter.count


class CondensedRegression(Regression):
    """`mix` makes the responses from the scatter's last columns."""

    design: CondensedDesign

    def __init__(self, design: CondensedDesign, mix: Array | None = None) -> None:
        source, p = design.source, design.p
        self.mix = np.eye(design.responses.shape[1]) if mix is None else mix
        super().__init__(design, design.responses @ self.mix)
        self.y_centre = source.scatter.means[p:] @ self.mix * design.centred

    @property
    def y_spreads(self) -> Array:
        return np.linalg.norm(self.design.source.root[:, self.design.p :] @ self.mix, axis=0)

    def factor(self, lam: float = 0.0) -> Factor:
        if lam not in self._factors:
            self._factors = {lam: self.qr_factor(lam)}
        return self._factors[lam]  # type: ignore[return-value]

    def worth_refining(self, factor: Factor) -> bool:
        return self.design.source.blocks is not None and super().worth_refining(factor)

    @property
    def small(self) -> bool:
        return False

    def gradients(self, B: Array, residuals: Array | None = None) -> tuple[Array, Array]:
        design, source = self.design, self.design.source
        if source.blocks is None:
            return super().gradients(B)
        shift, rest = (values[design.p :] * design.centred for values in source.moments[3:])
        on_block = partial(_gradients, design.moments, design.centred, shift, rest, self.mix, B)
        return source.blocks.reduce(on_block)

    def precise_gradient(self, response: int, b: Array) -> Array:
        design: Any = self.design
        on_block = partial(_precise_gradient, self.mix[:, response], b)
        return design.source.blocks.reduce(on_block, add_precisely).sum(axis=0)


def _responses(block: Block) -> Array:
    """An offset is one more column, after y."""
    return np.column_stack([block.y] if block.offset is None else [block.y, block.offset])


def _gradients(
    moments: Moments, centred: bool, shift: Array, rest: Array, mix: Array, B: Array, block: Block
) -> tuple[Array, Array]:
    Y = mix.T @ ((_responses(block) - shift) - rest).T
    return Design(block.X, block.s, centred, moments=moments).gradients(B, Y)


def _precise_gradient(mix: Array, b: Array, block: Block) -> Array:
    return precise_gradient(block.X, read_only(_responses(block) @ mix), read_only(block.s), b)
