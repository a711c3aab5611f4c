"""Families whose response is a number."""

from typing import Any

import numpy as np

from optmodels import measures, validation
from optmodels.arrays import Array
from optmodels.caching import cached_property
from optmodels.errors import InputError
from optmodels.families.base import Family


class Gaussian(Family):
    """½·Σ s(y − η)²."""

    code = "GAUSSIAN"

    def __init__(self, y: Any, weights: Array) -> None:
        self.given = validation.vector("y", y, len(weights), several=self.several)
        self.y, self.s = self.given.reshape(len(weights), -1).T, weights

    def measures(self) -> dict[str, Any]:
        return {"mse": measures.mse, "deviance": measures.mse, "mae": measures.mae}


class MultiGaussian(Gaussian):
    """The same over several responses."""

    several = True


class Poisson(Family):
    """Σ s(exp η − yη)."""

    code = "POISSON"

    def __init__(self, y: Any, weights: Array) -> None:
        self.given = validation.vector("y", y, len(weights))
        if self.given.min() < 0:
            raise InputError(f"y is negative at row {self.given.argmin()}; counts must be ≥ 0.")
        self.y, self.s = self.given[None], weights

    @cached_property
    def saturated(self) -> float:
        return float(self.s @ (self.given - x_log_x(self.given)))

    def first_guess(self, offset: Array) -> Array:
        top = offset[0, self.s > 0].max()
        exposure = self.s @ np.exp(np.minimum(offset[0] - top, 0.0))
        return np.array([np.log((self.s @ self.given or 1.0) / exposure) - top])

    def orderings(self) -> tuple[Array, Array]:
        """η may fall where the count is zero, and must stay where it is not."""
        return against_zero(self.s * self.given > 0, self.s > 0)

    @staticmethod
    def mean(eta: Array) -> Array:
        return np.exp(eta)

    def measures(self) -> dict[str, Any]:
        deviance = measures.RowWise(lambda y, eta: 2 * (x_log_x(y) - y * eta - y + np.exp(eta)))
        return {"deviance": deviance, **measures.on_means(self.mean)}


def x_log_x(x: Array) -> Array:
    return x * np.log(np.where(x > 0, x, 1.0))


def against_zero(above: Array, below: Array) -> tuple[Array, Array]:
    """Orderings that hold some entries of η above zero, and some below."""
    up, down, zero = np.flatnonzero(above), np.flatnonzero(below), len(above)
    return np.r_[up, np.full(len(down), zero)], np.r_[np.full(len(up), zero), down]
