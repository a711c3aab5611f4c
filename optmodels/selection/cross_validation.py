"""Choose parameters by held-out error: restrict the rows, fit a path, score it."""

import math
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from optmodels import memory, progress, threads, validation
from optmodels.arrays import Array
from optmodels.errors import InputError
from optmodels.measures import HIGHER_IS_BETTER
from optmodels.models.base import Model
from optmodels.routes import routes
from optmodels.selection.block_folds import BlockFolds
from optmodels.selection.choice import CrossValidation, choices
from optmodels.selection.folds import Partition, splits
from optmodels.selection.path import follow, read_grid
from optmodels.selection.scoring import Errors, Scorer, across
from optmodels.selection.spread import spread, workers
from optmodels.solvers.batch import Batch
from optmodels.verbs import optimum, tolerance


@threads.restoring
@memory.refusing
def cross_validate(
    model: Model,
    folds: Any = None,
    *,
    seed: Any = 0,
    holdout: float | None = None,
    measure: str | None = None,
    tol: float | None = None,
    n_jobs: int | None = None,
    **grid: Any,
) -> CrossValidation:
    """Estimate the held-out error at every setting of a grid, given by keyword.

    Parameters
    ----------
    folds
        A count (10 by default), one fold id per row, "loo", a scikit-learn splitter, or a list of
        pairs (train, test). A count shuffles the rows and keeps the classes in proportion; a time
        series is split in order.
    holdout
        Instead of folds, the share of the rows to test on, once.
    measure
        One of `model.measures`, such as "mse", "class" or "deviance"; the first by default.
    n_jobs
        Spread the fits over joblib's workers. Inside `joblib.parallel_config`, that is the default.
    **grid
        Values for any of the model's options. With none, the model's main parameter gets a grid.
    """
    routes(model)
    tol, measures = tolerance(model, tol), model.measures
    measure = (
        next(iter(measures)) if measure is None else validation.choice("measure", measure, measures)
    )
    if holdout is not None and folds is not None:
        raise InputError("Give folds or holdout, not both.")
    if "tau" in grid:
        raise InputError(
            "tau cannot be cross-validated: each quantile has its own measure of error."
        )
    with threads.serial_blas, progress.Bar("Cross-validation", 0) as bar:
        model = model.afresh()
        grid = read_grid(model, grid)
        if model.tuned_by_default and (
            not grid or (model.open_parameter and not grid.keys() & set(model.tunable))
        ):
            grid |= model.core.default_grid()
        whole = _settle_grid(model, grid, tol)
        split = partial(_split, model, folds, holdout, seed)
        mean, se, by_fold = _errors(
            model, grid, split, measures[measure], tol, bar, workers(n_jobs)
        )
        if np.isnan(mean).any():
            raise InputError(f"measure={measure!r} is undefined on these folds; use fewer of them.")
        settings = [dict(zip(grid, setting, strict=True)) for setting in product(*grid.values())]
        best, simple = choices(settings, -mean if measure in HIGHER_IS_BETTER else mean, se)
        chosen = list({best, simple})
        if whole and len(grid) == 1:
            fits = {i: whole.fit(i) for i in chosen}
        else:
            fits = dict(
                zip(chosen, _refits(model, [settings[i] for i in chosen], tol), strict=True)
            )
    values = next(iter(grid.values())) if len(grid) == 1 else settings
    return CrossValidation(
        tuple(grid), values, measure, mean, se, by_fold, best, simple, fits[best], fits[simple]
    )


def _split(model: Model, folds: Any, holdout: Any, seed: Any, first: int) -> Any:
    if model.condensed is not None:
        return BlockFolds.of(model, folds, holdout, seed)
    return splits(model, first, folds, holdout, seed)


def _refits(model: Model, settings: list[dict[str, Any]], tol: float) -> list[Any]:
    """On Dask, penalties that differ are solved for as a path, so that one pass certifies both."""
    if model.condensed and all(setting.keys() == {"lam"} for setting in settings):
        batch = follow(model, "lam", np.array([setting["lam"] for setting in settings], float), tol)
        return [batch.fit(i) for i in range(len(settings))]
    return [optimum(model.replace(**setting), tol) for setting in settings]


def _spread_over(scorers: list[Scorer], pairs: Any, bar: progress.Bar, n_jobs: int) -> list[Any]:
    """Every fold of every scorer is a job of its own, unless one fit serves for all the folds."""
    if len(pairs) == 1 or (isinstance(pairs, Partition) and len(pairs) == len(pairs.rows)):
        found = list(
            bar.counted(
                spread(Scorer.at_once, [(each, pairs) for each in scorers], n_jobs), len(pairs)
            )
        )
        if all(each is not None for each in found):
            return found
    jobs = [(scorer, k, pairs) for scorer in scorers for k in range(len(pairs))]
    errors = list(bar.counted(spread(_fold_error, jobs, n_jobs)))
    return [across(errors[i : i + len(pairs)]) for i in range(0, len(errors), len(pairs))]


def _fold_error(scorer: Scorer, k: int, pairs: Any) -> tuple[Array, float]:
    return scorer.fold_error(k, *pairs[k])


def _errors(
    model: Model,
    grid: dict[str, Any],
    split: Any,
    measure: Any,
    tol: float,
    bar: progress.Bar,
    n_jobs: int | None,
) -> Errors:
    """The errors at every setting. A parameter that has a path is followed within
    each fit; the others are set in turn."""
    inner = next((name for name in model.tunable if name in grid), None)
    outer = [name for name in grid if name != inner]
    variants = [
        model.replace(**dict(zip(outer, setting, strict=True))) if outer else model
        for setting in product(*(grid[name] for name in outer))
    ]
    pairs = split(max(variant.first_row for variant in variants))
    bar.total = len(variants) * len(pairs)
    scorers = [Scorer(variant, inner, grid.get(inner or ""), measure, tol) for variant in variants]
    if n_jobs is None or model.condensed:
        found = [scorer.over(pairs, bar) for scorer in scorers]
    else:
        found = _spread_over(scorers, pairs, bar, n_jobs)
    names = [*outer, inner] if inner else outer
    shape, axes = [len(grid[name]) for name in names], [names.index(name) for name in grid]
    order = np.arange(math.prod(shape)).reshape(shape).transpose(axes).ravel()
    mean, se, by_fold = zip(*found, strict=True)
    kept = None if any(part is None for part in by_fold) else np.concatenate(by_fold)[order]
    return Errors(np.concatenate(mean)[order], np.concatenate(se)[order], kept)


def _settle_grid(model: Model, grid: dict[str, Any], tol: float) -> Batch | None:
    """Let the path on all the rows decide a grid that it would choose or cut short."""
    for name, values in grid.items():
        if (
            values is None
            or isinstance(values, str)
            or (name in model.tunable and model.cuts_paths)
        ):
            batch = follow(model, name, values, tol)
            grid[name] = batch.values
            return batch
    return None
