"""Linear constraints on coefficients: equalities, inequalities, bounds and an L1 budget."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from optmodels import validation
from optmodels.arrays import Array, dense, or_one
from optmodels.columns import Columns
from optmodels.errors import InputError


@dataclass(frozen=True)
class Constraints:
    """rows·b = limits in the first `equalities` rows and ≤ in the rest; bounds; a budget."""

    rows: Array
    limits: Array
    equalities: int
    lower: Array
    upper: Array
    budget: float

    @classmethod
    def read(
        cls, columns: Columns, equality: Any, inequality: Any, lower: Any, upper: Any
    ) -> "Constraints":
        (C, d), (G, h) = (
            _pair("equality", "Cd", equality, columns),
            _pair("inequality", "Gh", inequality, columns),
        )
        return cls(np.r_[C, G], np.r_[d, h], len(d), *columns.bounds(lower, upper), np.inf)

    @property
    def is_equality(self) -> Array:
        return np.arange(len(self.limits)) < self.equalities

    @property
    def only_rows(self) -> bool:
        """Whether there is no bound and no budget."""
        return self.budget == np.inf and bool(np.isinf([self.lower, self.upper]).all())

    def named(self, rows: Array, lower: Array, upper: Array, budget: float) -> dict[str, Any]:
        """Multipliers by the names of the arguments that were given."""
        present = {
            "equality": (rows[: self.equalities], self.equalities > 0),
            "inequality": (rows[self.equalities :], len(rows) > self.equalities),
            "lower": (lower, np.isfinite(self.lower).any()),
            "upper": (upper, np.isfinite(self.upper).any()),
            "l1_budget": (float(budget), np.isfinite(self.budget)),
        }
        return {name: value for name, (value, given) in present.items() if given}

    @property
    def own_units(self) -> Array:
        """The size of each coefficient as far as the constraints alone show it."""
        return self.units(np.zeros(len(self.lower)))

    def units(self, natural: Array) -> Array:
        """The size to expect of each coefficient: `natural`, unless a constraint says otherwise.

        `natural` is zero where the data say nothing.
        """
        size = np.abs(self.rows)
        with np.errstate(divide="ignore", invalid="ignore"):
            reach = np.where(
                (size > 0) & (self.limits != 0)[:, None],
                np.abs(self.limits)[:, None] / size,
                np.inf,
            )
        widest = np.maximum(np.abs(self.lower), np.abs(self.upper))
        most = np.minimum(reach[: self.equalities].min(axis=0, initial=np.inf), widest)
        most = np.minimum(most, self.budget)
        units = np.minimum(np.where(natural > 0, natural, np.inf), np.where(most > 0, most, np.inf))
        if (unknown := np.isinf(units)).any():
            units[unknown] = 1.0 if unknown.all() else np.median(units[~unknown])
        # Constraints may also force coefficients far beyond their natural size.
        units = np.maximum(units, np.abs(np.clip(0.0, self.lower, self.upper)))
        needed = np.where(self.is_equality, np.abs(self.limits), -self.limits) / or_one(
            size @ units
        )
        return units * np.where(size > 0, needed[:, None], 0.0).max(axis=0, initial=1.0)


def _pair(name: str, letters: str, pair: Any, columns: Columns) -> tuple[Array, Array]:
    (p,) = columns.shape
    if pair is None:
        return np.empty((0, p)), np.empty(0)
    if not isinstance(pair, tuple | list) or len(pair) != 2:
        raise InputError(f"{name} must be a pair ({letters[0]}, {letters[1]}).")
    A = np.atleast_2d(validation.numbers(name, columns.arrange(name, pair[0], 0.0)))
    limits = validation.numbers(name, pair[1])
    if A.ndim != 2 or A.shape[1] != p:
        raise InputError(f"{name}'s {letters[0]} has shape {A.shape}, but X has {p} columns.")
    validation.require_finite(f"{name}'s {letters[0]}", A)
    limits = np.full(len(A), limits) if limits.ndim == 0 else limits
    return dense(A), validation.vector(f"{name}'s {letters[1]}", limits, len(A))
