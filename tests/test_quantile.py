"""Quantile regression."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.linear_model import QuantileRegressor

import optmodels as om
from optmodels.solvers import linear
from tests.support import CONIC, assert_close, csv, features, reference_json, regression, seeds

TAUS = [0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95]
routes = pytest.mark.parametrize(
    ("solver", "form"),
    [(None, None), *((s, f) for s in ["highs", *CONIC] for f in ("primal", "dual"))],
)


def engel(tau):
    table = csv("r/engel.csv")
    case = reference_json("r/quantreg.json")["cases"][f"tau_{tau}"]
    return om.QuantileRegression(features(table), table["y"], tau), case


@routes
@pytest.mark.parametrize("tau", TAUS)
def test_engel(tau, solver, form):
    model, case = engel(tau)
    fit = om.solve(model, solver, form=form)
    assert_allclose([fit.intercept, *fit.coef], case["coef"], rtol=1e-5 if solver else 1e-11)
    assert fit.objective == pytest.approx(case["objective"], rel=1e-6 if solver else 1e-12)


@pytest.mark.parametrize("tau", TAUS)
@pytest.mark.parametrize("se", ["iid", "nid", "ker"])
def test_standard_errors(tau, se):
    model, case = engel(tau)
    stored = pickle.dumps(om.solve(model))
    assert_allclose(pickle.loads(stored).summary(se).stderr, case[f"se_{se}"], rtol=1e-6)
    assert model.X.tobytes() not in stored


@routes
def test_tiny_responses(solver, form):
    model = om.QuantileRegression(
        np.ones((5, 1)), 1e-8 * np.array([1, 2, 3, 4, 100]), intercept=False
    )
    assert_close(om.solve(model, solver, form=form).coef, [3e-8], 1e-6 if solver else 1e-14)


@pytest.mark.parametrize("shape", [(60, 5), (20, 200)])
@pytest.mark.parametrize("store", [np.array, sparse.csr_array])
@given(seeds)
def test_penalised_fits_match_scikit_learn(shape, store, seed):
    (X, y), weights = regression(seed, *shape), np.random.default_rng(seed).random(shape[0])
    X = X * (np.abs(X) > 1)
    fit = om.solve(om.QuantileRegression(store(X), y, 0.3, 1.0, sample_weight=weights))
    peer = QuantileRegressor(quantile=0.3, alpha=1 / weights.sum()).fit(X, y, weights)
    assert_allclose(fit.coef, peer.coef_, atol=1e-8)
    assert np.array_equal(fit.coef == 0, peer.coef_ == 0)


@given(seeds)
def test_ties_and_dependent_columns_end_at_a_vertex(seed):
    rng = np.random.default_rng(seed)
    X, y = rng.integers(0, 3, (16, 3)), rng.integers(0, 5, 16)
    X = np.c_[X, X[:, 0] + X[:, 1]]
    model = om.QuantileRegression(X, y, rng.choice([0.5, 0.25, 1e-6, 1 - 1e-6]))
    fit, A = om.solve(model), np.c_[X, np.ones(16)]
    assert np.linalg.matrix_rank(A[np.abs(fit.predict(X) - y) < 1e-9]) == np.linalg.matrix_rank(A)
    assert fit.objective == pytest.approx(om.solve(model, "highs").objective, rel=1e-6)


@pytest.mark.parametrize(
    "kind", ["plain", "integers", "rare dummies", "sparse", "penalised", "extreme"]
)
def test_reducing_the_rows_changes_nothing(kind, monkeypatch):
    X, y = regression(0, 40000, 4)
    y += np.exp(X[:, 0]) * np.sin(np.arange(40000))
    if kind == "integers":
        X, y = X.round(), y.round()
    if kind in ("rare dummies", "sparse"):
        X = np.c_[X, np.arange(40000)[:, None] // 3 == np.arange(60)]
        y[:180] += 30
    tau, lam = 0.9999 if kind == "extreme" else 0.3, 500 * (kind == "penalised")
    model = om.QuantileRegression(sparse.csr_array(X) if kind == "sparse" else X, y, tau, lam)
    fit = om.solve(model)
    assert fit.certificate.error < 1e-10
    monkeypatch.setattr(linear, "WORTH_REDUCING", 0)
    assert fit.objective == pytest.approx(om.solve(model).objective, rel=1e-11)


def test_the_certificate_rejects_and_bounds():
    model = om.QuantileRegression(*regression(), 0.7, 2.0)
    fit = om.solve(model)
    assert om.certify(model, fit.coef, fit.intercept).ok
    for wrong in (
        om.certify(model, fit.coef + 1e-3),
        om.certify(model, fit.coef, fit.intercept + 0.01),
    ):
        assert not wrong.ok
        assert wrong.bound == pytest.approx(fit.objective, rel=1e-11)
    report = om.crosscheck(model)
    assert report.agree
    assert all(row.certified for row in report.rows)


@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_units_offsets_and_conditioning(unit):
    X, y = regression()
    plain = om.solve(om.QuantileRegression(X, y, 0.3))
    mix = np.eye(6) * 1e-6 + 1
    other = om.solve(om.QuantileRegression((X @ mix + 100) / unit, (y + 1e4) * unit, 0.3))
    assert_close(mix @ other.coef / unit**2, plain.coef, 1e-6)


@pytest.mark.parametrize("n", [100, 20000])
def test_many_quantiles(n):
    model, taus = om.QuantileRegression(*regression(0, n, 3)), [0.5, 0.11, 0.49, 0.9, 0.1, 0.48]
    path = om.path(model, tau=taus)
    assert_close([fit.objective for fit in path], [path.at(tau).objective for tau in taus], 1e-11)
    assert_close(path[1].summary("ker").stderr, path.at(0.11).summary("ker").stderr)


def test_the_penalty_can_be_cross_validated():
    model = om.QuantileRegression(*regression(0, 100, 8), 0.8)
    path, cv = om.path(model), om.cross_validate(model, 4)
    assert path.df[0] == 0 < path.df[2]
    assert cv.measure == "pinball"
    assert cv.one_se.coef.any()
    with pytest.raises(om.InputError, match="needs lam=0"):
        cv.best.summary()
    with pytest.raises(om.InputError, match="tau must be between 0 and 1"):
        model.replace(tau=1)


def test_a_path_over_an_option_keeps_each_fits_own_errors():
    model = om.QuantileRegression(*regression(0, 200, 3))
    expected = om.solve(model.replace(intercept=False)).summary().stderr
    assert_close(om.path(model, intercept=[True, False])[1].summary().stderr, expected)
