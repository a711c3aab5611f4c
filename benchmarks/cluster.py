"""Dask: a cross-validated LASSO path on rows that never fit in memory, and fits beside dask-glm."""

import argparse
import logging
import time
from collections.abc import Iterator
from functools import partial
from typing import Any

import dask
import dask.array as da
import numpy as np
from distributed import Client, LocalCluster, wait

import optmodels as om
from benchmarks import data
from benchmarks.harness import Workload, measure, report, text

BLOCK_BYTES = 10**8


def _block(seed: int, place: int, rows: int, p: int) -> Any:
    """[X y], as `data.regression` draws them; it is generated anew at every read."""
    rng = np.random.default_rng([seed, place])
    block = rng.standard_normal((rows, p + 1))
    block[:, :p] += 0.5 * rng.standard_normal((rows, 1))
    block[:, p] = 3 * block[:, p] + block[:, :20] @ np.random.default_rng(seed).standard_normal(20)
    return block


def generated(seed: int, gigabytes: float, p: int) -> tuple[Any, Any]:
    rows, count = -(-BLOCK_BYTES // (8 * p)), round(gigabytes * 1e9 / BLOCK_BYTES)
    blocks = (dask.delayed(_block)(seed, place, rows, p) for place in range(count))
    both = da.concatenate([da.from_delayed(block, (rows, p + 1), float) for block in blocks])
    return both[:, :p], both[:, p]


def _peak_memory() -> float:
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def scaling(client: Client, seed: int, gigabytes: float, p: int) -> None:
    om.cross_validate(om.GLMNet(*generated(seed, 0.2, p)))  # compiles
    rows, fits = [], []
    for size in (gigabytes / 10, gigabytes / 3, gigabytes):
        X, y = generated(seed, size, p)
        start = time.perf_counter()
        fits.append(om.cross_validate(om.GLMNet(X, y), folds=10))
        seconds, size = time.perf_counter() - start, X.nbytes / 1e9
        peak, gap = max(client.run(_peak_memory).values()), fits[-1].best.certificate.gap
        rows.append([f"{value:.3g}" for value in (size, seconds, seconds / size, peak, gap)])
    print(text(["GB", "seconds", "per GB", "a worker's peak GB", "gap"], rows))
    X, y = generated(seed, gigabytes / 10, p)
    start = time.perf_counter()
    y.sum().compute()
    print(f"Generating the smallest once takes {time.perf_counter() - start:.3g} s.")
    expected = om.cross_validate(om.GLMNet(*dask.compute(X, y, scheduler="threads")), folds=10)
    print(
        f"In memory, its errors differ by {np.abs(fits[0].mean / expected.mean - 1).max():.0e} "
        f"and its coefficients by {np.abs(fits[0].best.coef - expected.best.coef).max():.0e}."
    )


def _workload(X: Any, y: Any, family: str, lam: float) -> Workload:
    """dask-glm standardises the columns too, and sums its loss where glmnet takes the mean."""
    n, logistic = len(y), family == "binomial"
    A, b = (da.from_array(v, (n // 8, *v.shape[1:])).persist() for v in (X, y))
    wait([A, b])
    name = "LogisticRegression" if logistic else "LinearRegression"
    estimator, C = data.optional("dask_ml.linear_model", name), 1 / (lam * n * (2 - logistic))

    def peer(solver: str) -> Any:
        return estimator(penalty="l1", C=C, solver=solver).fit(A, b)

    def objective(answer: Any) -> float:
        ours = hasattr(answer, "coef")
        coef, level = (answer.coef, answer.intercept) if ours else (answer.coef_, answer.intercept_)
        eta = X @ coef + level
        losses = np.logaddexp(0, eta) - y * eta if logistic else (y - eta) ** 2 / 2
        return float(losses.mean() + lam * np.abs(coef) @ X.std(axis=0))

    solvers = ("admm", "proximal_grad")  # its others refuse or ignore an L1 penalty
    return Workload(
        data.label(X, "logistic" if logistic else "LASSO"),
        lambda: om.solve(om.GLMNet(A, b, family, lam)),
        {f"dask-ml {solver}": estimator and partial(peer, solver) for solver in solvers},
        objective,
    )


def fits(seed: int) -> Iterator[Workload]:
    for shape in [(400000, 30), (80000, 150)]:
        X, y = data.regression(seed, *shape)
        yield _workload(X, y - y.mean(), "gaussian", 0.02 * y.std())
        yield _workload(X, 1.0 * (y > 0), "binomial", 0.005)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gigabytes", type=float, default=20, help="0 leaves that part out")
    parser.add_argument("--columns", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--turns", type=int, default=1, help="beside dask-ml; 0 leaves that out")
    options = parser.parse_args()
    cluster = LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        memory_limit="2GB",
        dashboard_address=None,
        silence_logs=logging.ERROR,
    )
    with cluster, Client(cluster) as client:
        if options.gigabytes:
            scaling(client, options.seed, options.gigabytes, options.columns)
        if options.turns:
            print(report([measure(workload, options.turns) for workload in fits(options.seed)]))
