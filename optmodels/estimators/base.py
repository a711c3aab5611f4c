"""What the estimators share: reading the data, the tolerance, and the certificate."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar, dataclass_transform

import numpy as np
from sklearn.base import BaseEstimator, is_regressor
from sklearn.utils import get_tags
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from optmodels import validation
from optmodels.arrays import Array, Matrix, or_one
from optmodels.errors import ConvergenceError, InputError
from optmodels.models.base import Model
from optmodels.verbs import solve

# scikit-learn programs ask for tol=0 or 1e-15 to mean "very tight", which rounding may not allow.
TIGHTEST = 1e-10
NOT_LAZY = "Models such as om.Lasso take it as it is; estimators do not. "
# A model reads every entry anyway, and refuses NaN and infinity.
UNCHECKED = {"accept_sparse": "csr", "dtype": np.float64, "ensure_all_finite": False}

T = TypeVar("T")


@dataclass_transform(eq_default=False)
def parameters(cls: type[T]) -> type[T]:
    """Write the constructor that scikit-learn requires, which only stores its arguments."""
    return dataclass(repr=False, eq=False)(cls)


class Estimator(BaseEstimator):
    """An estimator that states an optmodels model and solves it.

    Attributes
    ----------
    certificate_
        The evidence that the fit is optimal; with several targets, the weakest of theirs.
    solver_
        The route that found the fit.
    n_iter_
        How many models were solved for the fit. The solvers do not count iterations.
    """

    _several_targets: ClassVar[bool] = False

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.target_tags.multi_output = self._several_targets
        return tags

    def _read(self, X: Any, y: Any, sample_weight: Any) -> tuple[Matrix, Array, Array | None]:
        """The training data, with its columns noted. A float64 X is neither copied nor read."""
        validation.require_in_memory("y", y, NOT_LAZY)
        numeric, several = is_regressor(self), get_tags(self).target_tags.multi_output
        X, y = validate_data(
            self, X, y, multi_output=several, y_numeric=numeric, **self._reading(X)
        )
        y = validation.numbers("y", y) if numeric else y
        return X, y, read_weights(sample_weight, len(y))

    def _reading(self, X: Any) -> dict[str, Any]:
        """How scikit-learn is to check X."""
        validation.require_in_memory("X", X, NOT_LAZY)
        return UNCHECKED

    def _new_rows(self, X: Any) -> Matrix:
        check_is_fitted(self)
        return validate_data(self, X, reset=False, **self._reading(X) | {"ensure_all_finite": True})

    def _tolerance(self, model: Model) -> float:
        """`tol` can tighten the certificate, but never loosen it."""
        if (tol := getattr(self, "tol", None)) is None:
            return model.default_tol
        return min(max(validation.scalar("tol", tol), TIGHTEST), model.default_tol)

    def _solve(self, model: Model) -> Any:
        try:
            return solve(model, tol=self._tolerance(model))
        except ConvergenceError as error:
            error.add_note(
                f"{type(self).__name__}'s tol cannot go above {model.default_tol:g}; only om.solve "
                "takes a larger one, or another solver. Scaling X, or a stronger penalty, may help."
            )
            raise

    def _vouch(self, fits: Sequence[Any]) -> None:
        weakest = max(fits, key=lambda fit: (fit.certificate.gap is None, fit.certificate.error))
        self.certificate_, self.solver_ = weakest.certificate, weakest.solver
        self.n_iter_: Any = len(fits)


def read_weights(sample_weight: Any, rows: int) -> Array | None:
    """One weight per row, for which a single number may stand."""
    if np.isscalar(sample_weight):
        sample_weight = np.full(rows, sample_weight)
    return validation.weights(sample_weight, rows)


def total(weights: Array | None, y: Array) -> float:
    """How many rows the data stand for."""
    return float(len(y) if weights is None else weights.sum())


def targets(y: Array) -> Array:
    """One row for each target."""
    return y.reshape(len(y), -1).T


def penalties(name: str, given: Any) -> Array:
    """One penalty or several, as a vector."""
    if not len(values := np.ravel(given).tolist()):
        raise InputError(f"{name} is empty; give at least one value.")
    return np.array([validation.scalar(name, value) for value in values])


def with_alphas(y: Array, alpha: Any) -> list[tuple[Array, float]]:
    """Each target with its penalty, from one for all or one for each."""
    columns, alphas = targets(y), penalties("alpha", alpha)
    if len(alphas) not in (1, len(columns)):
        raise InputError(
            f"alpha has {len(alphas)} values, but y has {len(columns)} targets; "
            "give one value, or one for each target."
        )
    return list(zip(columns, np.resize(alphas, len(columns)).tolist(), strict=True))


def read_classes(
    y: Array, weights: Array | None, class_weight: Any
) -> tuple[Array, Array, Array, Array | None]:
    """The classes, their factors, each row's position among them, and the weights with those."""
    check_classification_targets(y)
    classes, codes = np.unique(y, return_inverse=True)
    if class_weight is None:
        return classes, np.ones(len(classes)), codes, weights
    if isinstance(class_weight, dict):
        factors = compute_class_weight(class_weight, classes=classes, y=y)
        for factor in factors.tolist():
            validation.scalar("class_weight", factor)
    else:
        validation.choice("class_weight, if it is no dict,", class_weight, ["balanced"])
        sizes = np.bincount(codes, weights)
        factors = sizes[sizes > 0].mean() / or_one(sizes)
    return classes, factors, codes, factors[codes] * (1.0 if weights is None else weights)
