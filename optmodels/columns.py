"""The columns that a model was fitted on, and how later input is matched to them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from optmodels import validation
from optmodels.arrays import Array, Matrix
from optmodels.errors import InputError
from optmodels.frames import Coding, column_names, is_frame, is_labelled

Reader = Callable[[str, Any], Matrix]


@dataclass(frozen=True)
class Columns:
    """The shape of one row of X, and from frames: X's coding and the names of y's columns."""

    shape: tuple[int, ...]
    coding: Coding | None = None
    responses: tuple[Any, ...] | None = None

    @classmethod
    def learn(
        cls, name: str, X: Any, intercept: bool, read: Reader, y: Any = None
    ) -> tuple["Columns", Matrix]:
        """The columns of the training rows X, and those rows validated."""
        coding = Coding.learn(name, X, intercept) if is_frame(X) else None
        X = _read(name, X, coding, read)
        return cls(X.shape[1:], coding, column_names(y)), X

    def match(self, X: Any, read: Reader = validation.matrix, name: str = "X") -> Matrix:
        """Validate rows to predict at; a frame's columns are matched by name."""
        coding = self.coding
        if coding is not None and is_labelled(X) and X.ndim == 1:  # frame.iloc[i]
            X = X.to_frame().T.infer_objects()
        if not is_frame(X):
            coding = None
        elif coding is None:
            coding = Coding(Coding.learn(name, X, True).sources, {})
        X = _read(name, X, coding, read)
        if X.shape[1:] != self.shape:
            raise InputError(
                f"{name} has shape {X.shape}, but the model was fitted on rows of shape "
                f"{self.shape}."
            )
        return X

    @property
    def names(self) -> list[str]:
        """A frame's coded column names, or x0, x1, ..."""
        if self.coding is not None:
            return self.coding.names
        return [f"x{j}" for j in range(self.shape[0] if self.shape else 0)]

    def positions(self, name: str, chosen: Any) -> Array:
        """Some columns, given by position, by name or as a mask."""
        given, (p,) = np.atleast_1d(validation.as_array(name, chosen)), self.shape
        if given.dtype == bool and given.shape == (p,):
            return np.flatnonzero(self.arrange(name, chosen))
        if given.dtype.kind in "iu" and given.ndim == 1 and ((given >= 0) & (given < p)).all():
            return given
        if given.ndim != 1 or given.dtype == bool:
            raise InputError(f"{name} must list columns of X, by name or from 0 to {p - 1}.")
        return np.array([j for places in self._places(name, given.tolist()) for j in places], int)

    def arrange(self, name: str, value: Any, default: float | None = None) -> Any:
        """Numbers for the columns, in their order if a dict, a series or a frame names them.

        Columns that are not named get the `default`, if there is one.
        """
        if isinstance(value, Mapping):
            labels, values = list(value), validation.numbers(name, list(value.values()))
        elif self.coding is not None and (is_frame(value) or is_labelled(value)):
            labels = list(value.columns if is_frame(value) else value.index)
            values = validation.numbers(name, value)
            if labels == list(range(len(labels))) and labels[0] not in self.coding.sources:
                return values
        else:
            return value
        if len(set(labels)) < len(labels):
            raise InputError(f"{name} names a column more than once.")
        arranged, unset = np.empty((*values.shape[:-1], *self.shape)), np.ones(self.shape, bool)
        for k, places in enumerate(self._places(name, labels)):
            arranged[..., places], unset[places] = values[..., [k]], False
        if default is None and unset.any():
            raise InputError(f"{name} lacks the column {self.names[unset.argmax()]!r}.")
        arranged[..., unset] = default
        return arranged

    def bounds(self, lower: Any, upper: Any) -> tuple[Array, Array]:
        """The two limits on each coefficient."""
        lower, upper = (
            validation.bound(name, self.arrange(name, value, side * np.inf), self.shape[0], side)
            for name, value, side in (("lower", lower, -1), ("upper", upper, 1))
        )
        return lower, upper

    def _places(self, name: str, labels: list[Any]) -> list[range]:
        """A categorical column's own name stands for all its indicators."""
        known: dict[Any, range] = {label: range(j, j + 1) for j, label in enumerate(self.names)}
        if self.coding is not None:
            ends = np.cumsum([0, *self.coding.widths])
            known.update(zip(self.coding.sources, map(range, ends, ends[1:]), strict=False))
        if unknown := [label for label in labels if label not in known]:
            raise InputError(
                f"{name} must list columns of X, by name or from 0 to {self.shape[0] - 1}; "
                f"{unknown[0]!r} is none of them."
            )
        return [known[label] for label in labels]


def _read(name: str, X: Any, coding: Coding | None, read: Reader) -> Matrix:
    if coding is None:
        return read(name, X)
    X = coding.apply(name, X)
    try:
        return read(name, X)
    except InputError:
        validation.require_finite(name, X, coding)
        raise
