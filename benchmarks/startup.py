"""Seconds for a new process to import and fit a small model: the first time, and once cached."""

import os
import subprocess
import sys
import time
from tempfile import TemporaryDirectory

from benchmarks.harness import text

SETUP = "import numpy as np; X = np.random.default_rng(0).normal(size=(60, 3)); y = X[:, 0] ** 3; "
FITS = {
    "least squares": ("LeastSquares(X, y)", "linear_model.LinearRegression().fit(X, y)"),
    "LASSO": ("Lasso(X, y, 1)", "linear_model.Lasso().fit(X, y)"),
    "logistic": (
        "GLMNet(X, y > 1, 'binomial', 0.01)",
        "linear_model.LogisticRegression().fit(X, y > 1)",
    ),
    "linear SVM": ("SoftMarginSVM(X, y > 1)", "svm.LinearSVC().fit(X, y > 1)"),
    "kernel SVM": ("SoftMarginSVM(X, y > 1, 1, om.kernels.Gaussian())", "svm.SVC().fit(X, y > 1)"),
    "quantile": ("QuantileRegression(X, y)", "linear_model.QuantileRegressor().fit(X, y)"),
}


def seconds(code: str, repeats: int = 3, **environment: str) -> str:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        subprocess.run([sys.executable, "-c", code], check=True, env=os.environ | environment)
        times.append(time.perf_counter() - start)
    return f"{min(times):.2f}"


if __name__ == "__main__":
    rows = [
        ["import (scipy.linalg)", "-", seconds("import optmodels"), seconds("import scipy.linalg")]
    ]
    for name, (model, peer) in FITS.items():
        code = f"{SETUP}import optmodels as om; om.solve(om.{model})"
        with TemporaryDirectory() as cache:
            ours = [seconds(code, repeats, NUMBA_CACHE_DIR=cache) for repeats in (1, 2)]
        rows.append(
            [name, *ours, seconds(f"{SETUP}from sklearn import linear_model, svm; {peer}", 2)]
        )
    print(text(["model", "first", "cached", "scikit-learn"], rows))
