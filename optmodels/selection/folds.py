"""Which rows train and which test."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from optmodels import validation
from optmodels.arrays import Array
from optmodels.errors import InputError
from optmodels.models.base import Model

Split = tuple[Array, Array]


@dataclass(frozen=True)
class Partition(Sequence[Split]):
    """Folds that each train on all the other rows; `ids` numbers them from zero."""

    rows: Array
    ids: Array
    folds: int

    def __len__(self) -> int:
        return self.folds

    def __getitem__(self, fold: Any) -> Any:
        test = self.ids == range(self.folds)[fold]
        return self.rows[~test], self.rows[test]


def splits(model: Model, first: int, folds: Any, holdout: Any, seed: Any) -> Sequence[Split]:
    """Pairs (train, test) among the rows from `first` on; rows of zero weight take no part."""
    n, weights = len(model.y), model.weights
    rows = first + np.flatnonzero(weights[first:])
    if len(rows) < 2:
        raise InputError("Cross-validation needs at least two rows with positive weight.")
    if holdout is not None:
        if folds is not None:
            raise InputError("Give folds or holdout, not both.")
        return [_holdout(model, rows, holdout, seed)]
    if isinstance(folds, str):
        validation.choice("folds, if it is text,", folds, ["loo"])
        return Partition(rows, np.arange(len(rows)), len(rows))
    if folds is None or isinstance(folds, Integral | float):
        count = (
            min(10, len(rows) - model.ordered)
            if folds is None
            else validation.integer("folds", folds, least=2)
        )
        if count > len(rows) - model.ordered:
            raise InputError(f"folds={count} is too many for {len(rows)} rows.")
        if model.ordered:  # each block is predicted from all that came before it
            blocks = np.array_split(rows, count + 1)
            return [(np.concatenate(blocks[:k]), blocks[k]) for k in range(1, count + 1)]
        ids = np.empty(len(rows), dtype=int)
        ids[_shuffled(model, rows, seed)] = np.arange(len(rows)) % count
        return Partition(rows, ids, count)
    if hasattr(folds, "split"):
        pairs = folds.split(np.zeros((n - first, 1)), model.y[first:])
        return [_weighted(weights, *(np.arange(first, n)[part] for part in pair)) for pair in pairs]
    model.require_aligned("folds", folds)
    given = validation.as_array("folds", folds)
    skipped = first if given.shape == (n - first,) else 0
    names, ids = validation.labels(given, n - skipped, "folds")
    names, ids = np.unique(ids[rows - skipped], return_inverse=True)
    if len(names) < 2:
        raise InputError("folds must hold at least two different ids.")
    return Partition(rows, ids, len(names))


def _weighted(weights: Array, train: Array, test: Array) -> Split:
    train, test = train[weights[train] > 0], test[weights[test] > 0]
    if not (len(train) and len(test)):
        raise InputError("folds made a split with no weighted row to train on, or to test on.")
    return train, test


def _shuffled(model: Model, rows: Array, seed: Any) -> Array:
    """Positions in random order, class by class, so that dealing them out stratifies."""
    if not (seed is None or isinstance(seed, np.random.Generator)):
        seed = validation.integer("seed", seed, least=0)
    order = np.random.default_rng(seed).permutation(len(rows))
    return (
        order
        if model.strata is None
        else order[np.argsort(model.strata[rows][order], kind="stable")]
    )


def _holdout(model: Model, rows: Array, share: Any, seed: Any) -> Split:
    count = round(validation.scalar("holdout", share, strict=True) * len(rows))
    if not 0 < count < len(rows):
        raise InputError(
            f"holdout={share} must be a share that leaves rows on both sides of {len(rows)}."
        )
    if model.ordered:
        return rows[:-count], rows[-count:]
    test = np.zeros(len(rows), dtype=bool)
    test[_shuffled(model, rows, seed)[(2 * np.arange(count) + 1) * len(rows) // (2 * count)]] = True
    return rows[~test], rows[test]
