"""Small inputs that other libraries get wrong, on the fast path and on the twins."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import csr_array

import optmodels as om
from tests.support import CONIC, GENERIC, every_route

a, b = np.array([1.0, 1, -1, -1]), np.array([1.0, -1, 1, -1])
H, k, one = np.c_[a, b], np.arange(10.0), np.ones
ALTERNATING = 1e5 * np.arange(4.0)[:, None], [0, 1, 0, 1]

COEFFICIENTS = {
    "rank cut-off": (lambda: om.LeastSquares(np.c_[1e7 * a, b], a + b), [1e-7, 1]),
    "offset": (lambda: om.LeastSquares(np.c_[one(10), 1e8 + k], k), [-1e8, 1]),
    "sparse": (lambda: om.Ridge(csr_array(np.c_[1e5 * a, b]), a + b, lam=1), [1e-5, 0.8]),
    "float32": (
        lambda: om.LeastSquares(np.float32(2e4 + k)[:, None], np.float32(k), intercept=True),
        [1],
    ),
    "tie": (lambda: om.Lasso(H, a + b, lam=2), [0.75, 0.75]),
    "false convergence": (
        lambda: om.Lasso([[2, -1, 1], [-2, 3, -3], [-2, 1, -3], [0, -2, 3]], [-2, 4, -2, 4], lam=4),
        np.array([-61, 62, 76]) / 48,
    ),
}
svm_routes = pytest.mark.parametrize(
    ("solver", "form"), [(None, None), *((s, form) for s in GENERIC for form in ("primal", "dual"))]
)


@every_route
@pytest.mark.parametrize("case", COEFFICIENTS)
def test_coefficients(case, solver):
    build, expected = COEFFICIENTS[case]
    assert_allclose(om.solve(build(), solver).coef, expected, rtol=1e-4 if solver else 1e-10)


@every_route
def test_dummy_variable_trap(solver):
    r = np.random.default_rng(35)
    g = r.integers(0, 3, 600)
    fit = om.solve(om.LeastSquares(np.c_[one(600), np.eye(3)[g]], g + r.normal(size=600)), solver)
    assert fit.rank == 3
    assert_allclose(fit.coef, [0.769, -0.758, 0.287, 1.241], atol=6e-4)


@every_route
def test_duplicate_columns(solver):
    coef = om.solve(om.Lasso(np.c_[a, a, b], 2 * a + b, lam=2), solver).coef
    assert_allclose([coef[0] + coef[1], coef[2]], [1.75, 0.75], atol=1e-5)


@every_route
def test_tiny_penalty_on_wide_data(solver):
    X = np.random.default_rng(0).normal(size=(20, 50))
    coef = om.solve(om.Lasso(X, X[:, 0] - X[:, 1], lam=4e-4), solver).coef
    assert_allclose(coef, np.r_[1, -1, np.zeros(48)], atol=1e-4)
    assert solver or np.count_nonzero(coef) == 2


def test_distances_under_an_offset():
    K = om.kernels.Gaussian(gamma=1)([[1.7e9], [0.0]], [[1.7e9 + 1], [1.0]])
    assert_allclose(K, np.exp(-1) * np.eye(2), rtol=1e-14)


@svm_routes
def test_large_features(solver, form):
    fit = om.solve(om.SoftMarginSVM(*ALTERNATING), solver, form=form)
    assert_allclose([fit.coef[0], fit.intercept], [2 / 3e5, -1], rtol=1e-4 if solver else 1e-12)


@svm_routes
def test_not_separable(solver, form):
    with pytest.raises(om.InfeasibleError, match="convex hulls meet"):
        om.solve(om.HardMarginSVM(*ALTERNATING), solver, form=form)


@svm_routes
def test_offset_in_an_svm(solver, form):
    fit = om.solve(om.SoftMarginSVM(1e4 + k[:, None], k > 4, C=10), solver, form=form)
    assert_allclose([fit.coef[0], fit.intercept], [2, -20009], rtol=1e-5 if solver else 1e-12)


@svm_routes
def test_zero_weight_keeps_row_numbers(solver, form):
    X, y = np.c_[[-5, -3, -1, 1, 3]], [-1, -1, -1, 1, 1]
    fit = om.solve(om.SoftMarginSVM(X, y, sample_weight=[0, 1, 1, 1, 1]), solver, form=form)
    assert fit.support.tolist() == [2, 3]


def test_large_polynomial_kernel_is_convex():
    X = np.random.default_rng(0).normal(size=(60, 2))
    model = om.SoftMarginSVM(X, X[:, 0] * X[:, 1] > 0, kernel=om.kernels.Polynomial(3, a1=100))
    assert om.to_cvxpy(model, "dual").problem.is_dcp()
    assert om.crosscheck(model, CONIC).agree
