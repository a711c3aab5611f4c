"""A memory map gives what its numbers give in memory, and is never copied whole."""

import tracemalloc

import numpy as np
import pytest

import optmodels as om
from tests.support import assert_close, regression

X, Y = regression(2, 50000, 160)
X[:, 0] += 1e3
Z = (Y - Y.mean()) / Y.std() + np.random.default_rng(0).normal(size=len(Y))
LAMS = np.array([0.1, 0.03, 0.01])

JOBS = {
    "least squares": lambda X: om.solve(om.LeastSquares(X, Y)),
    "weighted": lambda X: om.solve(om.WeightedLeastSquares(X, Y, 1 + Z**2, intercept=True)),
    "constrained": lambda X: om.solve(om.ConstrainedLeastSquares(X, Y, lower=0, intercept=True)),
    "lasso": lambda X: om.solve(om.Lasso(X, Y, 1e3, intercept=True)),
    "ridge path": lambda X: om.path(om.Ridge(X, Y), lam=1e4 * LAMS)[1],
    "gaussian folds": lambda X: om.cross_validate(om.GLMNet(X, Y), 3, lam=LAMS).best,
    "ridge folds": lambda X: om.cross_validate(om.Ridge(X, Y), 2, budget=[1, 9]).best,
    "leave one out": lambda X: om.cross_validate(om.Ridge(X, Y), "loo", lam=[1, 1e5]).best,
    "binomial folds": lambda X: (
        om.cross_validate(om.GLMNet(X, Z > 0, "binomial"), 2, lam=LAMS).best
    ),
    "poisson": lambda X: om.solve(om.GLMNet(X, Z.round() ** 2, "poisson", 0, offset=Z / 9)),
}


@pytest.fixture(scope="module", params=["float64", "float32", "strided"])
def mapped(request, tmp_path_factory):
    file = tmp_path_factory.mktemp("maps") / "X.npy"
    if request.param == "strided":  # a file of [X y]
        np.save(file, np.c_[X, Y])
        return np.load(file, mmap_mode="r")[:, :-1]
    np.save(file, X.astype(request.param))
    return np.load(file, mmap_mode="r")


def traced(call):
    tracemalloc.start()
    try:
        return call(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("name", JOBS)
def test_a_map_is_read_in_blocks(mapped, name):
    expected = JOBS[name](np.array(mapped, float))
    fit, peak = traced(lambda: JOBS[name](mapped))
    assert_close(fit.objective, expected.objective, 1e-8)
    assert_close(fit.coef, expected.coef, 1e-4)
    assert peak < 0.75 * 4 * X.size


def test_predictions_are_made_in_blocks(mapped):
    fit = om.solve(om.GLMNet(X[:900], Z[:900] > 0, "binomial", 0.01, offset=Z[:900] / 9))
    found, peak = traced(lambda: fit.predict(mapped, "probability", offset=Z / 9))
    assert_close(found, fit.predict(np.array(mapped), "probability", offset=Z / 9))
    assert peak < 0.75 * 4 * X.size


@pytest.mark.parametrize(
    "job",
    [
        lambda X, y: om.solve(om.Ridge(X.T, y[:40], 5, intercept=True)),
        lambda X, y: om.solve(om.LeastSquares(X.T, y[:40])),
        lambda X, y: om.path(om.GLMNet(X.T, y[:40] > 0, "binomial", n_lams=5))[4],
        lambda X, y: om.solve(om.GLMNet(X, np.digitize(y, [0, 1]), "multinomial", 0.05)),
        lambda X, y: om.cross_validate(om.QuantileRegression(X, y), 2, lam=[0, 50]).best,
        lambda X, y: om.cross_validate(om.SoftMarginSVM(X, np.digitize(y, [0, 1])), 2, C=[1]).best,
        lambda X, y: om.solve(om.Ridge(X, y, 5), "clarabel"),
    ],
)
@pytest.mark.parametrize("kind", [np.float32, np.float64])
def test_every_model_takes_a_map(job, kind, tmp_path):
    np.save(tmp_path / "X.npy", values := X[:3300, :40].astype(kind))
    fit, expected = job(np.load(tmp_path / "X.npy", "r"), Z[:3300]), job(values, Z[:3300])
    assert_close(fit.objective + 1, expected.objective + 1, 1e-6)
    assert_close(fit.coef, expected.coef, 1e-3)


def test_a_fault_in_a_map_is_found(tmp_path):
    values = np.lib.format.open_memmap(tmp_path / "X.npy", "w+", np.float32, (70000, 30))
    values[60000, 7] = np.nan
    with pytest.raises(om.InputError, match=r"NaN at \[60000, 7\]"):
        om.LeastSquares(values, np.ones(70000))


@pytest.mark.parametrize("layout", [np.asarray, np.asfortranarray, np.float32])
def test_long_arrays_are_predicted_and_checked_in_blocks(layout):
    fit, rows = om.solve(om.Lasso(X[:900], Y[:900], 50)), layout(X[:9000].copy())
    assert_close(fit.predict(rows), rows @ fit.coef)
    rows[8000, np.flatnonzero(fit.coef == 0)[0]] = np.inf
    with pytest.raises(om.InputError, match=r"infinite value at \[8000, "):
        fit.predict(rows)
