"""A model's rows: how they are taken in, and how the model is restated on some of them."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np

from optmodels import frames, memory, threads, validation
from optmodels.arrays import Array, Index, Matrix, is_mapped, is_sparse
from optmodels.blocks.base import BLOCK_ENTRIES
from optmodels.caching import cached_property
from optmodels.columns import Columns, Reader
from optmodels.design.condensed import Condensed, CondensedDesign
from optmodels.design.matrix import Design
from optmodels.errors import InputError

ON_DASK = (
    "LeastSquares, Ridge, Lasso, ConstrainedLeastSquares and GLMNet's gaussian, binomial and "
    "poisson families do; for a kernel, give them the features of om.kernels.Nystroem."
)


class Rows:
    """The data of a `Model`."""

    X: Matrix
    y: Array
    sample_weight: Array | None
    columns: Columns
    index: Any = None
    """The rows' labels, if they came from pandas."""
    intercept: bool
    condensed: Condensed | None = None
    """The rows, if X, y and `sample_weight` only stand in for them."""
    _options: dict[str, Any]
    """The constructor's arguments besides the rows."""

    def _take_rows(
        self, X: Any, y: Any, sample_weight: Any, read: Reader, constant: bool, name: str = "X"
    ) -> None:
        """Keep X as `read` validates it, with its columns and its weights.

        `constant` says that the model can fit a constant, which stands for a first level.
        """
        validation.require_in_memory(
            name, X, f"{type(self).__name__} does not split by rows. {ON_DASK} "
        )
        given = {name: X, "y": y, "sample_weight": sample_weight}
        frames.require_aligned(**{key: frames.index_of(value) for key, value in given.items()})
        self.columns, self.X = Columns.learn(name, X, constant, read, y)
        self.index = frames.index_of(X, y)
        self.sample_weight = validation.weights(sample_weight, self.X.shape[0])

    def _take_condensed(self, source: Condensed, centred: bool) -> CondensedDesign:
        design = CondensedDesign(source, centred)
        self.condensed, self.columns = source, source.columns
        self.X, self.sample_weight = design.X, design.weights
        return design

    def _design(self, weights: Array | None, centred: bool) -> Design:
        """X as solvers read it. This first pass finds any entry that is not finite."""
        return Design(self.X, weights, centred, coding=self.columns.coding)

    def require_aligned(self, name: str, value: Any) -> None:
        """Refuse a further value for each row whose index is in another order than the rows'."""
        frames.require_aligned(X=self.index, **{name: frames.index_of(value)})

    def require_rows(self, what: str, way_out: str) -> None:
        """Refuse something that needs every row at once, if they are Dask's."""
        if self.condensed is not None:
            raise InputError(f"{what} needs all the rows in memory, and X is on Dask. {way_out}")

    @property
    def shape(self) -> tuple[int, ...]:
        """That of the user's X."""
        source = self.condensed
        return self.X.shape if source is None else (source.scatter.count, source.p)

    @cached_property
    def weights(self) -> Array:
        """Each row's weight."""
        return np.ones(len(self.y)) if self.sample_weight is None else self.sample_weight

    @property
    def extent(self) -> int:
        """How many numbers a fit works through."""
        return self.X.size

    @property
    def first_row(self) -> int:
        """Rows before this one cannot be predicted."""
        return 0

    @property
    def strata(self) -> Array | None:
        """Each row's class, if folds should keep the classes in proportion."""
        return None

    @property
    def targets(self) -> Array:
        """What the measures compare scores with, one entry or row for each row."""
        return self.y

    @property
    def sums_of_squares(self) -> Array | None:
        """The response, if the rows matter only through their means and sums of squares with it."""
        return None

    def restrict(self, rows: Index) -> Self:
        """The same model on some of its rows; whatever it learns from data, it learns anew."""
        self.require_rows("restrict", "Give the model those rows of X and y.")
        if not isinstance(rows, slice) and self.X.ndim == 2 and not is_sparse(self.X):
            memory.require_room(
                len(rows), self.X.shape[1], "A copy of the rows", "Map X from a file."
            )
        return self._rebuilt(rows, {})

    def for_subsets(self) -> Self:
        """This model, ready to be restricted many times."""
        return self

    def for_training(self, rows: Array) -> Self:
        """The model on a fold's training rows, whose fits must be able to score the others."""
        if not (is_mapped(self.X) and hasattr(self, "design")):
            return self.restrict(rows)
        weights = np.zeros(len(self.y))  # which leaves rows out without copying the others
        weights[rows] = 1.0 if self.sample_weight is None else self.sample_weight[rows]
        return self.on_rows(**self._rows(slice(None)) | {"sample_weight": weights})

    def on_rows(self, **rows: Any) -> Self:
        """This model on a fold's rows, which `_rows` has given or which are `Condensed`."""
        return type(self)(**rows, **self._options)._with(columns=self.columns)

    def held_out_scores(
        self, scores: Callable[[Matrix], Array], rows: Array, training: Array
    ) -> Array:
        """Apply the `scores` of fits on the rows `training` to some other rows."""
        if not is_mapped(self.X):
            return scores(self.X[rows])
        parts = threads.slices(len(rows), BLOCK_ENTRIES // 4 // self.X.shape[1] + 1)
        return np.concatenate([scores(self.X[rows[part]]) for part in parts], axis=1)

    def _rows(self, rows: Index) -> dict[str, Any]:
        """The constructor's arguments that have an entry per row."""
        if self.condensed is not None:
            return {"X": self.condensed, "y": None}
        weights = None if self.sample_weight is None else self.sample_weight[rows]
        return {"X": self.X[rows], "y": self.y[rows], "sample_weight": weights}

    def _rebuilt(self, rows: Index, changes: dict[str, Any]) -> Self:
        return type(self)(**self._rows(rows), **self._options | changes)._with(columns=self.columns)

    def _with(self, **attributes: Any) -> Self:
        other = object.__new__(type(self))
        other.__dict__.update(self.__dict__, **attributes)
        return other
