"""What must not change an answer: storage, order, weights for repeats, and units."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from scipy import sparse

import optmodels as om
from tests import problems
from tests.support import assert_close, classification, regression, seeds

GAUSSIAN = om.kernels.Gaussian()
MODELS = {
    "least squares": (regression, lambda X, y, **w: om.LeastSquares(X, y, intercept=True, **w)),
    "ridge": (regression, lambda X, y, **w: om.Ridge(X, y, 3, intercept=True, **w)),
    "ridge budget": (regression, lambda X, y, **w: om.Ridge(X, y, budget=0.2, intercept=True, **w)),
    "lasso": (regression, lambda X, y, **w: om.Lasso(X, y, 9, intercept=True, **w)),
    "lasso budget": (regression, lambda X, y, **w: om.Lasso(X, y, budget=0.5, intercept=True, **w)),
    "linear svm": (classification, om.SoftMarginSVM),
    "kernel svm": (classification, lambda X, y, **w: om.SoftMarginSVM(X, y, 2, GAUSSIAN, **w)),
}
every_model = pytest.mark.parametrize("name", MODELS)


def values(fit, X):
    return getattr(fit, "decision_function", fit.predict)(X)


def scattered(X):
    """COO with shuffled, repeated entries."""
    rows, columns = np.nonzero(X)
    order = np.random.default_rng(0).permutation(2 * len(rows)) % len(rows)
    return sparse.coo_matrix((X[rows, columns][order] / 2, (rows[order], columns[order])), X.shape)


def frozen(X):
    X = X.copy()
    X.flags.writeable = False
    return X


STORAGE = [
    np.ndarray.tolist,
    np.asfortranarray,
    frozen,
    lambda X: X.astype(np.int16),
    lambda X: X.astype(np.float32),
    lambda X: X.astype(">f8"),
    lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    pd.DataFrame,
    lambda X: pd.DataFrame(X).convert_dtypes(),
    sparse.csr_array,
    sparse.csc_matrix,
    scattered,
]


@every_model
def test_storage(name):
    make, build = MODELS[name]
    X, y = make(3)
    X = np.round(2 * X)
    expected = values(om.solve(build(X, y)), X)
    for convert in STORAGE:
        assert_close(values(om.solve(build(convert(X), y.tolist())), convert(X)), expected)


@every_model
@given(seeds)
def test_weights_are_repeated_rows_in_any_order(name, seed):
    make, build = MODELS[name]
    (X, y), rng = make(seed), np.random.default_rng(seed)
    weights = rng.integers(0, 4, len(y))
    rows = rng.permutation(np.repeat(np.arange(len(y)), weights))
    weighted, repeated = (
        om.solve(build(X, y, sample_weight=weights)),
        om.solve(build(X[rows], y[rows])),
    )
    assert_close(values(weighted, X), values(repeated, X), 1e-7)
    assert weighted.objective == pytest.approx(repeated.objective, rel=1e-9)


@every_model
@pytest.mark.parametrize("store", [np.array, sparse.csr_array])
def test_offsets(name, store):
    make, build = MODELS[name]
    X, y = make(5)
    X = np.round(64 * X) / 64  # so that adding the offset is exact
    near, far = om.solve(build(X, y)), om.solve(build(store(X + 1e9), y))
    assert far.objective == pytest.approx(near.objective, rel=1e-9)
    assert_close(values(far, store(X + 1e9)), values(near, X), 1e-5)


@pytest.mark.parametrize("x_unit", [1e-9, 1e9])
@pytest.mark.parametrize("y_unit", [1e-9, 1e9])
@pytest.mark.parametrize("solver", [None, "clarabel", "osqp"])
def test_units(x_unit, y_unit, solver):
    X, y = regression()
    labels = y > 2
    for build in (
        lambda s, t: om.Ridge(s * X, t * y, 3 * s * s, intercept=True),
        lambda s, t: om.Lasso(s * X, t * y, 9 * s * t, intercept=True),
        lambda s, t: om.Lasso(s * X, t * y, budget=0.5 * t / s),
    ):
        scaled = om.solve(build(x_unit, y_unit), solver).coef * x_unit / y_unit
        assert_close(scaled, om.solve(build(1, 1)).coef, 1e-5 if solver else 1e-12)
    scaled = om.solve(om.SoftMarginSVM(x_unit * X, labels, x_unit**-2), solver).coef * x_unit
    assert_close(scaled, om.solve(om.SoftMarginSVM(X, labels)).coef, 1e-4 if solver else 1e-11)


@pytest.mark.parametrize(
    "name",
    [name for name in list(problems.MODELS)[:-7] if "hard" not in name and name != "constrained"],
)
@settings(max_examples=150)
@given(seeds)
def test_awkward_problems_are_certified(name, seed):
    try:
        fit = om.solve(problems.model(name, seed))
    except om.UnboundedError as error:  # unpenalised columns may separate a few rows
        assert name in problems.FAMILIES[1:5]
        assert error.witness.any()
    else:
        assert fit.certificate.ok


@every_model
def test_inputs_survive_and_fits_repeat_and_pickle_small(name):
    make, build = MODELS[name]
    X, y = make(1, 400, 40)
    weights = np.linspace(0, 2, 400)
    before = [array.copy() for array in (X, y, weights)]
    fit = om.solve(build(X, y, sample_weight=weights))
    for array, copy in zip((X, y, weights), before, strict=True):
        assert array.flags.writeable
        assert np.array_equal(array, copy)
    stored = pickle.dumps(fit)
    assert name == "kernel svm" or len(stored) < X.nbytes / 4
    again = om.solve(build(X, y, sample_weight=weights))
    assert np.array_equal(values(pickle.loads(stored), X), values(again, X))


def test_sparse_input_is_not_sorted_in_place():
    X = sparse.csr_matrix(([1.0, 2, 3, 4], [1, 0, 1, 1], [0, 2, 4]), (2, 2))
    assert_close(om.solve(om.LeastSquares(X, [3, 7])).coef, [1, 1])
    assert X.indices.tolist() == [1, 0, 1, 1]


def test_frame_columns_are_matched_by_name():
    X, y = regression()
    frame = pd.DataFrame(X, columns=list("abcdef"))
    fit = om.solve(om.Ridge(frame, y, 1))
    assert_close(fit.predict(frame[list("fedcba")]), fit.predict(X))
    with pytest.raises(om.InputError, match="lacks the column 'f'"):
        fit.predict(frame[list("abcde")])
    with pytest.raises(om.InputError, match="index is in another order"):
        om.Ridge(frame, pd.Series(y)[::-1], 1)
