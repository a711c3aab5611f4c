"""Kernel ridge regression."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from optmodels import memory, validation
from optmodels.arrays import EPS, ROUNDING, TINY, Array, excess, or_one
from optmodels.caching import cached_property
from optmodels.errors import InputError
from optmodels.fits.base import Fit, PenalisedFit
from optmodels.kernels.graded import GradedPolynomial, graded
from optmodels.kernels.products import Polynomial
from optmodels.models.kernel_model import EIGEN_COPIES, KernelModel
from optmodels.models.penalised import Ridge
from optmodels.solution import Audit, Solution

# A polynomial kernel is replaced by its features if they are no more than the rows, or than this.
FEW_FEATURES = 500
# Rounding may excuse no more than this share of ‖y‖, however large v is.
MOST_NOISE = 1e-6


@dataclass(frozen=True)
class KernelRidgePoints:
    """Certified coefficient vectors, one per row of V."""

    V: Array
    intercepts: Array
    sizes: Array
    audit: Audit


class KernelRidge(KernelModel):
    """Minimise Σ sᵢ((Kv)ᵢ + b₀ − yᵢ)² + lam·vᵀKv. The fit's `coef` is v, one entry per row.

    Parameters
    ----------
    X : (n, p) dense or sparse, or whatever the kernel reads
    y : (n,)
    kernel
        One of `om.kernels` or a function k(X, Z); None is linear.
    lam
        The penalty; zero interpolates as far as the kernel can.
    sample_weight : (n,), optional
    intercept
        Whether to fit a b₀ that is not penalised.
    """

    tunable = ("lam",)

    def __init__(
        self,
        X: Any,
        y: Any,
        kernel: Any = None,
        lam: float | None = None,
        *,
        sample_weight: Any = None,
        intercept: bool = False,
    ) -> None:
        self.lam = lam if lam is None else validation.scalar("lam", lam)
        self.intercept = validation.flag("intercept", intercept)
        self._take_kernel(kernel, X, y, sample_weight)
        self.y = validation.vector("y", y, self.n)
        vars(self)["kernel"] = graded(self.kernel, self.X, self.weights, self.intercept)
        # Folds that each need much of the memory take turns, or both would find room for one.
        size = 8 * self.extent if self.featured else 8 * EIGEN_COPIES * self.n**2
        if self.thread_safe and not self.linear and not memory.affords(size):
            self.thread_safe = False
        self._options = {"kernel": kernel, "lam": self.lam, "intercept": intercept}

    @cached_property
    def explicit(self) -> Ridge | None:
        """The same problem over the kernel's features, if they are few or K is too coarse.

        That is far better conditioned than K.
        """
        kernel: Any = self.kernel
        few = isinstance(kernel, Polynomial) and kernel.count(self.X.shape[1]) <= max(
            self.n, FEW_FEATURES
        )
        wanted = few or self.featured or isinstance(kernel, GradedPolynomial)
        return self.on_features(self.features) if wanted else None

    def on_features(self, features: Any) -> Ridge:
        """Ridge on rows whose inner products are K."""
        return Ridge(
            features, self.y, self.lam, sample_weight=self.sample_weight, intercept=self.intercept
        )

    def replace(self, **changes: Any) -> Self:
        other = super().replace(**changes)
        explicit = vars(other).get("explicit")
        return other._with(explicit=explicit.replace(lam=other.lam)) if explicit else other

    @property
    def coef_shape(self) -> tuple[int, ...]:
        return (self.n,)

    @property
    def y_centre(self) -> float:
        return float(self.y @ self.weights / self.weights.sum()) if self.intercept else 0.0

    @property
    def unit(self) -> float:
        return float(np.sqrt((self.y - self.y_centre) ** 2 @ self.weights))

    def blur(self, fit: Fit) -> float:
        return EPS * self.unit**2

    def default_grid(self) -> dict[str, Array]:
        if self.explicit is not None:
            return self.explicit.default_grid()
        trace = np.abs(self.K.diagonal) @ self.weights or 1.0
        return {"lam": np.geomspace(10 * trace, 1e-8 * trace, 100)}

    def judge(self, solution: Solution, tol: float) -> PenalisedFit:
        """A solution's `dual` may hold the weights of the explicit features, in place of v."""
        if self.explicit is not None:
            w = solution.dual if solution.coef is None else solution.coef @ self.explicit.X
            return self.from_explicit(self.explicit.judge(replace(solution, coef=w), tol))
        given = None if solution.intercept is None else np.array([solution.intercept])
        points = self.examine(solution.coef[None], given, lams := np.array([self.lam]))
        return self.fit_at(points, lams, solution.solver, tol, 0)

    def row_weights(self, W: Array, lams: Array) -> Array:
        """For each row w of W, the optimum over features at its lam, a v with Σ vᵢφ(xᵢ) = w."""
        assert self.explicit is not None
        data = self.explicit.regression
        way_out = "Use fewer values of lam."
        memory.require_room(len(W), self.n, "The path's coefficients", way_out)
        V = data.design.dot(W.T).T
        np.subtract(data.Y[0], V, out=V)
        V /= or_one(lams)[:, None]
        for i in np.flatnonzero(lams == 0):
            if (factor := data.factor()) is None:
                raise InputError(
                    "lam=0 needs a factorisation, and this sparse X is too large for one."
                )
            V[i] = data.design.dot(factor.coefficients(factor.whiten(W[i])))
        V *= self.weights
        return V

    def from_explicit(self, fit: PenalisedFit, v: Array | None = None) -> PenalisedFit:
        """The fit over features as a kernel fit; `v` is its `row_weights`, if they are at hand."""
        return replace(
            fit,
            coef=self.row_weights(fit.coef[None], np.array([fit.lam]))[0] if v is None else v,
            certificate=self.qualified(fit.certificate),
            columns=self.columns,
            expansion=self.feature_expansion(fit.coef),
        )

    def examine(self, V: Array, intercepts: Array | None, lams: Array) -> KernelRidgePoints:
        """Certify the rows of V at once.

        With r the residual, the optimum has e = Sr − lam·v = 0. Both v and Sr/lam are dual points,
        and leave gaps of eᵀS⁻¹e and eᵀKe/lam; only the second ignores a part of v that K annuls.
        """
        s, y = self.weights, self.y - self.y_centre
        F = self.K.symmetric_times(V.T).T
        levels = (y - F) @ s / s.sum() * self.intercept
        R = y - F - levels[:, None]
        best = self.y_centre + levels
        intercepts = best if intercepts is None else intercepts
        noise = np.sqrt(self.product_noise(V.T).T ** 2 @ s) + ROUNDING * self.unit
        noise = np.minimum(noise, MOST_NOISE * self.unit)
        drift = excess(
            (intercepts - best) * s.sum() ** 0.5, noise + ROUNDING * np.abs(best) * s.sum() ** 0.5
        )
        sizes, squares = np.vecdot(V, F), R**2 @ s
        objective = squares + lams * sizes + drift**2
        scale = np.maximum(np.abs(objective), EPS * self.unit**2)
        E = s * R - lams[:, None] * V
        usable = ~V[:, s == 0].any(axis=1)
        if self.intercept:
            usable &= np.abs(V.sum(axis=1)) <= 1e-9 * np.abs(V).sum(axis=1)
        misfit = np.where(usable, excess(np.sqrt(E**2 @ (1 / or_one(s))), noise), np.inf)
        if len(
            vague := np.flatnonzero((misfit**2 > 1e-14 * scale) & (lams > 0) & (not self.doubt))
        ):
            through = np.vecdot(E[vague], self.K.symmetric_times(E[vague].T).T) / lams[vague]
            misfit[vague] = np.minimum(misfit[vague], np.sqrt(np.abs(through)))
        if not lams.all():  # least squares on the range of K
            for i in np.flatnonzero((lams == 0) & (misfit**2 > 1e-14 * scale)):
                misfit[i] = excess(self._explained(R[i]), noise[i])
        gaps = misfit**2 + drift**2
        unit = self.unit + TINY**0.5
        residuals = {"stationarity": misfit / unit, "intercept": drift / unit}
        audit = Audit(
            objective, gaps + (np.nan if self.doubt else 0.0), scale, residuals, self.caveat
        )
        return KernelRidgePoints(V, intercepts, sizes, audit)

    def _explained(self, residual: Array) -> float:
        """The norm of the part of a residual that some function of the kernel could still fit."""
        ridge = self.on_features(self.eigenfeatures[0])
        factor, design = ridge.regression.factor(), ridge.design
        assert factor is not None
        return float(np.linalg.norm(factor.whiten(design.tdot(self.weights * residual))))

    def fit_at(
        self, points: KernelRidgePoints, lams: Array, solver: str, tol: float, i: int
    ) -> PenalisedFit:
        v = points.V[i].copy()
        return PenalisedFit(
            coef=v,
            intercept=float(points.intercepts[i]),
            objective=float(points.audit.objective[i]),
            certificate=points.audit.certificate(i, tol),
            solver=solver,
            columns=self.columns,
            expansion=self.expansion(v),
            lam=float(lams[i]),
            budget=float(points.sizes[i]),
        )
