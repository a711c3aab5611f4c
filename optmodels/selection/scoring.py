"""One model's held-out error over some folds, with the shortcuts that its form allows."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from optmodels import threads
from optmodels.arrays import Array, is_mapped
from optmodels.blocks.base import BLOCK_ENTRIES
from optmodels.design.condensed import Condensed
from optmodels.design.scatter import Scatter
from optmodels.errors import OptModelsError
from optmodels.measures import Added, RowWise, mse
from optmodels.models.base import Model
from optmodels.progress import Bar
from optmodels.routes import routes
from optmodels.selection.block_folds import BlockFolds
from optmodels.selection.folds import Partition, Split
from optmodels.selection.path import follow
from optmodels.solvers.batch import of_fits
from optmodels.verbs import optimum

# Folds are worth a thread each once a fit's work, per entry of X, outweighs Python's own.
WORK_PER_ENTRY = 200
# Rows whose leave-one-out errors are held at a time.
TILE = 512
# Training sets are condensed if that leaves a quarter of their entries, and saves this many.
TALL, WORTH_CONDENSING = 8, 2**16


class Errors(NamedTuple):
    """At each value: the mean error, its standard error, and each fold's error if it is kept."""

    mean: Array
    se: Array
    by_fold: Array | None = None


@dataclass(frozen=True)
class Scorer:
    """The held-out error of one model, at each of some values of one parameter or as it is."""

    model: Model
    name: str | None
    values: Any
    measure: Any
    tol: float

    def __sizeof__(self) -> int:
        return self.model.__sizeof__()

    def over(self, pairs: Any, bar: Bar) -> Errors:
        """The mean of the folds' errors, weighted by the folds' weights, and its standard error."""
        if isinstance(pairs, BlockFolds):
            return self._over_blocks(pairs, bar)
        if (found := self.at_once(pairs)) is not None:
            bar.advance(len(pairs))
            return found
        model, condensed = (
            self.model,
            self._condensed(pairs) if isinstance(pairs, Partition) else None,
        )
        shared = self if model.learns_from_rows else replace(self, model=model.for_subsets())

        def fold_error(k: int) -> tuple[Array, float]:
            train, test = pairs[k]
            found = shared.fold_error(k, train, test, condensed and condensed(k))
            bar.advance()
            return found

        work = WORK_PER_ENTRY * model.extent * model.core.thread_safe
        return across(threads.mapped(fold_error, range(len(pairs)), work))

    def at_once(self, pairs: Sequence[Split]) -> Errors | None:
        """The same, if it takes no more than one fit."""
        model = self.model
        if len(pairs) == 1 and isinstance(self.measure, RowWise):  # the rows stand in for folds
            train, test = pairs[0]
            losses = self.measure.rows(model.targets[test], self._scores(train)(test))
            mean, se, _ = _mean_and_se(losses, model.weights[test])
            return Errors(mean, se, mean[:, None])
        return self._leave_one_out(pairs) if isinstance(pairs, Partition) else None

    def fold_error(
        self, k: int, train: Array, test: Array, source: Condensed | None = None
    ) -> tuple[Array, float]:
        """Fold k's error at each value, and its weight; `source` may stand for `train`."""
        with _in_fold(k), threads.serial_blas:
            return self._error(self._scores(train, source), train, test)

    def _over_blocks(self, folds: BlockFolds, bar: Bar) -> Errors:
        """Squared loss is fitted and scored on the folds' scatters; any other takes passes."""
        model, measure, squared = self.model, self.measure, self.model.sums_of_squares is not None
        if not isinstance(measure, RowWise):
            model.require_rows("A measure that ranks the rows", 'Use "deviance" or "class".')

        def fit(k: int) -> Callable[[Array], Array]:
            with _in_fold(k):
                scores = self._fitted(model.on_rows(X=folds.training(k, not squared), y=None))
            bar.advance()
            return scores

        scores = threads.mapped(fit, range(len(folds)), WORK_PER_ENTRY * model.extent * squared)
        weights = np.array([part.total for part in folds.parts])
        if len(folds) > 1 and squared and measure is mse:
            errors = [folds.squared_errors(k, each) for k, each in enumerate(scores)]
            return _mean_and_se(np.transpose(errors), weights)
        means = folds.losses(measure, scores)
        if len(folds) > 1:
            return _mean_and_se(means[:, 0].T, weights)
        return _over_rows(means[0, 0], means[0, 1], folds.parts[0].count)._replace(
            by_fold=means[:, 0].T
        )

    def _fitted(self, part: Model) -> Callable[[Any], Array]:
        if self.name is None:
            return of_fits([optimum(part, self.tol)]).scores
        return follow(part, self.name, self.values, self.tol).scores

    def _scores(self, train: Array, source: Condensed | None = None) -> Callable[[Array], Array]:
        """From rows to their scores under the fits on `train`."""
        model = self.model
        part = model.for_training(train) if source is None else model.on_rows(X=source, y=None)
        scores = self._fitted(part.core)
        return lambda rows: self.model.held_out_scores(scores, rows, train)

    def _error(
        self, scores: Callable[[Array], Array], train: Array, test: Array
    ) -> tuple[Array, float]:
        """A fold's error at each value, and the fold's weight."""
        y, weights = self.model.targets, self.model.weights
        if not isinstance(self.measure, Added):
            return self.measure(y[test], scores(test), weights[test]), weights[test].sum()
        rows, total = np.r_[train, test], self.measure.total
        every, weight = scores(rows), weights[test] @ self.measure.counts(y[test])
        without = total(y[train], every[:, : len(train)], weights[train])
        return (total(y[rows], every, weights[rows]) - without) / (weight or 1.0), float(weight)

    def _condensed(self, pairs: Partition) -> Callable[[int], Condensed] | None:
        """For squared loss on tall data: each fold's Gram matrix is formed once, and a training set
        is replaced by a few rows with the same means and sums of squares."""
        model: Any = self.model
        y = model.sums_of_squares
        # With no penalty to hide them, the digits that a Gram matrix loses would show.
        if y is None or self.name != "lam" or not self.values.all():
            return None
        p, entries = model.design.p, model.design.entries
        if entries < max(TALL * p * p, len(pairs) * p * p / 2, WORTH_CONDENSING):
            return None
        height = max(BLOCK_ENTRIES // 4 // p, 4 * p) if is_mapped(model.X) else len(y)

        def summarise(rows: Array) -> Scatter:
            weights = model.weights[rows] if model.design.weighted else None
            return Scatter.of(model.X[rows], y[rows], weights)

        def in_pieces(k: int) -> Scatter:
            rows = pairs[k][1]
            pieces = (summarise(rows[part]) for part in threads.slices(len(rows), height))
            return reduce(lambda first, second: Scatter.pooled([first, second]), pieces)

        parts = threads.mapped(in_pieces, range(len(pairs)), entries * p)
        return lambda k: Condensed(
            Scatter.pooled(parts[:k] + parts[k + 1 :]), model.columns, y.shape[1:]
        )

    def _leave_one_out(self, pairs: Partition) -> Errors | None:
        """The same without a refit, where the model has a formula for that."""
        model, rows, formula = self.model, pairs.rows, routes(self.model).leave_one_out
        if formula is None or self.name not in (None, "lam") or model.core.learns_from_rows:
            return None
        if not np.array_equal(pairs.ids, np.arange(len(rows))):
            return None
        whole = len(rows) == np.count_nonzero(model.core.weights)
        core = model.core if whole else model.restrict(rows).core
        places = rows - model.first_row if whole else pairs.ids
        lams = np.array([getattr(core, "lam", 0.0)]) if self.name is None else self.values
        if (left_out := formula(core, lams)) is None:
            return None
        shares = model.weights[rows] / model.weights[rows].sum()

        def moments(part: slice) -> Array:
            errors = left_out(places[part])
            for k in np.flatnonzero(np.isnan(errors.sum(axis=0))):
                train, test = pairs[part.start + k]
                errors[:, k] = (model.y[test] - self._scores(train)(test))[:, 0]
            losses = self.measure.rows(errors, 0.0)
            return np.array([losses @ shares[part], np.square(losses, out=losses) @ shares[part]])

        parts, work = threads.slices(len(rows), TILE), WORK_PER_ENTRY * len(rows) * len(lams)
        sums: Any = threads.share(lambda hand: sum(map(moments, hand)), parts, work)
        mean, square = np.sum(sums, axis=0)
        return _over_rows(mean, square, len(rows))


@contextmanager
def _in_fold(k: int) -> Iterator[None]:
    try:
        yield
    except OptModelsError as error:
        error.add_note(f"This arose on the training rows of fold {k}.")
        raise


def across(folds: Sequence[tuple[Array, float]]) -> Errors:
    """The mean and standard error of what `fold_error` has returned."""
    errors, weights = zip(*folds, strict=True)
    return _mean_and_se(np.transpose(errors), np.array(weights))


def _over_rows(mean: Array, square: Array, count: int) -> Errors:
    """The mean and standard error of some rows' losses, from their mean and their mean square."""
    return Errors(mean, np.sqrt(np.maximum(square - mean**2, 0.0) / (count - 1 or np.nan)))


def _mean_and_se(errors: Array, weights: Array) -> Errors:
    """Across the columns of `errors`, as cv.glmnet does; one fold has no standard error."""
    shares = weights / weights.sum()
    mean = errors @ shares
    spread = np.square(errors - mean[:, None]) @ shares
    return Errors(mean, np.sqrt(spread / (np.count_nonzero(shares) - 1 or np.nan)), errors)
