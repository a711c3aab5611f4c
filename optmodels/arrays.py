"""Array types and the rounding constants that every layer shares."""

import mmap
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Matrix: TypeAlias = Any
"""A dense float64 array or a SciPy CSR array; a memory map may have any real type and layout."""
Index: TypeAlias = Array | slice

EPS = float(np.finfo(float).eps)
TINY = float(np.finfo(float).tiny)
# Error of a computed sum, relative to the sum of its terms' sizes: a few roundings, with room.
ROUNDING = 8 * EPS


def is_sparse(X: Matrix) -> bool:
    return hasattr(X, "tocsr")


def is_lazy(X: Any) -> bool:
    """Whether this is one of Dask's collections."""
    return type(X).__module__.startswith("dask.")


def is_mapped(X: Any) -> bool:
    """Whether this is a matrix in a memory map, and too large to be copied without thought."""
    if not isinstance(X, np.ndarray) or X.size < 2**17 or X.ndim != 2 or np.ma.isMaskedArray(X):
        return False
    while isinstance(X, np.ndarray):
        X = X.base
    return isinstance(X, mmap.mmap)


def dense(X: Matrix) -> Array:
    return X.toarray() if is_sparse(X) else X


def read_only(array: Array) -> Array:
    """A view that cannot be written through; the array itself keeps its flags."""
    view = array.view()
    view.setflags(write=False)
    return view


def or_one(scale: Any) -> Any:
    """A scale that is safe to divide by: zeros become ones."""
    return scale + (scale == 0)


def excess(value: Any, noise: Any) -> Any:
    """How far |value| stands above its rounding error."""
    return np.maximum(np.abs(value) - noise, 0.0)


def denoised(value: Any, noise: Any) -> Any:
    """`value`, moved towards zero by `noise`: the soft threshold."""
    return np.copysign(excess(value, noise), value)


def squared_norms(X: Matrix) -> Array:
    """The squared length of each row."""
    if is_sparse(X):
        return type(X)((X.data**2, X.indices, X.indptr), X.shape) @ np.ones(X.shape[1])
    return np.einsum("ij,ij->i", X, X)
