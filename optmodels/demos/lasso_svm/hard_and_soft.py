"""The widest band between two classes, and what to do when there is none."""

from typing import Annotated, Any

import numpy as np
from scipy.spatial import ConvexHull

import optmodels as om
from optmodels.arrays import Array
from optmodels.demos.blocks import Blocks, Formula, Plot, axes, checked
from optmodels.demos.demo import Slider, between, decades
from optmodels.demos.lasso_svm.plane import by_row, clouds, picture


def margins(
    stray: Annotated[float, Slider("x₁ of the stray point", between(-2, 1.5, 0.25))] = -0.75,
    C: Annotated[float, Slider("price C of slack", decades(-2, 3))] = 0.3,
) -> Blocks:
    """Hard and soft margins."""
    X, y = clouds(20, spread=0.5)
    X[-1] = stray, 0.1
    model = om.SoftMarginSVM(X, y, C=C)
    fits = {"soft margin": om.solve(model)}

    yield (
        r"Label two classes $y = \pm 1$, and classify by the sign of "
        r"$f(x) = x^T \beta + \beta_0$. Of all the lines that separate them, the hard margin takes "
        r"the one furthest from the nearest points. Scale $f$ to be $\pm 1$ at those points: their "
        r"distance from the line, the margin, is then $1 / \|\beta\|$, and widening it is a QP."
    )
    yield Formula(r"\min \frac{1}{2} \|\beta\|^2", r"\text{subject to } y_i f(x_i) \ge 1")
    yield (
        "One stray point can squeeze that band, or leave no separating line at all. The soft "
        r"margin lets point $i$ fall short by a slack $\xi_i$, at a price $C$ for each unit. (Some "
        r"texts call the price $\gamma$.) A slack above one means a misclassified point."
    )
    yield Formula(
        r"\min \frac{1}{2} \|\beta\|^2 + C \sum_i \xi_i",
        r"\text{subject to } y_i f(x_i) \ge 1 - \xi_i,",
        r"\xi_i \ge 0",
    )
    try:
        fits["hard margin"] = om.solve(om.HardMarginSVM(X, y))
    except om.InfeasibleError as error:
        hard = _overlap(X, y, error.witness.point)
    else:
        hard = Plot(
            picture(fits["hard margin"], X, y, "hard margin"),
            "No point may enter the band. The ringed points alone hold it in place.",
        )
    soft = _slacks(fits["soft margin"], X, y, C)
    for plot in (hard, soft):
        arrow = {"arrowstyle": "->", "shrinkB": 6}
        note = plot.ax.annotate(
            "stray", X[-1], (-24, 30), textcoords="offset points", arrowprops=arrow
        )
        note.set_bbox({"facecolor": "white", "edgecolor": "none", "pad": 1})
        plot.ax.set_aspect("equal")
        yield plot
    yield by_row(
        {
            name: {
                "margin": fit.margin,
                "support vectors": len(fit.support),
                "total slack": round(fit.slack.sum(), 10),
                "misclassified": fit.misclassified.sum(),
            }
            for name, fit in reversed(fits.items())
        }
    )
    yield checked(model)


def _slacks(fit: Any, X: Array, y: Array, C: float) -> Plot:
    """The soft margin, with each short point tied to where it ought to be."""
    ax = picture(fit, X, y, f"soft margin, C = {C:g}")
    ax.autoscale(False)
    due = X + np.outer(y * fit.slack, fit.coef) * fit.margin**2
    ax.plot(*np.stack([X, due]).transpose(2, 0, 1), "C3", lw=1.2)
    return Plot(
        ax,
        "A red line joins each point with slack to its own margin. A lower $C$ buys a wider band "
        "with more slack.",
    )


def _overlap(X: Array, y: Array, witness: Array) -> Plot:
    """The proof that no line separates the classes."""
    ax = axes(title="hard margin: infeasible", xlabel="$x_1$", ylabel="$x_2$")
    for label, look in ((-1, "C0o"), (1, "C1^")):
        points = X[y == label]
        ax.fill(*points[ConvexHull(points).vertices].T, look[:2], alpha=0.2)
        ax.plot(*points.T, look, ms=4, label=str(label))
    ax.plot(*witness, "k*", ms=11, label="in both hulls")
    ax.legend(loc="lower right", fontsize="small")
    return Plot(
        ax,
        "The classes' convex hulls overlap. A separating line would have the star on both of its "
        "sides, so there is none.",
    )
