"""What the support vector estimators share; regression, and the one-class SVM."""

from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array
from sklearn.base import OutlierMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from optmodels import kernels
from optmodels.arrays import Array, Matrix, dense, is_sparse
from optmodels.estimators.base import parameters
from optmodels.estimators.inputs import read_weights
from optmodels.estimators.kernel import KernelEstimator
from optmodels.models import svr
from optmodels.models.machine import Machine

# An exact solve leaves the rows on the boundary within this share of the offset, on either side.
ON_BOUNDARY = 1e-10


@parameters
class SupportVectors(KernelEstimator):
    """An SVM with LIBSVM's attributes, which are sparse if X was."""

    _: KW_ONLY
    tol: float = 1e-3
    shrinking: bool = True
    cache_size: float = 200
    verbose: bool = False
    max_iter: int = -1

    @property
    def coef_(self) -> Matrix:
        """β for the linear kernel, one row for each decision function."""
        check_is_fitted(self)
        if self._coef is None:
            raise AttributeError('coef_ exists only for kernel="linear"; see dual_coef_.')
        return self._like_the_rows(self._coef.T)

    def _keep(self, model: Machine, fit: Any, support: Array, dual: Array, sign: int = 1) -> None:
        """`dual` has a column for each of `support`, and `sign` is scikit-learn's for f."""
        self._vouch([fit])
        self.intercept_ = sign * np.atleast_1d(fit.intercept)
        self._keep_function(model, [fit], lambda weights: sign * np.column_stack(weights))
        self.support_ = support.astype(np.int32)
        self.n_support_ = np.array([len(support)], np.int32)
        self.support_vectors_ = np.empty((0, 0)) if self._precomputed else model.X[support]
        self.dual_coef_ = self._like_the_rows(dual)
        self.shape_fit_, self.fit_status_ = model.X.shape, 0

    def _fit_one_function(self, model: Machine) -> Self:
        fit = self._solve(model)
        self._keep(model, fit, fit.support, fit.alpha[None, fit.support])
        return self

    @property
    def _precomputed(self) -> bool:
        return isinstance(self._kernel, kernels.Precomputed)

    def _like_the_rows(self, values: Array) -> Matrix:
        return csr_array(values) if is_sparse(self.support_vectors_) else values

    def _terms(self) -> tuple[Matrix, Array]:
        points = self.support_ if self._precomputed else self.support_vectors_
        return points, dense(self.dual_coef_).T

    def _decisions(self, X: Any) -> Array:
        """One column for each decision function."""
        return self._expanded(X) + self.intercept_


@parameters
class _Regressor(RegressorMixin, SupportVectors):
    _: KW_ONLY
    C: float = 1.0

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to X, dense or sparse."""
        X, y, weights = self._read(X, y, sample_weight)
        kernel = self._stated_kernel(X, weights)
        return self._fit_one_function(self._model(X, y, kernel=kernel, sample_weight=weights))

    def predict(self, X: Any) -> Array:
        """The prediction for each row of X."""
        return self._decisions(X)[:, 0]

    def _model(self, X: Matrix, y: Array, **options: Any) -> Machine:
        raise NotImplementedError


@parameters
class SVR(_Regressor):
    """Minimise ½‖β‖² + C·Σ sᵢ·max(0, |yᵢ − f(xᵢ)| − epsilon); the rest is as for `SVC`."""

    _: KW_ONLY
    epsilon: float = 0.1

    def _model(self, X: Matrix, y: Array, **options: Any) -> Machine:
        return svr.EpsilonSVR(X, y, self.C, self.epsilon, **options)


@parameters
class NuSVR(_Regressor):
    """`SVR` with the tube that leaves at most the share `nu` of the rows outside."""

    _: KW_ONLY
    nu: float = 0.5

    def _model(self, X: Matrix, y: Array, **options: Any) -> Machine:
        return svr.NuSVR(X, y, self.C, self.nu, **options)


@parameters
class OneClassSVM(OutlierMixin, SupportVectors):
    """The region that holds all but the share `nu` of the rows; the rest is as for `SVC`.

    Attributes
    ----------
    offset_
        What `score_samples` is on the boundary.
    """

    _: KW_ONLY
    nu: float = 0.5

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Fit to X, dense or sparse; y is not used."""
        X = self._read_rows(X)
        weights = read_weights(sample_weight, X.shape[0])
        kernel = self._stated_kernel(X, weights)
        self._fit_one_function(svr.OneClassSVM(X, self.nu, kernel, sample_weight=weights))
        self.offset_ = -self.intercept_
        return self

    def decision_function(self, X: Any) -> Array:
        """Positive inside the region, zero on its boundary, and negative outside."""
        f = self._decisions(X)[:, 0]
        return np.where(np.abs(f) > ON_BOUNDARY * np.abs(self.offset_), f, 0.0)

    def score_samples(self, X: Any) -> Array:
        """The decision function without its offset."""
        return self.decision_function(X) + self.offset_

    def predict(self, X: Any) -> Array:
        """+1 in the region or on its boundary, and −1 outside."""
        return np.where(self.decision_function(X) < 0, -1, 1)
