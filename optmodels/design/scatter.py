"""Means and sums of squares of some rows, which pool without losing digits."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import lapack

from optmodels import validation
from optmodels.arrays import Array, Matrix, or_one
from optmodels.design.factor import amplification, cholesky, triangularise
from optmodels.design.matrix import Design
from optmodels.design.regression import Regression
from optmodels.design.spectrum import GRAM_LIMIT


@dataclass(frozen=True)
class Scatter:
    """Some `count` rows of [X y], of `total` weight.

    Their mean is origin + rest, and their scatter about it is gram + rootᵀ·root.
    """

    count: int
    total: float
    origin: Array
    rest: Array
    gram: Array | None
    root: Array

    @classmethod
    def of(
        cls, X: Matrix, y: Array, weights: Array | None, careful: bool = False, coding: Any = None
    ) -> "Scatter":
        """`careful` takes the R of a QR factorisation where a Gram matrix would lose digits."""
        design = Design(validation.stored_matrix("X", X), weights, centred=True, coding=coding)
        level = np.atleast_1d(y[design.heaviest])
        data = Regression(design, y - level)
        means = np.r_[design.shift, level], np.r_[design.moments.rest, data.y_centre]
        width = len(means[0])
        if not careful or design.n > width:
            (G, products), Y = data.gram, data.Y
            gram = np.block([[G, products.T], [products, (Y * design.weights) @ Y.T]])
            if not careful or _well_conditioned(gram):
                return cls(design.n, design.total, *means, gram, np.empty((0, width)))
        return cls(design.n, design.total, *means, None, np.hstack(data.triangle))

    @classmethod
    def pooled(cls, parts: Sequence["Scatter"]) -> "Scatter":
        """Only positive terms are added (Chan, Golub and LeVeque), so no digits cancel."""
        if len(parts) == 1:
            return parts[0]
        totals, origin = np.array([part.total for part in parts]), parts[0].origin
        means = np.array([(part.origin - origin) + part.rest for part in parts])
        mean = means[0] + totals @ (means - means[0]) / totals.sum()
        root = np.vstack([(means - mean) * np.sqrt(totals)[:, None], *(p.root for p in parts)])
        grams = [part.gram for part in parts if part.gram is not None]
        gram = grams[0].copy() if grams else None
        for other in grams[1:]:
            gram += other
        root = triangularise(root) if len(root) > len(origin) else root
        return cls(sum(part.count for part in parts), totals.sum(), origin, mean, gram, root)

    @property
    def means(self) -> Array:
        return self.origin + self.rest

    def factor(self) -> Array:
        """R with RᵀR the scatter, and at least as many rows as columns."""
        width = len(self.origin)
        R = np.zeros((max(width - len(self.root), 0) if self.gram is None else width, width))
        if self.gram is not None:
            scale = or_one(np.sqrt(np.maximum(self.gram.diagonal(), 0.0)))
            U, order, rank, _ = lapack.dpstrf(self.gram / scale / scale[:, None])
            R[:rank, order - 1] = np.triu(U[:rank])
            R *= scale
        return np.vstack([R, self.root])


def _well_conditioned(gram: Array) -> bool:
    """Columns that are constant have no digits to lose."""
    varying = np.flatnonzero(gram.diagonal())
    R = cholesky(gram[np.ix_(varying, varying)]) if len(varying) else gram[:0]
    return R is not None and amplification(R) <= GRAM_LIMIT
