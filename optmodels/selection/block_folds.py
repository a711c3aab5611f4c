"""Folds of rows that are on Dask: the same folds as in memory, summarised in one pass."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np

from optmodels import memory, validation
from optmodels.arrays import Array, dense
from optmodels.blocks.base import Block
from optmodels.design.condensed import COPIES, Condensed, scatter_of
from optmodels.design.products import TILE_ROWS
from optmodels.design.scatter import Scatter
from optmodels.errors import InputError
from optmodels.measures import RowWise, mse
from optmodels.models.base import Model
from optmodels.selection.folds import are_pairs, fold_count, holdout_count
from optmodels.selection.shuffle import Shuffle
from optmodels.threads import slices

# Each block returns a p × p summary for every fold.
MOST_FOLDS = 100

Scores = Callable[[Array], Array]
Deal = Callable[[Block], Array]
"""The fold of each row of a block."""


@dataclass(frozen=True)
class BlockFolds:
    """`parts` has each fold's scatter. A holdout has two, of which only the first is tested on."""

    source: Condensed
    deal: Deal
    parts: list[Scatter]
    tested: int

    @classmethod
    def of(cls, model: Model, folds: Any, holdout: Any, seed: Any) -> "BlockFolds":
        source: Any = model.condensed
        if holdout is not None or folds is None or isinstance(folds, Integral | float):
            deal, count = _shuffled(source, folds, holdout, seed)
        elif isinstance(folds, str) or hasattr(folds, "split") or are_pairs(folds):
            model.require_rows(
                "This kind of folds", "Give a count, a holdout or an id for each row."
            )
        else:
            from optmodels.blocks.cluster import distinct

            names = distinct("folds", folds, MOST_FOLDS)
            deal, count = partial(_by_name, names), len(names)
            source = replace(source, blocks=source.blocks.beside(folds=folds))
        if count > MOST_FOLDS:
            raise InputError(f"On Dask, folds must be at most {MOST_FOLDS}.")
        way_out = "Use fewer folds or columns."
        memory.require_room(source.p, source.p, "The Gram matrices", way_out, 3 * count + COPIES)
        found = source.blocks.reduce(partial(_scatters, deal), _pooled)
        if len(found) < 2:
            raise InputError("folds must hold at least two different ids.")
        if len(found) < count:  # some ids have no weighted row
            deal = partial(_renumbered, deal, np.array(sorted(found)))
        parts = [found[k] for k in sorted(found)]
        return cls(source, deal, parts, len(parts) if holdout is None else 1)

    def __len__(self) -> int:
        return self.tested

    def training(self, k: int, with_rows: bool) -> Condensed:
        blocks: Any = self.source.blocks
        return replace(
            self.source,
            scatter=Scatter.pooled(self.parts[:k] + self.parts[k + 1 :]),
            blocks=blocks.where(partial(_outside, self.deal, k)) if with_rows else None,
        )

    def squared_errors(self, k: int, scores: Scores) -> Array:
        """A fold's mean squared error, from its scatter alone."""
        part, p = Condensed(self.parts[k], self.source.columns), self.source.p
        rows, weights = part.rows(centred=True)
        rows += part.scatter.means
        y = rows[:, p] - rows[:, -1] if self.source.has_offset else rows[:, p:]
        return mse(y.reshape(-1, *self.source.y_shape), scores(rows[:, :p]), weights)

    def losses(self, measure: RowWise, scores: Sequence[Scores]) -> Array:
        """One pass for each tested fold's weighted means of the rows' loss, and of its square."""
        blocks: Any = self.source.blocks
        sums = blocks.reduce(partial(_losses, self.deal, measure, scores))
        return np.array([sums[k] / self.parts[k].total for k in range(self.tested)])


def _shuffled(source: Condensed, folds: Any, holdout: Any, seed: Any) -> tuple[Deal, int]:
    counts = np.array([source.counts[place] for place in sorted(source.counts)])
    counts = counts.sum(axis=1, keepdims=True) if source.classes is None else counts
    before = dict(zip(sorted(source.counts), np.cumsum(counts, axis=0) - counts, strict=True))
    shuffle, n = Shuffle.of(seed, counts.sum(axis=0)), int(counts.sum())
    if holdout is not None:
        return partial(_dealt, shuffle, before, None, holdout_count(holdout, n)), 2
    return partial(_dealt, shuffle, before, count := fold_count(folds, n), 0), count


def _dealt(shuffle: Shuffle, before: Any, folds: int | None, held: int, block: Block) -> Array:
    ids, rows = np.zeros(len(block.s), dtype=int), np.flatnonzero(block.s)
    if len(rows):
        strata = 1 * (block.y[rows] > 0.5) if len(shuffle.sizes) > 1 else 0 * rows
        places = shuffle.places(strata, before[block.place])
        ids[rows] = ~shuffle.held_out(places, held) if folds is None else places % folds
    return ids


def _by_name(names: Array, block: Block) -> Array:
    return np.searchsorted(names, validation.per_row("folds", block.folds, len(block.s)))  # type: ignore[arg-type]


def _renumbered(deal: Deal, present: Array, block: Block) -> Array:
    return np.searchsorted(present, deal(block))


def _outside(deal: Deal, k: int, block: Block) -> Array:
    return deal(block) != k


def _members(deal: Deal, block: Block) -> dict[int, Array]:
    ids = np.where(block.s > 0, deal(block), -1)
    return {k: np.flatnonzero(ids == k) for k in np.unique(ids[ids >= 0]).tolist()}


def _scatters(deal: Deal, block: Block) -> dict[int, Scatter]:
    return {k: scatter_of(block.take(rows)) for k, rows in _members(deal, block).items()}


def _pooled(parts: Sequence[dict[int, Scatter]]) -> dict[int, Scatter]:
    folds = {k for part in parts for k in part}
    return {k: Scatter.pooled([part[k] for part in parts if k in part]) for k in folds}


def _losses(deal: Deal, measure: RowWise, scores: Sequence[Scores], block: Block) -> Array:
    sums: Any = 0.0
    for k, members in _members(deal, block).items():
        for part in slices(len(members), TILE_ROWS) if k < len(scores) else ():
            rows = block.take(members[part])
            eta = scores[k](dense(rows.X))
            losses = measure.rows(rows.y, eta if rows.offset is None else eta + rows.offset)
            sums = np.zeros((len(scores), 2, len(losses))) if np.isscalar(sums) else sums
            sums[k] += losses @ rows.s, losses**2 @ rows.s
    return sums
