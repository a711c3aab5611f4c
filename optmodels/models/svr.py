"""Support vector regression, and the one-class SVM."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from optmodels import validation
from optmodels.arrays import Array, Index
from optmodels.caching import cached_property
from optmodels.errors import InputError
from optmodels.fits.svm import OneClassFit, RegressorFit
from optmodels.models.box_qp import BoxQP
from optmodels.models.machine import Machine, hinge_fields
from optmodels.models.machine_certificate import Primal
from optmodels.models.svm import read_bias
from optmodels.solution import Solution


class Regressor(Machine):
    """A machine with two variables for each row, one for each edge of a tube around f."""

    fit_type = RegressorFit

    def _take_numbers(
        self, X: Any, y: Any, kernel: Any, sample_weight: Any, free_bias: bool
    ) -> None:
        self._take_machine(kernel, X, y, sample_weight, centred=free_bias)
        self.y = validation.vector("y", y, self.n)
        self.costs, self.free_bias = self.weights, free_bias

    @cached_property
    def baseline(self) -> float:
        return float(np.median(self.y[self.weights > 0])) if self.free_bias else 0.0

    @cached_property
    def f_unit(self) -> float:
        return (
            float(np.sqrt((self.y - self.baseline) ** 2 @ self.weights / self.weights.sum())) or 1.0
        )

    def _tube(self, epsilon: float, totals: list[float] | None) -> BoxQP:
        rows = np.tile(np.flatnonzero(self.costs), 2)
        signs = np.repeat([1.0, -1.0], len(rows) // 2)
        target = self.y[rows] - self.baseline - signs * epsilon
        return BoxQP.one_sided(target, signs, self.C * self.costs[rows], rows, totals)

    def _describe(self, at: Primal, caps: Array) -> dict[str, Any]:
        epsilon = getattr(self, "epsilon", (at.levels[0] - at.levels[-1]) / 2)
        room = epsilon - np.abs(self.y - self.baseline - at.f - at.levels.mean())
        fields = hinge_fields(room, at.noise, at.weights, caps)
        return fields | {"alpha": at.weights, "epsilon": float(epsilon)}


class EpsilonSVR(Regressor):
    """Minimise ½‖β‖² + C·Σ sᵢ·max(0, |yᵢ − f(xᵢ)| − ε).

    `bias="penalized"` adds ½β₀², as kernlab's ε-BSVR does. The fit's `alpha` is signed, so that
    f = Σ αᵢk(x, xᵢ) + β₀. The other parameters are those of `SoftMarginSVM`.

    >>> import optmodels as om
    >>> om.solve(om.EpsilonSVR([[0], [2]], [0, 5], C=10, epsilon=0.5)).coef
    array([2.])
    """

    tunable = ("C", "epsilon")
    piecewise_linear = ("C",)

    def __init__(
        self,
        X: Any,
        y: Any,
        C: float = 1.0,
        epsilon: float = 0.1,
        kernel: Any = None,
        *,
        bias: str = "free",
        sample_weight: Any = None,
    ) -> None:
        numbers = self._tuned(C=C, epsilon=epsilon)
        self.C, self.epsilon = numbers.values()
        self._take_numbers(X, y, kernel, sample_weight, read_bias(bias))
        self._options = numbers | {"kernel": kernel, "bias": bias}

    @property
    def problem(self) -> BoxQP:
        return self._tube(self.epsilon, [0.0] if self.free_bias else None)


class NuSVR(Regressor):
    """Minimise ½‖β‖² + C·(ν·Σs·ε + Σ sᵢ·max(0, |yᵢ − f(xᵢ)| − ε)), also over ε.

    ν bounds the share of rows outside the tube, and `fit.epsilon` is its half-width.
    """

    tunable = ("C", "nu")

    def __init__(
        self,
        X: Any,
        y: Any,
        C: float = 1.0,
        nu: float = 0.5,
        kernel: Any = None,
        *,
        sample_weight: Any = None,
    ) -> None:
        numbers = self._tuned(C=C, nu=nu)
        self.C, self.nu = numbers.values()
        self._take_numbers(X, y, kernel, sample_weight, free_bias=True)
        self._options = numbers | {"kernel": kernel}

    @property
    def problem(self) -> BoxQP:
        half = self.C * self.nu * self.costs.sum() / 2
        return self._tube(0.0, [half, -half])

    def problems(self) -> Iterator[BoxQP]:
        """Where the tube closes, Σα ≤ C·ν·Σs does not bind. To fill it, both of a row's variables
        grow and their difference loses its digits, which it keeps in the problem for ε = 0."""
        yield self.problem
        yield self._tube(0.0, [0.0])

    def judge(self, solution: Solution, tol: float) -> Any:
        """A dual point for ε = 0 bounds this objective too, if its Σα is within the limit. One
        under half of it stays so when it is balanced."""
        if np.abs(solution.dual).sum() >= self.C * self.nu * self.costs.sum() / 2:
            return super().judge(solution, tol)
        closed = self._tube(0.0, [0.0])
        return self.judge_feasible(
            closed, replace(solution, dual=closed.feasible(solution.dual)), tol
        )


class OneClassSVM(Machine):
    """Minimise ½‖β‖² + ν·Σs·β₀ + Σ sᵢ·max(0, −f(xᵢ)).

    At most the share ν of the rows fall outside the region f ≥ 0; `predict` gives them −1, and the
    others +1.
    """

    tunable = ("nu",)
    fit_type = OneClassFit

    def __init__(
        self, X: Any, nu: float = 0.5, kernel: Any = None, *, sample_weight: Any = None
    ) -> None:
        self.nu = self._tuned(nu=nu)["nu"]
        self._take_machine(kernel, X, None, sample_weight, centred=False)
        self.y = np.ones(self.n)
        self.costs = self.weights
        self._options = {"nu": self.nu, "kernel": kernel}

    @property
    def problem(self) -> BoxQP:
        rows = np.flatnonzero(self.costs)
        return BoxQP.one_sided(
            np.zeros(len(rows)), self.y[rows], self.costs[rows], rows, [self.nu * self.costs.sum()]
        )

    @property
    def f_unit(self) -> float:
        return self.variance * self.nu * float(np.linalg.norm(self.costs))

    @property
    def measures(self) -> dict[str, Any]:
        raise InputError("OneClassSVM has no y, and so no held-out error to cross-validate.")

    def _describe(self, at: Primal, caps: Array) -> dict[str, Any]:
        return hinge_fields(at.f + at.levels[0], at.noise, at.weights, caps)

    def _rows(self, rows: Index) -> dict[str, Any]:
        return {name: value for name, value in super()._rows(rows).items() if name != "y"}
