"""The SVM fast paths."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.svm import SVC

import optmodels as om
from optmodels.kernels import Gaussian, Polynomial
from tests.support import assert_close, classification

KERNELS = [
    (None, {"kernel": "linear"}),
    (Polynomial(3, a1=0.2), {"kernel": "poly", "degree": 3, "gamma": 0.2, "coef0": 1}),
    (Gaussian(sigma=1), {"gamma": 0.5}),
]


@pytest.mark.parametrize(("kernel", "options"), KERNELS)
@pytest.mark.parametrize(("n", "tol"), [(150, 2e-4), (2500, 2e-2)])
def test_matches_libsvm(kernel, options, n, tol):
    X, y = classification(0, n)
    weights = np.linspace(0.5, 2, n)
    fit = om.solve(om.SoftMarginSVM(X, y, 0.7, kernel, sample_weight=weights))
    peer = SVC(C=0.7, tol=1e-7, **options).fit(X, y, weights)
    assert_close(fit.decision_function(X), peer.decision_function(X), tol)


@pytest.mark.parametrize("kernel", [kernel for kernel, _ in KERNELS])
def test_small_fits_meet_the_lectures_conditions_exactly(kernel):
    X, y = classification()
    fit = om.solve(om.SoftMarginSVM(X, y, 2, kernel))
    margins, K = y * fit.decision_function(X), (kernel or om.kernels.Linear())(X)
    a = y * fit.alpha
    assert_close(K @ a + fit.intercept, y * margins, 1e-11)
    assert_close(fit.slack, np.maximum(1 - margins, 0), 1e-11)
    assert abs(a.sum()) < 1e-12
    assert (fit.alpha[margins > 1 + 1e-10] == 0).all()
    assert (fit.alpha[margins < 1 - 1e-10] == 2).all()
    assert fit.margin == pytest.approx((a @ K @ a) ** -0.5)
    assert fit.objective == pytest.approx(a @ K @ a / 2 + 2 * fit.slack.sum())


@pytest.mark.parametrize("store", [np.array, sparse.csr_array])
def test_wide_data(store):
    X, y = classification(0, 40, 3000)
    fit = om.solve(om.HardMarginSVM(store(X), y))
    assert_close(fit.coef, SVC(kernel="linear", C=1e6, tol=1e-9).fit(X, y).coef_[0], 1e-5)


def test_the_larger_label_is_positive():
    X, y = classification()
    names = np.where(y > 0, "yes", "no")
    fit = om.solve(om.SoftMarginSVM(X, names))
    assert_close(fit.coef, om.solve(om.SoftMarginSVM(X, y)).coef)
    assert np.array_equal(fit.predict(X) == "yes", fit.decision_function(X) > 0)


@pytest.mark.parametrize("gap", [1e-2, 1e-5, 1e-8])
def test_thin_margins(gap):
    X = np.random.default_rng(0).normal(size=(100, 2))
    X[:4] = [[0, 1], [0, -1], [-1e-300, 1], [-1e-300, -1]]
    y = np.where(X[:, 0] >= 0, 1, -1)
    X[:, 0] += gap * y
    assert om.solve(om.HardMarginSVM(X, y)).margin == pytest.approx(gap, rel=1e-6)


@pytest.mark.parametrize("kernel", [None, Polynomial(2), Gaussian(1)])
@pytest.mark.parametrize("n", [30, 3000])
def test_inseparable_data_has_a_witness(kernel, n):
    X, y = classification(0, n, 2)
    X[1], y[1] = X[0], -y[0]
    with pytest.raises(om.InfeasibleError) as caught:
        om.solve(om.HardMarginSVM(X, y, kernel))
    weights = caught.value.witness.weights
    assert weights.min() >= 0
    assert_close([weights[y > 0].sum(), weights[y < 0].sum()], [1, 1])
    assert (y * weights) @ (kernel or om.kernels.Linear())(X) @ (y * weights) < 1e-12
    if kernel is None:
        assert_close(caught.value.witness.point, (weights * (y < 0)) @ X, 1e-8)


@pytest.mark.parametrize(("kernel", "C"), [(None, 1e12), (Gaussian(3), 1e7), (Polynomial(2), 1e6)])
def test_huge_prices_finish(kernel, C):
    X, y = classification(0, 600, 2)
    assert om.solve(om.SoftMarginSVM(X, y, C, kernel)).certificate.ok
