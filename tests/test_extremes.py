"""One row, exact fits, and penalties of nothing or of everything, over all the models."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import optmodels as om
from tests import problems
from tests.catalogue import MODELS
from tests.objectives import evaluate
from tests.support import assert_close, regression, values
from tests.verdicts import SOUND, verdict

NUMERIC = [name for name, entry in MODELS.items() if entry.numeric]
# Each model's penalty, and values of it that leave the loss alone and only the intercept.
PENALTIES = {
    **dict.fromkeys(["ridge", "lasso", "gaussian", "mgaussian"], ("lam", 0, 1e30)),
    **dict.fromkeys(["ridge budget", "lasso budget"], ("budget", 1e30, 0)),
    "non-negative": ("ridge", 0, 1e30),
}


@pytest.mark.parametrize("name", NUMERIC)
@pytest.mark.parametrize("copies", [1, 5])
def test_one_row_is_fitted_by_the_intercept(name, copies):
    entry = MODELS[name]
    X, y = (np.repeat(A[:1], copies, axis=0) for A in entry.data(0))
    fit = om.solve(entry(X, y))
    tube = getattr(fit, "epsilon", 0)
    assert_allclose(fit.predict(X), y, rtol=entry.tol, atol=tube)


@pytest.mark.parametrize("name", [name for name in MODELS if name not in NUMERIC])
def test_one_row_of_labels_counts_or_times(name):
    entry = MODELS[name]
    X, y = (A[:1] for A in entry.data(0))
    if name in ("poisson", "cox", "one class"):
        expected = np.log(y) if name == "poisson" else [0]
        assert_allclose(values(om.solve(entry(X, y)), X), expected, atol=1e-9)
    else:
        with pytest.raises(om.InputError, match="class"):
            om.solve(entry(X, y))


@pytest.mark.parametrize("name", NUMERIC)
@pytest.mark.parametrize("level", [0, 7.1])
def test_a_constant_y(name, level):
    entry = MODELS[name]
    X, y = entry.data(1)
    model = entry(X, y := np.full_like(y, level))
    fit = om.solve(model.replace(equality=None) if name == "constrained" else model)
    assert_allclose(fit.predict(X), y, rtol=0, atol=10 * entry.tol + getattr(fit, "epsilon", 0))


@pytest.mark.parametrize("name", PENALTIES)
@pytest.mark.parametrize("shape", [(30, 4), (30, 1), (8, 20)])
def test_squared_loss_at_both_ends_of_the_penalty(name, shape):
    entry, (parameter, none, enormous) = MODELS[name], PENALTIES[name]
    X = regression(2, *shape)[0]
    y = entry.response(X @ np.arange(1, shape[1] + 1) - 3)
    y = np.c_[y[:, 0], -y[:, 0]] if y.ndim == 2 else y
    model = entry(X, y)
    assert_close(om.solve(model.replace(**{parameter: none})).predict(X), y)
    flat = om.solve(model.replace(**{parameter: enormous}))
    assert_close(flat.predict(X), np.broadcast_to(y.mean(axis=0), y.shape))


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("least squares", {}),
        ("weighted", {}),
        ("quantile", {}),
        ("polynomial ridge", {"lam": 0}),
        ("kernel ridge", {"lam": 0}),
        ("kernel machine", {"lam": 1e-6}),
        ("svr", {"C": 1e9, "epsilon": 0}),
        ("nu svr", {"C": 1e5}),
        ("nu svr", {"C": 1e9}),
    ],
)
@pytest.mark.parametrize("shape", [(20, 4), (8, 20)])
def test_exact_fits(name, options, shape):
    X = regression(3, *shape)[0]
    y = X @ np.arange(shape[1]) + 5
    assert_close(om.solve(MODELS[name](X, y).replace(**options)).predict(X), y, 1e-6)


@pytest.mark.parametrize(
    ("name", "options", "constant"),
    [
        ("kernel ridge", {"lam": 1e30}, np.mean),
        ("polynomial ridge", {"lam": 1e30}, np.mean),
        ("kernel machine", {"lam": 1e30}, np.median),
        ("quantile", {"lam": 1e9, "tau": 0.5}, np.median),
        ("quantile", {"lam": 1e30, "tau": 0.5}, np.median),
        ("svr", {"C": 1e-30, "epsilon": 0}, np.median),
        ("nu svr", {"C": 1e-30, "nu": 1}, np.median),
        ("binomial", {"lam": 1e30}, lambda y: np.log(np.mean(y > 0) / np.mean(y < 0))),
        ("poisson", {"lam": 1e30}, lambda y: np.log(y.mean())),
        ("multinomial", {"lam": 1e30}, lambda y: np.zeros(3)),
        ("cox", {"lam": 1e30}, lambda y: 0),
        *(
            (name, {"C": 1e-30}, lambda y: np.sign(y.sum()))
            for name in ("linear svm", "kernel svm")
        ),
        ("penalised bias", {"C": 1e-30}, lambda y: 0),
        ("crammer singer", {"C": 1e-30}, lambda y: np.zeros(3)),
    ],
)
def test_an_enormous_penalty_leaves_the_best_constant(name, options, constant):
    X, y = MODELS[name].data(4, 33)
    f = values(om.solve(MODELS[name](X, y).replace(**options)), X)
    assert_allclose(
        f, np.broadcast_to(constant(y), f.shape), atol=1e-4 * (name == "kernel machine") + 1e-9
    )


@pytest.mark.parametrize("family", problems.FAMILIES[1:5])
def test_no_penalty_has_an_optimum_only_if_nothing_separates(family):
    entry = MODELS[family]
    X, y = entry.data(5, 90, 2)
    model = entry(X, y).replace(lam=0)
    fit, near = om.solve(model), om.solve(model.replace(lam=1e-9))
    assert evaluate(model, fit).objective == pytest.approx(near.objective, rel=1e-6)
    X, y = entry.data(5, 9, 12)
    with pytest.raises(om.UnboundedError):
        om.solve(entry(X, y * (np.arange(9) > 0) if family == "poisson" else y).replace(lam=0))


@pytest.mark.parametrize("kernel", [None, om.kernels.Gaussian()])
def test_an_enormous_c_is_the_hard_margin(kernel):
    X, y = MODELS["linear svm"].data(6, 10, 12)
    soft, hard = om.solve(om.SoftMarginSVM(X, y, 1e30, kernel)), om.HardMarginSVM(X, y, kernel)
    assert_close(values(soft, X), values(om.solve(hard), X), 1e-7)


@pytest.mark.parametrize(
    ("name", "seed"),
    [
        ("weighted", 170),
        ("weighted", 450),
        ("gaussian", 207),
        ("equations", 549),
        ("mgaussian", 5230),
        ("gaussian", 5463),
        ("nu svr", 5169),
        ("constrained", 9289),
    ],
)
def test_generated_problems_that_are_decided_by_rounding(name, seed):
    assert verdict(name, seed, True)[0] in SOUND
