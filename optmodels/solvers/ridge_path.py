"""Ridge and kernel ridge at many penalties, and exact leave-one-out, from one decomposition."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from optmodels import threads
from optmodels.arrays import EPS, Array
from optmodels.design.spectrum import Spectrum, spectrum
from optmodels.fits.kernel_regression import FeatureExpansion
from optmodels.models.kernel_ridge import KernelRidge
from optmodels.models.least_squares import LeastSquares
from optmodels.models.penalised import Penalised, Ridge
from optmodels.solvers.batch import Batch, KernelScores, LinearScores
from optmodels.solvers.direct import ridge_penalties
from optmodels.solvers.kernel_ridge import kernel_spectrum

# A leverage this near one is one: the row alone determines some direction of the fit.
ALONE = 1e6 * EPS
TILE = 1024


def penalised_batch(
    model: Penalised,
    B: Array,
    lams: Array,
    budgets: Array | None,
    df: Array,
    solver: str,
    tol: float,
) -> Batch:
    audit, intercepts, lams = model.audit(B, None, lams, budgets)
    fit = partial(model.fit_at, audit, B, intercepts, lams, budgets, solver, tol)
    return Batch(fit, B, intercepts, audit.errors, LinearScores(B, intercepts), df)


def ridge_path(model: Ridge, name: str, values: Array, tol: float) -> Batch | None:
    if (known := spectrum(model.regression)) is None:
        return None
    budgets = values if name == "budget" else None
    lams = values if budgets is None else ridge_penalties(model.regression, budgets)
    B = known.components(lams) @ known.V.T
    return penalised_batch(model, B, lams, budgets, known.kept(lams).sum(axis=1), "svd", tol)


def kernel_ridge_path(model: KernelRidge, name: str, lams: Array, tol: float) -> Batch | None:
    if model.explicit is not None:
        if (batch := ridge_path(model.explicit, name, lams, tol)) is None:
            return None
        fits = [model.from_explicit(batch.fit(i)) for i in range(len(lams))]
        scores = KernelScores(FeatureExpansion(model.kernel, batch.coefs.T), batch.intercepts)
        coefs = np.array([fit.coef for fit in fits])
        return replace(batch, fit=fits.__getitem__, coefs=coefs, scores=scores)
    known = kernel_spectrum(model)
    points = model.examine(known.components(lams) @ known.V.T, None, lams)
    fit = partial(model.fit_at, points, lams, "eigendecomposition", tol)
    scores = KernelScores(model.expansion(points.V.T), points.intercepts)
    df = known.kept(lams).sum(axis=1)
    return Batch(fit, points.V, points.intercepts, points.audit.errors, scores, df)


def leave_one_out(model: Ridge | KernelRidge | LeastSquares, lams: Array) -> Array | None:
    """Each row's error under each penalty when it is left out, as one row per penalty.

    That is its residual over 1 − leverage. Both are sums over the directions that the penalty
    shrinks plus a part that no direction reaches, so neither is lost to cancellation. NaN marks a
    row that alone determines an unpenalised direction, for which the formula does not hold.
    """
    known: Spectrum | None
    if isinstance(model, KernelRidge) and model.explicit is None:
        known, weights, y = kernel_spectrum(model), model.weights, model.y - model.y_centre
        inverse = 1 / np.where(weights > 0, weights, np.inf)

        def directions(rows: slice) -> Array:
            return vectors[rows] * inverse[rows, None]

        vectors = known.V
    else:
        linear: Any = model.explicit if isinstance(model, KernelRidge) else model
        if linear.y.ndim > 1 or (known := spectrum(linear.regression)) is None:
            return None
        design, vectors = linear.design, known.V / known.values
        weights, y = design.weights, linear.regression.Y[0]

        def directions(rows: slice) -> Array:
            return design.rows(rows) @ vectors

    lost, target, errors = known.lost(lams), known.target, np.empty((len(lams), len(y)))
    shrunk = lost * target
    constant = model.intercept / weights.sum()

    def work(rows: slice) -> None:
        U, s = directions(rows), weights[rows]
        squares = U * U * s[:, None]
        spare = 1 - constant * s - squares.sum(axis=1)
        unreached = (y[rows] - U @ target) * (spare > ALONE)
        room = lost @ squares.T + spare * (spare > ALONE)
        room[room == 0] = np.nan
        np.divide(shrunk @ U.T + unreached, room, out=errors[:, rows])

    threads.each(work, threads.slices(len(y), TILE), errors.size * len(target))
    return errors
