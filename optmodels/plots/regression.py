"""Fitted values and fitted quantiles beside the data."""

from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from optmodels.arrays import Array, Matrix, dense
from optmodels.errors import InputError
from optmodels.families import FAMILIES
from optmodels.fits.base import Fit
from optmodels.fits.glm import GLMFit
from optmodels.fits.kernel_regression import AutoRegressionFit
from optmodels.fits.svm import ClassifierFit, OneClassFit, RegressorFit
from optmodels.frames import column_names
from optmodels.plots import canvas
from optmodels.plots.observations import observed
from optmodels.selection.path import Path

# Points along a curve: about one for each pixel of a default figure.
RESOLUTION = 500


def fitted(fit: Any, X: Any, y: Any, ax: Axes | None = None, *, offset: Any = None) -> Axes:
    """Draw the fitted curve over the data if X has one column, or else fitted against observed.

    Parameters
    ----------
    fit
        A regression. A GLM is drawn on the scale of y, and an SVR's curve with its tube.
    X, y
        Any rows and their responses, of which there may be several; a frame's go by name.
    ax
        Where to draw; a new figure by default.
    offset
        The rows' offsets, for a GLM that had any. No single curve then exists.
    """
    canvas.require("fit", fit, Fit, "the result of om.solve(model)")
    if isinstance(fit, ClassifierFit | OneClassFit):
        raise InputError("This fit predicts classes, not values: use plots.boundary.")
    glm = isinstance(fit, GLMFit)
    if glm and fit.family in ("multinomial", "cox"):
        raise InputError(f"A {fit.family} fit does not predict y as a number: use plots.path.")
    if offset is not None and not glm:
        raise InputError("offset is only for a GLMNet fit.")
    predicted = fit.predict(X, offset=offset) if glm else fit.predict(X)
    values, name = observed(fit, X, y, predicted.shape), canvas.name_of(y, "y")
    several = values.shape[1] > 1
    own = fit.columns.responses or column_names(y) or [f"y{k}" for k in range(values.shape[1])]
    names = list(map(str, own))
    dots = canvas.dots(values.size, alpha=0.6)

    shown: list[Artist] = []
    from_series = isinstance(fit, AutoRegressionFit) and len(predicted) < np.shape(X)[0]
    if from_series or offset is not None or (rows := fit.read(X)).shape[1:] != (1,):
        ax = canvas.axes(ax, f"observed {name}", f"fitted {name}")
        for k, column in enumerate(predicted.reshape(values.shape).T):
            points = ax.scatter(values[:, k], column, color=f"C{k}", **dots)
            shown.append(canvas.named(points, names[k] if several else "rows"))
        ends = [values.min(), values.max()]
        shown += ax.plot(ends, ends, color="black", lw=1, ls="--", label="fitted = observed")
    else:
        ax, x = canvas.axes(ax, fit.columns.names[0], name), dense(rows)[:, 0]
        grid = np.linspace(x.min(), x.max(), RESOLUTION)
        curves = fit.scores(grid[:, None])
        curves = FAMILIES[fit.family].mean(curves) if glm else curves
        for k, curve in enumerate(curves.reshape(RESOLUTION, -1).T):
            colour = f"C{k}" if several else canvas.GREY
            points = ax.scatter(x, values[:, k], color=colour, label="observed", **dots)
            shown += [] if several else [points]
            (line,) = ax.plot(grid, curve, color=f"C{k}")
            shown.append(canvas.named(line, names[k] if several else "fitted"))
        if isinstance(fit, RegressorFit):
            edges = curves - fit.epsilon, curves + fit.epsilon
            shown.append(ax.fill_between(grid, *edges, color="C0", alpha=0.15, label="± ε"))
    canvas.legend(ax, shown, "inside")
    return ax


def quantiles(path: Path, X: Any, y: Any, ax: Axes | None = None, *, along: Any = None) -> Axes:
    """Draw a fan of fitted quantiles over the data.

    Parameters
    ----------
    path
        From `om.path(om.QuantileRegression(X, y), tau=[...])`.
    X, y
        Any rows and their responses.
    ax
        Where to draw; a new figure by default.
    along
        The column for the x axis, by name or position; useful when the others are functions of it.
        By default it is the only column, or else the fitted quantile nearest the median.
    """
    canvas.require("path", path, Path, "the result of om.path(model, tau=[...])")
    if path.parameter != "tau":
        raise InputError(f"A fan needs a path over tau, but this one is over {path.parameter}.")
    order = np.argsort(path.values)
    taus, fits = path.values[order], [path[i] for i in order]
    rows = fits[0].read(X)
    curves = np.array([fit.scores(rows) for fit in fits])
    values = observed(fits[0], X, y, curves[0].shape)[:, 0]
    if along is None and rows.shape[1] > 1:
        middle = np.abs(taus - 0.5).argmin()
        x, xlabel = curves[middle], f"fitted quantile at τ = {taus[middle]:g}"
    else:
        x, xlabel = _column(rows, list(path.names), 0 if along is None else along)

    ax = canvas.axes(ax, xlabel, canvas.name_of(y, "y"))
    ax.scatter(x, values, color=canvas.GREY, alpha=0.6, **canvas.dots(len(x)))
    x, curves = np.sort(x), curves[:, np.argsort(x)]
    colours = colormaps["viridis"](0.9 * taus)
    for (low, high), colour in zip(pairwise(curves), colours[1:], strict=True):
        ax.fill_between(x, low, high, color=colour, alpha=0.12, lw=0)
    lines = [
        ax.plot(x, curve, color=colour, label=f"τ = {tau:g}")[0]
        for tau, curve, colour in zip(taus, curves, colours, strict=True)
    ]
    named = np.unique(np.linspace(0, len(lines) - 1, canvas.MOST_NAMED).round().astype(int))
    canvas.legend(ax, [lines[i] for i in named[::-1]], "beside")
    return ax


def _column(rows: Matrix, names: list[str], along: Any) -> tuple[Array, str]:
    j = names.index(along) if isinstance(along, str) and along in names else along
    if not isinstance(j, int | np.integer) or not 0 <= j < len(names):
        raise InputError(
            f"along must be a column of X, by name or from 0 to {len(names) - 1}, not {along!r}."
        )
    return dense(rows[:, [j]])[:, 0], names[j]
