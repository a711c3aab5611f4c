"""The singular values of a regression, from which every ridge solution follows."""

from dataclasses import dataclass

import numpy as np
import scipy.linalg

from optmodels import threads
from optmodels.arrays import Array
from optmodels.design.regression import Regression

# Past this condition number a Cholesky factor, or a plain SVD, leaves fewer than ten digits.
CHOLESKY_LIMIT, SVD_LIMIT = 1e3, 1e6


@dataclass(frozen=True)
class Spectrum:
    """S^½X̃ = U·diag(values)·Vᵀ over the non-zero singular values; `target` is UᵀS^½y."""

    values: Array
    V: Array
    target: Array

    def components(self, lams: Array) -> Array:
        """Vᵀb for the ridge solution at each penalty, one per row."""
        return self.values * self.target / (self.values**2 + lams[:, None])

    def kept(self, lams: Array) -> Array:
        """The share of each direction of y that a fit keeps; they sum to its degrees of freedom."""
        return self.values**2 / (self.values**2 + lams[:, None])

    def lost(self, lams: Array) -> Array:
        """1 − kept, without the cancellation."""
        return lams[:, None] / (self.values**2 + lams[:, None])


def spectrum(data: Regression) -> Spectrum | None:
    """None for sparse data too large to factorise."""
    if (factor := data.factor()) is None:
        return None
    if factor.amplification > CHOLESKY_LIMIT and not data.design.sparse:
        factor = data.qr_factor(0.0)
    U = V = factor.R
    values = np.empty(0)
    if factor.rank:
        with threads.threaded_blas(20 * factor.rank**3):
            U, values, Vt = scipy.linalg.svd(factor.R, check_finite=False)
        V = Vt.T
        if values[0] > SVD_LIMIT * values[-1]:
            # Jacobi's method gets small singular values right under any scaling of the columns.
            values, U, V, work, *_ = scipy.linalg.lapack.dgejsv(factor.R, joba=0, jobr=0, jobp=0)
            values = values * (work[0] / work[1])
    return Spectrum(
        values, V if factor.basis is None else factor.basis @ V, factor.target[:, 0] @ U
    )
