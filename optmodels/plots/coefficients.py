"""Coefficients along a path."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from optmodels import validation
from optmodels.arrays import Array
from optmodels.errors import InputError
from optmodels.plots import canvas
from optmodels.selection.path import Path


def path(path: Path, ax: Axes | None = None, *, response: Any = None) -> Axes:
    """Draw each coefficient against the path's parameter.

    The ten curves that reach furthest from zero are coloured and named. The others are grey, and
    left out if they never leave zero.

    Parameters
    ----------
    path
        From `om.path`, of a model with one coefficient for each column.
    ax
        Where to draw; a new figure by default.
    response
        Draw only this one of a fit's `outputs`: a class, a column of y, or "b against a".
    """
    canvas.require("path", path, Path, "the result of om.path(model)")
    curves, names = _curves(path, response)
    ax = canvas.axes(ax, path.parameter, "coefficient")
    # Between a LASSO's knots the path is straight, which only a linear axis shows.
    x = canvas.lay_out(ax, path.values, linear=path.events is not None)
    order = np.argsort(x, kind="stable")
    x, curves = x[order], curves[:, order]

    reach = np.abs(curves).max(axis=1)
    ranked = np.argsort(-reach, kind="stable")
    named, rest = np.sort(ranked[: canvas.MOST_NAMED]), ranked[canvas.MOST_NAMED :]
    if len(rest):
        named, rest = named[reach[named] > 0], rest[reach[rest] > 0]
    ax.axhline(0, color="black", lw=0.6)
    marker = "." if len(x) <= canvas.MOST_NAMED else ""
    shown = [canvas.named(ax.plot(x, curves[j], marker=marker)[0], names[j]) for j in named]
    if len(rest):
        others = LineCollection(
            [np.c_[x, curves[j]] for j in rest],
            color=canvas.GREY,
            lw=0.6,
            zorder=1,
            label=f"{len(rest):,} more",
            rasterized=len(rest) > canvas.CROWD,
        )
        shown.append(ax.add_collection(others))
        ax.autoscale_view()
    if shown:
        canvas.legend(ax, shown, "beside")
    return ax


def _curves(path: Path, response: Any) -> tuple[Array, list[str]]:
    """One row of values for each coefficient, and its name."""
    first = path[0]
    if not isinstance(path.coefs, np.ndarray) or first.expansion is not None:
        raise InputError(
            "This path has no fixed set of columns' coefficients to follow, as under a kernel or "
            "over an autoregression's order. Plot its cross-validation, or one of its fits."
        )
    coefs, names = path.coefs, list(path.names)
    if coefs.ndim == 2:
        if response is not None:
            raise InputError("response chooses among several responses, but this path has one.")
        return coefs.T, names
    outputs = first.outputs
    if response is None:
        both = [f"{name}: {output}" for output in outputs for name in names]
        return coefs.T.reshape(-1, len(coefs)), both
    chosen = validation.choice("response", str(response), outputs)
    return coefs[:, :, outputs.index(chosen)].T, names
