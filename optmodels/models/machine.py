"""What all support vector machines share: a BoxQP over a kernel, and the fit at a point."""

from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from optmodels import memory, validation
from optmodels.arrays import EPS, ROUNDING, Array, denoised, excess
from optmodels.caching import cached_property
from optmodels.design.matrix import Design
from optmodels.errors import InputError
from optmodels.fits.svm import SVMFit
from optmodels.kernels.graded import MOST_ENTRIES, GradedPolynomial, on_own_axes
from optmodels.kernels.matrix import KernelMatrix
from optmodels.kernels.products import Linear, Polynomial
from optmodels.models.box_qp import BoxQP
from optmodels.models.kernel_model import KernelModel
from optmodels.models.machine_certificate import (
    MOST_NOISE,
    NO_MARGIN,
    Primal,
    certified,
    least_scale,
)
from optmodels.solution import Solution


class Machine(KernelModel):
    """Minimise ½‖β‖² plus a piecewise-linear loss; `problem` states which."""

    needs_dual = True
    intercept = True
    fit_type: ClassVar[type[SVMFit]] = SVMFit
    costs: Array
    """Each row's weight, with its class's."""
    C: float = 1.0
    """The price of slack."""
    whole: "Machine | None" = None
    """The model that this one is a part of, and shares its feature map with."""

    def _take_machine(
        self, kernel: Any, X: Any, y: Any, sample_weight: Any, *, centred: bool
    ) -> None:
        """`centred` says that a free intercept absorbs any shift of the rows."""
        self._take_kernel(kernel, X, y, sample_weight, by_design=True)
        self.default_tol = 1e-6 if self.linear else 1e-5
        self.centred = centred
        if self.linear:
            self.design = self._design(self.sample_weight, centred)

    @cached_property
    def explicit(self) -> Design | None:
        """The rows in feature space, where they can be written down.

        A polynomial kernel of unscaled data loses its small terms to rounding; its features do not.
        """
        if self.linear:
            return self.design
        kernel = self.feature_map
        if not (self.low_rank or isinstance(kernel, GradedPolynomial) or self._few(kernel)):
            return None
        return Design(self.features, self.sample_weight, self.centred, "The kernel's features")

    @cached_property
    def feature_map(self) -> Any:
        """Plain monomials keep columns of any sizes apart, but cancel under an offset."""
        if self.whole is not None:
            return self.whole.feature_map
        if not (isinstance(kernel := self.kernel, Polynomial) and kernel.definite):
            return kernel
        design = Design(self.X, self.sample_weight, centred=True)
        if self._few(kernel) and not design.shift[design.spreads > 0].any():
            return kernel
        return on_own_axes(kernel, self.X, self.weights, self.centred * kernel.degree)

    def _few(self, kernel: Any) -> bool:
        """Whether this is a polynomial kernel whose plain monomials can be formed."""
        if not isinstance(kernel, Polynomial):
            return False
        entries = max(self.n, 500) * kernel.count(self.X.shape[1])
        return entries <= MOST_ENTRIES and memory.affords(8 * int(entries))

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

    def _describe(self, at: Primal, caps: Array) -> dict[str, Any]:
        """The fit's own fields: at least `alpha`, `mu`, `slack` and `on_margin`. `caps`
        bound each row's α."""
        raise NotImplementedError

    @cached_property
    def variance(self) -> float:
        """About how far the rows lie from each other in feature space, squared."""
        if self.featured:
            design = self.feature_design
            return float(design.norms @ design.norms / design.total) or 1.0
        return float(np.abs(self.K.diagonal) @ self.weights / self.weights.sum()) or 1.0

    @cached_property
    def finest_variance(self) -> float:
        """The same along the narrowest column: one in small units may be all that β uses."""
        if not self.linear or not (norms := self.design.norms[self.design.norms > 0]).size:
            return self.variance
        return float(norms.min() ** 2 / self.design.total)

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
        at = self._primal(problem, solution, f)
        least = least_scale(problem, a, self.finest_variance, self.f_unit)
        objective, certificate = certified(problem, a, at, least, tol)
        if self.doubt:
            certificate = replace(certificate, gap=None, bound=None, note=self.caveat)
        return self._fit(
            at,
            np.where(self.costs > 0, self.C, 0.0) * self.costs,
            objective=objective,
            certificate=self.qualified(certificate),
            solver=solution.solver,
            dual=a,
        )

    def _primal(self, problem: BoxQP, solution: Solution, f: Array | None) -> Primal:
        """The solution's primal point; what it leaves open is taken from its dual point."""
        a = solution.dual
        design = self.explicit if self.featured or solution.coef is not None else None
        if design is not None:
            at = Primal.on_features(design, problem, a, solution.coef)
        else:
            v = problem.by_row(a, self.n)
            f = self.K.symmetric_times(v) if f is None else f
            at = Primal(v, f, self.product_noise(v), float(np.vdot(v, f)))
        given = solution.intercept is not None and self.intercept
        level = solution.intercept + at.centre - self.baseline if given else None
        # With no targets to set it, f's unit is that of whichever columns β uses.
        share = 1.0 if problem.target.any() else self.finest_variance / self.variance
        if not self.featured:
            at.residuals["digits of f"] = self._blur_of_f(at, design)
        at = at.levelled(problem, a, level, share * self.f_unit)
        if design is None or not given:
            return at
        # A given intercept is rounded to the size of the offsets that it cancels.
        offsets = np.abs(design.centre) @ np.abs(at.coef) + abs(self.baseline)
        return replace(at, noise=at.noise + 2 * EPS * offsets)

    def _blur_of_f(self, at: Primal, design: Design | None) -> float:
        """How far the rounding in a prediction exceeds what may be excused. Where it does, the
        other conditions can hold only by luck."""
        if design is None:
            sizes = self.f_unit + np.abs(at.f - at.f.mean(axis=0))
            blur = (at.noise / ROUNDING / sizes * (at.weights != 0)).max()
        else:  # a prediction sums the features as they are, not centred
            blur = design.raw_norms @ np.abs(at.coef) / design.total**0.5 / self.f_unit
        return float(excess(EPS * blur, MOST_NOISE))

    def _fit(self, at: Primal, caps: Array, **verdict: Any) -> Any:
        own, expansion = self._describe(at, caps), None
        if not self.linear:
            written = at.coef is not None
            expansion = self.feature_expansion(at.coef) if written else self.expansion(at.weights)
        multipliers = {"margin": own["alpha"]} | ({"slack": own["mu"]} if np.inf > self.C else {})
        return self.fit_type(
            coef=at.coef if self.linear else None,
            intercept=float(at.levels.mean() - at.centre + self.baseline)
            if self.intercept
            else np.zeros(at.f.shape[1]),
            columns=self.columns,
            multipliers=multipliers,
            expansion=expansion,
            margin=at.norm_squared**-0.5 if at.norm_squared > 0 else np.inf,
            **own,
            **verdict,
        )


def hinge_fields(beyond: Array, noise: Array, weights: Array, caps: Array) -> dict[str, Any]:
    """For rows that lie `beyond` their margin, or fall short of it."""
    beyond, alpha = denoised(beyond, noise), np.abs(weights)
    # α tells a row on the margin better than f does, when the solver has stopped at a tolerance.
    on_margin = (beyond == 0) | ((alpha > 0) & (alpha < caps))
    slack = np.maximum(-beyond, 0.0)
    return {"alpha": alpha, "mu": caps - alpha, "slack": slack, "on_margin": on_margin}
