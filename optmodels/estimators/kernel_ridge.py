"""Kernel ridge regression."""

from dataclasses import KW_ONLY
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.metrics.pairwise import kernel_metrics, pairwise_kernels

from optmodels import validation
from optmodels.arrays import Array, Matrix
from optmodels.estimators.base import parameters, with_alphas
from optmodels.estimators.kernel import NAMES, KernelEstimator
from optmodels.kernels import Kernel
from optmodels.models import kernel_ridge


@parameters
class KernelRidge(RegressorMixin, KernelEstimator):
    """Minimise Σ sᵢ((Kv)ᵢ − yᵢ)² + alpha·vᵀKv.

    Parameters
    ----------
    alpha
        The penalty, or one for each target.
    kernel
        A name that scikit-learn's `pairwise_kernels` takes, "precomputed", one of `om.kernels`, or
        a function of two single rows.
    gamma, degree, coef0
        The parameters of a named kernel; a gamma of None is one over the number of columns.
    kernel_params
        Keywords for a function.

    Attributes
    ----------
    dual_coef_, X_fit_
        v, with a column for each target if y has columns, and the rows that it weighs.
    """

    alpha: Any = 1
    _: KW_ONLY
    kernel: Any = "linear"
    gamma: Any = None
    coef0: float = 1
    kernel_params: dict[str, Any] | None = None

    _several_targets = True

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to X, dense or sparse, and one or several targets."""
        X, y, weights = self._read(X, y, sample_weight)
        kernel, fits = self._stated_kernel(X, weights), []
        for target, alpha in with_alphas(y, self.alpha):
            model = kernel_ridge.KernelRidge(X, target, kernel, alpha, sample_weight=weights)
            fits.append(self._solve(model))
        self._vouch(fits)

        def by_target(vectors: list[Any]) -> Array:
            return np.column_stack(vectors).reshape(-1, *y.shape[1:])

        self.dual_coef_, self.X_fit_ = by_target([fit.coef for fit in fits]), model.X
        self._keep_function(model, fits, by_target)
        return self

    def predict(self, X: Any) -> Array:
        """The prediction for each row of X."""
        return self._expanded(X)

    def _terms(self) -> tuple[Matrix, Array]:
        return self._kernel.points(self.X_fit_), self.dual_coef_

    def _stated_kernel(self, X: Matrix, weights: Array | None) -> Any:
        if isinstance(self.kernel, Kernel):
            return self.kernel
        if callable(self.kernel):
            return partial(pairwise_kernels, metric=self.kernel, **self.kernel_params or {})
        name = validation.choice("kernel", self.kernel, sorted({*NAMES, *kernel_metrics()}))
        name, degree = "poly" if name == "polynomial" else name, self.degree
        if name in NAMES and not (name == "poly" and validation.scalar("degree", degree) % 1):
            return self._named_kernel(name, X, weights)
        stated = {} if self.gamma is None else {"gamma": self._read_gamma(X, weights)}
        return partial(_by_name, metric=name, degree=degree, coef0=self.coef0, **stated)


def _by_name(X: Matrix, Z: Matrix, **options: Any) -> Array:
    """scikit-learn's χ² kernels refuse the read-only views that models hold, so they get copies."""
    return pairwise_kernels(X.copy(), Z.copy(), filter_params=True, **options)
