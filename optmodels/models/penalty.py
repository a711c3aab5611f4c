"""The elastic-net penalty with limits, on single coefficients or on groups of them."""

from typing import Any, NamedTuple

import numpy as np

from optmodels import compiled
from optmodels.arrays import Array, denoised


class Conditions(NamedTuple):
    """For each point: see `compiled.penalty.examine`."""

    value: Array
    stationarity: Array
    shrink: Array
    gap: Array


class Penalty:
    """h(b) = Σ l1·‖b_g‖ + ½·l2·‖b_g‖² on lower ≤ b ≤ upper, where lower ≤ 0 ≤ upper.

    b lists one class's coefficients after another's. A group is one coefficient or, if `size` is
    the number of classes, all that a column has.
    """

    def __init__(
        self,
        count: int,
        l1: Any = 0.0,
        l2: Any = 0.0,
        lower: Any = -np.inf,
        upper: Any = np.inf,
        size: int = 1,
    ) -> None:
        self.terms, self.size = np.empty((4, count)), size
        self.terms[0], self.terms[1], self.terms[2], self.terms[3] = l1, l2, lower, upper
        self.l1, self.l2, self.lower, self.upper = self.terms

    def examine(
        self, B: Array, gradients: Array, noise: Array, lams: Array, norms: Array
    ) -> Conditions:
        out = np.empty((4, len(B)))
        given = B, gradients, noise, lams, norms
        arrays = (a if a.flags.carray else np.array(a, order="C") for a in given)
        compiled.penalty.examine(*arrays, self.terms, self.size, out)
        return Conditions(*out)

    def lengths(self, B: Array) -> Array:
        """The norm of each group, along the last axis."""
        if self.size == 1:
            return np.abs(B)
        return np.linalg.norm(B.reshape(*B.shape[:-1], self.size, -1), axis=-2)

    def pulls(self, gradients: Array) -> Array:
        """How hard each group is pulled away from zero, in directions that its limits allow."""
        if not self.terms[2:].all():
            gradients = gradients * np.where(gradients > 0, self.upper > 0, self.lower < 0)
        return self.lengths(gradients)

    def step(self, b: Array, gradient: Array, lam: float, norms: Array) -> Array:
        """About where each group would go if it alone were optimised; it shows the true zeros."""
        pull, curvature = norms**2 * b + gradient, norms**2 + lam * self.l2
        lengths = np.tile(self.pulls(pull), self.size)
        kept = denoised(lengths, lam * self.l1) / np.where(
            lengths * curvature, lengths * curvature, np.inf
        )
        return np.clip(pull * kept, self.lower, self.upper)

    def smooth(self, b: Array, lam: float) -> Array:
        """Which coefficients are away from every kink and limit."""
        moving = (np.tile(self.lengths(b), self.size) > 0) | (lam * self.l1 == 0)
        return moving & (self.lower < b) & (b < self.upper)
