"""Families whose response is a class."""

from typing import Any, Self

import numpy as np

from optmodels import measures, validation
from optmodels.arrays import TINY, Array, Matrix, or_one
from optmodels.caching import cached_property
from optmodels.design.columns import weighted_gram
from optmodels.errors import InputError
from optmodels.families.base import Derivatives, Family
from optmodels.families.numeric import against_zero, x_log_x
from optmodels.frames import column_names

# cv.glmnet keeps held-out probabilities this far from 0 and 1, so that one row cannot decide.
LEAST_PROBABILITY = 1e-5


class Multinomial(Family):
    """Σ s(log Σₖ exp ηₖ − y·η), where y is a label, or a row of counts or shares."""

    code = "MULTINOMIAL"
    several = True

    def __init__(self, y: Any, weights: Array) -> None:
        given, n = validation.as_array("y", y), len(weights)
        if given.ndim == 2 and given.shape[1] > 1:
            self.given = counts = validation.vector("y", given, n, several=True)
            names = column_names(y)
            self.classes = np.arange(counts.shape[1]) if names is None else np.array(names)
        else:
            self.classes, codes = validation.labels(y, n)
            self.given = self.classes[codes]
            if given.dtype.kind == "f" and (self.classes % 1).any():
                self.classes, counts = np.arange(2), self._shares(self.given)
            else:
                counts = 1.0 * (np.arange(len(self.classes))[:, None] == codes).T
        totals = _totals(counts)
        self.shares, self.s = counts.T / or_one(totals), weights * totals
        self.y = self.shares
        if len(self.classes) < 2:
            raise InputError("y has only one class; a classifier needs two or more.")
        if not (present := self.shares @ self.s > 0).all():
            raise InputError(
                f"y has no row with positive weight in class {self.classes[~present][0]}."
            )

    def _shares(self, y: Array) -> Array:
        raise InputError(
            "y holds fractions, which are no class labels; give labels or a matrix of shares."
        )

    @cached_property
    def saturated(self) -> float:
        return float(-x_log_x(self.shares).sum(axis=0) @ self.s)

    def first_guess(self, offset: Array) -> Array:
        return np.log(self.shares @ self.s) - offset @ self.s / self.s.sum()

    def level_step(self, at: Derivatives) -> Array:
        totals = at.w.sum(axis=2)
        H = (
            totals[:, :, None] * np.eye(len(self.y)) * (1 + 1e-12)
            - (at.w / or_one(self.s)) @ at.w.mT
        )
        H += totals.min(axis=1)[:, None, None] + TINY**0.5 * np.eye(
            len(self.y)
        )  # a common shift does nothing
        return np.linalg.solve(H, at.r.sum(axis=2)[..., None])[..., 0]

    def hessian(self, A: Matrix, slots: Array, classes: Array, eta: Array, w: Array) -> Array:
        shared = weighted_gram(A, slots, w / np.sqrt(or_one(self.s), dtype=w.dtype), classes)
        return super().hessian(A, slots, classes, eta, w) - shared

    def orderings(self) -> tuple[Array, Array]:
        """No class may gain on one that a row has."""
        (K, n), (own, rows) = self.y.shape, np.nonzero(self.y * self.s)
        others = (own[:, None] + np.arange(1, K)) % K
        return np.repeat(own * n + rows, K - 1), (others * n + rows[:, None]).ravel()

    @staticmethod
    def mean(eta: Array) -> Array:
        odds = np.exp(eta - eta.max(axis=-1, keepdims=True))
        return odds / odds.sum(axis=-1, keepdims=True)

    def measures(self) -> dict[str, Any]:
        return _measures(lambda y: y, self.mean)


class Binomial(Multinomial):
    """Σ s(log(1 + exp η) − yη), where y is a label, a share in [0, 1], or two columns of counts."""

    code = "BINOMIAL"
    several = False
    level_step, hessian = Family.level_step, Family.hessian

    def __init__(self, y: Any, weights: Array) -> None:
        super().__init__(y, weights)
        if len(self.shares) != 2:
            raise InputError(f'y has {len(self.shares)} classes; use family="multinomial".')
        self.y = self.shares[1:]

    def _shares(self, y: Array) -> Array:
        if y.min() < 0 or y.max() > 1:
            raise InputError(
                "y holds fractions outside [0, 1], which are neither labels nor shares."
            )
        return np.c_[1 - y, y]

    @classmethod
    def read_block(cls, classes: Array | None, y: Any, weights: Array) -> tuple[Array, Array]:
        given = validation.as_array("y", y)
        if given.shape[1:] == (2,):
            counts = validation.vector("y", given, len(weights), several=True)
            totals = _totals(counts)
            return counts[:, 1] / or_one(totals), weights * totals
        assert classes is not None
        given = validation.per_row("y", given, len(weights))
        shares = classes.tolist() == [0, 1]
        return (given if shares else given == classes[1]).astype(float), weights

    @classmethod
    def on_block(cls, y: Array, s: Array) -> Self:
        family = super().on_block(y, s)
        family.shares = np.array([1 - y, y])
        return family

    def first_guess(self, offset: Array) -> Array:
        return np.diff(np.log(self.shares @ self.s)) - offset @ self.s / self.s.sum()

    def orderings(self) -> tuple[Array, Array]:
        return against_zero(*(self.shares[::-1] * self.s > 0))

    @staticmethod
    def mean(eta: Array) -> Array:
        with np.errstate(over="ignore"):
            return 1 / (1 + np.exp(-eta))

    def measures(self) -> dict[str, Any]:
        def both(share: Array) -> Array:
            return np.stack([1 - share, share], axis=-1)

        return _measures(both, lambda eta: both(self.mean(eta))) | {"auc": measures.auc}


def _totals(counts: Array) -> Array:
    if counts.min() < 0:
        raise InputError("y has a negative entry; counts and shares must be ≥ 0.")
    return counts.sum(axis=1)


def _measures(shares: Any, probabilities: Any) -> dict[str, Any]:
    def deviance(y: Array, p: Array) -> Array:
        return 2 * (x_log_x(y) - y * np.log(np.clip(p, LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)))

    def missed(y: Array, p: Array) -> Array:
        return y * (np.arange(y.shape[-1]) != p.argmax(axis=-1)[..., None])

    losses = {
        "deviance": deviance,
        "class": missed,
        "mse": measures.mse.loss,
        "mae": measures.mae.loss,
    }
    return {name: measures.composed(loss, shares, probabilities) for name, loss in losses.items()}
