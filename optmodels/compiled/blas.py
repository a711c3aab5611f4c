"""SciPy's triangular solves, callable from compiled code on the corner of a larger array."""

from typing import Any

import numpy as np
from llvmlite import binding
from numba import types
from numba.extending import get_cython_function_address

from optmodels.arrays import Array
from optmodels.compiled.jit import inner


def address(library: str, name: str) -> int:
    """Of a routine in SciPy's "blas" or "lapack"."""
    return get_cython_function_address(f"scipy.linalg.cython_{library}", name)


def _routine(name: str, arguments: int) -> Any:
    """A named symbol is looked up when cached code loads; a raw address could not be cached."""
    symbol = f"optmodels_{name}"
    binding.add_symbol(symbol, address("blas", name))
    return types.ExternalFunction(symbol, types.void(*[types.uintp] * arguments))


_dtrsv, _dtrsm = _routine("dtrsv", 8), _routine("dtrsm", 11)
# Fortran takes every argument by address. Its lower triangle is a row-major array's upper one.
_LOWER, _PLAIN, _TRANSPOSED = ord("L"), ord("N"), ord("T")
# The int32 entries that `args` must have room for.
ARGUMENTS = 8
_ONE = tuple(np.ones(1).view(np.int32))


@inner
def forward(R: Array, size: int, x: Array, args: Array) -> None:
    """x[:size] ← T⁻ᵀx[:size], for the upper T = R[:size, :size]."""
    args[0], args[1], args[2], args[3], args[4] = _LOWER, _PLAIN, size, R.shape[1], 1
    at = args.ctypes.data
    _dtrsv(at, at + 4, at + 4, at + 8, R.ctypes.data, at + 12, x.ctypes.data, at + 16)


@inner
def backward(R: Array, start: int, stop: int, x: Array, args: Array) -> None:
    """x[start:stop] ← T⁻¹x[start:stop], for the upper T = R[start:stop, start:stop]."""
    args[0], args[1], args[2] = _LOWER, _TRANSPOSED, _PLAIN
    args[3], args[4], args[5] = stop - start, R.shape[1], 1
    at, corner = args.ctypes.data, R.ctypes.data + 8 * start * (R.shape[1] + 1)
    _dtrsv(at, at + 4, at + 8, at + 12, corner, at + 16, x.ctypes.data + 8 * start, at + 20)


@inner
def forward_rows(R: Array, size: int, V: Array, count: int, args: Array) -> None:
    """V[i, :size] ← T⁻ᵀV[i, :size] for i < count, for the upper T = R[:size, :size]."""
    args[0], args[1], args[2], args[3] = _LOWER, _PLAIN, size, count
    args[4], args[5], args[6], args[7] = R.shape[1], V.shape[1], _ONE[0], _ONE[1]
    at, A, B = args.ctypes.data, R.ctypes.data, V.ctypes.data
    _dtrsm(at, at, at + 4, at + 4, at + 8, at + 12, at + 24, A, at + 16, B, at + 20)
