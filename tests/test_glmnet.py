"""GLMNet beyond the stored cases: hard inputs, options, engines and shortcuts."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import linear_model

import optmodels as om
from optmodels.selection import scoring
from optmodels.solvers import pathwise
from tests import problems
from tests.problems import FAMILIES
from tests.support import CONIC, assert_close, every_route, regression

conic_routes = pytest.mark.parametrize("solver", [None, *CONIC])
every_family = pytest.mark.parametrize("family", FAMILIES)


def sample(family, n=80, p=6, seed=0):
    X, y = regression(seed, n, p)
    z, rng = (y - y.mean()) / y.std(), np.random.default_rng(seed + 1)
    noisy = z + rng.normal(size=n)
    return X, {
        "gaussian": y,
        "binomial": 1 * (noisy > 0),
        "poisson": rng.poisson(np.exp(z)),
        "multinomial": np.digitize(noisy, [-1, 0, 1]),
        "cox": np.c_[rng.exponential(np.exp(-z)).round(1), rng.random(n) < 0.7],
        "mgaussian": np.c_[y, noisy],
    }[family]


@every_route
def test_an_unpenalised_column(solver):
    a, b = np.array([1.0, 1, -1, -1]), np.array([1.0, -1, 1, -1])
    fit = om.solve(om.GLMNet(np.c_[a, b], 2 * a + b, lam=0.125, penalty_factor=[0, 1]), solver)
    assert_close(fit.coef, [2, 0.75], 1e-5 if solver else 1e-14)


@conic_routes
def test_a_logistic_fit_in_small_units(solver):
    X, y = 1e-4 * np.repeat([-1, 1], 4)[:, None], [0, 0, 0, 1, 0, 1, 1, 1]
    fit = om.solve(om.GLMNet(X, y, family="binomial", lam=0), solver)
    assert_close(fit.coef, [1e4 * np.log(3)], 1e-5 if solver else 1e-9)


@conic_routes
@pytest.mark.parametrize(
    ("family", "x", "y"),
    [
        ("binomial", [-2, -1, 1, 2], [0, 0, 1, 1]),
        ("binomial", [-1e-9, 0, 0, 1e-9], [0, 0, 1, 1]),
        ("poisson", [0, 0, 1, 1], [2, 3, 0, 0]),
        ("multinomial", [0, 0, 0, 1], [0, 1, 2, 2]),
        ("cox", [4, 3, 2, 1], [[1, 1], [2, 1], [3, 0], [4, 1]]),
    ],
)
def test_separation(family, x, y, solver):
    model = om.GLMNet(np.c_[x], y, family, lam=0)
    with pytest.raises(om.UnboundedError, match=r"columns \[0\]"):
        om.solve(model, solver)
    assert om.solve(model.replace(lam=0.01), solver).certificate.ok
    assert om.solve(model.replace(lower=-1, upper=1)).certificate.ok


def test_one_separated_row_among_many():
    X, y = sample("binomial", 20000, 3)
    assert om.solve(om.GLMNet(X, y, "binomial", 0)).certificate.ok
    model = om.GLMNet(
        np.c_[X, np.arange(20000) == 7], y, "binomial", 0.01, penalty_factor=[1, 1, 1, 0]
    )
    with pytest.raises(om.UnboundedError) as caught:
        om.solve(model)
    assert np.array_equal(np.sign(caught.value.witness), [0, 0, 0, 2 * y[7] - 1])


@every_family
def test_the_certificate_rejects_perturbed_answers_and_bounds_the_optimum(family):
    model = om.GLMNet(*sample(family), family, 0.02, l1_ratio=0.8, upper=0.3)
    fit, rng = om.solve(model), np.random.default_rng(0)
    assert om.certify(model, fit.coef, fit.intercept).ok
    assert om.certify(model, fit.coef).ok
    for size in (1e-3, 1e-1, 1):
        moved = np.minimum(fit.coef + size * rng.normal(size=fit.coef.shape), 0.3)
        certificate = om.certify(model, moved, fit.intercept)
        assert not certificate.ok
        assert certificate.bound <= fit.objective + 1e-12
    assert not om.certify(model, om.solve(model.replace(upper=None)).coef + 0.3).ok


@every_family
def test_weights_storage_and_units_change_nothing(family):
    X, y = sample(family)
    weights, units = np.arange(80) % 3, 10.0 ** np.linspace(-9, 9, 6)
    rows = np.repeat(np.arange(80), weights)
    plain = om.solve(om.GLMNet(X[rows], y[rows], family, 0.02))
    other = om.solve(
        om.GLMNet(sparse.csc_array((X + 1e5) * units), y, family, 0.02, sample_weight=weights)
    )
    assert_close((other.coef.T * units).T, plain.coef, 1e-7)


@every_family
@pytest.mark.parametrize("store", [np.array, sparse.csr_array])
def test_wide_paths_agree_between_engines_and_with_a_twin(family, store, monkeypatch):
    X, y = sample(family, 60, 300)
    model = om.GLMNet(store(X * (np.abs(X) > 1)), y, family, n_lams=30, lam_min_ratio=0.05)
    path = om.path(model)
    assert path[-1].objective == pytest.approx(
        om.solve(model.replace(lam=path.values[-1]), "clarabel").objective, rel=2e-6
    )
    monkeypatch.setattr(pathwise, "LARGE", 0)
    monkeypatch.setattr(pathwise, "CROWDED", 0)
    monkeypatch.setattr(pathwise, "sweeps_worth", lambda *given: np.inf)
    descended = om.path(model, lam=path.values)
    assert descended[-1].solver == "coordinate descent"
    assert_allclose(
        [fit.objective for fit in descended], [fit.objective for fit in path], rtol=2e-6
    )


@pytest.mark.parametrize("shape", [(30, 150), (200, 12)])
@pytest.mark.parametrize("store", [np.array, sparse.csr_array])
@pytest.mark.parametrize("l1_ratio", [1, 0.9])
def test_grouped_fits_on_nearly_dependent_columns_need_no_twin(shape, store, l1_ratio):
    rng, (n, p) = np.random.default_rng(0), shape
    X = rng.normal(size=(n, 1)) + 1e-2 * rng.normal(size=shape)
    X[:, 3] = X[:, 2]
    Y = X[:, :8] @ rng.normal(size=(8, 3)) + rng.normal(size=(n, 3))
    options = {"penalty_factor": np.arange(p) % 150 > 0, "sample_weight": np.arange(n) % 3}
    model = om.GLMNet(store(X), Y, "mgaussian", l1_ratio=l1_ratio, n_lams=20, **options)
    path = om.path(model)
    twin = om.solve(model.replace(lam=path.values[-1]), "clarabel")
    for fit in (path[-1], path.at(path.values[-1])):
        assert fit.solver in ("Newton on the group norms", "coordinate descent")
        assert fit.objective == pytest.approx(twin.objective, rel=2e-6)
    assert om.path(model, lam=[*path.values, 0])[-1].certificate.ok


def test_unpenalised_columns_that_fit_exactly_under_a_tiny_penalty():
    fit = om.solve(problems.model("poisson", 293))
    assert fit.df == 1


def test_descent_gives_way_on_correlated_responses():
    X, y = sample("mgaussian", 60, 300)
    path = om.path(om.GLMNet(X + 3 * X[:, :1], y, "mgaussian", n_lams=30, lam_min_ratio=1e-3))
    assert path[-1].solver == "Newton on the group norms"


def test_sparse_data_is_never_filled_in():
    X = sparse.random_array((5000, 20000), density=1e-3, rng=0, format="csr")
    model = om.GLMNet(X, X[:, :200].sum(axis=1) > 0, "binomial", n_lams=5, lam_min_ratio=0.7)
    om.path(model)
    tracemalloc.start()
    om.path(model)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 5000 * 20000 / 20


def test_the_conversions_from_scikit_learn():
    def check(peer, family, **options):
        X, y = sample(family)
        fit = om.solve(om.GLMNet(X, y, family, standardize=False, **options))
        assert_close(fit.coef.T, peer.fit(X, y).coef_.reshape(fit.coef.T.shape), 1e-6)

    t = 0.1 * 0.3 + 0.1 * 0.7 * sample("gaussian")[1].std()
    check(
        linear_model.ElasticNet(0.1, l1_ratio=0.3, tol=1e-12), "gaussian", lam=t, l1_ratio=0.03 / t
    )
    check(linear_model.LogisticRegression(C=2, tol=1e-12), "binomial", lam=1 / 160, l1_ratio=0)
    check(linear_model.PoissonRegressor(alpha=0.1, tol=1e-12), "poisson", lam=0.1, l1_ratio=0)
    check(linear_model.MultiTaskLasso(0.1, tol=1e-12), "mgaussian", lam=0.1)


def test_predictions():
    X, y = sample("binomial")
    offset, names = X[:, 0] ** 2 / 4, np.array(["ill", "well"])[y]
    fit = pickle.loads(pickle.dumps(om.solve(om.GLMNet(X, names, "binomial", 0.01, offset=offset))))
    link = X @ fit.coef + fit.intercept + offset
    chance = 1 / (1 + np.exp(-link))
    assert_close(fit.predict(X, "link", offset=offset), link)
    assert_close(fit.predict(X, offset=offset), chance)
    assert_close(fit.predict(X, "probability", offset=offset), np.c_[1 - chance, chance])
    assert np.array_equal(fit.predict(X, "class", offset=offset) == "well", link > 0)
    with pytest.raises(om.InputError, match="fitted with an offset"):
        fit.predict(X)


def test_counts_and_shares_are_repeated_rows():
    X, counts = [[0], [1], [2]], np.array([[3, 1], [2, 2], [1, 5]])
    rows = np.repeat([0, 0, 1, 1, 2, 2], counts.ravel()), np.repeat([0, 1] * 3, counts.ravel())
    expected = om.solve(om.GLMNet(rows[0][:, None], rows[1], "binomial", 0.05)).coef
    totals = counts.sum(axis=1)
    assert_close(om.solve(om.GLMNet(X, counts, "binomial", 0.05)).coef, expected, 1e-8)
    assert_close(
        om.solve(om.GLMNet(X, counts[:, 1] / totals, "binomial", 0.05, sample_weight=totals)).coef,
        expected,
        1e-8,
    )


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_caps_exclusions_and_saturation(family):
    X, y = sample(family, 40, 100)
    frame = pd.DataFrame(X).add_prefix("x")
    model = om.GLMNet(frame, y, family, exclude=["x0", "x2"], lam_min_ratio=1e-5)
    whole, capped = om.path(model), om.path(model.replace(max_variables=5))
    assert not whole.coefs[:, [0, 2]].any()
    assert "saturated" in str(whole)
    assert whole.deviance_explained[-2] <= 0.999 < whole.deviance_explained[-1]
    assert capped.df.max() <= 5 < whole.df[len(capped)]
    assert "max_variables" in capped.note
    assert om.path(model.replace(max_ever_active=8)).coefs.any(axis=0).sum() <= 8
    assert np.array_equal(
        om.cross_validate(model.replace(max_variables=5), 4).values, capped.values
    )


@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("kind", ["lasso", "ridge", "gaussian", "mgaussian"])
def test_condensed_folds_match_refitting(kind, intercept, monkeypatch):
    X, y = sample("mgaussian" if kind == "mgaussian" else "gaussian", 9000, 8)
    X = np.c_[X, X[:, 0], np.arange(9000) % 5 == 0] + 1e7 * intercept
    X[0, 1] += 1e6  # subtracting this row's fold from the total would leave nothing of the column
    options = {"sample_weight": np.arange(9000) % 4 + 0.5, "intercept": intercept}
    if kind in FAMILIES:
        model, lams = om.GLMNet(X, y, kind, l1_ratio=0.9, offset=np.cos(y), **options), [0.3, 0.001]
    else:
        model, lams = {"lasso": om.Lasso, "ridge": om.Ridge}[kind](X, y, **options), [3000, 10]
    folds, used, pooled = np.arange(9000) % 5, [], scoring.Scatter.pooled
    monkeypatch.setattr(scoring.Scatter, "pooled", lambda parts: used.append(1) or pooled(parts))
    quick = om.cross_validate(model, folds, lam=lams, tol=1e-10)
    monkeypatch.setattr(scoring, "TALL", np.inf)
    assert_allclose(
        quick.mean, om.cross_validate(model, folds, lam=lams, tol=1e-10).mean, rtol=1e-7
    )
    assert len(used) == 5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"family": "gamma"}, "family must be one of"),
        ({"l1_ratio": 2}, "l1_ratio must be between"),
        ({"family": "poisson"}, "y is negative"),
        ({"family": "binomial"}, "neither labels nor shares"),
        ({"family": "multinomial"}, "no class labels"),
        ({"family": "cox"}, r"\(time, status\)"),
        ({"lower": 1}, "lower must be ≤ 0"),
        ({"upper": [1, 2]}, "upper must be one number or 6"),
        ({"penalty_factor": [-1] * 6}, "penalty_factor must hold"),
        ({"exclude": [6]}, "exclude must list"),
        ({"offset": np.ones((80, 2))}, "offset needs 1 columns"),
        ({"grouped": True}, "grouped applies to"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(om.InputError, match=message):
        om.GLMNet(*sample("gaussian"), **options)
