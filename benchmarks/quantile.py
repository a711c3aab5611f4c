"""Quantile regression beside R's quantreg and scikit-learn."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn import linear_model

import optmodels as om
from benchmarks import data, external
from benchmarks.harness import Workload
from benchmarks.least_squares import fitter, line


def _workload(X: Any, y: Any, tau: float, what: str = "") -> Workload:
    def objective(answer: Any) -> float:
        b, level = (answer[:-1], answer[-1]) if isinstance(answer, np.ndarray) else line(answer)
        r = y - X @ b - level
        return float(r @ (tau - (r < 0)))

    peers = {
        f"quantreg {m}": external.r("quantreg", m, {"X": X, "y": y}, tau=tau) for m in ("fn", "pfn")
    }
    if len(y) < 7000:
        peers["scikit-learn"] = fitter(linear_model.QuantileRegressor, X, y, quantile=tau, alpha=0)
    name = f"{data.label(X, what)}, τ = {tau}"
    return Workload(
        name, lambda: om.solve(om.QuantileRegression(X, y, tau)), peers, objective, X.nbytes
    )


def fits(seed: int) -> Iterator[Workload]:
    for n, p, tau in [
        (1000, 5, 0.5),
        (5000, 20, 0.5),
        (30000, 50, 0.9),
        (200000, 20, 0.5),
        (1000000, 10, 0.25),
    ]:
        X, y = data.regression(seed, n, p)
        yield _workload(
            X, y + np.exp(X[:, 0] / 2) * np.random.default_rng(0).standard_t(3, len(y)), tau
        )
    if (load := data.optional("statsmodels.datasets.randhie", "load_pandas")) is not None:
        visits = load()  # the RAND Health Insurance Experiment: counts, with many ties
        yield _workload(
            np.ascontiguousarray(visits.exog), visits.endog.to_numpy(float), 0.75, "RAND"
        )
