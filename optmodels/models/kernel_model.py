"""What the models that take a kernel share."""

from functools import cached_property
from typing import Any, Self

import numpy as np
import scipy.linalg

from optmodels.arrays import EPS, ROUNDING, Array, Index
from optmodels.errors import InputError
from optmodels.fits.base import Expansion
from optmodels.kernels.base import SINGLE, as_kernel, semidefinite
from optmodels.kernels.matrix import KernelMatrix, stored
from optmodels.kernels.products import Linear
from optmodels.models.base import Model

# Rows up to which a kernel of unknown kind is checked for being positive semidefinite.
MOST_CHECKED = 4000
# Subsets share a stored K up to this many rows (512 MiB), if an entry costs this many operations.
MOST_STORED, DEAR = 8192, 200


class KernelModel(Model):
    """A model over functions f(x) = Σ vᵢk(x, xᵢ) + b₀."""

    _derived = ("K", "stores_kernel", "explicit", "eigenfeatures")
    stores_kernel = False

    def _take_kernel(self, kernel: Any, X: Any, y: Any, sample_weight: Any) -> None:
        if isinstance(kernel, int | float):
            kernel = str(kernel)  # a constant is a term of a kernel, but no kernel to fit with
        kernel = Linear() if kernel is None else as_kernel(kernel)
        self._take_rows(X, y, sample_weight, kernel.read, self.intercept)
        self.kernel = kernel.fitted(self.X, self.sample_weight)
        self.linear = isinstance(kernel, Linear)
        self.n: int = self.X.shape[0]
        self.learns_from_rows = self.kernel != kernel
        if self.thread_safe and not kernel.definite:  # it may be a user's function
            self.thread_safe = False
        if not kernel.definite:
            self._require_symmetric()

    @cached_property
    def K(self) -> KernelMatrix:
        return self._own_kernel()

    def _own_kernel(self) -> KernelMatrix:
        return self.kernel.among(self.X)

    def for_subsets(self) -> Self:
        """Dear kernel values are computed once, here, and looked up by the restricted models."""
        K = self.K
        if self.linear or self.n > MOST_STORED or 0 < K.cost < DEAR or self.stores_kernel:
            return self
        return self._with(K=stored(K.toarray(symmetric=True)), stores_kernel=True)

    def restrict(self, rows: Index) -> Self:
        part = super().restrict(rows)
        if not self.stores_kernel or self.learns_from_rows:
            return part
        return part._with(K=self.K.take(rows, rows), stores_kernel=True)

    @cached_property
    def doubt(self) -> str:
        """Why the problem is not known to be convex; empty if it is."""
        if self.kernel.definite:
            return ""
        rows = np.flatnonzero(self.weights)
        sample = rows[:: -(-len(rows) // MOST_CHECKED)]
        if not semidefinite(self.K.take(sample, sample).toarray()):
            return "the kernel is not positive semidefinite"
        if len(sample) < len(rows):
            return f"the kernel's definiteness is not checked past {MOST_CHECKED} rows"
        return ""

    @property
    def coef_shape(self) -> tuple[int, ...]:
        if not self.linear:
            raise InputError("certify judges coefficients, and this model has a nonlinear kernel.")
        return super().coef_shape

    @property
    def extent(self) -> int:
        return self.X.size if self.linear else self.n**2 // 8

    @property
    def caveat(self) -> str:
        return (
            self.doubt and f"{self.doubt}, so this shows a stationary point, not a global optimum"
        )

    @cached_property
    def eigenfeatures(self) -> tuple[Array, Array]:
        """L with LLᵀ = K on the weighted rows, and the matrix that takes w to a v with Lᵀv = w.

        Eigenvalues that are rounding are left out.
        """
        rows = np.flatnonzero(self.weights)
        values, vectors = scipy.linalg.eigh(self.K.take(rows, rows).toarray())
        keep = values > 4 * EPS * values[-1]
        U = np.zeros((self.n, max(keep.sum(), 1)))
        U[rows, : keep.sum()] = vectors[:, keep]
        roots = np.sqrt(values[keep]) if keep.any() else 1.0
        return U * roots, U / roots

    def held_out_scores(self, scores: Any, rows: Array, training: Array) -> Array:
        return scores(self.kernel.restrict(self.X, rows, training))

    def product_noise(self, v: Array) -> Array:
        """The rounding error of each entry of Kv, since |Kᵢⱼ| ≤ √(KᵢᵢKⱼⱼ)."""
        root = np.sqrt(np.abs(self.K.diagonal))
        return ROUNDING * np.multiply.outer(root, root @ np.abs(v))

    def expansion(self, v: Array) -> Expansion:
        rows = np.flatnonzero(v.reshape(self.n, -1).any(axis=1))
        return Expansion(self.kernel, self.kernel.points(self.X, rows), v[rows])

    def _require_symmetric(self) -> None:
        rows = np.arange(0, self.n, -(-self.n // 512))
        K = self.K.block(rows, rows)
        if np.abs(K - K.T).max() > 16 * SINGLE * np.abs(K).max():
            raise InputError("kernel is not symmetric: k(x, z) must equal k(z, x).")

    def _rows(self, rows: Index) -> dict[str, Any]:
        weights = None if self.sample_weight is None else self.sample_weight[rows]
        X = self.kernel.restrict(self.X, rows, rows)
        return {"X": X, "y": self.y[rows], "sample_weight": weights}
