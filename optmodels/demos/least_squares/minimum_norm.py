"""The shortest of many solutions."""

from typing import Annotated

import numpy as np
from matplotlib.patches import Circle

import optmodels as om
from optmodels.demos.blocks import Blocks, Formula, Numbers, Plot, axes, checked
from optmodels.demos.demo import Slider, between


def minimum_norm(
    second: Annotated[float, Slider("coefficient of b₂", between(0.5, 4, 0.5))] = 2,
    step: Annotated[float, Slider("step t along the null space", between(-2, 2, 0.25))] = 1.5,
) -> Blocks:
    """The solution of least norm."""
    A, y = np.array([[1.0, second]]), np.array([3.0])
    model = om.MinimumNorm(A, y)
    best = om.solve(model).coef
    (null,) = om.solve(om.LeastSquares(A, y)).null_space.T
    null = null * np.sign(null[0])
    other = best + step * null

    yield (
        f"One equation in two unknowns, $b_1 + {second:g} b_2 = {y[0]:g}$, is the smallest "
        "system $Ab = y$ with too few rows. Its solutions fill a line, whose direction is a unit "
        "vector $z$ with $Az = 0$. The shortest, $b^*$, has no part along $z$. It is therefore a "
        "combination of the rows of $A$, and a step of length $t$ along the line adds exactly "
        "$t^2$ to its squared norm."
    )
    yield Formula(
        r"\min_b \|b\|^2 \quad \text{subject to} \quad Ab = y", r"b^* = A^T (AA^T)^{-1} y"
    )

    ax = axes(xlabel="b₁", ylabel="b₂", aspect="equal", xlim=(-3, 5), ylim=(-2.9, 3.1))
    ax.axline(tuple(best), tuple(best + null), color="k", lw=1, label="solutions of Ab = y")
    ax.add_patch(Circle((0, 0), np.hypot(*best), color="C0", alpha=0.15))
    for point, colour, label in ((other, "C1", "b* + tz"), (best, "C0", "b*")):
        ax.plot([0, point[0]], [0, point[1]], "o-", markevery=[1], color=colour, label=label)
    ax.grid(alpha=0.3)
    ax.legend(loc="lower left")
    yield Plot(ax, "A disc that grows from the origin first touches the line at $b^*$.")

    steps = np.linspace(-2.2, 2.2, 101)
    ax = axes(xlabel="step t", ylabel="‖b* + tz‖²")
    ax.plot(steps, ((best + np.outer(steps, null)) ** 2).sum(axis=1), "k", lw=1)
    ax.plot(step, other @ other, "o", color="C1")
    ax.plot(0, best @ best, "o", color="C0")
    ax.set_ylim(bottom=0)
    yield Plot(ax, "The squared norm along the line. Every point on it solves the equation.")

    formula = A.T @ np.linalg.solve(A @ A.T, y)
    yield Numbers(
        {
            "b*": best.round(4),
            "distance of b* from the formula's answer": np.linalg.norm(best - formula),
            "‖b*‖²": best @ best,
            "‖b* + tz‖²": other @ other,
            "A(b* + tz)": (A @ other).item(),
        }
    )
    yield checked(model)
