"""What the models that take a kernel share."""

import math
from dataclasses import replace
from typing import Any, Self

import numpy as np
import scipy.linalg

from optmodels import memory, validation
from optmodels.arrays import EPS, ROUNDING, Array, Index, read_only
from optmodels.caching import cached_property
from optmodels.errors import InputError
from optmodels.fits.base import Expansion, FeatureExpansion
from optmodels.kernels.base import CHECK_COPIES, as_kernel, require_symmetric, semidefinite
from optmodels.kernels.matrix import APPROXIMATE, KernelMatrix, stored
from optmodels.kernels.nystroem import LOWER_RANK, Landmarks
from optmodels.kernels.products import Linear
from optmodels.models.base import Model
from optmodels.solution import Certificate

# Rows up to which a kernel of unknown kind is checked for being positive semidefinite.
MOST_CHECKED = 4000
# Subsets share a stored K up to this many rows (512 MiB), if an entry costs this many operations.
MOST_STORED, DEAR = 8192, 200
# Matrices of K's size that an eigendecomposition holds at once, with what is made of it.
EIGEN_COPIES = 4


class KernelModel(Model):
    """A model over functions f(x) = Σ vᵢk(x, xᵢ) + b₀."""

    _derived = ("K", "stores_kernel", "explicit", "eigenfeatures", "feature_map", "features")
    stores_kernel = False

    def _take_kernel(
        self, kernel: Any, X: Any, y: Any, sample_weight: Any, *, by_design: bool = False
    ) -> None:
        """`by_design` says that under a linear kernel a `Design` will read X, and check it."""
        if isinstance(kernel, int | float):
            kernel = str(kernel)  # a constant is a term of a kernel, but no kernel to fit with
        kernel = Linear() if kernel is None else as_kernel(kernel)
        self.linear = isinstance(kernel, Linear)
        read = validation.unread_matrix if self.linear and by_design else kernel.read
        self._take_rows(X, y, sample_weight, read, self.intercept)
        self.kernel = kernel.fitted(self.X, self.sample_weight)
        self.low_rank = self.kernel if isinstance(self.kernel, Landmarks) else None
        # Whether the model is a linear one on its `features`.
        self.featured = self.linear or self.low_rank is not None
        self.n: int = self.X.shape[0]
        self.learns_from_rows = self.kernel != kernel
        if self.thread_safe and not kernel.definite:  # it may be a user's function
            self.thread_safe = False
        if not self.kernel.definite:
            rows = np.arange(0, self.n, -(-self.n // 512))
            require_symmetric(self.K.block(rows, rows))

    @cached_property
    def feature_map(self) -> Any:
        """The form of the kernel whose `features` are used."""
        return self.kernel

    @cached_property
    def features(self) -> Any:
        """The rows in feature space, for a kernel that has a feature map."""
        return self.X if self.linear else read_only(self.feature_map.features(self.X))

    @cached_property
    def K(self) -> KernelMatrix:
        return self._own_kernel()

    def _own_kernel(self) -> KernelMatrix:
        return Linear().among(self.features) if self.featured else self.kernel.among(self.X)

    def for_subsets(self) -> Self:
        """Dear kernel values are computed once, here, and looked up by the restricted models."""
        if self.featured or self.n > MOST_STORED or self.stores_kernel:
            return self
        K, size = self.K, 8 * self.n**2
        if 0 < K.cost < DEAR or not memory.affords(size):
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
        most = MOST_CHECKED
        if (entry := 8 * CHECK_COPIES) * min(len(rows), most) ** 2 > memory.ALWAYS:
            most = min(most, math.isqrt(int(max(memory.available(), memory.ALWAYS) / entry)))
        sample = rows[:: -(-len(rows) // most)]
        if not semidefinite(self.K.take(sample, sample).toarray()):
            return "the kernel is not positive semidefinite"
        if len(sample) < len(rows):
            return f"the kernel's definiteness is not checked past {most} rows"
        return ""

    @property
    def coef_shape(self) -> tuple[int, ...]:
        if not self.linear:
            raise InputError("certify judges coefficients, and this model has a nonlinear kernel.")
        return super().coef_shape

    @property
    def extent(self) -> int:
        if self.low_rank:
            return self.n * self.low_rank.rank
        return self.X.size if self.linear else self.n**2 // 8

    @property
    def caveat(self) -> str:
        return (
            self.doubt and f"{self.doubt}, so this shows a stationary point, not a global optimum"
        )

    def qualified(self, certificate: Certificate) -> Certificate:
        """The certificate, with a note if the kernel is an approximation."""
        if not self.low_rank:
            return certificate
        notes = filter(None, [self.low_rank.note, certificate.note])
        return replace(certificate, note="; ".join(notes))

    def require_room_to_decompose(self) -> None:
        """Refuse an eigendecomposition of K that cannot fit, before K is computed."""
        n, what = int(np.count_nonzero(self.weights)), "The kernel's eigendecomposition"
        width, way_out = (self.low_rank.rank, LOWER_RANK) if self.low_rank else (n, APPROXIMATE)
        memory.require_room(n, width, what, way_out, EIGEN_COPIES)

    @cached_property
    def eigenfeatures(self) -> tuple[Array, Array]:
        """L with LLᵀ = K on the weighted rows, and the matrix that takes w to a v with Lᵀv = w.

        Eigenvalues that are rounding are left out.
        """
        rows = np.flatnonzero(self.weights)
        self.require_room_to_decompose()
        if self.low_rank:
            vectors, singular, _ = scipy.linalg.svd(self.features[rows], full_matrices=False)
            values = singular**2
        else:
            values, vectors = scipy.linalg.eigh(self.K.take(rows, rows).toarray())
        keep = values > 4 * EPS * values.max()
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
        if self.low_rank:
            return self.feature_expansion(self.features.T @ v)
        rows = np.flatnonzero(v.reshape(self.n, -1).any(axis=1))
        return Expansion(self.kernel, self.kernel.points(self.X, rows), v[rows])

    def feature_expansion(self, w: Array) -> Any:
        """f(x) = φ(x)·w. Nyström's features fold into one weight for each landmark."""
        if kernel := self.low_rank:
            return Expansion(kernel.exact, kernel.landmarks, kernel.whitening @ w)
        return FeatureExpansion(self.feature_map, w)

    def _rows(self, rows: Index) -> dict[str, Any]:
        weights = None if self.sample_weight is None else self.sample_weight[rows]
        X = self.kernel.restrict(self.X, rows, rows)
        return {"X": X, "y": self.y[rows], "sample_weight": weights}
