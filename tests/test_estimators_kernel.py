"""The kernel estimators against scikit-learn's own, which are run to a tight tolerance."""

import numpy as np
import pytest
from scipy.sparse import csr_matrix, issparse
from sklearn import kernel_ridge, svm
from sklearn.metrics.pairwise import laplacian_kernel, rbf_kernel

import optmodels as om
from optmodels import estimators
from optmodels.arrays import dense
from tests.support import assert_close, regression

ALL, VALUES = regression(n=110, p=4)
ALL[np.abs(ALL) < 0.3] = 0.0
X, NEW, y = ALL[:70], ALL[70:], VALUES[:70]
rng = np.random.default_rng(2)
WEIGHTS = rng.uniform(0.5, 2, 70)
TWO = np.where(y > np.median(y), "up", "down")
FOUR = np.digitize(y, np.quantile(y, [0.22, 0.5, 0.75])) * 2 - 3
# LIBSVM keeps kernel values in float32, which its multipliers magnify.
LIBSVM = 2e-4

MACHINES = [
    ("SVC", {"C": 0.7}, TWO),
    ("SVC", {"C": 2, "class_weight": {3: 1.5}}, FOUR),
    ("NuSVC", {"nu": 0.77}, TWO),
    ("NuSVC", {"nu": 0.85, "decision_function_shape": "ovo"}, FOUR),
    ("SVR", {"epsilon": 0.3}, y),
    ("NuSVR", {"nu": 0.43, "C": 0.5}, y),
    ("OneClassSVM", {"nu": 0.31}, None),
]
every_machine = pytest.mark.parametrize(
    ("name", "options", "target"), MACHINES, ids=[f"{m[0]}{m[1]}" for m in MACHINES]
)


def compare(name, options, rows, target, new, weights=None):
    theirs = getattr(svm, name)(**options, tol=1e-9).fit(rows, target, weights)
    ours = getattr(estimators, name)(**options).fit(rows, target, weights)
    assert ours.certificate_.ok
    for attribute in ("support_", "n_support_", "shape_fit_", "classes_", "class_weight_"):
        if hasattr(ours, attribute):
            assert np.array_equal(getattr(ours, attribute), getattr(theirs, attribute)), attribute
    assert np.shape(ours.n_iter_) == np.shape(theirs.n_iter_)
    kept = [] if callable(options.get("kernel")) else ["support_vectors_"]
    for attribute in ["dual_coef_", "intercept_", "coef_", "offset_", *kept]:
        assert hasattr(ours, attribute) == hasattr(theirs, attribute), attribute
        if hasattr(theirs, attribute):
            found, expected = getattr(ours, attribute), getattr(theirs, attribute)
            assert issparse(found) == issparse(expected)
            assert_close(dense(found), dense(expected), LIBSVM)
    for method in ("decision_function", "score_samples", "predict"):
        assert hasattr(ours, method) == hasattr(theirs, method)
        if hasattr(theirs, method):
            found, expected = getattr(ours, method)(new), getattr(theirs, method)(new)
            if expected.dtype.kind == "f":
                assert_close(found, expected, LIBSVM)
            else:
                assert np.array_equal(found, expected)
    return ours


@every_machine
@pytest.mark.parametrize(
    "kernel",
    [
        {},
        {"kernel": "linear"},
        {"kernel": "poly", "degree": 2, "coef0": 1, "gamma": "auto"},
        {"kernel": laplacian_kernel},
    ],
    ids=["rbf", "linear", "poly", "function"],
)
def test_kernels(name, options, target, kernel):
    shift = 2.0 * (name == "OneClassSVM")  # a hyperplane must part the rows from the origin
    compare(name, options | kernel, X + shift, target, NEW + shift)


@every_machine
def test_weights_and_a_precomputed_kernel(name, options, target):
    options = options | {"kernel": "precomputed"}
    compare(name, options, rbf_kernel(X), target, rbf_kernel(NEW, X), WEIGHTS)


@every_machine
def test_sparse(name, options, target):
    compare(name, options, csr_matrix(X), target, csr_matrix(NEW))


@pytest.mark.parametrize(
    ("name", "classes"), [("SVC", 2), ("SVC", 3), ("SVR", 0), ("KernelRidge", 0)]
)
def test_nystroem_predicts_from_its_landmarks_alone(name, classes):
    rows, target = regression(n=90, p=3)
    target = target.argsort().argsort() % classes if classes else target
    exact, sizes = om.kernels.Gaussian(1.0), []

    def kernel(X, Z):
        sizes.append((len(X), len(Z)))
        return exact(X, Z)

    ours = getattr(estimators, name)(kernel=om.kernels.Nystroem(kernel, 10)).fit(rows, target)
    sizes.clear()
    found = ours._expanded(rows[:7])
    assert sizes == [(7, 10)]
    points, weights = ours._terms()
    assert_close(found, ours._kernel(rows[:7], points) @ weights, 1e-7)


def test_sparse_linear_and_balanced_classes():
    options = {"kernel": "linear", "class_weight": "balanced"}
    compare("SVC", options, csr_matrix(X), FOUR, NEW)


def test_sigmoid_is_stationary_only():
    options = {"kernel": "sigmoid", "gamma": 0.05, "coef0": -0.2}
    assert compare("SVC", options, X, TWO, NEW).certificate_.gap is None


def test_tied_votes():
    far, options = 3 * np.random.default_rng(0).normal(size=(400, 4)), {"kernel": "linear"}
    first = compare("SVC", options, X, FOUR, far)
    leading = compare("SVC", options | {"break_ties": True}, X, FOUR, far)
    assert (first.predict(far) != leading.predict(far)).any()


def test_a_tube_that_holds_every_row_has_no_support_vectors():
    ours = estimators.SVR(epsilon=100).fit(X, y)
    assert ours.dual_coef_.shape == (1, 0)
    assert_close(ours.predict(NEW), np.full(len(NEW), (y.min() + y.max()) / 2))


def test_rows_and_classes_of_no_weight_take_no_part():
    kept = (FOUR != 1) & (np.arange(70) % 5 > 0)
    ours, cut = (
        estimators.SVC().fit(X, FOUR, 1.0 * kept),
        svm.SVC(tol=1e-9).fit(X[kept], FOUR[kept]),
    )
    assert ours.classes_.tolist() == [-3, -1, 3]
    assert np.array_equal(ours.support_, np.flatnonzero(kept)[cut.support_])
    assert_close(ours.decision_function(NEW), cut.decision_function(NEW), LIBSVM)


def test_class_weights_multiply_the_c_that_nu_stands_for():
    C = np.abs(svm.NuSVC(nu=0.77, tol=1e-9).fit(X, TWO).dual_coef_).max()
    ours = estimators.NuSVC(nu=0.77, class_weight={"up": 3}).fit(X, TWO)
    theirs = svm.SVC(C=C, class_weight={"up": 3}, tol=1e-9).fit(X, TWO)
    assert_close(ours.decision_function(NEW), theirs.decision_function(NEW), LIBSVM)


def test_class_weights_of_one_change_no_pair():
    plain, weighted = (estimators.NuSVC(nu=0.85, class_weight=w).fit(X, FOUR) for w in (None, {}))
    assert_close(weighted.dual_coef_, plain.dual_coef_, 1e-7)


def test_the_boundary_belongs_to_the_region():
    ours = estimators.OneClassSVM(nu=0.2).fit(X)
    free = ours.support_[ours.dual_coef_[0] < 1]
    assert len(free) > 2
    assert (ours.predict(X[free]) == 1).all()
    assert (ours.predict(X) == -1).mean() <= 0.2


def test_strings_under_a_kernel_of_ours():
    words, labels = ["abab", "baba", "abba", "cdcd", "dcdc", "cddc"], [0, 0, 0, 1, 1, 1]
    kernel, new = om.kernels.Spectrum(2), ["aab", "ccd"]
    fit = om.solve(om.SoftMarginSVM(words, labels, kernel=kernel))
    ours = estimators.SVC(kernel=kernel).fit(words, labels)
    assert_close(ours.decision_function(new), fit.decision_function(new))


def bump(x, z, width):
    return np.exp(-np.abs(x - z).sum() / width)


@pytest.mark.parametrize(
    ("target", "alpha", "weights"),
    [(y, 0.5, None), (np.c_[y, X[:, 0]], np.array([0.1, 3]), WEIGHTS), (y[:, None], 1, 2.0)],
    ids=["vector", "matrix", "column"],
)
@pytest.mark.parametrize(
    "options",
    [
        *({"kernel": name} for name in ("linear", "rbf", "polynomial", "cosine", "precomputed")),
        {"kernel": "poly", "degree": 2, "gamma": 0.3, "coef0": 0},
        {"kernel": "poly", "degree": 1.5},
        {"kernel": "laplacian", "gamma": 0.4},
        {"kernel": "sigmoid", "gamma": 0.01},
        {"kernel": "chi2", "gamma": 0.5},
        {"kernel": bump, "kernel_params": {"width": 3}},
    ],
    ids=lambda options: getattr(options["kernel"], "__name__", options["kernel"]),
)
def test_kernel_ridge(options, target, alpha, weights):
    rows, new, target = np.abs(X[:30]), np.abs(NEW[:9]), target[:30]
    weights = weights[:30] if np.ndim(weights) else weights
    if options["kernel"] == "precomputed":
        rows, new = rbf_kernel(rows), rbf_kernel(new, rows)
    ours, theirs = (
        module.KernelRidge(alpha, **options).fit(rows, target, weights)
        for module in (estimators, kernel_ridge)
    )
    assert_close(ours.dual_coef_, theirs.dual_coef_)
    assert_close(ours.predict(new), theirs.predict(new))
    assert np.array_equal(ours.X_fit_, theirs.X_fit_)


@pytest.mark.parametrize("target", [TWO, FOUR], ids=["two", "four"])
def test_an_infinite_c_is_the_hard_margin(target):
    compare("SVC", {"C": np.inf, "gamma": 2}, X, target, NEW)
    with pytest.raises(om.InfeasibleError):
        estimators.SVC(C=np.inf, kernel="linear").fit(X, np.roll(target, 1))
