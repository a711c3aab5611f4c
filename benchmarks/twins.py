"""Closed forms and fast paths beside each generic solver, as the size grows."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import optmodels as om
from benchmarks import data, svm
from benchmarks.harness import Job, Workload, main
from benchmarks.least_squares import ridge_objective
from optmodels.backends import installed


def _workload(
    X: Any, build: Callable[[], Any], score: Any, closed: tuple[str, ...] = ()
) -> Workload:
    def by(solver: str) -> Any:
        """A solver that cannot be certified is still timed, and scored on its best answer."""
        try:
            return om.solve(build(), solver)
        except om.ConvergenceError as error:
            return error.solution

    peers: dict[str, Any] = {name: partial(by, name) for name in closed}
    for name in ("osqp", "ecos", "clarabel"):
        peers[name] = partial(by, name) if installed(name) else None
    return Workload(
        data.label(X), lambda: om.solve(build()), peers, lambda fit: score(fit) if fit else np.nan
    )


def least_squares(seed: int) -> Iterator[Workload]:
    for shape in [(100, 10), (500, 50), (2000, 200)]:
        X, y = data.regression(seed, *shape)
        build = partial(om.LeastSquares, X, y, intercept=True)
        yield _workload(X, build, partial(ridge_objective, X, y, 0.0), ("normal", "qr", "svd"))


def _lasso_objective(X: Any, y: Any, lam: float, fit: Any) -> float:
    return ridge_objective(X, y, 0.0, fit) + lam * np.abs(fit.coef).sum()


def lasso(seed: int) -> Iterator[Workload]:
    for shape in [(100, 10), (500, 50), (2000, 200)]:
        X, y = data.regression(seed, *shape)
        lam = 0.02 * np.abs(X.T @ (y - y.mean())).max()
        build = partial(om.Lasso, X, y, lam, intercept=True)
        yield _workload(X, build, partial(_lasso_objective, X, y, lam))


def kernel_svm(seed: int) -> Iterator[Workload]:
    for n in (100, 500, 2000):
        X, y = data.classification(seed, n, 10)
        build = partial(om.SoftMarginSVM, X, y, 1.0, om.kernels.Gaussian(gamma=0.1))
        workload = _workload(X, build, partial(svm.hinge_objective, X, y, 1.0, 0.1))
        if n > 500:  # it takes minutes, where the others take seconds
            del workload.peers["ecos"]
        yield workload


JOBS: dict[str, Job] = {"least-squares": least_squares, "lasso": lasso, "kernel-svm": kernel_svm}

if __name__ == "__main__":
    main(JOBS, __doc__)
