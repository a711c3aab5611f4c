"""A whole path of penalties, and the choice among them."""

from typing import Annotated

import numpy as np
import pandas as pd

import optmodels as om
from optmodels import plots
from optmodels.demos.blocks import Blocks, Formula, Plot, axes, checked
from optmodels.demos.demo import Slider, between

TRUTH = {"real 1": 2.0, "real 2": -1.0, "real 3": 0.5}
ROWS, DECOYS, FOLDS = 80, 27, 10


def glmnet_path(
    noise: Annotated[float, Slider("standard deviation of the noise", between(0.5, 3, 0.5))] = 1.0,
    l1_ratio: Annotated[float, Slider("L1 share a", between(0.1, 1, 0.1))] = 1.0,
) -> Blocks:
    """glmnet's path and cross-validation."""
    rng, real = np.random.default_rng(0), len(TRUTH)
    names = [*TRUTH, *(f"decoy {j + 1}" for j in range(DECOYS))]
    X = pd.DataFrame(rng.normal(size=(ROWS, len(names))), columns=names)
    truth = np.r_[list(TRUTH.values()), np.zeros(DECOYS)]
    y = X.to_numpy() @ truth + noise * rng.normal(size=ROWS)
    model = om.GLMNet(X, y, l1_ratio=l1_ratio, n_lams=50, lam_min_ratio=0.002)
    path, cv = om.path(model), om.cross_validate(model, folds=FOLDS, seed=0)

    yield (
        f"Of {len(names)} generated columns, {real} drive $y$ and the rest are decoys. Can {ROWS} "
        r"rows tell which? glmnet starts at the smallest penalty $\lambda$ that makes every "
        "coefficient zero, and lowers it step by step, starting each fit from the last. With "
        "$a = 1$ its objective is the LASSO's divided by $2n$; a smaller $a$ mixes in ridge. For "
        "standardised $X$ and $y$ it is:"
    )
    yield Formula(
        r"\frac{1}{2n} \|Xb + b_0 - y\|^2 "
        r"+ \lambda \left( a \|b\|_1 + \frac{1 - a}{2} \|b\|^2 \right)",
    )
    curves, errors = plots.path(path, axes()), plots.cross_validation(cv, axes())
    for value, dashes in ((cv.best_value, "--"), (cv.one_se_value, ":")):
        curves.axvline(value, color="black", lw=0.8, ls=dashes)
    for ax in (curves, errors):
        ax.set_xlabel("penalty λ (lam)")
    yield Plot(
        curves,
        "Read from right to left: columns join as the penalty falls, the strongest first. The "
        "vertical lines are the two choices of cross-validation.",
    )
    yield Plot(errors, "Too small a penalty fits the noise; too large a one misses the signal.")
    yield (
        f"Cross-validation cuts the rows into {FOLDS} parts, and predicts each from a path fitted "
        "to the others. The best penalty has the least held-out error, but tends to let decoys in. "
        "The largest penalty within one standard error (s.e.) of it predicts about as well, with "
        "fewer columns. Both pay for selection by shrinking the real coefficients."
    )
    choices = {
        "truth": truth,
        "least squares": om.solve(om.LeastSquares(X, y, intercept=True)).coef,
        f"best, λ = {cv.best_value:.3g}": cv.best.coef,
        f"one s.e., λ = {cv.one_se_value:.3g}": cv.one_se.coef,
    }
    yield pd.DataFrame(
        [
            [*coef[:real], np.count_nonzero(coef[real:]), np.linalg.norm(coef - truth)]
            for coef in choices.values()
        ],
        index=list(choices),
        columns=[*TRUTH, "decoys in use", "distance from the truth"],
    )
    yield checked(model.replace(lam=cv.one_se_value))
