"""Kernel ridge: v = (K + lam·S⁻¹)⁻¹(y − b₀), by Cholesky."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.linalg

from optmodels import memory, threads
from optmodels.arrays import EPS, Array
from optmodels.design.spectrum import Spectrum, of_rows
from optmodels.kernels.base import SINGLE
from optmodels.kernels.graded import refuse_coarse
from optmodels.kernels.matrix import APPROXIMATE, TILE, KernelMatrix
from optmodels.models.kernel_ridge import KernelRidge
from optmodels.solution import Solution
from optmodels.solvers import direct

# A float32 factor and a few float64 products beat a float64 factor once the rows outnumber an
# entry's operations by this much ...
PRODUCTS = 20
# ... if lam is at least this many times the float32 rounding error of K.
CLEAR = 30
MOST_STEPS = 25

Preconditioner = Callable[[Array], tuple[Array, Array]]


def kernel_ridge(model: KernelRidge, tol: float) -> Iterator[Solution]:
    if model.explicit is not None:
        for solution in direct.ridge(direct.automatic, model.explicit, tol):
            yield replace(solution, coef=None, dual=solution.coef)
        return
    rows, lam = np.flatnonzero(model.weights), model.lam or 0.0
    K, diagonal = model.K.take(rows, rows), lam / model.weights[rows]
    y, v = model.y[rows] - model.y_centre, np.zeros(model.n)
    rounding = SINGLE * np.abs(K.diagonal).max() * len(rows) ** 0.5
    quick = len(rows) >= PRODUCTS * K.cost and diagonal.min() > CLEAR * rounding
    for kind in [np.float32] * bool(quick) + [np.float64]:
        if (inverse := _cholesky(K, diagonal, kind)) is None:
            continue
        balanced = _balanced(inverse, len(rows), model.intercept)
        if kind is np.float64:
            v[rows] = balanced(y)[0]
            yield Solution("cholesky", v.copy())
        v[rows] = _conjugate_gradients(K, diagonal, balanced, y)
        yield Solution("cholesky", v.copy())
        del inverse, balanced  # the next attempt needs the factor's memory
    yield Solution("eigendecomposition", kernel_spectrum(model).coefficients(np.array([lam]))[0])
    refuse_coarse(model.kernel, model.X)


def _cholesky(K: KernelMatrix, diagonal: Array, kind: Any) -> Callable[[Array], Array] | None:
    """A function that applies (K + diag)⁻¹ in this precision; only one triangle is formed."""
    n = len(diagonal)
    memory.require_room(n, n, "The kernel matrix", APPROXIMATE, np.dtype(kind).itemsize / 8)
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


def _balanced(inverse: Callable[[Array], Array], n: int, intercept: bool) -> Preconditioner:
    """Keeps Σv = 0: the residual first gives up the constant that an intercept takes."""
    if not intercept:
        return lambda residual: (inverse(residual), residual)
    ones = inverse(np.ones(n))

    def apply(residual: Array) -> tuple[Array, Array]:
        z = inverse(residual)
        level = z.sum() / ones.sum()
        return z - level * ones, residual - level

    return apply


def _conjugate_gradients(
    K: KernelMatrix, diagonal: Array, inverse: Preconditioner, y: Array
) -> Array:
    """Solve (K + diag)v + b₀ = y from an approximate inverse."""
    v, residual, direction, last = np.zeros(len(y)), y, np.zeros(len(y)), np.inf
    for _ in range(MOST_STEPS):
        z, residual = inverse(residual)
        size = float(residual @ z)
        if not 0 < size < last or np.linalg.norm(residual) <= 1e3 * EPS * np.linalg.norm(y):
            break
        direction = z + size / last * direction
        product = K.symmetric_times(direction) + diagonal * direction
        step, last = size / (direction @ product), size
        v, residual = v + step * direction, residual - step * product
    return v


def kernel_spectrum(model: KernelRidge) -> Spectrum:
    model.require_room_to_decompose()
    rows = np.flatnonzero(model.weights)
    K = model.K.take(rows, rows).toarray()
    return of_rows(K, model.weights, model.y - model.y_centre, model.intercept)
