"""glmnet's objective as a penalised loss over centred columns, and the way back to a fit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from optmodels import threads
from optmodels.arrays import EPS, ROUNDING, TINY, Array, denoised, is_mapped, or_one
from optmodels.blocks.base import Block, Blocks, Slices
from optmodels.caching import cached_property
from optmodels.design.condensed import CondensedDesign, CondensedRegression
from optmodels.design.matrix import Design
from optmodels.design.regression import Regression
from optmodels.families import Family, Gaussian, MultiGaussian
from optmodels.fits.base import Fit
from optmodels.fits.glm import GLMFit
from optmodels.models import loss_certificate, separation
from optmodels.models.base import Model
from optmodels.models.block_loss import BlockLoss
from optmodels.models.elastic_net import squared_loss_conditions
from optmodels.models.penalised_loss import PenalisedLoss
from optmodels.models.penalty import Penalty
from optmodels.models.squared_loss import residual
from optmodels.solution import Audit, Solution

# Rows per column from which a memory map's whole Hessian is small beside its working columns.
TALL = 20
# An error in η too small for any certificate to notice.
SLIGHT = 1e-13


@dataclass(frozen=True)
class GLMPoints:
    """Certified points, in the user's units and shapes."""

    coefs: Array
    intercepts: Array
    lams: Array
    explained: Array
    audit: Audit

    def overwrite(self, rows: Array, other: "GLMPoints") -> None:
        for mine, theirs in zip(self._arrays(), other._arrays(), strict=True):
            mine[rows] = theirs

    def _arrays(self) -> list[Array]:
        audit = self.audit
        bounds = audit.objective, audit.shortfall, audit.scale, *audit.residuals.values()
        return [self.coefs, self.intercepts, self.explained, *bounds]


class GLMObjective(Model):
    """The mathematics of `GLMNet`, which reads and explains the options below."""

    _derived = ("problem", "responses")
    name: str
    lam: float | None
    family: Family
    design: Design
    offset: Array | None
    l1_ratio: float
    standardize: bool
    standardize_response: bool
    group: int
    factors: Array
    lower: Array
    upper: Array

    @cached_property
    def responses(self) -> tuple[Array, Array, Regression | None]:
        """What y is divided by and then lowered by, and the regression that this leaves."""
        K, design = len(self.family.y), self.design
        if not isinstance(self.family, Gaussian):
            return np.ones(K), np.zeros(K), None
        data = self._regression(scale := np.ones(K))
        if self.standardize_response:
            data = self._regression(scale := or_one(data.y_spreads / design.total**0.5))
        return scale, data.y_centre, data

    def _regression(self, scale: Array) -> Regression:
        """Of (y − offset) / scale."""
        if isinstance(design := self.design, CondensedDesign):
            mix = np.diag(1 / scale)
            return CondensedRegression(design, np.r_[mix, -mix] if self.has_offset else mix)
        y = self.family.y if self.offset is None else self.family.y - self.offset
        return Regression(design, y.T / scale)

    @property
    def has_offset(self) -> bool:
        return self.offset is not None if self.condensed is None else self.condensed.has_offset

    @property
    def blocks(self) -> Blocks | None:
        """The rows, if a binomial or Poisson loss must be summed over them block by block."""
        if self.name not in ("binomial", "poisson"):
            return None
        if self.condensed is not None:
            return self.condensed.blocks
        if not is_mapped(self.X) or self.design.n < TALL * self.design.p:
            return None
        offset = None if self.offset is None else self.offset[0]
        return Slices(whole=Block(0, self.X, self.family.y[0], self.family.s, offset))

    @property
    def sigma(self) -> Array:
        design = self.design
        return design.spreads / design.total**0.5 if self.standardize else np.ones(design.p)

    @property
    def prices(self) -> Array:
        """Σs·v·σ. As in glmnet, an excluded column counts as 1 when v is scaled."""
        factors = np.where(np.isfinite(self.factors), self.factors, 1.0)
        return factors * (self.design.total / factors.mean()) * self.sigma

    @cached_property
    def problem(self) -> PenalisedLoss:
        """The objective times Σs, over centred columns and scaled responses."""
        design, family, (scale, _, data) = self.design, self.family, self.responses
        K, offset = len(scale), self.offset
        if data is not None:
            family, offset = MultiGaussian(data.Y.T, design.weights), None
        c = or_one(data.y_norms[0] / design.total**0.5) if data and self.name == "gaussian" else 1.0
        included, prices = np.isfinite(self.factors), self.prices
        lower, upper = (
            np.where(included, limit, 0.0) / scale[:, None] for limit in (self.lower, self.upper)
        )
        l1, l2 = prices * self.l1_ratio, prices * (1 - self.l1_ratio) / c * self.sigma
        penalty = Penalty(
            K * design.p, np.tile(l1, K), np.tile(l2, K), lower.ravel(), upper.ravel(), self.group
        )
        offset = np.zeros(family.y.shape) if offset is None else offset.copy()
        if (blocks := self.blocks) is not None:
            return BlockLoss(design, family, penalty, offset, self.intercept, blocks=blocks)
        return PenalisedLoss(design, family, penalty, offset, self.intercept, data)

    @property
    def coef_shape(self) -> tuple[int, ...]:
        return (self.design.p, len(self.family.y)) if self.family.several else (self.design.p,)

    @property
    def quadratic(self) -> bool:
        return self.name == "gaussian"

    def inward(self, coef: Array, intercept: Any) -> tuple[Array, Array]:
        """The user's coefficients and intercepts as the problem's b and level."""
        scale, lowered, _ = self.responses
        b = coef.reshape(self.design.p, -1).T / scale[:, None]
        if not self.intercept:
            return b.ravel(), np.zeros(len(scale))
        if intercept is None and self.problem.regression is not None:
            return b.ravel(), np.zeros(len(scale))
        if intercept is None:
            return b.ravel(), self.problem.best_level(b.ravel())
        level = intercept / scale - lowered + b @ self.design.centre
        if self.name == "multinomial":
            level -= level.mean()
        # Under a large offset an intercept cannot be written to full accuracy, which is no fault.
        noise = ROUNDING * (np.abs(lowered) + np.abs(b) @ np.abs(self.design.centre)).max()
        if noise < SLIGHT and self.problem.regression is None:
            return b.ravel(), level
        step = self.problem.level_step(b.ravel(), level)
        return b.ravel(), level + np.nan_to_num(step - denoised(step, noise))

    def outward(self, B: Array, levels: Array) -> tuple[Array, Array]:
        """The inverse of `inward`, for rows of B."""
        scale, lowered, _ = self.responses
        B = B.reshape(len(B), len(scale), -1)
        intercepts = (levels + lowered - B @ self.design.centre) * scale * self.intercept
        if not self.family.several:
            return B[:, 0], intercepts[:, 0]
        if self.name == "multinomial":
            intercepts -= intercepts.mean(axis=1, keepdims=True)
        if (scale == 1).all() and np.isinf(self.problem.penalty.terms[2:]).all():
            return B.mT, intercepts
        coefs = B.mT * scale
        return np.clip(coefs, self.lower[:, None], self.upper[:, None], out=coefs), intercepts

    def examine(self, B: Array, levels: Array, lams: Array, tol: float) -> GLMPoints:
        """Certify the rows of B at once. Raises UnboundedError if there is no optimum."""
        problem, last = self.problem, lams.argmin()
        penalty, data = problem.penalty, problem.regression
        if self.name == "multinomial":
            B = self._identified(B, lams)
        if data is not None and self.name == "gaussian":
            # Dense X is best read once for all the points, whose gradients are small beside it.
            most, part = problem.points_per_pass if self.design.sparse else len(B), self._squares
        else:
            separation.refute(problem, B[last], levels[last], lams[last])
            most, part = problem.points_per_pass, self._deviances
        audits, losses = zip(
            *threads.mapped(
                lambda rows: part(B[rows], levels[rows], lams[rows], tol),
                threads.slices(len(B), most),
                self.design.entries * len(B) * self.design.sparse,
            ),
            strict=True,
        )
        audit, loss = _joined(audits), np.concatenate(losses)
        if np.isfinite(penalty.terms[2:]).any():
            outside = np.abs(B - np.clip(B, penalty.lower, penalty.upper)) / (np.abs(B) + TINY)
            audit.residuals["limits"] = outside.max(axis=1)
        return GLMPoints(*self.outward(B, levels), lams, self.explained(loss), audit)

    def _squares(self, B: Array, levels: Array, lams: Array, tol: float) -> tuple[Audit, Array]:
        """The audit and the losses of the gaussian family."""
        data, penalty = self.problem.regression, self.problem.penalty
        assert data is not None
        at = residual(data, B, data.intercepts(B) + levels[:, 0] if levels.any() else None)
        value, gaps, stationarity = squared_loss_conditions(data, penalty, B, at, lams, tol)
        audit = at.audit(value, gaps, {"stationarity": stationarity})
        return audit.scaled(0.5 / self.design.total), (at.squares + at.drift**2) / 2

    def _deviances(self, B: Array, levels: Array, lams: Array, tol: float) -> tuple[Audit, Array]:
        """Those of the other families."""
        audit, losses = loss_certificate.audit(self.problem, B, levels, lams, tol)
        objective = self.problem.family.normalised(audit.objective)
        return replace(audit.scaled(1 / self.design.total), objective=objective), losses

    def explained(self, losses: Array) -> Array:
        """The share of the null deviance that fits with these losses explain."""
        total = self.null_deviance
        saturated = self.problem.null.saturated if self.problem.regression is None else 0.0
        return (total - 2 * (losses - saturated)) / (total or np.inf)

    def _identified(self, B: Array, lams: Array) -> Array:
        """Adding one number to all of a column's coefficients changes no probability.

        Where the penalty does not settle it either, this takes the mean out of an unpenalised
        column, and the median out of one under the L1 norm, as glmnet does.
        """
        penalty, p = self.problem.penalty, self.design.p
        rows = B.reshape(len(B), -1, p)
        used = np.flatnonzero(rows.any(axis=(0, 1)) & np.isinf(penalty.terms[2:, :p]).all(axis=0))
        part, l1, l2 = (
            rows[:, :, used],
            *(np.outer(lams, terms[used]) for terms in penalty.terms[:2]),
        )
        shift = part.mean(axis=1) * (l1 + l2 == 0)
        if self.group == 1 and rows.shape[1] % 2 == 0:
            shift += np.median(part, axis=1) * ((l1 > 0) & (l2 == 0))
        if not shift.any():
            return B
        rows = rows.copy()
        rows[:, :, used] -= shift[:, None]
        return rows.reshape(B.shape)

    @property
    def null_deviance(self) -> float:
        problem = self.problem
        if problem.regression is not None:
            return float(np.sum(problem.regression.y_norms**2))
        return max(2 * (problem.null.loss - problem.null.saturated), 0.0)

    def judge(self, solution: Solution, tol: float) -> GLMFit:
        b, level = self.inward(solution.coef, solution.intercept)
        points = self.examine(b[None], level[None], np.array([self.lam]), tol)
        return self.fit_at(points, solution.solver, tol, 0)

    def fit_at(self, points: GLMPoints, solver: str, tol: float, i: int) -> GLMFit:
        return GLMFit(
            coef=points.coefs[i].copy(),
            intercept=points.intercepts[i].copy()
            if self.family.several
            else float(points.intercepts[i]),
            objective=float(points.audit.objective[i]),
            certificate=points.audit.certificate(i, tol),
            solver=solver,
            columns=self.columns,
            family=self.name,
            lam=float(points.lams[i]),
            classes=self.family.classes,
            deviance_explained=float(points.explained[i]),
            null_deviance=self.null_deviance,
            needs_offset=self.has_offset,
        )

    def fitted(self, fit: Fit) -> Array:
        eta = self.design.dot(fit.coef)
        return eta - eta.mean(axis=1, keepdims=True) if self.name == "multinomial" else eta

    @property
    def unit(self) -> float:
        scale, _, data = self.responses
        return super().unit if data is None else float(np.linalg.norm(scale * data.y_norms))

    def blur(self, fit: Fit) -> float:
        """The gap is relative to the deviance, which a Poisson objective may be far below."""
        base = self.problem.family.normalised(np.array(self.problem.null.saturated))
        return float(
            2 * fit.certificate.tol * abs(base) + EPS**0.75 * self.null_deviance / self.design.total
        )


def _joined(audits: Sequence[Audit]) -> Audit:
    if len(audits) == 1:
        return audits[0]
    rows = [[a.objective, a.shortfall, a.scale, *a.residuals.values()] for a in audits]
    objective, shortfall, scale, *residuals = np.concatenate(rows, axis=1)
    return Audit(
        objective, shortfall, scale, dict(zip(audits[0].residuals, residuals, strict=True))
    )
