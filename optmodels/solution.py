"""What a solver claims, and the certificate that judges the claim."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from optmodels.arrays import TINY, Array


@dataclass
class Solution:
    """A solver's unchecked answer, in the user's units.

    `coef` is None for kernel machines. `dual` has one entry per row: yᵢαᵢ for an SVM.
    An `intercept` of None leaves the model to choose the best one for `coef`.
    """

    solver: str
    coef: Any = None
    intercept: Any = None
    dual: Any = None
    multipliers: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Certificate:
    """Evidence of optimality, recomputed from the data and the returned point.

    Attributes
    ----------
    gap
        The relative duality gap beyond rounding error; None where no valid bound exists.
    bound
        The dual bound: no feasible point has a smaller objective.
    residuals
        Each KKT condition's scale-free residual beyond rounding error, by name.
    tol
        What `gap` and `kkt` must not exceed.
    note
        What the certificate does not show, if anything.
    """

    gap: float | None
    bound: float | None
    residuals: dict[str, float]
    tol: float
    note: str = ""

    @property
    def kkt(self) -> float:
        """The largest KKT residual."""
        return max(map(_nan_as_inf, self.residuals.values()))

    @property
    def error(self) -> float:
        """The larger of `gap` and `kkt`."""
        return max(self.kkt, _nan_as_inf(self.gap or 0.0))

    @property
    def ok(self) -> bool:
        return self.error <= self.tol

    def __repr__(self) -> str:
        gap = "None" if self.gap is None else f"{self.gap:.1e}"
        note = f", note={self.note!r}" if self.note else ""
        return f"Certificate(ok={self.ok}, gap={gap}, kkt={self.kkt:.1e}, tol={self.tol:g}{note})"


@dataclass(frozen=True)
class Audit:
    """Objectives and certificates of several points at once, as arrays.

    `shortfall` is the absolute duality gap beyond rounding, NaN where there is no bound, and
    `scale` is what makes it relative.
    """

    objective: Array
    shortfall: Array
    scale: Array
    residuals: dict[str, Array]
    note: str = ""

    def scaled(self, factor: float) -> "Audit":
        """The same for an objective times this factor."""
        objective, shortfall, scale = factor * np.array(
            [self.objective, self.shortfall, self.scale]
        )
        return Audit(objective, shortfall, scale, self.residuals, self.note)

    def together(self) -> "Audit":
        """One verdict on all responses, as bad as the worst: a large one hides no small one."""
        if len(self.objective) == 1:
            return self
        relative = np.divide(
            self.shortfall, self.scale, where=self.scale > 0, out=self.shortfall.copy()
        )
        scale = self.scale.sum(keepdims=True)
        residuals = {name: values.max(keepdims=True) for name, values in self.residuals.items()}
        objective = self.objective.sum(keepdims=True)
        return Audit(objective, relative.max() * scale, scale, residuals, self.note)

    @property
    def errors(self) -> Array:
        """Each point's larger of gap and KKT residual."""
        gaps = self.shortfall / (self.scale + TINY)
        return np.max(
            [np.nan_to_num(gaps) if self.note else gaps, *self.residuals.values()], axis=0
        )

    def certificate(self, i: int, tol: float) -> Certificate:
        residuals = {name: float(values[i]) for name, values in self.residuals.items()}
        shortfall = float(self.shortfall[i])
        if self.note and shortfall != shortfall:
            return Certificate(None, None, residuals, tol, self.note)
        gap = shortfall / (float(self.scale[i]) or TINY)
        return Certificate(gap, float(self.objective[i]) - shortfall, residuals, tol)


def _nan_as_inf(value: float) -> float:
    return value if value == value else float("inf")
