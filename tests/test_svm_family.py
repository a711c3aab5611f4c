"""The other formulations, many classes, and paths over C."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import datasets, svm

import optmodels as om
from optmodels.kernels import Gaussian, Polynomial, Precomputed, Sigmoid, Spectrum
from optmodels.models import kernel_model
from tests.support import (
    CONIC,
    assert_close,
    classification,
    csv,
    features,
    reference_json,
    regression,
    seeds,
)

FILES = {"mixture": "esl/mixture.csv", "iris": "r/iris.csv", "mcycle": "r/mcycle.csv"}
RBF = Gaussian(gamma=1)
# Each model, and the sign that turns its decision values into R's.
STORED = {
    "e1071": {
        "c_linear": (lambda X, y: om.SoftMarginSVM(X, y), -1),
        "c_radial": (lambda X, y: om.SoftMarginSVM(X, y, 1, RBF), -1),
        "c_polynomial": (lambda X, y: om.SoftMarginSVM(X, y, 1, Polynomial(3, 1, 0.5)), -1),
        "c_class_weights": (lambda X, y: om.SoftMarginSVM(X, y, 1, RBF, class_weight={1: 3}), -1),
        "c_multiclass": (lambda X, y: om.SoftMarginSVM(X, y, 1, Gaussian(gamma=0.5)), -1),
        "nu_radial": (lambda X, y: om.NuSVM(X, y, 0.5, RBF), -1),
        "one_class": (lambda X, y: om.OneClassSVM(X, 0.2, Gaussian(gamma=0.5)), 1),
        "eps_regression": (lambda X, y: om.EpsilonSVR(X, y, 100, 10, Gaussian(gamma=0.02)), 1),
        "nu_regression": (lambda X, y: om.NuSVR(X, y, 100, 0.4, Gaussian(gamma=0.02)), 1),
    },
    "kernlab_ksvm": {
        "spoc_svc": (lambda X, y: om.CrammerSingerSVM(X, y, 1, Gaussian(gamma=0.5)), 1),
        "c_bsvc": (lambda X, y: om.SoftMarginSVM(X, y, 1, RBF, bias="penalized"), 1),
        "eps_bsvr": (
            lambda X, y: om.EpsilonSVR(X, y, 100, 10, Gaussian(gamma=0.02), bias="penalized"),
            1,
        ),
    },
}


@pytest.mark.parametrize(
    ("file", "name"), [(file, name) for file in STORED for name in STORED[file]]
)
@pytest.mark.parametrize(
    ("solver", "form"), [(None, None), ("clarabel", "primal"), ("clarabel", "dual")]
)
def test_matches_r(file, name, solver, form):
    case = reference_json(f"r/{file}.json")["cases"][name]
    table, (build, sign) = csv(FILES[case["data"]]), STORED[file][name]
    X = features(table)
    fit = om.solve(model := build(X, table["y"]), solver, form=form)
    assert_allclose(
        sign * fit.decision_function(X), case["decision"], atol=2e-3 if solver else 2e-4
    )
    if solver and name != "c_multiclass" and case["data"] == "mixture":
        assert np.array_equal(fit.support, om.solve(model).support)


X, y = classification(0, 60)
t = 50 + 1e3 * regression(0, 60, 3)[1]
three = (X - X.mean(axis=0) + np.sin(t)[:, None]).argmax(axis=1)
FORMS = {
    "nu": lambda X, rows, **k: om.NuSVM(X, y[rows], 0.71, **k),
    "one class": lambda X, rows, **k: om.OneClassSVM(X, 0.3, **k),
    "svr": lambda X, rows, **k: om.EpsilonSVR(X, t[rows], 1e3, 200, **k),
    "nu svr": lambda X, rows, **k: om.NuSVR(X, t[rows], 1e3, 0.4, **k),
    "bsvc": lambda X, rows, **k: om.SoftMarginSVM(X, y[rows], 2, bias="penalized", **k),
    "bsvr": lambda X, rows, **k: om.EpsilonSVR(X, t[rows], 1e3, 200, bias="penalized", **k),
    "crammer singer": lambda X, rows, **k: om.CrammerSingerSVM(X, three[rows], 2, **k),
    "one against one": lambda X, rows, **k: om.SoftMarginSVM(
        X, three[rows], 2, class_weight="balanced", **k
    ),
}
ALL = slice(None)


@pytest.mark.parametrize("name", FORMS)
@pytest.mark.parametrize("kernel", [None, Gaussian()])
def test_routes_agree_and_weights_repeat_rows(name, kernel):
    weights, Z = np.arange(60) % 3, X + 3
    rows = np.repeat(np.arange(60), weights)
    model = FORMS[name](sparse.csr_array(Z), ALL, kernel=kernel, sample_weight=weights)
    report = om.crosscheck(model, CONIC)
    assert report.agree
    assert all(row.certified for row in report.rows if row.solver != "ecos"), report
    fit, repeated = report.rows[0].fit, om.solve(FORMS[name](Z[rows], rows, kernel=kernel))
    assert_close(
        pickle.loads(pickle.dumps(fit)).decision_function(Z), repeated.decision_function(Z), 1e-7
    )
    assert not fit.alpha[weights == 0].any()


@pytest.mark.parametrize("name", [name for name in FORMS if name != "one against one"])
def test_linear_forms_are_judged_and_read_in_the_users_units(name):
    model = FORMS[name](X + 3, ALL)
    fit, twin = om.solve(model), om.to_cvxpy(model)
    assert om.certify(model, fit.coef, fit.intercept).ok
    wrong = om.certify(model, 1.01 * fit.coef, fit.intercept)
    assert not wrong.ok
    assert wrong.bound <= fit.objective + 1e-9 * abs(fit.objective)
    twin.problem.solve("CLARABEL")
    assert twin.objective.value == pytest.approx(fit.objective, rel=1e-6)
    assert_close(twin.coef.value, fit.coef, 1e-3)


@pytest.mark.parametrize("p", [4, 60])
def test_large_fits_match_libsvm(p):
    """These go through blocks, and by their width through shrinking or the cache of rows."""
    (X, y), t = classification(1, 3000, p), regression(1, 3000, p)[1]
    kernel, options = Gaussian(gamma=1 / p), {"gamma": 1 / p, "tol": 1e-5}
    for model, peer in (
        (om.SoftMarginSVM(X, y, 30, kernel), svm.SVC(C=30, **options).fit(X, y)),
        (om.NuSVM(X, y, 0.6, kernel), svm.NuSVC(nu=0.6, **options).fit(X, y)),
        (om.OneClassSVM(X, 0.1, kernel), svm.OneClassSVM(nu=0.1, **options).fit(X)),
        (om.NuSVR(X, t, 1, 0.3, kernel), svm.NuSVR(nu=0.3, **options).fit(X, t)),
    ):
        expected = getattr(peer, "decision_function", peer.predict)(X)
        assert_close(om.solve(model).decision_function(X), expected, 1e-2)
    assert om.solve(
        om.CrammerSingerSVM(X, np.digitize(t, np.quantile(t, [0.3, 0.6])), 1, kernel)
    ).certificate.ok
    assert om.solve(om.EpsilonSVR(X, t, kernel=kernel, bias="penalized")).certificate.ok


@pytest.mark.parametrize(
    ("shape", "solver"), [((30000, 5), "interior point"), ((2000, 4000), "dual descent")]
)
def test_large_linear_fits(shape, solver):
    X = sparse.random_array(shape, density=min(1, 20 / shape[1]), rng=0, format="csr")
    t = X @ np.cos(np.arange(shape[1])) + 0.3 * np.sin(np.arange(shape[0]))
    for model in (
        om.SoftMarginSVM(X, t > 0.1),
        om.NuSVM(X, t > np.median(t), 0.8),
        om.NuSVR(X, t),
        om.EpsilonSVR(X, t, bias="penalized"),
    ):
        assert om.solve(model).solver == solver
    peer = svm.LinearSVR(epsilon=0.1, tol=1e-7, max_iter=10**6).fit(X, t)
    assert_close(om.solve(model).coef, peer.coef_, 1e-2)


def test_many_classes_vote_as_libsvm_does(monkeypatch):
    X, digits = datasets.load_digits(return_X_y=True)
    names, kernel = np.array(list("abcdefghij"))[digits[:600]], Gaussian(gamma=1e-3)
    peer = svm.SVC(gamma=1e-3, tol=1e-8, decision_function_shape="ovo").fit(X[:600], names)
    for dear in (np.inf, 0):  # without a stored kernel matrix, and with
        monkeypatch.setattr(kernel_model, "DEAR", dear)
        fit = om.solve(om.SoftMarginSVM(X[:600], names, 1, kernel))
        assert_close(fit.decision_function(X), -peer.decision_function(X), 1e-5)
        assert np.array_equal(fit.predict(X), peer.predict(X))
        assert np.array_equal(fit.support, np.sort(peer.support_))
    assert_close(fit.pairs["a", "c"].decision_function(X), fit.decision_function(X)[:, 1])
    given = om.SoftMarginSVM(kernel(X[:600]), names, 1, Precomputed())
    assert np.array_equal(om.solve(given).predict(kernel(X, X[:600])), fit.predict(X))
    assert_close(
        om.cross_validate(given, 3, C=[0.2, 5]).mean,
        om.cross_validate(om.SoftMarginSVM(X[:600], names, 1, kernel), 3, C=[0.2, 5]).mean,
    )


def test_strings():
    fit = om.solve(
        om.SoftMarginSVM(["banana", "bandana", "kiwi", "wiki"], [1, 1, 0, 0], 5, Spectrum(2))
    )
    assert fit.predict(["cabana", "kiki"]).tolist() == [1, 0]


def test_the_fit_shows_its_work():
    fit = om.solve(om.SoftMarginSVM(X, y, 2))
    margins = y * fit.decision_function(X)
    assert np.array_equal(fit.on_margin, np.isclose(margins, 1))
    assert np.array_equal(fit.misclassified, margins < 0)
    assert np.array_equal(fit.inside_margin, (margins >= 0) & (margins < 1 - 1e-9))
    assert_close(fit.mu, 2 - fit.alpha)
    assert {"β = Σαyx", "Σαy", "μ·ξ = 0"} < fit.certificate.residuals.keys()


def test_a_sigmoid_kernel_reaches_a_stationary_point():
    certificate = om.solve(
        om.SoftMarginSVM(*classification(0, 1500), 10, Sigmoid(-1, 0.7))
    ).certificate
    assert certificate.gap is None
    assert "stationary point" in certificate.note


def test_nu_out_of_reach():
    with pytest.raises(om.InfeasibleError, match=r"largest feasible value is 0\.4") as caught:
        om.NuSVM(X, np.arange(60) < 12, 0.5)
    assert om.solve(om.NuSVM(X, np.arange(60) < 12, caught.value.witness, RBF)).certificate.ok
    with pytest.raises(om.InputError, match="nu is too small"):
        om.solve(om.NuSVM(X, np.arange(60) % 2, 0.05))


@pytest.mark.parametrize("kernel", [None, RBF, Polynomial(2)])
@pytest.mark.parametrize("name", ["svc", "bsvc", "svr"])
@settings(max_examples=12)
@given(seeds)
def test_the_exact_path_is_optimal_between_its_knots(kernel, name, seed):
    X, t = regression(seed, 30, 2)
    X = np.round(X) if seed % 2 else X  # duplicate rows, some with opposite labels
    if name == "svr":
        model = om.EpsilonSVR(X, t, epsilon=0.5, kernel=kernel)
    else:
        labels = t > np.quantile(t, 0.5 if seed % 3 else 0.3)
        model = om.SoftMarginSVM(
            X, labels, kernel=kernel, bias="free" if name == "svc" else "penalized"
        )
    path = om.path(model, C="knots")
    assert (np.diff(path.values) > 0).all()
    K = model.kernel(X)
    for i in range(0, len(path) - 1, 3):
        between = (path[i].dual + path[i + 1].dual) / 2
        solved = path.at(path.values[i : i + 2].mean()).dual
        f, expected = (K @ model.problem.by_row(a, 30) for a in (between, solved))
        assert_allclose(f, expected, atol=1e-5)


@pytest.mark.parametrize("n", [100, 2000])
def test_warm_grids_match_separate_solves(n):
    X, y = classification(0, n)
    path = om.path(om.SoftMarginSVM(X, y, kernel=RBF), C=[3, 0.1, 30, 1])
    for C, fit, scores in zip(path.values, path, path.batch.scores(X), strict=True):
        assert fit.objective == pytest.approx(path.at(C).objective, rel=2e-5)
        assert_close(scores, fit.decision_function(X))


@pytest.mark.parametrize("degree", [2, 3])
@pytest.mark.parametrize("load", [datasets.load_breast_cancer, datasets.load_wine])
def test_polynomial_kernels_on_unscaled_data(load, degree):
    """K reaches 1e22 here, and has lost the small columns that separate the classes."""
    X, y = load(return_X_y=True)
    fit = om.solve(om.SoftMarginSVM(X, y, 1, Polynomial(degree)))
    assert np.array_equal(fit.predict(X) != y, fit.misclassified)
    assert fit.misclassified.mean() < 0.01
    assert fit.coef is None


def test_crammer_singer_on_unscaled_data():
    X, y = datasets.load_wine(return_X_y=True)
    assert np.mean(om.solve(om.CrammerSingerSVM(X, y)).predict(X) == y) > 0.98
