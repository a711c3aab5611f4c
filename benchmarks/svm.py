"""SVMs beside LIBSVM (through scikit-learn) and oneDAL."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from sklearn import kernel_approximation, linear_model, model_selection, pipeline, svm
from sklearn.metrics.pairwise import rbf_kernel

import optmodels as om
from benchmarks import data
from benchmarks.harness import Workload
from benchmarks.least_squares import fitter, line

HELD_OUT = 20000


def expansion(X: Any, gamma: float, rows: Any, a: Any) -> Any:
    """Σ aᵢk(x, xᵢ) on every row, by scikit-learn's kernel."""
    parts = np.array_split(np.arange(X.shape[0]), X.shape[0] // 2000 + 1)
    return np.concatenate([rbf_kernel(X[part], X[rows], gamma=gamma) @ a for part in parts])


def hinge_objective(X: Any, y: Any, C: float, gamma: float, answer: Any) -> float:
    if hasattr(answer, "support_"):
        rows, a, intercept = answer.support_, np.ravel(answer.dual_coef_), answer.intercept_[0]
    else:
        rows, intercept = answer.support, answer.intercept
        a = (y * answer.alpha)[rows]
    f = expansion(X, gamma, rows, a)
    return float(a @ f[rows] / 2 + C * np.maximum(1 - y * (f + intercept), 0).sum())


def _peers(name: str, X: Any, y: Any, **options: Any) -> dict[str, Any]:
    return {
        "LIBSVM": fitter(getattr(svm, name), X, y, **options),
        "oneDAL": fitter(data.optional("sklearnex.svm", name), X, y, **options),
    }


def _classifier(X: Any, y: Any, C: float, what: str = "") -> Workload:
    gamma = 1 / X.var(axis=0).sum()
    return Workload(
        f"{data.label(X, what)}, C = {C:g}",
        lambda: om.solve(om.SoftMarginSVM(X, y, C, om.kernels.Gaussian(gamma=gamma))),
        _peers("SVC", X, y, C=C, gamma=gamma),
        partial(hinge_objective, X, y, C, gamma),
    )


def _regressor(X: Any, y: Any) -> Workload:
    gamma, y = 1 / X.var(axis=0).sum(), np.sin(X[:, 0]) + y / y.std()

    def objective(answer: Any) -> float:
        if hasattr(answer, "support_"):
            rows, a, level = answer.support_, np.ravel(answer.dual_coef_), answer.intercept_[0]
        else:
            rows, a, level = answer.support, answer.alpha[answer.support], answer.intercept
        f = expansion(X, gamma, rows, a)
        return float(a @ f[rows] / 2 + np.maximum(np.abs(y - f - level) - 0.1, 0).sum())

    return Workload(
        data.label(X, "ε-SVR"),
        lambda: om.solve(om.EpsilonSVR(X, y, kernel=om.kernels.Gaussian(gamma=gamma))),
        _peers("SVR", X, y, gamma=gamma),
        objective,
    )


def _many_classes(X: Any, y: Any) -> Workload:
    """Scored by training errors, since the peers do not report each pair's slack."""
    gamma = 1 / X.var(axis=0).sum()
    return Workload(
        data.label(X, "MNIST, ten classes,"),
        lambda: om.solve(om.SoftMarginSVM(X, y, 1, om.kernels.Gaussian(gamma=gamma))),
        _peers("SVC", X, y, gamma=gamma),
        lambda answer: np.mean(answer.predict(X[:1000]) != y[:1000]),
    )


def kernel_svm(seed: int) -> Iterator[Workload]:
    for n, p, C in [(20000, 50, 1), (10000, 10, 10), (6000, 20, 100), (8000, 200, 0.1)]:
        yield _classifier(*data.classification(seed, n, p), C)
    if (digits := data.mnist()) is not None:
        yield _classifier(digits[0], np.where(digits[1] % 2, 1, -1), 1, "MNIST")
        yield _many_classes(*digits)
    yield _regressor(*data.regression(seed, 8000, 10))


def small_kernel_svm(seed: int) -> Iterator[Workload]:
    yield _classifier(*data.breast_cancer(), 1, "breast cancer")
    for n, p, C in [(200, 5, 1), (1000, 20, 10), (2500, 10, 1)]:
        yield _classifier(*data.classification(seed, n, p), C)


def _prediction(X: Any, y: Any) -> Workload:
    gamma, new, truth = 1 / X.shape[1], X[:3000], y[:3000]
    fit = om.solve(om.SoftMarginSVM(X[3000:], y[3000:], 1, om.kernels.Gaussian(gamma=gamma)))
    peers = _peers("SVC", X[3000:], y[3000:], gamma=gamma)
    return Workload(
        f"3000 rows, {len(fit.support)} vectors of {X.shape[1]}",
        partial(fit.predict, new),
        {name: call and partial(call().predict, new) for name, call in peers.items()},
        lambda labels: np.mean(labels != truth),
    )


def predictions(seed: int) -> Iterator[Workload]:
    return (_prediction(*data.classification(seed, n, p)) for n, p in [(20000, 50), (8000, 300)])


def _linear(X: Any, y: Any, C: float, what: str = "") -> Workload:
    def objective(answer: Any) -> float:
        w, level = line(answer)
        return float(w @ w / 2 + C * np.maximum(1 - y * (X @ w + level), 0).sum())

    # Both peers penalise the intercept, which is an easier problem.
    peers = {"LIBLINEAR": fitter(svm.LinearSVC, X, y, C=C, loss="hinge")}
    if isinstance(X, np.ndarray):
        rehline = data.optional("rehline", "plq_Ridge_Classifier")
        peers["ReHLine"] = fitter(rehline, X, y, loss={"name": "svm"}, C=C)
    name, size = (
        f"{data.label(X, what)}, C = {C:g}",
        X.size * (8 if isinstance(X, np.ndarray) else 12),
    )
    return Workload(name, lambda: om.solve(om.SoftMarginSVM(X, y, C)), peers, objective, size)


def linear_svm(seed: int) -> Iterator[Workload]:
    for n, p, C in [(100000, 50, 1), (100000, 50, 0.01), (5000, 20, 1), (20000, 300, 0.1)]:
        yield _linear(*data.classification(seed, n, p), C)
    X, y = data.text(seed, 30000, 50000)
    for C in (0.1, 1, 10):
        yield _linear(X, np.sign(y), C, "text")
    yield _linear(*data.breast_cancer(), 1, "breast cancer")
    if (digits := data.mnist()) is not None:
        yield _linear(digits[0], np.where(digits[1] % 2, 1, -1), 0.1, "MNIST")


def _low_rank(X: Any, y: Any, rank: int, ours: Any, peer: Any, what: str, loss: Any) -> Workload:
    """Each side draws its own landmarks, so the score is the loss on rows that are held out."""
    gamma, new, truth = 1 / X.var(axis=0).sum(), X[:HELD_OUT], y[:HELD_OUT]
    X, y = X[HELD_OUT:], y[HELD_OUT:]
    kernel = om.kernels.Nystroem(om.kernels.Gaussian(gamma=gamma), rank)
    features = kernel_approximation.Nystroem(gamma=gamma, n_components=rank, random_state=0)
    return Workload(
        f"{data.label(X, what)}, rank {rank}",
        lambda: om.solve(ours(X, y, kernel=kernel)),
        {"scikit-learn": lambda: pipeline.make_pipeline(features, peer).fit(X, y)},
        lambda answer: float(np.mean(loss(answer.predict(new), truth))),
        8 * len(X) * rank,
    )


def nystroem(seed: int) -> Iterator[Workload]:
    """Memory is counted in feature matrices."""
    for n, p, rank in [(1000000, 10, 200), (100000, 20, 500)]:
        X, y = data.regression(seed, n + HELD_OUT, p)
        ours = partial(om.KernelRidge, lam=1.0, intercept=True)
        y, ridge = np.sin(X[:, 0]) + y / y.std(), linear_model.Ridge(1.0)
        yield _low_rank(X, y, rank, ours, ridge, "kernel ridge", lambda f, y: (f - y) ** 2)
        X, y = data.classification(seed, n + HELD_OUT, p)
        hinge = svm.LinearSVC(loss="hinge")
        yield _low_rank(X, y, rank, om.SoftMarginSVM, hinge, "SVM", np.not_equal)


def _search(X: Any, y: Any, what: str = "") -> Workload:
    Cs, gamma, folds = (
        np.logspace(-1, 2, 10),
        1 / X.var(axis=0).sum(),
        model_selection.StratifiedKFold(5),
    )
    search = model_selection.GridSearchCV(svm.SVC(gamma=gamma), {"C": Cs}, cv=folds, n_jobs=2)
    kernel = om.kernels.Gaussian(gamma=gamma)
    return Workload(
        data.label(X, what),
        lambda: om.cross_validate(om.SoftMarginSVM(X, y, kernel=kernel), folds, C=Cs).mean.min(),
        {"GridSearchCV": lambda: 1 - search.fit(X, y).best_score_},
        float,
    )


def searches(seed: int) -> Iterator[Workload]:
    for shape in [(5000, 10), (4000, 50)]:
        yield _search(*data.classification(seed, *shape))
    if (digits := data.mnist()) is not None:
        yield _search(digits[0][:2500], digits[1][:2500] % 2, "MNIST")
