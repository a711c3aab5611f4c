"""Read the y that is drawn beside a fit."""

from typing import Any

import numpy as np

from optmodels import validation
from optmodels.arrays import Array, or_one
from optmodels.errors import InputError
from optmodels.frames import column_names, index_of, require_aligned


def class_positions(classes: Array, X: Any, y: Any, rows: int) -> Array:
    """Each row's position among a fit's classes."""
    require_aligned(X=index_of(X), y=index_of(y))
    known = classes.tolist()
    present, members = validation.labels(y, rows)
    if unknown := [label for label in present.tolist() if label not in known]:
        raise InputError(f"y has the label {unknown[0]!r}, but the fit's classes are {known}.")
    return np.array([known.index(label) for label in present.tolist()])[members]


def observed(fit: Any, X: Any, y: Any, shape: tuple[int, ...]) -> Array:
    """y on the scale of predictions of this shape, with a column for each response."""
    validation.require_in_memory("X", X, "Plot a sample of the rows. ")
    require_aligned(X=index_of(X), y=index_of(y))
    rows, binomial = shape[0], getattr(fit, "family", "") == "binomial"
    if (
        binomial
        and set(validation.as_array("y", y).flat) <= set(fit.classes)
        and np.size(y) == rows
    ):
        return class_positions(fit.classes, X, y, rows)[:, None].astype(float)
    values = validation.vector("y", y, rows, several=True).reshape(rows, -1)
    given, own = column_names(y), fit.columns.responses
    if given and own and set(given) == set(own):
        values = values[:, [given.index(name) for name in own]]
    if binomial and values.shape[1] == 2:
        return values[:, 1:] / or_one(values.sum(axis=1, keepdims=True))
    if values.size != np.prod(shape):
        raise InputError(f"y has shape {values.shape}, but the fit predicts shape {shape}.")
    return values
