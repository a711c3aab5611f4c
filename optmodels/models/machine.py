"""What all support vector machines share: a BoxQP over a kernel, and its certificate."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from optmodels import validation
from optmodels.arrays import EPS, ROUNDING, TINY, Array, denoised, excess, or_one
from optmodels.design.matrix import Design
from optmodels.errors import InputError
from optmodels.fits.svm import SVMFit
from optmodels.kernels.cache import allowance
from optmodels.kernels.matrix import KernelMatrix
from optmodels.kernels.products import Linear, Polynomial
from optmodels.models.box_qp import BoxQP
from optmodels.models.kernel_model import KernelModel
from optmodels.solution import Certificate, Solution

# Rounding may excuse no more than this share of f's unit, however large the terms of f.
MOST_NOISE = 1e-4
# A fit whose ‖β‖² is this share of its terms has β = 0, and its gap is taken relative to that.
NO_MARGIN = 1e-10
# Entries up to which a polynomial kernel's features are formed, when K itself will not do.
MOST_FEATURES = 2**25


@dataclass(frozen=True)
class Judged:
    """What a certified point implies for each training row.

    `f` is without the `levels`, `weights` are the rows' in β, and `noise` is f's rounding error.
    """

    f: Array
    levels: Array
    weights: Array
    noise: Array
    norm_squared: float


class Machine(KernelModel):
    """Minimise ½‖β‖² plus a piecewise-linear loss; `problem` states which."""

    needs_dual = True
    intercept = True
    fit_type: ClassVar[type[SVMFit]] = SVMFit
    costs: Array
    """Each row's weight, with its class's."""

    def _take_machine(
        self, kernel: Any, X: Any, y: Any, sample_weight: Any, *, centred: bool
    ) -> None:
        """`centred` says that a free intercept absorbs any shift of the rows."""
        self._take_kernel(kernel, X, y, sample_weight)
        self.default_tol = 1e-6 if self.linear else 1e-5
        self.centred = centred
        if self.linear:
            self.design = Design(self.X, self.sample_weight, centred)

    @cached_property
    def explicit(self) -> Design | None:
        """The rows in feature space, where they can be written down.

        A polynomial kernel of unscaled data loses its small terms to rounding; its features do not.
        """
        if self.linear:
            return self.design
        if isinstance(self.kernel, Polynomial):
            entries = max(self.n, 500) * self.kernel.count(self.X.shape[1])
            if entries > MOST_FEATURES or allowance(8 * int(entries)) < 8 * entries:
                return None
        elif not self.low_rank:
            return None
        return Design(self.features, self.sample_weight, self.centred, "The kernel's features")

    @property
    def feature_design(self) -> Design:
        """`explicit`, for a model that is `featured` and so always has it."""
        assert self.explicit is not None
        return self.explicit

    @property
    def problem(self) -> BoxQP:
        raise NotImplementedError

    @property
    def f_unit(self) -> float:
        """The size of f's variation at the optimum."""
        return 1.0

    @property
    def baseline(self) -> float:
        """What has been taken out of the targets, and belongs to the intercept."""
        return 0.0

    def _describe(self, at: Judged) -> dict[str, Any]:
        """The fit's own fields: at least `alpha`, `mu`, `slack` and `on_margin`."""
        raise NotImplementedError

    @cached_property
    def variance(self) -> float:
        """About how far the rows lie from each other in feature space, squared."""
        if self.featured:
            design = self.feature_design
            return float(design.norms @ design.norms / design.total) or 1.0
        return float(np.abs(self.K.diagonal) @ self.weights / self.weights.sum()) or 1.0

    def _own_kernel(self) -> KernelMatrix:
        return Linear().among(self.design.shifted()) if self.linear else super()._own_kernel()

    @property
    def unit(self) -> float:
        return self.f_unit * super().unit

    def dual_of(self, fit: Any) -> Array:
        return fit.dual

    def blur(self, fit: Any) -> float:
        return NO_MARGIN * self.variance * np.abs(fit.dual).sum() ** 2 * fit.certificate.tol

    def _tuned(self, **numbers: Any) -> dict[str, Any]:
        for name, value in numbers.items():
            numbers[name] = validation.scalar(name, value, strict=name != "epsilon")
        if numbers.get("nu", 0) > 1:
            raise InputError(f"nu must be in (0, 1], but is {numbers['nu']!r}.")
        return numbers

    def default_grid(self) -> dict[str, Array]:
        if "C" in self.tunable:
            return {"C": np.logspace(-3, 3, 13) * self.f_unit / self.variance}
        return (
            {"nu": np.linspace(0.9, 0.1, 9) * getattr(self, "largest_nu", 1.0)}
            if self.tunable
            else {}
        )

    def judge(self, solution: Solution, tol: float) -> Any:
        problem = self.problem
        return self.judge_feasible(
            problem, replace(solution, dual=problem.feasible(solution.dual)), tol
        )

    def judge_feasible(
        self, problem: BoxQP, solution: Solution, tol: float, f: Array | None = None
    ) -> Any:
        """`f` is K times the rows' weights, if that has been computed along with other points'."""
        a = solution.dual
        v = problem.by_row(a, self.n)
        residuals, mismatch, shifted = {}, 0.0, 0.0
        coef: Any = None
        centre: Any = 0.0
        if (self.featured or solution.coef is not None) and (design := self.explicit) is not None:
            implied = design.tdot(v)
            coef = implied if solution.coef is None else solution.coef
            f, norm_squared, centre = design.dot(coef), np.sum(coef**2), design.centre @ coef
            reach = np.sqrt(np.sum(problem.by_row(np.abs(a), self.n).T ** 2 / or_one(self.weights)))
            sizes = (design.norms * reach + np.abs(coef).T).T
            apart = excess(coef - implied, 4 * ROUNDING * sizes)
            residuals["β = Σαyx"], mismatch = (
                float((apart / or_one(sizes)).max()),
                np.sum(apart**2) / 2,
            )
            noise = ROUNDING * (np.abs(f) + 4 * design.norms @ np.abs(coef) / design.total**0.5)
            if solution.intercept is not None and self.intercept:
                shifted = 2 * EPS * (np.abs(design.centre) @ np.abs(coef) + abs(self.baseline))
        else:
            f = self.K.symmetric_times(v) if f is None else f
            norm_squared, noise = np.sum(v * f), self.product_noise(v)
        e = problem.target - problem.pick(f)
        if problem.totals is None:
            levels = np.array([a.sum() if solution.intercept is None else solution.intercept])
            apart = excess(levels[0] - a.sum(), ROUNDING * np.abs(a).sum())
            residuals["b = Σαy"], mismatch = (
                float(apart / (np.abs(a).sum() or 1.0)),
                mismatch + apart**2 / 2,
            )
            fixed = levels[0] ** 2 / 2
        else:
            levels = problem.best_levels(e)
            if solution.intercept is not None and self.intercept:
                levels += solution.intercept + centre - self.baseline - levels.mean()
            fixed = problem.totals @ levels
            residuals["Σαy"] = float(
                (np.abs(problem.sums(a) - problem.totals) / or_one(problem.sums(np.abs(a)))).max()
            )
        noise = np.minimum(
            noise + ROUNDING * (self.f_unit + np.abs(levels).max()), MOST_NOISE * self.f_unit
        )
        beyond = -problem.signs * denoised(
            e - problem.spread(levels), problem.pick(noise) + shifted
        )
        alpha, caps, slack = np.abs(a), problem.upper - problem.lower, np.maximum(-beyond, 0.0)

        # The gap is a sum of terms that are each zero at the optimum, so nothing cancels.
        terms = {"α·(y·f − 1 + ξ) = 0": alpha @ (beyond + slack)}
        if hard := np.isinf(caps[0]):
            loss, residuals["y·f ≥ 1"] = 0.0, float(slack.max())
        else:
            loss, terms["μ·ξ = 0"] = caps @ slack, (caps - alpha) @ slack
        objective = norm_squared / 2 + loss + fixed
        scale = max(abs(objective), abs(norm_squared) / 2, TINY**0.5)
        if not problem.target.any():
            scale = max(scale, NO_MARGIN * self.variance * alpha.sum() ** 2)
        elif len(levels) == 2:  # the tube's width costs Σα apiece, and is known only to rounding
            scale = max(scale, EPS**0.5 * self.f_unit * alpha.sum())
        residuals |= {name: float(term / scale) for name, term in terms.items()}
        shortfall = mismatch + sum(terms.values()) - hard * (alpha @ slack)
        # Dividing f by 1 − ξ would make a hard margin hold, at this cost.
        repair = hard * norm_squared / 2 * ((1 - min(slack.max(), 0.999)) ** -2 - 1)
        gap, bound = float(max(shortfall + repair, 0.0) / scale), float(objective - shortfall)
        certificate = Certificate(gap, bound, residuals, tol)
        if self.doubt:
            certificate = Certificate(None, None, residuals, tol, self.caveat)
        own = self._describe(Judged(f, levels, v, noise + shifted, float(norm_squared)))
        stretch = own.pop("stretch", 1.0)  # a ν-SVM reports f/ρ
        if not (stretch := stretch or float(not certificate.ok)):
            raise InputError(
                "nu is too small for these overlapping classes: the optimum has β = 0 and no "
                "margin to scale by. Use a larger nu."
            )
        intercept = stretch * (levels.mean() - centre + self.baseline) * self.intercept
        expansion: Any = self.expansion(stretch * v) if coef is None else None
        if coef is not None and not self.linear:
            expansion = self.feature_expansion(stretch * coef)
        return self.fit_type(
            coef=stretch * coef if self.linear else None,
            intercept=float(intercept) if v.ndim == 1 else np.zeros(v.shape[1]),
            objective=float(objective),
            certificate=self.qualified(certificate),
            solver=solution.solver,
            columns=self.columns,
            multipliers={"margin": own["alpha"]} | ({} if hard else {"slack": own["mu"]}),
            expansion=expansion,
            margin=float(norm_squared**-0.5 / stretch) if norm_squared > 0 else np.inf,
            dual=a,
            **own,
        )


def hinge_fields(beyond: Array, at: Judged, caps: Array, stretch: float = 1.0) -> dict[str, Any]:
    """For rows that lie `beyond` their margin, or fall short of it."""
    beyond, alpha = denoised(beyond, at.noise), np.abs(at.weights)
    # α tells a row on the margin better than f does, when the solver has stopped at a tolerance.
    on_margin = (beyond == 0) | ((alpha > 0) & (alpha < caps))
    slack = np.maximum(-beyond, 0.0)
    return {
        "alpha": stretch * alpha,
        "mu": stretch * (caps - alpha),
        "slack": stretch * slack,
        "on_margin": on_margin,
    }
