"""Frames give what their hand-coded matrices give, and faults name their column."""

import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import optmodels as om
from tests.support import assert_close

rng = np.random.default_rng(0)
N = 60
RAW = {
    "size": rng.normal(size=N),
    "colour": rng.choice(["red", "blue", "green"], N).tolist(),
    "count": rng.integers(0, 9, N),
    "new": rng.random(N) < 0.5,
    "shape": rng.choice(["round", "flat"], N).tolist(),
}
FRAME = pd.DataFrame(RAW)
Y = (FRAME["size"] + (FRAME.colour == "red") - FRAME.new + rng.normal(size=N)).to_numpy()
LABELS = np.where(Y > 0, "up", "down")
NAMES = ["size", "colour[green]", "colour[red]", "count", "new", "shape[round]"]


def coded(intercept):
    colours = [FRAME.colour == name for name in ["blue", "green", "red"][intercept:]]
    rest = [RAW["count"], RAW["new"], FRAME["shape"] == "round"]
    return np.column_stack([RAW["size"], *colours, *rest]).astype(float)


KINDS = {
    "pandas": FRAME,
    "object": FRAME.astype(object),
    "nullable": FRAME.convert_dtypes(),
    "arrow": FRAME.convert_dtypes(dtype_backend="pyarrow"),
    "category": FRAME.astype({"colour": "category"}),
    "dictionary": FRAME.astype({"colour": pd.ArrowDtype(pa.dictionary(pa.int8(), pa.string()))}),
    "polars": pl.DataFrame(RAW),
    "polars categorical": pl.DataFrame(RAW).cast({"colour": pl.Categorical}),
    "pyarrow": pa.table(RAW),
}
GAUSSIAN = om.kernels.Gaussian(sigma=2.0)
MODELS = {
    "least squares": (False, lambda X: om.LeastSquares(X, Y)),
    "weighted": (True, lambda X: om.WeightedLeastSquares(X, Y, 1 + Y**2, intercept=True)),
    "minimum norm": (False, lambda X: om.MinimumNorm(X, RAW["size"])),
    "ridge": (True, lambda X: om.Ridge(X, Y, 1, intercept=True)),
    "lasso": (False, lambda X: om.Lasso(X, Y, 1)),
    "constrained": (False, lambda X: om.ConstrainedLeastSquares(X, Y, lower=0)),
    "binomial": (True, lambda X: om.GLMNet(X, LABELS, "binomial", 0.01)),
    "cox": (True, lambda X: om.GLMNet(X, np.c_[np.exp(Y), np.ones(N)], "cox", 0.01)),
    "quantile": (True, lambda X: om.QuantileRegression(X, Y, 0.3)),
    "kernel ridge": (False, lambda X: om.KernelRidge(X, Y, GAUSSIAN, 1)),
    "svm": (True, lambda X: om.SoftMarginSVM(X, LABELS)),
    "kernel svr": (True, lambda X: om.EpsilonSVR(X, Y, kernel=GAUSSIAN)),
    "one class": (True, lambda X: om.OneClassSVM(X, nu=0.3, kernel=GAUSSIAN)),
}


@pytest.mark.parametrize("kind", ["pandas", "polars"])
@pytest.mark.parametrize("name", MODELS)
def test_every_model_codes_a_frame(name, kind):
    intercept, make = MODELS[name]
    fit, expected = om.solve(make(KINDS[kind])), om.solve(make(coded(intercept)))
    assert_close(fit.objective, expected.objective, 1e-7)
    assert_close(fit.scores(fit.read(KINDS[kind])), expected.scores(coded(intercept)), 1e-6)


@pytest.mark.parametrize("kind", KINDS)
def test_the_coding_is_kept_for_any_frame_and_one_row(kind):
    fit = pickle.loads(pickle.dumps(om.solve(om.LeastSquares(KINDS[kind], Y, intercept=True))))
    A = np.c_[np.ones(N), coded(True)]
    expected = A @ np.linalg.lstsq(A, Y)[0]
    assert fit.names == NAMES == fit.summary().names[1:]
    for other in KINDS.values():
        assert_close(fit.predict(other), expected)
    assert_close(fit.predict(FRAME.iloc[7:8, ::-1].assign(extra="x")), expected[7:8])
    assert_close(fit.predict(FRAME.iloc[7]), expected[7:8])
    assert_close(fit.predict(coded(True)), expected)


def test_declared_levels_keep_their_order_and_unused_ones_go():
    order = ["red", "pink", "green", "blue"]
    for frame in (
        FRAME.astype({"colour": pd.CategoricalDtype(order)}),
        pl.DataFrame(RAW).cast({"colour": pl.Enum(order)}),
    ):
        fit = om.solve(om.Ridge(frame, Y, 1, intercept=True))
        assert fit.names[1:4] == ["colour[green]", "colour[blue]", "count"]


def test_categories_may_be_numbers_or_intervals_and_numbers_decimal():
    frame = pd.DataFrame({0: FRAME["count"].astype("category"), 1: pd.cut(FRAME["size"], 2)})
    frame[2] = [Decimal(i) for i in range(N)]
    fit = om.solve(om.LeastSquares(frame, Y, intercept=True))
    assert len(fit.coef) == 8 + 1 + 1
    assert_close(fit.predict(frame.astype({0: float})[[2, 1, 0]]), Y - fit.residuals)


def test_many_levels_stay_sparse():
    groups = np.arange(3000) % 1000
    frame, y = pd.DataFrame({"one": "same", "id": groups.astype(str), "x": 0.0}), np.sin(groups)
    model = om.Ridge(frame, y, 1, intercept=True)
    assert (model.X.shape, model.X.nnz) == ((3000, 1000), 2997)
    expected = om.Ridge(
        pd.get_dummies(frame, drop_first=True).to_numpy(float), y, 1, intercept=True
    )
    assert_close(om.solve(model).predict(frame), om.solve(expected).predict(expected.X))


def spoilt(column, value, dtype=None):
    values = list(RAW[column])
    values[3] = value
    return FRAME.assign(**{column: pd.Series(values, dtype=dtype)})


FAULTS = [
    (spoilt("size", np.nan), "'size' has a missing value in row 3"),
    (spoilt("size", np.nan)[["count", "size"]], "'size' has a missing value in row 3|lacks"),
    (spoilt("size", np.inf), "'size' has an infinite value in row 3"),
    (spoilt("count", None, "Int64"), "'count' has a missing value in row 3"),
    (spoilt("new", None, "boolean"), "'new' has a missing value in row 3"),
    (spoilt("colour", None), "'colour' has a missing value in row 3"),
    (spoilt("colour", 7, object), "'colour'"),
    (pl.from_pandas(spoilt("colour", None)), "'colour' has a missing value in row 3"),
    (pl.DataFrame(RAW | {"size": spoilt("size", np.nan)["size"].to_numpy()}), "'size' has a miss"),
    (FRAME.assign(size=pd.Timestamp("2020-01-01")), "'size' must hold real numbers"),
    (FRAME.rename(columns={"count": "size"}), "more than one column named 'size'"),
    (pl.DataFrame(RAW).with_columns(size=pl.concat_list("size")), "'size' must hold real numbers"),
    (pl.DataFrame(RAW).lazy(), "collect it"),
]


@pytest.mark.parametrize(("frame", "message"), FAULTS, ids=range(len(FAULTS)))
@pytest.mark.parametrize("name", ["ridge", "binomial", "quantile", "kernel svr"])
def test_faults_name_their_column(frame, message, name):
    make = MODELS[name][1]
    with pytest.raises(om.InputError, match=message):
        make(frame)
    with pytest.raises(om.InputError, match=message):
        om.solve(make(FRAME)).predict(frame)


def test_prediction_refuses_what_was_not_fitted():
    fit = om.solve(om.Ridge(FRAME, Y, 1))
    for frame, message in (
        (spoilt("colour", "pink"), "'colour' has the level 'pink'"),
        (FRAME.drop(columns="new"), "lacks the column 'new'"),
        (FRAME.astype({"count": str}), "'count' must hold real numbers"),
    ):
        with pytest.raises(om.InputError, match=message):
            fit.predict(frame)
    with pytest.raises(om.InputError, match="how X's column 'colour' is coded"):
        om.Ridge(FRAME, Y, 1).replace(intercept=True)
    with pytest.raises(om.InputError, match=r"two columns named 'colour\[red\]'"):
        om.Ridge(FRAME.assign(**{"colour[red]": 1.0}), Y, 1)


def test_rows_in_another_order_are_refused():
    y, backwards = pd.Series(Y), pd.Series(np.arange(N) % 3 + 1.0)[::-1]
    fit = om.solve(om.GLMNet(FRAME, y, lam=0.1, offset=y / 2))
    labelled = FRAME.set_axis(range(100, 100 + N))
    for call in (
        lambda: om.Ridge(FRAME, backwards),
        lambda: om.Ridge(labelled, backwards.set_axis(range(N + 100, 100, -1))),
        lambda: om.Ridge(coded(True), y, sample_weight=backwards),
        lambda: om.WeightedLeastSquares(FRAME, y, backwards),
        lambda: om.GLMNet(FRAME, y, offset=backwards),
        lambda: om.AutoRegression(y, 2, sample_weight=backwards),
        lambda: om.cross_validate(om.Ridge(FRAME, y), folds=backwards),
        lambda: fit.predict(FRAME, offset=backwards),
    ):
        with pytest.raises(om.InputError, match="index is in another order"):
            call()


def test_rows_with_other_labels_go_by_position():
    part = FRAME.sample(40, random_state=0)
    nested = FRAME.set_index([FRAME.colour, FRAME.index])
    for X, y in (
        (nested, pd.Series(Y)),
        (part, pd.Series(Y[part.index])),
        (FRAME[:-1], pd.Series(Y)[1:]),
    ):
        assert_close(om.solve(om.Ridge(X, y, 1)).coef, om.solve(om.Ridge(X, y.to_numpy(), 1)).coef)


def test_options_may_name_their_columns():
    X, inf = coded(True), np.inf
    named = om.ConstrainedLeastSquares(
        FRAME,
        Y,
        equality=(pd.DataFrame({"new": [2], "size": [1]}), 0),
        upper={"colour": 0.1},
        lower=pd.Series(-0.5 * np.arange(6), NAMES)[::-1],
        intercept=True,
    )
    plain = om.ConstrainedLeastSquares(
        X,
        Y,
        equality=([1, 0, 0, 0, 2, 0], 0),
        upper=[inf, 0.1, 0.1, inf, inf, inf],
        lower=-0.5 * np.arange(6),
        intercept=True,
    )
    assert_close(om.solve(named).coef, coef := om.solve(plain).coef)
    assert om.certify(named, pd.Series(coef, NAMES)[::-1]).ok
    named = om.GLMNet(FRAME, Y, lam=0.1, exclude=["colour"], penalty_factor={"new": 0})
    plain = om.GLMNet(X, Y, lam=0.1, exclude=[1, 2], penalty_factor=[1, 1, 1, 1, 0, 1])
    assert_close(om.solve(named).coef, om.solve(plain).coef)
    with pytest.raises(om.InputError, match="'colur' is none of them"):
        om.GLMNet(FRAME, Y, lower={"colur": 0})


def test_a_kernel_matches_columns_by_name():
    assert_close(GAUSSIAN(FRAME, FRAME.iloc[:5, ::-1]), GAUSSIAN(coded(False))[:, :5])


def test_names_that_print_alike_are_refused():
    with pytest.raises(om.InputError, match="two columns named '1'"):
        om.LeastSquares(pd.DataFrame({1: [1, 2], "1": [3, 5]}), [1, 2])


@pytest.mark.parametrize("order", [1, 3])
@pytest.mark.parametrize("library", [pd, pl])
def test_an_autoregression_predicts_the_frame_that_it_was_fitted_on(library, order):
    series = library.DataFrame({"heat": Y})
    fit = om.solve(om.AutoRegression(series, order))
    assert_close(fit.predict(series), Y[order:] - fit.residuals)
    lags = library.DataFrame({f"lag {k}": Y[order - k : N - k] for k in range(order, 0, -1)})
    assert_close(fit.predict(lags), Y[order:] - fit.residuals)


def test_weights_for_an_autoregressions_targets_follow_their_labels():
    series, weights = pd.Series(Y), pd.DataFrame({"w": np.arange(N) % 3 + 1.0})
    whole, short = (om.AutoRegression(series, 2, sample_weight=w) for w in (weights, weights[2:]))
    assert_close(om.solve(short).coef, om.solve(whole).coef)
    with pytest.raises(om.InputError, match="index is in another order"):
        om.AutoRegression(series, 2, sample_weight=weights[:1:-1])
