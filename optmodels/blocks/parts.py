"""The row blocks of Dask collections as tasks, cut alike in every argument."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import dask
import numpy as np

from optmodels import validation
from optmodels.arrays import Array, is_lazy, is_sparse
from optmodels.errors import InputError
from optmodels.frames import is_labelled


@dataclass(frozen=True)
class Parts:
    """A collection's row blocks, and their lengths if those are known."""

    tasks: list[Any]
    lengths: Array | None

    @classmethod
    def of(cls, value: Any) -> "Parts":
        """Graphs stay as they are: fusing X's and y's apart would read a shared source twice."""
        if not hasattr(type(value), "chunks"):  # a frame has its columns as attributes
            return cls(value.to_delayed(optimize_graph=False), None)
        grid = value.to_delayed(optimize_graph=False).reshape(value.numblocks[0], -1)
        tasks = [row[0] if len(row) == 1 else dask.delayed(_side_by_side)(*row) for row in grid]
        lengths = np.array(value.chunks[0])
        return cls(tasks, None if np.isnan(lengths).any() else lengths)

    def measured(self) -> "Parts":
        """With the lengths, which cost a pass if they are not known."""
        if self.lengths is not None:
            return self
        lengths = dask.compute(*map(dask.delayed(_length), self.tasks))
        return Parts(self.tasks, np.array(lengths))

    def beside(self, name: str, value: Any) -> tuple["Parts", list[Any]]:
        """These parts, measured if they had to be, and the same rows of another argument."""
        if value is None:
            return self, [None] * len(self.tasks)
        if is_lazy(value):
            if not isinstance(ndim := getattr(value, "ndim", 0), int) or not ndim:
                raise InputError(f"{name} must be a Dask array or series with an entry per row.")
            other = Parts.of(value)
            unknown = self.lengths is None and other.lengths is None
            if unknown and len(self.tasks) == len(other.tasks):
                return self, other.tasks
            other = other.measured()
        else:
            value = value if is_labelled(value) else np.atleast_1d(validation.as_array(name, value))
            other = Parts([value], np.array([len(value)]))
        own: Any = self.measured()
        return own, other._recut(name, own.lengths)

    def _recut(self, name: str, lengths: Array) -> list[Any]:
        assert self.lengths is not None
        ends, edges = np.cumsum(np.r_[0, self.lengths]), np.cumsum(np.r_[0, lengths])
        if ends[-1] != edges[-1]:
            raise InputError(f"{name} has {ends[-1]} rows, but {edges[-1]} are needed.")
        if is_lazy(self.tasks[0]) and np.array_equal(ends, edges):
            return self.tasks
        tasks = []
        for start, stop in pairwise(edges):
            first = min(int(np.searchsorted(ends, start, "right")), len(self.tasks)) - 1
            pieces = []
            for k in range(first, max(int(np.searchsorted(ends, stop)), first + 1)):
                rows = slice(max(start - ends[k], 0), stop - ends[k])
                take = dask.delayed(_rows) if is_lazy(self.tasks[k]) else _rows
                pieces.append(take(self.tasks[k], rows))
            tasks.append(dask.delayed(_stacked)(*pieces))
        return tasks


def _length(part: Any) -> int:
    return int(part.shape[0])


def _rows(part: Any, rows: slice) -> Any:
    return part.iloc[rows] if is_labelled(part) else part[rows]


def _stacked(*pieces: Any) -> Any:
    if is_labelled(pieces[0]):
        import pandas as pd

        return pd.concat(pieces)
    return _concatenate(pieces, 0)


def _side_by_side(*pieces: Any) -> Any:
    if is_sparse(pieces[0]):
        from scipy import sparse

        return sparse.hstack(pieces)
    return _concatenate(pieces, 1)


def _concatenate(pieces: tuple[Any, ...], axis: int) -> Any:
    """NumPy's own drops a mask, which would let the entries under it pass for data."""
    masked = any(map(np.ma.isMaskedArray, pieces))
    return np.ma.concatenate(pieces, axis) if masked else np.concatenate(pieces, axis)
