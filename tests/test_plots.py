"""The plots, judged by the data that they draw."""

import io

import matplotlib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib import pyplot
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from sklearn.datasets import load_iris, make_moons

import optmodels as om
from optmodels import plots
from optmodels.kernels import Gaussian

rng = np.random.default_rng(0)
X = rng.normal(size=(60, 3))
y = X @ [3, -2, 0] + rng.normal(size=60)
x = X[:, :1]
MOONS, SIDE = make_moons(60, noise=0.2, random_state=0)
IRIS = load_iris().data[:, 1:3] - [3, 4]
SPECIES = load_iris().target_names[load_iris().target]
AWKWARD = ["cost $ in $", "_x", "$a\\b$"]


@pytest.fixture
def ax():
    return FigureCanvasAgg(Figure()).figure.subplots()


def drawn(ax, label):
    return [artist for artist in ax.get_children() if artist.get_label() == label]


def points(ax, label):
    (artist,) = drawn(ax, label)
    return artist.get_xydata() if hasattr(artist, "get_xydata") else artist.get_offsets().data


def contours(ax, label):
    return np.vstack([path.vertices for each in drawn(ax, label) for path in each.get_paths()])


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_a_path_draws_each_coefficient_in_order_of_the_parameter(ax):
    path = om.path(om.Ridge(X, y), lam=[10, 0.1, 1000, 1, 100])
    assert plots.path(path, ax) is ax
    order = np.argsort(path.values)
    for j in range(3):
        assert_array_equal(points(ax, f"x{j}"), np.c_[path.values, path.coefs[:, j]][order])


@pytest.mark.parametrize(
    ("grid", "scale"),
    [
        ([0.1, 1, 10, 100], "log"),
        ([0, 0.1, 1, 10, 100], "symlog"),
        (np.linspace(0, 100, 50), "linear"),
        ("knots", "linear"),
    ],
)
def test_the_axis_suits_the_grid(ax, grid, scale):
    assert plots.path(om.path(om.Lasso(X, y), lam=grid), ax).get_xscale() == scale


def test_a_wide_path_names_its_largest_curves_and_omits_its_zeros(ax):
    wide = np.random.default_rng(1).normal(size=(60, 3000))
    path = om.path(om.GLMNet(wide, 5 * wide[:, 2999] + y / 4, n_lams=20))
    plots.path(path, ax)
    rest = path.coefs.any(axis=0).sum() - 10
    assert legend(ax)[-2:] == ["x2999", f"{rest} more"]
    assert len(drawn(ax, f"{rest} more")[0].get_segments()) == rest


def test_a_path_of_several_classes(ax):
    path = om.path(om.GLMNet(IRIS, SPECIES, "multinomial"), lam=[0.01, 0.1])
    assert_array_equal(points(plots.path(path, ax), "x1: virginica")[:, 1], path.coefs[:, 1, 2])
    ax.clear()
    plots.path(path, ax, response="setosa")
    assert_array_equal(points(ax, "x1")[:, 1], path.coefs[:, 1, 0])
    ax.clear()
    pairs = om.path(om.SoftMarginSVM(IRIS, SPECIES), C=[0.1, 1])
    plots.path(pairs, ax)
    assert_array_equal(points(ax, "x0: virginica against setosa")[:, 1], pairs.coefs[:, 0, 1])


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_names_are_drawn_as_typed(ax, frame):
    table = frame(dict(zip(AWKWARD, X.T, strict=True)))
    plots.path(om.path(om.Ridge(table, y), lam=[1, 2]), ax)
    assert legend(ax) == AWKWARD
    ax.figure.savefig(io.BytesIO())  # As mathtext, the last name would not parse.

    ax.clear()
    table, labels = table[AWKWARD[::2]], np.where(y > 0, "_up", "$\\down$")
    plots.boundary(om.solve(om.SoftMarginSVM(table, labels)), table, labels, ax)
    assert [ax.get_xlabel(), ax.get_ylabel(), *legend(ax)[:2]] == [*AWKWARD[::2], "$\\down$", "_up"]
    ax.figure.savefig(io.BytesIO())


def test_a_label_can_be_replaced_by_a_formula(ax):
    plots.path(om.path(om.Ridge(X, y), lam=[1, 2]), ax)
    assert ax.set_xlabel(r"$\lambda$").get_parse_math()


def test_cross_validation_shows_bars_and_both_choices(ax):
    cv = om.cross_validate(om.Lasso(X, y), 5, lam=np.geomspace(0.1, 300, 12))
    line, _, (bars,) = plots.cross_validation(cv, ax).containers[0]
    assert_array_equal(line.get_xydata(), np.c_[cv.values, cv.mean])
    assert_allclose(np.array(bars.get_segments())[..., 1], np.c_[cv.mean - cv.se, cv.mean + cv.se])
    assert cv.best_index != cv.one_se_index
    for label, i in zip(legend(ax), (cv.best_index, cv.one_se_index), strict=True):
        assert_array_equal(points(ax, label), [[cv.values[i], cv.mean[i]]])


def test_cross_validation_over_two_parameters_has_a_curve_for_each_kernel(ax):
    kernels = [None, Gaussian(0.5), Gaussian(2.0)]
    cv = om.cross_validate(om.SoftMarginSVM(MOONS, SIDE), 3, C=[0.1, 10], kernel=kernels)
    plots.cross_validation(cv, ax)
    assert (ax.get_xlabel(), legend(ax)[:3]) == ("C", [f"kernel = {each}" for each in kernels])
    assert_array_equal([bars[0].get_ydata() for bars in ax.containers], cv.mean.reshape(2, 3).T)


def test_cross_validation_without_a_numeric_grid(ax):
    cv = om.cross_validate(om.Ridge(X, y, lam=1), 3, intercept=[True, False])
    ticks = plots.cross_validation(cv, ax).get_xticklabels()
    assert [tick.get_text() for tick in ticks] == ["True", "False"]
    ax.clear()
    cv = om.cross_validate(om.LeastSquares(X, y), 3)
    assert points(plots.cross_validation(cv, ax), "best")[0, 1] == cv.mean[0]


@pytest.mark.parametrize("kernel", [None, Gaussian(0.7)])
def test_the_boundary_and_margins_are_level_sets(ax, kernel):
    fit = om.solve(om.SoftMarginSVM(MOONS, SIDE, C=5, kernel=kernel))
    plots.boundary(fit, csr_array(MOONS), SIDE, ax)
    assert_allclose(fit.decision_function(contours(ax, "boundary")), 0, atol=1e-2)
    assert set(fit.decision_function(contours(ax, "margin")).round(1)) == {-1, 1}
    assert_array_equal(points(ax, "support vector"), MOONS[fit.support])
    assert_array_equal(points(ax, "1"), MOONS[SIDE == 1])


@pytest.mark.parametrize("rows", [slice(10), slice(None, None, -1)])
def test_other_rows_are_not_ringed(ax, rows):
    plots.boundary(om.solve(om.SoftMarginSVM(MOONS, SIDE)), MOONS[rows], SIDE[rows], ax)
    assert legend(ax) == ["0", "1", "boundary", "margin"]


@pytest.mark.parametrize("model", [om.SoftMarginSVM, om.CrammerSingerSVM])
def test_the_boundary_of_several_classes_is_where_the_prediction_changes(ax, model):
    fit = om.solve(model(IRIS, SPECIES))
    edge = contours(plots.boundary(fit, IRIS, SPECIES, ax), "boundary")
    around = [fit.predict(edge + step) for step in 0.03 * np.r_[np.eye(2), -np.eye(2)]]
    assert (np.array(around) != around[0]).any(axis=0).all()
    assert_array_equal(points(ax, "support vector"), IRIS[fit.support])


def test_a_one_class_boundary(ax):
    fit = om.solve(om.OneClassSVM(MOONS, nu=0.3, kernel=Gaussian(0.7)))
    plots.boundary(fit, MOONS, ax=ax)
    assert_allclose(fit.decision_function(contours(ax, "boundary")), 0, atol=1e-2)
    assert_array_equal(points(ax, "outside"), MOONS[fit.decision_function(MOONS) < -1e-6])
    assert legend(ax) == ["outside", "inside", "boundary", "support vector"]


@pytest.mark.parametrize(
    ("model", "response", "heights"),
    [
        (lambda *data: om.KernelRidge(*data, Gaussian(1.0), lam=1), y, y),
        (om.EpsilonSVR, y, y),
        (lambda *data: om.GLMNet(*data, "poisson", lam=0.01), abs(y), abs(y)),
        (lambda *data: om.GLMNet(*data, "binomial", lam=0.01), np.where(y > 0, "b", "a"), y > 0),
        (lambda *data: om.GLMNet(*data, "binomial", lam=0.01), np.c_[3 - SIDE, 1 + SIDE], None),
    ],
)
def test_one_column_gets_a_curve(ax, model, response, heights):
    fit = om.solve(model(x, response))
    curve = points(plots.fitted(fit, x, response, ax), "fitted")
    assert_allclose(curve[:, 1], fit.predict(curve[:, :1]))
    heights = (1 + SIDE) / 4 if heights is None else heights
    assert_array_equal(points(ax, "observed"), np.c_[x, heights])


def test_several_columns_get_fitted_against_observed(ax):
    table = pd.DataFrame({"a": X[:, 0], "kind": np.where(X[:, 1] > 0, "u", "v")})
    responses = pd.DataFrame({"up": y, "down": -y})
    fit = om.solve(om.LeastSquares(table, responses))
    plots.fitted(fit, table[["kind", "a"]], responses, ax)
    assert_allclose(points(ax, "down"), np.c_[-y, fit.predict(table)[:, 1]])


def test_an_offset_reaches_the_fitted_values(ax):
    fit = om.solve(om.GLMNet(x, y, lam=0.1, offset=X[:, 1]))
    plots.fitted(fit, x, y, ax, offset=X[:, 1])
    assert_allclose(points(ax, "rows")[:, 1], fit.predict(x, offset=X[:, 1]))


@pytest.mark.parametrize(("rows", "along"), [(x, None), (x ** [1, 2], "x0"), (X, None)])
def test_a_fan_has_a_curve_for_each_quantile(ax, rows, along):
    path = om.path(om.QuantileRegression(rows, y), tau=[0.9, 0.1, 0.5])
    plots.quantiles(path, rows, y, ax, along=along)
    across = path[2].predict(X) if rows is X else x[:, 0]
    assert legend(ax) == ["τ = 0.9", "τ = 0.5", "τ = 0.1"]
    assert_allclose(points(ax, "τ = 0.9"), np.c_[across, path[0].predict(rows)][across.argsort()])


def test_a_forecast_continues_the_series_that_it_is_given(ax):
    series = np.sin(0.3 * np.arange(900))
    fit = om.solve(om.AutoRegression(series[:200], 2))
    plots.forecast(fit, series, 5, ax)
    times = np.arange(900, 905)
    assert_allclose(points(ax, "forecast"), np.c_[times, np.sin(0.3 * times)], atol=1e-8)
    assert_allclose(points(ax, "one step ahead"), points(ax, "observed"), atol=1e-8)
    assert len(points(ax, "observed")) == 100


@pytest.mark.parametrize("zone", [None, "UTC"])
def test_a_forecast_carries_dates_on(ax, zone):
    dates = pd.date_range("2020-01-01", periods=63, freq="h")
    series = pd.Series(y, dates[:60].tz_localize(zone), name="heat")
    plots.forecast(om.solve(om.AutoRegression(y, 2)), series, 3, ax)
    assert_array_equal(drawn(ax, "forecast")[0].get_xdata(), dates[60:])
    assert ax.get_ylabel() == "heat"


def test_timings_mark_a_route_that_failed(ax):
    report = om.crosscheck(om.Ridge(X, y, budget=1), solvers=["clarabel", "osqp"])
    plots.timings(report, ax)
    assert_allclose([bar.get_width() for bar in ax.patches], [1e3 * r.seconds for r in report.rows])
    assert [tick.get_text() for tick in ax.get_yticklabels()] == [r.name for r in report.rows]
    assert [bool(bar.get_hatch()) for bar in ax.patches] == [False, False, True]


def test_a_new_figure_is_made_and_no_setting_is_changed():
    pyplot.close(pyplot.figure())  # The first figure settles the backend.
    before = dict(matplotlib.rcParams)
    ax = plots.fitted(om.solve(om.LeastSquares(X, y)), X, y)
    assert pyplot.get_fignums() == [ax.figure.number]
    pyplot.close(ax.figure)
    assert dict(matplotlib.rcParams) == before


def svm(rows=MOONS):
    return om.solve(om.SoftMarginSVM(rows, SIDE))


def ridge():
    return om.solve(om.Ridge(X, y, lam=1))


def fan():
    return om.path(om.QuantileRegression(X, y), tau=[0.5])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: plots.path(ridge()), r"om\.path"),
        (lambda: plots.path(fan(), ax="left"), "Axes"),
        (lambda: plots.path(fan(), response=1), "has one"),
        (lambda: plots.path(om.path(om.KernelRidge(X, y, Gaussian(1.0)), lam=[1])), "kernel"),
        (lambda: plots.path(om.path(om.AutoRegression(y, 1), order=[1, 2])), "order"),
        (lambda: plots.cross_validation(fan()), "cross_validate"),
        (lambda: plots.boundary(ridge(), X, y), "plots.fitted"),
        (lambda: plots.boundary(svm(X), X, SIDE), "two numeric columns"),
        (lambda: plots.boundary(svm(), MOONS), "y is needed"),
        (lambda: plots.boundary(svm(), MOONS, SIDE + 1), "label 2"),
        (lambda: plots.fitted(svm(), MOONS, SIDE), "plots.boundary"),
        (lambda: plots.fitted(ridge(), X, y[1:]), "59 rows"),
        (lambda: plots.fitted(ridge(), X, X), "predicts shape"),
        (lambda: plots.fitted(ridge(), pd.DataFrame(X), pd.Series(y)[::-1]), "order"),
        (lambda: plots.quantiles(om.path(om.Ridge(X, y), lam=[1]), X, y), "over tau"),
        (lambda: plots.quantiles(fan(), X, y, along="age"), "along"),
        (lambda: plots.forecast(ridge(), y, 3), "AutoRegression"),
        (lambda: plots.forecast(om.solve(om.AutoRegression(y, 1)), y, 0), "steps"),
        (lambda: plots.timings(ridge()), "crosscheck"),
    ],
)
def test_bad_input_is_named_and_opens_no_figure(call, message):
    with pytest.raises(om.InputError, match=message):
        call()
    assert not pyplot.get_fignums()


@pytest.mark.parametrize(
    "times",
    [
        pd.date_range("2020", periods=63, freq="MS"),
        pd.DatetimeIndex(pd.bdate_range("2020", periods=63).tolist()),
        pd.period_range("2020", periods=63, freq="Q"),
        pd.date_range("2020-03-28", periods=63, freq="h", tz="Europe/Paris"),
        pd.Index(1990 + np.arange(63) / 4),
    ],
    ids=["months", "working days", "quarters", "summer time", "years"],
)
def test_a_forecast_carries_a_calendar_on(ax, times):
    series = pd.DataFrame({"heat": y}, times[:60])
    plots.forecast(om.solve(om.AutoRegression(series, 2)), series, 3, ax)
    times = times.to_timestamp() if isinstance(times, pd.PeriodIndex) else times
    times = times.tz_localize(None) if isinstance(times, pd.DatetimeIndex) else times
    assert_array_equal(drawn(ax, "forecast")[0].get_xdata(), times[60:])
    assert ax.get_ylabel() == "heat"


def test_irregular_dates_give_way_to_positions(ax):
    series = pd.Series(y, pd.to_datetime(np.arange(60) ** 2, unit="D"))
    plots.forecast(om.solve(om.AutoRegression(series, 2)), series, 2, ax)
    assert_array_equal(points(ax, "forecast")[:, 0], [60, 61])


def test_fitted_finds_responses_by_name(ax):
    Y = pd.DataFrame({"up": y, "down": -y})
    fit = om.solve(om.LeastSquares(X, Y))
    plots.fitted(fit, X, Y[["down", "up"]], ax)
    assert_allclose(points(ax, "up"), np.c_[y, fit.predict(X)[:, 0]])


def test_an_empty_name_stays_empty(ax):
    frame = pd.DataFrame(MOONS, columns=["", "b"])
    assert legend(plots.path(om.path(om.Lasso(frame, y)), ax)) == ["", "b"]
    assert legend(plots.fitted(om.solve(om.Ridge(x, frame, 1)), x, frame, ax)) == ["", "b"]
    labels = np.array(["", "b"])[SIDE]
    fit = om.solve(om.SoftMarginSVM(MOONS, labels))
    assert legend(plots.boundary(fit, MOONS, labels, ax))[:2] == ["", "b"]
