"""Predictions a block at a time: lazily for Dask's rows, and on threads for an array's."""

from collections.abc import Callable
from functools import partial, wraps
from typing import Any, TypeVar

import numpy as np

from optmodels import threads, validation
from optmodels.arrays import Array, is_lazy, is_mapped
from optmodels.blocks.base import cut
from optmodels.columns import Columns
from optmodels.errors import InputError
from optmodels.frames import is_frame

# Entries that stay in cache, and take longer than Python does over them.
TILE = 2**18

Method = TypeVar("Method", bound=Callable[..., Any])


def blockwise(method: Method) -> Method:
    """Let a fit's method of rows in memory, and perhaps of their `offset`, take larger ones."""

    @wraps(method)
    def wrapper(fit: Any, X: Any, *arguments: Any, **options: Any) -> Any:
        if not (is_lazy(X) or is_mapped(X) or (_is_long(X) and fit.expansion is None)):
            return method(fit, X, *arguments, **options)
        offset = options.pop("offset", None)
        function = partial(_on_rows, partial(method, fit), arguments, options)
        if is_lazy(X):
            return _lazily(function, fit.columns, X, offset)
        if offset is not None:
            offset = validation.vector("offset", offset, len(X), several=True)
        return _in_blocks(function, X, offset, fit.expansion is None)

    return wrapper  # type: ignore[return-value]


def _is_long(X: Any) -> bool:
    return type(X) is np.ndarray and X.ndim == 2 and X.size > 4 * TILE and len(X) > X.shape[1]


def _in_blocks(function: Callable[[Any, Any], Array], X: Array, offset: Any, linear: bool) -> Array:
    """A linear function's block is checked, converted and multiplied while it is in cache. A kernel
    brings its own threads."""

    def work(rows: slice) -> Array:
        return function(X[rows], None if offset is None else offset[rows])

    parts = threads.slices(len(X), TILE // X.shape[1] + 1) if linear else cut(X)
    try:
        return np.concatenate(threads.mapped(work, parts, 100.0 * X.size * linear))
    except InputError:
        if X.dtype.kind == "f":  # so that the error gives the row among them all
            validation.require_finite("X", X)
        raise


def _on_rows(method: Any, arguments: Any, options: Any, X: Any, offset: Any) -> Array:
    return method(X, *arguments, **options, **({} if offset is None else {"offset": offset}))


def _lazily(function: Callable[[Any, Any], Array], columns: Columns, X: Any, offset: Any) -> Any:
    import dask.array as da

    from optmodels.blocks.cluster import tasks
    from optmodels.blocks.parts import Parts

    # One row of zeros shows the result's type, and any fault in the arguments, at once.
    shape = X.shape[1:]
    if is_frame(X) and columns.coding is not None:
        columns.coding.places("X", X.columns)
        shape = columns.shape
    if np.isnan(shape).any():
        raise InputError("X must have a known number of columns.")
    tail = None if offset is None else offset.shape[1:] if is_lazy(offset) else np.shape(offset)[1:]
    sample = function(np.zeros((1, *shape)), None if tail is None else np.zeros((1, *tail)))

    def job(place: int, rows: Any, offset: Any) -> Array:
        return function(rows, offset) if rows.shape[0] else sample[:0]

    parts, offsets = Parts.of(X).beside("offset", offset)
    lengths = [np.nan] * len(offsets) if parts.lengths is None else parts.lengths.tolist()
    return da.concatenate(
        [
            da.from_delayed(task, (length, *sample.shape[1:]), meta=sample[:0])
            for task, length in zip(tasks(job, parts.tasks, offsets), lengths, strict=True)
        ]
    )
