"""A loss on the linear predictor η, which has one row per class or response."""

from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from optmodels import compiled, threads
from optmodels.arrays import Array, Matrix, read_only
from optmodels.caching import cached_property
from optmodels.design.columns import weighted_gram

# Operations that one entry of η costs.
LINK_COST = 100


class Derivatives(NamedTuple):
    """At several points: see `compiled.families`."""

    loss: Array
    pearson: Array
    r: Array
    w: Array


class Family:
    """The responses and their weights.

    Attributes
    ----------
    y : (K, n)
        What the fitted means are compared with.
    s : (n,)
        The rows' weights; a row of counts weighs its total times its `sample_weight`.
    given
        y as the user gave it, validated.
    classes
        The labels, if the response is a class.
    """

    code: ClassVar[str]
    several: ClassVar[bool] = False
    """Whether each column has a row of coefficients, not one."""
    y: Array
    s: Array
    given: Array
    classes: Array | None = None

    def __init__(self, y: Any, weights: Array) -> None:
        raise NotImplementedError

    @classmethod
    def read_block(cls, classes: Array | None, y: Any, weights: Array) -> tuple[Array, Array]:
        """One number and one weight for each row of a block, which need not hold every class."""
        return cls(y, weights).given, weights

    @classmethod
    def on_block(cls, y: Array, s: Array) -> Self:
        """The family on rows that `read_block` has read."""
        family = object.__new__(cls)
        family.given, family.y, family.s = y, y[None], s
        return family

    @cached_property
    def response(self) -> Any:
        loops, none = compiled.families, np.empty(0, np.int64)
        y, s = read_only(np.ascontiguousarray(self.y)), read_only(self.s)
        if (code := getattr(loops, self.code)) not in (loops.MULTINOMIAL, loops.COX):
            return loops.Response(code, y, s)
        return loops.Coupled(code, y, s, *getattr(self, "ties", (none, none)))

    def at(self, eta: Array, reuse: Derivatives | None = None) -> Derivatives:
        """At each point along the first axis of `eta`; the r and w of `reuse` are overwritten."""
        eta, data = np.ascontiguousarray(eta), self.response
        r, w = reuse[2:] if reuse else (np.empty(eta.shape), np.empty(eta.shape))
        totals = np.empty((len(eta), 2))

        def work(part: slice) -> None:
            compiled.families.evaluate_each(data, eta[part], r[part], w[part], totals[part])

        threads.each(work, threads.slices(len(eta), -(-len(eta) // 2)), LINK_COST * eta.size)
        return Derivatives(totals[:, 0], totals[:, 1], r, w)

    @cached_property
    def saturated(self) -> float:
        """The least loss that any η approaches."""
        return 0.0

    def normalised(self, loss: Array) -> Array:
        """The loss as it would be with weights that sum to one."""
        return loss / self.s.sum()

    def first_guess(self, offset: Array) -> Array:
        """Intercepts near those of the null model."""
        return np.zeros(len(self.y))

    def level_step(self, at: Derivatives) -> Array:
        """Newton's step for the intercepts alone, at each point."""
        return at.r.sum(axis=2) / (at.w.sum(axis=2) + compiled.families.LEAST)

    def hessian(self, A: Matrix, slots: Array, classes: Array, eta: Array, w: Array) -> Array:
        """Over variables that each add A[slots[v]] to η[classes[v]]."""
        if len(w) == 1:
            return weighted_gram(A, slots, np.sqrt(w[0]))
        H = np.zeros((len(slots), len(slots)))
        for k in np.unique(classes):
            own = np.flatnonzero(classes == k)
            H[np.ix_(own, own)] = weighted_gram(A, slots[own], np.sqrt(w[k]))
        return H

    def orderings(self) -> tuple[Array, Array] | None:
        """Pairs (high, low) such that the loss never rises along d if and only if d[high] ≥ d[low].

        They index the flattened η, with one more entry that is zero. None if the loss always has a
        minimum.
        """
        return None

    @staticmethod
    def mean(eta: Array) -> Array:
        """The inverse link; classes or responses run along the last axis."""
        return eta

    def measures(self) -> dict[str, Any]:
        """Measures of held-out error, which take the rows of y.T and of η.T; the default first."""
        raise NotImplementedError
