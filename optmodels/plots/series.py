"""A time series and its forecast."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import ConciseDateFormatter

from optmodels import validation
from optmodels.arrays import Array
from optmodels.fits.kernel_regression import AutoRegressionFit, read_series
from optmodels.frames import index_of
from optmodels.plots import canvas

# The past is drawn for this many forecast lengths, so that a long series cannot hide the forecast,
HORIZONS = 4
# but for no fewer steps than this.
LEAST_PAST = 100


def forecast(fit: AutoRegressionFit, series: Any, steps: int, ax: Axes | None = None) -> Axes:
    """Draw the end of a series, the one-step predictions of it, and the forecast that follows.

    Parameters
    ----------
    fit
        From `om.solve(om.AutoRegression(...))`.
    series : (T,)
        The training series or any other. An evenly spaced pandas index supplies the times.
    steps
        How far to forecast.
    ax
        Where to draw; a new figure by default.
    """
    canvas.require("fit", fit, AutoRegressionFit, "a solved om.AutoRegression")
    steps, values = validation.integer("steps", steps), read_series(series, fit.order - 1)
    ahead, now = fit.forecast(steps, values), len(values)
    times = _times(series, now, steps)
    start = max(0, now - max(HORIZONS * steps, LEAST_PAST))

    ax = canvas.axes(ax, "time", canvas.name_of(series, "value"))
    shown = ax.plot(times[start:now], values[start:], color=canvas.GREY, lw=2, label="observed")
    if (first := max(start, fit.order)) < now:
        one_step = fit.predict(values[first - fit.order :])
        shown += ax.plot(times[first:now], one_step, color="C0", lw=0.9, label="one step ahead")
    marker = "." if steps <= LEAST_PAST // HORIZONS else ""
    shown += ax.plot(times[now:], ahead, color="C1", marker=marker, label="forecast")
    ax.axvline(times[now - 1], color="black", lw=0.6, ls=":")
    if times.dtype.kind == "M":
        ax.xaxis.set_major_formatter(ConciseDateFormatter(ax.xaxis.get_major_locator()))
    canvas.legend(ax, shown, "below")
    return ax


def _times(series: Any, now: int, steps: int) -> Array:
    """The series' own times carried on, if they are evenly spaced; otherwise positions."""
    positions = np.arange(now + steps)
    labels = index_of(series)
    index = np.asarray(labels.tz_localize(None) if getattr(labels, "tz", None) else labels)
    if index.dtype.kind in "Mi" and len(gaps := np.unique(np.diff(index))) == 1 and gaps[0]:
        return index[0] + gaps[0] * positions
    return positions
