"""scikit-learn's names for kernels, and the estimators that take them."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, replace
from typing import Any

import numpy as np

from optmodels import kernels, validation
from optmodels.arrays import Array, Matrix
from optmodels.design.matrix import Design
from optmodels.estimators.base import Estimator, parameters
from optmodels.fits.base import Expansion, FeatureExpansion
from optmodels.kernels.base import strings
from optmodels.models.kernel_model import KernelModel

NAMES = ("linear", "rbf", "poly", "sigmoid", "precomputed")


@parameters
class KernelEstimator(Estimator):
    """Predicts by a sum over some training rows, or by the fit's features or landmarks."""

    _: KW_ONLY
    kernel: Any = "rbf"
    gamma: Any = "scale"
    degree: int = 3
    coef0: float = 0.0

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags

    def _reading(self, X: Any) -> dict[str, Any]:
        if callable(self.kernel) and strings(X) is not None:
            return {"dtype": None, "ensure_2d": False}
        return super()._reading(X)

    def _stated_kernel(self, X: Matrix, weights: Array | None) -> Any:
        if callable(self.kernel):
            return self.kernel
        return self._named_kernel(validation.choice("kernel", self.kernel, NAMES), X, weights)

    def _named_kernel(self, name: str, X: Matrix, weights: Array | None) -> kernels.Kernel:
        if name in ("linear", "precomputed"):
            return kernels.Linear() if name == "linear" else kernels.Precomputed()
        gamma = self._read_gamma(X, weights)
        if name == "rbf":
            return kernels.Gaussian(gamma=gamma)
        coef0 = validation.scalar("coef0", self.coef0, least=-np.inf)
        if name == "sigmoid":
            return kernels.Sigmoid(coef0, gamma)
        return kernels.Polynomial(self.degree, coef0, gamma)

    def _read_gamma(self, X: Matrix, weights: Array | None) -> float:
        rule = "auto" if self.gamma is None else self.gamma
        if not isinstance(rule, str):
            return validation.scalar("gamma", rule, strict=True)
        if validation.choice("gamma, if it is no number,", rule, ["scale", "auto"]) == "auto":
            return 1 / X.shape[1]
        # The variance of all entries is that within the columns plus that between them.
        design = Design(validation.unread_matrix("X", X), weights, centred=True)
        variance = np.mean(design.spreads**2) / design.total + design.means.var()
        return float(1 / (design.p * variance or 1.0))

    def _keep_function(
        self, model: KernelModel, fits: Sequence[Any], join: Callable[[list[Array]], Array]
    ) -> None:
        """Keep what predicts better than the sum over rows, with the fits' weights joined."""
        self._kernel, first = model.kernel, fits[0].expansion
        self._coef = join([fit.coef for fit in fits]) if first is None else None
        self._expansion = None
        if model.low_rank or isinstance(first, FeatureExpansion):
            self._expansion = replace(first, weights=join([fit.expansion.weights for fit in fits]))

    def _terms(self) -> tuple[Matrix, Array]:
        """The points that the kernel is evaluated against, and their weights."""
        raise NotImplementedError

    def _expanded(self, X: Any) -> Array:
        """The fitted function, without its intercept."""
        rows = self._new_rows(X)
        X = self._kernel.read("X", rows)
        if self._coef is not None:
            return X @ self._coef
        expansion = self._expansion or Expansion(self._kernel, *self._terms())
        return expansion(X)
