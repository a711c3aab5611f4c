"""What the estimators share: reading the data, the tolerance, and the certificate."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar, dataclass_transform

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted, validate_data

from optmodels import validation
from optmodels.arrays import Array, Matrix
from optmodels.errors import ConvergenceError, InputError
from optmodels.estimators.inputs import plain_rows, plain_target, read_weights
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
        numeric, target = isinstance(self, RegressorMixin), plain_target(y)
        if target is not None:
            X = self._read_rows(X)
            y = validation.per_row("y", target, X.shape[0])
        else:
            self._forget()
            several = get_tags(self).target_tags.multi_output
            X, y = validate_data(
                self, X, y, multi_output=several, y_numeric=numeric, **self._reading(X)
            )
        y = validation.vector("y", y, X.shape[0], several=True) if numeric else y
        return X, y, read_weights(sample_weight, len(y))

    def _read_rows(self, X: Any) -> Matrix:
        """The training rows alone."""
        self._forget()
        if (plain := plain_rows(X)) is None:
            return validate_data(self, X, **self._reading(X))
        X, names = plain
        self.n_features_in_ = X.shape[1]
        if names:
            self.feature_names_in_ = np.array(names, dtype=object)
        return X

    def _forget(self) -> None:
        """Drop what an earlier fit left, which this one may not replace."""
        for name in [name for name in vars(self) if name[-1] == "_" and name[0] != "_"]:
            delattr(self, name)

    def _reading(self, X: Any) -> dict[str, Any]:
        """How scikit-learn is to check X."""
        validation.require_in_memory("X", X, NOT_LAZY)
        return UNCHECKED

    def _new_rows(self, X: Any) -> Matrix:
        """Rows with the training columns, whose entries are still to be checked."""
        if (plain := plain_rows(X)) is not None:
            (rows, names), known = plain, list(getattr(self, "feature_names_in_", ()))
            if rows.shape[1] == getattr(self, "n_features_in_", None) and names == known:
                return rows
        check_is_fitted(self)
        return validate_data(self, X, reset=False, **self._reading(X))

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
