"""The few operations in which dense and sparse columns differ.

Dense columns are the rows of a 2-D array; sparse ones are a `Sparse`.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import overload

from optmodels.arrays import Array
from optmodels.compiled.jit import inner, prefetch


class Sparse(NamedTuple):
    """CSC arrays; unsigned indices spare each access the test for a negative one."""

    data: Array
    indices: Array
    indptr: Array


def dot(A: Any, j: int, v: Array) -> Any:
    """Column j times v."""


def add(A: Any, j: int, amount: float, v: Array) -> None:
    """v += amount·(column j)."""


def dot_each(A: Any, which: Array, v: Array, out: Array) -> None:
    """out[a] = column which[a] times v."""


def add_each(A: Any, which: Array, amounts: Array, v: Array) -> None:
    """v += Σ amounts[a]·(column which[a])."""


def add_weighted(A: Any, j: int, amount: float, w: Array, v: Array) -> None:
    """v += amount·w·(column j)."""


def weighted_square(A: Any, j: int, w: Array) -> Any:
    """Σ w·(column j)²."""


def expect(A: Any, j: int) -> None:
    """Start loading column j, which is to be read soon and out of order."""


@inner
def _dense_expect(A: Array, j: int) -> None:
    for line in range(0, min(8 * A.shape[1], 1024), 64):
        prefetch(A[j].ctypes.data + np.uint64(line))


@inner
def _sparse_expect(A: Sparse, j: int) -> None:
    for k in range(A.indptr[j], min(A.indptr[j + 1], A.indptr[j] + np.uint64(128)), np.uint64(8)):
        prefetch(A.data.ctypes.data + np.uint64(8) * k)
        prefetch(A.indices.ctypes.data + np.uint64(4) * k)


@inner
def _dense_dot(A: Array, j: int, v: Array) -> float:
    total = 0.0
    for i in range(len(v)):
        total += A[j, i] * v[i]
    return total


@inner
def _dense_add(A: Array, j: int, amount: float, v: Array) -> None:
    for i in range(len(v)):
        v[i] += amount * A[j, i]


# Taking four columns in each pass over v is up to three times as fast as taking one.
@inner
def _dense_dot_each(A: Array, which: Array, v: Array, out: Array) -> None:
    last = len(which) - 1
    for a in range(0, len(which), 4):
        b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
        p, q, r, s = A[which[a]], A[which[b]], A[which[c]], A[which[d]]
        w = x = y = z = 0.0
        for i in range(len(v)):
            w, x, y, z = w + p[i] * v[i], x + q[i] * v[i], y + r[i] * v[i], z + s[i] * v[i]
        out[d], out[c], out[b], out[a] = z, y, x, w


@inner
def _dense_add_each(A: Array, which: Array, amounts: Array, v: Array) -> None:
    last = len(which) - 1
    for a in range(0, len(which), 4):
        b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
        p, q, r, s = A[which[a]], A[which[b]], A[which[c]], A[which[d]]
        w, x, y, z = amounts[a], amounts[b] * (b > a), amounts[c] * (c > b), amounts[d] * (d > c)
        for i in range(len(v)):
            v[i] += w * p[i] + x * q[i] + y * r[i] + z * s[i]


@inner
def _dense_add_weighted(A: Array, j: int, amount: float, w: Array, v: Array) -> None:
    for i in range(len(v)):
        v[i] += amount * w[i] * A[j, i]


@inner
def _dense_weighted_square(A: Array, j: int, w: Array) -> float:
    total = 0.0
    for i in range(len(w)):
        total += w[i] * A[j, i] * A[j, i]
    return total


@inner
def _sparse_dot(A: Sparse, j: int, v: Array) -> float:
    total = 0.0
    for k in range(A.indptr[j], A.indptr[j + 1]):
        total += A.data[k] * v[A.indices[k]]
    return total


@inner
def _sparse_add(A: Sparse, j: int, amount: float, v: Array) -> None:
    for k in range(A.indptr[j], A.indptr[j + 1]):
        v[A.indices[k]] += amount * A.data[k]


@inner
def _sparse_dot_each(A: Sparse, which: Array, v: Array, out: Array) -> None:
    for a in range(len(which)):
        out[a] = _sparse_dot(A, which[a], v)


@inner
def _sparse_add_each(A: Sparse, which: Array, amounts: Array, v: Array) -> None:
    for a in range(len(which)):
        _sparse_add(A, which[a], amounts[a], v)


@inner
def _sparse_add_weighted(A: Sparse, j: int, amount: float, w: Array, v: Array) -> None:
    for k in range(A.indptr[j], A.indptr[j + 1]):
        v[A.indices[k]] += amount * w[A.indices[k]] * A.data[k]


@inner
def _sparse_weighted_square(A: Sparse, j: int, w: Array) -> float:
    total = 0.0
    for k in range(A.indptr[j], A.indptr[j + 1]):
        total += w[A.indices[k]] * A.data[k] * A.data[k]
    return total


def _by_storage(operation: Any, dense: Any, sparse: Any) -> None:
    def choose(A: Any, *rest: Any) -> Any:
        chosen = dense if isinstance(A, types.Array) else sparse
        return lambda A, *rest: chosen(A, *rest)

    overload(operation, strict=False)(choose)


_by_storage(expect, _dense_expect, _sparse_expect)
_by_storage(dot, _dense_dot, _sparse_dot)
_by_storage(add, _dense_add, _sparse_add)
_by_storage(dot_each, _dense_dot_each, _sparse_dot_each)
_by_storage(add_each, _dense_add_each, _sparse_add_each)
_by_storage(add_weighted, _dense_add_weighted, _sparse_add_weighted)
_by_storage(weighted_square, _dense_weighted_square, _sparse_weighted_square)
