"""Least squares: its digits, its solution set, its statistics and its variants."""

import mpmath
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from numpy.testing import assert_allclose
from scipy import sparse, stats

import optmodels as om
from tests.support import (
    assert_close,
    csv,
    every_route,
    features,
    reference_json,
    regression,
    seeds,
)

# min(13, what an exact solve of the float64 design attains − 0.5), from NIST's certified values.
DIGITS = {"Norris": 13, "Pontius": 13, "NoInt1": 13, "NoInt2": 13, "Filip": 7.1, "Longley": 13}
DIGITS |= {"Wampler1": 13, "Wampler2": 12.7, "Wampler3": 13, "Wampler4": 13, "Wampler5": 13}


def exact(X, y, lam=0):
    """The solution for these very floats, in 100 digits."""
    with mpmath.workdps(100):
        A = mpmath.matrix(X.tolist())
        b = mpmath.lu_solve(A.T * A + lam * mpmath.eye(A.cols), A.T * mpmath.matrix(y.tolist()))
        return np.array(b.tolist(), float).ravel()


@pytest.mark.parametrize("name", DIGITS)
@pytest.mark.parametrize("own_intercept", [False, True])
@pytest.mark.parametrize("store", [np.array, np.asfortranarray, sparse.csr_array])
def test_nist(name, own_intercept, store):
    table, known = csv(f"nist/{name}.csv"), reference_json("nist/certified.json")[name]
    x = features(table)
    X = np.c_[np.ones(len(x)), x] if name == "Longley" else x ** np.array(known["powers"])
    intercept = own_intercept and known["intercept"]
    fit = om.solve(om.LeastSquares(store(X[:, int(intercept) :]), table["y"], intercept=intercept))
    summary, loose = fit.summary(), 1e-6 if name == "Filip" else 1e-9
    assert_allclose(summary.coef, np.array(known["coef"], float), rtol=10.0 ** -DIGITS[name])
    assert_allclose(
        summary.stderr,
        np.array(known["stderr"], float),
        rtol=loose,
        atol=1e-8 * (name in ("Wampler1", "Wampler2")),
    )
    assert summary.residual_sd == pytest.approx(float(known["residual_sd"]), rel=loose, abs=1e-8)
    assert summary.r_squared == pytest.approx(float(known["r_squared"]), rel=loose)


@pytest.mark.parametrize("condition", [1e2, 1e5, 1e8, 1e11])
@pytest.mark.parametrize("lam", [0, 2.0**-70])
def test_thirteen_digits_beyond_nist(condition, lam):
    rng = np.random.default_rng(1)
    U, V = np.linalg.qr(rng.normal(size=(40, 6)))[0], np.linalg.qr(rng.normal(size=(6, 6)))[0]
    X = (U * np.geomspace(1, 1 / condition, 6)) @ V * 10.0 ** rng.uniform(-4, 4, 6)
    y = rng.normal(size=40)
    assert_allclose(om.solve(om.Ridge(X, y, lam)).coef, exact(X, y, lam), rtol=1e-13)


@pytest.mark.parametrize("degree", [4, 8])
def test_thirteen_digits_on_many_weighted_rows(degree):
    x, y = np.linspace(1, 3, 30), np.cos(np.arange(30.0))
    X, weights = np.vander(x, degree + 1), np.arange(30) % 3
    rows = np.repeat(np.arange(30), weights)
    many = om.LeastSquares(
        np.tile(X[:, :-1], (2000, 1)),
        np.tile(y, 2000),
        sample_weight=np.tile(weights, 2000),
        intercept=True,
    )
    fit = om.solve(many)
    assert fit.solver == ("normal" if degree == 4 else "qr")
    assert_allclose(np.r_[fit.coef, fit.intercept], exact(X[rows], y[rows]), rtol=1e-13)


@pytest.mark.parametrize("solver", [None, "qr", "svd"])
@pytest.mark.parametrize("shape", [(30, 8), (6, 20), (3000, 40)])
@given(seeds)
def test_the_solution_set(solver, shape, seed):
    rng, (n, p) = np.random.default_rng(seed), shape
    rank = int(rng.integers(1, min(n, p) + 1))
    X, Y = rng.normal(size=(n, rank)) @ rng.normal(size=(rank, p)), rng.normal(size=(n, 2))
    fit = om.solve(om.LeastSquares(X, Y), solver)
    assert fit.rank == rank
    assert_close(fit.coef, np.linalg.pinv(X, 1e-11) @ Y, 1e-8)
    assert_allclose(fit.residuals, Y - fit.predict(X), atol=1e-9)
    assert_allclose(fit.null_space.T @ fit.null_space, np.eye(p - rank), atol=1e-12)
    assert_allclose(X @ fit.null_space, 0, atol=1e-9)


def test_least_norm_is_in_the_users_units():
    X, y = regression(0, 30, 2)
    b = np.linalg.lstsq(X, y)[0]
    fit = om.solve(om.LeastSquares(np.c_[1e9 * X[:, 0], 1e-9 * X[:, 1], 2e9 * X[:, 0]], y))
    assert_allclose(fit.coef, [b[0] / 5e9, b[1] * 1e9, 2 * b[0] / 5e9], rtol=1e-12)


@pytest.mark.parametrize("n", [20, 40000])
def test_celsius_and_kelvin_are_one_column(n):
    X, y = regression(0, n, 2)
    assert om.solve(om.LeastSquares(np.c_[X, X[:, 0] + 273.15], y, intercept=True)).rank == 2


def test_condition_is_that_of_unit_columns():
    X, y = regression()
    fit = om.solve(om.LeastSquares(X * 10.0 ** np.arange(6), y))
    assert fit.condition == pytest.approx(np.linalg.cond(X / np.linalg.norm(X, axis=0)))


def test_summary_matches_linregress():
    X, y = regression(0, 25, 1)
    peer, summary = (
        stats.linregress(X[:, 0], y),
        om.solve(om.LeastSquares(X, y, intercept=True)).summary(0.9),
    )
    assert_close(summary.stderr, [peer.intercept_stderr, peer.stderr])
    assert_close([summary.p[1], summary.r_squared], [peer.pvalue, peer.rvalue**2])
    assert_close(summary.conf_int[1], stats.t.interval(0.9, 23, peer.slope, peer.stderr))
    assert summary.f_statistic == pytest.approx(summary.t[1] ** 2)
    assert summary.adjusted_r_squared == pytest.approx(1 - (1 - peer.rvalue**2) * 24 / 23)


@pytest.mark.parametrize("n", [50, 30000])
def test_summary_names_aliased_columns(n):
    X, y = regression(0, n, 3)
    frame = pd.DataFrame(
        {"a": X[:, 0], "b": X[:, 1], "sum": X[:, 0] + X[:, 1], "one": 1, "c": X[:, 2]}
    )
    summary = om.solve(om.LeastSquares(frame, y, intercept=True)).summary()
    plain = om.solve(om.LeastSquares(X, y, intercept=True)).summary()
    assert summary.aliased == ["sum", "one"]
    assert "Aliased with earlier columns: sum, one" in str(summary)
    assert_close(summary.coef[[0, 1, 2, 5]], plain.coef)
    assert_close(summary.stderr[[0, 1, 2, 5]], plain.stderr)


def test_summary_counts_weights_as_repeats_and_W_as_precision():
    X, y = regression()
    weights = 1 + np.arange(60) % 3
    rows = np.repeat(np.arange(60), weights)
    repeated = om.solve(om.LeastSquares(X[rows], y[rows])).summary()
    assert_close(
        om.solve(om.LeastSquares(X, y, sample_weight=weights)).summary().stderr, repeated.stderr
    )
    scaled = om.solve(om.LeastSquares(X * weights[:, None], y * weights)).summary()
    assert_close(om.solve(om.WeightedLeastSquares(X, y, weights)).summary().stderr, scaled.stderr)


@pytest.mark.parametrize("levels", [40, 4000])
def test_large_sparse_dummies_with_a_numeric_column(levels):
    """One factor and a covariate: the solution is known from the within-group regression."""
    rng, n = np.random.default_rng(0), 40000
    group, x = np.arange(n) % levels, 1e6 * rng.normal(size=n)
    y = rng.normal(size=levels)[group] + 2e-6 * x + rng.normal(size=n)
    X = sparse.hstack([sparse.csr_array((np.ones(n), (np.arange(n), group))), x[:, None]])
    fit = om.solve(om.LeastSquares(X, y, intercept=True))
    x_means, y_means = (np.bincount(group, v) / np.bincount(group) for v in (x, y))
    slope = (x - x_means[group]) @ y / np.sum((x - x_means[group]) ** 2)
    effects = y_means - slope * x_means
    assert fit.rank == (levels if levels == 40 else None)
    assert fit.coef[-1] == pytest.approx(slope, rel=1e-9)
    assert_close(fit.coef[:-1], effects - effects.mean(), 1e-8)


@every_route
@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("rows", [None, 50, 70])
def test_weighted(solver, intercept, rows):
    (X, y), rng = regression(), np.random.default_rng(0)
    W = rng.random(60) if rows is None else rng.normal(size=(rows, 60))
    full, A = np.diag(W) if rows is None else W, np.c_[X, np.full(60, float(intercept))]
    expected = np.linalg.lstsq(full @ A, full @ y)[0]
    fit = om.solve(om.WeightedLeastSquares(X, y, W, intercept=intercept), solver)
    assert_close(np.r_[fit.coef, fit.intercept], expected, 1e-7)
    assert_close(fit.residuals, y - A @ expected, 1e-7)
    assert fit.objective == pytest.approx(np.sum((full @ fit.residuals) ** 2))


@every_route
@pytest.mark.parametrize("store", [np.array, sparse.csr_array])
def test_minimum_norm(solver, store):
    A, y = regression(0, 4, 9)
    units = np.array([1e-8, 1, 1e8, 1, 3])
    redundant, target = np.r_[A, A[:1]] * units[:, None], np.r_[y, y[0]] * units
    fit = om.solve(om.MinimumNorm(store(redundant), target), solver)
    assert_close(fit.coef, A.T @ np.linalg.solve(A @ A.T, y), 1e-8)
    assert_close(redundant.T @ fit.multipliers["equality"], -2 * fit.coef, 1e-7)
    target[0] *= 1.001
    with pytest.raises(om.InfeasibleError, match="inconsistent") as caught:
        om.solve(om.MinimumNorm(store(redundant), target), solver)
    assert caught.value.witness @ target > 0


def test_minimum_norm_rejects_another_solution():
    model = om.MinimumNorm([[1, 1]], [2])
    assert om.certify(model, [1, 1]).ok
    assert not om.certify(model, [1.001, 0.999]).ok
    assert not om.certify(model, [0.999, 0.999]).ok


def test_large_sparse_minimum_norm():
    A = sparse.random_array((3000, 9000), density=1e-3, rng=0) + sparse.eye_array(3000, 9000)
    b = A.T @ np.cos(np.arange(3000))
    assert_close(om.solve(om.MinimumNorm(A, A @ b)).coef, b)


@pytest.mark.parametrize("store", [np.array, sparse.csr_array])
def test_wide_ridge_takes_the_dual_form(store):
    (X, y), weights = regression(0, 20, 200), np.arange(20) % 3
    model = om.Ridge(store(X), y, 0.5, intercept=True, sample_weight=weights)
    fit = om.solve(model)
    assert fit.solver == "dual"
    assert_close(fit.coef, om.solve(model, "augmented").coef)


@pytest.mark.parametrize("solver", [None, "qr", "svd", "clarabel"])
@pytest.mark.parametrize("n", [5, 60])
def test_ridge_fits_several_responses_at_once(solver, n):
    X, y = regression(0, n, 8)
    Y = np.c_[y, y[::-1] + 3]
    model = om.Ridge(X, Y, 2, intercept=True)
    fit, apart = om.solve(model, solver), [om.solve(om.Ridge(X, v, 2, intercept=True)) for v in Y.T]
    assert_close(fit.predict(X), np.transpose([each.predict(X) for each in apart]), 1e-6)
    assert_close(fit.objective, sum(each.objective for each in apart), 1e-6)
    assert not om.certify(model, fit.coef * [1, 1.1]).ok
    errors = [om.cross_validate(om.Ridge(X, v), 3, lam=[1, 9]).mean for v in (Y, *Y.T)]
    assert_close(errors[0], errors[1] + errors[2])
    with pytest.raises(om.InputError, match="budget"):
        om.solve(om.Ridge(X, Y, budget=1))


@pytest.mark.parametrize("layout", [np.asarray, np.asfortranarray, sparse.csr_array])
@pytest.mark.parametrize("seed", range(6))
def test_an_outlying_first_row_hides_no_dependence(seed, layout):
    rng = np.random.default_rng(seed)
    X = np.r_[1e6 * rng.random((1, 3)), rng.normal(size=(999, 3))]
    X, y = np.c_[X, X @ [0.3, 0.7, 1.1]], rng.normal(size=1000)
    assert om.solve(om.LeastSquares(layout(X), y, intercept=True)).rank == 3
