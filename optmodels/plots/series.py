"""A time series and its forecast."""

import warnings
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
        The training series or any other. A regular pandas index supplies the times.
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
    """The series' own times carried on, if they have a frequency or an even step; or positions."""
    positions, index = np.arange(now + steps), index_of(series)
    if index is None or now < 2:
        return positions
    index = index.to_timestamp() if hasattr(index, "to_timestamp") else index
    if index.dtype.kind == "M":
        import pandas as pd

        index = pd.DatetimeIndex(index)
        even = index[1] - index[0] if np.ptp(np.diff(index.asi8)) == 0 else None
        # pandas warns that an inferred frequency will change type; date_range takes either.
        with warnings.catch_warnings(action="ignore"):
            step = index.freq or index.inferred_freq or even
        if not step:
            return positions
        return pd.date_range(index[0], periods=len(positions), freq=step).tz_localize(None).values
    if index.dtype.kind in "iuf":
        gaps = np.diff(times := index.to_numpy(float))
        if gaps[0] and np.allclose(gaps, gaps.mean(), atol=0):
            return times[0] + gaps.mean() * positions
    return positions
