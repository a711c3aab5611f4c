"""The certificate rejects wrong answers, accepts right ones, and its bound is a bound."""

import numpy as np
import pytest
from hypothesis import given
from sklearn import linear_model, svm

import optmodels as om
from optmodels.solution import Solution
from tests.support import classification, regression, seeds

MODELS = {
    "least squares": lambda s: om.LeastSquares(*regression(s), intercept=True),
    "ridge": lambda s: om.Ridge(*regression(s), 5.0, intercept=True),
    "wide ridge": lambda s: om.Ridge(*regression(s, 10, 30), 5.0, intercept=True),
    "ridge budget": lambda s: om.Ridge(*regression(s), budget=0.01, intercept=True),
    "lasso": lambda s: om.Lasso(*regression(s), 5.0, intercept=True),
    "wide lasso": lambda s: om.Lasso(*regression(s, 10, 30), 1.0, intercept=True),
    "lasso budget": lambda s: om.Lasso(*regression(s), budget=0.1, intercept=True),
    "soft margin": lambda s: om.SoftMarginSVM(*classification(s)),
    "hard margin": lambda s: om.HardMarginSVM(*classification(s, 12, 20)),
}
every_model = pytest.mark.parametrize("name", MODELS)


@every_model
@given(seeds)
def test_perturbed_answers_are_rejected(name, seed):
    model = MODELS[name](seed)
    fit = om.solve(model)
    assert om.certify(model, fit.coef, fit.intercept).ok
    noise = np.random.default_rng(seed).choice([-1, 1], len(fit.coef))
    assert not om.certify(model, fit.coef + 1e-3 * np.abs(fit.coef).max() * noise).ok
    assert not om.certify(model, fit.coef, fit.intercept + 1).ok


@every_model
@given(seeds)
def test_no_bound_is_above_the_optimum(name, seed):
    """The optimum is the least feasible objective, so this covers every feasible point."""
    model, rng = MODELS[name](seed), np.random.default_rng(seed)
    fit = om.solve(model)
    for size in (1e-8, 1e-4, 1e-1, 10):
        coef = fit.coef + size * rng.normal(size=len(fit.coef))
        dual = None
        if model.needs_dual:
            dual = model.dual_of(fit) + size * rng.normal(size=len(model.y))
        claim = model.judge(Solution("", coef, fit.intercept + size * rng.normal(), dual), 1e-6)
        assert claim.certificate.bound <= fit.objective + 1e-12 * max(
            claim.objective, fit.objective
        )


@given(seeds)
def test_kernel_svm_bound_and_rejection(seed):
    X, y = classification(seed)
    model = om.SoftMarginSVM(X, y, 3.0, om.kernels.Gaussian(gamma=0.5))
    fit, rng = om.solve(model), np.random.default_rng(seed)
    wrong = model.judge(Solution("", dual=fit.dual + 0.01 * rng.normal(size=len(y))), 1e-5)
    assert not wrong.certificate.ok
    assert wrong.certificate.bound < fit.objective < wrong.objective
    a = y * wrong.alpha
    dual = wrong.alpha.sum() - a @ model.kernel(X) @ a / 2
    assert wrong.certificate.bound == pytest.approx(dual, rel=1e-10)


def test_the_gap_of_least_squares_is_the_true_excess():
    X, y = regression()
    model = om.LeastSquares(X, y)
    best = np.linalg.lstsq(X, y)[1][0]
    objective = np.sum((X @ np.ones(6) - y) ** 2)
    assert om.certify(model, np.ones(6)).gap == pytest.approx(1 - best / objective)


def test_a_dropped_weak_direction_is_rejected():
    """Its gradient is at rounding level; only the gap can tell."""
    x = np.linspace(-9, -3, 80)
    X, y = np.vander(x, 11), np.sin(3 * x)
    model = om.LeastSquares(X, y)
    assert not om.certify(model, np.linalg.lstsq(X, y)[0]).ok
    assert om.certify(model, om.solve(model).coef).ok


def test_huge_coefficients_buy_no_allowance():
    X, y = regression()
    model = om.LeastSquares(np.c_[X, X[:, 0]], y)
    assert not om.certify(model, np.r_[1e17, np.zeros(5), -1e17]).ok


@pytest.mark.parametrize("condition", [1e4, 1e8, 1e12])
@pytest.mark.parametrize("noise", [0, 1])
def test_right_answers_pass_at_any_conditioning(condition, noise):
    rng = np.random.default_rng(0)
    U, V = np.linalg.qr(rng.normal(size=(50, 8)))[0], np.linalg.qr(rng.normal(size=(8, 8)))[0]
    X = (U * np.geomspace(1, 1 / condition, 8)) @ V
    y = X @ np.ones(8) + noise * rng.normal(size=50)
    for model in (om.LeastSquares(X, y), om.Ridge(X, y, 0), om.Lasso(X, y, 0)):
        assert om.solve(model).certificate.ok
    assert om.solve(om.LeastSquares(X, y)).rank == 8


def test_scikit_learn_passes_when_tight_and_fails_when_loose():
    X, y = regression()
    X = X + 3 * X[:, :1]
    model = om.Lasso(X, y, 2 * len(y) * 0.01, intercept=True)
    for tol, ok in ((1e-13, True), (1e-2, False)):
        peer = linear_model.Lasso(0.01, tol=tol, max_iter=10**6).fit(X, y)
        assert om.certify(model, peer.coef_, peer.intercept_).ok is ok
    X, y = classification()
    for tol, ok in ((1e-9, True), (0.3, False)):
        peer = svm.SVC(kernel="linear", tol=tol).fit(X, y)
        assert om.certify(om.SoftMarginSVM(X, y), peer.coef_, peer.intercept_, tol=1e-5).ok is ok


def test_what_cannot_be_certified_raises_with_the_best_answer():
    with pytest.raises(om.ConvergenceError, match="could not be certified") as caught:
        om.solve(
            om.SoftMarginSVM(*classification(), kernel=om.kernels.Gaussian(1)),
            "clarabel",
            tol=1e-30,
        )
    assert caught.value.solution.certificate.gap < 1e-5
