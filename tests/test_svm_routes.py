"""The SVM solvers' shortcuts give the plain method's answer, within their promise of memory."""

import numpy as np
import pytest
from scipy import sparse

import optmodels as om
from optmodels.solvers import linear, svm, svm_path
from tests.support import assert_close, classification
from tests.test_memory_maps import traced

MODELS = {
    "soft": lambda X, y, w: om.SoftMarginSVM(X, y > 0, 0.1, sample_weight=w),
    "penalised bias": lambda X, y, w: om.SoftMarginSVM(X, y > 0, 0.01, bias="penalized"),
    "nu svr": lambda X, y, w: om.NuSVR(X, y, 0.01, sample_weight=w),
    "quantile": lambda X, y, w: om.QuantileRegression(X, y, 0.8, sample_weight=w),
}


def rows(n, p):
    rng = np.random.default_rng(0)
    X = rng.exponential(size=(n, p)) * (rng.random((n, p)) < 0.5)
    y = (X - X.mean(axis=0)) @ rng.normal(size=p) / p**0.5 + 0.2 * rng.standard_t(3, n)
    return X, y, rng.integers(0, 3, n)


@pytest.mark.parametrize("store", [np.array, sparse.csr_array])
@pytest.mark.parametrize("name", MODELS)
def test_smoothing_leaves_a_narrow_band_and_the_same_optimum(name, store, monkeypatch):
    X, y, weights = rows(4000, 26)
    model = MODELS[name](store(X), y, weights)
    with monkeypatch.context() as patch:
        patch.delattr(linear.Linear, "_pilot")
        fit = om.solve(model)
    monkeypatch.setattr(linear, "SMOOTH_UNKNOWNS", np.inf)
    assert_close(fit.objective, om.solve(model).objective, 1e-10)


@pytest.mark.parametrize("name", ["soft", "penalised bias", "nu svr"])
def test_descent_centres_its_rows(name, monkeypatch):
    model = MODELS[name](*rows(1100, 160))
    fit = om.solve(model)
    monkeypatch.setattr(svm, "MANY_COLUMNS", np.inf)
    assert fit.solver == "dual descent"
    assert_close(fit.coef, om.solve(model).coef, 1e-4 if "bias" in name else 1e-9)


@pytest.mark.parametrize("shape", [(60000, 100), (2400, 3200)])
def test_a_linear_svm_reads_a_float32_map_in_place(shape, tmp_path):
    X, y, _ = rows(*shape)
    np.save(tmp_path / "X.npy", X := X.astype(np.float32))
    mapped = np.load(tmp_path / "X.npy", "r")
    om.solve(om.SoftMarginSVM(mapped, y > 0, 1e-4))  # which compiles
    fit, peak = traced(lambda: om.solve(om.SoftMarginSVM(mapped, y > 0, 1e-4)))
    assert_close(fit.objective, om.solve(om.SoftMarginSVM(X, y > 0, 1e-4)).objective, 1e-6)
    assert peak < X.nbytes


def test_a_path_mends_what_float32_leaves_under_a_large_price():
    model = om.SoftMarginSVM(*classification(0, 1500, 6), kernel=om.kernels.Gaussian())
    assert (svm_path.svm_path(model, "C", np.array([10.0, 100, 300]), 1e-6).errors <= 1e-6).all()
