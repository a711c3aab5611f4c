"""Dask's rows give what the same rows give in memory, in few passes that return only sums."""

import pickle

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import optmodels as om
from optmodels.arrays import dense
from optmodels.selection import shuffle
from tests import problems
from tests.support import assert_close, regression

N, CHUNKS = 600, (200, 3, 0, 250, 147)
X, Y = regression(1, N, 6)
rng = np.random.default_rng(1)
Z = (Y - Y.mean()) / Y.std()
LABELS = np.where(Z + rng.logistic(size=N) > 0.5, "yes", "no")
COUNTS, OFFSET = rng.poisson(np.exp(Z / 2 + 1)), rng.normal(size=N) + 3
WEIGHTS = rng.integers(0, 4, N) * ((np.arange(N) < 200) | (np.arange(N) > 202))
SHARES = rng.integers(0, 5, (N, 2)) + 3 * np.c_[Z < 0, Z > 0]


def lazy(values, chunks=CHUNKS):
    return da.from_array(values, (chunks, *np.shape(values)[1:]))


MODELS = {
    "least squares": lambda f, X, **k: om.LeastSquares(f(X), f(Y), intercept=True, **k),
    "responses": lambda f, X, **k: om.LeastSquares(f(X), f(np.c_[Y, COUNTS]), **k),
    "ridge": lambda f, X, **k: om.Ridge(f(X), f(Y), 30, intercept=True, **k),
    "ridge budget": lambda f, X, **k: om.Ridge(f(X), f(Y), budget=0.3, **k),
    "lasso": lambda f, X, **k: om.Lasso(f(X), f(Y), 90, intercept=True, **k),
    "lasso budget": lambda f, X, **k: om.Lasso(f(X), f(Y), budget=1, **k),
    "constrained": lambda f, X, **k: om.ConstrainedLeastSquares(
        f(X), f(Y), equality=(np.ones(X.shape[1]), 1), lower=-0.1, intercept=True, **k
    ),
    "gaussian": lambda f, X, **k: om.GLMNet(
        f(X), f(Y), lam=0.1, l1_ratio=0.5, offset=f(OFFSET), **k
    ),
    "no intercept": lambda f, X, **k: om.GLMNet(f(X), f(Y), lam=0.1, intercept=False, **k),
    "binomial": lambda f, X, **k: om.GLMNet(f(X), f(LABELS), "binomial", 0.02, **k),
    "unpenalised": lambda f, X, **k: om.GLMNet(f(X), f(LABELS), "binomial", 0, **k),
    "counts": lambda f, X, **k: om.GLMNet(
        f(X), f(SHARES), "binomial", 0.01, l1_ratio=0.3, upper=0.1, intercept=False, **k
    ),
    "poisson": lambda f, X, **k: om.GLMNet(
        f(X), f(COUNTS), "poisson", 0.1, offset=f(OFFSET), penalty_factor={"x1": 0}, **k
    ),
}


def assert_same(fit, expected, X=X, tol=2e-6):
    assert fit.certificate.ok
    assert_close(fit.objective, expected.objective, 1e-7)
    assert_close(fit.scores(X), expected.scores(X), tol)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("name", MODELS)
def test_fits_match_memory(name, weighted):
    fit, expected = (
        om.solve(MODELS[name](f, X, sample_weight=f(WEIGHTS) if weighted else None))
        for f in (lazy, np.asarray)
    )
    assert_same(pickle.loads(pickle.dumps(fit)), expected)
    assert om.certify(
        MODELS[name](np.asarray, X, sample_weight=WEIGHTS if weighted else None),
        fit.coef,
        fit.intercept,
    ).ok


AWKWARD = {
    "units": X * 10.0 ** np.linspace(-9, 9, 6),
    "offsets": X + 10.0 ** np.arange(2, 8),
    "dependent": np.c_[X, X[:, 0] - X[:, 1], np.full(N, 0.1), np.zeros(N)],
    "nearly dependent": np.c_[X, X[:, 0] + 1e-5 * rng.normal(size=N)],
    "apart between blocks": X + 1e5 * np.repeat(np.arange(5), CHUNKS)[:, None],
    "float32": X.astype(np.float32),
    "integers": (3 * X).astype(np.int16),
}


@pytest.mark.parametrize("kind", AWKWARD)
@pytest.mark.parametrize("name", ["least squares", "ridge", "lasso", "gaussian", "binomial"])
def test_awkward_columns(name, kind):
    fit, expected = (om.solve(MODELS[name](f, AWKWARD[kind])) for f in (lazy, np.asarray))
    assert_same(fit, expected, AWKWARD[kind], 1e-5)


@pytest.mark.parametrize("intercept", [False, True])
def test_least_squares_keeps_its_digits_and_its_summary(intercept):
    powers = np.vander(np.linspace(1, 2, N), 8)[:, : 8 - intercept]
    fit, expected = (
        om.solve(om.LeastSquares(f(powers), f(Y), intercept=intercept)) for f in (lazy, np.asarray)
    )
    np.testing.assert_allclose(fit.coef, expected.coef, rtol=1e-11)
    assert_close(fit.summary().stderr, expected.summary().stderr, 1e-6)
    assert_close(fit.summary().r_squared, expected.summary().r_squared)


@pytest.mark.parametrize("name", ["least squares", "lasso", "constrained", "binomial", "poisson"])
def test_the_certificate_can_fail(name):
    model = MODELS[name](lazy, X)
    fit = om.solve(MODELS[name](np.asarray, X))
    assert om.certify(model, fit.coef, fit.intercept).ok and om.certify(model, fit.coef).ok
    assert not om.certify(model, fit.coef * 1.01, fit.intercept).ok
    assert not om.certify(model, fit.coef, fit.intercept + 0.01).ok


@pytest.mark.parametrize("name", ["lasso", "binomial"])
def test_the_certificate_reads_the_rows_again(name):
    factor = [1.0]

    def changing(values):
        return lazy(values).map_blocks(lambda part: part * factor[0]) if values is X else values

    fit = om.solve(model := MODELS[name](changing, X))
    factor[0] = 1.5
    assert not om.certify(model, fit.coef, fit.intercept).ok


@pytest.mark.parametrize("name", ["ridge", "lasso", "gaussian", "binomial", "counts", "poisson"])
def test_paths_match_memory(name):
    path, expected = (om.path(MODELS[name](f, X)) for f in (lazy, np.asarray))
    assert abs(len(path) - len(expected)) <= 1
    for fit, other in zip(path, expected, strict=False):
        assert_close(fit.lam, other.lam, 1e-7)
        assert_close(fit.objective, other.objective, 1e-6)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("lasso", {}),
        ("ridge", {"measure": "mae", "folds": 3}),
        ("responses", {"seed": 4}),
        ("constrained", {"ridge": [1, 100], "folds": np.arange(N) // 100}),
        ("gaussian", {"l1_ratio": [0.2, 1], "lam": [0.3, 0.01]}),
        ("gaussian", {"holdout": 0.3}),
        ("binomial", {"folds": 3, "lam": [0.1, 0.01]}),
        ("binomial", {"holdout": 0.25, "measure": "class", "lam": [0.1, 0.01]}),
        ("poisson", {"folds": np.array(list("abc"))[np.arange(N) % 3], "lam": [0.5, 0.05]}),
    ],
)
def test_cross_validation_has_the_folds_and_errors_of_memory(name, options, monkeypatch):
    monkeypatch.setattr(shuffle, "WINDOW", 64)
    cv, expected = (
        om.cross_validate(MODELS[name](f, X, sample_weight=f(WEIGHTS)), **options)
        for f in (lazy, np.asarray)
    )
    assert_close(cv.mean, expected.mean, 1e-5)
    assert_close(cv.se, expected.se, 1e-4)
    assert (cv.best_index, cv.one_se_index) == (expected.best_index, expected.one_se_index)
    assert_same(cv.one_se, expected.one_se, tol=1e-4)


FRAME = pd.DataFrame(X, columns=list("abcdef")).assign(
    y=Y,
    town=np.repeat(["Cork", "Ayr", "Bath"], N // 3),
    size=pd.Categorical(rng.choice(["S", "L"], N), ["S", "M", "L"]),
    new=Z > 1,
)


@pytest.mark.parametrize("kind", ["array", "frame"])
@pytest.mark.parametrize("model", [om.Lasso, om.GLMNet])
def test_gaussian_cross_validation_reads_thrice_and_returns_only_sums(kind, model):
    reads, table = [], pd.DataFrame(np.random.default_rng(0).normal(size=(20000, 4)))

    def load(k, unique):
        reads.append(k)
        return table.iloc[5000 * k : 5000 * (k + 1)]

    if kind == "frame":
        rows = dd.from_map(load, range(4), meta=table[:0], unique=model)
        X, y = rows[[0, 1, 2]], rows[3] + rows[0]
    else:
        parts = (dask.delayed(load)(k, model).to_numpy() for k in range(4))
        rows = da.concatenate([da.from_delayed(part, (np.nan, 4), float) for part in parts])
        X, y = rows[:, :3], rows[:, 3] + rows[:, 0]
    returned = []

    def scheduler(graph, keys, **options):
        returned.append(len(pickle.dumps(result := dask.get(graph, keys))))
        return result

    with dask.config.set(scheduler=scheduler):
        om.cross_validate(model(X, y, intercept=True), folds=10)
    assert sorted(reads) == sorted(3 * list(range(4)))
    assert max(returned) < 8 * 5000 / 2


def test_frames_are_coded_as_in_memory_and_predict_lazily():
    rows = dd.from_pandas(FRAME, npartitions=4)
    rows = rows[rows.a > -1]
    kept = FRAME[FRAME.a > -1]
    fit, expected = (om.solve(om.Ridge(t.drop(columns="y"), t.y, 1)) for t in (rows, kept))
    assert fit.names == expected.names
    assert_close(fit.coef, expected.coef)
    with dask.config.set(scheduler=lambda *args, **options: pytest.fail("computed")):
        predicted = fit.predict(rows[list(FRAME)[::-1]])
        with pytest.raises(om.InputError, match="lacks the column 'town'"):
            fit.predict(rows.drop(columns="town"))
    assert_close(predicted.compute(), expected.predict(kept))


def test_every_kind_of_prediction_is_lazy():
    poisson, path = om.solve(MODELS["poisson"](np.asarray, X)), om.path(om.Lasso(X, Y), lam=[9, 1])
    binomial = om.solve(MODELS["binomial"](np.asarray, X))
    svm = om.solve(om.SoftMarginSVM(X, LABELS, kernel=om.kernels.Gaussian()))
    for predict in (
        lambda f: poisson.predict(f(X), offset=f(OFFSET)),
        lambda f: binomial.predict(f(X), "probability"),
        lambda f: path.predict(f(X)),
        lambda f: svm.decision_function(f(X)),
        lambda f: 1.0 * (svm.predict(f(X)) == "yes"),
    ):
        found = predict(lazy)
        assert isinstance(found, da.Array)
        assert_close(found.compute(), predict(np.asarray))


def test_any_chunks_will_do():
    keep, rows = Z > -1, dd.from_pandas(FRAME[list("abcdef")], npartitions=3)
    unknown = lazy(X)[lazy(keep)]
    for A, y, part in (
        (da.from_array(X, (170, 4)), lazy(Y), slice(None)),
        (lazy(X), Y.tolist(), slice(None)),
        (lazy(X).map_blocks(sparse.csr_array), lazy(Y), slice(None)),
        (unknown, lazy(Y)[lazy(keep)], keep),
        (unknown, Y[keep], keep),
        (rows, dd.from_pandas(FRAME.y, npartitions=5), slice(None)),
        (rows, FRAME.y, slice(None)),
        (rows, lazy(Y), slice(None)),
    ):
        expected = om.solve(om.Lasso(X[part], Y[part], 50, intercept=True))
        assert_close(om.solve(om.Lasso(A, y, 50, intercept=True)).coef, expected.coef)
    assert np.isnan(unknown.shape[0])


def test_a_column_may_have_the_name_of_an_arrays_attribute():
    rows = dd.from_pandas(pd.DataFrame(X, columns=["chunks", *"bcdef"]), npartitions=3)
    assert_close(om.solve(om.Ridge(rows, Y, 1)).coef, om.solve(om.Ridge(X, Y, 1)).coef)


def test_separated_rows_have_no_optimum():
    rare = np.c_[X, (LABELS == "yes") & (np.arange(N) % 9 == 0)] @ np.triu(np.ones((7, 7)))
    for A, y in ((X, Z > 0.2), (rare, LABELS)):
        A = np.c_[A, Y] if A is X else A
        with pytest.raises(om.UnboundedError, match="separate"):
            om.solve(om.GLMNet(lazy(A), lazy(y), "binomial", 0))


def spoilt(values, value):
    values = values.astype(float)
    values[300] = value
    return lazy(values)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: om.GLMNet(lazy(X), lazy(SHARES), "cox"), "cox family does not split.*poisson"),
        (lambda: om.GLMNet(lazy(X), lazy(LABELS), "multinomial"), "does not split"),
        (lambda: om.SoftMarginSVM(lazy(X), lazy(LABELS)), "Nystroem.*X.compute"),
        (lambda: om.KernelRidge(lazy(X), Y, om.kernels.Gaussian(), 1), "Nystroem"),
        (lambda: om.QuantileRegression(dd.from_pandas(FRAME, 2), Y), "does not split"),
        (lambda: om.AutoRegression(lazy(Y), 2), "series.compute"),
        (lambda: om.kernels.Gaussian(sigma=1)(lazy(X)), "X.compute"),
        (lambda: om.estimators.Ridge().fit(lazy(X), Y), "om.Lasso take it"),
        (lambda: om.estimators.OneClassSVM().fit(lazy(X)), "X.compute"),
        (lambda: om.estimators.Ridge().fit(X, Y).predict(lazy(X)), "X.compute"),
        (lambda: om.Ridge(X, lazy(Y), 1), "y.compute"),
        (lambda: om.solve(MODELS["ridge"](lazy, X), "osqp"), "twin.*default solver"),
        (lambda: om.to_cvxpy(MODELS["binomial"](lazy, X)), "twin.*default solver"),
        (lambda: om.crosscheck(MODELS["ridge"](lazy, X)), "cross-check.*sample"),
        (lambda: om.cross_validate(MODELS["ridge"](lazy, X), "loo"), "Give a count"),
        (
            lambda: om.cross_validate(MODELS["binomial"](lazy, X), measure="auc", lam=[1]),
            "deviance",
        ),
        (lambda: om.Ridge(spoilt(X, np.nan), lazy(Y)), r"row block 3: X contains NaN at \[97, 0\]"),
        (lambda: om.Ridge(lazy(X), spoilt(Y, np.inf)), "row block 3: y contains an infinite"),
        (lambda: om.Ridge(lazy(X), Y, sample_weight=spoilt(WEIGHTS, -1)), "negative"),
        (lambda: om.Ridge(lazy(X), Y, sample_weight=0 * Y), "zero in every"),
        (lambda: om.Ridge(lazy(X), Y[1:]), "y has 599 rows, but 600"),
        (lambda: om.Ridge(lazy(X)[lazy(Z > 0)], lazy(Y)[lazy(Z < 0)]), "compute_chunk_sizes"),
        (lambda: om.Ridge(dd.from_pandas(FRAME, 1), FRAME.y[::-1]), "index differs"),
        (lambda: om.Ridge(dd.from_pandas(FRAME, 4), FRAME.y[::-1]), "index differs"),
        (lambda: om.Ridge(lazy(Y), Y), "2-D"),
        (lambda: om.Ridge(lazy(X), lazy(Y).sum()), "an entry per row"),
        (lambda: om.Ridge(da.ma.masked_less(da.from_array(X, (150, 4)), 0), Y), "X has masked"),
        (lambda: om.Ridge(lazy(X), da.ma.masked_less(lazy(Z, 150), 0)), "y has masked"),
        (lambda: om.GLMNet(lazy(X), spoilt(Z > 0, 2), "binomial"), "3 classes"),
        (lambda: om.GLMNet(lazy(X), spoilt(COUNTS, -1), "poisson"), "negative"),
        (lambda: om.GLMNet(lazy(X), Z > 0, "binomial", sample_weight=Z > 0), "class False"),
        (lambda: om.Ridge(da.ones((10, 10**6)), np.ones(10)), "Gram matrix.*GiB"),
    ],
)
def test_refusals_name_the_cause(call, message):
    with pytest.raises(om.InputError, match=message):
        call()


@pytest.mark.parametrize("name", ["least squares", "ridge budget", "lasso", "gaussian", "binomial"])
def test_generated_problems_match_memory(name):
    for seed in range(56, 64):
        model = problems.model(name, seed)
        rows = [dense(model.X), model.y, model.weights]
        X, y, weights = (da.from_array(v, (len(v) // 3 + 1, *v.shape[1:])) for v in rows)
        on_dask = type(model)(X, y, sample_weight=weights, **model._options)
        try:
            expected = om.solve(model)
        except om.UnboundedError:
            with pytest.raises(om.UnboundedError):
                om.solve(on_dask)
            continue
        allowed = 2e-6 * expected.objective + model.blur(expected)
        assert abs(om.solve(on_dask).objective - expected.objective) <= allowed


def test_nystroem_features_go_through_a_linear_model():
    exact = om.KernelRidge(X, Y, om.kernels.Nystroem(om.kernels.Gaussian(), 20), 1)
    features = lazy(X, 200).map_blocks(
        exact.kernel.features, chunks=(200, exact.kernel.rank), dtype=float
    )
    fit = om.solve(om.Ridge(features, Y, 1))
    assert_close(fit.predict(features).compute(), om.solve(exact).predict(X))
