"""Least squares and ridge beside NumPy, scikit-learn and oneDAL."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from sklearn import linear_model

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
        "oneDAL": fitter(data.optional("sklearnex.linear_model", "Ridge"), X, y, alpha=10.0)
        if X.shape[1] < 5000  # oneDAL forms the p × p matrix however wide X is
        else None,
    }
    return Workload(
        data.label(X),
        lambda: om.solve(om.Ridge(X, y, 10.0, intercept=True)),
        peers,
        partial(ridge_objective, X, y, 10.0),
        X.nbytes,
    )


def ridge(seed: int) -> Iterator[Workload]:
    return (_ridge(*data.regression(seed, *shape)) for shape in [*SHAPES, (500, 20000, "C")])
