"""LASSO fits, paths and cross-validation beside glmnet, adelie, scikit-learn, skglm and celer."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse, special
from sklearn import datasets, linear_model

import optmodels as om
from benchmarks import data, external
from benchmarks.harness import Workload
from benchmarks.least_squares import fitter, line, ridge_objective


def _loss(family: str, y: Any, eta: Any) -> float:
    if family in ("gaussian", "mgaussian"):
        return np.sum((y.reshape(eta.shape) - eta) ** 2) / 2
    if family == "multinomial":
        return np.sum(special.logsumexp(eta, axis=1) - eta[np.arange(len(y)), y])
    eta = eta[:, 0]
    if family == "cox":  # no two times are tied
        order = np.argsort(-y[:, 0])
        return y[order, 1] @ (np.logaddexp.accumulate(eta[order]) - eta[order])
    return np.sum((np.logaddexp(0, eta) if family == "binomial" else np.exp(eta)) - y * eta)


def _path_objective(X: Any, y: Any, family: str, l1_ratio: float, lams: Any, answer: Any) -> float:
    """glmnet's objective, summed over the grid; NaN if a peer gave up before its end."""
    n, p = X.shape
    K = {"multinomial": y.max() + 1, "mgaussian": y.shape[-1]}.get(family, 1)
    if isinstance(answer, np.ndarray):
        rows = answer.reshape(-1, K * (p + 1))
        coefs, intercepts = rows[:, : K * p].reshape(-1, K, p).mT, rows[:, K * p :]
    else:
        coefs, intercepts = answer.coefs.reshape(-1, p, K), answer.intercepts
    if len(coefs) < len(lams):
        return np.nan
    sigma = np.sqrt(np.maximum((X * X).mean(axis=0) - X.mean(axis=0) ** 2, 0))
    total, c = 0.0, y.std() if family == "gaussian" else 1
    for lam, B, intercept in zip(lams, coefs, intercepts, strict=True):
        sizes = sigma[:, None] * (
            np.linalg.norm(B, axis=1)[:, None] if family == "mgaussian" else np.abs(B)
        )
        penalty = l1_ratio * sizes.sum() + (1 - l1_ratio) / (2 * c) * np.sum(sizes**2)
        total += _loss(family, y, X @ B + intercept) / n + lam * penalty
    return total


def _nbytes(X: Any) -> int:
    return X.data.nbytes + X.indices.nbytes if sparse.issparse(X) else X.nbytes


def grid(X: Any, y: Any, family: str, l1_ratio: float = 1.0, ratio: float | None = None) -> Any:
    top = om.path(om.GLMNet(X, y, family, l1_ratio=l1_ratio, n_lams=1)).values[0]
    return top * np.geomspace(1, ratio or (1e-4 if X.shape[0] > X.shape[1] else 1e-2), 100)


def _path(
    what: str, X: Any, y: Any, family: str, l1_ratio: float = 1.0, ratio: float | None = None
) -> Workload:
    lams = grid(X, y, family, l1_ratio, ratio)
    arrays, options = {"X": X, "y": y, "lams": lams}, {"family": family, "l1_ratio": l1_ratio}
    peers = {"glmnet": external.r("glmnet", "path", arrays, **options)}
    # adelie's multinomial is grouped, and its Gaussian ridge term is scaled otherwise.
    if family != "multinomial" and l1_ratio == 1:
        peers["adelie"] = external.adelie(arrays, **options)
    return Workload(
        data.label(X, f"{family} {what}".strip()),
        lambda: om.path(om.GLMNet(X, y, family, l1_ratio=l1_ratio), lam=lams),
        peers,
        partial(_path_objective, X, y, family, l1_ratio, lams),
        _nbytes(X),
    )


def gaussian_paths(seed: int) -> Iterator[Workload]:
    for shape in [(20000, 500), (500, 20000), (500, 20000, "F"), (442, 20)]:
        yield _path("", *data.regression(seed, *shape), "gaussian")
    X, y = data.regression(seed, 2500, 2500)
    yield _path(
        "", X[: min(X.shape), : min(X.shape)].copy(), y[: min(X.shape)], "gaussian", ratio=1e-3
    )
    yield _path("elastic net", *data.regression(seed, 1000, 5000), "gaussian", 0.5)
    yield _path("text", *data.text(seed, 10000, 30000), "gaussian")
    yield _path("diabetes", *datasets.load_diabetes(return_X_y=True), "gaussian")
    if (digits := data.mnist()) is not None:
        yield _path("MNIST", digits[0], 1.0 * digits[1], "gaussian")


def response(family: str, y: Any) -> Any:
    """A response of this family that depends on X as y does."""
    z, rng = (y - y.mean()) / y.std(), np.random.default_rng(0)
    return {
        "binomial": 1 * (z > 0),
        "poisson": rng.poisson(np.exp(z / 2)),
        "multinomial": np.digitize(z, [-0.7, 0, 0.7]),
        "cox": np.c_[rng.exponential(np.exp(-z)), rng.random(len(z)) < 0.7],
        "mgaussian": np.c_[z, z + rng.normal(size=len(z)), rng.normal(size=len(z)) - z],
    }[family]


def glm_paths(seed: int) -> Iterator[Workload]:
    for family in ("binomial", "poisson", "multinomial", "cox", "mgaussian"):
        large = family in ("binomial", "poisson")
        for shape in (
            [(20000, 200), (500, 20000), (300, 12)] if large else [(8000, 100), (300, 5000)]
        ):
            X, y = data.regression(seed, *shape)
            yield _path("", X, response(family, y), family)
    X, y = data.regression(seed, 1000, 1000)
    yield _path("", X, response("binomial", y), "binomial", ratio=1e-2)
    X, y = data.text(seed, 10000, 30000)
    yield _path("text", X, response("binomial", y), "binomial")
    X, y = datasets.load_breast_cancer(return_X_y=True)
    yield _path("breast cancer", X, y, "binomial")
    if (digits := data.mnist()) is not None:
        yield _path("MNIST", digits[0], digits[1] % 2, "binomial", ratio=1e-3)


def _cross_validation(X: Any, y: Any) -> Workload:
    lams, folds = grid(X, y, "gaussian"), np.arange(len(y)) % 10
    arrays = {"X": X, "y": y, "lams": lams, "folds": folds}
    return Workload(
        data.label(X),
        lambda: om.cross_validate(om.GLMNet(X, y), folds, lam=lams).mean,
        {"cv.glmnet": external.r("glmnet", "cv", arrays, family="gaussian", l1_ratio=1)},
        np.min,
        X.nbytes,
    )


def cross_validations(seed: int) -> Iterator[Workload]:
    shapes = [(20000, 500), (100000, 50), (500, 20000), (200, 3000), (442, 20)]
    return (_cross_validation(*data.regression(seed, *shape)) for shape in shapes)


def _single(what: str, X: Any, y: Any, share: float, l1_ratio: float = 1.0) -> Workload:
    n = len(y)
    alpha = share * np.abs(X.T @ (y - y.mean())).max() / (n * l1_ratio)
    columns = X.tocsc() if sparse.issparse(X) else X
    options = {"alpha": alpha} | ({"l1_ratio": l1_ratio} if l1_ratio < 1 else {})
    name = "ElasticNet" if l1_ratio < 1 else "Lasso"
    peers = {"scikit-learn": fitter(getattr(linear_model, name), columns, y, **options)}
    peers |= {
        peer: fitter(data.optional(peer, name), columns, y, **options)
        for peer in ("skglm", "celer")
    }
    l1, l2 = alpha * l1_ratio, alpha * (1 - l1_ratio)

    def ours() -> Any:
        if l1_ratio == 1:
            return om.solve(om.Lasso(X, y, 2 * n * alpha, intercept=True))
        lam = l1 + l2 * y.std()
        return om.solve(om.GLMNet(X, y, lam=lam, l1_ratio=l1 / lam, standardize=False))

    def objective(answer: Any) -> float:
        return ridge_objective(X, y, n * l2, answer) / (2 * n) + l1 * np.abs(line(answer)[0]).sum()

    return Workload(f"{data.label(X, what)}, {share:g} λmax", ours, peers, objective, _nbytes(X))


def single_fits(seed: int) -> Iterator[Workload]:
    for shape, share in [
        ((20000, 500), 0.01),
        ((500, 20000), 0.05),
        ((2000, 2000), 0.01),
        ((442, 20), 0.01),
    ]:
        yield _single("", *data.regression(seed, *shape), share)
    yield _single("elastic net", *data.regression(seed, 1000, 5000, "F"), 0.02, 0.5)
    yield _single("text", *data.text(seed, 10000, 30000), 0.05)
    if (digits := data.mnist()) is not None:
        yield _single("MNIST", digits[0], 1.0 * digits[1], 0.01)
