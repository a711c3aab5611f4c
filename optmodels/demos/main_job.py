"""Fit each kind of model to real data, by every route."""

from collections.abc import Iterator

from optmodels.comparison import crosscheck
from optmodels.kernels import Gaussian, Polynomial
from optmodels.models.base import Model
from optmodels.models.least_squares import LeastSquares
from optmodels.models.penalised import Lasso, Ridge
from optmodels.models.svm import HardMarginSVM, SoftMarginSVM
from optmodels.verbs import solve


def models() -> Iterator[tuple[str, Model]]:
    from sklearn.datasets import load_breast_cancer, load_diabetes

    X, y = load_diabetes(return_X_y=True, scaled=False)
    data = "Diabetes progression, in the original units"
    yield data, LeastSquares(X, y, intercept=True)
    yield data, Ridge(X, y, lam=100, intercept=True)
    yield data, Lasso(X, y, lam=5000, intercept=True)
    yield data, Lasso(X, y, budget=10, intercept=True)

    X, y = load_breast_cancer(return_X_y=True)
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    data = "Breast cancer diagnosis, standardised"
    yield data, SoftMarginSVM(X, y, C=1)
    yield data, SoftMarginSVM(X, y, C=1, kernel=Polynomial(2, a1=1 / 30))
    yield data, SoftMarginSVM(X, y, C=1, kernel=Gaussian(gamma=1 / 30))
    yield data, HardMarginSVM(X, y, kernel=Gaussian(gamma=1 / 30))


def main() -> int:
    """Print the cross-checks. Returns 0 if every route is certified and all agree."""
    passed = True
    for data, model in models():
        solve(model)  # compiles on a first run, which the table's times should not include
        report = crosscheck(model)
        print(f"{data}: {report}\n", flush=True)
        passed &= report.agree and all(row.certified for row in report.rows)
    return int(not passed)
