"""SVMs and quantile fits at the edge of float64: thin margins, no margin, dependent columns."""

from functools import partial
from itertools import combinations

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer, make_moons

import optmodels as om
from optmodels import estimators
from tests import problems
from tests.support import assert_close, classification

GAUSSIAN = om.kernels.Gaussian()


@pytest.mark.parametrize(
    ("name", "seed"),
    [
        ("nu svr", 249),
        ("nu svr", 1489),
        ("nu svr", 1785),
        ("penalised quantile", 30),
        ("penalised quantile", 430),
        ("kernel hard margin", 26),
    ],
)
def test_an_ill_conditioned_newton_matrix_is_no_obstacle(name, seed):
    assert om.solve(problems.model(name, seed)).certificate.ok


def test_a_polynomial_of_raw_columns_under_a_huge_price():
    X, y = load_breast_cancer(return_X_y=True)
    fit = om.solve(om.SoftMarginSVM(X[:300, :24], y[:300], 1e6, om.kernels.Polynomial(2)))
    assert np.array_equal(fit.predict(X[:300, :24]), y[:300])


@pytest.mark.parametrize("rank", [None, 20])
def test_a_kernel_hard_margin_is_certified_or_refuted(rank):
    for seed in range(2, 280, 8):
        X, y, _ = problems.data(seed)
        kernel = om.kernels.Polynomial(3, a1=abs(X).max() ** -2) if seed % 3 else GAUSSIAN
        kernel = om.kernels.Nystroem(kernel, rank) if rank else kernel
        try:
            assert om.solve(om.HardMarginSVM(X, problems.two_classes(y), kernel)).certificate.ok
        except om.InfeasibleError as error:
            assert error.witness.weights.sum() == pytest.approx(2)


@pytest.mark.parametrize("kernel", [None, GAUSSIAN])
@pytest.mark.parametrize("seed", range(4))
def test_a_nu_too_small_is_named(kernel, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(150, 1)) if kernel else rng.normal(size=(150, 3)) * [1e-8, 1, 1e8]
    with pytest.raises(om.InputError, match="nu is too small"):
        om.solve(om.NuSVM(X, rng.random(150) < 0.5, 0.05, kernel))


@pytest.mark.parametrize("unit", [1e5, 1e8])
def test_a_wide_column_of_noise_hides_no_margin_of_a_nu_svm(unit):
    X, y = classification(1, 200, 3)
    noise = np.random.default_rng(9).normal(size=200)
    near, far = (om.solve(om.NuSVM(np.c_[X, s * noise], y, 0.7)) for s in (1e4, unit))
    assert_close(far.coef[:3], near.coef[:3], 1e-5)


def test_a_linear_one_class_svm_around_the_origin_has_no_margin_in_any_units():
    X = np.random.default_rng(0).normal(size=(150, 5)) * np.logspace(-8, 8, 5)
    fit = om.solve(om.OneClassSVM(X, 0.5))
    assert np.abs(fit.coef / X.std(axis=0)).max() < 1e-4


def test_pairs_may_be_judged_by_different_conditions():
    model = om.SoftMarginSVM(classification()[0][:30], np.arange(30) % 3, 1, GAUSSIAN)
    fits = [om.solve(part) for part in model.parts]
    fits[0].certificate.residuals["on features only"] = 1e-9
    assert model.assemble(fits).certificate.residuals["on features only"] == 1e-9


@pytest.mark.parametrize("build", [partial(om.EpsilonSVR, epsilon=0), om.NuSVR])
@pytest.mark.parametrize(("C", "decades"), [(1e10, 2), (1e10, 4), (1e3, 8), (1e10, 8)])
def test_a_tube_of_no_width_gives_the_shortest_exact_fit(build, C, decades):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(12, 30)) * 10 ** rng.uniform(0, decades, 30), rng.normal(size=12)
    shortest = om.solve(om.LeastSquares(X, y, intercept=True)).coef
    fit = om.solve(model := build(X, y, C))
    assert_close(fit.coef, shortest, 1e-6)
    assert fit.objective == pytest.approx(shortest @ shortest / 2, rel=1e-6, abs=0)
    longer = om.solve(om.LeastSquares(X[:, :20], y, intercept=True)).coef
    assert not om.certify(model, np.r_[longer, np.zeros(10)]).ok


@pytest.mark.parametrize("offset", [1e2, 1e5, 1e8])
@pytest.mark.parametrize("classes", [2, 3])
def test_a_polynomial_machine_under_an_offset_predicts_what_it_reports(offset, classes):
    X, y = make_moons(100, noise=0.15, random_state=0)
    X, y = X + offset, np.where(X[:, 0] > 1.7, classes - 1, y)
    fit = om.solve(om.SoftMarginSVM(X, y, 1, om.kernels.Polynomial(3)))
    f, total = fit.decision_function(X).reshape(100, -1), 0.0
    for k, (low, high) in enumerate(combinations(range(classes), 2)):
        total += np.maximum(1 - f[y == high, k], 0).sum() + np.maximum(1 + f[y == low, k], 0).sum()
    assert total + np.sum(0.5 / np.square(fit.margin)) == pytest.approx(fit.objective, rel=1e-5)
    estimator = estimators.SVC(kernel="poly", gamma=1, coef0=1).fit(X, y)
    assert np.array_equal(estimator.predict(X), fit.predict(X))
