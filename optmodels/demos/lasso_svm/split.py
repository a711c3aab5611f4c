"""The LASSO as a quadratic programme."""

from typing import Annotated

import numpy as np
from sklearn.datasets import load_diabetes

import optmodels as om
from optmodels.arrays import Array
from optmodels.demos.blocks import Blocks, Formula, Numbers, Plot, axes, checked
from optmodels.demos.demo import Slider, between

COLUMNS = {"age": "age", "sex": "sex", "bmi": "BMI", "bp": "pressure", "s3": "HDL"}


def plus_and_minus(
    budget: Annotated[float, Slider("budget t", between(10, 160, 10))] = 50.0,
) -> Blocks:
    """Removing the absolute value: b = b⁺ − b⁻."""
    patients, y = load_diabetes(return_X_y=True, as_frame=True)
    X = patients[list(COLUMNS)].to_numpy()
    X = X / X.std(axis=0)
    model = om.Lasso(X, y, budget=budget, intercept=True)
    coef = om.solve(model).coef
    plus, minus = _halves(X, y, budget)
    needed = np.abs(om.solve(om.LeastSquares(X, y, intercept=True)).coef).sum()

    yield (
        "A quadratic programme (QP) may have only linear constraints, and the LASSO's has absolute "
        "values in it. So write each coefficient as the difference of two numbers that cannot be "
        "negative, and charge the budget for their sum. That is least squares on the columns of "
        "$X$ and of $-X$, under linear constraints."
    )
    yield Formula(
        r"\min \|X b^+ - X b^- + b_0 - y\|^2",
        r"\text{subject to } \sum_j (b_j^+ + b_j^-) \le t,",
        r"b^+ \ge 0, \quad b^- \ge 0",
    )
    yield (
        f"Below, a general QP solver is given exactly that, for {len(y)} diabetes patients (Efron, "
        "Hastie, Johnstone and Tibshirani; standardised columns). Adding the same amount to "
        "$b_j^+$ and $b_j^-$ spends budget and changes no prediction. While the budget is scarce, "
        "one of each pair is therefore zero, and the sum equals $|b_j|$. Past "
        f"$t = {needed:.1f}$, which is all that least squares needs, waste is free."
    )
    spare = 1.5 * needed
    loose = _halves(X, y, spare)
    yield _bars(plus, minus, coef, budget, binds=budget < needed)
    yield _bars(*loose, om.solve(model.replace(budget=spare)).coef, spare, binds=False)
    yield Numbers(
        {
            "largest |b⁺ − b⁻ − b|, against the LASSO solver's b": np.abs(
                plus - minus - coef
            ).max(),
            "Σ|b|": np.abs(coef).sum(),
            "Σ(b⁺ + b⁻)": (plus + minus).sum(),
            "Σ|b| with budget to spare": np.abs(loose[0] - loose[1]).sum(),
            "Σ(b⁺ + b⁻) with budget to spare": np.sum(loose),
        }
    )
    yield "In the cross-check, “split” is this QP, and “norm” leaves the rewriting to CVXPY."
    yield checked(model)


def _halves(X: Array, y: Array, budget: float) -> tuple[Array, Array]:
    """b⁺ and b⁻, as an interior-point solver returns them."""
    total = np.ones((1, 2 * X.shape[1])), [budget]
    split = om.ConstrainedLeastSquares(np.c_[X, -X], y, lower=0, inequality=total, intercept=True)
    plus, minus = om.solve(split, "clarabel").coef.reshape(2, -1)
    return plus, minus


def _bars(plus: Array, minus: Array, coef: Array, budget: float, binds: bool) -> Plot:
    names = list(COLUMNS.values())
    title = f"t = {budget:.0f}: {'a tight budget' if binds else 'budget to spare'}"
    ax = axes(title=title, ylabel="coefficient", ylim=(-32, 46))
    ax.bar(names, plus, label="$b^+$")
    ax.bar(names, -minus, label="$-b^-$")
    ax.plot(names, coef, "ko", label="the LASSO's $b$")
    ax.axhline(0, color="black", lw=0.6)
    ax.legend(loc="upper center", ncols=3, fontsize="small")
    if binds:
        return Plot(ax, "No column has both bars, and each bar ends at the LASSO's coefficient.")
    return Plot(ax, "Both halves are positive. Only their difference means anything: it is $b$.")
