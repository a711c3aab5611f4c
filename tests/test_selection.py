"""Paths and cross-validation, against separate solves and against scikit-learn."""

import pickle

import numpy as np
import pytest
from scipy import sparse
from sklearn import linear_model, model_selection, svm

import optmodels as om
from optmodels.kernels import Gaussian, Polynomial
from optmodels.selection.folds import splits
from tests.support import assert_close, classification, regression

X, y = regression(0, 30, 4)
WEIGHTS = np.arange(30) % 4
COMMON = {"sample_weight": WEIGHTS, "intercept": True}
RIDGES = {
    "tall": om.Ridge(X, y, **COMMON),
    "wide": om.Ridge(*regression(0, 30, 50), **COMMON),
    "graded": om.Ridge(X * [1e-8, 1, 1e8, 1e-3], y),
    "sparse": om.Ridge(sparse.csr_array(np.c_[X, X[:, 0], np.eye(30)[:, 1]]), y, **COMMON),
    "gaussian": om.KernelRidge(X, y, Gaussian(1), **COMMON),
    "no intercept": om.KernelRidge(X, y, Gaussian(1)),
    "polynomial": om.KernelRidge(X, y, Polynomial(2), **COMMON),
    "series": om.AutoRegression(y, 3),
}
LAMS = [1e-6, 30, 0, 0.5]


@pytest.mark.parametrize("name", RIDGES)
def test_ridge_paths_match_separate_solves(name):
    model = RIDGES[name]
    path = pickle.loads(pickle.dumps(om.path(model, lam=LAMS)))
    assert path.values.tolist() == LAMS
    for i, lam in enumerate(LAMS):
        assert path[i].lam == lam
        assert_close(path.predict(model.X)[i], path.at(lam).predict(model.X), 1e-8)
        assert np.array_equal(path.coefs[i], path[i].coef)


def test_degrees_of_freedom_and_budgets():
    path = om.path(om.Ridge(X, y), budget=[0, 0.1, 1e3])
    assert_close(np.sum(path.coefs[:2] ** 2, axis=1), [0, 0.1])
    hat = X @ np.linalg.solve(X.T @ X + path[1].lam * np.eye(4), X.T)
    assert_close(path.df, [0, hat.trace(), 4])
    assert "df" in str(path)


@pytest.mark.parametrize("name", RIDGES)
def test_leave_one_out_matches_refitting(name):
    model = RIDGES[name]
    quick = om.cross_validate(model, "loo", lam=LAMS)
    ids = np.arange(len(model.y))[::-1]  # the same folds, which the shortcut does not recognise
    slow = om.cross_validate(model, ids, lam=LAMS)
    np.testing.assert_allclose([quick.mean, quick.se], [slow.mean, slow.se], rtol=1e-7)


def test_leave_one_out_matches_ridge_cv():
    lams = np.logspace(-2, 2, 9)
    peer = linear_model.RidgeCV(lams, store_cv_results=True).fit(X, y)
    cv = om.cross_validate(om.Ridge(X, y, intercept=True), "loo", lam=lams)
    assert_close(cv.mean, peer.cv_results_.mean(axis=0))
    assert cv.best_value == peer.alpha_
    assert_close(cv.best.coef, peer.coef_)


def test_a_splitter_and_a_grid_of_two_match_grid_search():
    X, y = classification(0, 120)
    folds, Cs, gammas = model_selection.StratifiedKFold(4), [0.1, 1, 10], [0.1, 2]
    peer = model_selection.GridSearchCV(
        svm.SVC(tol=1e-8), {"C": Cs, "gamma": gammas}, cv=folds
    ).fit(X, y)
    cv = om.cross_validate(
        om.SoftMarginSVM(X, y), folds, C=Cs, kernel=[Gaussian(gamma=g) for g in gammas]
    )
    assert_close(1 - cv.mean, peer.cv_results_["mean_test_score"])
    assert cv.one_se_value["kernel"] == cv.best_value["kernel"]
    assert cv.one_se_value["C"] <= cv.best_value["C"]


@pytest.mark.parametrize(("name", "simplest"), [("lam", max), ("budget", min)])
def test_the_one_standard_error_rule(name, simplest):
    grid = np.geomspace(0.1, 30, 20)
    cv = om.cross_validate(om.Lasso(X, y, intercept=True), 5, **{name: grid})
    assert cv.best_value == grid[cv.mean.argmin()]
    assert cv.one_se_value == simplest(grid[cv.mean <= cv.mean.min() + cv.se[cv.best_index]])
    assert getattr(cv.one_se, name) == cv.one_se_value


def test_a_kernels_width_is_learnt_inside_each_fold():
    ids, errors = np.arange(30) % 2, []
    for fold in (0, 1):
        fit = om.solve(om.KernelRidge(X[ids != fold], y[ids != fold], Gaussian(), 1))
        errors.append(np.mean((fit.predict(X[ids == fold]) - y[ids == fold]) ** 2))
    cv = om.cross_validate(om.KernelRidge(X, y, Gaussian()), ids, lam=[1])
    assert_close([cv.mean[0], cv.se[0]], [np.mean(errors), np.std(errors)])


def test_folds_are_stratified_and_seeded():
    labels = np.arange(30) < 5
    model = om.SoftMarginSVM(X, labels)
    assert [labels[test].sum() for _, test in splits(model, 0, 5, None, 0)] == [1] * 5
    assert [(len(test), labels[test].sum()) for _, test in splits(model, 0, None, 0.2, 0)] == [
        (6, 1)
    ]
    first, again, other = (
        om.cross_validate(om.Ridge(X, y), 3, seed=seed).mean for seed in (1, 1, 2)
    )
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize(
    "model",
    [
        om.LeastSquares(X, np.c_[y, -y]),
        om.WeightedLeastSquares(X, y, WEIGHTS),
        om.Lasso(X, y),
        om.HardMarginSVM(X, y > 2, Gaussian(1)),
        om.SoftMarginSVM(X, y > 2),
        om.KernelMachine(X, y, loss=lambda f, y: (f - y) ** 2),
    ],
    ids=lambda model: type(model).__name__,
)
def test_every_model_cross_validates_with_no_grid(model):
    cv = om.cross_validate(model, 3)
    assert cv.best.certificate.ok
    assert cv.mean[cv.best_index] == cv.mean.min()
    assert cv.measure in str(cv)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: om.path(m, C=[1]), "no option 'C'"),
        (lambda m: om.path(m, lam=[]), "non-empty sequence"),
        (lambda m: om.path(m, lam=[1, -1]), "lam must not be negative"),
        (lambda m: om.path(m, lam=[1, np.nan]), "lam must be one finite"),
        (lambda m: om.path(m, lam=[1], budget=[1]), "one parameter"),
        (
            lambda m: om.cross_validate(om.WeightedLeastSquares(X, y, np.tri(30)), "loo"),
            "mixes the rows",
        ),
        (lambda m: om.cross_validate(m, 1), "folds must be at least 2"),
        (lambda m: om.cross_validate(m, 31), "too many"),
        (lambda m: om.cross_validate(m, [0, 1]), "folds has 2 rows"),
        (lambda m: om.cross_validate(m, np.zeros(30)), "two different ids"),
        (lambda m: om.cross_validate(m, 3, holdout=0.2), "not both"),
        (lambda m: om.cross_validate(m, holdout=20), "holdout=20"),
        (lambda m: om.cross_validate(m, measure="auc"), "measure must be one of"),
        (lambda m: om.cross_validate(m, lam=[1], budget=[1]), "not both"),
    ],
)
def test_bad_calls(call, message):
    with pytest.raises(om.InputError, match=message):
        call(om.Ridge(X, y))


@pytest.mark.parametrize(
    "model",
    [
        om.SoftMarginSVM(X, y > 2, kernel=Polynomial(2)),
        om.KernelRidge(X @ X.T, y, om.kernels.Precomputed()),
        om.GLMNet(X, y > 2, "binomial"),
        om.QuantileRegression(X, y),
    ],
    ids=lambda model: type(model).__name__,
)
def test_models_and_paths_pickle(model):
    path = om.path(pickle.loads(pickle.dumps(model)))
    stored = pickle.loads(pickle.dumps(path))
    assert stored[3].objective == path[3].objective
    assert stored.at(path.values[3]).objective == pytest.approx(path[3].objective, rel=1e-5)


def test_pairs_of_rows_are_folds_and_each_folds_error_is_kept():
    X, y = regression()
    ids, lams = np.arange(len(y)) % 3, [9.0, 1.0]
    pairs = [(np.flatnonzero(ids != k)[::-1], np.flatnonzero(ids == k)) for k in range(3)]
    for folds in (pairs, pairs[1:], [(train[2:], test) for train, test in pairs]):
        cv = om.cross_validate(om.Ridge(X, y), iter(folds), lam=lams, intercept=[False, True])
        for setting, errors in zip(cv.values, cv.fold_errors, strict=True):
            fits = [om.solve(om.Ridge(X[train], y[train], **setting)) for train, _ in folds]
            residuals = [y[t] - fit.predict(X[t]) for fit, (_, t) in zip(fits, folds, strict=True)]
            assert_close(errors, np.mean(np.square(residuals), axis=1))
    with pytest.raises(om.InputError, match="row numbers"):
        om.cross_validate(om.Ridge(X, y), [([0, 1], [len(y)])])
