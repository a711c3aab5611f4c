"""Least squares and ridge beside NumPy, scikit-learn and oneDAL."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from sklearn import linear_model
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import rbf_kernel

import optmodels as om
from benchmarks import data
from benchmarks.harness import Workload

SHAPES = [
    (200000, 100, "C"),
    (200000, 100, "F"),
    (20000, 1000, "C"),
    (5000, 50, "C"),
    (100, 10, "C"),
]


def line(answer: Any) -> tuple[Any, Any]:
    """Any library's coefficients and intercept."""
    if hasattr(answer, "coef_"):
        return np.ravel(answer.coef_), np.ravel(answer.intercept_)[0]
    return (answer.coef, answer.intercept) if hasattr(answer, "coef") else answer


def fitter(estimator: Any, X: Any, y: Any, **options: Any) -> Any:
    return estimator and (lambda: estimator(**options).fit(X, y))


def ridge_objective(X: Any, y: Any, lam: float, answer: Any) -> float:
    b, intercept = line(answer)
    return float(((X @ b + intercept - y) ** 2).sum() + lam * b @ b)


def _least_squares(X: Any, y: Any) -> Workload:
    ones = np.c_[X, np.ones(len(X))]

    def lstsq() -> tuple[Any, Any]:
        b = np.linalg.lstsq(ones, y)[0]
        return b[:-1], b[-1]

    peers = {
        "numpy.linalg.lstsq": lstsq,
        "scikit-learn": fitter(linear_model.LinearRegression, X, y),
        "oneDAL": fitter(data.optional("sklearnex.linear_model", "LinearRegression"), X, y),
    }
    return Workload(
        data.label(X),
        lambda: om.solve(om.LeastSquares(X, y, intercept=True)),
        peers,
        partial(ridge_objective, X, y, 0.0),
        X.nbytes,
    )


def least_squares(seed: int) -> Iterator[Workload]:
    return (_least_squares(*data.regression(seed, *shape)) for shape in SHAPES)


def _ridge(X: Any, y: Any) -> Workload:
    peers = {
        "scikit-learn": fitter(linear_model.Ridge, X, y, alpha=10.0),
    }
    if X.shape[1] < 5000:  # oneDAL forms the p × p matrix however wide X is
        peers["oneDAL"] = fitter(data.optional("sklearnex.linear_model", "Ridge"), X, y, alpha=10.0)
    return Workload(
        data.label(X),
        lambda: om.solve(om.Ridge(X, y, 10.0, intercept=True)),
        peers,
        partial(ridge_objective, X, y, 10.0),
        X.nbytes,
    )


def ridge(seed: int) -> Iterator[Workload]:
    return (_ridge(*data.regression(seed, *shape)) for shape in [*SHAPES, (500, 20000, "C")])


def _leave_one_out(X: Any, y: Any) -> Workload:
    lams = np.geomspace(1e-2, 1e5, 100)

    def error(answer: Any) -> float:
        """The leave-one-out error at the chosen penalty, from the hat matrix."""
        lam = answer.alpha_ if hasattr(answer, "alpha_") else answer.best_value
        A = X - X.mean(axis=0)
        spread = np.linalg.solve(A.T @ A + lam * np.eye(A.shape[1]), A.T)
        residuals = y - y.mean() - A @ (spread @ y)
        return float(np.mean((residuals / (1 - 1 / len(y) - np.vecdot(A, spread.T))) ** 2))

    return Workload(
        data.label(X),
        lambda: om.cross_validate(om.Ridge(X, y, intercept=True), "loo", lam=lams),
        {"RidgeCV": fitter(linear_model.RidgeCV, X, y, alphas=lams)},
        error,
        X.nbytes,
    )


def leave_one_out(seed: int) -> Iterator[Workload]:
    shapes = [(200000, 100), (20000, 400), (442, 10), (300, 3000)]
    return (_leave_one_out(*data.regression(seed, *shape)) for shape in shapes)


def _kernel_ridge(X: Any, y: Any, lam: float) -> Workload:
    gamma = 1 / X.var(axis=0).sum()

    def objective(answer: Any) -> float:
        v = answer.dual_coef_ if hasattr(answer, "dual_coef_") else answer.coef
        f = rbf_kernel(X, gamma=gamma) @ v
        return float(np.sum((f - y) ** 2) + lam * v @ f)

    return Workload(
        f"{data.label(X)}, lam = {lam:g}",
        lambda: om.solve(om.KernelRidge(X, y, om.kernels.Gaussian(gamma=gamma), lam)),
        {"scikit-learn": fitter(KernelRidge, X, y, alpha=lam, kernel="rbf", gamma=gamma)},
        objective,
    )


def kernel_ridge(seed: int) -> Iterator[Workload]:
    for n, p, lam in [(8000, 20, 1), (8000, 20, 0.001), (3000, 200, 0.1), (500, 5, 0.1)]:
        yield _kernel_ridge(*data.regression(seed, n, p), lam)
