"""Two classes of points in the plane, which the SVM demos share."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from optmodels import plots
from optmodels.arrays import Array
from optmodels.demos.blocks import axes


def clouds(each: int, spread: float) -> tuple[Array, Array]:
    """Round clouds of `each` points, with the labels −1 and +1."""
    y = np.repeat([-1, 1], each)
    scatter = np.random.default_rng(3).normal(scale=spread, size=(len(y), 2))
    return np.outer(y, [1.5, 0.6]) + scatter, y


def picture(fit: Any, X: Array, y: Array, title: str) -> Axes:
    """A fit's boundary, under a title."""
    ax = plots.boundary(fit, X, y, axes(title=title))
    ax.set(xlabel="$x_1$", ylabel="$x_2$")
    return ax


def by_row(rows: dict[str, dict[str, Any]]) -> pd.DataFrame:
    """A table from its named rows."""
    return pd.DataFrame.from_dict(rows, orient="index")
