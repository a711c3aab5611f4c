"""Ridge and kernel ridge at many penalties, and exact leave-one-out, from one decomposition."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from optmodels.arrays import EPS, Array
from optmodels.design.spectrum import spectrum
from optmodels.models.kernel_ridge import KernelRidge
from optmodels.models.penalised import Penalised, Ridge
from optmodels.solvers.batch import Batch, KernelScores, LinearScores
from optmodels.solvers.direct import ridge_penalties
from optmodels.solvers.kernel_ridge import kernel_spectrum

# A leverage this near one is one: the row alone determines some direction of the fit.
ALONE = 1e6 * EPS


def penalised_batch(
    model: Penalised,
    B: Array,
    lams: Array,
    budgets: Array | None,
    df: Array,
    solver: str,
    tol: float,
) -> Batch:
    audit, intercepts, lams = model.audit(B, None, lams, budgets, tol)
    fit = partial(model.fit_at, audit, B, intercepts, lams, budgets, solver, tol)
    return Batch(fit, B, intercepts, audit.errors, LinearScores(B, intercepts), df)


def ridge_path(model: Ridge, name: str, values: Array, tol: float) -> Batch | None:
    if model.y.ndim == 2 or (known := spectrum(model.regression)) is None:
        return None
    budgets = values if name == "budget" else None
    lams = values if budgets is None else ridge_penalties(model.regression, budgets)
    B = known.coefficients(lams)
    return penalised_batch(model, B, lams, budgets, known.degrees_of_freedom(lams), "svd", tol)


def kernel_ridge_path(model: KernelRidge, name: str, lams: Array, tol: float) -> Batch | None:
    if model.explicit is not None:
        if (batch := ridge_path(model.explicit, name, lams, tol)) is None:
            return None
        V = model.row_weights(batch.coefs, lams)
        fits = [model.from_explicit(batch.fit(i), v) for i, v in enumerate(V)]
        scores = KernelScores(model.feature_expansion(batch.coefs.T), batch.intercepts)
        return replace(batch, fit=partial(_detached, fits), coefs=V, scores=scores)
    known = kernel_spectrum(model)
    points = model.examine(known.coefficients(lams), None, lams)
    fit = partial(model.fit_at, points, lams, "eigendecomposition", tol)
    scores = KernelScores(model.expansion(points.V.T), points.intercepts)
    df = known.degrees_of_freedom(lams)
    return Batch(fit, points.V, points.intercepts, points.audit.errors, scores, df)


def _detached(fits: list[Any], i: int) -> Any:
    """A fit with its own copy of its coefficients, which does not keep the whole path's alive."""
    return replace(fits[i], coef=fits[i].coef.copy())


def leave_one_out(model: Any, lams: Array) -> Callable[[Array], Array] | None:
    """A function from rows to their errors when each is left out, as one row per penalty.

    That is the residual over 1 − leverage. Both are sums over the directions that the penalty
    shrinks plus a part that no direction reaches, so neither is lost to cancellation. NaN marks a
    row that alone determines an unpenalised direction, for which the formula does not hold.
    """
    model = getattr(model, "explicit", None) or model
    if isinstance(model, KernelRidge):
        known, y = kernel_spectrum(model), model.y - model.y_centre
    elif model.y.ndim == 1 and (found := spectrum(model.regression)) is not None:
        known, y = found, model.regression.Y[0]
    else:
        return None
    # A last column stands for the part that is not reached.
    lost = np.c_[known.lost(lams), np.ones(len(lams))]
    shrunk, constant = lost * np.r_[known.target, 1.0], model.intercept / model.weights.sum()

    def errors(rows: Array) -> Array:
        U, s = np.empty((len(rows), lost.shape[1])), model.weights[rows]
        U[:, :-1] = known.directions(rows)
        spare = 1 - s * (constant + np.vecdot(U[:, :-1], U[:, :-1]))
        U[:, -1] = (y[rows] - U[:, :-1] @ known.target) * (spare > ALONE)
        residuals = shrunk @ U.T
        U *= U
        U[:, -1] = spare * (spare > ALONE) / s
        with np.errstate(invalid="ignore"):
            residuals /= lost @ U.T
        residuals /= s
        return residuals

    return errors
