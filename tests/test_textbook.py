"""Figures from The Elements of Statistical Learning."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import optmodels as om
from tests.support import csv, every_route, stack


@pytest.fixture
def prostate():
    table = csv("esl/prostate.csv")
    X, y, train = stack(table, list(table)[:8]), table["lpsa"], table["train"] == 1
    X = (X - X.mean(axis=0)) / X.std(axis=0, ddof=1)
    return X[train], y[train], X[~train], y[~train]


def check(fit, X, y, expected, error):
    assert_allclose(np.r_[fit.intercept, fit.coef], expected, atol=6e-4)
    assert np.mean((fit.predict(X) - y) ** 2) == pytest.approx(error, abs=6e-5)


@every_route
def test_prostate_least_squares(prostate, solver):
    X, y, *test = prostate
    fit = om.solve(om.LeastSquares(X, y, intercept=True), solver)
    check(fit, *test, [2.465, 0.680, 0.263, -0.141, 0.210, 0.305, -0.288, -0.021, 0.267], 0.5213)
    errors = [0.089, 0.127, 0.096, 0.101, 0.102, 0.124, 0.155, 0.145, 0.154]
    assert_allclose(fit.summary().stderr, errors, atol=6e-4)


def test_prostate_best_subset(prostate):
    X, y, X_test, y_test = prostate
    fit = om.solve(om.LeastSquares(X[:, :2], y, intercept=True))
    check(fit, X_test[:, :2], y_test, [2.477, 0.740, 0.316], 0.4925)


@every_route
def test_prostate_ridge(prostate, solver):
    X, y, *test = prostate
    fit = om.solve(om.Ridge(X, y, 23.9989, intercept=True), solver)
    check(fit, *test, [2.464, 0.421, 0.239, -0.048, 0.162, 0.227, 0.000, 0.041, 0.132], 0.4904)


@every_route
def test_prostate_lasso(prostate, solver):
    X, y, X_test, y_test = prostate
    scale = X.std(axis=0)
    fit = om.solve(om.Lasso(X / scale, y, 2 * len(y) * 0.2092, intercept=True), solver)
    expected = [2.468, 0.533, 0.169, 0, 0.002, 0.094, 0, 0, 0] * np.r_[1, scale]
    check(fit, X_test / scale, y_test, expected, 0.4786)


@every_route
def test_diabetes_budgets(solver):
    table = csv("esl/diabetes.csv")
    X, y = stack(table, list(table)[:10]), table["y"]
    fit = om.solve(om.Lasso(X, y, budget=1000, intercept=True), solver)
    expected = [0, 0, 456.529, 113.637, 0, 0, -35.036, 0, 394.798, 0]
    assert_allclose(fit.coef, expected, atol=2e-2 if solver else 6e-4)
    assert np.count_nonzero(fit.coef) == 4
    slack = om.solve(om.Lasso(X, y, budget=5000, intercept=True), solver)
    assert np.abs(slack.coef).sum() == pytest.approx(3460.005, abs=1 if solver else 6e-4)
    assert slack.lam == 0


@pytest.mark.parametrize("solver", [None, "clarabel"])
@pytest.mark.parametrize(
    ("C", "kernel", "training", "test"),
    [
        (10000, None, 0.270, 0.2877),
        (0.01, None, 0.260, 0.2999),
        (1, om.kernels.Polynomial(4), 0.180, 0.2454),
        (1, om.kernels.Gaussian(gamma=1), 0.160, 0.2182),
    ],
)
def test_mixture(C, kernel, training, test, solver):
    rows, grid = csv("esl/mixture.csv"), csv("esl/mixture_grid.csv")
    X = stack(rows, ["x1", "x2"])
    fit = om.solve(om.SoftMarginSVM(X, rows["y"], C, kernel), solver)
    assert np.mean(fit.predict(X) != rows["y"]) == pytest.approx(training)
    wrong = np.where(fit.predict(stack(grid, ["x1", "x2"])) == 1, 1 - grid["prob"], grid["prob"])
    # The reference has 0.2877 for C = 10000, where the certified optimum has 0.28785.
    assert grid["marginal"] @ wrong == pytest.approx(test, abs=2e-4 if C == 10000 else 6e-5)
