"""The fit that every model returns, and the two kinds of function that it can hold."""

from dataclasses import dataclass, field
from itertools import compress
from typing import Any

import numpy as np

from optmodels import threads
from optmodels.arrays import Array, Matrix
from optmodels.blocks.predictions import blockwise
from optmodels.columns import Columns
from optmodels.kernels.base import Kernel
from optmodels.solution import Certificate
from optmodels.tables import MOST_ROWS, Table, Tabular, distinct, with_intercept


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
class Fit(Tabular):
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

    @blockwise
    def predict(self, X: Any) -> Array:
        """The prediction for each row of X."""
        return self.scores(self.read(X))

    def read(self, X: Any) -> Matrix:
        """Rows in memory, validated and coded as the training rows were."""
        if self.expansion is None:
            return self.columns.match(X)
        return self.columns.match(X, self.expansion.kernel.read)

    def scores(self, X: Matrix) -> Array:
        """f(x) on rows that have been validated."""
        return (X @ self.coef if self.expansion is None else self.expansion(X)) + self.intercept

    @property
    def names(self) -> list[str]:
        """A name for each row of `coef`: the columns of X, as they were coded."""
        if self.expansion is None:
            return self.columns.names
        return [f"row {i}" for i in range(0 if self.coef is None else len(self.coef))]

    @property
    def outputs(self) -> list[str]:
        """A name for each column of `coef`: its class, pair of classes or response."""
        if np.ndim(self.intercept) == 0:
            return ["coef"]
        return list(map(str, self.columns.responses or range(len(self.intercept))))

    def full_table(self) -> Table:
        values = np.reshape(self.intercept, (1, -1))
        if self.coef is not None:
            values = np.r_[values, self.coef.reshape(len(self.coef), -1)]
        term = distinct("term", self.outputs)
        columns: Any = {term: with_intercept(self.names)}
        return Table(columns | dict(zip(self.outputs, values.T, strict=True)))

    def table(self) -> Table:
        """Of many coefficients, only those that are not zero are printed."""
        columns: Any = self.full_table().columns
        kept = np.any(list(columns.values())[1:], axis=0)
        notes = [repr(self.certificate)]
        if len(kept) > MOST_ROWS and not kept[1:].all():
            columns = {name: list(compress(values, kept)) for name, values in columns.items()}
            notes.insert(0, f"The other {np.sum(~kept[1:])} coefficients are zero.")
        title = f"{type(self).__name__} by {self.solver}, objective {self.objective:.10g}"
        return Table(columns, title=title, notes=notes)


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class PenalisedFit(Fit):
    """A ridge or LASSO optimum, with the penalty `lam` and the `budget` that both lead to it."""

    lam: float
    budget: float
