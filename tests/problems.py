"""Seeded random problems of the kinds that break solvers."""

from functools import partial

import cvxpy as cp
import numpy as np
from scipy import sparse

import optmodels as om
from optmodels.arrays import dense

KINDS = ["plain", "scales", "offsets", "duplicates", "constant", "integers", "correlated", "exact"]


def data(seed, kind=None):
    """X, y and sample weights (or None)."""
    rng = np.random.default_rng(seed)
    kind = kind or KINDS[seed % len(KINDS)]
    n, p = (
        rng.choice([2, 5, 12, 40, 150]),
        rng.choice([1, 2, 5, 12, 30, 140], p=[0.19] * 5 + [0.05]),
    )
    X = rng.normal(size=(n, p))
    if kind == "integers":
        X = rng.integers(0, 3, size=(n, p)).astype(float)
    if kind == "correlated":
        X = X[:, :1] + 10.0 ** -rng.uniform(0, 4) * X
    if kind == "duplicates":
        X = X[:, rng.integers(0, p, p)] * rng.choice([1, 1, -1, 3], p)
    if kind == "constant":
        X[:, rng.integers(p)] = rng.choice([0, 1, 0.1])
    y = X @ (rng.normal(size=p) * (rng.random(p) < 0.6)) + (kind != "exact") * rng.normal(size=n)
    if kind == "integers":
        y = y.round()
    if kind == "scales":
        X = X * 10.0 ** rng.uniform(-9, 9, rng.choice([1, p]))
        y = y * 10.0 ** rng.uniform(-9, 9)
    if kind == "offsets":
        X, y = X + 10.0 ** rng.uniform(0, 9, p), y + 10.0 ** rng.uniform(0, 9)
    weights = None
    if rng.random() < 0.3:
        weights = rng.integers(0, 4, n).astype(float)
        weights[:2] = 1
    X = [X, np.asfortranarray(X), sparse.csr_array(X)][rng.integers(3)]
    return X, y, weights


def two_classes(y):
    labels = (y > np.median(y)).astype(int)
    labels[:2] = 0, 1
    return labels


def model(name, seed):
    X, y, weights = data(seed)
    rng = np.random.default_rng([seed, 1])
    intercept = bool(rng.integers(2)) or KINDS[seed % len(KINDS)] == "offsets"
    return MODELS[name](X, y, rng, {"sample_weight": weights}, {"intercept": intercept})


def _lasso_scale(X, y, common, linear):
    return om.solve(om.Lasso(X, y, budget=0, **common, **linear)).lam


def _least_squares(X, y, common, linear):
    return om.solve(om.LeastSquares(X, y, **common, **linear)).coef


def _kernel(X, rng):
    if rng.random() < 0.7:
        return om.kernels.Gaussian()
    return om.kernels.Polynomial(int(rng.integers(2, 4)), a1=1 / (1e-30 + abs(X).max() ** 2))


def _any_kernel(X, rng):
    return None if rng.random() < 0.5 else om.kernels.Gaussian()


def _low_rank(X, rng):
    return om.kernels.Nystroem(_kernel(X, rng), rng.choice([1, 4, 20, 200]), rng.integers(9))


def _price(y, rng):
    return (y.std() or 1) * 10 ** rng.uniform(-2, 3)


def _constrained(X, y, rng, common, linear):
    """A random mix of constraints around a point that meets them."""
    p = X.shape[1]
    scale = np.abs(_least_squares(X, y, common, linear)).mean() or 1.0
    point = scale * rng.normal(size=p) * (rng.random(p) < 0.7)
    C, G = rng.integers(-1, 3, (2, p)), rng.normal(size=(rng.integers(1, 2 * p + 1), p))
    options = {
        "equality": (C[[0, 1, 0]], C[[0, 1, 0]] @ point),
        "inequality": (G, G @ point + scale * rng.random(len(G)) * (rng.random(len(G)) < 0.8)),
        "lower": np.minimum(point, 0) if rng.random() < 0.5 else point.min(),
        "upper": point + scale * rng.random(p),
        "l1_budget": np.abs(point).sum() * rng.choice([1, 1.2]),
        "ridge": 10 ** rng.uniform(-3, 2),
    }
    chosen = {name: value for name, value in options.items() if rng.random() < 0.45}
    return om.ConstrainedLeastSquares(X, y, **chosen, **common, **linear)


def _glm(family, X, y, rng, common, linear):
    n, p = X.shape
    z = (y - y.mean()) / (y.std() or 1)
    classes = np.digitize(z + rng.normal(size=n), [-0.5, 0.5])
    classes[:2] = 0, 1
    if common["sample_weight"] is not None:
        common["sample_weight"][classes == 2] += 1
    response = {
        "gaussian": y,
        "binomial": two_classes(y),
        "poisson": rng.poisson(np.exp(z + rng.uniform(-1, 6))) + (np.arange(n) == 0),
        "multinomial": classes,
        "cox": np.c_[
            np.round(rng.exponential(np.exp(-z)), 1), (rng.random(n) < 0.7) | (np.arange(n) == 0)
        ],
        "mgaussian": np.c_[y, y[::-1] + y, rng.normal(size=n)],
    }[family]
    options = {
        "l1_ratio": rng.choice([0, 0.3, 0.9]),
        "standardize": False,
        "penalty_factor": np.r_[rng.choice([0, 1, 3], p - 1, p=[0.1, 0.6, 0.3]), 1],
        "lower": rng.choice([0, -0.1]),
        "upper": 0.3,
        "grouped": family == "multinomial",
    }
    chosen = {name: value for name, value in options.items() if rng.random() < 0.3}
    model = om.GLMNet(X, response, family, n_lams=1, **chosen, **common, **linear)
    try:
        top = om.path(model).values[0]
    except om.UnboundedError:  # the unpenalised columns separate some rows, under any lam
        top = 1.0
    return model.replace(lam=top * 10 ** rng.uniform(-3.5, 0.1), n_lams=100)


def _conflicting(X, y, rng, common, linear):
    """Constraints that can be met, and one more that contradicts a sum of them."""
    p = X.shape[1]
    G, scale = rng.normal(size=(rng.integers(1, p + 2), p)), 10 ** rng.uniform(-6, 6)
    h, mix = scale * rng.random(len(G)), rng.integers(1, 4, len(G))
    beyond = -mix @ h * (1 + 10 ** rng.uniform(-5, 0))
    return om.ConstrainedLeastSquares(
        X, y, inequality=(np.r_[G, [-mix @ G]], np.r_[h, beyond]), **common, **linear
    )


def _weighted(X, y, rng, common, linear):
    n = len(y)
    if rng.random() < 0.5:
        return om.WeightedLeastSquares(X, y, 10 ** rng.uniform(-4, 4, n), **common, **linear)
    W = rng.normal(size=(rng.choice([n // 2, n, n + 3]), n))
    return om.WeightedLeastSquares(X, y, W, **linear)


def _nu_svm(X, y, rng, common, linear):
    model = om.NuSVM(X, two_classes(y), 1e-3, _any_kernel(X, rng), **common)
    return model.replace(nu=model.largest_nu * rng.choice([0.1, 0.5, 0.9, 1]))


def _autoregression(X, y, rng, common, linear):
    series = y if rng.random() < 0.5 else np.cumsum(dense(X)[:, 0])
    order = rng.integers(1, min(len(y), 8))
    if (weights := common["sample_weight"]) is not None:
        weights[-1] = 1
    kernel = _kernel(series, rng) if rng.random() < 0.5 else None
    lam = 10 ** rng.uniform(-6, 2) * (kernel is not None or rng.random() < 0.5)
    return om.AutoRegression(series, order, lam, kernel, **common, **linear)


def absolute(f, y):
    return cp.abs(f - y)


def squared(f, y):
    return cp.square(f - y)


def logistic(f, y):
    return cp.logistic(-cp.multiply(y, f))


def _kernel_machine(X, y, rng, common, linear):
    loss = [absolute, squared, logistic][rng.integers(3)]
    y = 2 * two_classes(y) - 1 if loss is logistic else y
    model = om.KernelMachine(X, y, _any_kernel(X, rng), loss=loss, **common, **linear)
    return model.replace(lam=rng.choice(model.default_grid()["lam"]))


FAMILIES = ["gaussian", "binomial", "poisson", "multinomial", "cox", "mgaussian"]
MODELS = {
    **{family: partial(_glm, family) for family in FAMILIES},
    "constrained": _constrained,
    "minimum norm": lambda X, y, rng, w, i: om.MinimumNorm(X, X @ rng.normal(size=X.shape[1])),
    "kernel ridge": lambda X, y, rng, w, i: om.KernelRidge(
        X, y, _kernel(X, rng), 10 ** rng.uniform(-7, 2), **w, **i
    ),
    "least squares": lambda X, y, rng, w, i: om.LeastSquares(X, y, **w, **i),
    "ridge": lambda X, y, rng, w, i: om.Ridge(X, y, 10 ** rng.uniform(-6, 4), **w, **i),
    "ridge budget": lambda X, y, rng, w, i: om.Ridge(
        X, y, budget=(_least_squares(X, y, w, i) ** 2).sum() * 10 ** rng.uniform(-3, 0.5), **w, **i
    ),
    "lasso": lambda X, y, rng, w, i: om.Lasso(
        X, y, _lasso_scale(X, y, w, i) * 10 ** rng.uniform(-6, 0.2), **w, **i
    ),
    "lasso budget": lambda X, y, rng, w, i: om.Lasso(
        X, y, budget=np.abs(_least_squares(X, y, w, i)).sum() * 10 ** rng.uniform(-2, 0.3), **w, **i
    ),
    "linear svm": lambda X, y, rng, w, i: om.SoftMarginSVM(
        X, two_classes(y), 10 ** rng.uniform(-3, 4), **w
    ),
    "svr": lambda X, y, rng, w, i: om.EpsilonSVR(
        X, y, _price(y, rng), y.std() * rng.choice([0, 0.1, 1]), _any_kernel(X, rng), **w
    ),
    "nu svr": lambda X, y, rng, w, i: om.NuSVR(
        X, y, _price(y, rng), rng.choice([0.1, 0.5, 1]), _any_kernel(X, rng), **w
    ),
    "one class": lambda X, y, rng, w, i: om.OneClassSVM(
        X, rng.choice([0.05, 0.5, 1]), om.kernels.Gaussian(), **w
    ),
    "crammer singer": lambda X, y, rng, w, i: om.CrammerSingerSVM(
        X,
        two_classes(y) + 2 * (y > y[:2].max()),
        10 ** rng.uniform(-2, 2),
        om.kernels.Gaussian(),
        **w,
    ),
    "penalised bias": lambda X, y, rng, w, i: om.SoftMarginSVM(
        X, two_classes(y), 10 ** rng.uniform(-3, 4), _kernel(X, rng), bias="penalized", **w
    ),
    "quantile": lambda X, y, rng, w, i: om.QuantileRegression(
        X, y, rng.choice([1e-3, 0.25, 0.5, 0.9]), **w, **i
    ),
    "penalised quantile": lambda X, y, rng, w, i: om.QuantileRegression(
        X,
        y,
        rng.choice([0.01, 0.5, 0.75]),
        om.QuantileRegression(X, y, **w, **i).default_grid()["lam"][0] * 10 ** rng.uniform(-4, 0.2),
        **w,
        **i,
    ),
    "hard margin": lambda X, y, rng, w, i: om.HardMarginSVM(X, two_classes(y), **w),
    "kernel svm": lambda X, y, rng, w, i: om.SoftMarginSVM(
        X, two_classes(y), 10 ** rng.uniform(-3, 5), _kernel(X, rng), **w
    ),
    "nystroem ridge": lambda X, y, rng, w, i: om.KernelRidge(
        X, y, _low_rank(X, rng), 10 ** rng.uniform(-7, 2), **w, **i
    ),
    "nystroem svm": lambda X, y, rng, w, i: om.SoftMarginSVM(
        X, two_classes(y), 10 ** rng.uniform(-3, 5), _low_rank(X, rng), **w
    ),
    "kernel hard margin": lambda X, y, rng, w, i: om.HardMarginSVM(
        X, two_classes(y), _kernel(X, rng), **w
    ),
    "conflict": _conflicting,
    "equations": lambda X, y, rng, w, i: om.MinimumNorm(X, y),
    "weighted": _weighted,
    "nu svm": _nu_svm,
    "autoregression": _autoregression,
    "kernel machine": _kernel_machine,
    "polynomial ridge": lambda X, y, rng, w, i: om.KernelRidge(
        X, y, om.kernels.Polynomial(rng.integers(2, 4)), 10 ** rng.uniform(-3, 2), **w, **i
    ),
}
