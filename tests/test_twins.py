"""The CVXPY twins, and the cross-check between routes."""

import cvxpy as cp
import numpy as np
import pytest
from scipy import optimize, sparse

import optmodels as om
from tests.support import CONIC, GENERIC, assert_close, classification, regression

X, y = regression()
X, y = X * 10.0 ** np.arange(-2, 4), 1e3 * y
WEIGHTS = np.arange(60) % 3
Z, labels = classification()

MODELS = {
    "least squares": om.LeastSquares(
        X, np.c_[y, X[:, 0] ** 2], intercept=True, sample_weight=WEIGHTS
    ),
    "sparse ridge": om.Ridge(sparse.csr_array(X), y, 30, intercept=True, sample_weight=WEIGHTS),
    "ridge budget": om.Ridge(X, y, budget=1e4, intercept=True),
    "lasso": om.Lasso(X, y, 1e4, sample_weight=WEIGHTS),
    "sparse lasso budget": om.Lasso(sparse.csr_array(X), y, budget=500, intercept=True),
    "soft margin": om.SoftMarginSVM(sparse.csr_array(Z), labels, sample_weight=np.arange(80) % 3),
    "hard margin": om.HardMarginSVM(Z + labels[:, None] * [3, 0, 0], labels),
    "polynomial": om.SoftMarginSVM(Z, labels, 0.1, om.kernels.Polynomial(2)),
    "gaussian hard margin": om.HardMarginSVM(Z, labels, om.kernels.Gaussian(gamma=2)),
}


@pytest.mark.parametrize("name", MODELS)
def test_every_route_is_certified_agrees_and_is_silent(name, capfd):
    report = om.crosscheck(MODELS[name])
    assert report.agree
    assert all(row.certified for row in report.rows), report
    assert max(row.distance for row in report.rows) < 1e-4
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("name", MODELS)
def test_a_twin_reads_in_the_users_units(name):
    model = MODELS[name]
    fit, twin = om.solve(model), om.to_cvxpy(model)
    twin.problem.solve("CLARABEL")
    assert twin.objective.value == pytest.approx(fit.objective, rel=1e-5)
    if fit.coef is not None:
        assert_close(twin.coef.value, fit.coef, 1e-3)
        assert_close(twin.intercept.value, fit.intercept, 1e-3)
    for constraint in twin.multipliers.keys() & fit.multipliers.keys():
        expected = fit.multipliers[constraint]
        if np.ndim(expected):
            expected = expected[model.weights > 0]
        assert_close(twin.multipliers[constraint], expected, 1e-2)


@pytest.mark.parametrize("kind", [om.Ridge, om.Lasso])
@pytest.mark.parametrize("solver", [None, *CONIC])
def test_penalty_and_budget_lead_to_each_other(kind, solver):
    by_penalty = om.solve(kind(X, y, 1e4, intercept=True))
    by_budget = om.solve(kind(X, y, budget=by_penalty.budget, intercept=True), solver)
    assert by_budget.lam == by_budget.multipliers["budget"]
    assert by_budget.lam == pytest.approx(1e4, rel=1e-3 if solver else 1e-9)


@pytest.mark.parametrize("solver", GENERIC)
def test_a_users_own_constraint(solver):
    X, y = regression()
    twin = om.to_cvxpy(om.LeastSquares(X, y))
    problem = cp.Problem(twin.problem.objective, [*twin.problem.constraints, twin.coef >= 0])
    problem.solve(solver.upper())
    assert_close(twin.coef.value, optimize.nnls(X, y)[0], 1e-3)


def test_a_failed_route_is_a_row_that_says_why():
    report = om.crosscheck(om.LeastSquares(np.c_[X, X[:, 0]], y))
    (failed,) = (row for row in report.rows if not row.certified)
    assert failed.solver == "normal"
    assert "singular" in str(report)
    assert report.agree


def test_agreement_needs_a_generic_route():
    assert not om.crosscheck(om.LeastSquares(X, y), ["qr", "svd"]).agree
    assert not om.crosscheck(om.HardMarginSVM(Z, labels)).agree


@pytest.mark.parametrize("solver", GENERIC)
@pytest.mark.parametrize("condition", [1e8, 1e12])
def test_an_exact_fit_on_nearly_dependent_columns(condition, solver):
    U, _, Vt = np.linalg.svd(regression()[0], full_matrices=False)
    X = U * np.geomspace(1, 1 / condition, 6) @ Vt
    y = X @ np.arange(6)
    assert_close(om.solve(om.LeastSquares(X, y), solver).predict(X), y, 1e-10)
