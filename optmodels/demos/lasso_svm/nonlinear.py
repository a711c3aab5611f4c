"""Curved boundaries from kernels, and how C decides how much they bend."""

from typing import Annotated, Any

import numpy as np
from sklearn.datasets import make_moons

import optmodels as om
from optmodels import plots
from optmodels.arrays import Array
from optmodels.demos.blocks import Blocks, Formula, Plot, axes, checked
from optmodels.demos.demo import Slider, decades
from optmodels.demos.lasso_svm.plane import by_row, picture
from optmodels.kernels import Gaussian, Polynomial

TRAINING, FRESH = 80, 2000
WIDTH = Slider("Gaussian width σ", [0.1, 0.2, 0.3, 0.5, 0.7, 1.0, 2.0, 3.0])


def svm_kernels(
    degree: Annotated[int, Slider("polynomial degree d", range(1, 7))] = 3,
    sigma: Annotated[float, WIDTH] = 0.7,
) -> Blocks:
    """Kernels bend the boundary."""
    X, y = _moons(TRAINING, noise=0.2)
    gaussian = Gaussian(sigma)
    model = om.SoftMarginSVM(X, y, C=10, kernel=gaussian)
    kernels = {
        "linear": (None, "A straight line cannot follow the crescents."),
        f"polynomial, d = {degree}": (
            Polynomial(degree),
            f"The boundary is where a polynomial of degree {degree} is zero.",
        ),
        f"Gaussian, σ = {sigma:g}": (
            gaussian,
            "Bumps that overlap add up to a smooth boundary.",
        ),
        f"Gaussian, σ = {sigma / 5:g}": (
            Gaussian(sigma / 5),
            "Narrower bumps follow the training points more closely.",
        ),
    }

    yield (
        "The dual problem sees the points only through their inner products $x_i^T x_j$. Replace "
        "those by a kernel $K(x_i, x_j)$, the inner product of some longer vectors of features, "
        "and the same QP finds a flat boundary among the features, which is curved in the plane. "
        "The features need never be computed: a new point is judged by its likeness to the "
        "support vectors."
    )
    yield Formula(
        r"f(x) = \sum_i \alpha_i y_i K(x, x_i) + \beta_0",
        r"\text{polynomial: } K(x, z) = (1 + x^T z)^d",
        r"\text{Gaussian: } K(x, z) = e^{-\|x - z\|^2 / 2\sigma^2}",
    )
    rows = {}
    for name, (kernel, caption) in kernels.items():
        if kernel is gaussian:
            yield r"A Gaussian kernel puts a bump of width $\sigma$ on each support vector."
        fit = om.solve(model.replace(kernel=kernel))
        rows[name] = _record(fit, noise=0.2)
        yield Plot(picture(fit, X, y, name), caption)
    yield f"Each was fitted to {TRAINING} generated points, and tried on {FRESH} fresh ones."
    yield by_row(rows)
    yield checked(model)


def effect_of_c(
    C: Annotated[float, Slider("price C of slack", decades(-2, 4))] = 1000.0,
    sigma: Annotated[float, WIDTH] = 0.5,
) -> Blocks:
    """The effect of C."""
    noise, folds = 0.35, 5
    X, y = _moons(TRAINING, noise)
    model = om.SoftMarginSVM(X, y, C=C, kernel=Gaussian(sigma))
    path = om.path(model, C=decades(-2, 4))
    cv = om.cross_validate(model, folds=folds, seed=0, C=path.values)
    fit = om.solve(model)

    yield (
        "With a Gaussian kernel, an SVM can wrap its boundary around every training point. Whether "
        r"it does depends on $C$. The term $\|\beta\|^2$ measures how rough $f$ is, and $C$ is the "
        "roughness that the fit will accept to save a unit of slack. These crescents overlap, so "
        "some training errors are noise, and are best left alone."
    )
    yield Formula(r"\min \frac{1}{2} \|\beta\|^2 + C \sum_i \max(0, 1 - y_i f(x_i))")
    yield Plot(
        picture(fit, X, y, f"C = {C:g}"),
        "A large $C$ makes detours for single points. A small one smooths them over, and makes "
        "nearly every point a support vector.",
    )
    yield Plot(
        picture(cv.best, X, y, f"C = {cv.best_value:g}, by cross-validation"),
        f"The $C$ that predicts best when each of {folds} parts of the points is held out in turn.",
    )

    yield f"To see which boundary is better, try every $C$ on {FRESH} freshly generated points."
    records = by_row({f"{i}": _record(each, noise) for i, each in enumerate(path)})
    ax = axes(xlabel="C", ylabel="error rate", xscale="log")
    ax.plot(path.values, records["training error"], ".-", label=f"the {TRAINING} training points")
    ax.plot(path.values, records["fresh error"], ".-", label=f"{FRESH} fresh points")
    ax.axvline(C, color="C3", lw=0.8, label=f"C = {C:g}")
    ax.set_ylim(0, 1.4 * records["fresh error"].max())
    ax.legend(loc="upper center", fontsize="small")
    yield Plot(ax, "The training error is no guide: it rewards a large $C$ whatever the truth.")
    yield Plot(
        plots.cross_validation(cv, axes()),
        "Cross-validation estimates the error on fresh points from the training points alone.",
    )
    yield by_row(
        {
            f"C = {C:g}": _record(fit, noise),
            f"C = {cv.best_value:g}, by cross-validation": _record(cv.best, noise),
        }
    )
    yield checked(model, ["clarabel"])


def _moons(count: int, noise: float, seed: int = 0) -> tuple[Array, Array]:
    """Two interlocking crescents, labelled −1 and +1."""
    X, side = make_moons(count, noise=noise, random_state=seed)
    return X, 2 * side - 1


def _record(fit: Any, noise: float) -> dict[str, Any]:
    """How a fit does on its own points, and on fresh ones from the same source."""
    X, y = _moons(FRESH, noise, seed=1)
    return {
        "support vectors": len(fit.support),
        "training error": fit.misclassified.mean(),
        "fresh error": np.mean(fit.predict(X) != y),
    }
