"""The kinds of input in test_hard_cases.py, put to the other models. Answers are worked by hand."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import csr_array

import optmodels as om
from optmodels.kernels import Gaussian, Polynomial
from tests.problems import absolute, squared
from tests.test_hard_cases import ALTERNATING, H, a, b, k, one

CLS, WLS = om.ConstrainedLeastSquares, om.WeightedLeastSquares
UNEVEN, OFFSET, SINGLE = np.c_[1e7 * a, b], np.c_[one(10), 1e8 + k], np.float32(2e4 + k)[:, None]
MIXING = np.tril(one((10, 10))) / 7
# In each cell of H, three rows of four have the label that the first column predicts.
CELLS, MOSTLY = np.repeat(UNEVEN, 4, axis=0), np.repeat(a, 4) * np.tile([1, 1, 1, -1], 4)
TIMES = 1.7e9 + np.c_[[0.0, 1]]
fast_and_twin = pytest.mark.parametrize("solver", [None, "clarabel"])

# Each case: the model, some rows, and its function's values there.
CASES = {
    # A rank cut-off would drop the second column; sparse must agree with dense.
    "cut-off, weighted": (lambda: WLS(UNEVEN, a + b, [1, 2, 3, 4]), UNEVEN, a + b),
    "cut-off, equations": (lambda: om.MinimumNorm(csr_array(UNEVEN), a + b), UNEVEN, a + b),
    "cut-off, constrained": (lambda: CLS(csr_array(UNEVEN), a + b, upper=0.5), UNEVEN, a + b / 2),
    "cut-off, lasso": (
        lambda: om.Lasso(csr_array(UNEVEN), a + b, 2),
        UNEVEN,
        a + 0.75 * b - 2.5e-8 * a,
    ),
    "cut-off, kernel ridge": (lambda: om.KernelRidge(UNEVEN, a + b, lam=1), UNEVEN, a + 0.8 * b),
    "cut-off, machine": (
        lambda: om.KernelMachine(UNEVEN, a + b, lam=1, loss=squared),
        UNEVEN,
        a + 0.8 * b,
    ),
    "cut-off, quantile": (lambda: om.QuantileRegression(csr_array(UNEVEN), a + b), UNEVEN, a + b),
    "cut-off, svr": (lambda: om.EpsilonSVR(UNEVEN, a + b, 9, 0), UNEVEN, a + b),
    "cut-off, hard margin": (lambda: om.HardMarginSVM(UNEVEN, b), UNEVEN, b),
    "cut-off, poisson": (
        lambda: om.GLMNet(csr_array(UNEVEN), np.exp(a + b), "poisson", 0),
        UNEVEN,
        a + b,
    ),
    "cut-off, binomial": (lambda: om.GLMNet(CELLS, MOSTLY, "binomial", 0), UNEVEN, np.log(3) * a),
    # An offset is no collinearity, and float32 is no reason to compute in it.
    "offset, ridge": (lambda: om.Ridge(OFFSET, k, 82.5, intercept=True), OFFSET, k / 2 + 2.25),
    "offset, lasso": (lambda: om.Lasso(OFFSET, k, 82.5, intercept=True), OFFSET, k / 2 + 2.25),
    "offset, matrix W": (lambda: WLS(OFFSET / 10, k, MIXING, intercept=True), OFFSET / 10, k),
    "offset, constrained": (
        lambda: CLS(OFFSET, k, upper=0.5, intercept=True),
        OFFSET,
        k / 2 + 2.25,
    ),
    "offset, quantile": (lambda: om.QuantileRegression(OFFSET, k + 50 * (k == 4)), OFFSET, k),
    "offset, poisson": (lambda: om.GLMNet(OFFSET, 2**k, "poisson", 0), OFFSET, np.log(2) * k),
    "offset, hard margin": (lambda: om.HardMarginSVM(OFFSET, k > 4), OFFSET, 2 * k - 9),
    "offset, svr": (lambda: om.EpsilonSVR(OFFSET, k, 99, 0.9), OFFSET, 0.8 * k + 0.9),
    "offset, nu svm": (lambda: om.NuSVM(OFFSET, k > 4, 0.1), OFFSET, 2 * k - 9),
    "offset, machine": (
        lambda: om.KernelMachine(OFFSET, k, lam=82.5, loss=squared, intercept=True),
        OFFSET,
        k / 2 + 2.25,
    ),
    "offset, series": (lambda: om.AutoRegression(1e8 + 2**k, 1, intercept=True), [[1e8]], [1e8]),
    "float32, quantile": (lambda: om.QuantileRegression(SINGLE, np.float32(k)), SINGLE, k),
    "float32, gaussian": (lambda: om.GLMNet(SINGLE, np.float32(k), lam=0), SINGLE, k),
    "float32, polynomial": (lambda: om.KernelRidge(SINGLE, k**2, Polynomial(2), 0), SINGLE, k**2),
    "float32, nu svr": (lambda: om.NuSVR(SINGLE, np.float32(k), 99), SINGLE, k),
    # Distances under an offset: K = [[1, 1/e], [1/e, 1]].
    "distances, kernel ridge": (
        lambda: om.KernelRidge(TIMES, [-1, 1], Gaussian(gamma=1), 1 - 1 / np.e),
        TIMES,
        [-0.5, 0.5],
    ),
    "distances, machine": (
        lambda: om.KernelMachine(TIMES, [-1, 1], Gaussian(gamma=1), 1, loss=absolute),
        TIMES,
        np.array([-0.5, 0.5]) * (1 - 1 / np.e),
    ),
    "distances, svm": (
        lambda: om.SoftMarginSVM(TIMES, [0, 1], 1, Gaussian(gamma=1)),
        TIMES,
        np.array([-1, 1]) * (1 - 1 / np.e),
    ),
    "distances, one class": (
        lambda: om.OneClassSVM(TIMES, 0.5, Gaussian(gamma=1)),
        [[0]],
        [-(1 + 1 / np.e) / 2],
    ),
    # Ties and duplicates.
    "tie, budget": (lambda: om.Lasso(H, a + b, budget=1), H, (a + b) / 2),
    "tie, constrained": (lambda: CLS(H, a + b, l1_budget=1, lower=0), H, (a + b) / 2),
    "tie, gaussian": (lambda: om.GLMNet(H, a + b, lam=0.25), H, 0.75 * (a + b)),
    "duplicates, ridge": (lambda: om.Ridge(np.c_[a, a], a, 8), np.eye(2), [0.25, 0.25]),
    "duplicates, equations": (lambda: om.MinimumNorm(np.c_[a, 2 * a], a), np.eye(2), [0.2, 0.4]),
    "duplicates, svm": (lambda: om.HardMarginSVM(np.c_[a, a], a), np.eye(2), [0.5, 0.5]),
    # Absolute thresholds, on small data and on large.
    "small, svr": (
        lambda: om.EpsilonSVR(k[:, None], 1e-9 * k, 1, 9e-10),
        [[0], [9]],
        [9e-10, 81e-10],
    ),
    "small, lasso": (lambda: om.Lasso(1e-9 * H, 1e-9 * a, 2e-18), H, 0.75 * a),
    "small, machine": (
        lambda: om.KernelMachine(one((5, 1)), 1e-9 * np.r_[1:5, 99], lam=1, loss=absolute),
        [[1]],
        [3e-9],
    ),
    "small, poisson": (
        lambda: om.GLMNet(1e-9 * H, 1e-9 * np.exp(a), "poisson", 0),
        1e-9 * H,
        a + np.log(1e-9),
    ),
    "large, equations": (lambda: om.MinimumNorm([[1e9, 1e9]], [1e18]), np.eye(2), [5e8, 5e8]),
    "large, svr": (lambda: om.EpsilonSVR(*ALTERNATING, 1, 0), [[0], [3e5]], [0, 1]),
    # A row of no weight.
    "zero weight, quantile": (
        lambda: om.QuantileRegression(one((4, 1)), [9, 1, 2, 3], sample_weight=[0, 1, 1, 1]),
        [[1]],
        [2],
    ),
    "zero weight, hard margin": (
        lambda: om.HardMarginSVM([[5], [-1], [1]], [0, 0, 1], sample_weight=[0, 1, 1]),
        [[3]],
        [3],
    ),
}


@fast_and_twin
@pytest.mark.parametrize("case", CASES)
def test_fitted_values(case, solver):
    build, X, expected = CASES[case]
    fit = om.solve(build(), solver)
    tol = 1e-4 if solver or "machine" in case else 1e-7
    assert_allclose(fit.scores(fit.read(X)), expected, rtol=0, atol=tol * np.abs(expected).max())


@fast_and_twin
@pytest.mark.parametrize("unit", [1e-9, 1e9])
@pytest.mark.parametrize(
    ("build", "error"),
    [
        (lambda X: om.MinimumNorm(X, [1, 2, 3, 4.001]), om.InfeasibleError),
        (lambda X: CLS(X, a, equality=(X, [1, 2, 3, 4.001])), om.InfeasibleError),
        (lambda X: om.HardMarginSVM(X[[0, 1, 1]], [0, 0, 1], Gaussian()), om.InfeasibleError),
        (lambda X: om.GLMNet(X, [0, 0, 0, 4], "poisson", 0), om.UnboundedError),
        (lambda X: om.GLMNet(X, [0, 0, 1, 2], "multinomial", 0), om.UnboundedError),
        (lambda X: om.GLMNet(X, np.c_[1:5, one(4)], "cox", 0), om.UnboundedError),
    ],
)
def test_no_optimum_in_any_unit(build, error, unit, solver):
    with pytest.raises(error):
        om.solve(build(unit * np.c_[1.0:5]), solver)


@pytest.mark.parametrize("kind", [om.NuSVM, om.EpsilonSVR, om.NuSVR, om.CrammerSingerSVM])
def test_a_large_polynomial_kernel_is_convex_in_every_dual(kind):
    X = np.random.default_rng(0).normal(size=(60, 2))
    model = kind(X, 1 * (X[:, 0] * X[:, 1] > 0), kernel=Polynomial(3, a1=100))
    assert om.to_cvxpy(model, "dual").problem.is_dcp()
