"""Quantile regression as a linear programme."""

from typing import Annotated

import numpy as np
import pandas as pd
from vega_datasets import local_data

import optmodels as om
from optmodels import plots
from optmodels.demos.blocks import Blocks, Formula, Numbers, Plot, axes, checked
from optmodels.demos.demo import Slider, between

# A residual below this, in horsepower, is rounding error: the car is on the line.
ON_LINE = 1e-8


def quantile_regression(
    tau: Annotated[float, Slider("quantile τ", between(0.05, 0.95, 0.05))] = 0.9,
) -> Blocks:
    """Quantile regression."""
    cars = pd.read_json(local_data.cars.filepath).dropna(subset="Horsepower")
    X, y = cars["Weight_in_lbs"].to_frame("weight (1000 lb)") / 1000, cars["Horsepower"]
    model = om.QuantileRegression(X, y, tau=tau)
    fit = om.solve(model)
    residuals = y.to_numpy() - fit.predict(X)

    yield (
        "Least squares follows the mean of $y$. To follow a quantile instead, charge "
        r"$\tau$ for each unit by which a point lies above the line, and $1 - \tau$ for each unit "
        r"below. Raising the line stops paying once a share $\tau$ of the points is under it. "
        "Split each residual into two non-negative parts, as the LASSO splits its coefficients, "
        "and this is a linear programme."
    )
    yield Formula(
        r"\min \sum_i \left( \tau r_i^+ + (1 - \tau) r_i^- \right)",
        r"\text{subject to } y - Xb - b_0 = r^+ - r^-,",
        r"r^+ \ge 0, \quad r^- \ge 0",
    )
    loss = axes(xlabel="residual: observed − fitted", ylabel="loss", ylim=(0, 1), xticks=[-1, 0, 1])
    loss.plot([-1, 0, 1], [1 - tau, 0, tau], "C3", lw=2, label=f"τ = {tau:g}")
    loss.plot([-1, 0, 1], [0.5, 0, 0.5], "k:", label="the median, τ = 0.5")
    loss.legend(loc="upper center")
    yield Plot(
        loss,
        f"A miss above the line costs {tau / (1 - tau):.3g} times as much as an equal miss below.",
    )

    fan = om.path(model, tau=sorted({0.1, 0.25, 0.5, 0.75, 0.9, tau}))
    ax = plots.quantiles(fan, X, y.rename("horsepower"), axes())
    ends = np.array([X.min(), X.max()])
    ax.plot(ends, fit.scores(ends), "C3", lw=5, alpha=0.35)
    yield Plot(
        ax,
        f"The power of {len(y)} cars (Donoho and Ramos, from vega_datasets), with "
        rf"$\tau = {tau:g}$ marked in red. The fan opens: heavy cars differ more in power.",
    )
    yield (
        "A linear programme has an optimum at a vertex, which here is a line through at least "
        r"as many points as it has coefficients. And $\tau$ falls between the two shares below."
    )
    yield Numbers(
        {
            "share of cars below the line": np.mean(residuals < -ON_LINE),
            "share below it or on it": np.mean(residuals <= ON_LINE),
            "cars on the line": np.count_nonzero(np.abs(residuals) <= ON_LINE),
            f"horsepower per 1000 lb at τ = {tau:g}": fit.coef[0],
            "the same for the mean": om.solve(om.LeastSquares(X, y, intercept=True)).coef[0],
        }
    )
    yield checked(model)
