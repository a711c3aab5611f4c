"""Which rows train and which test."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from optmodels import validation
from optmodels.arrays import Array
from optmodels.errors import InputError
from optmodels.models.base import Model
from optmodels.selection.shuffle import Shuffle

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
    if holdout is not None:
        return [_holdout(model, rows, holdout_count(holdout, len(rows)), seed)]
    if isinstance(folds, str):
        validation.choice("folds, if it is text,", folds, ["loo"])
        return Partition(rows, np.arange(len(rows)), fold_count(len(rows), len(rows)))
    if folds is None or isinstance(folds, Integral | float):
        count = fold_count(folds, len(rows), model.ordered)
        if model.ordered:  # each block is predicted from all that came before it
            blocks = np.array_split(rows, count + 1)
            return [(np.concatenate(blocks[:k]), blocks[k]) for k in range(1, count + 1)]
        return Partition(rows, _shuffled(model, rows, seed)[1] % count, count)
    if hasattr(folds, "split"):
        folds = folds.split(np.zeros((n - first, 1)), model.y[first:])
    if are_pairs(folds):
        pairs = [_weighted(weights, first, pair) for pair in folds]
        return _as_partition(rows, pairs, n) or pairs
    model.require_aligned("folds", folds)
    given = validation.as_array("folds", folds)
    skipped = first if given.shape == (n - first,) else 0
    names, ids = validation.labels(given, n - skipped, "folds")
    names, ids = np.unique(ids[rows - skipped], return_inverse=True)
    if len(names) < 2:
        raise InputError("folds must hold at least two different ids.")
    return Partition(rows, ids, len(names))


def are_pairs(folds: Any) -> bool:
    """Whether `folds` yields pairs (train, test), and not a fold's id for each row."""
    listed = isinstance(folds, list | tuple) and len(folds) and isinstance(folds[0], list | tuple)
    return isinstance(folds, Iterator) or bool(listed and len(folds[0]) == 2)


def _as_partition(rows: Array, pairs: list[Split], n: int) -> Partition | None:
    """The same folds in the form that shortcuts need, if each trains on all the other rows."""
    if not pairs:
        raise InputError("folds holds no split.")
    ids = np.full(n, -1)
    for k, (_, test) in enumerate(pairs):
        ids[test] = k
    if (ids[rows] < 0).any() or sum(len(test) for _, test in pairs) != len(rows):
        return None
    partition = Partition(rows, ids[rows], len(pairs))
    alike = (
        np.array_equal(np.sort(train, kind="stable"), partition[k][0])
        for k, (train, _) in enumerate(pairs)
    )
    return partition if all(alike) else None


def _weighted(weights: Array, first: int, pair: Any) -> Split:
    try:
        train, test = (np.arange(first, len(weights))[np.asarray(part)].ravel() for part in pair)
    except (IndexError, TypeError, ValueError) as error:
        raise InputError(f"folds must give pairs (train, test) of row numbers: {error}.") from None
    train, test = train[weights[train] > 0], test[weights[test] > 0]
    if not (len(train) and len(test)):
        raise InputError("folds made a split with no weighted row to train on, or to test on.")
    return train, test


def fold_count(folds: Any, rows: int, ordered: bool = False) -> int:
    if rows < 2:
        raise InputError("Cross-validation needs at least two rows with positive weight.")
    most = rows - ordered
    count = min(10, most) if folds is None else validation.integer("folds", folds, least=2)
    if count > most:
        raise InputError(f"folds={count} is too many for {rows} rows.")
    return count


def holdout_count(share: Any, rows: int) -> int:
    count = round(validation.scalar("holdout", share, strict=True) * rows)
    if not 0 < count < rows:
        raise InputError(
            f"holdout={share} must be a share that leaves rows on both sides of {rows}."
        )
    return count


def _shuffled(model: Model, rows: Array, seed: Any) -> tuple[Shuffle, Array]:
    """Each row's place in a random order, class by class."""
    strata = 0 * rows if model.strata is None else model.strata[rows].astype(int)
    shuffle = Shuffle.of(seed, np.bincount(strata))
    return shuffle, shuffle.places(strata, 0 * shuffle.sizes)


def _holdout(model: Model, rows: Array, count: int, seed: Any) -> Split:
    if model.ordered:
        return rows[:-count], rows[-count:]
    shuffle, places = _shuffled(model, rows, seed)
    test = shuffle.held_out(places, count)
    return rows[~test], rows[test]
