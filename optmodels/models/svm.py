"""Hard- and soft-margin support vector classifiers, and their certificate."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from optmodels import measures, validation
from optmodels.arrays import EPS, ROUNDING, TINY, Array, denoised, excess, or_one
from optmodels.design.matrix import Design
from optmodels.errors import InfeasibleError, InputError
from optmodels.fits.svm import SVMFit
from optmodels.kernels.matrix import KernelMatrix
from optmodels.models.kernel_model import KernelModel
from optmodels.solution import Certificate, Solution

# Rounding may excuse no more than this share of the margin, however large the terms of f.
MOST_NOISE = 1e-4
# Convex hulls meet if they come this close, relative to the spread of the data in each column.
TOUCHING = 1e-9


@dataclass(frozen=True)
class HullWitness:
    """A point in the convex hulls of both classes, which no hyperplane can put on two sides.

    `weights` has one entry per row, and sums to one over each class. Both weighted means are
    `point`; under a nonlinear kernel they meet in feature space, and `point` is None.
    """

    weights: Array
    point: Array | None


class Classifier(KernelModel):
    """A two-class SVM. With a = yα its dual is: maximise y·a − ½aᵀKa on a box, with Σa = 0."""

    C: float
    intercept = True
    needs_dual = True

    def dual_of(self, fit: Any) -> Array:
        return self.signs * fit.alpha

    def _take_data(self, X: Any, y: Any, kernel: Any, sample_weight: Any) -> None:
        self._take_kernel(kernel, X, y, sample_weight)
        classes, codes = validation.labels(y, self.n)
        self.y = classes[codes]
        present = np.flatnonzero(np.bincount(codes, self.weights))
        if len(present) != 2:
            weighted = " with positive sample_weight" * (len(present) < len(classes))
            count = "only one class" if len(present) == 1 else f"{len(present)} classes"
            raise InputError(f"y has {count}{weighted}; {type(self).__name__} needs two.")
        self.classes = classes[present]
        self.signs = np.where(codes == present[1], 1.0, -1.0)
        self.default_tol = 1e-6 if self.linear else 1e-5
        if self.linear:
            self.design = Design(self.X, self.sample_weight, centred=True)

    @cached_property
    def K(self) -> KernelMatrix:
        """The intercept absorbs a shift of the rows, so a linear kernel drops large offsets."""
        return self.kernel.among(self.design.shifted() if self.linear else self.X)

    @property
    def strata(self) -> Array:
        return self.signs

    @property
    def measures(self) -> dict[str, Any]:
        positive = self.classes[1]
        return {
            "class": measures.RowWise(lambda y, f: 1.0 * ((f > 0) != (y == positive))),
            "auc": lambda y, f, weights: measures.auc(y == positive, f, weights),
        }

    @property
    def caps(self) -> Array:
        """The upper bound on each α."""
        return np.where(self.weights > 0, self.C * or_one(self.weights), 0.0)

    def judge(self, solution: Solution, tol: float) -> SVMFit:
        assert solution.dual is not None
        y, caps = self.signs, self.caps
        alpha = self._feasible(y * solution.dual)
        a = y * alpha
        residuals, coef, mismatch, centre = {}, None, 0.0, 0.0
        if self.linear:
            design = self.design
            implied = design.tdot(a)
            coef = implied if solution.coef is None else solution.coef
            scores, norm_squared, centre = (
                design.dot(coef),
                coef @ coef,
                float(design.centre @ coef),
            )
            terms = design.spreads * np.sqrt(a**2 @ (1 / or_one(self.weights))) + np.abs(coef)
            apart = excess(coef - implied, 4 * ROUNDING * terms)
            residuals["stationarity"] = float((apart / or_one(terms)).max())
            mismatch = 0.5 * apart @ apart
            noise = ROUNDING * (
                np.abs(scores) + 4 * design.spreads @ np.abs(coef) / design.total**0.5
            )
            shifted = 2 * EPS * np.abs(design.centre) @ np.abs(coef)
        else:
            scores = self.K.symmetric_times(a)
            norm_squared, noise, shifted = a @ scores, self.product_noise(a), 0.0
        if solution.intercept is None:
            level, shifted = self._best_level(y - scores), 0.0
        else:
            level = solution.intercept + centre
        beyond = y * (scores + level) - 1
        noise = np.minimum(noise + ROUNDING * (1 + abs(level)), MOST_NOISE) + shifted
        beyond = denoised(beyond, noise)
        slack = np.maximum(-beyond, 0.0)

        # The gap is a sum of terms that are each zero at the optimum, so nothing cancels.
        terms = {"α·(y·f − 1 + ξ) = 0": alpha @ (beyond + slack)}
        multipliers = {"margin": alpha}
        if np.isfinite(self.C):
            loss = caps @ slack
            multipliers["slack"] = caps - alpha
            terms["μ·ξ = 0"] = multipliers["slack"] @ slack
            repair = 0.0
        else:
            loss, worst = 0.0, slack[caps > 0].max()
            residuals["y·f ≥ 1"] = float(worst)
            # Dividing f by 1 − worst would make it feasible, at this cost.
            repair = 0.5 * norm_squared * ((1 - min(worst, 0.999)) ** -2 - 1) - alpha @ slack
        objective = 0.5 * norm_squared + loss
        scale = 0.5 * abs(norm_squared) + loss + TINY**0.5
        residuals |= {name: float(term / scale) for name, term in terms.items()}
        shortfall = mismatch + sum(terms.values())
        if self.doubt:
            certificate = Certificate(None, None, residuals, tol, self.caveat)
        else:
            bound = objective - shortfall + (0.0 if np.isfinite(self.C) else alpha @ slack)
            gap = max(shortfall + repair, 0.0) / scale
            certificate = Certificate(float(gap), float(bound), residuals, tol)
        return SVMFit(
            coef=coef,
            intercept=float(level - centre),
            objective=float(objective),
            certificate=certificate,
            solver=solution.solver,
            columns=self.columns,
            multipliers=multipliers,
            expansion=None if self.linear else self.expansion(a),
            classes=self.classes,
            alpha=alpha,
            slack=slack,
            margin=float(norm_squared**-0.5) if norm_squared > 0 else np.inf,
        )

    def _feasible(self, alpha: Array) -> Array:
        """α in its box with Σyα = 0, without which it would bound nothing."""
        caps = self.caps
        alpha = np.clip(alpha, 0.0, caps) + 0.0
        surplus = self.signs @ alpha
        if abs(surplus) > ROUNDING * alpha.sum():
            heavy = self.signs * surplus > 0
            if alpha[inside := heavy & (alpha < caps)].sum() > abs(surplus):
                heavy = inside
            alpha[heavy] *= max(1 - abs(surplus) / alpha[heavy].sum(), 0.0)
        return alpha

    def _best_level(self, kinks: Array) -> float:
        """The b₀ with least hinge loss, given y − f: the middle of the interval if several tie."""
        rows = np.flatnonzero(self.weights)
        kinks, positive, weights = kinks[rows], self.signs[rows] > 0, self.weights[rows]
        if np.isinf(self.C):
            return (kinks[positive].max() + kinks[~positive].min()) / 2
        # The loss's slope starts at minus the positive weight, and each kink adds its row's.
        order = np.argsort(kinks)
        slopes = np.cumsum(weights[order]) - weights[positive].sum()
        flat = ROUNDING * len(rows) ** 0.5 * weights.sum()
        ends = np.minimum(np.searchsorted(slopes, [-flat, flat]), len(rows) - 1)
        return kinks[order[ends]].mean()


class SoftMarginSVM(Classifier):
    """Minimise ½‖β‖² + C·Σ sᵢξᵢ subject to yᵢf(xᵢ) ≥ 1 − ξᵢ and ξᵢ ≥ 0.

    Parameters
    ----------
    X : (n, p) dense or sparse, or whatever the kernel reads
    y : (n,)
        Labels of any type; the larger of the two is the positive class.
    C
        The price of slack: the lecture's γ.
    kernel
        One of `om.kernels` or a function k(X, Z); None is linear.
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

    def __init__(
        self, X: Any, y: Any, C: float = 1.0, kernel: Any = None, *, sample_weight: Any = None
    ) -> None:
        self.C = self._tuned(C=C)["C"]
        self._take_data(X, y, kernel, sample_weight)
        self._options = {"C": self.C, "kernel": kernel}

    def default_grid(self) -> dict[str, Array]:
        """Around the reciprocal of the rows' variance in feature space."""
        if self.linear:
            variance = self.design.spreads @ self.design.spreads / self.design.total
        else:
            variance = np.abs(self.K.diagonal) @ self.weights / self.weights.sum()
        return {"C": np.logspace(-3, 3, 13) / (variance or 1.0)}

    def _tuned(self, **numbers: Any) -> dict[str, Any]:
        return {name: validation.scalar(name, C, strict=True) for name, C in numbers.items()}


class HardMarginSVM(Classifier):
    """Minimise ½‖β‖² subject to yᵢf(xᵢ) ≥ 1.

    The parameters are those of `SoftMarginSVM`; a weight matters only in being zero or not.
    Solving raises `InfeasibleError`, with a `HullWitness`, if the classes cannot be separated.
    """

    C = np.inf
    may_lack_optimum = True

    def __init__(self, X: Any, y: Any, kernel: Any = None, *, sample_weight: Any = None) -> None:
        self._take_data(X, y, kernel, sample_weight)
        self._options = {"kernel": kernel}

    def refute(self, alpha: Array) -> None:
        """Raise InfeasibleError if these row weights show that the classes' convex hulls meet."""
        alpha = np.maximum(alpha, 0.0) * (self.weights > 0)
        positive = self.signs > 0
        totals = np.where(positive, alpha[positive].sum(), alpha[~positive].sum())
        if not (totals > 0).all():
            return
        weights = alpha / totals
        a, point = self.signs * weights, None
        if self.linear:
            design = self.design
            allowed = (TOUCHING * design.spreads + ROUNDING * design.raw_norms) / design.total**0.5
            meet = (np.abs(design.tdot(a)) <= allowed).all()
            point = (weights * positive) @ self.X
        else:
            meet = abs(a @ self.K.symmetric_times(a)) <= np.abs(a) @ self.product_noise(a)
        if meet:
            where = "" if self.linear else " in feature space, to within rounding"
            raise InfeasibleError(
                f"no hyperplane separates the classes: their convex hulls meet{where} "
                f"(see .witness). Use SoftMarginSVM{', or a kernel' * self.linear}.",
                HullWitness(weights, point),
            )
