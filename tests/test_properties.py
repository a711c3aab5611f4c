"""What must not change an answer: storage, order, weights for repeats, and units."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import optmodels as om
from tests.catalogue import MODELS
from tests.problems import FAMILIES
from tests.support import assert_close, regression, values

every_model = pytest.mark.parametrize("name", MODELS)


def assert_same(entry, model, X, fit, expected_on):
    """The model's fit on the rows X is `fit` on the rows `expected_on`."""
    other = om.solve(model)
    assert other.objective == pytest.approx(fit.objective, rel=entry.tol / 10)
    assert_close(values(other, X), values(fit, expected_on), entry.tol)


def repeated(X):
    """CSR with unsorted, repeated entries and stored zeros, and 64-bit indices."""
    n, p = X.shape
    indices = np.tile(np.arange(p, dtype=np.int64)[::-1], 2 * n)
    data = np.c_[X[:, ::-1] + 1, -np.ones((n, p))].ravel()
    return sparse.csr_array((data, indices, 2 * p * np.arange(n + 1, dtype=np.int64)), (n, p))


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
    repeated,
    sparse.lil_array,
    lambda X: sparse.csc_array(X.astype(np.int8)),
    lambda X: X[::-1, ::-1].copy()[::-1, ::-1],
    lambda X: X.astype(np.float16),
    lambda X: X.astype(np.longdouble),
    lambda X: X.astype(object),
]


@every_model
def test_storage(name):
    entry = MODELS[name]
    X, y = entry.data(3, 40)
    X = np.round(2 * X)
    fit = om.solve(entry(X, y))
    for convert in STORAGE:
        assert_same(entry, entry(convert(X), y.tolist()), convert(X), fit, X)


@every_model
def test_unsigned_and_boolean_entries_do_not_wrap(name):
    entry = MODELS[name]
    X, y = entry.data(4, 20, 12)
    for given in (X > 0, (250 * (X > 0)).astype(np.uint8)):
        X, unit = given.astype(float), float(given.max())
        fit = om.solve(entry(X, y, unit))
        for store in (np.array, sparse.csr_array):
            assert_same(entry, entry(store(given), y, unit), store(given), fit, X)


@every_model
@pytest.mark.parametrize("shape", [(60, 6), (30, 1), (24, 40)])
def test_weights_are_repeated_or_dropped_rows_in_any_order(name, shape):
    entry = MODELS[name]
    for seed in range(4):
        (X, y), rng = entry.data(seed, *shape), np.random.default_rng(seed)
        weights = rng.integers(0, 4 if seed else 2, len(y))
        rows = rng.permutation(np.repeat(np.arange(len(y)), weights))
        columns = rng.permutation(X.shape[1])
        # A row of no weight may hold anything.
        weighted = om.solve(entry(X + 1e3 * (weights == 0)[:, None], y, sample_weight=weights))
        # With more columns than rows, many planes have no quantile loss.
        seen = rows if name == "quantile" else slice(None)
        model = entry(X[rows][:, columns], y[rows])
        assert_same(entry, model, X[seen][:, columns], weighted, X[seen])


@pytest.mark.parametrize("name", [name for name, entry in MODELS.items() if entry.shifts])
@pytest.mark.parametrize("store", [np.array, sparse.csr_array])
def test_offsets(name, store):
    entry = MODELS[name]
    X, y = entry.data(5)
    X = np.round(64 * X) / 64  # so that adding the offset is exact
    near, far = om.solve(entry(X, y)), om.solve(entry(store(X + 1e9), y))
    # The quantile loss is that of the intercept as it is stored, which moves it to first order.
    rounding = len(y) * np.spacing(abs(far.intercept)) if "quantile" in name else 0
    assert far.objective == pytest.approx(near.objective, rel=entry.tol / 10, abs=rounding)
    assert_close(values(far, store(X + 1e9)), values(near, X), max(entry.tol, 1e-5))


@pytest.mark.parametrize(
    "name", [name for name, entry in MODELS.items() if entry.numeric and name != "weighted"]
)
def test_an_offset_in_y_goes_into_the_intercept(name):
    entry = MODELS[name]
    X, y = entry.data(6)
    y = np.round(64 * y) / 64
    near, far = om.solve(entry(X, y)), om.solve(entry(X, y + 1e9))
    assert_close(values(far, X) - 1e9, values(near, X), max(entry.tol, 1e-6))


@every_model
def test_units(name):
    entry = MODELS[name]
    X, y = entry.data(7)
    expected = values(om.solve(entry(X, y)), X)
    for s, t in [(1e-9, 1e-9), (1e-9, 1e9), (1e9, 1e-9), (1e9, 1e9)]:
        t = t if entry.numeric else 1
        assert_close(values(om.solve(entry(s * X, t * y, s, t)), s * X) / t, expected, entry.tol)


@pytest.mark.parametrize(
    "name", ["least squares", "weighted", "non-negative", "quantile", *FAMILIES]
)
def test_each_column_in_its_own_unit(name):
    entry, units = MODELS[name], np.geomspace(1e-9, 1e9, 6)
    X, y = entry.data(8)
    assert_same(entry, entry(X * units, y), X * units, om.solve(entry(X, y)), X)


@pytest.mark.parametrize("name", [n for n, e in MODELS.items() if e.shifts and n != "constrained"])
def test_constant_columns_change_nothing(name):
    entry = MODELS[name]
    X, y = entry.data(9)
    wider = np.c_[np.full(60, 0.1), X, np.zeros(60), np.full(60, -1e9)]
    for store in (np.array, sparse.csr_array):
        assert_same(entry, entry(store(wider), y), wider, om.solve(entry(X, y)), X)


@every_model
def test_every_column_twice_is_a_change_of_unit(name):
    """Sharing a coefficient between two copies halves its squared norm, and keeps its L1 norm."""
    entry = MODELS[name]
    X, y = entry.data(10)
    unit = 1 if name in ("lasso", "lasso budget", "penalised quantile", "constrained") else 2**0.5
    once, twice = entry(X, y), entry(np.c_[X, X], y, unit)
    if name == "constrained":  # two copies can reach twice the bound
        once = once.replace(lower=-0.6)
    if name in FAMILIES:
        once, twice = once.replace(l1_ratio=1), twice.replace(l1_ratio=1)
    assert_close(values(om.solve(twice), np.c_[X, X]), values(om.solve(once), X), entry.tol)


@pytest.mark.parametrize("x_unit", [1e-9, 1e9])
@pytest.mark.parametrize("y_unit", [1e-9, 1e9])
@pytest.mark.parametrize("solver", [None, "clarabel", "osqp"])
def test_units_on_the_twins_too(x_unit, y_unit, solver):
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


@every_model
def test_inputs_survive_and_fits_repeat_and_pickle_small(name):
    build = MODELS[name]
    X, y = build.data(1, n := 100 if name == "kernel machine" else 400, 40)
    weights = np.linspace(0, 2, n)
    before = [array.copy() for array in (X, y, weights)]
    fit = om.solve(build(X, y, sample_weight=weights))
    for array, copy in zip((X, y, weights), before, strict=True):
        assert array.flags.writeable
        assert np.array_equal(array, copy)
    stored = pickle.dumps(fit)
    if name in ("least squares", "ridge", "ridge budget", "lasso", "lasso budget", "linear svm"):
        assert len(stored) < X.nbytes / 4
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


@pytest.mark.parametrize("store", [np.array, sparse.csr_array])
def test_a_matrix_w_with_constant_columns_and_in_any_order(store):
    (X, y), rng = regression(), np.random.default_rng(0)
    W, rows = rng.normal(size=(50, 60)), rng.permutation(60)
    expected = np.linalg.lstsq(W @ np.c_[X, np.ones(60)], W @ y)[0]
    X = np.c_[X, np.full(60, 0.1), np.full(60, 1e9)]
    for unit in (1e-9, 1e9):
        model = om.WeightedLeastSquares(
            store(X[rows]), y[rows], store(unit * W[:, rows]), intercept=True
        )
        fit = om.solve(model)
        assert_close(np.r_[fit.coef, fit.intercept], np.insert(expected, 6, [0, 0]))


def test_equations_in_any_storage_order_and_unit():
    A, y = regression(0, 5, 9)
    A = np.round(2 * A)
    expected = np.linalg.pinv(A) @ y
    for convert in STORAGE:
        assert_close(om.solve(om.MinimumNorm(convert(A), y)).coef, expected)
    rows, units = [4, 2, 2, 0, 1, 3, 4], np.geomspace(1e-9, 1e9, 7)
    model = om.MinimumNorm(units[:, None] * A[rows, ::-1], units * y[rows])
    assert_close(om.solve(model).coef, expected[::-1])
