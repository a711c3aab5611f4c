"""Support vector regression, and the one-class SVM."""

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

    def _of_width(self, epsilon: float) -> BoxQP:
        """The problem for a given ε."""
        return self._tube(epsilon, [0.0] if self.free_bias else None)

    def closes(self, a: Array) -> bool:
        """Whether this dual point is one for a tube of no width."""
        raise NotImplementedError

    @property
    def closed(self) -> BoxQP:
        """The problem for ε = 0, with one variable for each row. Of two, both would be as large as
        C, and their difference would lose its digits."""
        rows = np.flatnonzero(self.costs)
        caps, totals = self.C * self.costs[rows], np.zeros(1) if self.free_bias else None
        return BoxQP(self.y[rows] - self.baseline, -caps, caps, rows, 0 * rows, totals)

    def judge_feasible(
        self, problem: BoxQP, solution: Solution, tol: float, f: Array | None = None
    ) -> Any:
        """What a row's two variables have in common would excuse rounding that is not there."""
        a = solution.dual
        if closes := self.closes(a):
            problem = self._of_width(0.0)
        if (closes or len(problem.starts) == 1) and (a != (net := _netted(a))).any():
            solution, f = replace(solution, dual=problem.feasible(net)), None
        return super().judge_feasible(problem, solution, tol, f)

    def judge(self, solution: Solution, tol: float) -> Any:
        if not self.closes(solution.dual):
            return super().judge(solution, tol)
        a = by_edge(self.closed.feasible(np.add(*solution.dual.reshape(2, -1))))
        return self.judge_feasible(self.problem, replace(solution, dual=a), tol)

    def _describe(self, at: Primal, caps: Array) -> dict[str, Any]:
        epsilon = getattr(self, "epsilon", (at.levels[0] - at.levels[-1]) / 2)
        room = epsilon - np.abs(self.y - self.baseline - at.f - at.levels.mean())
        fields = hinge_fields(room, at.noise, at.weights, caps)
        return fields | {"alpha": at.weights, "epsilon": float(epsilon)}


def by_edge(weights: Array) -> Array:
    """Each row's weight as the variables of the tube's two edges, one of which is zero."""
    return np.concatenate([np.maximum(weights, 0.0), np.minimum(weights, 0.0)])


def _netted(a: Array) -> Array:
    return by_edge(np.add(*a.reshape(2, -1)))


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
        return self._of_width(self.epsilon)

    def closes(self, a: Array) -> bool:
        return not self.epsilon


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

    def closes(self, a: Array) -> bool:
        """Σα ≤ C·ν·Σs binds unless ε = 0. Under half of that, it holds once α is balanced too."""
        return bool(np.abs(_netted(a)).sum() < self.C * self.nu * self.costs.sum() / 2)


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
