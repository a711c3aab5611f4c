"""Autoregression, linear and not."""

from typing import Annotated, Any

import numpy as np
import pandas as pd
from vega_datasets import local_data

import optmodels as om
from optmodels.arrays import Array
from optmodels.demos.blocks import Blocks, Formula, Numbers, Plot, axes, checked
from optmodels.demos.demo import Slider, between
from optmodels.kernels import Polynomial

DAY = 24
ORDERS = range(1, 31)
# Hénon's map, by its terms in the last value u and the value v before that.
HENON = {"1": 1.0, "u": 0.0, "v": 0.3, "u²": -1.4, "uv": 0.0, "v²": 0.0}


def autoregression(order: Annotated[int, Slider("order p", ORDERS)] = 8) -> Blocks:
    """Autoregression of hourly temperatures."""
    year = local_data.seattle_temps()
    series = year.temp[year.date.dt.month == 5].to_numpy()
    split = len(series) - 7 * DAY
    models = {p: om.AutoRegression(series[:split], p, intercept=True) for p in ORDERS}
    fits = {p: om.solve(model) for p, model in models.items()}
    errors = {p: _rms(_one_step(fit, series, split) - series[split:]) for p, fit in fits.items()}
    no_change = _rms(np.diff(series[split - 1 :]))

    yield (
        "To predict a series from its own past, make each hour a row of $X$ that holds the $p$ "
        "values before it, and solve least squares. The data are Seattle's temperatures for May, "
        "from NOAA by way of vega_datasets. Each day in them nearly repeats the last, "
        f"so the errors are flattering. The model learns from the first {split // DAY} days and "
        "is tested on the rest: a series must be split in time order."
    )
    yield Formula(r"\hat{y}_t = b_0 + b_1 y_{t-1} + \dots + b_p y_{t-p}")

    hours = np.arange(-DAY, 2 * DAY)
    ahead, forecast = hours[DAY:], fits[order].forecast(2 * DAY)
    ax = axes(xlabel="hours into the test", ylabel="temperature in °F", xticks=range(-24, 49, 12))
    ax.plot(hours, series[split + hours], "o", color="grey", ms=3, label="observed")
    ax.plot(ahead, _one_step(fits[order], series, split)[ahead], label="one hour ahead")
    ax.plot(ahead, forecast, label="forecast")
    ax.margins(y=0.2)
    ax.legend(ncols=3, loc="upper center", fontsize="small", columnspacing=1)
    yield Plot(
        ax,
        "One hour ahead, the model is given the true past. The forecast has only its own "
        "predictions from hour 0 on, so its errors build up.",
    )

    ax = axes(xlabel="order p", ylabel="RMS test error in °F, one hour ahead")
    ax.plot(ORDERS, list(errors.values()), ".-", label="autoregression")
    ax.axhline(no_change, color="grey", ls="--", label="repeating the last value")
    ax.plot(order, errors[order], "ko", mfc="none", ms=10, label="chosen p")
    ax.set_ylim(bottom=0)
    ax.legend(loc="center right")
    yield Plot(ax, f"A second lag reveals the trend, and {DAY} lags reach the same hour yesterday.")

    yield Numbers(
        {
            "RMS error of repeating the last value": no_change,
            "RMS error one hour ahead": errors[order],
            "RMS error of the forecast": _rms(forecast - series[split + ahead]),
        }
    )
    yield checked(models[order])


def nonlinear_autoregression(
    noise: Annotated[float, Slider("measurement noise", between(0, 0.2, 0.02))] = 0.02,
) -> Blocks:
    """Nonlinear autoregression."""
    split, rule = 200, np.array(list(HENON.values()))
    series = np.zeros(split + 100)
    for t in range(2, len(series)):
        series[t] = _terms(series[t - 1], series[t - 2]) @ rule
    series += noise * np.random.default_rng(0).normal(size=len(series))
    past, future = series[:split], series[split:]
    linear = om.AutoRegression(past, 2, intercept=True)
    quadratic = om.AutoRegression(past, 2, kernel=Polynomial(2))
    predictions = {
        name: _one_step(om.solve(model), series, split)
        for name, model in (("linear", linear), ("quadratic", quadratic))
    }

    yield (
        "Hénon's map is a chaotic series in which each value is a quadratic function of the two "
        "before. No linear model can follow it. But add the squares and the product of the lags "
        "as columns, and the model is still linear in its coefficients, which is all that least "
        f"squares needs. Both models learn from {split} values, and predict {len(future)} more."
    )
    yield Formula(r"\hat{y}_t = b^T φ(y_{t-1}, y_{t-2})", r"φ(u, v) = (1,\ u,\ v,\ u^2,\ uv,\ v^2)")

    shown, previous = np.arange(30), series[split - 1 : -1]
    in_time = axes(xlabel="steps into the test", ylabel="value")
    by_lag = axes(xlabel="previous value", ylabel="next value")
    in_time.plot(shown, future[shown], "o", color="grey", mfc="none", ms=7, label="observed")
    by_lag.plot(previous, future, "o", color="grey", mfc="none", ms=7, label="observed")
    for name, values in predictions.items():
        in_time.plot(shown, values[shown], ".-", lw=1, label=name)
        by_lag.plot(previous, values, ".", label=name)
    in_time.margins(y=0.2)
    in_time.legend(ncols=3, loc="upper center", fontsize="small")
    by_lag.legend(loc="lower center")
    yield Plot(in_time, "Predictions one step ahead. A good one lands inside its ring.")
    yield Plot(
        by_lag, "Against the previous value, the series shows a bend that no linear fit has."
    )

    features = _terms(series[1:-1], series[:-2])
    explicit = om.solve(om.LeastSquares(features[: split - 2], past[2:]))
    rows = {"true coefficient": rule, "fitted": explicit.coef.round(3) + 0.0}
    yield pd.DataFrame.from_dict(rows, orient="index", columns=list(HENON))
    yield (
        "The table comes from building those columns. The quadratic predictions came from a "
        "polynomial kernel, which describes the same model without them."
    )
    apart = np.abs(explicit.predict(features[split - 2 :]) - predictions["quadratic"]).max()
    yield Numbers(
        {
            f"RMS error of the {name} model": _rms(each - future)
            for name, each in predictions.items()
        }
        | {"largest difference between columns and kernel": apart}
    )
    yield checked(quadratic)


def _terms(u: Array, v: Array) -> Array:
    """The monomials of two lags, in the order of `HENON`."""
    return np.stack([np.ones_like(u), u, v, u**2, u * v, v**2], axis=-1)


def _one_step(fit: Any, series: Array, split: int) -> Array:
    """The prediction of each of series[split:] from the true values before it."""
    return fit.predict(series[split - fit.order :])


def _rms(errors: Array) -> float:
    return float(np.sqrt(np.mean(errors**2)))
