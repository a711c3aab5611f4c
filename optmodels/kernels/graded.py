"""A polynomial kernel's features, on axes that keep its small terms apart from its large ones."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import scipy.linalg

from optmodels import memory
from optmodels.arrays import ROUNDING, Array, Matrix, dense, or_one, squared_norms
from optmodels.errors import InputError
from optmodels.kernels.base import Kernel
from optmodels.kernels.products import Polynomial

# Values of K this far above its constant term leave its small terms under half their digits.
WIDE_RANGE = 1e8
# Past this size of b₀, its rounding would show in predictions.
LARGEST_INTERCEPT = 1e9
# Features, and their entries over all rows, that take seconds to form and to factorise.
MOST_FEATURES, MOST_ENTRIES = 20000, 2**25


@dataclass(frozen=True, eq=False, kw_only=True)
class GradedPolynomial(Polynomial):
    """Its features are monomials of z = Qᵀ(√a0, √a1·x), for an orthonormal basis Q of some rows.

    Against those rows the kernel is (z·z′)^degree. Under a large offset the monomials of x are all
    nearly constant, and rounding takes what tells them apart. Q's first axis takes the offset and
    each later one the most of what is left, so that the monomials of z differ in scale instead.

    Attributes
    ----------
    origin, start
        One of the rows, and its z.
    axes
        What a step in each column adds to z.
    lowered
        Whether the first feature leaves its value at `origin` to the model's intercept.
    """

    origin: Array = field(repr=False)
    start: Array = field(repr=False)
    axes: Array = field(repr=False)
    lowered: bool = field(repr=False)

    def fitted(self, X: Matrix, weights: Array | None) -> Kernel:
        """The axes do not suit another model's rows."""
        return Polynomial(self.degree, self.a0, self.a1)

    def features(self, X: Any) -> Array:
        step, d = (dense(self.read("X", X)) - self.origin) @ self.axes, self.degree
        features = Polynomial(d, a0=0).features(z := self.start + step)
        if self.lowered:  # tᵈ − sᵈ, with no cancellation
            t, s = z[:, 0], self.start[0]
            features[:, 0] = step[:, 0] * sum(t**k * s ** (d - 1 - k) for k in range(d))
        return features


def _coarse(kernel: Polynomial, X: Matrix) -> bool:
    largest = kernel.a0 + kernel.a1 * squared_norms(X).max()
    return kernel.definite and largest > WIDE_RANGE ** (1 / kernel.degree) * (kernel.a0 or 1.0)


def refuse_coarse(kernel: Kernel, X: Matrix) -> None:
    """Name the cause, if K has failed where the graded form was too large to take over."""
    if isinstance(kernel, Polynomial) and _coarse(kernel, X):
        raise InputError(
            f"On this unscaled X, rounding takes the small terms of {kernel}, and its "
            f"{kernel.count(min(X.shape)):,} monomials are too many to be used instead (the limits "
            f"are {MOST_FEATURES:,}, and {MOST_ENTRIES:,} entries). Centre and scale X."
        )


def graded(kernel: Kernel, X: Matrix, weights: Array, intercept: bool) -> Kernel:
    """The kernel, or its graded form if K is too coarse on these rows and the features fit."""
    if isinstance(kernel, Polynomial) and _coarse(kernel, X):
        return on_own_axes(kernel, X, weights, intercept * (kernel.degree - 1))
    return kernel


def on_own_axes(kernel: Polynomial, X: Matrix, weights: Array, growth: int) -> Polynomial:
    """The graded form, unless its features are too many. The model's b₀ may be as large as
    offset / spread to the power `growth`, which is zero if it has none."""
    (n, p), a0 = X.shape, kernel.a0
    count = kernel.count(min(n, p))
    if (
        count > max(n, MOST_FEATURES)
        or (entries := int(n * max(count, p))) > MOST_ENTRIES
        or not memory.affords(8 * entries)
    ):
        return kernel
    X, slope = dense(X[weights > 0]), math.sqrt(kernel.a1)
    lifted = np.zeros((p + 1, len(X)))
    lifted[1:] = slope * (X - X[0]).T
    lifted[:, 0] = np.r_[math.sqrt(a0), slope * X[0]]
    sizes = np.abs(lifted).max(axis=1)
    order = np.argsort(-sizes, kind="stable")  # which keeps small rows accurate
    Q, R, pivots = scipy.linalg.qr(lifted[order], mode="economic", pivoting=True)
    Q = Q[np.argsort(order)]
    real = np.abs(R.diagonal()) > ROUNDING * len(R) ** 0.5 * sizes @ np.abs(Q)
    real[0] = True
    start, axes = R[real, pivots.argmin()], slope * Q[1:, real]
    spread = np.ptp((X - X[0]) @ axes[:, 0]) / or_one(abs(start[0]))
    lowered = bool(min(spread, 1.0) ** growth * LARGEST_INTERCEPT < 1)
    return GradedPolynomial(
        kernel.degree, a0, kernel.a1, origin=X[0].copy(), lowered=lowered, start=start, axes=axes
    )
