"""LAPACK's Cholesky factor and inverse, in place and without the GIL, which SciPy's calls keep."""

import ctypes
from functools import cache
from typing import Any

import numpy as np

from optmodels import compiled
from optmodels.arrays import Array


def factor(A: Array) -> bool:
    """Overwrite the upper triangle of a C-ordered symmetric A with R, if there is RᵀR = A."""
    return _call("potrf", A)


def invert(R: Array) -> Array:
    """Overwrite what `factor` left with the whole of A⁻¹."""
    _call("potri", R)
    for start in range(0, len(R), 64):
        stop = start + 64
        corner = R[start:stop, start:stop]
        corner[:] = np.where(np.tri(len(corner), dtype=bool), corner.T, corner)
        R[stop:, start:stop] = R[start:stop, stop:].T
    return R


def _call(name: str, A: Array) -> bool:
    size, failed = ctypes.byref(ctypes.c_int(len(A))), ctypes.c_int()
    routine = _routine({"f": "s", "d": "d"}[A.dtype.char] + name)
    routine(b"L", size, A.ctypes.data, size, ctypes.byref(failed))
    return not failed.value


@cache
def _routine(name: str) -> Any:
    address = compiled.blas.address("lapack", name)
    return ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 5)(address)
