"""Every model as a function of its rows, with parameters that follow the units of X and y."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

import optmodels as om
from optmodels.kernels import Laplace
from tests import problems
from tests.support import regression

GAUSSIAN = om.kernels.Gaussian()


class Entry(NamedTuple):
    """`build(X, y, s, t, **weights)` is the same model for X in the unit s and y in the unit t.

    Attributes
    ----------
    response
        Makes y from a numeric one.
    tol
        How closely two exact routes to the same optimum agree, in fitted values.
    shifts
        Whether an offset in X changes nothing.
    """

    build: Callable
    response: Callable = np.asarray
    tol: float = 1e-8
    shifts: bool = True

    @property
    def numeric(self):
        """Whether y has a unit."""
        return self.response in (np.asarray, pair)

    def data(self, seed, n=60, p=6):
        X, y = regression(seed, n, p)
        return X, self.response(y)

    def __call__(self, X, y, s=1.0, t=1.0, **weights):
        return self.build(X, y, s, t, **weights)


def ranks(y):
    return y.argsort().argsort()


def two(y):
    return 2 * (ranks(y) >= len(y) / 2) - 1


def three(y):
    return 3 * ranks(y) // len(y)


def pair(y):
    return np.c_[y, y[::-1] + y]


def survival(y):
    return np.c_[ranks(-y) // 2 + 1, np.arange(len(y)) % 4 < 3]


def linear(kind, options):
    return Entry(lambda X, y, s, t, **w: kind(X, y, intercept=True, **options(s, t), **w))


def glm(family, response=np.asarray):
    def build(X, y, s, t, **w):
        return om.GLMNet(X, y, family, 0.05 * t, l1_ratio=0.5 if family != "mgaussian" else 1, **w)

    return Entry(build, response, 1e-8 if family == "gaussian" else 1e-4)


def _weighted(X, y, s, t, **w):
    """Each row's W comes from its y, so that it follows the row."""
    return om.WeightedLeastSquares(X, y, 1 + np.abs(y) / t, intercept=True, **w)


def _constrained(X, y, s, t, **w):
    total = np.ones(np.shape(X)[1]), 0.1 * t / s
    return om.ConstrainedLeastSquares(
        X, y, equality=total, lower=-0.3 * t / s, l1_budget=t / s, intercept=True, **w
    )


def _polynomial(s):
    return om.kernels.Polynomial(2, a1=0.1 / s**2)


MODELS = {
    "least squares": linear(om.LeastSquares, lambda s, t: {}),
    "weighted": Entry(_weighted),
    "ridge": linear(om.Ridge, lambda s, t: {"lam": 3 * s * s}),
    "ridge budget": linear(om.Ridge, lambda s, t: {"budget": 0.2 * (t / s) ** 2}),
    "lasso": linear(om.Lasso, lambda s, t: {"lam": 9 * s * t}),
    "lasso budget": linear(om.Lasso, lambda s, t: {"budget": 0.5 * t / s}),
    "constrained": Entry(_constrained),
    "non-negative": linear(om.ConstrainedLeastSquares, lambda s, t: {"lower": 0}),
    "kernel ridge": linear(om.KernelRidge, lambda s, t: {"kernel": GAUSSIAN, "lam": 0.3}),
    "polynomial ridge": linear(
        om.KernelRidge, lambda s, t: {"kernel": _polynomial(s), "lam": 0.3}
    )._replace(shifts=False),
    "kernel machine": linear(
        om.KernelMachine, lambda s, t: {"kernel": GAUSSIAN, "lam": 1 / t, "loss": problems.absolute}
    )._replace(tol=1e-4),
    # An irrational tau leaves no tie between two vertices.
    "quantile": linear(om.QuantileRegression, lambda s, t: {"tau": 0.5**0.5}),
    "penalised quantile": linear(om.QuantileRegression, lambda s, t: {"tau": 0.5**0.5, "lam": s}),
    "gaussian": glm("gaussian"),
    "binomial": glm("binomial", two),
    "poisson": glm("poisson", lambda y: 1 + ranks(y) // 7),
    "multinomial": glm("multinomial", three),
    "cox": glm("cox", survival),
    "mgaussian": glm("mgaussian", pair),
    "linear svm": Entry(lambda X, y, s, t, **w: om.SoftMarginSVM(X, y, s**-2, **w), two),
    "kernel svm": Entry(lambda X, y, s, t, **w: om.SoftMarginSVM(X, y, 2, GAUSSIAN, **w), two),
    "three classes": Entry(lambda X, y, s, t, **w: om.SoftMarginSVM(X, y, s**-2, **w), three),
    "penalised bias": Entry(
        lambda X, y, s, t, **w: om.SoftMarginSVM(X, y, 2, GAUSSIAN, bias="penalized", **w), two
    ),
    "hard margin": Entry(lambda X, y, s, t, **w: om.HardMarginSVM(X, y, Laplace(1 / s), **w), two),
    "nu svm": Entry(lambda X, y, s, t, **w: om.NuSVM(X, y, 0.4142, GAUSSIAN, **w), two),
    "crammer singer": Entry(
        lambda X, y, s, t, **w: om.CrammerSingerSVM(X, y, 2, GAUSSIAN, **w), three
    ),
    "one class": Entry(lambda X, y, s, t, **w: om.OneClassSVM(X, 0.4142, GAUSSIAN, **w), two),
    "svr": Entry(lambda X, y, s, t, **w: om.EpsilonSVR(X, y, t / s**2, 0.1 * t, **w)),
    "nu svr": Entry(lambda X, y, s, t, **w: om.NuSVR(X, y, 3 * t, 0.4142, GAUSSIAN, **w)),
}
