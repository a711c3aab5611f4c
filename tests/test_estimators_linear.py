"""The linear estimators against scikit-learn's own, which are run to a tight tolerance."""

from inspect import signature

import numpy as np
import pytest
import sklearn
from scipy.sparse import csc_matrix
from sklearn import linear_model
from sklearn.model_selection import KFold, StratifiedKFold, TimeSeriesSplit

import optmodels as om
from optmodels import estimators
from tests.support import assert_close, regression

X, y = regression(n=60, p=6)
X[np.abs(X) < 0.5] = 0.0
rng = np.random.default_rng(1)
Y = np.c_[y, X[:, 1] - X[:, 3] + 0.1 * rng.normal(size=60), rng.normal(size=60)]
WEIGHTS = rng.uniform(0.2, 3, 60)
TWO = np.where(y + rng.normal(size=60) > np.quantile(y, 0.35), "yes", "no")
THREE = np.digitize(y + rng.normal(size=60), np.quantile(y, [0.2, 0.6])) * 5
TIGHT = {"tol": 1e-13, "max_iter": 100_000}
ATTRIBUTES = ["coef_", "intercept_", "alpha_", "alphas_", "l1_ratio_", "mse_path_", "best_score_"]

weighted = pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
recent = pytest.mark.skipif(
    tuple(map(int, sklearn.__version__.split(".")[:2])) < (1, 8),
    reason="the reference is scikit-learn 1.8's parameters and weighting",
)


def compare(name, options, y, weights, within=1e-8, **theirs_only):
    """Fit both, ours also on sparse X, and compare all that they share."""
    kind = getattr(linear_model, name)
    tight = {key: value for key, value in TIGHT.items() if key in signature(kind).parameters}
    theirs = kind(**options | tight | theirs_only).fit(X, y, sample_weight=weights)
    for rows in (csc_matrix(X), X):
        ours = getattr(estimators, name)(**options).fit(rows, y, sample_weight=weights)
        assert ours.certificate_.ok
        for attribute in [*ATTRIBUTES, "cv_results_"]:
            assert hasattr(ours, attribute) == hasattr(theirs, attribute), attribute
            if hasattr(theirs, attribute):
                assert_close(getattr(ours, attribute), getattr(theirs, attribute), within)
        if hasattr(theirs, "classes_"):
            assert np.array_equal(ours.predict(rows), theirs.predict(X))
            for method in ("decision_function", "predict_proba", "predict_log_proba"):
                assert_close(getattr(ours, method)(rows), getattr(theirs, method)(X), within)
        else:
            assert_close(ours.predict(rows), theirs.predict(X), within)
    return ours, theirs


@weighted
@pytest.mark.parametrize("target", [y, Y, Y[:, :1]], ids=["vector", "matrix", "column"])
@pytest.mark.parametrize("options", [{}, {"fit_intercept": False}, {"positive": True}], ids=str)
@pytest.mark.parametrize("name", ["LinearRegression", "Ridge", "Lasso", "ElasticNet"])
def test_squared_loss(name, options, target, weights):
    penalty = {} if name == "LinearRegression" else {"alpha": 0.07}
    # scikit-learn's positive ridge is L-BFGS, which stops at about the root of the rounding error.
    tol = 1e-6 if name == "Ridge" and "positive" in options else 1e-8
    ours, theirs = compare(name, options | penalty, target, weights, tol)
    if hasattr(theirs, "dual_gap_"):
        assert np.shape(ours.dual_gap_) == np.shape(theirs.dual_gap_)
        assert np.max(ours.dual_gap_) < 1e-9
        assert np.array_equal(ours.sparse_coef_.toarray() == 0, theirs.sparse_coef_.toarray() == 0)


@weighted
def test_rank_and_singular_values(weights):
    repeated = np.c_[X, X[:, 0]]
    ours, theirs = (
        module.LinearRegression().fit(repeated, y, weights) for module in (estimators, linear_model)
    )
    assert ours.rank_ == 6
    assert_close(ours.singular_, theirs.singular_)


def test_ridge_takes_a_penalty_per_target_and_one_weight_for_all():
    compare("Ridge", {"alpha": np.array([0.1, 5, 40])}, Y, 2.5)


@pytest.mark.parametrize("scale", [1e-4, 1e4])
@pytest.mark.parametrize("l1_ratio", [0.05, 0.9])
def test_elastic_net_in_any_units_of_y(l1_ratio, scale):
    compare("ElasticNet", {"alpha": 0.1 * min(scale, 1), "l1_ratio": l1_ratio}, scale * y, WEIGHTS)


def test_elastic_net_without_l1_is_ridge_and_without_penalty_is_least_squares():
    net = estimators.ElasticNet(0.3, l1_ratio=0).fit(X, y)
    assert_close(net.coef_, linear_model.Ridge(0.3 * len(y)).fit(X, y).coef_)
    for kind in (estimators.Lasso, estimators.ElasticNet):
        assert_close(kind(0).fit(X, y).coef_, linear_model.LinearRegression().fit(X, y).coef_)


@recent
@weighted
@pytest.mark.parametrize("target", [y, Y], ids=["vector", "matrix"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"fit_intercept": False, "store_cv_results": True},
        {"alpha_per_target": True},
        {"scoring": "neg_mean_absolute_error", "store_cv_results": True},
        {"cv": 3},
        {"cv": TimeSeriesSplit(2), "scoring": "neg_mean_squared_error"},
    ],
    ids=str,
)
def test_ridge_cv(options, target, weights):
    compare("RidgeCV", {"alphas": [10, 0.01, 1, 300]} | options, target, weights)


@recent
def test_ridge_cv_scores_each_target_apart():
    options = {"alphas": [10, 0.01, 1, 300], "scoring": "r2", "alpha_per_target": True}
    assert len(set(compare("RidgeCV", options, Y, WEIGHTS)[0].alpha_)) > 1


@recent
@weighted
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("LassoCV", {}),
        ("LassoCV", {"alphas": 8, "positive": True, "eps": 0.01}),
        ("LassoCV", {"alphas": [0.01, 1, 0.1], "cv": KFold(3, shuffle=True, random_state=0)}),
        ("ElasticNetCV", {"alphas": 8, "fit_intercept": False}),
        ("ElasticNetCV", {"alphas": 8, "l1_ratio": [0.1, 0.7, 1], "cv": 3}),
        ("ElasticNetCV", {"alphas": [0.01, 1], "l1_ratio": [0.1, 0.7], "cv": TimeSeriesSplit(2)}),
    ],
    ids=str,
)
def test_paths_by_cross_validation(name, options, weights):
    compare(name, options, y, weights)


@weighted
@pytest.mark.parametrize(
    "options",
    [{"alpha": 0, "quantile": 0.23}, {"alpha": 0.03, "quantile": 0.81, "fit_intercept": False}],
    ids=str,
)
def test_quantile(options, weights):
    compare("QuantileRegressor", options, y, weights)


@recent
@weighted
@pytest.mark.parametrize("labels", [TWO, THREE], ids=["two", "three"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"C": np.inf},
        {"C": 0.2, "fit_intercept": False, "class_weight": "balanced"},
        {"C": 0.3, "l1_ratio": 1, "solver": "saga", "random_state": 0},
        {"l1_ratio": 0.4, "solver": "saga", "random_state": 0},
    ],
    ids=str,
)
def test_logistic(options, labels, weights):
    solver = options.get("solver", "newton-cg")
    compare("LogisticRegression", options, labels, weights, 1e-6, solver=solver, tol=1e-10)


@recent
@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_liblinear_penalises_the_intercept(l1_ratio):
    options = {"solver": "liblinear", "l1_ratio": l1_ratio, "intercept_scaling": 2, "C": 0.5}
    options |= {"class_weight": {"yes": 3}, "random_state": 0}
    ours, _ = compare("LogisticRegression", options, TWO, WEIGHTS, 1e-6, tol=1e-9)
    free = estimators.LogisticRegression(**options | {"solver": "saga"}).fit(X, TWO, WEIGHTS)
    assert abs(ours.intercept_ - free.intercept_) > 0.01


@pytest.mark.parametrize(
    ("older", "newer"),
    [
        ({"penalty": "l1"}, {"l1_ratio": 1}),
        ({"penalty": "l2", "l1_ratio": None, "multi_class": "multinomial"}, {}),
        ({"penalty": "elasticnet", "l1_ratio": 0.3}, {"l1_ratio": 0.3}),
        ({"penalty": None, "C": 0.1}, {"C": np.inf}),
        ({"C": 0.25}, {"alpha": 4, "C": "deprecated"}),
        ({"C": np.inf}, {"alpha": 0}),
    ],
)
def test_older_names_of_the_logistic_penalty(older, newer):
    first, second = (estimators.LogisticRegression(**o).fit(X, THREE) for o in (older, newer))
    assert np.array_equal(first.coef_, second.coef_)


def test_older_name_of_the_grid_length():
    assert estimators.LassoCV(n_alphas=7, alphas=None).fit(X, y).mse_path_.shape == (7, 5)


@pytest.mark.parametrize(
    ("family", "target"), [("gaussian", y), ("mgaussian", Y), ("poisson", np.round(np.abs(y)))]
)
def test_glmnet_regressor_is_the_model(family, target):
    options = {"l1_ratio": 0.6, "upper": 0.4, "penalty_factor": np.arange(6.0)}
    ours = estimators.GLMNetRegressor(0.05, family=family.removeprefix("m"), **options)
    fit = om.solve(om.GLMNet(X, target, family, 0.05, sample_weight=WEIGHTS, **options))
    assert_close(ours.fit(X, target, WEIGHTS).predict(X), fit.predict(X))
    assert_close(ours.coef_, fit.coef.T)


@pytest.mark.parametrize(("family", "labels"), [("binomial", TWO), ("multinomial", THREE)])
def test_glmnet_classifier_chooses_as_cross_validation_does(family, labels):
    model = om.GLMNet(X, labels, family, n_lams=25, grouped=family == "multinomial")
    cv = om.cross_validate(model, StratifiedKFold(3))
    assert cv.best_value < cv.one_se_value
    for rule, fit in (("min", cv.best), ("1se", cv.one_se)):
        ours = estimators.GLMNetClassifier(rule, cv=3, n_lams=25, grouped=True).fit(X, labels)
        assert ours.lam_ == fit.lam
        assert_close(ours.cv_mean_, cv.mean)
        assert_close(
            ours.predict_proba(X), om.solve(model.replace(lam=fit.lam)).predict(X, "probability")
        )
        assert np.array_equal(ours.predict(X), fit.predict(X, "class"))


def test_constrained_regression_is_the_model():
    limits = {"equality": ([np.ones(6)], [1]), "inequality": ([np.eye(6)[0]], [0.1])}
    limits |= {"lower": -0.3, "upper": 0.8, "l1_budget": 1.5, "ridge": 2.0}
    ours = estimators.ConstrainedRegression(**limits).fit(X, y, WEIGHTS)
    model = om.ConstrainedLeastSquares(X, y, **limits, sample_weight=WEIGHTS, intercept=True)
    fit = om.solve(model, "clarabel")
    assert_close(ours.predict(X), fit.predict(X), 1e-6)
    assert_close(ours.multipliers_["equality"], fit.multipliers["equality"], 1e-4)


def sparing(ridge, X, y, sample_weight=None):
    """A scorer that reads the coefficients, and predicts rows of its own choice."""
    return -np.abs(ridge.predict(X[::-1]) - y[::-1]).mean() - np.abs(ridge.coef_).sum()


@pytest.mark.parametrize("target", [y, Y], ids=["vector", "matrix"])
def test_ridge_cv_hands_a_scorer_each_folds_ridge(target):
    compare("RidgeCV", {"alphas": [10, 0.01, 300], "cv": 3, "scoring": sparing}, target, WEIGHTS)


def test_ridge_cv_warns_of_a_scorer_that_takes_no_weights():
    with pytest.warns(UserWarning, match="sample_weight"):
        compare("RidgeCV", {"cv": 3, "scoring": lambda *given: sparing(*given)}, y, WEIGHTS)
