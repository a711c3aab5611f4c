"""The eigenvalues of a regression, from which every ridge solution follows."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy.linalg

from optmodels import memory, threads
from optmodels.arrays import EPS, Array
from optmodels.design.regression import SPARSE_COLUMNS, Regression

# Past these condition numbers, a Gram matrix and a plain SVD leave fewer than ten digits.
GRAM_LIMIT, SVD_LIMIT = 1e3, 1e6


@dataclass(frozen=True)
class Spectrum:
    """S^½K̃S^½ = U·diag(values)·Uᵀ, where K̃ is X̃X̃ᵀ or a centred kernel matrix.

    Attributes
    ----------
    target
        UᵀS^½y.
    directions
        Some rows of S^-½·U.
    expand
        From rows of target / (values + lam) to rows of the model's coefficients.
    """

    values: Array
    target: Array
    directions: Callable[[Array], Array]
    expand: Callable[[Array], Array]

    def components(self, lams: Array) -> Array:
        return self._over_totals(self.target, lams, 0.0)

    def coefficients(self, lams: Array) -> Array:
        """The ridge solution at each penalty, one per row."""
        return self.expand(self.components(lams))

    def lost(self, lams: Array) -> Array:
        """The share of each direction of y that each fit gives up."""
        return self._over_totals(lams[:, None], lams, 1.0)

    def degrees_of_freedom(self, lams: Array) -> Array:
        return self._over_totals(self.values, lams, 0.0).sum(axis=1)

    def _over_totals(self, top: Array, lams: Array, otherwise: float) -> Array:
        totals = self.values + lams[:, None]
        return np.divide(top, totals, out=np.full(totals.shape, otherwise), where=totals != 0)


def of_rows(K: Array, weights: Array, y: Array, centred: bool) -> Spectrum:
    """From K on the rows of positive weight, which is overwritten; the coefficients are the v."""
    rows = np.flatnonzero(weights)
    memory.require_room(3 * len(rows), len(rows), "The eigendecomposition", "Use fewer rows.")
    root = np.sqrt(weights[rows])
    K *= root
    K *= root[:, None]
    size = np.linalg.norm(K) or 1.0
    if centred:  # project out the constant, with an eigenvalue that sorts it last, to be dropped
        q = root / np.linalg.norm(root)
        half = K @ q
        half -= (q @ half / 2 + size) * q
        K -= np.outer(half, q) + np.outer(q, half)
    with threads.threaded_blas(4 * len(K) ** 3):
        values, U = scipy.linalg.eigh(K.T, overwrite_a=True, check_finite=False, driver="evd")
    count = len(rows) - centred
    values, V = values[:count], np.zeros((len(weights), count))
    V[rows] = U[:, :count] * root[:, None]
    values[np.abs(values) <= 4 * EPS * size] = 0.0
    return Spectrum(values, y @ V, lambda rows: V[rows] / weights[rows, None], lambda Z: Z @ V.T)


def spectrum(data: Regression) -> Spectrum | None:
    """None for sparse data too large to factorise."""
    design = data.design
    if design.n < design.p and not (design.sparse and design.n > SPARSE_COLUMNS):
        rows = np.flatnonzero(design.weights)
        dual = of_rows(data.outer[np.ix_(rows, rows)], design.weights, data.Y[0], design.centred)
        if len(dual.values) and dual.values[0] * GRAM_LIMIT**2 > dual.values[-1]:
            return Spectrum(
                dual.values, dual.target, dual.directions, lambda Z: design.tdot(dual.expand(Z).T).T
            )
    if (factor := data.factor()) is None:
        return None
    if factor.amplification > GRAM_LIMIT and not design.sparse:
        factor = data.qr_factor(0.0)
    U, roots, V = _svd(factor.R)
    V = V if factor.basis is None else factor.basis @ V
    back = V / roots
    return Spectrum(
        roots**2,
        factor.target[:, 0] @ U,
        lambda rows: design.rows(rows) @ back,
        lambda Z: (Z * roots) @ V.T,
    )


def _svd(R: Array) -> tuple[Array, Array, Array]:
    if not len(R):
        return R, np.empty(0), R
    with threads.threaded_blas(20 * len(R) ** 3):
        U, roots, Vt = scipy.linalg.svd(R, check_finite=False)
    if roots[0] <= SVD_LIMIT * roots[-1]:
        return U, roots, Vt.T
    # Jacobi's method gets small singular values right under any scaling of the columns.
    scaled, left, right, work, _, failed = scipy.linalg.lapack.dgejsv(R, joba=0, jobr=0, jobp=0)
    return (U, roots, Vt.T) if failed else (left, scaled * (work[0] / work[1]), right)
