"""Kernel ridge, kernel machines and autoregression."""

import pickle
from fractions import Fraction

import cvxpy as cp
import numpy as np
import pytest
from sklearn import datasets, kernel_ridge

import optmodels as om
from optmodels import estimators
from optmodels.kernels import Gaussian, Polynomial, Precomputed, Spectrum
from tests import problems
from tests.support import assert_close, classification, csv, every_route, regression

X, y = regression(0, 40, 3)
WEIGHTS = np.arange(40) % 3
KERNELS = [None, Polynomial(2), Gaussian(1.5)]


@pytest.mark.parametrize("n", [50, 2000])
def test_kernel_ridge_matches_scikit_learn(n):
    (X, y), weights = regression(0, n, 3), np.linspace(0.5, 2, n)
    fit = om.solve(om.KernelRidge(X, y, Gaussian(gamma=0.3), 0.2, sample_weight=weights))
    peer = kernel_ridge.KernelRidge(alpha=0.2, kernel="rbf", gamma=0.3).fit(X, y, weights)
    assert_close(fit.coef, peer.dual_coef_)
    assert_close(pickle.loads(pickle.dumps(fit)).predict(X + 1), peer.predict(X + 1))


@pytest.mark.parametrize("kernel", KERNELS)
def test_kernel_ridge_with_a_free_intercept(kernel):
    model = om.KernelRidge(X, y, kernel, 0.3, intercept=True)
    K, ones = model.kernel(X), np.ones((40, 1))
    expected = np.linalg.solve(np.block([[K + 0.3 * np.eye(40), ones], [ones.T, 0]]), np.r_[y, 0])
    fit = om.solve(model)
    assert_close(np.r_[fit.coef, fit.intercept], expected)
    assert fit.objective == pytest.approx(
        np.sum((fit.predict(X) - y) ** 2) + 0.3 * fit.coef @ K @ fit.coef
    )
    assert om.certify(model, fit.coef, fit.intercept).ok
    assert not om.certify(model, 1.001 * fit.coef).ok


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("lam", [0, 0.3])
def test_kernel_ridge_routes_agree(kernel, lam):
    report = om.crosscheck(om.KernelRidge(X, y, kernel, lam, sample_weight=WEIGHTS, intercept=True))
    assert report.agree
    assert all(row.certified for row in report.rows), report


def test_no_penalty_on_duplicate_rows_averages_them():
    fit = om.solve(om.KernelRidge([[0], [0], [1]], [1, 3, 7], Gaussian(1), 0))
    assert_close(fit.predict([[0], [1]]), [2, 7])


def test_precomputed_functions_and_strings():
    words = ["banana", "bandana", "cabana", "ananas", "abab", "nab"]
    kernel, lengths = Spectrum(2), [len(word) for word in words]
    expected = kernel(["bank"], words) @ np.linalg.solve(kernel(words) + np.eye(6), lengths)
    for given, rows, new in (
        (kernel, words, ["bank"]),
        (kernel.__call__, words, ["bank"]),
        (Precomputed(), kernel(words), kernel(["bank"], words)),
    ):
        model = om.KernelRidge(rows, lengths, given, 1)
        assert_close(om.solve(model).predict(new), expected)
        assert_close(
            om.cross_validate(model, 3, lam=[1]).mean,
            om.cross_validate(om.KernelRidge(words, lengths, kernel), 3, lam=[1]).mean,
        )


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
def test_a_machine_with_squared_loss_is_kernel_ridge(kernel, unit):
    options = {"sample_weight": WEIGHTS, "intercept": True}
    fit = om.solve(
        om.KernelMachine(
            X, unit * y, kernel, 0.5, loss=lambda f, y: cp.sum_squares(f - y), **options
        )
    )
    expected = om.solve(om.KernelRidge(X, unit * y, kernel, 0.5, **options))
    assert_close(fit.predict(X), expected.predict(X), 1e-5)
    assert fit.objective == pytest.approx(expected.objective)


def test_a_machine_with_hinge_loss_is_an_svm():
    X, y = classification()
    model = om.KernelMachine(
        X, y, Gaussian(1), 0.5, loss=lambda f, y: cp.pos(1 - cp.multiply(y, f)), intercept=True
    )
    fit = om.solve(model)
    assert_close(
        fit.predict(X), om.solve(om.SoftMarginSVM(X, y, 1, Gaussian(1))).decision_function(X), 1e-5
    )
    assert om.certify(model, fit.coef, fit.intercept).ok
    assert not om.certify(model, 1.01 * fit.coef, fit.intercept).ok
    assert not om.certify(model, fit.coef, fit.intercept + 0.01).ok


@pytest.mark.parametrize(
    "loss",
    [
        lambda f, y: cp.huber(f - y),
        lambda f, y: cp.norm1(f - y),
        lambda f, y: cp.norm(f - y, "inf"),
        lambda f, y: cp.logistic(cp.multiply(-np.sign(y - 2), f)),
    ],
)
@pytest.mark.parametrize("kernel", KERNELS)
def test_machines_cross_check(loss, kernel):
    assert om.crosscheck(om.KernelMachine(X, y, kernel, 0.1, loss=loss)).agree


def test_a_loss_must_be_convex():
    with pytest.raises(om.InputError, match="loss must be convex"):
        om.KernelMachine(X, y, lam=1, loss=lambda f, y: -cp.abs(f - y))


def rms(errors):
    return pytest.approx(np.sqrt(np.mean(errors**2)), abs=1e-6)


@every_route
def test_lax_temperatures(solver):
    series = csv("vmls/lax_temperature.csv")["temperature_f"]
    assert rms(om.solve(om.AutoRegression(series, 8), solver).residuals) == 1.012963
    assert rms(om.solve(om.AutoRegression(series, 8, intercept=True), solver).residuals) == 0.942615
    fit = om.solve(om.AutoRegression(series[:576], 8), solver)
    assert rms(fit.residuals) == 1.025358
    assert rms(fit.predict(series[576:]) - series[584:]) == 0.975511


def test_a_quadratic_kernel_recovers_the_henon_map():
    series = [0.1, 0.2]
    for _ in range(110):
        series.append(1 - 1.4 * series[-1] ** 2 + 0.3 * series[-2])
    model = om.AutoRegression(series[:100], 2, kernel=Polynomial(2))
    fit = om.solve(model)
    assert_close(fit.forecast(12), series[100:])
    assert_close(fit.forecast(3, history=series[48:50]), series[50:53])
    with pytest.raises(om.InputError, match="history has 1 values, but order 2 needs 2 or more"):
        fit.forecast(1, series[:1])
    assert om.crosscheck(model).agree


def test_order_and_penalty_are_chosen_in_time_order():
    rng, series = np.random.default_rng(0), [0.0, 0.0, 0.0]
    for _ in range(1500):
        series.append(0.5 * series[-1] - 0.6 * series[-3] + rng.normal())
    cv = om.cross_validate(om.AutoRegression(series, 1), 5, order=range(1, 7), lam=[0.1, 1e4])
    assert cv.one_se_value == {"order": 3, "lam": 0.1}
    assert_close(cv.one_se.coef, [0.5, 0, -0.6], 0.1)
    held = om.cross_validate(om.AutoRegression(series, 3), holdout=0.2, lam=[2])
    errors = om.solve(om.AutoRegression(series[:-300], 3, 2)).predict(series[-303:]) - series[-300:]
    assert_close(held.mean, [np.mean(errors**2)])
    assert_close(
        om.path(om.AutoRegression(series, 3), lam=[2])[0].forecast(2), held.best.forecast(2)
    )


def exact_predictions(X, y, Z, degree, intercept):
    """Those of Polynomial(degree) under lam = 1, in rational arithmetic."""
    X, y, Z = (np.vectorize(Fraction)(A) for A in (X, y, Z))
    n, one = len(y), np.full(len(y), Fraction(intercept))
    K = (1 + X @ X.T) ** degree + np.eye(n, dtype=int)
    table = np.r_[np.c_[K, one, y], [[*one, Fraction(1 - intercept), Fraction(0)]]]
    for i in range(n + 1):
        row = table[i] / table[i, i]
        table -= np.outer(table[:, i], row)
        table[i] = row
    return ((1 + Z @ X.T) ** degree @ table[:n, -1] + table[n, -1]).astype(float)


@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("degree", [2, 3])
@pytest.mark.parametrize(
    "X",
    [
        X[:20, :2] + np.array([1e9, 1e3]),
        X[:20, [0, 0, 1]] * 1e5,
        regression(1, 12, 30)[0] + 1e6,
        datasets.load_wine().data[::9],
    ],
    ids=["offsets", "duplicates", "wide", "wine"],
)
def test_a_polynomial_kernel_on_unscaled_data(X, degree, intercept):
    n = len(X) - 3
    expected = exact_predictions(X[:n], y[:n], X, degree, int(intercept))
    model = om.KernelRidge(X[:n], y[:n], Polynomial(degree), 1, intercept=intercept)
    for fit in (om.solve(model), om.path(model, lam=[9, 1]).at(1)):
        assert_close(pickle.loads(pickle.dumps(fit)).predict(X), expected, 1e-6)
    if not intercept:
        estimator = estimators.KernelRidge(kernel=Polynomial(degree)).fit(X[:n], y[:n])
        assert_close(estimator.predict(X), expected, 1e-6)


def test_leaving_one_out_of_unscaled_data_is_refitting():
    X, y = (A[::6] for A in datasets.load_wine(return_X_y=True))
    model, lam = om.KernelRidge(X, y, Polynomial(3)), [1e6, 1]
    refitted = om.cross_validate(model, np.arange(len(y)), lam=lam)
    assert_close(om.cross_validate(model, "loo", lam=lam).mean, refitted.mean, 1e-6)


@pytest.mark.parametrize("kernel", [None, Gaussian()])
def test_an_autoregression_in_any_unit_and_at_any_level(kernel):
    series, weights = np.round(64 * y) / 64, np.arange(40) % 3

    def forecast(series, unit):
        lam = 1 if kernel else unit**2
        model = om.AutoRegression(series, 3, lam, kernel, sample_weight=weights, intercept=True)
        return om.solve(model).forecast(4)

    for unit, level in [(1e-9, 0), (1e9, 0), (1, 1e9)]:
        assert_close(
            (forecast(unit * series + level, unit) - level) / unit, forecast(series, 1), 1e-6
        )
    for given in (np.float32(series), series.tolist(), series[::-1].copy()[::-1]):
        assert_close(forecast(given, 1), forecast(series, 1))
    rows = np.repeat(np.arange(3, 40), weights[3:])
    lags = series[rows[:, None] - [1, 2, 3]]
    repeated = om.solve(om.KernelRidge(lags, series[rows], kernel, 1, intercept=True))
    assert_close(forecast(series, 1)[:1], repeated.predict([series[:-4:-1]]))


@pytest.mark.parametrize("kernel", [None, Polynomial(2)])
def test_a_machine_on_unscaled_data_is_kernel_ridge(kernel):
    X, y = (A[::4] for A in datasets.load_wine(return_X_y=True))
    model = om.KernelMachine(X, y, kernel, 0.1, loss=lambda f, y: (f - y) ** 2, intercept=True)
    fit, expected = om.solve(model), om.solve(om.KernelRidge(X, y, kernel, 0.1, intercept=True))
    assert_close(fit.predict(X), expected.predict(X), 1e-6)
    if kernel is None:
        assert_close(X @ (X.T @ fit.coef) + fit.intercept, expected.predict(X), 1e-6)


@pytest.mark.parametrize("load", [datasets.load_iris, datasets.load_wine])
@pytest.mark.parametrize("lam", [1, 1e-3])
def test_a_logistic_machine_on_raw_data_is_logistic_regression_on_the_monomials(load, lam):
    X, y = load(return_X_y=True)
    signs, kernel = np.where(y == 1, 1.0, -1.0), Polynomial(2)
    fit = om.solve(om.KernelMachine(X, signs, kernel, lam, loss=problems.logistic, intercept=True))
    options = {"l1_ratio": 0, "standardize": False}
    same = om.solve(om.GLMNet(kernel.features(X), signs, "binomial", 2 * lam / len(y), **options))
    assert fit.solver == "Newton"
    assert fit.objective == pytest.approx(same.objective * len(y), rel=1e-5)


@pytest.mark.parametrize(
    "loss",
    [
        lambda f, y: cp.huber(f - y, 0.1),
        lambda f, y: cp.norm(f - y),
        lambda f, y: cp.abs(f - y) + cp.square(f - y),
        lambda f, y: cp.log_sum_exp(cp.hstack([f - y, y - f])),
        lambda f, y: f - cp.multiply(y**2, cp.log(f)),
    ],
    ids=["huber", "norm", "kinked", "coupled", "restricted"],
)
def test_any_loss_agrees_with_the_twin_and_a_wrong_answer_fails(loss):
    model = om.KernelMachine(X, y, Gaussian(1.5), 0.1, loss=loss, intercept=True)
    fit = om.solve(model)
    assert fit.objective == pytest.approx(om.solve(model, "clarabel").objective, rel=1e-6)
    assert om.certify(model, fit.coef, fit.intercept).ok
    assert not om.certify(model, 1.02 * fit.coef, fit.intercept).ok
    assert not om.certify(model, fit.coef, fit.intercept + 0.05).ok


def test_too_many_monomials_of_unscaled_data_are_refused_with_the_cause():
    rng = np.random.default_rng(0)
    model = om.KernelRidge(rng.normal(size=(60, 70)) + 1e8, rng.normal(size=60), Polynomial(3), 1)
    with pytest.raises(om.InputError, match="Centre and scale X"):
        om.solve(model)


@pytest.mark.parametrize("lam", [1e-4, 1e-12])
def test_a_machine_on_wide_columns_of_many_sizes_finds_the_shortest_exact_fit(lam):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(12, 30)) * 10 ** rng.uniform(0, 7, 30), rng.normal(size=12)
    fit = om.solve(om.KernelMachine(X, y, None, lam, loss=problems.absolute))
    assert_close(fit.predict(np.eye(30)), om.solve(om.LeastSquares(X, y)).coef, 1e-5)
