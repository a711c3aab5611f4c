"""Least squares as a plan, which constraints make practical."""

from typing import Annotated

import numpy as np
import pandas as pd

import optmodels as om
from optmodels.demos.blocks import Blocks, Formula, Numbers, Plot, axes, checked
from optmodels.demos.demo import Slider, between

# Views per euro in each age group. The figures are invented.
REACH = pd.DataFrame(
    {
        "television": [0.3, 0.7, 1.2, 1.5, 1.6, 1.5],
        "web": [1.8, 1.9, 1.5, 1.0, 0.5, 0.2],
        "radio": [0.2, 0.6, 1.1, 1.2, 0.8, 0.4],
    },
    index=["18–24", "25–34", "35–44", "45–54", "55–64", "65+"],
)
TARGET = 1000.0


def advertising(
    budget: Annotated[float, Slider("budget in euros", between(300, 1500, 50))] = 600,
) -> Blocks:
    """Advertising spend, with and without constraints."""
    R, target = REACH.to_numpy(), np.full(len(REACH), TARGET)
    budgeted = om.ConstrainedLeastSquares(R, target, equality=(np.ones(R.shape[1]), budget))
    models = {
        "unconstrained": om.LeastSquares(R, target),
        "budget": budgeted,
        "budget and s ≥ 0": budgeted.replace(lower=0),
    }
    fits = {name: om.solve(model) for name, model in models.items()}
    spend = pd.DataFrame({name: fit.coef for name, fit in fits.items()}, index=REACH.columns)
    free = spend["unconstrained"]

    yield (
        f"A campaign wants {TARGET:g} views in each of {len(R)} age groups: that is the vector "
        "$v$. Spending $s$ on the channels buys $Rs$ views, where $R$ holds invented figures for "
        f"views per euro. Plain least squares comes closest, but spends ${free.min():.0f}$ euros "
        f"on {free.idxmin()}, and nobody can buy a negative amount. Fixing the total at a budget "
        "$B$ is a linear equation, which leaves a smaller least-squares problem. Forbidding "
        "negative spending makes it a quadratic program."
    )
    yield Formula(r"\min_s \|Rs - v\|^2", r"\text{subject to} \quad \sum_j s_j = B, \quad s \ge 0")

    ax = spend.plot.bar(ax=axes(ylabel="spending in euros"), rot=0)
    ax.axhline(0, color="k", lw=0.8)
    yield Plot(ax, "Three plans. Only the last can be carried out at every budget.")

    ax = axes(xlabel="age group", ylabel="views", ylim=(0, 2.3 * TARGET))
    ax.plot(REACH.index, R @ spend.to_numpy(), "o-", label=list(spend))
    ax.axhline(TARGET, color="k", ls="--", lw=1, label="target")
    ax.legend(ncols=2, loc="upper center")
    yield Plot(ax, "What each plan buys. A further constraint can never bring the target closer.")

    misses = [np.sqrt(fit.objective / len(R)) for fit in fits.values()]
    yield spend.T.assign(**{"total": spend.sum(), "RMS miss in views": misses}).round(0)
    yield (
        "The budget's Lagrange multiplier is its price: the rate at which the last plan's squared "
        "error falls as the budget grows. It is negative once there is too much to spend."
    )
    price = fits["budget and s ≥ 0"].multipliers["equality"].item()
    less, more = (
        om.solve(budgeted.replace(lower=0, equality=(np.ones(R.shape[1]), budget + change)))
        for change in (-0.5, 0.5)
    )
    yield Numbers(
        {
            "multiplier of the budget": price,
            "fall in squared error over one euro, by solving again": less.objective
            - more.objective,
        }
    )
    yield checked(models["budget and s ≥ 0"])
