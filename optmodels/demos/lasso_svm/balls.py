"""Why the LASSO sets coefficients to zero, and ridge regression does not."""

from typing import Annotated, Any

import numpy as np
from matplotlib.axes import Axes

import optmodels as om
from optmodels.arrays import Array
from optmodels.demos.blocks import Blocks, Formula, Numbers, Plot, axes, checked
from optmodels.demos.demo import Slider, between


def l1_and_l2_balls(
    radius: Annotated[float, Slider("radius t", between(0.2, 3, 0.2))] = 1.0,
    correlation: Annotated[float, Slider("correlation of columns", between(-0.8, 0.8, 0.2))] = 0.4,
) -> Blocks:
    """The L1 and L2 balls."""
    # Orthonormal directions fix the correlation, and keep the noise from moving least squares.
    directions = np.linalg.qr(np.random.default_rng(0).normal(size=(30, 3)))[0]
    X = directions[:, :2] @ np.linalg.cholesky([[1, correlation], [correlation, 1]]).T
    y = X @ [2.0, 0.7] + directions[:, 2]
    model = om.Lasso(X, y, budget=radius)
    lasso, ridge = om.solve(model), om.solve(om.Ridge(X, y, budget=radius**2))
    knots = om.path(om.Lasso(X, y), lam="knots").coefs
    last_corner = np.abs(knots[(knots == 0).any(axis=1)]).sum(axis=1).max()

    yield (
        "The LASSO and ridge regression both minimise the residual sum of squares (RSS) while "
        "keeping the coefficients within a ball of radius $t$. They differ in the ball's shape. "
        "With two coefficients, the RSS is constant on ellipses around the least-squares point. "
        "Inflate the ellipse until it reaches the ball: where it first touches is the answer."
    )
    yield Formula(
        r"\min_b \|Xb - y\|^2",
        r"\text{LASSO: } {|b_1|} + {|b_2|} \le t",
        r"\text{ridge: } b_1^2 + b_2^2 \le t^2",
    )
    if lasso.lam == 0:
        contact = "The diamond holds the least-squares point, so the constraint does nothing."
    elif lasso.coef.all():
        contact = "The ellipse meets an edge of the diamond, so both coefficients are in use."
    else:
        contact = "The ellipse meets a corner of the diamond, where $b_2$ is exactly zero."
    yield Plot(_contact(X, y, lasso, radius, norm=1), contact)
    yield Plot(
        _contact(X, y, ridge, radius, norm=2),
        "The disc has no corners, so nothing draws the answer onto an axis.",
    )
    yield (
        "A corner catches ellipses that come from a whole range of directions, which is why the "
        "LASSO drops columns. But the answer need not be a corner: here it leaves the corner at "
        f"$t = {last_corner:.2f}$, and lies on an edge for as long as a larger ball still binds."
    )
    yield Numbers(
        {
            "LASSO b₁": lasso.coef[0],
            "LASSO b₂": lasso.coef[1],
            "ridge b₁": ridge.coef[0],
            "ridge b₂": ridge.coef[1],
            "largest t at which the LASSO's b₂ is zero": last_corner,
        }
    )
    yield checked(model)


def _contact(X: Array, y: Array, fit: Any, radius: float, norm: int) -> Axes:
    """A ball, and the contour of the RSS that touches it."""
    name, free = "LASSO" if norm == 1 else "ridge", om.solve(om.LeastSquares(X, y))
    ax = axes(title=name, xlabel="$b_1$", ylabel="$b_2$", aspect="equal")
    ax.axhline(0, color="grey", lw=0.6)
    ax.axvline(0, color="grey", lw=0.6)
    angles = np.radians(np.arange(361))
    circle = np.array([np.cos(angles), np.sin(angles)])
    ball = radius * circle / np.linalg.norm(circle, norm, axis=0)
    ax.fill(*ball, "C0", alpha=0.25, label="allowed")

    # The RSS exceeds its least value by ‖R(b − b̂)‖², where X = QR.
    R = np.linalg.qr(X, mode="r")
    ellipse = np.linalg.solve(R, circle) * np.linalg.norm(R @ (fit.coef - free.coef))
    for share in (1 / 3, 2 / 3):
        ax.plot(*(free.coef[:, None] + share * ellipse), "C3", lw=0.6, alpha=0.6)
    ax.plot(*(free.coef[:, None] + ellipse), "C3", label="equal RSS")
    ax.plot(*free.coef, "C3+", ms=9, label="least squares")
    ax.plot(*fit.coef, "ko", label="answer")
    half = max(2.4, radius + 0.2)
    ax.set(xlim=(-max(2, radius + 0.2), 4.2), ylim=(-half, half))
    ax.legend(loc="lower right", ncols=2, fontsize="small")
    return ax
