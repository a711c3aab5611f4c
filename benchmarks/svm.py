"""SVMs beside LIBSVM (through scikit-learn) and oneDAL."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from sklearn import svm
from sklearn.metrics.pairwise import rbf_kernel

import optmodels as om
from benchmarks import data
from benchmarks.harness import Workload
from benchmarks.least_squares import fitter


def expansion(X: Any, gamma: float, rows: Any, a: Any) -> Any:
    """Σ aᵢk(x, xᵢ) on every row, by scikit-learn's kernel."""
    parts = np.array_split(np.arange(X.shape[0]), X.shape[0] // 2000 + 1)
    return np.concatenate([rbf_kernel(X[part], X[rows], gamma=gamma) @ a for part in parts])


def hinge_objective(X: Any, y: Any, C: float, gamma: float, answer: Any) -> float:
    if hasattr(answer, "support_"):
        rows, a, intercept = answer.support_, np.ravel(answer.dual_coef_), answer.intercept_[0]
    else:
        rows, intercept = answer.support, answer.intercept
        a = (y * answer.alpha)[rows]
    f = expansion(X, gamma, rows, a)
    return float(a @ f[rows] / 2 + C * np.maximum(1 - y * (f + intercept), 0).sum())


def _classifier(X: Any, y: Any, C: float, what: str = "") -> Workload:
    gamma = 1 / X.var(axis=0).sum()
    options = {"C": C, "gamma": gamma}
    peers = {
        "LIBSVM": fitter(svm.SVC, X, y, **options),
        "oneDAL": fitter(data.optional("sklearnex.svm", "SVC"), X, y, **options),
    }
    return Workload(
        f"{data.label(X, what)}, C = {C:g}",
        lambda: om.solve(om.SoftMarginSVM(X, y, C, om.kernels.Gaussian(gamma=gamma))),
        peers,
        partial(hinge_objective, X, y, C, gamma),
    )


def kernel_svm(seed: int) -> Iterator[Workload]:
    for n, p, C in [(20000, 50, 1), (10000, 10, 10), (6000, 20, 100), (8000, 200, 0.1)]:
        yield _classifier(*data.classification(seed, n, p), C)
    if (digits := data.mnist()) is not None:
        yield _classifier(digits[0], np.where(digits[1] % 2, 1, -1), 1, "MNIST")


def small_kernel_svm(seed: int) -> Iterator[Workload]:
    yield _classifier(*data.breast_cancer(), 1, "breast cancer")
    for n, p, C in [(200, 5, 1), (1000, 20, 10), (2500, 10, 1)]:
        yield _classifier(*data.classification(seed, n, p), C)
