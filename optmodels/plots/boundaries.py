"""An SVM's boundary, margins and support vectors in the plane."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from optmodels.arrays import Array, dense, or_one
from optmodels.errors import InputError
from optmodels.fits.svm import ClassifierFit, OneAgainstOneFit, OneClassFit, winners
from optmodels.plots import canvas
from optmodels.plots.observations import class_positions

# Grid points along each axis: about one for two pixels of a default figure.
RESOLUTION = 240
# Room around the points, as a share of their range.
PADDING = 0.08
# A row that the fit puts on a margin is there to the solver's tolerance, which is far below this.
ON_MARGIN = 1e-2
MARKERS = "o^sDvP"
BOUNDARY: dict[str, Any] = {"color": "black", "lw": 1.4, "ls": "-", "label": "boundary"}
MARGIN: dict[str, Any] = {"color": "0.3", "lw": 0.8, "ls": "--", "label": "margin"}


def boundary(fit: Any, X: Any, y: Any = None, ax: Axes | None = None) -> Axes:
    """Draw the classes' regions, the boundary, the margins and the rows of X.

    Parameters
    ----------
    fit
        A classifying or one-class SVM, fitted on two columns.
    X : (n, 2)
        The training rows, whose support vectors are ringed, or other rows, which get no rings.
    y : (n,)
        Their labels. A one-class fit needs none: its rows are marked inside or outside.
    ax
        Where to draw; a new figure by default.
    """
    if not isinstance(fit, ClassifierFit | OneClassFit):
        raise InputError(
            f"fit must be a solved classifying or one-class SVM, not a {type(fit).__name__}. "
            "For a regression use plots.fitted."
        )
    points = fit.read(X)
    if points.shape[1:] != (2,):
        raise InputError(f"A boundary needs two numeric columns, but X has shape {points.shape}.")
    points, one_class = dense(points), isinstance(fit, OneClassFit)
    labels, members = _members(fit, X, y, points)
    ax = canvas.axes(ax, *fit.columns.names)

    room = PADDING * or_one(np.ptp(points, axis=0))
    sides = np.linspace(points.min(axis=0) - room, points.max(axis=0) + room, RESOLUTION).T
    mesh = np.stack(np.meshgrid(*sides), axis=-1)
    f = fit.scores(mesh.reshape(-1, 2))
    by_pairs = f.ndim == 1 or isinstance(fit, OneAgainstOneFit)
    region = winners(f, len(labels), by_pairs).reshape(mesh.shape[:2])
    contrasts = _contrasts(fit, f).reshape(*region.shape, -1)

    shown: list[Artist] = []
    for k, label in enumerate(labels):
        # Two classes meet where f = 0, which is smoother than the edge of a region on the grid.
        side = (2 * k - 1) * contrasts[..., 0] if len(labels) == 2 else (region == k) - 0.5
        if side.max() > 0:
            ax.contourf(*sides, side, [0, np.inf], colors=[f"C{k}"], alpha=0.12)
        if k or len(labels) > 2:
            _contour(ax, sides, side, 0, BOUNDARY)
        look = canvas.dots(len(points), marker=MARKERS[k % len(MARKERS)], zorder=3)
        shown.append(
            canvas.named(ax.scatter(*points[members == k].T, color=f"C{k}", **look), label)
        )
    shown.append(Line2D([], [], **BOUNDARY))

    if not one_class:
        first, second = np.triu_indices(len(labels), 1)
        for k in range(len(labels)):
            leads = np.dstack([contrasts[..., second == k], -contrasts[..., first == k]])
            _contour(ax, sides, leads.min(axis=-1), 1, MARGIN)
        shown.append(Line2D([], [], **MARGIN))
    if _are_training_rows(fit, points, level=0 if one_class else 1):
        look = canvas.dots(len(points), area=4, lw=0.7, facecolors="none", edgecolors="black")
        shown.append(ax.scatter(*points[fit.support].T, label="support vector", zorder=4, **look))
    canvas.legend(ax, shown, "below")
    return ax


def _members(fit: Any, X: Any, y: Any, points: Array) -> tuple[list[str], Array]:
    """The classes' names, and each row's position among them."""
    if isinstance(fit, OneClassFit):
        return ["outside", "inside"], 1 * ((fit.scores(points) >= 0) | _on_edge(fit, points))
    if y is None:
        raise InputError("y is needed: it holds the label of each row of X.")
    return [str(label) for label in fit.classes], class_positions(fit.classes, X, y, len(points))


def _on_edge(fit: OneClassFit, points: Array) -> Any:
    """Training rows on the boundary count as inside, whichever way rounding takes them."""
    return _are_training_rows(fit, points, level=0) and fit.on_margin


def _contrasts(fit: Any, f: Array) -> Array:
    """A column for each pair of classes, positive for the later one and ±1 on its margins."""
    if f.ndim == 1 or isinstance(fit, OneAgainstOneFit):
        return f.reshape(len(f), -1)
    first, second = np.triu_indices(f.shape[1], 1)
    return f[:, second] - f[:, first]


def _are_training_rows(fit: Any, points: Array, level: int) -> bool:
    """A fit keeps no rows, but it knows their number, and which of them lie on a margin."""
    if len(points) != len(fit.alpha):
        return False
    values = np.abs(_contrasts(fit, fit.scores(points)))
    scale = level or values.max()
    return bool((np.abs(values[fit.on_margin] - level).min(axis=1) <= ON_MARGIN * scale).all())


def _contour(ax: Axes, sides: Array, values: Array, level: int, look: dict[str, Any]) -> None:
    """Draw where `values` crosses a level, if it does so in view."""
    if values.min() < level < values.max():
        style = {"colors": look["color"], "linewidths": look["lw"], "linestyles": look["ls"]}
        ax.contour(*sides, values, [level], **style).set_label(look["label"])
