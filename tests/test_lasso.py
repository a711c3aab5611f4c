"""The LASSO's fast path."""

import numpy as np
import pytest
from hypothesis import given
from scipy import sparse
from scipy.optimize import linprog
from sklearn import linear_model

import optmodels as om
from tests.support import assert_close, csv, regression, seeds, stack


@pytest.mark.parametrize("shape", [(200, 20), (400, 300), (50, 1000)])
@pytest.mark.parametrize("store", [np.array, np.asfortranarray, sparse.csr_array])
def test_matches_least_angle_regression(shape, store):
    X, y = regression(0, *shape)
    peer = linear_model.LassoLars(0.02, max_iter=10000).fit(X, y)
    fit = om.solve(om.Lasso(store(X), y, 2 * len(y) * 0.02, intercept=True))
    assert_close(fit.coef, peer.coef_)
    assert np.array_equal(fit.coef != 0, np.abs(peer.coef_) > 1e-12)
    assert fit.certificate.error < 1e-10
    by_budget = om.solve(om.Lasso(store(X), y, budget=fit.budget, intercept=True))
    assert_close(by_budget.coef, fit.coef)


def test_the_ends_of_the_path():
    X, y = regression()
    none = om.solve(om.Lasso(X, y, budget=0))
    assert not none.coef.any()
    assert none.lam == pytest.approx(2 * np.abs(X.T @ y).max())
    assert not om.solve(om.Lasso(X, y, 1e60)).coef.any()
    for model in (om.Lasso(X, y, 0), om.Lasso(X, y, budget=1e60)):
        assert_close(om.solve(model).coef, np.linalg.lstsq(X, y)[0])


def test_the_diabetes_path_has_twelve_steps():
    table = csv("esl/diabetes.csv")
    path = om.path(
        om.Lasso(stack(table, list(table)[:10]), table["y"], intercept=True), budget="knots"
    )
    assert [event.column + 1 for event in path.events] == [3, 9, 4, 7, 2, 10, 5, 8, 6, 1, 7, 7]
    assert [event.change for event in path.events[-3:]] == ["enters", "leaves", "enters"]
    assert len(path) == 13
    assert path.values[-1] == pytest.approx(3460.005, abs=6e-4)


@pytest.mark.parametrize("shape", [(60, 15), (25, 200)])
@given(seeds)
def test_knots_match_least_angle_regression(shape, seed):
    X, y = regression(seed, *shape)
    X, y = X - X.mean(axis=0), y - y.mean()
    alphas, _, coefs = linear_model.lars_path(X, y, method="lasso")
    path = om.path(om.Lasso(X, y), lam="knots")
    assert_close(path.values, 2 * len(y) * alphas, 1e-7)
    assert_close(path.coefs, coefs.T, 1e-6)


@given(seeds)
def test_the_path_is_straight_between_knots_under_ties_and_dependence(seed):
    rng = np.random.default_rng(seed)
    X, y = rng.integers(-1, 2, (6, 5)), rng.integers(-2, 3, 6)
    X = np.c_[X, X[:, 0], -X[:, 1], X[:, 2] + X[:, 3]]
    path = om.path(om.Lasso(X, y), lam="knots")
    for i in range(len(path) - 1):
        between = path.at(path.values[i : i + 2].mean())
        np.testing.assert_allclose(
            X @ between.coef, X @ path.coefs[i : i + 2].mean(axis=0), atol=1e-7
        )


@pytest.mark.parametrize("shape", [(30, 8), (12, 12), (8, 20)])
@pytest.mark.parametrize("apart", [1e-5, 1e-8])
@pytest.mark.parametrize("store", [np.array, sparse.csr_array])
def test_knots_of_nearly_dependent_columns(shape, apart, store):
    rng, (n, p) = np.random.default_rng(1), shape
    X = rng.normal(size=(n, 1)) + apart * rng.normal(size=shape)
    model = om.Lasso(store(X), X @ rng.normal(size=p) + rng.normal(size=n))
    path = om.path(model, lam="knots")
    for i in range(len(path) - 1):
        between = model.replace(lam=path.values[i : i + 2].mean())
        assert om.certify(between, path.coefs[i : i + 2].mean(axis=0)).ok
    late = path.values[-3]
    assert om.solve(model.replace(lam=late)).certificate.ok
    assert not om.certify(model.replace(lam=late), path.coefs[len(path) // 3]).ok


@pytest.mark.parametrize("shape", [(300, 100), (40, 3000)])
@pytest.mark.parametrize("store", [np.array, np.asfortranarray, sparse.csr_array])
def test_grids_in_any_order_are_exact(shape, store):
    X, y = regression(1, *shape)
    model = om.Lasso(store(X), y, intercept=True, sample_weight=np.arange(len(y)) % 3)
    falling = om.path(model)
    assert falling.df[0] == 0 < falling.df[1]
    assert max(fit.certificate.error for fit in falling) < 1e-9
    order = np.random.default_rng(0).permutation(100)[:30]
    assert_close(om.path(model, lam=falling.values[order]).coefs, falling.coefs[order])
    assert_close(
        om.path(model, budget=[falling[i].budget for i in order]).coefs, falling.coefs[order]
    )


def test_nearly_dependent_columns():
    x = np.linspace(1, 5, 200)
    X, y = np.vander(x, 11)[:, :-1], np.sin(3 * x)
    path = om.path(om.Lasso(X, y, intercept=True), lam=np.logspace(3, -12, 16))
    assert_close(path.coefs[-1], om.solve(om.LeastSquares(X, y, intercept=True)).coef, 1e-5)
    assert om.solve(om.GLMNet(X, y, lam=1e-12)).certificate.ok
    assert om.solve(om.QuantileRegression(X, y)).certificate.ok


@pytest.mark.parametrize("decades", [0, 3])
@pytest.mark.parametrize("lam", [1e-11, 1e-16])
def test_a_penalty_near_rounding_still_chooses_the_least_exact_fit(lam, decades):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(12, 30)) * 10 ** rng.uniform(0, decades, 30), rng.normal(size=12)
    expected = np.subtract(*linprog(np.ones(60), A_eq=np.c_[X, -X], b_eq=y).x.reshape(2, -1))
    glmnet = om.GLMNet(X, y, lam=lam, standardize=False, intercept=False)
    for model in (
        om.Lasso(X, y, lam),
        glmnet,
        om.QuantileRegression(X, y, 0.5, lam, intercept=False),
    ):
        for fit in (om.solve(model), om.path(model, lam=[1, lam])[1]):
            assert_close(fit.coef, expected, 1e-6)
