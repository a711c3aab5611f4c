"""The SVM's two problems, and the conditions that tie their answers together."""

from typing import Annotated

import numpy as np

import optmodels as om
from optmodels.demos.blocks import Blocks, Formula, Numbers, Plot, axes, checked
from optmodels.demos.demo import Slider, decades
from optmodels.demos.lasso_svm.plane import by_row, clouds, picture


def primal_and_dual(
    C: Annotated[float, Slider("price C of slack", decades(-2, 2))] = 1.0,
) -> Blocks:
    """Primal against dual, and the KKT conditions."""
    X, y = clouds(25, spread=1.1)
    model = om.SoftMarginSVM(X, y, C=C)
    primal, dual = (om.solve(model, "clarabel", form=form) for form in ("primal", "dual"))
    weighted = X.T @ (dual.alpha * y)

    yield (
        r"The soft-margin problem is the primal: it chooses a line. Give the constraint of "
        r"each point a multiplier $\alpha_i$, and minimise the Lagrangian over the line and the "
        r"slacks. That forces $\beta = \sum_i \alpha_i y_i x_i$, and leaves the dual problem, "
        "which chooses a weight for each point."
    )
    yield Formula(
        r"\max \sum_i \alpha_i - \frac{1}{2} \sum_{i,j} \alpha_i \alpha_j y_i y_j x_i^T x_j",
        r"\text{subject to } \sum_i \alpha_i y_i = 0,",
        r"0 \le \alpha_i \le C",
    )
    yield (
        "No dual value can exceed any primal value, so when the two meet, both are optimal. Here "
        "each problem is handed to a general solver on its own."
    )
    yield Numbers(
        {
            "primal minimum": primal.objective,
            "dual maximum": dual.alpha.sum() - weighted @ weighted / 2,
            "distance from the primal's β to the dual's Σαyx": np.linalg.norm(
                primal.coef - weighted
            ),
        }
    )
    yield (
        "The Karush-Kuhn-Tucker (KKT) conditions add complementary slackness: a multiplier is zero "
        "unless its constraint is tight. That sorts the points into three kinds."
    )
    yield Formula(r"\alpha_i (y_i f(x_i) - 1 + \xi_i) = 0", r"(C - \alpha_i) \xi_i = 0")

    fit = om.solve(model)
    reach, short = y * fit.decision_function(X), fit.inside_margin | fit.misclassified
    kinds = {
        "beyond the margin": (~short & ~fit.on_margin, "α = 0", "C7o"),
        "on the margin": (fit.on_margin, "0 ≤ α ≤ C", "C2D"),
        "short of the margin": (short, "α = C", "C3s"),
    }
    ax = axes(xlabel="$y_i f(x_i)$, which is 1 on the margin", ylabel=r"$\alpha_i \,/\, C$")
    ax.plot([min(reach.min(), 0), 1, 1, reach.max()], [1, 1, 0, 0], "k", lw=0.8, label="KKT allows")
    for name, (rows, _, look) in kinds.items():
        ax.plot(reach[rows], fit.alpha[rows] / C, look, ms=5, alpha=0.8, label=name)
    ax.legend(loc="upper right", fontsize="small")
    yield Plot(
        picture(fit, X, y, f"C = {C:g}"),
        r"The ringed points have $\alpha_i > 0$. They are the support vectors.",
    )
    yield Plot(ax, "Every point lies on the step. Only on the margin can a weight be partial.")
    yield by_row(
        {
            name: {
                "KKT requires": rule,
                "points": rows.sum(),
                "least α": fit.alpha[rows].min(),
                "largest α": fit.alpha[rows].max(),
            }
            for name, (rows, rule, _) in kinds.items()
            if rows.any()
        }
    )
    alone = om.solve(om.SoftMarginSVM(X[fit.support], y[fit.support], C=C))
    yield (
        r"Points with $\alpha_i = 0$ add nothing to $\beta$. Delete all "
        f"{len(y) - len(fit.support)} of them, and solve again:"
    )
    yield Numbers({"change in β": np.linalg.norm(alone.coef - fit.coef)})
    yield checked(model)
