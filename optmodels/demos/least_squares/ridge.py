"""Ridge regression, and choosing its penalty on held-out data."""

from typing import Annotated

import numpy as np

import optmodels as om
from optmodels.arrays import Array
from optmodels.demos.blocks import Blocks, Formula, Numbers, Plot, axes, checked
from optmodels.demos.demo import Slider

ROWS, DEGREE, NOISE, FOLDS = 20, 15, 0.25, 5
LOWEST, HIGHEST = -10, 2


def ridge(
    power: Annotated[int, Slider("log₁₀ λ", range(LOWEST, HIGHEST + 1))] = -9,
    seed: Annotated[int, Slider("draw of the noise", range(10))] = 5,
) -> Blocks:
    """Ridge regression and the choice of λ."""
    x, grid, lam = np.linspace(-1, 1, ROWS), np.linspace(-1, 1, 300), 10.0**power
    X, y = _powers(x), _truth(x) + NOISE * np.random.default_rng(seed).normal(size=ROWS)
    model = om.Ridge(X, y, lam=lam, intercept=True)
    fit, penalties = om.solve(model), np.logspace(HIGHEST, LOWEST, 49)
    cv = om.cross_validate(model, FOLDS, lam=penalties)

    yield (
        f"A polynomial of degree {DEGREE} through {ROWS} noisy points is free enough to follow the "
        "noise, which takes huge coefficients. Ridge regression charges $λ$ for their squared "
        "size. Too small a charge leaves the wiggles, and too large a one flattens the curve. The "
        "error on the training points cannot choose, for it always prefers a smaller $λ$. So hold "
        f"out each of {FOLDS} parts of the data in turn, fit to the rest, and predict that part."
    )
    yield Formula(r"\min_b \|Xb - y\|^2 + λ\|b\|^2", r"(X^T X + λI)\, b = X^T y")

    curves = {"chosen λ": fit.predict(_powers(grid)), "best λ": cv.best.predict(_powers(grid))}
    ax = axes(xlabel="x", ylabel="y", ylim=(-2, 2), xticks=np.linspace(-1, 1, 5))
    ax.plot(x, y, "o", color="grey", ms=4, label="data")
    ax.plot(grid, _truth(grid), "k--", lw=1, label="true curve")
    for (name, curve), colour in zip(curves.items(), ("C3", "C0"), strict=True):
        ax.plot(grid, curve, color=colour, label=name)
    ax.legend(loc="upper left")
    yield Plot(ax, "The fit at the chosen $λ$, and at the one with the least held-out error.")

    path = om.path(model, lam=penalties)
    training = [np.mean((path[i].predict(X) - y) ** 2) for i in range(len(penalties))]
    ax = axes(xlabel="λ", ylabel="mean squared error")
    ax.loglog(cv.values, cv.mean, color="k", label="held out")
    ax.loglog(path.values, training, color="grey", ls="--", label="training")
    ax.axvline(lam, color="C3", label="chosen λ")
    ax.axvline(cv.best_value, color="C0", label="best λ")
    ax.legend(loc="upper center")
    yield Plot(ax, "As $λ$ shrinks, training error only falls, but held-out error turns up again.")

    errors = {name: np.sqrt(np.mean((curve - _truth(grid)) ** 2)) for name, curve in curves.items()}
    yield Numbers(
        {"chosen λ": lam, "best λ": cv.best_value}
        | {"‖b‖ at the chosen λ": np.linalg.norm(fit.coef)}
        | {"‖b‖ at the best λ": np.linalg.norm(cv.best.coef)}
        | {f"RMS distance from the true curve at the {name}": rms for name, rms in errors.items()}
    )
    yield (
        r"Ridge is ordinary least squares in disguise: put the rows of $\sqrt{λ}\, I$ under $X$, "
        "and zeros under $y$. The route “augmented” below does just that. The intercept is left "
        "out of the penalty throughout."
    )
    yield checked(model)


def _truth(x: Array) -> Array:
    return np.sin(3 * x)


def _powers(x: Array) -> Array:
    return x[:, None] ** np.arange(1, DEGREE + 1)
