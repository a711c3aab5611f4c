"""The estimators in scikit-learn programs: parameters, searches, pickles and errors."""

import pickle
import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from sklearn import kernel_ridge, linear_model, svm
from sklearn.base import clone, is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import optmodels as om
from optmodels import estimators as ours
from optmodels.estimators import base
from tests.support import assert_close, classification, regression

X, y = regression()
LABELS = np.digitize(y, np.quantile(y, [0.3, 0.7]))
THEIRS = {
    name: getattr(module, name)
    for module in (linear_model, svm, kernel_ridge)
    for name in ours.__all__
    if hasattr(module, name)
}
# Where scikit-learn's releases spell one default in several ways.
SPELLINGS = {"penalty", "l1_ratio", "multi_class", "probability", "alphas", "n_alphas"}
SPELLINGS |= {"store_cv_results", "solver"}


def fitted(estimator, rows=X):
    return estimator.fit(rows, LABELS if is_classifier(estimator) else y)


@pytest.mark.parametrize("name", THEIRS)
def test_every_parameter_of_scikit_learn_is_taken_with_its_default(name):
    theirs, default = THEIRS[name]().get_params(), getattr(ours, name)()
    theirs.pop("store_cv_values", None)  # its retired name, which 1.6 still lists
    own = default.get_params()
    assert {
        key for key, value in theirs.items() if value not in (own[key], "deprecated")
    } <= SPELLINGS
    spelled = getattr(ours, name)(**theirs)
    assert np.array_equal(fitted(spelled).predict(X), fitted(default).predict(X))


@pytest.mark.parametrize("name", ours.__all__)
def test_frames_pickles_and_certificates(name):
    frame = pd.DataFrame(X, columns=list("abcdef"))
    estimator = fitted(getattr(ours, name)(), frame)
    copy = pickle.loads(pickle.dumps(estimator))
    assert copy.certificate_.ok
    assert copy.feature_names_in_.tolist() == list("abcdef")
    assert np.array_equal(copy.predict(frame), estimator.predict(frame))
    with pytest.raises(ValueError, match="feature names"):
        copy.predict(frame[list("bacdef")])


@pytest.mark.parametrize("name", ours.__all__)
def test_categories_count_as_their_numbers_and_text_is_refused_as_in_scikit_learn(name):
    codes, kind = np.resize([1, 5, 9], len(X)), getattr(ours, name)
    frame = pd.DataFrame({"a": X[:, 0], "b": X[:, 2], "g": codes})
    coded = frame.astype({"g": "category"})
    assert_close(fitted(kind(), coded).predict(coded), fitted(kind(), frame).predict(frame))
    with pytest.raises(ValueError, match="could not convert string to float"):
        fitted(kind(), coded.assign(g=coded.g.cat.rename_categories(list("uvw"))))


@pytest.mark.parametrize("name", ours.__all__)
def test_a_pickle_holds_no_training_matrix_beyond_scikit_learns(name):
    rows, target = regression(n=60, p=400)
    target = target > np.median(target)
    short = {"alphas": [1.0, 2.0]} if name.endswith("CV") else {}
    estimator = getattr(ours, name)(**short).fit(rows, target)
    kept = getattr(estimator, "support_vectors_", getattr(estimator, "X_fit_", rows[:0]))
    assert len(pickle.dumps(estimator)) < kept.nbytes + rows.nbytes / 20


def test_singular_values_survive_a_pickle():
    estimator = fitted(ours.LinearRegression())
    assert_close(pickle.loads(pickle.dumps(estimator)).singular_, estimator.singular_)


def peak_memory(work):
    work()
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(("name", "lam"), [("Ridge", 1), ("Lasso", 20_000)])
def test_an_estimator_adds_no_copy_of_x(name, lam):
    rows, target = regression(n=10_000, p=100)
    core = peak_memory(lambda: om.solve(getattr(om, name)(rows, target, lam, intercept=True)))
    assert peak_memory(lambda: getattr(ours, name)().fit(rows, target)) < core + rows.nbytes / 2


def test_a_search_in_processes_matches_scikit_learns():
    def search(module, jobs):
        pipeline = make_pipeline(StandardScaler(), module.Lasso(tol=1e-12))
        grid = [
            {"lasso__alpha": [0.01, 0.3]},
            {"lasso": [module.Ridge()], "lasso__alpha": [0.1, 30]},
        ]
        return GridSearchCV(pipeline, grid, cv=3, n_jobs=jobs, error_score="raise").fit(X, y)

    found, expected = search(ours, 2), search(linear_model, None)
    assert_close(found.cv_results_["mean_test_score"], expected.cv_results_["mean_test_score"])
    assert found.best_estimator_[-1].certificate_.ok


@pytest.mark.parametrize(
    ("name", "default"), [("Lasso", 1e-6), ("LogisticRegression", 1e-6), ("SVC", 1e-5)]
)
def test_tol_only_tightens_and_max_iter_stops_nothing(name, default):
    for tol, expected in ((0.5, default), (1e-8, 1e-8), (0, 1e-10)):
        certificate = fitted(getattr(ours, name)(tol=tol, max_iter=1)).certificate_
        assert certificate.ok
        assert certificate.tol == expected


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (ours.SVC(probability=True), "CalibratedClassifierCV"),
        (ours.SVC(break_ties=True, decision_function_shape="ovo"), "break_ties"),
        (ours.SVC(kernel="cubic"), "kernel must be one of"),
        (ours.SVC(gamma="wide"), "gamma"),
        (ours.SVC(kernel="poly", gamma=-1), "gamma"),
        (ours.SVC(class_weight={0: -1}), "class_weight"),
        (ours.NuSVC(nu=0.99), "largest feasible"),
        (ours.LogisticRegression(solver="liblinear"), "OneVsRestClassifier"),
        (ours.LogisticRegression(multi_class="ovr"), "OneVsRestClassifier"),
        (ours.LogisticRegression("l3"), "penalty"),
        (ours.LogisticRegression(C=0), "C must be positive"),
        (ours.Lasso(-1), "alpha must not be negative"),
        (ours.Lasso(tol=-1), "tol"),
        (ours.Lasso(fit_intercept="no"), "fit_intercept"),
        (ours.ElasticNet(l1_ratio=2), "l1_ratio"),
        (ours.ElasticNetCV(l1_ratio=0), "give alphas"),
        (ours.LogisticRegression(C=2, alpha=2), "alpha or C"),
        (ours.LassoCV(alphas=[]), "alphas is empty"),
        (ours.Ridge([1, 2]), "alpha has 2 values"),
        (ours.RidgeCV(cv=3, store_cv_results=True), "use cv=None"),
        (ours.QuantileRegressor(quantile=1), "quantile"),
        (ours.GLMNetRegressor("best"), "lam"),
        (ours.GLMNetRegressor(family="cox"), "family"),
    ],
    ids=str,
)
def test_errors_name_the_argument_or_the_way_out(estimator, message):
    with pytest.raises(om.InputError, match=message):
        fitted(estimator)


def test_the_way_to_probabilities_works():
    found, expected = (
        fitted(CalibratedClassifierCV(kind(tol=1e-9), ensemble=False)).predict_proba(X)
        for kind in (ours.SVC, svm.SVC)
    )
    assert_close(found, expected, 1e-4)


def test_separable_classes_need_a_penalty():
    rows, _ = classification()
    labels = rows[:, 0] > np.median(rows[:, 0])
    with pytest.raises(om.UnboundedError):
        ours.LogisticRegression(C=np.inf).fit(rows, labels)
    assert ours.LogisticRegression(C=1e10).fit(rows, labels).score(rows, labels) == 1


def test_a_fit_that_cannot_be_certified_says_what_tol_can_do():
    with pytest.raises(om.ConvergenceError, match="tol cannot go above 1e-06"):
        ours.KernelRidge(1e-30, kernel="rbf", gamma=1e-9).fit(X, y)


def test_scikit_learn_is_loaded_by_the_estimators_alone():
    program = (
        "import sys, optmodels; assert 'sklearn' not in sys.modules; "
        "sys.modules['sklearn'] = None; import optmodels.estimators"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert "pip install scikit-learn" in done.stderr


@pytest.mark.parametrize("kind", [ours.SVC, ours.LogisticRegression, ours.GLMNetClassifier])
@pytest.mark.parametrize("dtype", [str, object])
def test_class_weight_finds_labels_that_are_digits_in_text(kind, dtype):
    text = LABELS.astype(str).astype(dtype)
    expected = kind().fit(X, LABELS, np.where(LABELS == 1, 5, 1))
    options = {"gamma": expected._kernel.gamma} if kind is ours.SVC else {}
    found = kind(class_weight={"1": 5}, **options).fit(X, text)
    assert_close(found.decision_function(X), expected.decision_function(X))
    with pytest.raises(om.InputError, match="has the key 1, but the classes are"):
        kind(class_weight={1: 5}).fit(X, text)


def test_class_weight_may_name_a_class_that_a_fold_lacks():
    estimator = fitted(ours.SVC(class_weight={0: 1, 1: 2, 2: 3, 3: 4}))
    assert estimator.class_weight_.tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    ("estimator", "changes"),
    [
        (ours.GLMNetRegressor("min", n_lams=5), {"lam": 0.1}),
        (ours.RidgeCV(store_cv_results=True), {"store_cv_results": False}),
        (ours.OneClassSVM(kernel="linear"), {"kernel": "rbf"}),
    ],
    ids=str,
)
def test_a_refit_keeps_nothing_of_the_fit_before(estimator, changes):
    fitted(estimator, pd.DataFrame(X + 3, columns=list("abcdef"))).set_params(**changes)
    assert vars(fitted(estimator)).keys() == vars(fitted(clone(estimator))).keys()


def test_a_refit_that_fails_does_not_pair_new_classes_with_old_coefficients():
    estimator = ours.LogisticRegression().fit(X, LABELS > 0).set_params(C=-1)
    with pytest.raises(om.InputError, match="C must be positive"):
        estimator.fit(X, np.where(LABELS > 0, "a", "b"))
    assert not hasattr(estimator, "coef_")


@pytest.mark.parametrize("name", ["Lasso", "LogisticRegression", "SVC", "SVR", "OneClassSVM"])
@pytest.mark.parametrize(
    "rows",
    [
        X.astype(np.float32),
        X > 0,
        csr_array(X.round().astype(np.int8)),
        pd.DataFrame(X, columns=list("abcdef")).assign(a=X[:, 0] > 0, b=X[:, 1].astype(int)),
    ],
    ids=["float32", "bool", "sparse", "frame"],
)
def test_plain_input_skips_scikit_learns_checks_to_the_same_effect(name, rows, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(base, "validate_data", None)
        quick = fitted(getattr(ours, name)(), rows)
        predicted = quick.predict(rows)
    monkeypatch.setattr(base, "plain_rows", lambda X: None)
    monkeypatch.setattr(base, "plain_target", lambda y: None)
    checked = fitted(getattr(ours, name)(), rows)
    assert np.array_equal(predicted, checked.predict(rows))
    assert vars(quick).keys() == vars(checked).keys()
    for attribute in ("n_features_in_", "feature_names_in_"):
        assert repr(getattr(quick, attribute, None)) == repr(getattr(checked, attribute, None))


def test_scikit_learns_warnings_are_kept():
    frame = pd.DataFrame(X, columns=list("abcdef"))
    with pytest.warns(UserWarning, match="fitted with feature names"):
        fitted(ours.Ridge(), frame).predict(X)
    with pytest.warns(UserWarning, match="fitted without feature names"):
        fitted(ours.Ridge()).predict(frame)


@pytest.mark.parametrize(
    ("kind", "name", "others"),
    [
        (ours.GLMNetRegressor, "penalty_factor", 1),
        (ours.GLMNetClassifier, "upper", np.inf),
        (ours.ConstrainedRegression, "lower", -np.inf),
        (ours.ConstrainedRegression, "equality", 0),
    ],
)
def test_parameters_find_a_frames_columns_by_name(kind, name, others):
    def coef(value):
        estimator = kind(**{name: (value, 1) if name == "equality" else value})
        return fitted(estimator, pd.DataFrame(X, columns=list("abcdef"))).coef_

    values = np.arange(1, 7) / 10
    assert_close(coef(pd.Series(values, list("abcdef"))[::-1]), coef(values))
    assert_close(coef({"b": 0.2}), coef(np.where(values == 0.2, 0.2, others)))


@pytest.mark.parametrize("first", [None, np.nan, 1e200])
def test_a_bad_target_is_named_before_a_penalty_is_worked_out_from_it(first):
    with pytest.raises(ValueError, match=r"y (contains NaN|is on a scale)"):
        ours.ElasticNet().fit(X, [first, *y[1:]])
