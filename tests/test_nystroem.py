"""Nyström's kernel: the exact one at full rank, scikit-learn's below it, and always declared."""

import pickle
import tracemalloc

import cvxpy as cp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import kernel_approximation, linear_model, svm

import optmodels as om
from optmodels.kernels import Gaussian, Nystroem, Polynomial, Precomputed, Sigmoid, Spectrum
from tests.support import CONIC

RNG = np.random.default_rng(0)
X, NEW = RNG.normal(size=(60, 3)), RNG.normal(size=(9, 3))
Y = np.sin(2 * X[:, 0]) + X[:, 1] + 0.1 * RNG.normal(size=60)
TWO, THREE = Y > 0, np.digitize(Y, [-0.5, 0.5])
WEIGHTS = RNG.integers(0, 3, 60).astype(float)

MODELS = {
    "ridge": lambda k, **w: om.KernelRidge(X, Y, k, 0.1, intercept=True, **w),
    "machine": lambda k, **w: om.KernelMachine(X, Y, k, 0.1, loss=lambda f, y: cp.abs(f - y), **w),
    "soft": lambda k, **w: om.SoftMarginSVM(X, TWO, 3, k, **w),
    "penalised bias": lambda k, **w: om.SoftMarginSVM(X, TWO, 3, k, bias="penalized", **w),
    "pairs": lambda k, **w: om.SoftMarginSVM(X, THREE, 3, k, **w),
    "hard": lambda k, **w: om.HardMarginSVM(X, TWO, k, **w),
    "nu": lambda k, **w: om.NuSVM(X, TWO, 0.4, k, **w),
    "crammer singer": lambda k, **w: om.CrammerSingerSVM(X, THREE, 1, k, **w),
    "svr": lambda k, **w: om.EpsilonSVR(X, Y, 2, 0.1, k, **w),
    "nu svr": lambda k, **w: om.NuSVR(X, Y, 2, 0.5, k, **w),
    "one class": lambda k, **w: om.OneClassSVM(X, 0.3, k, **w),
}


def assert_same_function(fit, other, rows=NEW, atol=1e-5):
    assert_allclose(fit.scores(fit.read(rows)), other.scores(other.read(rows)), atol=atol)


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize("name", MODELS)
def test_full_rank_is_the_exact_fit(name, weights):
    fit, exact = (
        om.solve(MODELS[name](kernel, sample_weight=weights), tol=1e-8)
        for kernel in (Nystroem(Gaussian(), 1000), Gaussian())
    )
    assert fit.objective == pytest.approx(exact.objective, rel=1e-7)
    assert_same_function(fit, exact)
    assert "Nystroem" in fit.certificate.note
    assert "Nystroem" not in exact.certificate.note


@pytest.mark.parametrize("name", MODELS)
def test_twins_agree_and_declare_the_approximation(name):
    report = om.crosscheck(MODELS[name](Nystroem(Gaussian(), 25)), CONIC)
    assert report.agree
    assert all(row.certified and "25 landmarks" in row.fit.certificate.note for row in report.rows)


def test_a_perturbed_answer_is_rejected():
    model = MODELS["ridge"](Nystroem(Gaussian(), 15))
    v = om.solve(model).coef
    assert om.certify(model, v).ok
    assert not om.certify(model, 1.01 * v).ok


def test_scikit_learn_agrees_on_the_same_landmarks():
    kernel = MODELS["ridge"](Nystroem(Gaussian(gamma=0.3), 15, seed=4)).kernel
    theirs = kernel_approximation.Nystroem(gamma=0.3, n_components=15).fit(kernel.landmarks)
    F, new = theirs.transform(X), theirs.transform(NEW)
    assert_allclose(kernel(X, NEW), F @ new.T, atol=1e-10)
    ridge = linear_model.Ridge(0.1).fit(F, Y)
    assert_allclose(om.solve(MODELS["ridge"](kernel)).predict(NEW), ridge.predict(new), atol=1e-8)
    machine, fit = svm.SVC(C=3, kernel="linear", tol=1e-9).fit(F, TWO), MODELS["soft"](kernel)
    assert_allclose(om.solve(fit).decision_function(NEW), machine.decision_function(new), atol=1e-4)


def test_landmarks_are_weighted_rows_that_the_seed_decides():
    first, again, other = (
        MODELS["ridge"](Nystroem(Gaussian(), 20, seed), sample_weight=WEIGHTS).kernel.landmarks
        for seed in (1, 1, 2)
    )
    assert_array_equal(first, again)
    assert not np.array_equal(first, other)
    assert len(set(map(tuple, first)) & set(map(tuple, X[WEIGHTS > 0]))) == 20


TEXTS = ["".join(RNG.choice(list("abc"), 8)) for _ in range(60)]


@pytest.mark.parametrize(
    ("rows", "kernel"),
    [
        (np.repeat(X[:6], 10, axis=0), Gaussian()),
        (np.zeros((60, 2)), None),
        (X, Polynomial(2)),
        (X + 1e8, Gaussian(1.0)),
        (X[:, :1], Gaussian(3.0)),
        (sparse.csr_array(X * (X > 0)), Gaussian()),
        (X, 2 * Gaussian() + Polynomial(2) + 1),
        (X, lambda A, B: (A @ B.T + 1) ** 2),
        (TEXTS, Spectrum(2)),
    ],
    ids=[
        "duplicates",
        "zeros",
        "singular",
        "offset",
        "smooth",
        "sparse",
        "sum",
        "function",
        "strings",
    ],
)
def test_any_definite_kernel_on_any_rows(rows, kernel):
    for build in (
        lambda k: om.KernelRidge(rows, Y, k, 0.5),
        lambda k: om.EpsilonSVR(rows, Y, kernel=k),
    ):
        fit, exact = (om.solve(build(k), tol=1e-8) for k in (Nystroem(kernel, 60), kernel))
        assert_same_function(fit, exact, rows)


@pytest.mark.parametrize(
    ("name", "grid"),
    [
        ("ridge", {"lam": [1, 0.1, 0]}),
        ("soft", {"C": [0.1, 10]}),
        ("soft", {"C": "knots"}),
        ("pairs", {"C": [0.1, 10]}),
        ("nu", {"nu": [0.4, 0.6]}),
    ],
)
def test_paths_match_single_fits_and_declare_the_approximation(name, grid):
    path = om.path(MODELS[name](Nystroem(Gaussian(), 15)), **grid)
    for i in (0, len(path) // 2, -1):
        assert_same_function(path[i], path.at(path.values[i]))
    for fit in [*path, *getattr(path[0], "pairs", {}).values()]:
        assert fit.certificate.ok
        assert "Nystroem" in fit.certificate.note


def test_each_fold_draws_from_its_own_rows():
    kernel, folds, lams = Nystroem(Gaussian(), 10), np.arange(60) % 3, [1, 0.01]
    cv = om.cross_validate(om.KernelRidge(X, Y, kernel), folds, lam=lams)
    for lam, mean in zip(lams, cv.mean, strict=True):
        errors = [
            om.solve(om.KernelRidge(X[~out], Y[~out], kernel, lam)).predict(X[out]) - Y[out]
            for out in folds == np.arange(3)[:, None]
        ]
        assert mean == pytest.approx(np.mean(np.square(errors)))


def test_leave_one_out_on_fixed_landmarks_is_ridge_on_the_features():
    kernel = om.KernelRidge(X, Y, Nystroem(Gaussian(), 10)).kernel
    ours, linear = (
        om.cross_validate(model, "loo", lam=[1, 0.01]).mean
        for model in (om.KernelRidge(X, Y, kernel), om.Ridge(kernel.features(X), Y))
    )
    assert_allclose(ours, linear)


def test_autoregression():
    fit, exact = (
        om.solve(om.AutoRegression(Y, 2, 0.1, k)) for k in (Nystroem(Gaussian(), 60), Gaussian())
    )
    assert_allclose(fit.forecast(4), exact.forecast(4), atol=1e-6)
    assert "Nystroem" in fit.certificate.note


@pytest.mark.parametrize(
    "build",
    [
        lambda X, k: om.KernelRidge(X, np.sin(X[:, 0]), k, 1.0, intercept=True),
        lambda X, k: om.SoftMarginSVM(X, np.sin(2 * X[:, 0]) > X[:, 1], 0.1, k),
    ],
    ids=["ridge", "svm"],
)
def test_a_fit_takes_about_one_feature_matrix_and_keeps_none(build):
    rows, kernel = np.random.default_rng(1).normal(size=(40000, 8)), Nystroem(Gaussian(), 160)
    size = 8 * 40000 * 160
    om.solve(build(rows, kernel)).predict(rows)  # compiles or loads all that is measured
    tracemalloc.start()
    try:
        fit = om.solve(build(rows, kernel))
        fitting = tracemalloc.get_traced_memory()[1]
        tracemalloc.reset_peak()
        predictions = fit.predict(rows)
        predicting = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert fitting < 1.5 * size
    assert predicting < 0.3 * size
    saved = pickle.dumps(fit)
    assert len(saved) < 0.04 * size
    assert_array_equal(pickle.loads(saved).predict(rows), predictions)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Nystroem(Gaussian(), 0), "rank"),
        (lambda: Nystroem(Gaussian(), 2.5), "rank"),
        (lambda: Nystroem(Gaussian(), 5, seed=None), "seed"),
        (lambda: Nystroem("rbf", 5), "kernel must be"),
        (lambda: Nystroem(Precomputed(), 5), "cannot be combined or approximated"),
        (lambda: Nystroem(Gaussian(), 5) + 1, "whole kernel inside"),
        (lambda: Nystroem(Nystroem(Gaussian(), 5), 5), "whole kernel inside"),
        (lambda: Nystroem(Gaussian(1.0), 5)(X), "no landmarks outside a model"),
        (lambda: MODELS["soft"](Nystroem(Sigmoid(-1, 1), 20)), "not positive semidefinite"),
        (lambda: MODELS["soft"](Nystroem(lambda A, B: A @ (B + 1).T, 20)), "not symmetric"),
        (lambda: MODELS["soft"](Nystroem(Gaussian(), 5)).kernel(X[:, :2]), "landmarks have shape"),
    ],
)
def test_errors_say_why(call, message):
    with pytest.raises(om.InputError, match=message):
        call()
