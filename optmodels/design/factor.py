"""Triangular factors of a least-squares problem, by Cholesky or by rank-revealing QR."""

from dataclasses import dataclass

import numpy as np
import scipy.linalg
from scipy.linalg import blas, lapack

from optmodels import threads
from optmodels.arrays import Array, or_one
from optmodels.caching import cached_property

# A Gram matrix squares the condition number. Up to the first limit it keeps twelve digits; up to
# the second, refinement restores them in two passes, which beats QR unless the data are small.
GRAM_CONDITION, REFINED_GRAM_CONDITION = 1e2, 3e4


@dataclass
class Factor:
    """RᵀR = Wᵀ(X̃ᵀSX̃ + lam·I)W, where W's orthonormal columns span the rows of X̃.

    Attributes
    ----------
    basis
        W, or None for the identity when X̃ has full column rank.
    target
        R⁻ᵀWᵀX̃ᵀSy, one column per response: the lecture's z = Qᵀy.
    """

    method: str
    R: Array
    basis: Array | None
    target: Array

    @property
    def rank(self) -> int:
        return len(self.R)

    def whiten(self, gradient: Array) -> Array:
        """R⁻ᵀWᵀg, whose squared norm is what a Newton step takes off the objective."""
        return solve_upper(self.R, gradient if self.basis is None else self.basis.T @ gradient, 1)

    def coefficients(self, z: Array) -> Array:
        """WR⁻¹z."""
        b = solve_upper(self.R, z)
        return b if self.basis is None else self.basis @ b

    @cached_property
    def amplification(self) -> float:
        return amplification(self.R)


def amplification(R: Array) -> float:
    """An estimate of ‖R⁻¹‖₂ once R has unit columns, as √(‖R⁻¹‖₁‖R⁻¹‖∞)."""
    if not len(R):
        return 1.0
    R = R / np.sqrt(np.vecdot(R.T, R.T))
    inverse = lapack.dlange("1", R) * lapack.dtrcon(R, norm="1")[0]
    inverse *= lapack.dlange("I", R) * lapack.dtrcon(R, norm="I")[0]
    return float(inverse**-0.5) if inverse > 0 else np.inf


def solve_upper(R: Array, b: Array, transpose: int = 0) -> Array:
    """NaN under a zero pivot, where LAPACK would hand b back unsolved."""
    if not len(R):
        return b
    x, singular = lapack.dtrtrs(R, b, trans=transpose)
    return x * np.nan if singular else x


def cholesky(G: Array, lam: float = 0.0) -> Array | None:
    """Upper R with RᵀR = G + lam·I, or None if that is not positive definite."""
    A = G.copy().T
    if lam:
        A.T.flat[:: len(A) + 1] += lam
    with threads.threaded_blas(len(A) ** 3 / 3):
        R, failed = lapack.dpotrf(A, overwrite_a=True)
    return None if failed else R


def triangularise(A: Array) -> Array:
    """The R of A = QR: min(rows, columns) by columns."""
    size = min(A.shape)
    if not size:
        return A[:0]
    return np.triu(lapack.dgeqrt(min(size, 32), A)[0][:size])


def row_space(A: Array, noise: Array) -> Array | None:
    """An orthonormal basis of A's rows; None if the columns are independent.

    A column depends on others if they reproduce it to within its `noise`, whatever its units.
    """
    p = A.shape[1]
    noise = or_one(noise)
    R, order = scipy.linalg.qr(A / noise, mode="r", pivoting=True, check_finite=False)
    rank = int(np.count_nonzero(np.abs(R.diagonal()) > 1))
    if rank == p:
        return None
    if not rank:
        return np.zeros((p, 0))
    # A ≈ A_basic·[I T]. An entry of T that noise could explain is set to zero: in the user's units
    # it could outweigh the true entries, and tie a column to others that are unrelated.
    leading = R[:rank, :rank]
    T = solve_upper(leading, R[:rank, rank:])
    reach = np.linalg.norm(lapack.dtrtri(leading)[0], axis=1)
    cleaned = T * (np.abs(T) > reach[:, None])
    harmless = np.linalg.norm(leading @ (T - cleaned), axis=0) <= 1
    span = np.empty((p, rank))
    span[order] = np.concatenate([np.eye(rank), np.where(harmless, cleaned, T).T])
    return orthonormal(span * noise[:, None])


def independent_rows(A: Array, noise: Array) -> Array | None:
    """An orthonormal basis of a wide matrix's rows by Cholesky, if they are clearly independent."""
    R = cholesky(A @ A.T)
    if R is None or amplification(R) > GRAM_CONDITION:
        return None
    if not (R.diagonal() > GRAM_CONDITION * np.linalg.norm(noise)).all():
        return None
    with threads.threaded_blas(A.size * len(A)):
        return blas.dtrsm(1.0, R, A.T, side=1)


def orthonormal(A: Array) -> Array:
    """Q of A = QR. Sorting rows and pivoting columns keeps small rows accurate (Cox and Higham)."""
    order = np.argsort(-np.abs(A).max(axis=1), kind="stable")
    Q = np.empty(A.shape)
    Q[order] = scipy.linalg.qr(A[order], mode="economic", pivoting=True, check_finite=False)[0]
    return Q


def factorise(method: str, A: Array, Z: Array, basis: Array | None, lam: float = 0.0) -> Factor:
    """Factor ‖Ab − z‖² + lam‖b‖² for b in the span of `basis`, through the augmented matrix."""
    A = A if basis is None else A @ basis
    rank = A.shape[1]
    stacked = np.concatenate([A, Z], axis=1)
    if lam:
        stacked = np.concatenate([stacked, np.sqrt(lam) * np.eye(rank, stacked.shape[1])])
        # Largest rows first, so that a huge penalty does not drown the data.
        stacked = stacked[np.argsort(-np.abs(stacked[:, :rank]).max(axis=1, initial=0.0))]
    R = triangularise(stacked)
    return Factor(method, np.asfortranarray(R[:rank, :rank]), basis, R[:rank, rank:])
