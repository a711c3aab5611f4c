"""One model's held-out error over some folds, with the shortcuts that its form allows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from optmodels import threads
from optmodels.arrays import Array
from optmodels.design.condensed import Scatter
from optmodels.errors import OptModelsError
from optmodels.measures import Added, RowWise
from optmodels.models.base import Model
from optmodels.progress import Bar
from optmodels.routes import routes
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


@dataclass(frozen=True)
class Scorer:
    """The held-out error of one model, at each of some values of one parameter or as it is."""

    model: Model
    name: str | None
    values: Any
    measure: Any
    tol: float
    bar: Bar

    def over(self, pairs: Sequence[Split]) -> tuple[Array, Array]:
        """The mean of the folds' errors, weighted by the folds' weights, and its standard error."""
        model = self.model
        if len(pairs) == 1 and isinstance(self.measure, RowWise):  # the rows stand in for folds
            train, test = pairs[0]
            losses = self.measure.rows(model.targets[test], self._scores(train)(test))
            return _mean_and_se(losses, model.weights[test])
        condensed = None
        if isinstance(pairs, Partition):
            if (found := self._leave_one_out(pairs)) is not None:
                return found
            condensed = self._condensed(pairs)
        shared = self if model.learns_from_rows else replace(self, model=model.for_subsets())

        def fold_error(k: int) -> tuple[Array, float]:
            train, test = pairs[k]
            try:
                scores = shared._scores(train) if condensed is None else condensed(k)
                return self._error(scores, train, test)
            except OptModelsError as error:
                error.add_note(f"This arose on the training rows of fold {k}.")
                raise
            finally:
                self.bar.advance()

        work = WORK_PER_ENTRY * model.extent * model.core.thread_safe
        errors, weights = zip(*threads.mapped(fold_error, range(len(pairs)), work), strict=True)
        return _mean_and_se(np.transpose(errors), np.array(weights))

    def _fitted(self, part: Model) -> Callable[[Any], Array]:
        if self.name is None:
            return of_fits([optimum(part, self.tol)]).scores
        return follow(part, self.name, self.values, self.tol).scores

    def _scores(self, train: Array) -> Callable[[Array], Array]:
        """From rows to their scores under the fits on `train`."""
        scores = self._fitted(self.model.for_training(train).core)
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

    def _condensed(self, pairs: Partition) -> Callable[[int], Callable[[Array], Array]] | None:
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
        heaviest = model.design.heaviest
        origin = np.r_[model.design.centre, y[heaviest] * model.intercept]

        def summarise(k: int) -> Scatter:
            rows = pairs[k][1]
            weights = model.weights[rows] if model.design.weighted else None
            return Scatter.of(model.X[rows], y[rows], weights, origin)

        parts = threads.mapped(summarise, range(len(pairs)), entries * p)

        def fold(k: int) -> Callable[[Array], Array]:
            rows, weights = Scatter.pooled(parts[:k] + parts[k + 1 :]).rows()
            scores: Any = self._fitted(
                model.on_rows(rows[:, :p], rows[:, p:].reshape(-1, *y.shape[1:]), weights)
            )
            at_origin, at_zero = scores(np.array([origin[:p], np.zeros(p)])).swapaxes(0, 1)
            lift = origin[p:].reshape(y.shape[1:]) - (at_origin - at_zero)
            return lambda test: model.held_out_scores(scores, test, test) + lift[:, None]

        return fold

    def _leave_one_out(self, pairs: Partition) -> tuple[Array, Array] | None:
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
        return mean, np.sqrt(np.maximum(square - mean**2, 0.0) / (len(rows) - 1))


def _mean_and_se(errors: Array, weights: Array) -> tuple[Array, Array]:
    """Across the columns of `errors`, as cv.glmnet does; one fold has no standard error."""
    shares = weights / weights.sum()
    mean = errors @ shares
    spread = np.square(errors - mean[:, None]) @ shares
    return mean, np.sqrt(spread / (np.count_nonzero(shares) - 1 or np.nan))
