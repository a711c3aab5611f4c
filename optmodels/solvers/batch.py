"""Many certified fits of one model, held as arrays."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from optmodels.arrays import Array, Matrix


class Event(NamedTuple):
    """At the penalty `lam`, a column "enters" or "leaves" the LASSO."""

    lam: float
    column: int
    change: str


@dataclass(frozen=True)
class Batch:
    """What a path solver returns. Fits are built only when they are asked for.

    Attributes
    ----------
    errors
        Each point's larger of gap and KKT residual.
    scores
        Every point's function on some rows, one point per row of the result.
    df
        Degrees of freedom, where the model has a notion of them.
    values, note
        The grid, if the solver chose it or cut it short, and why it is short.
    """

    fit: Callable[[int], Any]
    coefs: Any
    intercepts: Array
    errors: Array
    scores: Callable[[Matrix], Array]
    df: Array | None = None
    values: Array | None = None
    explained: Array | None = None
    events: list[Event] | None = None
    note: str = ""


@dataclass(frozen=True)
class LinearScores:
    """Scores of linear functions; columns that no point uses are not read."""

    coefs: Array
    intercepts: Array

    def __call__(self, X: Matrix) -> Array:
        count, p, *tail = self.coefs.shape
        B = np.moveaxis(self.coefs, 1, -1).reshape(-1, p)
        if 2 * len(used := np.flatnonzero(B.any(axis=0))) < p:
            B, X = B[:, used], X[:, used]
        return np.moveaxis((B @ X.T).reshape(count, *tail, -1), -1, 1) + self.intercepts[:, None]


@dataclass(frozen=True)
class KernelScores:
    """Scores of kernel expansions that share their points."""

    expansion: Any
    intercepts: Array

    def __call__(self, X: Matrix) -> Array:
        return (self.expansion(X) + self.intercepts).T


@dataclass(frozen=True)
class _SeparateScores:
    fits: list[Any]

    def __call__(self, X: Matrix) -> Array:
        return np.array([fit.scores(X) for fit in self.fits])


def of_fits(fits: list[Any], df: Array | None = None) -> Batch:
    coefs = [fit.coef for fit in fits]
    return Batch(
        fits.__getitem__,
        None
        if coefs[0] is None
        else np.array(coefs)
        if len(set(map(np.shape, coefs))) == 1
        else coefs,
        np.array([fit.intercept for fit in fits]),
        np.array([fit.certificate.error for fit in fits]),
        _SeparateScores(fits),
        df,
    )
