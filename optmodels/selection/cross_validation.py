"""Choose parameters by held-out error: restrict the rows, fit a path, score it."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from optmodels import threads, validation
from optmodels.arrays import Array
from optmodels.errors import InputError, OptModelsError
from optmodels.models.base import Model
from optmodels.models.measures import HIGHER_IS_BETTER, RowWise
from optmodels.routes import routes
from optmodels.selection.folds import Partition, Split, splits
from optmodels.selection.path import describe, follow, read_grid
from optmodels.solvers.batch import of_fits
from optmodels.tables import cell, table
from optmodels.verbs import optimum, tolerance

# Whether a larger value makes a simpler model (+1) or a smaller one does (−1).
SIMPLER = {"lam": 1, "ridge": 1, "budget": -1, "l1_budget": -1, "C": -1, "order": -1}
# Mean errors that differ by this share are tied, and the simpler model wins.
TIE = 1e-12
# Folds are worth a thread each once a fit's work, per entry of X, outweighs Python's own.
WORK_PER_ENTRY = 200
# Rows whose leave-one-out errors are held at a time.
TILE = 512


@dataclass(frozen=True, repr=False, eq=False)
class CrossValidation:
    """Held-out errors over a grid, and the two usual choices refitted on all rows.

    Attributes
    ----------
    values
        The grid. With several parameters, a dict for each combination, the last varying fastest.
    mean, se
        The `measure` at each value, and its standard error across the folds.
    best_value, best
        The value with the best mean, and its fit.
    one_se_value, one_se
        The simplest model within one standard error of the best.
    """

    parameters: tuple[str, ...]
    values: Any
    measure: str
    mean: Array
    se: Array
    best_index: int
    one_se_index: int
    best: Any
    one_se: Any

    @property
    def best_value(self) -> Any:
        return self.values[self.best_index]

    @property
    def one_se_value(self) -> Any:
        return self.values[self.one_se_index]

    def __repr__(self) -> str:
        rows = []
        for name, i in (("best", self.best_index), ("one s.e.", self.one_se_index)):
            value = self.values[i]
            setting = value.values() if len(self.parameters) != 1 else [value]
            rows.append(
                [name, *map(describe, setting), cell(self.mean[i], ".5g"), cell(self.se[i], ".2g")]
            )
        body = table(["", *self.parameters, self.measure, "s.e."], rows)
        return f"Cross-validation over {len(self.mean)} settings\n{body}"


def cross_validate(
    model: Model,
    folds: Any = None,
    *,
    seed: Any = 0,
    holdout: float | None = None,
    measure: str | None = None,
    tol: float | None = None,
    **grid: Any,
) -> CrossValidation:
    """Estimate the held-out error at every setting of a grid, given by keyword.

    Parameters
    ----------
    folds
        A count (10 by default), one fold id per row, "loo", or a scikit-learn splitter. A count
        shuffles the rows and keeps the classes in proportion; a time series is split in order.
    holdout
        Instead of folds, the share of the rows to test on, once.
    measure
        "mse" or "mae" for a regression, "class" or "auc" for a classifier.
    **grid
        Values for any of the model's options. With none, the model's main parameter gets a grid.
    """
    routes(model)
    tol, measures = tolerance(model, tol), model.measures
    measure = (
        next(iter(measures)) if measure is None else validation.choice("measure", measure, measures)
    )
    with threads.serial_blas:
        model = model.afresh()
        grid = read_grid(model, grid)
        if not grid and model.tuned_by_default:
            grid = model.core.default_grid()
        # A parameter that has a path is followed within each fit; the others are set in turn.
        inner = next((name for name in model.tunable if name in grid), None)
        outer = [name for name in grid if name != inner]
        variants = [
            model.replace(**dict(zip(outer, setting, strict=True))) if outer else model
            for setting in product(*(grid[name] for name in outer))
        ]
        pairs = splits(model, max(variant.first_row for variant in variants), folds, holdout, seed)
        found = [
            Scorer(variant, inner, grid.get(inner or ""), measures[measure], tol).over(pairs)
            for variant in variants
        ]
    names = [*outer, inner] if inner else outer
    shape, axes = [len(grid[name]) for name in names], [names.index(name) for name in grid]
    mean, se = (
        np.reshape(part, shape).transpose(axes).ravel() for part in zip(*found, strict=True)
    )
    if np.isnan(mean).any():
        raise InputError(f"measure={measure!r} is undefined on these folds; use fewer of them.")
    settings = [dict(zip(grid, setting, strict=True)) for setting in product(*grid.values())]
    best, simple = _choices(settings, -mean if measure in HIGHER_IS_BETTER else mean, se)
    fits = {i: optimum(model.replace(**settings[i]), tol) for i in {best, simple}}
    values = next(iter(grid.values())) if len(grid) == 1 else settings
    return CrossValidation(
        tuple(grid), values, measure, mean, se, best, simple, fits[best], fits[simple]
    )


@dataclass(frozen=True)
class Scorer:
    """The held-out error of one model, at each of some values of one parameter or as it is."""

    model: Model
    name: str | None
    values: Any
    measure: Any
    tol: float

    def over(self, pairs: Sequence[Split]) -> tuple[Array, Array]:
        """The mean of the folds' errors, weighted by the folds' weights, and its standard error."""
        model = self.model
        if len(pairs) == 1 and isinstance(self.measure, RowWise):  # the rows stand in for folds
            train, test = pairs[0]
            return _mean_and_se(
                self.measure.rows(model.y[test], self.scores(train, test)), model.weights[test]
            )
        if isinstance(pairs, Partition) and (found := self._leave_one_out(pairs)) is not None:
            return found
        errors, weights = [np.empty(0)] * len(pairs), np.empty(len(pairs))

        def work(k: int) -> None:
            train, test = pairs[k]
            weights[k] = model.weights[test].sum()
            try:
                errors[k] = self.measure(
                    model.y[test], self.scores(train, test), model.weights[test]
                )
            except OptModelsError as error:
                error.add_note(f"This arose on the training rows of fold {k}.")
                raise

        threads.each(
            work, range(len(pairs)), WORK_PER_ENTRY * model.X.size * model.core.thread_safe
        )
        return _mean_and_se(np.transpose(errors), weights)

    def scores(self, train: Array, test: Array) -> Array:
        part = self.model.restrict(train)
        if self.name is None:
            batch = of_fits([optimum(part.core, self.tol)])
        else:
            batch = follow(part.core, self.name, self.values, self.tol)
        return batch.scores(self.model.held_out(test, train))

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
                errors[:, k] = (model.y[test] - self.scores(train, test))[:, 0]
            losses = self.measure.rows(errors, 0.0)
            return np.array([losses @ shares[part], np.square(losses, out=losses) @ shares[part]])

        parts, work = threads.slices(len(rows), TILE), WORK_PER_ENTRY * len(rows) * len(lams)
        mean, square = np.sum(threads.share(lambda hand: sum(map(moments, hand)), parts, work), 0)
        return mean, np.sqrt(np.maximum(square - mean**2, 0.0) / (len(rows) - 1))


def _mean_and_se(errors: Array, weights: Array) -> tuple[Array, Array]:
    """Across the columns of `errors`, as cv.glmnet does; one fold has no standard error."""
    shares = weights / weights.sum()
    mean = errors @ shares
    spread = np.square(errors - mean[:, None]) @ shares
    return mean, np.sqrt(spread / (len(shares) - 1 or np.nan))


def _choices(settings: list[dict[str, Any]], errors: Array, se: Array) -> tuple[int, int]:
    """The positions of the best setting, and of the simplest within one standard error of it."""
    ranked = [name for name in settings[0] if name in SIMPLER]

    def simplicity(i: Any) -> tuple[float, ...]:
        values = (np.inf if settings[i][name] is None else settings[i][name] for name in ranked)
        return (
            *(SIMPLER[name] * value for name, value in zip(ranked, values, strict=True)),
            -errors[i],
        )

    least = errors.min()
    best = max(np.flatnonzero(errors <= least + TIE * abs(least)), key=simplicity)
    # Options with no order of simplicity, such as the kernel, stay as they are in the best.
    alike = [
        i
        for i in np.flatnonzero(errors <= errors[best] + np.nan_to_num(se[best]))
        if all(
            name in ranked or np.all(value == settings[best][name])
            for name, value in settings[i].items()
        )
    ]
    return int(best), int(max(alike, key=simplicity))
