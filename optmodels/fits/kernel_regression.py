"""Fits of kernel ridge and of autoregressions."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from optmodels import validation
from optmodels.arrays import Array
from optmodels.errors import InputError
from optmodels.fits.base import Fit
from optmodels.frames import column_names


def lags(series: Array, order: int) -> Array:
    """Row t holds the `order` values before series[order + t], the latest first."""
    return sliding_window_view(series[:-1], order)[:, ::-1].copy()


def read_series(series: Any, order: int, name: str = "series", targets: int = 1) -> Array:
    """A series with `order` values for the lags, and at least `targets` more."""
    values = validation.numbers(name, series)
    values = validation.vector(name, values, len(values) if values.ndim else 1)
    if len(values) < (least := order + targets):
        raise InputError(
            f"{name} has {len(values)} values, but order {order} needs {least} or more."
        )
    return values


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class AutoRegressionFit(Fit):
    """An autoregression; `coef[0]` multiplies lag 1.

    `residuals` are the one-step errors on the training series, and `recent` is its end.
    """

    order: int
    lam: float
    residuals: Array
    recent: Array

    def predict(self, X: Any) -> Array:
        """One-step predictions: of series[order:] for a series, or from each row of lags.

        One column is a series, unless it is named "lag 1", or is an array and the order is 1.
        """
        shape, names = validation.as_array("X", X).shape, column_names(X)
        lagged = self.order == 1 if names is None else names == ("lag 1",)
        if len(shape) == 1 or (shape[1:] == (1,) and not lagged):
            X = lags(read_series(X, self.order, "X"), self.order)
        return self.scores(self.read(X))

    def forecast(self, steps: int, history: Any = None) -> Array:
        """The next values after `history`, or after the training series, each built on the last."""
        steps, order = validation.integer("steps", steps, least=0), self.order
        past = (
            self.recent if history is None else read_series(history, order, "history", 0)[-order:]
        )
        values = np.r_[past, np.empty(steps)]
        for t in range(steps):
            with np.errstate(over="ignore", invalid="ignore"):
                (values[order + t],) = self.scores(values[None, t : t + order][:, ::-1])
            if not abs(values[order + t]) < validation.MAX_MAGNITUDE**0.25 * (
                1 + np.abs(past).max()
            ):
                raise InputError(
                    f"steps={steps} is too many: the forecast explodes at step {t + 1}."
                )
        return values[order:]
