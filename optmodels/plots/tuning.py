"""Held-out error over a grid."""

from collections import defaultdict
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from optmodels.plots import canvas
from optmodels.selection.choice import CrossValidation

MEASURES = {
    "mse": "squared error",
    "mae": "absolute error",
    "class": "error rate",
    "auc": "AUC",
    "pinball": "pinball loss",
}


def cross_validation(cv: CrossValidation, ax: Axes | None = None) -> Axes:
    """Draw the held-out measure with bars of one standard error, and mark both choices.

    With several parameters, the numeric one with the most values runs along the x axis, and each
    setting of the others has a curve.

    Parameters
    ----------
    cv
        From `om.cross_validate`.
    ax
        Where to draw; a new figure by default.
    """
    canvas.require("cv", cv, CrossValidation, "the result of om.cross_validate(model)")
    settings = cv.values
    if len(cv.parameters) == 1:
        settings = [{cv.parameters[0]: value} for value in cv.values]
    grids = {name: [setting[name] for setting in settings] for name in cv.parameters}
    along = max(grids, key=lambda name: _fitness(grids[name]), default="")
    ax = canvas.axes(ax, along, f"held-out {MEASURES.get(cv.measure, cv.measure)} ± 1 s.e.")
    x = canvas.lay_out(ax, grids.get(along, ["the model as it stands"]))

    curves = defaultdict(list)
    for i in np.argsort(x, kind="stable"):
        curves[tuple(str(grids[name][i]) for name in grids if name != along)].append(i)
    shown: list[Any] = []
    for rows in curves.values():
        label = _words({name: grids[name][rows[0]] for name in grids if name != along})
        named = len(curves) <= canvas.MOST_NAMED or {cv.best_index, cv.one_se_index} & set(rows)
        look: dict[str, Any] = {} if named else {"color": canvas.GREY, "zorder": 1}
        bars = ax.errorbar(
            x[rows], cv.mean[rows], cv.se[rows], marker=".", elinewidth=0.6, label=label, **look
        )
        if label and named:
            shown.append(bars)

    for title, i, marker, dashes in (
        ("best", cv.best_index, "o", "--"),
        ("simplest within 1 s.e.", cv.one_se_index, "s", ":"),
    ):
        ax.axvline(x[i], color="black", lw=0.8, ls=dashes)
        label = f"{title}: {_words({along: settings[i][along]})}" if along else title
        shown += ax.plot(
            x[i], cv.mean[i], marker, color="black", mfc="none", ms=10, zorder=3, label=label
        )
    canvas.legend(ax, shown, "inside")
    return ax


def _fitness(grid: list[Any]) -> tuple[bool, bool, int]:
    """How well a parameter suits the x axis."""
    count = len(set(map(str, grid)))
    return count > 1, canvas.is_numeric(grid), count


def _words(setting: dict[str, Any]) -> str:
    return ", ".join(f"{name} = {canvas.describe(value)}" for name, value in setting.items())
