"""The fit that every model returns, and the two kinds of function that it can hold."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from optmodels import threads
from optmodels.arrays import Array, Matrix
from optmodels.kernels.base import Kernel
from optmodels.solution import Certificate
from optmodels.validation import Columns


@dataclass(frozen=True)
class Expansion:
    """f(x) = Σ weightᵢ·k(x, pointᵢ)."""

    kernel: Kernel
    points: Matrix
    weights: Array

    def __call__(self, X: Matrix) -> Array:
        with threads.serial_blas:
            return self.kernel.between(X, self.points).times(self.weights)


@dataclass(frozen=True)
class FeatureExpansion:
    """f(x) = φ(x)·weights, which suffers none of the cancellation of Σ vᵢk(x, xᵢ)."""

    kernel: Any
    weights: Array

    def __call__(self, X: Matrix) -> Array:
        return self.kernel.features(X) @ self.weights


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Fit:
    """A model's optimum.

    Attributes
    ----------
    coef, intercept
        The linear function, in the user's units. `coef` is None for a kernel SVM, and the v of
        f = Σ vᵢk(x, xᵢ) for kernel ridge and kernel machines.
    objective
        The model's objective there.
    certificate
        The evidence that nothing does better.
    solver
        The route that found it.
    multipliers
        The constraints' Lagrange multipliers by name, in the user's units.
    """

    coef: Any
    intercept: Any
    objective: float
    certificate: Certificate
    solver: str
    columns: Columns
    multipliers: dict[str, Any] = field(default_factory=dict)
    expansion: Any = None

    def predict(self, X: Any) -> Array:
        """The prediction for each row of X."""
        return self.scores(self.read(X))

    def read(self, X: Any) -> Matrix:
        if self.expansion is None:
            return self.columns.match(X)
        return self.columns.match(X, self.expansion.kernel.read)

    def scores(self, X: Matrix) -> Array:
        """f(x) on rows that have been validated."""
        return (X @ self.coef if self.expansion is None else self.expansion(X)) + self.intercept

    def __repr__(self) -> str:
        lines = [f"{type(self).__name__} by {self.solver}, objective {self.objective:.10g}"]
        with np.printoptions(precision=5, threshold=12, linewidth=84):
            for name in ("coef", "intercept", "certificate"):
                if (value := getattr(self, name)) is not None:
                    lines.append(f"  {name:<12} {value}".replace("\n", "\n" + " " * 15))
        return "\n".join(lines)


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class PenalisedFit(Fit):
    """A ridge or LASSO optimum, with the penalty `lam` and the `budget` that both lead to it."""

    lam: float
    budget: float
