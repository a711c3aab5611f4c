"""Null-space elimination of linear equalities."""

from typing import NamedTuple

import numpy as np
import scipy.linalg
from scipy.linalg import lapack

from optmodels.arrays import ROUNDING, Array

# Rows are clearly independent up to this condition number, and QR then does the SVD's work.
INDEPENDENT = 1e7


class Elimination(NamedTuple):
    """The solutions of Au = d are inverse·d + null·z; redundant rows of A do no harm."""

    inverse: Array
    null: Array


def eliminate(A: Array) -> Elimination:
    """The rows and columns of A should be on comparable scales."""
    inverse, null = _by_qr(A) or _by_svd(A)
    return Elimination(inverse, null * (np.abs(null) > ROUNDING))


def _by_qr(A: Array) -> tuple[Array, Array] | None:
    m, p = A.shape
    if not 0 < m <= p:
        return None
    Q = np.empty((p, p), order="F")
    Q[:, :m], reflectors, *_ = lapack.dgeqrf(A.T, lwork=32 * p)
    R = Q[:m, :m].copy(order="F")
    if not lapack.dtrcon(R)[0] * INDEPENDENT > 1:
        return None
    Q = lapack.dorgqr(Q, reflectors, lwork=32 * p, overwrite_a=True)[0]
    return lapack.dtrtrs(R, Q[:, :m].T)[0].T, Q[:, m:]


def _by_svd(A: Array) -> tuple[Array, Array]:
    m, p = A.shape
    U, values, Vt = scipy.linalg.svd(A, full_matrices=m < p, check_finite=False)
    rank = np.count_nonzero(values > ROUNDING * p * values.max(initial=0.0))
    return (Vt[:rank].T / values[:rank]) @ U[:, :rank].T, Vt[rank:].T
