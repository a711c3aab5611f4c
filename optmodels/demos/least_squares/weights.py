"""Weights for measurements of unequal quality."""

from typing import Annotated

import numpy as np

import optmodels as om
from optmodels.demos.blocks import Blocks, Formula, Numbers, Plot, axes, checked
from optmodels.demos.demo import Slider

ROWS, REPEATS = 30, 1000
INTERCEPT, SLOPE, PRECISE = 1.0, 2.0, 0.1


def weights(
    ratio: Annotated[int, Slider("noise of the rough instrument ÷ the precise", range(1, 21))] = 10,
) -> Blocks:
    """Weighted least squares."""
    x, rough = np.linspace(0, 1, ROWS), np.arange(ROWS) % 3 > 0
    X, sigma = x[:, None], np.where(rough, ratio * PRECISE, PRECISE)
    truth = INTERCEPT + SLOPE * x
    # Each column is one repetition of the experiment.
    Y = truth[:, None] + sigma[:, None] * np.random.default_rng(3).normal(size=(ROWS, REPEATS))
    model = om.WeightedLeastSquares(X, Y[:, 0], 1 / sigma, intercept=True)
    fits = {
        "ordinary": om.solve(om.LeastSquares(X, Y, intercept=True)),
        "weighted": om.solve(om.LeastSquares(X, Y, sample_weight=sigma**-2, intercept=True)),
    }

    yield (
        f"A line is measured {np.sum(~rough)} times with a precise instrument and {rough.sum()} "
        "times with a rough one. Ordinary least squares trusts every point alike. Dividing each "
        "residual by the size $σ_i$ of its noise puts them all on one scale, and is again least "
        "squares, on the rows of $WX$ and $Wy$. The weights are squared with the residuals, so "
        f"here one precise point counts as {ratio**2} rough."
    )
    yield Formula(r"\min_b \|W(Xb - y)\|^2", r"W_{ii} = 1 / σ_i")

    ax = axes(xlabel="x", ylabel="y")
    ax.plot(x[rough], Y[rough, 0], "o", color="grey", mfc="none", label="rough")
    ax.plot(x[~rough], Y[~rough, 0], "ko", ms=4, label="precise", zorder=3)
    for name, fit in fits.items():
        ax.plot(x, fit.predict(X)[:, 0], lw=2, label=name)
    ax.plot(x, truth, "k--", lw=1, label="true line")
    ax.margins(y=0.25)
    ax.legend(ncols=3, loc="upper center", fontsize="small")
    yield Plot(ax, "One experiment. The weighted line keeps to the precise points.")

    slopes = {name: fit.coef[0] for name, fit in fits.items()}
    ax = axes(xlabel="estimated slope", ylabel="experiments")
    bins = np.histogram_bin_edges(slopes["ordinary"], 50).tolist()
    for name, values in slopes.items():
        ax.hist(values, bins, alpha=0.6, label=name)
    ax.axvline(SLOPE, color="k", ls="--", lw=1, label="true slope")
    ax.legend()
    yield Plot(ax, f"{REPEATS} experiments. Both are right on average; compare their spread.")

    yield Numbers(
        {f"standard deviation of the {name} slope": each.std() for name, each in slopes.items()}
        | {
            "first experiment's slope, with W = 1/σ": om.solve(model).coef[0],
            "the same, with sample_weight = 1/σ²": slopes["weighted"][0],
        }
    )
    yield checked(model)
