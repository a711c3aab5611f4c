"""Kernels against kernlab, and their algebra."""

import numpy as np
import pytest
from hypothesis import given
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.spatial.distance import cdist

import optmodels as om
from optmodels import kernels as k
from tests.support import assert_close, reference_json, regression, seeds

KERNLAB = {
    "rbf": k.Gaussian(gamma=0.7),
    "poly": k.Polynomial(3, a0=1, a1=0.5),
    "tanh": k.Sigmoid(-1, 0.5),
    "laplace": k.Laplace(0.7),
    "bessel_1_1": k.Bessel(1.5, 1, 1),
    "bessel_2_3": k.Bessel(1.5, 2, 3),
    "anova_1": k.Anova(0.7, 1),
    "anova_2": k.Anova(0.7, 2),
    "spline": k.Spline(),
}
X = regression(0, 30, 3)[0]


@pytest.mark.parametrize("name", KERNLAB)
@pytest.mark.parametrize("store", [np.array, sparse.csr_array])
def test_matches_kernlab(name, store):
    case = reference_json("r/kernlab_kernels.json")["cases"][name]
    assert_close(KERNLAB[name](store(case["x"])), case["K"], 1e-13)
    assert_close(KERNLAB[name](store(case["x"]), case["x"][:2]), np.array(case["K"])[:, :2], 1e-13)


@pytest.mark.parametrize("length", [2, 3])
def test_spectrum_is_kernlabs_without_the_end_marker(length):
    case = reference_json("r/kernlab_kernels.json")["cases"][f"spectrum_{length}"]
    ends = np.array([word[1 - length :] for word in case["x"]])
    K = np.array(case["K"]) - (ends[:, None] == ends)
    assert np.array_equal(k.Spectrum(length)(case["x"]), K)
    assert_close(
        k.Spectrum(length, normalized=True)(case["x"]),
        K / np.sqrt(np.outer(K.diagonal(), K.diagonal())),
    )


@given(seeds)
def test_gaussian_is_accurate_at_any_offset_and_width(seed):
    rng = np.random.default_rng(seed)
    A, gamma = rng.normal(size=(20, 3)) + 10 ** rng.uniform(0, 9), 10 ** rng.uniform(-3, 2)
    A[::2] += rng.choice([0, 1e3, 1e7])
    for store in (np.array, sparse.csr_array):
        assert_allclose(
            k.Gaussian(gamma=gamma)(store(A)), np.exp(-gamma * cdist(A, A) ** 2), atol=3e-12
        )


@pytest.mark.parametrize(
    "kernel", [k.Linear(), k.Polynomial(2), k.Polynomial(4, 0.3, 2), k.Polynomial(3, 0)]
)
def test_feature_maps_and_distances(kernel):
    features = kernel.features(X)
    assert_close(features @ features.T, kernel(X), 1e-13)
    assert_close(kernel.distance(X[:20], X[20:]), cdist(features[:20], features[20:]))


@pytest.mark.parametrize("kernel", [k.Linear(), k.Gaussian(1), k.Laplace(1)])
def test_close_points_keep_their_distance(kernel):
    step = 2.0**-20
    expected = np.sqrt(2 * step) if isinstance(kernel, k.Laplace) else step
    assert_close(kernel.distance([[1e9], [0]], [[1e9 + step]])[0], [expected], 1e-6)


def test_algebra():
    first, second = k.Gaussian(2), k.Polynomial(2)
    combined = np.float64(3) * first * second + first * 0.5 + 1 + (lambda A, B: A @ B.T)
    assert_close(combined(X), 3 * first(X) * second(X) + first(X) / 2 + 1 + X @ X.T)
    with pytest.raises(om.InputError, match="must not be negative"):
        -1 * first


def test_indefinite_kernels_are_reported():
    assert k.Gaussian(1).is_psd(X)
    assert k.Spline().is_psd(np.abs(X))
    assert k.Precomputed().is_psd(k.Gaussian(5)(X).astype(np.float32))
    assert not k.Sigmoid(-1, 1).is_psd(X)
    for model in (
        om.KernelRidge(X, X[:, 0], k.Sigmoid(-1, 1), 0.1),
        om.SoftMarginSVM(X, X[:, 0] > 0, 1, k.Sigmoid(-1, 1)),
    ):
        certificate = om.solve(model).certificate
        assert certificate.gap is None
        assert "not positive semidefinite" in certificate.note
        with pytest.raises(om.InputError, match="not positive semidefinite"):
            om.to_cvxpy(model)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: k.Gaussian(1, gamma=1), "not both"),
        (lambda: k.Gaussian()(X), "no width"),
        (lambda: k.Polynomial(1.5), "degree must be a whole number"),
        (lambda: k.Polynomial(200)(1e3 * X), "overflow"),
        (lambda: k.Linear()(X, X[:, :2]), "same columns"),
        (lambda: k.Spectrum()(X), "sequence of strings"),
        (lambda: om.KernelRidge(X, X[:, 0], k.Precomputed()), "square"),
        (lambda: om.KernelRidge(X, X[:, 0], lambda A, B: 1.0), "must return a matrix"),
        (lambda: om.KernelRidge(X, X[:, 0], lambda A, B: A[:, :1] - B[:, 0]), "not symmetric"),
    ],
)
def test_bad_kernels(call, message):
    with pytest.raises(om.InputError, match=message):
        call()
