"""Every model through every interface, beside scikit-learn, SciPy or statsmodels.

Each is timed on a few hundred rows, and on ten times the rows that its kind usually gets. Answers
are scored by their loss on the training rows, which shows that both sides solved the same problem;
the other jobs compare objectives.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import optimize, sparse
from sklearn import compose, kernel_ridge, linear_model, pipeline, preprocessing, svm

import optmodels as om
from benchmarks import data
from benchmarks.harness import Workload
from optmodels import estimators

GAMMA = 0.05
GAUSSIAN = om.kernels.Gaussian(gamma=GAMMA)


@dataclass
class Case:
    """A model, and the scikit-learn estimator of this `name` that states the same problem."""

    name: str
    options: dict[str, Any]
    model: Callable[[Any, Any], Any]
    rows: int
    labels: bool = False

    def estimator(self, *modules: Any) -> Any:
        module = next(module for module in modules if hasattr(module, self.name))
        return getattr(module, self.name)(**self.options)

    def peer(self) -> Any:
        return self.estimator(linear_model, svm, kernel_ridge)

    def response(self, y: Any) -> Any:
        z = (y - np.median(y)) / y.std()
        return 1 * (z > 0) if self.labels else z


def _logistic(X: Any, y: Any) -> Any:
    return om.GLMNet(X, y, "binomial", 1 / len(y), l1_ratio=0, standardize=False)


def _elastic_net(X: Any, y: Any) -> Any:
    return om.GLMNet(X, y, lam=0.01, l1_ratio=0.5, standardize=False)


KERNEL = {"gamma": GAMMA}
CASES = [
    Case("LinearRegression", {}, partial(om.LeastSquares, intercept=True), 2000000),
    Case("Ridge", {}, partial(om.Ridge, lam=1, intercept=True), 2000000),
    Case(
        "Lasso", {"alpha": 0.01}, lambda X, y: om.Lasso(X, y, 0.02 * len(y), intercept=True), 500000
    ),
    Case("ElasticNet", {"alpha": 0.01}, _elastic_net, 500000),
    Case("LogisticRegression", {}, _logistic, 500000, labels=True),
    Case("QuantileRegressor", {"alpha": 0}, om.QuantileRegression, 3000),
    Case(
        "KernelRidge",
        KERNEL | {"kernel": "rbf"},
        partial(om.KernelRidge, kernel=GAUSSIAN, lam=1),
        5000,
    ),
    Case("SVC", KERNEL, partial(om.SoftMarginSVM, kernel=GAUSSIAN), 8000, labels=True),
    Case("NuSVC", KERNEL, partial(om.NuSVM, nu=0.5, kernel=GAUSSIAN), 8000, labels=True),
    Case("SVR", KERNEL, partial(om.EpsilonSVR, kernel=GAUSSIAN), 6000),
    Case("NuSVR", KERNEL, partial(om.NuSVR, nu=0.5, kernel=GAUSSIAN), 6000),
    Case("OneClassSVM", KERNEL, lambda X, y: om.OneClassSVM(X, 0.5, GAUSSIAN), 8000),
]


def _error(X: Any, y: Any, answer: Any) -> float:
    predicted = answer if isinstance(answer, np.ndarray) else answer.predict(X[:2000])
    return float(np.mean((predicted[:2000] - y[:2000]) ** 2))


def _inputs(seed: int, shrink: int = 1) -> Iterator[tuple[Case, Any, Any]]:
    for case in CASES:
        for n in (300, case.rows // (shrink if case.rows > 10000 else 1)):
            X, y = data.regression(seed, n, 20)
            yield case, X, case.response(y)


def _fit(case: Case, X: Any, y: Any, what: str, peer: Any = None) -> Workload:
    peers = {"scikit-learn": lambda: (peer or case.peer()).fit(X, y)}
    size = 12 * X.nnz if sparse.issparse(X) else 8 * X.size
    name = f"{case.name} {X.shape[0]} × {X.shape[1]}, {what}"
    return Workload(name, lambda: om.solve(case.model(X, y)), peers, partial(_error, X, y), size)


def solves(seed: int) -> Iterator[Workload]:
    return (_fit(case, X, y, "solve") for case, X, y in _inputs(seed))


def estimator_fits(seed: int) -> Iterator[Workload]:
    for case, X, y in _inputs(seed):
        workload = _fit(case, X, y, "estimator")
        workload.ours = partial(case.estimator(estimators).fit, X, y)
        yield workload


def frames(seed: int) -> Iterator[Workload]:
    """Numbers and one column of strings, which scikit-learn codes in a pipeline."""
    coder = preprocessing.OneHotEncoder(drop="first", sparse_output=False)
    for case, X, y in _inputs(seed, 4):
        frame = pd.DataFrame(X).add_prefix("x").assign(town=np.resize(list("abcde"), len(X)))
        coding = compose.make_column_transformer((coder, ["town"]), remainder="passthrough")
        yield _fit(case, frame, y, "frame", pipeline.make_pipeline(coding, case.peer()))


def sparse_fits(seed: int) -> Iterator[Workload]:
    for case in CASES:
        for n, p in [(300, 50), (min(case.rows // 2, 100000), 1000 if case.rows > 3000 else 100)]:
            X, y = data.text(seed, n, p, words=10)
            X = sparse.csr_array(
                (3 * X.data, X.indices.astype(np.int32), X.indptr.astype(np.int32)), X.shape
            )
            yield _fit(case, X, case.response(y), "sparse")


def predictions(seed: int) -> Iterator[Workload]:
    for case, X, y in _inputs(seed):
        few = slice(min(len(y), 3000))
        ours, peer = om.solve(case.model(X[few], y[few])), case.peer().fit(X[few], y[few])
        name, peers = (
            f"{case.name} {data.label(X)}, predict",
            {"scikit-learn": partial(peer.predict, X)},
        )
        yield Workload(name, partial(ours.predict, X), peers, partial(_error, X, y))


def searches(seed: int) -> Iterator[Workload]:
    for name in ("RidgeCV", "LassoCV", "ElasticNetCV"):
        for shape in [(300, 20), (200000, 50), (200, 2000)]:
            X, y = data.regression(seed, *shape)
            ours, peer = (getattr(module, name)() for module in (estimators, linear_model))
            yield Workload(
                f"{name} {data.label(X)}",
                partial(ours.fit, X, y),
                {"scikit-learn": partial(peer.fit, X, y)},
                partial(_error, X, y),
                X.nbytes,
            )


def _squares(X: Any, y: Any, answer: Any) -> float:
    return float(np.sum((X @ getattr(answer, "coef", answer) - y) ** 2))


def _others(X: Any, y: Any) -> Iterator[Workload]:
    n, size, W = len(y), data.label(X), 1 + np.abs(X[:, 0])
    lagged = data.optional("statsmodels.tsa.ar_model", "AutoReg")
    weighted = linear_model.LinearRegression(fit_intercept=False)
    yield Workload(
        f"non-negative {size}",
        lambda: om.solve(om.ConstrainedLeastSquares(X, y, lower=0)),
        {"SciPy": lambda: optimize.nnls(X, y)[0]},
        partial(_squares, X, y),
        X.nbytes,
    )
    yield Workload(
        f"bounded {size}",
        lambda: om.solve(om.ConstrainedLeastSquares(X, y, lower=-0.5, upper=0.5)),
        {"SciPy": lambda: optimize.lsq_linear(X, y, (-0.5, 0.5), "bvls").x},
        partial(_squares, X, y),
        X.nbytes,
    )
    yield Workload(
        f"weighted {size}",
        lambda: om.solve(om.WeightedLeastSquares(X, y, W)),
        {"scikit-learn": lambda: weighted.fit(X, y, W**2).coef_},
        partial(_squares, X * W[:, None], y * W),
        X.nbytes,
    )
    yield Workload(
        f"minimum norm {X.shape[1]} × {n}",
        lambda: om.solve(om.MinimumNorm(X.T, y[: X.shape[1]])).coef,
        {"NumPy": lambda: np.linalg.lstsq(X.T, y[: X.shape[1]])[0]},
        lambda b: float(b @ b),
        X.nbytes,
    )
    yield Workload(
        f"autoregression {n}, order 24",
        lambda: om.solve(om.AutoRegression(y, 24)).residuals,
        {"statsmodels": lagged and (lambda: lagged(y, 24, "n").fit().resid)},
        lambda residuals: float(residuals @ residuals),
    )


def other_models(seed: int) -> Iterator[Workload]:
    for shape in [(300, 20), (200000, 50)]:
        yield from _others(*data.regression(seed, *shape))
