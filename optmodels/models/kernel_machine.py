"""The lecture's key result: any convex loss with a ridge term is a problem over v alone."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from optmodels import validation
from optmodels.arrays import EPS, Array, excess
from optmodels.caching import cached_property
from optmodels.design.matrix import Design
from optmodels.errors import InputError
from optmodels.fits.base import Fit
from optmodels.kernels.graded import GradedPolynomial, graded
from optmodels.models.convex_loss import ConvexLoss
from optmodels.models.kernel_model import KernelModel
from optmodels.models.kernel_ridge import FEW_FEATURES
from optmodels.solution import Certificate, Solution

NOTE = "the bound rests on one proximal step of the loss, which Clarabel computes"
# A gradient sums to zero if its sum is this share of its terms, which is closer than Clarabel gets.
LEVEL = 1e-11


class KernelMachine(KernelModel):
    """Minimise loss(Kv + b₀, y) + lam·vᵀKv. The fit's `coef` is v, one entry per row.

    Parameters
    ----------
    X, y, kernel, intercept
        As for `KernelRidge`.
    lam
        A positive penalty.
    loss
        A function of a CVXPY vector f and the array y. It returns a convex CVXPY expression: the
        total loss, or each row's.
    sample_weight : (n,), optional
        How many times each row counts. Fractions need a loss that returns each row's.

    Examples
    --------
    >>> import cvxpy as cp
    >>> import optmodels as om
    >>> model = om.KernelMachine(
    ...     [[1], [2], [3], [4]], [2, 4, 6, 80], lam=0.01, loss=lambda f, y: cp.abs(f - y)
    ... )
    >>> om.solve(model).predict([[5]]).round(4)
    array([10.])
    """

    tunable = ("lam",)
    needs_dual = True
    thread_safe = False

    def __init__(
        self,
        X: Any,
        y: Any,
        kernel: Any = None,
        lam: float | None = None,
        *,
        loss: Callable[[Any, Array], Any],
        sample_weight: Any = None,
        intercept: bool = False,
    ) -> None:
        self.lam = lam if lam is None else self._tuned(lam=lam)["lam"]
        self.intercept = validation.flag("intercept", intercept)
        self._take_kernel(kernel, X, y, sample_weight)
        self.y = validation.vector("y", y, self.n)
        vars(self)["kernel"] = graded(self.kernel, self.X, self.weights, self.intercept)
        self.loss = ConvexLoss(loss, self.y, self.weights, self.intercept)
        self._options = {"kernel": kernel, "lam": self.lam, "loss": loss, "intercept": intercept}

    @cached_property
    def explicit(self) -> Design | None:
        """The rows in feature space, if features are few: K would round small columns away."""
        if isinstance(self.kernel, GradedPolynomial):
            count = self.kernel.count(min(self.X.shape))
        else:
            count = self.X.shape[1] if self.linear else np.inf
        if count > max(self.n, FEW_FEATURES):
            return None
        return Design(self.features, self.sample_weight, self.intercept, "The kernel's features")

    @property
    def coef_shape(self) -> tuple[int, ...]:
        return (self.n,)

    @property
    def quadratic(self) -> bool:
        return self.loss.quadratic

    @property
    def measures(self) -> dict[str, Any]:
        def own(y: Array, scores: Array, weights: Array) -> Array:
            loss = ConvexLoss(self.loss.function, y, weights)
            return np.array([loss.value(f) for f in scores]) / weights.sum()

        return {"loss": own, **super().measures}

    def default_grid(self) -> dict[str, Array]:
        """Around the penalty under which a function the size of y costs what it gains."""
        natural = self.loss.size / self.loss.unit**2 * np.abs(self.K.diagonal).mean() or 1.0
        return {"lam": natural * np.logspace(1, -6, 15)}

    def dual_of(self, fit: Any) -> Array:
        return fit.multipliers["fitted"]

    def blur(self, fit: Fit) -> float:
        return EPS**0.5 * self.loss.size

    def judge(self, solution: Solution, tol: float) -> Fit:
        """A solution's `dual` is a guess θ at the loss's gradient: K(θ + 2·lam·v) should be 0."""
        v, lam, loss = solution.coef, self.lam or 0.0, self.loss
        if solution.intercept is None and self.intercept:
            raise InputError("intercept must be given, since the loss is the user's own.")
        intercept = level = float(solution.intercept or 0.0)
        if (design := self.explicit) is None:
            spanned = self.K.symmetric_times(v)
            norm = v @ spanned
        else:  # the solver's own weights for the features escape the cancellation in Φᵀv
            w = solution.multipliers.get("features", self.features.T @ v)
            spanned, norm, level = design.dot(w), w @ w, level + design.centre @ w
        f = spanned + level
        value = loss.value(f)
        objective = float(value + lam * norm)
        scale = max(abs(objective), EPS**0.25 * loss.size)
        # θ is a subgradient at `near`, which gives the loss's conjugate there.
        for near, theta, note in self._subgradients(f, solution.dual):
            if design is None:
                mismatch = theta + 2 * lam * v
                apart = mismatch @ self.K.symmetric_times(mismatch)
            else:
                apart = np.sum((design.tdot(theta) + 2 * lam * w) ** 2)
            noise = 2 * EPS * abs(loss.centre) * np.abs(theta).sum()  # f holds offsets only so well
            terms = {
                "subgradient": excess(value - loss.value(near) - theta @ (f - near), noise),
                "representer": abs(apart) / (4 * lam),
                "intercept": abs((level - loss.centre) * theta.sum()),
            }
            shortfall = float(sum(terms.values()))
            residuals = {name: float(term) / scale for name, term in terms.items()}
            certificate = Certificate(
                shortfall / scale, objective - shortfall, residuals, tol, note
            )
            if certificate.ok:
                break
        return Fit(
            coef=v,
            intercept=intercept,
            objective=objective,
            certificate=self.qualified(certificate),
            solver=solution.solver,
            columns=self.columns,
            multipliers={"fitted": theta},
            expansion=self.expansion(v) if design is None else self.feature_expansion(w),
        )

    def _subgradients(self, f: Array, guess: Array) -> Iterator[tuple[Array, Array, str]]:
        """Points near f with a subgradient at each, which under an intercept sums to zero."""
        theta = None if self.loss.piecewise_linear else self.loss.gradient(f)
        if theta is not None and abs(theta.sum()) * self.intercept <= LEVEL * np.abs(theta).sum():
            yield f, theta, ""
        for stiffness in (1.0, 1e-3):  # a small lam magnifies any change in θ
            yield *self.loss.subgradient(f, guess, self.intercept, stiffness), NOTE

    def _tuned(self, **numbers: Any) -> dict[str, Any]:
        return {name: validation.scalar(name, lam, strict=True) for name, lam in numbers.items()}
