"""Many certified fits of one model, held as arrays."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from optmodels.arrays import Array, Matrix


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
    """

    fit: Callable[[int], Any]
    coefs: Any
    intercepts: Array
    errors: Array
    scores: Callable[[Matrix], Array]
    df: Array | None = None


@dataclass(frozen=True)
class LinearScores:
    """Scores of linear functions; columns that no point uses are not read."""

    coefs: Array
    intercepts: Array

    def __call__(self, X: Matrix) -> Array:
        B = self.coefs
        if 2 * len(used := np.flatnonzero(B.any(axis=0))) < B.shape[1]:
            B, X = B[:, used], X[:, used]
        return B @ X.T + self.intercepts[:, None]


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
