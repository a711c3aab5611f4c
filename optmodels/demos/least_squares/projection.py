"""Least squares as a projection."""

from typing import Annotated

import numpy as np

import optmodels as om
from optmodels.arrays import Array
from optmodels.demos.blocks import Blocks, Formula, Numbers, Plot, axes, checked
from optmodels.demos.demo import Slider, between


def projection(
    middle: Annotated[float, Slider("height of the middle point", between(-1, 4, 0.25))] = 3.5,
) -> Blocks:
    """Projection and the normal equations."""
    x, y = np.array([0.0, 1.0, 2.0]), np.array([0.5, middle, 2.5])
    X = np.c_[np.ones(len(x)), x]
    model = om.LeastSquares(X, y)
    fit = om.solve(model)
    fitted = fit.predict(X)

    yield (
        "Fit a line to three points. Their heights form one vector $y$ in three dimensions. The "
        "heights $Xb$ that a line can take fill only a plane, spanned by the columns of $X$: ones "
        "for the intercept, and $x$ for the slope. Least squares picks the point of that plane "
        "nearest to $y$. There the residual $r = y - Xb$ is at right angles to both columns, and "
        "writing this down gives the normal equations."
    )
    yield Formula(r"\min_b \|Xb - y\|^2", r"X^T r = 0", r"X^T X b = X^T y")

    ax = axes(xlabel="x", ylabel="y", ylim=(-1.4, 4.4), xticks=x)
    ax.plot(x, y, "ko", label="data y", zorder=3)
    ax.plot(x, fitted, "s-", label="fitted Xb")
    ax.vlines(x, fitted, y, color="C3", label="residual r")
    ax.legend(loc="lower right")
    yield Plot(ax, "As a fit: the line makes the sum of the squared red lengths least.")
    yield _from_the_side(X, y, fitted)

    yield Numbers(
        {
            "intercept": fit.coef[0],
            "slope": fit.coef[1],
            "largest entry of |Xᵀr|": np.abs(X.T @ fit.residuals).max(),
            "‖y‖²": y @ y,
            "‖Xb‖² + ‖r‖², the same by Pythagoras": fitted @ fitted + fit.objective,
        }
    )
    yield checked(model)


def _from_the_side(X: Array, y: Array, fitted: Array) -> Plot:
    """An oblique drawing of three-dimensional space, turned so that the range of X is the floor."""
    Q, R = np.linalg.qr(X)
    floor = Q * np.sign(R.diagonal())
    oblique = np.array([[1, 0.45, 0], [0, 0.4, 1]])
    view = oblique @ np.c_[floor, -np.cross(*floor.T)].T
    ax = axes(aspect="equal", xlim=(-1.1, 6), ylim=(-1.9, 3.4))
    ax.set_axis_off()
    ax.fill(*oblique[:, :2] @ [[-0.6, 4.7, 4.7, -0.6], [-0.9, -0.9, 2.6, 2.6]], "C0", alpha=0.12)
    ax.text(2.2, -0.72, "the plane of every Xb", color="C0", style="italic")
    arrows = [
        ("ones", X[:, 0], "grey"),
        ("x", X[:, 1], "grey"),
        ("y", y, "k"),
        ("Xb", fitted, "C0"),
    ]
    for name, tip, colour in arrows:
        style = {"arrowstyle": "->", "color": colour, "shrinkA": 0, "shrinkB": 0, "lw": 1.5}
        ax.annotate("", view @ tip, (0, 0), arrowprops=style)
        ax.annotate(name, view @ tip + [0.08, -0.12], color=colour)
    ax.plot(*view @ np.c_[fitted, y], "C3")
    if (length := np.linalg.norm(y - fitted)) > 0.3:  # room to mark the right angle
        up, back = 0.25 * (y - fitted) / length, -0.25 * fitted / np.linalg.norm(fitted)
        ax.plot(*view @ (fitted + np.array([up, up + back, back])).T, "C3", lw=0.8)
        ax.annotate("r", view @ (y + fitted) / 2 + [0.08, 0], color="C3")
    return Plot(ax, "As a projection: $Xb$ is the foot of the perpendicular from $y$ to the plane.")
