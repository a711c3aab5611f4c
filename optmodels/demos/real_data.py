"""Fit each kind of model to real data, by every route."""

from sklearn.datasets import load_breast_cancer, load_diabetes

import optmodels as om
from optmodels.demos.blocks import Blocks, checked
from optmodels.demos.demo import Demo
from optmodels.kernels import Gaussian, Polynomial


def diabetes() -> Blocks:
    """Regressions of diabetes progression."""
    X, y = load_diabetes(return_X_y=True, scaled=False)
    yield (
        f"A year's progression of diabetes in {len(y)} patients is regressed on {X.shape[1]} "
        "measurements, left in their original units. The data are those of Efron, Hastie, "
        "Johnstone and Tibshirani, as shipped with scikit-learn."
    )
    yield checked(om.LeastSquares(X, y, intercept=True))
    yield checked(om.Ridge(X, y, lam=100, intercept=True))
    yield checked(om.Lasso(X, y, lam=5000, intercept=True))
    yield checked(om.Lasso(X, y, budget=10, intercept=True))


def breast_cancer() -> Blocks:
    """Support vector machines that diagnose breast cancer."""
    X, y = load_breast_cancer(return_X_y=True)
    X, y = X[::3], y[::3]  # a kernel twin's cost grows as the cube of the rows
    X, gamma = (X - X.mean(axis=0)) / X.std(axis=0), 1 / X.shape[1]
    yield (
        f"Each of {len(y)} tumours is classed as benign or malignant from {X.shape[1]} "
        "standardised measurements. The data are a third of the Wisconsin diagnostic set of "
        "Wolberg, Street and Mangasarian, as shipped with scikit-learn."
    )
    for kernel in (None, Polynomial(2, a1=gamma), Gaussian(gamma=gamma)):
        yield checked(om.SoftMarginSVM(X, y, C=1, kernel=kernel))
    yield checked(om.HardMarginSVM(X, y, kernel=Gaussian(gamma=gamma)))


DEMOS: list[Demo] = [diabetes, breast_cancer]
