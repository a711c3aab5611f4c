"""Under a cap on memory, a job that cannot fit is refused before any work, and caches shrink."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import optmodels as om
from optmodels import memory
from optmodels.kernels import Gaussian, Laplace, Nystroem, Polynomial, Sigmoid
from optmodels.kernels.cache import RowCache
from optmodels.kernels.matrix import KernelMatrix

ROOM = 200 * 2**20
X = np.random.default_rng(0).normal(size=(40000, 20))
Y = X[:, 0] + np.sin(X[:, 1])
SQUARE = np.eye(3000)
KERNEL = Gaussian(4.0)


def ridge(n, kernel=KERNEL):
    return om.KernelRidge(X[:n], Y[:n], kernel, 1.0)


def classifier(n, kernel=KERNEL):
    return om.SoftMarginSVM(X[:n], Y[:n] > 0, 1.0, kernel)


def machine(n, kernel=KERNEL):
    return om.KernelMachine(X[:n], Y[:n], kernel, 1.0, loss=lambda f, y: (f - y) ** 2)


# Each job, and the way out that its refusal names.
REFUSED = {
    "kernel ridge": (lambda: om.solve(ridge(10000)), "Nystroem"),
    # K alone would fit in these, but not what is made of it.
    "its path": (lambda: om.path(ridge(3500), lam=[1, 2]), "Nystroem"),
    "leave-one-out": (lambda: om.cross_validate(ridge(3500), "loo", lam=[1, 2]), "Nystroem"),
    "kernel machine": (lambda: om.solve(machine(2000)), "Nystroem"),
    "kernel ridge twin": (lambda: om.to_cvxpy(ridge(2000)), "fast path"),
    "dual twin": (lambda: om.solve(classifier(2000), "osqp"), "fast path"),
    "primal twin": (lambda: om.to_cvxpy(classifier(2000), "primal"), "Nystroem"),
    "low-rank twin": (lambda: om.to_cvxpy(classifier(9000, LOW_RANK)), "fast path"),
    "knots": (lambda: om.path(classifier(3000), C="knots"), "grid"),
    "matrix": (lambda: KERNEL(X), "blocks"),
    "distances": (lambda: KERNEL.distance(X[:4000]), "blocks"),
    "definiteness": (lambda: Sigmoid().is_psd(X[:4000]), "sample"),
    "polynomial features": (lambda: Polynomial(3).features(X), "Nystroem"),
    "low-rank features": (lambda: ridge(40000, Nystroem(KERNEL, 1000)), "lower rank"),
    "landmarks": (lambda: ridge(4000, Nystroem(KERNEL, 4000)), "lower rank"),
    "lasso twin": (lambda: om.solve(om.Lasso(X, Y, 1.0), "clarabel"), "fast path"),
    "linear svm twin": (lambda: om.to_cvxpy(classifier(40000, None)), "fast path"),
    "quantile twin": (lambda: om.solve(om.QuantileRegression(X, Y), "highs"), "fast path"),
    "gram": (lambda: om.solve(om.LeastSquares(SQUARE, Y[:3000])), "fewer columns"),
    "gram of rows": (lambda: om.solve(om.Ridge(SQUARE[1:], Y[:2999], 1.0)), "fewer rows"),
    "constraints": (
        lambda: om.solve(om.ConstrainedLeastSquares(SQUARE, Y[:3000], lower=0)),
        "fewer columns",
    ),
    "thin twin": (lambda: om.to_cvxpy(om.GLMNet(X[:, :1], Y > 0, "binomial", 0.1)), "fast path"),
}
LOW_RANK = classifier(200, Nystroem(KERNEL, 100)).kernel
# Jobs that fit, though a full cache or the exact kernel would not.
SOLVED = {
    "smo": lambda n: om.solve(classifier(n, Gaussian(4.0) + 1 + Gaussian(3.0))),
    "nystroem": lambda n: om.solve(ridge(5 * n, Nystroem(KERNEL, 100))),
    "twin": lambda n: om.solve(om.Lasso(X[: n // 2], Y[: n // 2], 1.0), "clarabel"),
}


def run_capped():
    """Print what becomes of every job, and how many kernel values a refused one computed."""
    import resource

    import psutil

    for job in SOLVED.values():  # libraries and threads take their address space first
        job(1200)
    om.solve(om.QuantileRegression(X[:50], Y[:50]), "highs")
    cap = psutil.Process().memory_info().vms + ROOM
    resource.setrlimit(resource.RLIMIT_AS, (cap, resource.getrlimit(resource.RLIMIT_AS)[1]))
    found, block, sizes = {}, KernelMatrix.block, []

    def counted(*arguments, **options):
        sizes.append((tile := block(*arguments, **options)).size)
        return tile

    KernelMatrix.block = counted
    for name, (job, _) in REFUSED.items():
        sizes.clear()
        with pytest.raises(om.InputError) as refusal:
            job()
        found[name] = str(refusal.value), sum(sizes)
    report = om.crosscheck(classifier(1000))
    found["crosscheck"] = [str(row.error or "") for row in report.rows]
    found |= {name: job(8000).certificate.ok for name, job in SOLVED.items()}
    print(json.dumps(found))


@pytest.fixture(scope="module")
def capped():
    if sys.platform != "linux":
        pytest.skip("only Linux enforces a cap on address space")
    command = [sys.executable, "-c", "from tests.test_limits import run_capped; run_capped()"]
    done = subprocess.run(
        command, cwd=Path(__file__).parents[1], capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize("name", REFUSED)
def test_a_job_that_cannot_fit_is_refused_before_the_work(capped, name):
    message, kernel_values = capped[name]
    assert " × " in message
    assert "GiB of memory is available" in message
    assert REFUSED[name][1] in message
    assert kernel_values == 0


def test_crosscheck_shows_a_twin_that_cannot_fit_as_a_row(capped):
    fast, *twins = capped["crosscheck"]
    assert not fast
    assert twins
    assert all("The CVXPY twin would be 1000 × 1000" in error for error in twins)


@pytest.mark.parametrize("name", SOLVED)
def test_what_fits_is_still_solved(capped, name):
    assert capped[name]


def test_stores_shrink_to_the_memory_available(monkeypatch):
    model, polynomial = classifier(2000, Laplace()), classifier(20000, Polynomial(2))
    assert model.for_subsets().stores_kernel
    assert polynomial.afresh().explicit is not None
    assert ridge(2000).thread_safe
    monkeypatch.setattr(memory, "available", lambda: 2**24)
    assert not model.for_subsets().stores_kernel
    assert polynomial.afresh().explicit is None
    assert not ridge(2000).thread_safe
    assert RowCache(model.K, 1024).rows.nbytes <= 2**22


def test_definiteness_is_checked_on_as_many_rows_as_fit(monkeypatch):
    monkeypatch.setattr(memory, "available", lambda: 2**26)
    assert "not checked past 1831 rows" in classifier(2000, lambda A, B: A @ B.T).doubt


def test_running_out_of_memory_is_the_same_refusal():
    def greedy(A, B):
        return np.empty(2**50) if solving else A @ B.T

    solving = False
    model, solving = ridge(60, greedy), True
    with pytest.raises(om.InputError, match=r"does not fit in the memory.*PiB"):
        om.solve(model)
