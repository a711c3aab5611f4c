"""Standard errors of quantile regression, after chapter 3 of Koenker's Quantile Regression.

The covariance is τ(1 − τ)·H⁻¹JH⁻¹, with J = XᵀSX, and H the same weighted by the errors' density
at the quantile. Weights count as repeated rows.
"""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from optmodels import threads
from optmodels.arrays import EPS, Array
from optmodels.design.matrix import Design
from optmodels.design.regression import Regression
from optmodels.errors import ConvergenceError
from optmodels.fits.quantile import QuantileFit
from optmodels.models.quantile import QuantileRegression
from optmodels.solvers.quantile import quantile
from optmodels.tables import with_intercept


def with_errors(model: QuantileRegression, fit: QuantileFit) -> QuantileFit:
    """A fit that has them keeps its own: on a path, it may be of a model with other options."""
    if fit.lam or fit.inference:
        return fit
    return replace(
        fit,
        inference=partial(
            _table, model.replace(tau=fit.tau, lam=0), fit.coef.copy(), fit.intercept
        ),
    )


def _table(
    model: QuantileRegression, b: Array, intercept: float, method: str
) -> dict[str, Any] | str:
    """The fields of a summary, or why there is none."""
    design, tau = model.design, model.tau
    df = design.total - design.p - model.intercept
    with threads.serial_blas:
        factor = Regression(design, model.y).factor()
        if factor is None or factor.rank < design.p or df <= 2:
            return "summary() needs independent columns, few enough to factorise, and more rows."
        residuals = model.y - design.dot(b) - (intercept + design.centre @ b)
        try:
            density = DENSITIES[method](model, residuals, _bandwidth(tau, design.total))
        except ConvergenceError as error:
            return f"se={method!r} is not available: {error}"
        if not (np.isfinite(density).all() and (density * design.weights).any()):
            return f"se={method!r} finds no spread in the errors near this quantile."
        dense = Design(model.X, design.weights * density, model.intercept)
        if (bread := Regression(dense, model.y).factor()) is None or bread.rank < design.p:
            return f"se={method!r} finds too few rows near this quantile."
        # Row j of `influence` is column j of H⁻¹, seen through a square root of J.
        inverse = bread.coefficients(bread.whiten(np.eye(design.p)))
        influence = inverse @ np.c_[factor.R.T, design.total**0.5 * (design.centre - dense.centre)]
    variances = (influence**2).sum(axis=1)
    if model.intercept:
        own = -dense.centre @ influence
        own[-1] += design.total**0.5 / dense.total
        variances, b = np.r_[own @ own, variances], np.r_[intercept, b]
    names = with_intercept(model.columns.names, model.intercept)
    return {"names": names, "coef": b, "stderr": np.sqrt(tau * (1 - tau) * variances), "df": df}


def _certified(model: QuantileRegression) -> QuantileFit:
    for solution in quantile(model, model.default_tol):
        if (fit := model.judge(solution, model.default_tol)).certificate.ok:
            return fit
    raise ConvergenceError("a fit that the standard errors need could not be certified.")


def _bandwidth(tau: float, n: float) -> float:
    """Hall and Sheather's, for 95% intervals."""
    from scipy.special import ndtri

    z = ndtri(tau)
    return (ndtri(0.975) ** 2 * 1.5 * _normal(z) ** 2 / (2 * z * z + 1) / n) ** (1 / 3)


def _normal(z: Any) -> Any:
    return np.exp(-z * z / 2) / np.sqrt(2 * np.pi)


def _inside(tau: float, h: float) -> float:
    while h >= min(tau, 1 - tau):
        h /= 2
    return h


def _ranked(values: Array, keys: Array, weights: Array, ranks: Array) -> Array:
    """The values at these ranks, from zero, when rows are repeated and sorted by their keys."""
    order = np.argsort(keys, kind="stable")
    places = np.searchsorted(np.cumsum(weights[order]), ranks, side="right")
    return values[order[np.minimum(places, len(order) - 1)]]


def _from_neighbours(model: QuantileRegression, residuals: Array, h: float) -> Array:
    """Hendricks and Koenker: the difference quotient of the fits at τ ± h."""
    h = _inside(model.tau, h)
    low, high = (_certified(model.replace(tau=model.tau + side * h)) for side in (-1, 1))
    step = high.coef - low.coef
    rise = model.design.dot(step) + (high.intercept - low.intercept + model.design.centre @ step)
    return np.divide(2 * h, rise, out=np.zeros(len(rise)), where=rise > EPS**0.5 * model.spread)


def _from_kernel(model: QuantileRegression, residuals: Array, h: float) -> Array:
    from scipy.special import ndtri

    h, s, n = _inside(model.tau, h), model.design.weights, model.design.total
    ranks = np.array([0.25, 0.75]) * (n - 1)
    below, above = (_ranked(residuals, residuals, s, np.floor(ranks) + k) for k in (0, 1))
    deviation = np.sqrt((residuals - residuals @ s / n) ** 2 @ s / (n - 1))
    width = min(deviation, np.diff(below + ranks % 1 * (above - below))[0] / 1.34)
    width *= ndtri(model.tau + h) - ndtri(model.tau - h)
    return (
        _normal(residuals / width) / width if width > EPS**0.5 * model.spread else np.zeros(len(s))
    )


def _from_order_statistics(model: QuantileRegression, residuals: Array, h: float) -> Array:
    """One density for all rows: the reciprocal slope of the residuals nearest zero against rank."""
    s, n, p = model.design.weights, model.design.total, model.design.p + model.intercept
    zeros = s @ (np.abs(residuals) < EPS**0.5 * model.spread)
    ranks = zeros + np.arange(max(p + 1, np.ceil(n * h)) + 1)
    nearest = np.sort(_ranked(residuals, np.abs(residuals), s, ranks))
    slope = _certified(QuantileRegression(ranks[:, None] / (n - p), nearest)).coef[0]
    return np.full(len(s), 1 / slope if slope > EPS**0.5 * model.spread else 0.0)


DENSITIES = {"nid": _from_neighbours, "ker": _from_kernel, "iid": _from_order_statistics}
