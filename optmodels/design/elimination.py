"""Null-space elimination of linear equalities."""

from typing import NamedTuple

import numpy as np
import scipy.linalg

from optmodels.arrays import ROUNDING, Array


class Elimination(NamedTuple):
    """The solutions of Au = d are inverse·d + null·z; redundant rows of A do no harm."""

    inverse: Array
    null: Array


def eliminate(A: Array) -> Elimination:
    """The rows and columns of A should be on comparable scales."""
    m, p = A.shape
    U, values, Vt = scipy.linalg.svd(A, full_matrices=m < p, check_finite=False)
    rank = np.count_nonzero(values > ROUNDING * p * values.max(initial=0.0))
    null = Vt[rank:].T
    return Elimination(
        (Vt[:rank].T / values[:rank]) @ U[:, :rank].T, null * (np.abs(null) > ROUNDING)
    )
