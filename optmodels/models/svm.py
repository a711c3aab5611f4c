"""Support vector classifiers: hard margin, soft margin, ν and Crammer-Singer."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from optmodels import validation
from optmodels.arrays import ROUNDING, Array
from optmodels.errors import InfeasibleError, InputError
from optmodels.models.box_qp import BoxQP
from optmodels.models.classifier import Classifier
from optmodels.models.machine import hinge_fields
from optmodels.models.machine_certificate import MOST_NOISE, Primal
from optmodels.solution import Solution

# Convex hulls meet if they come this close, relative to the spread of the data in each column.
TOUCHING = 1e-9
# A ν-SVM's ‖β‖² is rounding error up to this share of its terms.
VANISHING = 1e-14


@dataclass(frozen=True)
class HullWitness:
    """A point in the convex hulls of both classes, which no hyperplane can put on two sides.

    `weights` has one entry per row, and sums to one over each class. Both weighted means are
    `point`; under a nonlinear kernel they meet in feature space, and `point` is None.
    """

    weights: Array
    point: Array | None


class InfeasibleNu(InfeasibleError, InputError):
    """nu is too large for the classes' weights; `witness` is the largest feasible value."""


def read_bias(bias: Any) -> bool:
    """Whether the intercept is free."""
    return validation.choice("bias", bias, ["free", "penalized"]) == "free"


class SoftMarginSVM(Classifier):
    """Minimise ½‖β‖² + C·Σ sᵢξᵢ subject to yᵢf(xᵢ) ≥ 1 − ξᵢ and ξᵢ ≥ 0.

    Parameters
    ----------
    X : (n, p) dense or sparse, or whatever the kernel reads
    y : (n,)
        Labels of any type. Of two, the larger is the positive class.
    C
        The price of slack: the lecture's γ.
    kernel
        One of `om.kernels` or a function k(X, Z); None is linear.
    bias
        "penalized" adds ½β₀², as kernlab's C-BSVC does.
    class_weight
        Factors on the weights, as a dict by label, or "balanced".
    sample_weight : (n,), optional
        The sᵢ: how many times each row counts.

    Examples
    --------
    >>> import optmodels as om
    >>> fit = om.solve(om.SoftMarginSVM([[0], [1], [3], [4]], ["no", "no", "yes", "yes"]))
    >>> fit.support, fit.predict([[2.5]])
    (array([1, 2]), array(['yes'], dtype='<U3'))
    """

    tunable = ("C",)
    piecewise_linear = ("C",)

    def __init__(
        self,
        X: Any,
        y: Any,
        C: float = 1.0,
        kernel: Any = None,
        *,
        bias: str = "free",
        class_weight: Any = None,
        sample_weight: Any = None,
    ) -> None:
        self.C, self.free_bias = self._tuned(C=C)["C"], read_bias(bias)
        self._take_labels(X, y, kernel, sample_weight, class_weight, self.free_bias)
        self._options = {"C": self.C, "kernel": kernel, "bias": bias, "class_weight": class_weight}

    @property
    def problem(self) -> BoxQP:
        rows = np.flatnonzero(self.costs)
        y = self.signs[rows]
        return BoxQP.one_sided(
            y, y, self.C * self.costs[rows], rows, [0.0] if self.free_bias else None
        )


class NuSVM(Classifier):
    """Minimise ½‖β‖² − ν·Σs·ρ + Σ sᵢ·max(0, ρ − yᵢf(xᵢ)), also over ρ.

    ν bounds the share of margin errors from above, and that of support vectors from below. As in
    LIBSVM the fit reports f/ρ, so that its margin is at ±1. The rest is as for `SoftMarginSVM`.
    """

    tunable = ("nu",)

    def __init__(
        self,
        X: Any,
        y: Any,
        nu: float = 0.5,
        kernel: Any = None,
        *,
        class_weight: Any = None,
        sample_weight: Any = None,
    ) -> None:
        self._take_labels(X, y, kernel, sample_weight, class_weight)
        totals = np.bincount(self.codes + 1, self.costs)[1:]
        self.largest_nu = float(2 * totals.min() / (totals.min() + totals.max()))
        self.nu = self._tuned(nu=nu)["nu"]
        self._options = {"nu": self.nu, "kernel": kernel, "class_weight": class_weight}

    def _tuned(self, **numbers: Any) -> dict[str, Any]:
        numbers = super()._tuned(**numbers)
        if numbers.get("nu", 0) > self.largest_nu * (1 + ROUNDING):
            raise InfeasibleNu(
                f"nu={numbers['nu']:g} is infeasible for classes of these weights: the largest "
                f"feasible value is {self.largest_nu:.6g}.",
                self.largest_nu,
            )
        return numbers

    @property
    def problem(self) -> BoxQP:
        rows = np.concatenate([np.flatnonzero(self.costs * (self.codes == k)) for k in (1, 0)])
        half = self.nu * self.costs.sum() / 2
        return BoxQP.one_sided(
            np.zeros(len(rows)), self.signs[rows], self.costs[rows], rows, [half, -half]
        )

    @property
    def f_unit(self) -> float:
        return self.variance * float(np.linalg.norm(self.costs))

    @property
    def unit(self) -> float:
        return float(self.weights.sum() ** 0.5)

    def complete(self, claim: Solution, fit: Any) -> Solution:
        """Coefficients come scaled by the ρ of the optimum."""
        rho = np.abs(fit.dual).sum() / fit.alpha.sum()
        return Solution(
            claim.solver, rho * claim.coef, claim.intercept and rho * claim.intercept, fit.dual
        )

    def _fit(self, at: Primal, caps: Array, **verdict: Any) -> Any:
        """The fit is that of f/ρ."""
        rho, ok = (at.levels[1] - at.levels[0]) / 2, verdict["certificate"].ok
        # Every feasible dual point has a ‖β‖ no less than the optimum's.
        terms = self.finest_variance * np.abs(at.weights).sum() ** 2
        vanishes = at.norm_squared + at.mismatch <= VANISHING * terms
        if (vanishes and (ok or not self.doubt)) or (ok and rho <= 0):
            raise InputError(
                "nu is too small for these overlapping classes: to within rounding, the optimum "
                "has β = 0 and no margin to scale by. Use a larger nu."
            )
        factor = 1 / rho if rho > 0 else 1.0
        return super()._fit(at.scaled(factor), factor * caps, **verdict)


class CrammerSingerSVM(Classifier):
    """Minimise ½Σₖ‖βₖ‖² + C·Σ sᵢ(maxₖ(fₖ(xᵢ) + [k ≠ yᵢ]) − f_yᵢ(xᵢ)), with no intercepts.

    This is kernlab's spoc-svc. `coef`, `alpha` and the decision function have a column for each
    class, and fₖ = Σ alpha[i, k]·k(x, xᵢ). The rest is as for `SoftMarginSVM`.
    """

    tunable = ("C",)
    intercept = False
    by_pairs = False

    def __init__(
        self,
        X: Any,
        y: Any,
        C: float = 1.0,
        kernel: Any = None,
        *,
        class_weight: Any = None,
        sample_weight: Any = None,
    ) -> None:
        self.C = self._tuned(C=C)["C"]
        self._take_labels(X, y, kernel, sample_weight, class_weight, centred=False)
        self._options = {"C": self.C, "kernel": kernel, "class_weight": class_weight}

    @property
    def coef_shape(self) -> tuple[int, ...]:
        return (*super().coef_shape, len(self.classes))

    @property
    def problem(self) -> BoxQP:
        """A variable for each row and class; a row's variables sum to zero."""
        used, count = np.flatnonzero(self.costs), len(self.classes)
        groups, channels = np.divmod(np.arange(len(used) * count), count)
        own, caps = self.codes[used[groups]] == channels, self.C * self.costs[used[groups]]
        return BoxQP(
            1.0 * own, -caps * ~own, caps * own, used[groups], groups, np.zeros(len(used)), channels
        )

    def _describe(self, at: Primal, caps: Array) -> dict[str, Any]:
        own = self.codes[:, None] == np.arange(len(self.classes))
        lead = (at.f * own).sum(axis=1) - np.where(own, -np.inf, at.f).max(axis=1)
        fields = hinge_fields(
            lead - 1, 2 * at.noise.max(axis=1), (at.weights * own).sum(axis=1), caps
        )
        return fields | {"classes": self.classes, "alpha": at.weights}


class HardMarginSVM(Classifier):
    """Minimise ½‖β‖² subject to yᵢf(xᵢ) ≥ 1.

    The parameters are those of `SoftMarginSVM`; a weight matters only in being zero or not.
    Solving raises `InfeasibleError`, with a `HullWitness`, if the classes cannot be separated.
    """

    may_lack_optimum = True
    C = np.inf

    def __init__(self, X: Any, y: Any, kernel: Any = None, *, sample_weight: Any = None) -> None:
        self._take_labels(X, y, kernel, sample_weight, None)
        self._options = {"kernel": kernel}

    @property
    def problem(self) -> BoxQP:
        rows = np.flatnonzero(self.costs)
        return BoxQP.one_sided(
            self.signs[rows], self.signs[rows], np.full(len(rows), np.inf), rows, [0.0]
        )

    def refute(self, alpha: Array, *, last_resort: bool = False) -> None:
        """Raise InfeasibleError if these row weights show that the classes' convex hulls meet.

        As a `last_resort`, a kernel's hulls need only be so close that rounding its values would
        blur any margin between them.
        """
        alpha = np.maximum(alpha, 0.0) * (self.weights > 0)
        positive = self.signs > 0
        totals = np.where(positive, alpha[positive].sum(), alpha[~positive].sum())
        if not (totals > 0).all():
            return
        weights = alpha / totals
        a, point = self.signs * weights, None
        if (design := self.explicit) is not None:
            allowed = (TOUCHING * design.spreads + ROUNDING * design.raw_norms) / design.total**0.5
            apart = design.tdot(a)
            squared, meet = float(apart @ apart), (np.abs(apart) <= allowed).all()
            point = design.tdot(weights * positive) + design.centre if self.linear else None
        else:  # K cannot tell hulls that meet from those that its rounding brings together
            squared, meet = abs(a @ self.K.symmetric_times(a)), False
            last_resort |= bool(squared <= np.abs(a) @ self.product_noise(a))
        if meet:
            where = "" if self.linear else " in feature space, to within rounding"
            fault = f": their convex hulls meet{where}"
        elif last_resort and not self.linear and self._blurs(a, squared):
            fault = (
                " by a margin that float64 can resolve: their convex hulls come within "
                f"{squared**0.5:.0e} of each other in feature space"
            )
        else:
            return
        raise InfeasibleError(
            f"no hyperplane separates the classes{fault} (see .witness). "
            f"Use SoftMarginSVM{', or a kernel' * self.linear}.",
            HullWitness(weights, point),
        )

    def _blurs(self, a: Array, squared: float) -> bool:
        """Whether f would be too noisy between hulls this close, where α is some a / squared."""
        return bool(MOST_NOISE * squared <= np.abs(a) @ self.product_noise(a))
