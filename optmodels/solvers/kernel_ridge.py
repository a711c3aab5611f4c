"""Kernel ridge: v = (K + lam·S⁻¹)⁻¹(y − b₀), by Cholesky."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.linalg

from optmodels import threads, validation
from optmodels.arrays import EPS, Array
from optmodels.design.spectrum import Spectrum
from optmodels.errors import InputError
from optmodels.kernels.base import SINGLE
from optmodels.kernels.matrix import TILE, KernelMatrix
from optmodels.models.kernel_ridge import KernelRidge
from optmodels.solution import Solution
from optmodels.solvers import direct

# From this many rows, a float32 factor and a few float64 products beat a float64 factor ...
LARGE = 1500
# ... if lam is at least this many times the float32 rounding error of K.
CLEAR = 30
MOST_STEPS = 25


def kernel_ridge(model: KernelRidge, tol: float) -> Iterator[Solution]:
    if model.explicit is not None:
        for solution in direct.ridge(direct.automatic, model.explicit, tol):
            yield replace(solution, coef=None, dual=solution.coef)
        return
    rows, lam = np.flatnonzero(model.weights), model.lam or 0.0
    validation.require_room(len(rows), len(rows), "The kernel matrix", "Use fewer rows.")
    K, diagonal = model.K.take(rows, rows), lam / model.weights[rows]
    y, v = model.y[rows] - model.y_centre, np.zeros(model.n)
    rounding = SINGLE * np.abs(K.diagonal).max() * len(rows) ** 0.5
    quick = len(rows) >= LARGE and diagonal.min() > CLEAR * rounding
    for kind in [np.float32] * bool(quick) + [np.float64]:
        if (inverse := _cholesky(K, diagonal, kind)) is not None:
            v[rows] = _conjugate_gradients(K, diagonal, inverse, y, model.intercept)
            yield Solution("cholesky", v.copy())
    known = kernel_spectrum(model)
    yield Solution("eigendecomposition", known.components(np.array([lam]))[0] @ known.V.T)


def _cholesky(K: KernelMatrix, diagonal: Array, kind: Any) -> Callable[[Array], Array] | None:
    """A function that applies (K + diag)⁻¹ in this precision; only one triangle is formed."""
    n = len(diagonal)
    A = np.empty((n, n), kind)
    K = K.rounded() if kind is np.float32 else K

    def fill(rows: slice) -> None:
        for columns in threads.slices(rows.stop, 2 * TILE):
            tile = K.block(rows, columns)
            # Tiny entries make subnormal numbers in the factor, which are very slow.
            A[rows, columns] = tile * (np.abs(tile) > floor)

    floor = np.finfo(kind).eps ** 2 * np.abs(K.diagonal).min()
    threads.each(fill, threads.slices(n, TILE // 2), n * n * K.cost)
    A.flat[:: n + 1] += diagonal
    factor, substitute = scipy.linalg.get_lapack_funcs(("potrf", "trtrs"), (A,))
    with threads.threaded_blas(n**3 / 3):
        R, failed = factor(A.T, overwrite_a=True, clean=False)

    def inverse(b: Array) -> Array:
        size = np.abs(b).max() or 1.0
        return (
            substitute(R, substitute(R, (b / size).astype(kind), trans=1)[0])[0].astype(float)
            * size
        )

    return None if failed else inverse


def _conjugate_gradients(
    K: KernelMatrix, diagonal: Array, inverse: Callable[[Array], Array], y: Array, intercept: bool
) -> Array:
    """Solve (K + diag)v + b₀ = y with Σv = 0, or without b₀, from an approximate inverse."""
    v, residual, direction, last = np.zeros(len(y)), y.copy(), np.zeros(len(y)), np.inf
    ones = inverse(np.ones(len(y))) if intercept else None
    for _ in range(MOST_STEPS):
        z = inverse(residual)
        if ones is not None:
            level = z.sum() / ones.sum()
            z, residual = z - level * ones, residual - level
        size = residual @ z
        if not 0 < size < last or np.linalg.norm(residual) <= 1e3 * EPS * np.linalg.norm(y):
            break
        direction = z + size / last * direction
        product = K.symmetric_times(direction) + diagonal * direction
        step, last = size / (direction @ product), size
        v, residual = v + step * direction, residual - step * product
    return v


class KernelSpectrum(Spectrum):
    """The spectrum of features with the inner products K: `values` are K's own eigenvalues.

    S^½K̃S^½ = U·diag(values)·Uᵀ over all the eigenvalues, and V = S^½U, so that v = V·components.
    """

    def components(self, lams: Array) -> Array:
        totals = self.values + lams[:, None]
        return np.divide(self.target, totals, out=np.zeros(totals.shape), where=totals != 0)

    def kept(self, lams: Array) -> Array:
        return 1 - self.lost(lams)

    def lost(self, lams: Array) -> Array:
        totals = self.values + lams[:, None]
        return np.divide(lams[:, None], totals, out=np.ones(totals.shape), where=totals != 0)


def kernel_spectrum(model: KernelRidge) -> KernelSpectrum:
    rows = np.flatnonzero(model.weights)
    if 3 * 8 * len(rows) ** 2 > validation.MAX_DENSE_BYTES:
        raise InputError(
            f"{len(rows)} rows are too many to decompose K; use a larger lam, or fewer rows."
        )
    root = np.sqrt(model.weights[rows])
    K = model.K.take(rows, rows).toarray()
    K *= root
    K *= root[:, None]
    noise = 4 * EPS * np.linalg.norm(K)
    if model.intercept:
        # Project out the constant, and give it an eigenvalue that sorts it last, to be dropped.
        q = root / np.linalg.norm(root)
        product = K @ q
        half = product - (q @ product + 2 * (np.linalg.norm(K) or 1.0)) / 2 * q
        K -= np.outer(half, q) + np.outer(q, half)
    with threads.threaded_blas(4 * len(K) ** 3):
        values, U = scipy.linalg.eigh(K.T, overwrite_a=True, check_finite=False, driver="evd")
    if model.intercept:
        values, U = values[:-1], U[:, :-1]
    V = np.zeros((model.n, len(values)))
    V[rows] = U * root[:, None]
    return KernelSpectrum(values * (np.abs(values) > noise), V, (model.y - model.y_centre) @ V)
